"""Fitting the candidates to one set of training rows. Nothing here sees any other row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.models.errors import SeparationError
from riata.models.forest.estimators import RandomForestClassifier, RandomForestRegressor
from riata.models.linear.elastic_net import LogisticNet
from riata.models.linear.paths import cv_path, fit_path
from riata.models.linear.results import CVPath
from riata.models.linear.ridge import LinearRegression
from riata.runtime.threads import lazy
from riata.selection.methods import make_selector
from riata.selection.pipeline import accepted
from riata.study.candidates import BASELINE, L1_RATIOS, Candidates
from riata.study.plan import Split
from riata.study.predictors import Forest, Linear, Predictor
from riata.study.problem import Problem
from riata.terms.encoding import Encoding

ALPHAS = 50
# Keeps the forests of a long table within memory.
MOST_LEAVES = 10_000


class NoEstimate(InputError):
    """A model does not exist for these rows."""


@dataclass(frozen=True)
class Fit:
    """A fitted candidate. Its predictor reads the outputs `terms` of its encoder.

    By column: `used`; `coefficients`, standardised and of the strongest term, from the linear model that predicts or
    selects; and a forest's `importances`. Either of the last two is NaN where there is no such model.
    """

    encoder: Encoding
    terms: np.ndarray
    predictor: Predictor
    used: np.ndarray
    coefficients: np.ndarray
    importances: np.ndarray
    settings: dict[str, float] = field(default_factory=dict)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.encoder.transform(frame)[:, self.terms])

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.predictor.predict(self.encode(frame))

    @property
    def strength(self) -> np.ndarray:
        """How much the predictor leans on each column."""
        return np.nan_to_num(self.importances if isinstance(self.predictor, Forest) else abs(self.coefficients))

    @property
    def ranked(self) -> np.ndarray:
        """The columns used, strongest first."""
        order = np.lexsort((-self.strength, -np.nan_to_num(abs(self.coefficients))))
        return order[self.used[order]]


class Training:
    """One set of training rows. Encodings and the lasso's tuning are made once, for all the models that need them."""

    def __init__(self, problem: Problem, split: Split, candidates: Candidates) -> None:
        self.problem, self.split, self.candidates = problem, split, candidates
        self.X, self.y, self.weights = problem.X.iloc[split.train], problem.y[split.train], problem.weights[split.train]
        self.sample_weight = None if (self.weights == self.weights[0]).all() else self.weights
        self.dummies = Encoding("dummies")
        self.matrix = self.dummies.fit_transform(self.X)
        self.scales = _standard_deviation(self.matrix, self.weights)
        self.varies = np.ptp(self.y) > 0 and np.ptp(self.matrix, axis=0).any()
        self.penalty_factor = np.where(problem.forced[self.dummies.sources_], 0.0, 1.0)
        self.tuned: dict[str, tuple[CVPath, float]] = {}

    def fit(self, name: str) -> Fit:
        """Raises NoEstimate if the model does not exist."""
        try:
            if name == BASELINE or not self.varies:
                return self._baseline()
            if name == "unpenalized":
                return self._unpenalized()
            if name in L1_RATIOS:
                return self._penalized(name)
            if name == "forest":
                return self._forest(np.ones(self.X.shape[1], bool))
            return self._selected_forest(name)
        except SeparationError:
            raise NoEstimate(
                Message(
                    "Columns with no penalty separate the classes perfectly in some of the rows, so their "
                    "coefficients would be infinite."
                )
            ) from None

    def _baseline(self) -> Fit:
        classes = len(self.problem.classes)
        if classes:
            logs = np.log(np.bincount(self.y, self.weights) / self.weights.sum())
            intercepts = np.diff(logs) if classes == 2 else logs
        else:
            intercepts = np.array([np.average(self.y, weights=self.weights)])
        return self._linear(np.zeros((len(intercepts), self.matrix.shape[1])), intercepts)

    def _unpenalized(self) -> Fit:
        rows, terms = self.matrix.shape
        if terms >= rows - 1:
            raise NoEstimate(
                Message(
                    "Without a penalty, {terms:,} coefficients cannot be estimated from {rows:,} training rows.",
                    terms=terms,
                    rows=rows,
                )
            )
        model = LogisticNet(alpha=0) if self.problem.classes else LinearRegression()
        model.fit(self.matrix, self.y, sample_weight=self.sample_weight)
        return self._linear(model.coef_, model.intercept_)

    def _penalized(self, name: str) -> Fit:
        if not self.penalty_factor.any():
            return self._unpenalized()
        if name not in self.tuned:
            # The elastic net's mix, and ridge's grid, would otherwise depend on the units of y.
            scaled = name != "lasso" and not self.problem.classes
            scale = float(_standard_deviation(self.y, self.weights)) if scaled else 1.0
            options = {"family": self.problem.family, "l1_ratio": L1_RATIOS[name], "n_alphas": ALPHAS}
            y = self.y / scale if scaled else self.y
            self.tuned[name] = cv_path(self._named, y, cv=self.split.inner, **options, **self._shared), scale
        tuned, scale = self.tuned[name]
        index = tuned.index_min
        fit = self._linear(tuned.path.coefs[index] * scale, tuned.path.intercepts[index] * scale)
        mix = {"l1_ratio": L1_RATIOS[name]} if name == "elastic_net" else {}
        return replace(fit, settings={"alpha": float(tuned.alphas[index]), **mix})

    @property
    def _named(self) -> np.ndarray | pd.DataFrame:
        """The matrix, with names if a warning could need them: a forced column may separate the classes."""
        if not self.problem.forced.any():
            return self.matrix
        return pd.DataFrame(self.matrix, columns=self.dummies.get_feature_names_out(), copy=False)

    @property
    def _shared(self) -> dict[str, Any]:
        return {"sample_weight": self.sample_weight, "penalty_factor": self.penalty_factor}

    def _linear(self, coefficients: np.ndarray, intercepts: np.ndarray, family: str | None = None) -> Fit:
        """The model on all terms of the columns that it uses."""
        coefficients, sources, columns = np.atleast_2d(coefficients), self.dummies.sources_, self.X.shape[1]
        by_term = strongest(coefficients * self.scales, axis=0)
        high, low = np.zeros((2, columns))
        np.maximum.at(high, sources, by_term)
        np.minimum.at(low, sources, by_term)
        used = (high > low) | self.problem.forced
        terms = np.flatnonzero(used[sources])
        predictor = Linear(family or self.problem.family, np.atleast_1d(intercepts), coefficients[:, terms])
        return Fit(self.dummies, terms, predictor, used, np.where(high >= -low, high, low), np.full(columns, np.nan))

    def _selected_forest(self, name: str) -> Fit:
        """What `SelectThenFit` does, but with the lasso that these rows already have."""
        if name in self.candidates.alphas:
            alpha = self.candidates.alphas[name]
            path = fit_path(self.matrix, self.y.astype(np.float64), alphas=[alpha], **self._shared)
            lasso = self._linear(path.coefs[0], path.intercepts[0], "gaussian")
            used, coefficients, settings = lasso.used, lasso.coefficients, {"alpha": alpha}
        elif self.candidates.select == "lasso":
            lasso = self._penalized("lasso")
            used, coefficients, settings = lasso.used, lasso.coefficients, lasso.settings
        else:
            selector = make_selector(
                self.candidates.select,
                task="classification" if self.problem.classes else "regression",
                keep=list(self.problem.names[self.problem.forced]),
                cv=self.split.inner,
                random_state=self.split.seed,
            )
            extras = {"sample_weight": self.sample_weight, "groups": self.problem.splitter.groups[self.split.train]}
            selector.fit(self.X, self.y, **accepted(selector, extras))
            used, settings = selector.get_support(), {}
            coefficients = getattr(selector, "standardized_coef_", np.full(len(used), np.nan))
        fit = self._forest(used) if used.any() else self._baseline()
        return replace(fit, coefficients=coefficients, settings=settings | fit.settings)

    @lazy
    def _codes(self) -> tuple[Encoding, np.ndarray]:
        encoder = Encoding("codes")
        return encoder, encoder.fit_transform(self.X)

    def _forest(self, used: np.ndarray) -> Fit:
        encoder, codes = self._codes
        forest = (RandomForestClassifier if self.problem.classes else RandomForestRegressor)(
            self.candidates.trees,
            min_samples_leaf=1 + len(self.y) // MOST_LEAVES,
            categorical_features=encoder.categorical_[used],
            random_state=self.split.seed,
        )
        forest.fit(codes[:, used], self.y, sample_weight=self.sample_weight)
        importances = np.zeros(len(used))
        importances[used] = forest.feature_importances_
        unknown = np.full(len(used), np.nan)
        settings = {"trees": float(self.candidates.trees)}
        return Fit(encoder, np.flatnonzero(used), Forest.of(forest), used, unknown, importances, settings)


def strongest(values: np.ndarray, axis: int) -> np.ndarray:
    """The value furthest from zero along an axis."""
    high, low = values.max(axis=axis), values.min(axis=axis)
    return np.where(high >= -low, high, low)


def _standard_deviation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    return np.sqrt(shares @ (values - shares @ values) ** 2)
