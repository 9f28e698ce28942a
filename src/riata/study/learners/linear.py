"""The baseline, and linear models with and without a penalty."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from riata.language import Message
from riata.linear.families.registry import family_named
from riata.models.errors import SeparationError
from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of, path_of
from riata.models.linear.options import Options
from riata.models.linear.results import CVPath
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner, NoEstimate, Tuning
from riata.study.learners.firth import regression
from riata.study.learners.imputing import completed
from riata.study.rows.base import Training
from riata.study.storage.predictors import Arrays, Linear
from riata.targets import Target
from riata.terms.encoding import Encoding
from riata.terms.scales import Scales, penalty_options
from riata.terms.splines import Spline
from riata.terms.terms import strongest

ALPHAS = 50
MANY_TERMS = 500


class Baseline(Learner):
    name = "baseline"

    def fit(self, training: Training) -> Fitted:
        return constant(training, *training.outcomes()[:2])

    def describe(self, target: Target, rows: int) -> Method:
        return Method(Message("Baseline"), target.null_model)


class Imputing(Learner):
    """It takes no missing numbers. The lasso's inner folds decide between the mean and the other columns."""

    def fit(self, training: Training) -> Fitted:
        with _refusing_separation(training.target):
            filled, regressions = completed(training, _lasso_curve)
            fitted = self.fit_with_means(filled)
        return replace(fitted, encoder=fitted.encoder.imputing(regressions)) if regressions else fitted

    @abstractmethod
    def fit_with_means(self, training: Training) -> Fitted: ...


def _lasso_curve(training: Training) -> CVPath:
    tuning = replace(LASSO, floored=bool(training.forced.all())).fit_with_means(training).tuning
    assert tuning
    return tuning.curve


class Unpenalized(Imputing):
    name = "unpenalized"

    def fit_with_means(self, training: Training) -> Fitted:
        X, y, weights = training.matrix("dummies")
        assert y is not None, "it needs the rows in memory"
        rows, terms = X.shape
        if terms >= rows - 1:
            raise NoEstimate(
                Message(
                    "Without a penalty, {terms:,} coefficients cannot be estimated from {rows:,} training rows.",
                    terms=terms,
                    rows=rows,
                )
            )
        model = regression(training.target, X, y, weights)
        deviations = np.sqrt(np.average((X - np.average(X, axis=0, weights=weights)) ** 2, axis=0, weights=weights))
        fitted = linear_fit(training, "dummies", model.intercepts, model.coefficients, deviations, model.present)
        return replace(fitted, settings=model.settings)

    def describe(self, target: Target, rows: int) -> Method:
        label, meaning = Message("Unpenalised regression"), Message("Ordinary regression on all columns.")
        return Method(label, meaning, linear=True)


@dataclass(frozen=True)
class Penalized(Imputing):
    """The elastic net at the alpha of least cross-validated loss, or at a given one.

    With `floored`, alpha stays above 1 / rows: columns that were selected on these rows often separate them, and tuning
    would then drop the penalty altogether.
    """

    name: str
    l1_ratio: float
    method: Method
    n_alphas: int = ALPHAS
    alpha: float | None = None
    floored: bool = False

    def fit_with_means(self, training: Training) -> Fitted:
        if training.forced.all() and not self.floored:
            return Unpenalized().fit_with_means(training)
        return training.once((self.l1_ratio, self.alpha, self.floored), lambda: self._penalized(training))

    def _penalized(self, training: Training) -> Fitted:
        X, y, weights = training.matrix("indicators")
        encoder, family = training.encoder("indicators"), training.target.family
        forced = training.forced & (not self.floored)
        terms = encoder.get_feature_names_out()
        penalty = penalty_options(encoder.terms(), encoder.means_, forced, self.l1_ratio)
        # A forced column that separates the classes is named.
        X = pd.DataFrame(X, columns=terms, copy=False) if forced.any() else compact(X, training.target)
        options = Options(family=family, l1_ratio=self.l1_ratio, n_alphas=self.n_alphas, **penalty)
        cv = training.folds if self.alpha is None else None
        data = prepare(X, y, options, sample_weight=weights, cv=cv, seed=training.seed)
        # The elastic net's mix, and ridge's grid, would otherwise depend on the units of y.
        data = data.with_unit_target() if self.l1_ratio < 1 else data
        scale, tuning = data.target_scale, None
        if self.alpha is None:
            grid = None
            if self.floored:
                grid = np.geomspace(100, 1 / training.size, 25) * training.target.penalty_unit(y, weights)
            curve = cv_path_of(data, grid, cut_short=True)
            path, index, tuning = curve.path, curve.index_min, Tuning(curve, scale, terms)
        else:
            path, index = path_of(data, np.array([self.alpha])), 0
        intercepts, coefficients = path.intercepts[index] * scale, path.coefs[index] * scale
        fitted = linear_fit(training, "indicators", intercepts, coefficients, path.deviations, path.classes)
        mix = {"l1_ratio": self.l1_ratio} if 0 < self.l1_ratio < 1 else {}
        return replace(fitted, settings={"alpha": float(path.alphas[index]), **mix}, tuning=tuning)

    def describe(self, target: Target, rows: int) -> Method:
        statements = []
        if 0 < self.l1_ratio < 1:
            mix = Message("The elastic net's mixing parameter (L1 share) was fixed at {share:g}.", share=self.l1_ratio)
            scaled = Message("Its penalty applied to the target scaled to unit variance.")
            statements = [mix, scaled] if target.has_units else [mix]
        found = {"linear": True, "shrinks": True, "tuned": True, "selects": self.l1_ratio > 0}
        return replace(self.method, **found, statements=tuple(statements))  # type: ignore[arg-type]

    def scores_itself(self, target: Target) -> bool:
        return family_named(target.family).quadratic

    def tuned_as(self, fitted: Fitted) -> Self:
        return replace(self, alpha=fitted.settings["alpha"])


RIDGE = Penalized(
    "ridge",
    0.0,
    Method(
        Message("Ridge"),
        Message("Keeps all columns, and shrinks their coefficients towards zero."),
        path_caption=Message("The ridge trace."),
        penalty_citations=("Hoerl & Kennard (1970)",),
        papers=(
            "Hoerl AE, Kennard RW (1970). Ridge regression: biased estimation for nonorthogonal problems. "
            "Technometrics 12, 55–67.",
        ),
    ),
)
LASSO = Penalized(
    "lasso",
    1.0,
    Method(
        Message("Lasso"),
        Message("Shrinks coefficients, and drops the columns whose coefficients reach zero."),
        precedence=2,
        path_caption=Message("The lasso path."),
        penalty_citations=("Tibshirani (1996)",),
        papers=(
            "Tibshirani R (1996). Regression shrinkage and selection via the lasso. "
            "Journal of the Royal Statistical Society B 58, 267–288.",
        ),
    ),
)
ELASTIC_NET = Penalized(
    "elastic_net",
    0.5,
    Method(
        Message("Elastic net"),
        Message("A mix of ridge and lasso, which tends to keep correlated columns together."),
        path_caption=Message("The elastic net path."),
        penalty_citations=("Zou & Hastie (2005)",),
        papers=(
            "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. "
            "Journal of the Royal Statistical Society B 67, 301–320.",
        ),
    ),
)


def compact(X: Any, target: Target) -> Any:
    """Sparse, where Newton's method would spend its time on the zeros of many levels' indicators."""
    family = family_named(target.family)
    wide = isinstance(X, np.ndarray) and X.shape[1] > MANY_TERMS and len(X) > X.shape[1]
    if wide and family.row_separable and not family.quadratic and 10 * np.count_nonzero(X) < X.size:
        return sparse.csc_array(X)
    return X


def constant(training: Training, y: np.ndarray, weights: np.ndarray) -> Fitted:
    """The model that predicts the same for every row, from these outcomes."""
    target, columns = training.target, len(training.names)
    scores, baseline = (
        target.score_of(target.null_prediction(y, weights)),
        target.baseline(y, weights, np.zeros(len(y))),
    )
    predictor = Linear(target, target.family, scores, np.zeros((target.outputs, 0)), baseline=baseline)
    used, zeros, unknown = np.zeros(columns, bool), np.zeros(columns), np.full(columns, np.nan)
    encoder = Encoding.of_levels("dummies", [], {})
    return Fitted(encoder, predictor, used, zeros, zeros, unknown, standardized=predictor.coefficients)


def linear_fit(
    training: Training,
    kind: str,
    intercepts: Any,
    coefficients: np.ndarray,
    deviations: np.ndarray,
    present: Any = None,
    curves: Mapping[int, Spline] = {},
) -> Fitted:
    """From a fit to the terms of this `kind`, the model on the dummies of the columns that it uses.

    `deviations` are the terms' standard deviations, and `present` the classes that the rows held. Some terms add
    `curves` to their lines.
    """
    encoder, target, coefficients = training.encoder(kind), training.target, np.atleast_2d(coefficients)
    terms, dummies = encoder.terms(), encoder.as_dummies()
    used = terms.used(coefficients) | training.forced
    by_column = Scales(terms, encoder.means_, deviations, training.size).standardized(coefficients)
    whole = Linear(target, target.family, np.zeros(len(coefficients)), coefficients, curves=curves)
    for term in curves:
        values, column = training.matrix(kind).X[:, term], terms.sources[term]
        added = whole.contribution(term, values)
        trend = np.copysign(1, (values - values.mean()) @ added)
        used[column], by_column[column] = True, strongest(trend * added.std(axis=0), axis=0)
    baseline: Arrays = {}
    if target.has_baseline:  # it is that of the average score, where it can be read and does not overflow
        (y, weights, _), scores = training.outcomes(), whole.scores(training.matrix(kind).X)[:, 0]
        intercepts = -np.average(scores, weights=weights)
        baseline = target.baseline(y, weights, scores + intercepts)
    coefficients, intercepts = encoder.for_dummies(coefficients, np.atleast_1d(intercepts))
    deviations = np.delete(deviations, terms.starts[terms.counts > np.bincount(dummies.sources_, minlength=len(used))])
    kept = used[dummies.sources_]
    moved = {int(np.searchsorted(dummies.sources_[kept], terms.sources[term])): own for term, own in curves.items()}
    predictor = Linear(target, target.family, intercepts, coefficients[:, kept], present, baseline, moved)
    return Fitted(
        encoder=dummies.take(np.flatnonzero(used)),
        predictor=predictor,
        used=used,
        strength=abs(by_column),
        coefficients=by_column,
        importances=np.full(len(used), np.nan),
        standardized=(coefficients * deviations)[:, kept],
    )


@contextmanager
def _refusing_separation(target: Target) -> Iterator[None]:
    try:
        yield
    except SeparationError:
        raise NoEstimate(target.separation) from None
