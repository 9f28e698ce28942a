"""Forward selection, backward elimination and recursive elimination."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import get_scorer

from riata.docstrings import with_shared
from riata.errors import InputError
from riata.evaluation.splits import Fold
from riata.language import tr
from riata.models import base
from riata.models.inputs import check_choice
from riata.models.linear.ridge import Ridge
from riata.selection.base import SHARED_DOCS, Choice, Selector, check_count
from riata.selection.data import SelectionData
from riata.selection.filters.scores import f_test
from riata.selection.searches import LinearSearch, RefitSearch, Search

PATIENCE = 5  # forward steps that may fail to lower the loss


@dataclass(frozen=True)
class SearchPath:
    """Nested sets: the first `sizes[i]` columns of `order`, with the forced ones, lose `losses[i]` in each fold."""

    order: np.ndarray
    gains: np.ndarray  # for each of `order`, the fall in loss at its step
    sizes: np.ndarray  # rising
    losses: np.ndarray


@with_shared(SHARED_DOCS)
@base.estimator()
class WrapperSelector(base.RoutesGroups, Selector):
    """Search for the set of columns on which an estimator has the least cross-validated loss (Kohavi and John, 1997).

    The search has tuned that loss, so it flatters the result: score it by cross-validating a `SelectThenFit`.

    Parameters
    ----------
    estimator : classifier, regressor or survival model, optional
        It gets an indicator for each level of a category, and missing cells imputed. The default is `Ridge()`, on the
        classes' indicators if there are classes, and on the log-rank scores of survival. `Ridge` and
        `LinearRegression` are never refitted: the search runs on the folds' moments.
    direction : {"forward", "backward", "recursive"}, default="forward"
        "forward" adds the best column at each step, and "backward" drops the least missed. "recursive" drops the
        weakest by standardised coefficient or importance (Guyon et al., 2002), a tenth at a time down to 30.
    n_features : int, optional
        Keep this many columns, besides those in `keep`. By default `rule` decides.
    rule : {"1se", "min"}, default="1se"
        "min" keeps the best set, and "1se" the smallest that cannot be told from it. With the default scoring, "1se"
        also asks each column to gain more than the luckiest of as many noise columns would.
    scoring : str or callable, optional
        A scikit-learn scorer or its name. By default squared error, which for classes and survival is the Brier score.
    cv : int, splitter or iterable, default=5
        A count of shuffled folds, which keep `groups` together and spread the classes evenly; a scikit-learn splitter;
        or (train, test) row numbers.
    max_candidates : int, optional
        A wider table is first cut to this many columns by the F test. The default is half the number of rows, but at
        least 200 and at most 500.
    random_state : int or None, default=0
        The seed of the folds.
    $n_jobs
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The fall in loss at the step where each column came or went.
    sizes_ : ndarray of shape (n_sets,)
        The numbers of columns along the search, besides those in `keep`.
    cv_loss_ : ndarray of shape (n_sets,)
        The mean loss at each.
    $attributes

    Examples
    --------
    $diabetes
    >>> riata.WrapperSelector(n_features=3).fit(X, y).selected_
    ['bmi', 's5', 'bp']
    """

    estimator: Any = None
    _: KW_ONLY
    direction: str = "forward"
    n_features: int | None = None
    rule: str = "1se"
    scoring: Any = None
    cv: Any = 5
    max_candidates: int | None = None
    random_state: int | None = 0
    n_jobs: int | None = None

    def _task(self) -> str:
        if self.estimator is not None and is_classifier(self.estimator):
            return "classification"
        return "regression" if self.estimator is not None and is_regressor(self.estimator) else self.task

    def _choose(self, data: SelectionData) -> Choice:
        check_choice(self.direction, "direction", ("forward", "backward", "recursive"))
        check_choice(self.rule, "rule", ("min", "1se"))
        check_count("n_features", self.n_features)
        check_count("max_candidates", self.max_candidates)

        limit = max(self.max_candidates or int(np.clip(data.observations // 2, 200, 500)), self.n_features or 0)
        ranked = np.flatnonzero(~data.forced)
        if len(ranked) > limit:
            ranked = f_test(data if data.counted else data.with_repeats()).order
            ranked = ranked[~data.forced[ranked]]
        columns = np.union1d(ranked[:limit], np.flatnonzero(data.forced))
        narrow = data.take(columns) if len(ranked) > limit else data
        weights = data.weights
        folds = data.folds(self.cv, self.random_state)
        folds = [fold for fold in folds if weights is None or all(weights[rows].any() for rows in fold)]
        path = self._recursive(narrow, folds) if self.direction == "recursive" else self._stepwise(narrow, folds)

        self.sizes_, self.cv_loss_ = path.sizes, path.losses.mean(axis=1)
        count = self.n_features or path.sizes[self._simplest(path.losses[: self._affordable(data, path)])]
        order = columns[path.order]
        support, scores = np.zeros(data.n_columns, bool), np.zeros(data.n_columns)
        support[order[:count]], scores[order] = True, path.gains
        return Choice.in_order(support, scores, np.concatenate([np.flatnonzero(data.forced), order, ranked[limit:]]))

    def _affordable(self, data: SelectionData, path: SearchPath) -> int:
        """How many of the path's sets gain more than the luckiest of as many noise columns would.

        This is the risk inflation criterion (Foster and George, 1994), less the 2 a column that validation has charged.
        """
        if self.rule == "min" or self.scoring is not None:
            return len(path.sizes)
        observations = data.observations * max(data.target.outputs - 1, 1)
        misfit = np.log(np.maximum(path.losses.mean(axis=1), 1e-300))
        return int(np.argmin(observations * misfit + max(2 * np.log(data.n_columns) - 2, 0) * path.sizes)) + 1

    def _simplest(self, losses: np.ndarray) -> int:
        """The first set within a standard error of the best, unless the same folds show it to be clearly worse."""
        if not np.isfinite(losses).all():
            raise InputError("The score is undefined in some folds. Use fewer folds or another scoring.")
        best = losses[losses.mean(axis=1).argmin()]
        tolerance = 1e-10 * np.abs(losses[0]).mean()
        if self.rule == "1se" and len(best) > 1:
            spread = np.minimum(best.std(ddof=1), 3 * (losses - best).std(axis=1, ddof=1))
            tolerance += spread / np.sqrt(len(best))
        return int(np.argmax((losses - best).mean(axis=1) <= tolerance))

    def _search(self, data: SelectionData, folds: list[Fold], members: np.ndarray) -> Search:
        search: Search
        if (penalty := self._least_squares_penalty(data)) is not None:
            search = LinearSearch(data, folds, *penalty, relative=self.scoring == "r2")
        else:
            model = data.target.ridge() if self.estimator is None else self.estimator
            scorer = None if self.scoring is None else get_scorer(self.scoring)
            search = RefitSearch(data, folds, model, scorer, self.n_jobs)
        search.toggle(np.flatnonzero(members))
        return search

    def _least_squares_penalty(self, data: SelectionData) -> tuple[float, bool] | None:
        """Ridge's alpha and whether it is on standardised columns, if the search can run on moments."""
        model = Ridge() if self.estimator is None else self.estimator
        squared_scoring = self.scoring in ("r2", "neg_mean_squared_error") and data.target.has_units
        if not (self.scoring is None or squared_scoring) or not _is_least_squares(model):
            return None
        parameters = model.get_params()
        return parameters.get("alpha", 0.0), parameters.get("standardize", False)

    def _stepwise(self, data: SelectionData, folds: list[Fold]) -> SearchPath:
        forward = self.direction == "forward"
        search = self._search(data, folds, data.forced | (not forward))
        waiting = np.flatnonzero(~data.forced)
        taken: list[int] = []
        total, losses = len(waiting), [search.losses()]
        steps = total
        if self.n_features is not None:
            steps = self.n_features if forward else total - self.n_features
        next_losses = np.zeros(0)
        while len(waiting):
            trials = search.losses_if_toggled(waiting)
            stalled = len(losses) - 1 - np.mean(losses, axis=1).argmin() >= PATIENCE
            if len(taken) >= steps or (forward and self.n_features is None and stalled):
                next_losses = trials.mean(axis=1)
                break
            best = trials.mean(axis=1).argmin()
            search.toggle(waiting[[best]])
            taken.append(waiting[best])
            losses.append(trials[best])
            waiting = np.delete(waiting, best)

        # The columns that were not reached follow, by how they would have done next.
        means = np.mean(losses, axis=1)
        order = np.concatenate([taken, waiting[np.argsort(next_losses, kind="stable")]]).astype(int)
        changes = np.concatenate([np.diff(means), np.sort(next_losses) - means[-1]])
        if forward:
            return SearchPath(order, -changes, np.arange(len(losses)), np.array(losses))
        return SearchPath(order[::-1], changes[::-1], np.arange(len(waiting), total + 1), np.array(losses[::-1]))

    def _recursive(self, data: SelectionData, folds: list[Fold]) -> SearchPath:
        """Each fold eliminates on its own, so that its loss is honest about a size. All rows then give the order."""
        sizes = [int((~data.forced).sum())]
        while sizes[-1]:
            smaller = sizes[-1] - (sizes[-1] // 10 if sizes[-1] > 30 else 1)
            sizes.append(max(smaller, self.n_features) if self.n_features and sizes[-1] > self.n_features else smaller)

        def eliminate(fold: Fold) -> tuple[list[int], list[float]]:
            search = self._search(data, [fold], np.ones(data.n_columns, bool))
            dropped: list[int] = []
            losses = [search.losses()[0]]
            for count in -np.diff(sizes):
                left = np.flatnonzero(search.members & ~data.forced)
                weakest = left[np.argsort(search.strengths()[left], kind="stable")[:count]]
                search.toggle(weakest)
                dropped.extend(weakest)
                losses.append(search.losses()[0])
            return dropped[::-1], losses[::-1]

        losses = np.transpose([eliminate(fold)[1] for fold in folds])
        everything = np.arange(data.n_rows)
        order, widths = eliminate((everything, everything))[0], np.diff(sizes[::-1])
        gains = np.repeat(-np.diff(losses.mean(axis=1)) / widths, widths)
        return SearchPath(np.array(order, dtype=int), gains, np.array(sizes[::-1]), losses)

    def score_label(self) -> str:
        return tr("Fall in cross-validated loss at the column's step")


def _is_least_squares(model: Any) -> bool:
    """Whether it is a plain `Ridge` or `LinearRegression`, ours or scikit-learn's. A subclass may fit otherwise."""
    kind = type(model)
    known = kind.__name__ in ("Ridge", "LinearRegression") and kind.__module__.startswith(("riata.", "sklearn."))
    return known and model.fit_intercept and not getattr(model, "positive", False)
