"""Permutation importance and partial dependence of a fitted forest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from riata.errors import InputError
from riata.forest.coding.binning import Bins
from riata.forest.coding.codes import encode
from riata.forest.explaining.perturbation import Perturber
from riata.forest.trees import Forest
from riata.language import Message
from riata.models.forest.export import level_names
from riata.models.forest.inputs import column_names, column_numbers


@dataclass(frozen=True)
class PermutationImportance:
    """The rise in error for each column or group of columns, from a forest's `permutation_importance`.

    Attributes
    ----------
    names : list of str
        One for each entry, which is a group of columns or a single one.
    columns : list of ndarray
        The positions of each entry's columns.
    importances : ndarray of shape (entries, n_repeats)
        The rise in error in each shuffle.
    standard_errors : ndarray of shape (entries,)
        Of `importances_mean`: from the sample of rows, and from the shuffling.
    baseline : float
        The error with nothing shuffled.
    out_of_bag : bool
        Whether the rows were the training rows, each predicted by the trees that never saw it.
    """

    names: list[str]
    columns: list[np.ndarray]
    importances: np.ndarray
    standard_errors: np.ndarray
    baseline: float
    out_of_bag: bool

    @property
    def importances_mean(self) -> np.ndarray:
        """Each entry's mean over the repeats."""
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> np.ndarray:
        """Each entry's standard deviation over the repeats."""
        return self.importances.std(axis=1)

    def plot(self, top: int = 20) -> Any:
        """The `top` entries, with 95% intervals."""
        from riata.plots.forests import plot_permutation

        return plot_permutation(self.names, self.importances_mean, self.standard_errors, top)


@dataclass(frozen=True)
class PartialDependence:
    """The mean prediction at each value of one column, from a forest's `partial_dependence`.

    Attributes
    ----------
    feature : str
        The column's name.
    grid : ndarray of shape (values,)
        The values, or levels, that the column was set to.
    average : ndarray of shape (values,), or (values, classes) for a classifier
        The mean prediction, or probability, at each.
    classes : ndarray or None
        A classifier's classes.
    categorical : bool
        Whether the grid holds levels.
    """

    feature: str
    grid: np.ndarray
    average: np.ndarray
    classes: np.ndarray | None
    categorical: bool

    def plot(self, ax: Any = None) -> Any:
        """A line along the column, or a dot for each level, on a new figure or on `ax`. Returns the figure."""
        from riata.plots.forests import plot_dependence

        return plot_dependence(self.feature, self.grid, self.average, self.classes, self.categorical, ax)


def read_groups(model: Any, X: Any, groups: Any) -> list[tuple[str, np.ndarray]]:
    """Named groups of columns: those asked for, then each other column alone."""
    names = column_names(model)
    if isinstance(groups, Real):
        groups = _correlated(X, float(groups))
    if not isinstance(groups, Mapping):
        groups = [] if groups is None else list(groups)
        if groups and not any(isinstance(group, Iterable) and not isinstance(group, str) for group in groups):
            if len(groups) != len(names):
                raise ValueError(f"groups needs lists of columns, or a label for each of the {len(names)} columns.")
            labels, groups = groups, {}
            for j, label in enumerate(labels):
                groups.setdefault(label, []).append(j)
    if isinstance(groups, Mapping):
        members = [(str(name), column_numbers(model, group)) for name, group in groups.items()]
    else:
        members = [(" + ".join(names[j] for j in own), own) for own in map(partial(column_numbers, model), groups)]
    grouped = {j for _, own in members for j in own}
    return members + [(name, np.array([j])) for j, name in enumerate(names) if j not in grouped]


def _correlated(X: Any, least: float) -> list[np.ndarray]:
    """Clusters of columns whose mean absolute rank correlation is at least `least`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform
    from scipy.stats import rankdata

    if not 0 < least <= 1:
        raise ValueError(f"A correlation for groups must be above 0 and at most 1, not {least}.")
    if X.shape[1] == 1:
        return []
    ranks = rankdata(X.toarray() if sparse.issparse(X) else X, axis=0, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), np.finfo(float).tiny)
    distances = squareform(np.maximum(1 - np.abs(ranks.T @ ranks), 0), checks=False)
    clusters = fcluster(linkage(distances, "average"), 1 - least + 1e-9, "distance")
    return [np.flatnonzero(clusters == cluster) for cluster in dict.fromkeys(clusters)]


def permutation_importance(
    perturber: Perturber,
    losses: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
    groups: list[tuple[str, np.ndarray]],
    repeats: int,
    random: np.random.Generator,
) -> PermutationImportance:
    """`losses` gives each row's loss from the forest's outputs."""
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ValueError(f"n_repeats must be a positive whole number, not {repeats!r}.")
    weights = weights * (perturber.tree_counts > 0)
    if np.count_nonzero(weights) < 2:
        raise InputError(Message("Permutation importance needs at least two rows that some tree has not seen."))
    weights /= weights.sum()
    orders = [random.permutation(len(weights)) for _ in range(repeats)]

    def measure(predictions: Iterable[np.ndarray]) -> tuple[np.ndarray, float]:
        rises = np.array([losses(shuffled) - baseline for shuffled in predictions])
        by_row = rises.mean(axis=0)
        variance = np.square(weights * (by_row - by_row @ weights)).sum() / (1 - weights @ weights)
        return rises @ weights, np.sqrt(variance)

    baseline = losses(perturber.predictions)
    shuffles = [partial(np.take, indices=order, axis=0) for order in orders]
    names, columns = map(list, zip(*groups, strict=True))
    importances, errors = map(np.array, zip(*perturber.map(measure, [(own, shuffles) for own in columns]), strict=True))
    return PermutationImportance(names, columns, importances, errors, baseline @ weights, perturber.out_of_bag)


def partial_dependence(
    model: Any, forest: Forest, X: Any, feature: int | str, grid: Any, max_rows: int
) -> PartialDependence:
    """Its `average` is grid × outputs, for the estimator to name."""
    (column,) = column_numbers(model, [feature])
    categorical = bool(model.is_categorical_[column])
    place = forest.places([column])  # empty if no tree reads the column
    cuts = forest.bins.cuts_of(place[0]) if len(place) else np.array([np.inf])
    if isinstance(grid, Integral):
        values = cuts[:-1] if categorical else _quantiles(X[:, [column]], int(grid))
        grid = np.array(level_names(model, column, values)) if column in model.categories_ else values.copy()
    elif column in model.categories_:
        places = {text: place for place, text in enumerate(model.categories_[column])}
        values = np.array([places.get(str(text), np.nan) for text in grid])
    else:
        values = np.asarray(grid, np.float64)
    if values.ndim != 1 or not len(values):
        raise ValueError("The grid must hold at least one value.")
    if X.shape[0] > max_rows:
        X = X[np.sort(np.random.default_rng(0).choice(X.shape[0], max_rows, replace=False))]
    perturber = Perturber(forest, X, n_jobs=model.n_jobs)
    codes = encode(values[:, None], Bins.of(cuts, np.array([len(cuts)]), np.array([categorical])))
    perturber.codes.plain[place] &= codes.plain[0]
    changes = [(np.array([column]), [partial(np.full_like, fill_value=code)]) for code in codes.cells]
    average = np.array(perturber.map(lambda predictions: next(predictions).mean(axis=0), changes))
    return PartialDependence(column_names(model)[column], np.asarray(grid), average, None, categorical)


def _quantiles(column: Any, count: int) -> np.ndarray:
    values = np.ravel(column.toarray() if sparse.issparse(column) else column).astype(np.float64)
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    return distinct if len(distinct) <= count else np.unique(np.quantile(values, np.linspace(0, 1, count)))
