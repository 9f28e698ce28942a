"""The sparse additive model: each numeric column is left out, a line, or a line and a smooth curve."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from riata.language import Message
from riata.linear.families.registry import family_named
from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of
from riata.models.linear.options import Options
from riata.models.linear.results import CVPath
from riata.report.results import Method
from riata.study.learners.base import Fitted
from riata.study.learners.linear import LASSO, Imputing, linear_fit
from riata.study.rows.base import Training
from riata.study.rows.table import TableTraining
from riata.study.storage.predictors import Additive, Linear
from riata.targets import Target
from riata.terms.curvature import bends, curvature_evidence
from riata.terms.scales import penalty_factors
from riata.terms.splines import Spline, curve_terms

MOST_TESTED = 300
MOST_CURVES = 40
ROUNDS = 3
ALPHAS_A_DECADE = 6
K = {"group": False, "floor": 2, "thr": 4.0, "c": 1.0, "p": 0.25, "lo": 0.2, "rounds": 3}


class SparseAdditive(Imputing):
    """From the lasso, columns along which the residuals bend are offered a curve, and all is fitted again.

    A strong curve hides weaker ones, so that is repeated. With no sign of a curve the model is the lasso itself.
    """

    name = "additive"

    def _fit(self, training: Training) -> Fitted:
        lasso = fitted = replace(LASSO.fit(training), same_as=LASSO.name)
        X, offered, at_edge = training.matrix("indicators").X, set[int](), False
        basis = cache(lambda term: curve_terms(X[:, term]))
        for _ in range(K["rounds"]):
            residuals, evidence = _test_curvature(training, fitted)
            bases = {term: own for term in evidence if (own := basis(term))}
            if set(bases) == offered and not at_edge:
                break
            tuned = _tune(training, bases, evidence, _alphas(residuals, fitted.settings.get("alpha")))
            fitted, offered = _model(training, bases, tuned), set(bases)
            at_edge = tuned.index_min == len(tuned.alphas) - 1
        fitted = fitted if _linear(fitted).curves else lasso
        model = _linear(fitted)
        settings = fitted.settings | {"curves": len(model.curves)}
        return replace(fitted, predictor=Additive(**vars(model)), settings=settings, standardized=None, tuning=None)

    def describe(self, target: Target, rows: int) -> Method:
        return Method(
            Message("Additive"),
            Message("A lasso in which a column may also act along a smooth curve. It has no interactions."),
            selects=True,
            precedence=-1,
            shrinks=True,
            tuned=True,
            statements=(
                Message(
                    "In the additive model (after Chouldechova and Hastie, 2015), a numeric column whose score test "
                    "showed curvature was offered a natural cubic spline beside its line, and a group lasso selected "
                    "and smoothed lines, splines and categories together."
                ),
            ),
            papers=("Chouldechova A, Hastie T (2015). Generalized additive model selection. arXiv:1506.03850.",),
        )


def _linear(fitted: Fitted) -> Linear:
    assert isinstance(fitted.predictor, Linear)
    return fitted.predictor


def _test_curvature(training: Training, fitted: Fitted) -> tuple[np.ndarray, dict[int, float]]:
    """The residuals, and the terms with more evidence of a curve than chance gives to one of so many.

    A term that has a curve is tested without it, beside the curves of the others.
    """
    assert isinstance(training, TableTraining), "curves need the rows in memory"
    model, encoder, X = _linear(fitted), training.encoder("indicators"), training.matrix("indicators").X
    scores, terms = model.scores(fitted.encode(training.X)), np.flatnonzero(~encoder.categorical_)
    residuals, least = _residuals(training, model, scores), max(2 * np.log(len(terms) or 1) - K["thr"], K["floor"])
    if len(terms) > MOST_TESTED:
        terms = terms[np.argsort(-bends(X, residuals)[terms], kind="stable")[:MOST_TESTED]]
    evidence = dict(zip(terms.tolist(), curvature_evidence(X[:, terms], residuals), strict=True))
    for place, curve in model.curves.items():
        term = int(np.searchsorted(encoder.sources_, fitted.sources[place]))
        (evidence[term],) = curvature_evidence(X[:, [term]], _residuals(training, model, scores - curve.at(X[:, term])))
    strongest = sorted(evidence, key=lambda term: -evidence[term])[:MOST_CURVES]
    return residuals, {term: evidence[term] for term in sorted(strongest) if evidence[term] > least}


def _residuals(training: TableTraining, model: Linear, scores: np.ndarray) -> np.ndarray:
    """Rows × outputs, times the rows' weights."""
    target, weights = training.target, training.sample_weight
    means = family_named(target.family).mean(scores if target.outputs > 1 else scores[:, 0])
    residuals = target.residuals(training.y, target.for_all_classes(means, model.present), weights)
    return residuals if weights is None else residuals * weights[:, None] / weights.mean()


def _alphas(residuals: np.ndarray, last: float | None) -> np.ndarray:
    """Around the noise in a column's gradient, and around the last fit's alpha."""
    noise = float(np.sqrt(np.mean(residuals**2) / len(residuals))) or 1.0
    last = last or noise
    high, low = max(4 * noise, 2 * last), min(K["lo"] * noise, last / 2)
    return np.geomspace(high, low, int(ALPHAS_A_DECADE * np.log10(high / low)) + 2)


def _tune(training: Training, bases: dict[int, Spline], evidence: dict[int, float], alphas: np.ndarray) -> CVPath:
    (X, y, weights), encoder = training.matrix("indicators"), training.encoder("indicators")
    factors = [penalty_factors(encoder.terms(), encoder.means_, training.forced, 1)]
    blocks = [basis.at(X[:, term]) for term, basis in bases.items()]
    for term, block in zip(bases, blocks, strict=True):
        sizes = np.maximum(block.std(axis=0), 1e-12)
        factors.append(K["c"] * sizes.max() / sizes / evidence[term] ** K["p"])
    options = Options(family=training.target.family, penalty_factor=np.concatenate(factors))
    data = prepare(
        np.hstack([X, *blocks]), y, options, weights, cv=training.folds, seed=training.seed, n_alphas=len(alphas)
    )
    return cv_path_of(data, alphas)


def _model(training: Training, bases: dict[int, Spline], tuned: CVPath) -> Fitted:
    X, path, index = training.matrix("indicators").X, tuned.path, tuned.index_min
    ends = np.cumsum([X.shape[1], *(basis.pieces.shape[-1] for basis in bases.values())])
    lines, *others = np.split(np.atleast_2d(path.coefs[index]), ends[:-1], axis=1)
    curves = {
        term: basis.combined(own.T) for (term, basis), own in zip(bases.items(), others, strict=True) if own.any()
    }
    # Centred curves let a row be explained from the terms' means alone.
    means = {term: curve.at(X[:, term]).mean(axis=0) for term, curve in curves.items()}
    curves = {term: curve.raised(-means[term]) for term, curve in curves.items()}
    intercepts, deviations = path.intercepts[index] + sum(means.values()), path.deviations[: X.shape[1]]
    fitted = linear_fit(training, "indicators", intercepts, lines, deviations, path.classes, curves)
    return replace(fitted, settings={"alpha": tuned.alpha_min})
