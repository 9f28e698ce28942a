"""The sparse additive model: each numeric column is left out, a line, or a line and a smooth curve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from riata.language import Message
from riata.linear.families.registry import family_named
from riata.models.linear.dataset import Dataset, prepare
from riata.models.linear.fitting import cv_path_of, path_of
from riata.models.linear.options import Options
from riata.models.linear.results import CVPath, Path
from riata.report.results import Method
from riata.study.learners.base import Fitted
from riata.study.learners.imputing import is_gain
from riata.study.learners.linear import LASSO, Imputing, compact, linear_fit
from riata.study.rows.base import Training
from riata.study.rows.table import TableTraining
from riata.study.storage.predictors import Additive, Linear
from riata.targets import Target
from riata.terms.curvature import bends, curvature_evidence, tested_rows
from riata.terms.scales import penalty_options
from riata.terms.splines import Spline, curve_terms

MOST_TESTED = 300
MOST_CURVES = 40
ALPHAS_A_DECADE, MOST_GRIDS = 5, 4
STEEP = 0.03  # a fall in the loss, as a share of it
# A line gives this much evidence about one time in twenty. Among over `MANY` columns the bar rises with their number.
LEAST_EVIDENCE, MANY = 2.0, 30


class SparseAdditive(Imputing):
    """From the lasso, columns along which the residuals bend are offered a curve, and all is fitted again.

    Unless the inner folds show that the curves gain, the model is the lasso itself. A curve's terms are penalised one
    by one: as a group they predict no better, and a table of numbers would have to compile a second solver.
    """

    name = "additive"

    def fit_with_means(self, training: Training) -> Fitted:
        assert isinstance(training, TableTraining), "curves need the rows in memory"
        lasso = replace(LASSO.fit(training), same_as=LASSO.name)
        fitted = _with_curves(training, lasso) or lasso
        model = Additive(**vars(_linear(fitted)))
        settings = fitted.settings | {"curves": len(model.curves)}
        return replace(fitted, predictor=model, settings=settings, standardized=None, tuning=None)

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
                    "showed curvature was offered a natural cubic spline beside its line, and one lasso, which "
                    "penalised rougher terms more, selected among lines, spline terms and categories."
                ),
            ),
            papers=("Chouldechova A, Hastie T (2015). Generalized additive model selection. arXiv:1506.03850.",),
        )


@dataclass(frozen=True)
class _Design:
    """The indicators and lines, then the terms of a curve for some of the lines, with the `evidence` of each."""

    training: TableTraining
    bases: dict[int, Spline]
    evidence: dict[int, float]

    def at(self, alpha: float) -> Fitted:
        """On the rows in which curvature is tested."""
        data = self._data(None, tested_rows(self.training.size))
        return self.model(path_of(data, alpha * np.array([4, 2, 1])), -1)

    def tune(self, low: float, high: float) -> CVPath:
        """On a short grid, which goes lower while the loss still falls steeply at its end: low alphas are slow."""
        data = self._data(self.training.folds)
        for _ in range(MOST_GRIDS):
            curve = cv_path_of(data, np.geomspace(high, low, int(ALPHAS_A_DECADE * np.log10(high / low)) + 2))
            if curve.mean_loss[-1] > (1 - STEEP) * curve.mean_loss[:-1].min():
                break
            high, low = low, low / 4
        return curve

    def _data(self, folds: Any, rows: Any = slice(None)) -> Dataset:
        training = self.training
        (X, _, weights), encoder = training.matrix("indicators"), training.encoder("indicators")
        X, y, weights = X[rows], training.y[rows], None if weights is None else weights[rows]
        penalty = penalty_options(encoder.terms(), encoder.means_, training.forced, 1)
        factors = [np.ones(X.shape[1]) if penalty["penalty_factor"] is None else penalty["penalty_factor"]]
        blocks = [basis.at(X[:, term]) for term, basis in self.bases.items()]
        for term, block in zip(self.bases, blocks, strict=True):
            # As in the adaptive lasso, a curve that is surely there is shrunk less.
            sizes = np.maximum(block.std(axis=0), 1e-12)
            factors.append(sizes.max() / sizes * np.sqrt(LEAST_EVIDENCE / self.evidence[term]))
        penalty["penalty_factor"] = np.concatenate(factors)
        if "column_groups" in penalty:
            penalty["column_groups"] = np.r_[penalty["column_groups"], -1 - np.arange(sum(map(len, factors[1:])))]
        options = Options(training.target.family, **penalty)
        X = np.hstack([np.asfortranarray(X), *blocks])
        if training.forced.any():  # a forced column that separates the classes is named
            lines = encoder.get_feature_names_out()
            X = pd.DataFrame(X, columns=[*lines, *(f"curve {k}" for k in range(X.shape[1] - len(lines)))], copy=False)
        else:
            X = compact(X, training.target)
        return prepare(X, y, options, weights, cv=folds, seed=training.seed, n_alphas=10)

    def model(self, path: Path, index: int) -> Fitted:
        X = self.training.matrix("indicators").X
        ends = np.cumsum([X.shape[1], *(basis.pieces.shape[-1] for basis in self.bases.values())])
        lines, *others = np.split(np.atleast_2d(path.coefs[index]), ends[:-1], axis=1)
        curves = {t: self.bases[t].combined(own.T) for t, own in zip(self.bases, others, strict=True) if own.any()}
        # Centred curves let a row be explained from the terms' means alone.
        means = {term: curve.at(X[:, term]).mean(axis=0) for term, curve in curves.items()}
        curves = {term: curve.raised(-means[term]) for term, curve in curves.items()}
        intercepts, deviations = path.intercepts[index] + sum(means.values()), path.deviations[: X.shape[1]]
        fitted = linear_fit(self.training, "indicators", intercepts, lines, deviations, path.classes, curves)
        return replace(fitted, settings={"alpha": float(path.alphas[index])})


def _with_curves(training: TableTraining, lasso: Fitted) -> Fitted | None:
    X = training.matrix("indicators").X
    basis = cache(lambda term: curve_terms(X[:, term]))

    def offer(fitted: Fitted) -> tuple[_Design, float]:
        """Also the noise in a standardised column's gradient, which is about the right alpha."""
        residuals, evidence = _test_curvature(training, fitted)
        bases = {term: own for term in evidence if (own := basis(term))}
        return _Design(training, bases, evidence), float(np.sqrt(np.mean(residuals**2) / training.size)) or 1.0

    design, noise = offer(lasso)
    alpha = lasso.settings.get("alpha", noise)
    if design.bases:  # a strong curve hides weaker ones, and mimics others
        design, noise = offer(design.at(max(noise, alpha / 2)))
    if not design.bases:
        return None
    curve = design.tune(min(noise / 3, alpha), max(3 * noise, alpha))
    fitted = design.model(curve.path, curve.index_min)
    gains = lasso.tuning is None or is_gain(lasso.tuning.curve, curve)
    return fitted if gains and _linear(fitted).curves else None


def _test_curvature(training: TableTraining, fitted: Fitted) -> tuple[np.ndarray, dict[int, float]]:
    """The tested rows' residuals, and the terms with more evidence of a curve than chance gives one of so many.

    A term that has a curve is tested without it, beside the curves of the others.
    """
    rows, model, encoder = tested_rows(training.size), _linear(fitted), training.encoder("indicators")
    X, scores = training.matrix("indicators").X[rows], model.scores(fitted.encode(training.X.iloc[rows]))
    terms, residuals_of = np.flatnonzero(~encoder.categorical_), partial(_residuals, training, rows, model)
    residuals, least = residuals_of(scores), LEAST_EVIDENCE + 2 * np.log(max(len(terms) / MANY, 1))
    if len(terms) > MOST_TESTED:
        terms = terms[np.argsort(-bends(X, residuals)[terms], kind="stable")[:MOST_TESTED]]
    evidence = dict(zip(terms.tolist(), curvature_evidence(X[:, terms], residuals), strict=True))
    for place, curve in model.curves.items():
        term = int(np.searchsorted(encoder.sources_, fitted.sources[place]))
        (evidence[term],) = curvature_evidence(X[:, [term]], residuals_of(scores - curve.at(X[:, term])))
    strongest = sorted(evidence, key=lambda term: -evidence[term])[:MOST_CURVES]
    return residuals, {term: evidence[term] for term in sorted(strongest) if evidence[term] > least}


def _residuals(training: TableTraining, rows: Any, model: Linear, scores: np.ndarray) -> np.ndarray:
    """Rows × outputs, times the rows' weights."""
    target, weights = training.target, None if training.sample_weight is None else training.weights[rows]
    means = family_named(target.family).mean(scores if target.outputs > 1 else scores[:, 0])
    residuals = target.residuals(training.y[rows], target.for_all_classes(means, model.present), weights)
    return residuals if weights is None else residuals * weights[:, None] / weights.mean()


def _linear(fitted: Fitted) -> Linear:
    assert isinstance(fitted.predictor, Linear)
    return fitted.predictor
