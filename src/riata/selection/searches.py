"""The cross-validated loss of a set of columns, and of every set one column away from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.sparsefuncs import mean_variance_axis

from riata.diagnostics.factor import dense
from riata.errors import InputError
from riata.evaluation.splits import Fold
from riata.linear.design.base import moments_of
from riata.runtime.threads import parallel_map
from riata.selection.data import SelectionData

# Keeps copied columns and the levels of a category solvable, as a share of each term's variance.
LEAST_RIDGE = 1e-8


class Search(Protocol):
    members: np.ndarray  # for each column, whether it is in the set

    def toggle(self, columns: np.ndarray) -> None:
        """Add those of the columns that are out, and drop those that are in."""

    def losses(self) -> np.ndarray:
        """In each fold."""

    def losses_if_toggled(self, columns: np.ndarray) -> np.ndarray:
        """Columns × folds, for each column toggled alone."""

    def strengths(self) -> np.ndarray:
        """How much the fit in the first fold leans on each column."""


class LinearSearch:
    """Ridge or least squares from the folds' moments alone, by the sweep operator (Goodnight, 1979).

    `swept` holds each fold's training cross-products, swept on the terms in the set. Its column for a response or an
    outside term gives that variable's residual on the set; for an inside term, the direction in which dropping it
    moves the fit. `held_out` holds the test rows' mean products of those same combinations. So the loss after any
    one change is a small quadratic form, and a change costs terms², whatever the number of rows.
    """

    def __init__(self, data: SelectionData, folds: list[Fold], alpha: float, standardize: bool, relative: bool) -> None:
        self.sources, self.scales = data.terms.sources, data.level_scales(data.encoded)
        self.size = size = len(self.sources)
        self.members = np.zeros(data.n_columns, bool)
        variables = np.column_stack([dense(data.matrix), data.responses])
        weights = np.ones(data.n_rows) if data.weights is None else data.weights

        def prepare(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
            train, test = (moments_of(variables[rows, :-1], variables[rows, -1], weights[rows]) for rows in fold)
            variances = np.diag(train.cross)[:size] / train.weight
            varies = variances > (1e-14 * train.mean[:size]) ** 2
            scale = np.ones(len(train.mean))
            scale[:size] = varies / np.sqrt(np.where(varies, variances, 1))
            gram = train.cross * np.outer(scale, scale) / train.weight
            ridge = alpha / train.weight * (1 if standardize else scale[:size] ** 2)
            gram[range(size), range(size)] += np.maximum(ridge, LEAST_RIDGE)
            shift = test.mean - train.mean
            products = (test.cross / test.weight + np.outer(shift, shift)) * np.outer(scale, scale)
            return gram, products / ((test.cross[-1, -1] / test.weight or 1) if relative else 1)

        self.swept, self.products = map(np.array, zip(*parallel_map(prepare, folds), strict=True))
        self.held_out = self.products.copy()

    def toggle(self, columns: np.ndarray) -> None:
        terms = np.flatnonzero(np.isin(self.sources, columns))
        stale = len(terms) > 8
        for term in terms.tolist():
            pivot = self.swept[:, term, term, None].copy()
            # Updating through a nearly dependent term would cancel most digits.
            stale |= not 1e-4 < np.abs(pivot).min() <= np.abs(pivot).max() < 1e4
            self._sweep(term, pivot, update=not stale)
        self.members[columns] ^= True
        if stale:
            inside = np.flatnonzero(self.members[self.sources])
            combinations = np.tile(np.eye(self.swept.shape[1]), (len(self.swept), 1, 1))
            combinations[:, inside] = -self.swept[:, inside]
            self.held_out = combinations.mT @ self.products @ combinations

    def _sweep(self, term: int, pivot: np.ndarray, update: bool) -> None:
        """Sweep in or out: the pivot of a term in the set is negative."""
        row = self.swept[:, term].copy()
        slopes = row / pivot
        self.swept -= row[:, :, None] * slopes[:, None]
        self.swept[:, term] = self.swept[:, :, term] = row / np.abs(pivot)
        self.swept[:, term, term] = -1 / pivot[:, 0]
        if update:
            slopes[:, term] -= 1 / np.abs(pivot[:, 0])
            half = self.held_out[:, term] - slopes * self.held_out[:, term, term, None] / 2
            self.held_out -= np.stack([half, slopes], axis=2) @ np.stack([slopes, half], axis=1)

    def losses(self) -> np.ndarray:
        return np.trace(self.held_out[:, self.size :, self.size :], axis1=1, axis2=2)

    def losses_if_toggled(self, columns: np.ndarray) -> np.ndarray:
        starts, widths = np.searchsorted(self.sources, columns), np.bincount(self.sources)[columns]
        changes = np.empty((len(columns), len(self.swept)))
        for width in np.unique(widths):
            terms = starts[widths == width, None] + np.arange(width)
            blocks = (slice(None), terms[:, :, None], terms[:, None])
            step = np.linalg.solve(self.swept[blocks], self.swept[:, terms, self.size :])
            change = step * (self.held_out[blocks] @ step - 2 * self.held_out[:, terms, self.size :])
            changes[widths == width] = change.sum(axis=(2, 3)).T
        return self.losses() + changes

    def strengths(self) -> np.ndarray:
        return (self.scales.by_output(self.swept[0, : self.size, self.size :].T) ** 2).sum(axis=0)


class RefitSearch:
    """Any estimator, fitted afresh on each set. Without a scorer the loss is squared error, or else Brier's."""

    def __init__(
        self,
        data: SelectionData,
        folds: list[Fold],
        model: Any,
        scorer: Callable[..., float] | None,
        n_jobs: int | None,
    ) -> None:
        self.data, self.folds, self.model, self.scorer, self.n_jobs = data, folds, model, scorer, n_jobs
        self.terms, self.target = data.terms, data.target.for_rows(data.y)
        self.y = np.array(data.target.labelled(data.y).tolist())  # scorers may name a class
        self.members = np.zeros(data.n_columns, bool)
        self._first: tuple[bytes, Any] = (b"", None)

    def toggle(self, columns: np.ndarray) -> None:
        self.members[columns] ^= True

    def _weights(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {} if self.data.weights is None else {"sample_weight": self.data.weights[rows]}

    def _fit(self, members: np.ndarray, rows: np.ndarray) -> Any:
        model = clone(self.model) if members.any() else self.data.target.null_estimator()
        return model.fit(self._matrix(members, rows), self.y[rows], **self._weights(rows))

    def _matrix(self, members: np.ndarray, rows: np.ndarray) -> Any:
        return self.data.matrix[:, members[self.terms.sources]][rows]

    def _loss(self, members: np.ndarray, fold: Fold) -> float:
        train, test = fold
        model, X = self._fit(members, train), self._matrix(members, test)
        if fold is self.folds[0]:
            self._first = (members.tobytes(), model)
        if self.scorer is not None:
            return -self.scorer(model, X, self.y[test], **self._weights(test))
        errors = self.target.squared_errors(model, X, self.y[test])
        return float(np.average(errors, weights=self._weights(test).get("sample_weight")))

    def _losses(self, sets: list[np.ndarray]) -> np.ndarray:
        tasks = [(members, fold) for members in sets for fold in self.folds]
        return np.reshape(parallel_map(lambda task: self._loss(*task), tasks, self.n_jobs), (-1, len(self.folds)))

    def losses(self) -> np.ndarray:
        return self._losses([self.members])[0]

    def losses_if_toggled(self, columns: np.ndarray) -> np.ndarray:
        return self._losses([self.members ^ (np.arange(len(self.members)) == column) for column in columns])

    def strengths(self) -> np.ndarray:
        train, (fitted_on, model) = self.folds[0][0], self._first
        if fitted_on != self.members.tobytes():
            model = self._fit(self.members, train)
        last = model[-1] if isinstance(model, Pipeline) else model
        inside = self.members[self.terms.sources]
        if hasattr(last, "feature_importances_"):
            return np.bincount(self.terms.sources[inside], last.feature_importances_, len(self.members))
        if not hasattr(last, "coef_"):
            raise InputError(f"Recursive elimination needs coef_ or feature_importances_; {last!r} has neither.")
        # Per standard deviation of what the model saw, so that units do not decide.
        X = self._matrix(self.members, train)
        X = model[:-1].transform(X) if isinstance(model, Pipeline) and len(model) > 1 else X
        variances = X.var(axis=0) if isinstance(X, np.ndarray) else mean_variance_axis(X.tocsr(), axis=0)[1]
        coefs = np.atleast_2d(dense(last.coef_))
        standardized = np.zeros((len(coefs), len(inside)))
        standardized[:, inside] = coefs * np.sqrt(variances)
        return (self.data.level_scales(self.data.encoded).by_output(standardized) ** 2).sum(axis=0)
