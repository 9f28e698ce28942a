"""Forward selection, backward elimination and recursive elimination."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import get_scorer

from riata.evaluation.splits import Fold
from riata.language import tr
from riata.models import base
from riata.models.inputs import check_choice
from riata.models.linear.elastic_net import LogisticNet
from riata.models.linear.ridge import Ridge
from riata.selection.base import Choice, Selector, check_count
from riata.selection.problem import Problem
from riata.selection.scores import f_test
from riata.selection.searches import LinearSearch, RefitSearch, Search

PATIENCE = 5  # forward steps that may fail to lower the loss


@dataclass(frozen=True)
class Route:
    """Nested sets: the first `sizes[i]` columns of `order`, with the forced ones, lose `losses[i]` in each fold."""

    order: np.ndarray
    gains: np.ndarray  # for each of `order`, the fall in loss at its step
    sizes: np.ndarray  # rising
    losses: np.ndarray


@base.estimator()
class WrapperSelector(Selector):
    """Search for the set of columns on which an estimator has the least cross-validated loss (Kohavi and John, 1997).

    `scores_` is the fall in that loss at the step where the column came or went. The search has tuned that loss, so it
    flatters the result: score it by cross-validating a `SelectThenFit`.

    Parameters
    ----------
    estimator : any classifier or regressor; it gets categories as indicators and missing cells imputed. The default is
        `Ridge()`, on the classes' indicators if there are classes. `Ridge` and `LinearRegression` are never refitted:
        the search runs on the folds' moments.
    direction : "forward" adds the best column at each step, and "backward" drops the least missed. "recursive" drops
        the weakest by standardised coefficient or importance (Guyon et al., 2002), a tenth at a time down to 30.
    n_features : keep this many columns, besides those in `keep`. By default `rule` decides.
    rule : "min" keeps the best set, and "1se" the smallest that cannot be told from it. With the default scoring, "1se"
        also asks each column to gain more than the luckiest of as many noise columns would.
    scoring : a scikit-learn scorer or its name. By default squared error, which for classes is the Brier score.
    cv : a count of folds, a splitter, or (train, test) index pairs.
    max_candidates : a wider table is first cut to this many columns by the F test. The default is half the number of
        rows, but at least 200 and at most 500.
    random_state, n_jobs : the seed of the folds, and the number of threads (all cores by default).
    keep, task : see `Selector`.

    Attributes
    ----------
    sizes_, cv_loss_ : the numbers of columns along the search, besides those in `keep`, and the mean loss of each.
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

    def _choose(self, problem: Problem) -> Choice:
        check_choice(self.direction, "direction", ("forward", "backward", "recursive"))
        check_choice(self.rule, "rule", ("min", "1se"))
        check_count("n_features", self.n_features)
        check_count("max_candidates", self.max_candidates)

        limit = max(self.max_candidates or int(np.clip(problem.observations // 2, 200, 500)), self.n_features or 0)
        ranked = np.flatnonzero(~problem.forced)
        if len(ranked) > limit:
            ranked = f_test(problem if problem.counted else problem.with_repeats()).order
            ranked = ranked[~problem.forced[ranked]]
        columns = np.union1d(ranked[:limit], np.flatnonzero(problem.forced))
        narrow = problem.take(columns) if len(ranked) > limit else problem
        weights = problem.weights
        folds = problem.folds(self.cv, self.random_state)
        folds = [fold for fold in folds if weights is None or all(weights[rows].any() for rows in fold)]
        route = self._recursive(narrow, folds) if self.direction == "recursive" else self._stepwise(narrow, folds)

        self.sizes_, self.cv_loss_ = route.sizes, route.losses.mean(axis=1)
        count = self.n_features or route.sizes[self._simplest(route.losses[: self._affordable(problem, route)])]
        order = columns[route.order]
        support, scores = np.zeros(problem.n_columns, bool), np.zeros(problem.n_columns)
        support[order[:count]], scores[order] = True, route.gains
        return Choice.in_order(support, scores, np.concatenate([np.flatnonzero(problem.forced), order, ranked[limit:]]))

    def _affordable(self, problem: Problem, route: Route) -> int:
        """How many of the route's sets gain more than the luckiest of as many noise columns would.

        This is the risk inflation criterion (Foster and George, 1994), less the 2 a column that validation has charged.
        """
        if self.rule == "min" or self.scoring is not None:
            return len(route.sizes)
        observations = problem.observations * max(problem.n_classes - 1, 1)
        misfit = np.log(np.maximum(route.losses.mean(axis=1), 1e-300))
        return int(np.argmin(observations * misfit + max(2 * np.log(problem.n_columns) - 2, 0) * route.sizes)) + 1

    def _simplest(self, losses: np.ndarray) -> int:
        """The first set within a standard error of the best, unless the same folds show it to be clearly worse."""
        if not np.isfinite(losses).all():
            raise ValueError("The score is undefined in some folds. Use fewer folds or another scoring.")
        best = losses[losses.mean(axis=1).argmin()]
        tolerance = 1e-10 * np.abs(losses[0]).mean()
        if self.rule == "1se" and len(best) > 1:
            spread = np.minimum(best.std(ddof=1), 3 * (losses - best).std(axis=1, ddof=1))
            tolerance += spread / np.sqrt(len(best))
        return int(np.argmax((losses - best).mean(axis=1) <= tolerance))

    def _search(self, problem: Problem, folds: list[Fold], members: np.ndarray) -> Search:
        model = Ridge() if self.estimator is None else self.estimator
        squared = self.scoring is None or (not problem.n_classes and self.scoring in ("r2", "neg_mean_squared_error"))
        search: Search
        if squared and is_least_squares(model):
            alpha, standardize = getattr(model, "alpha", 0.0), getattr(model, "standardize", False)
            search = LinearSearch(problem, folds, alpha, standardize, relative=self.scoring == "r2")
        else:
            if self.estimator is None and problem.n_classes:
                model = LogisticNet(l1_ratio=0)
            scorer = None if self.scoring is None else get_scorer(self.scoring)
            search = RefitSearch(problem, folds, model, scorer, self.n_jobs)
        search.toggle(np.flatnonzero(members))
        return search

    def _stepwise(self, problem: Problem, folds: list[Fold]) -> Route:
        forward = self.direction == "forward"
        search = self._search(problem, folds, problem.forced | (not forward))
        waiting = np.flatnonzero(~problem.forced)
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
            return Route(order, -changes, np.arange(len(losses)), np.array(losses))
        return Route(order[::-1], changes[::-1], np.arange(len(waiting), total + 1), np.array(losses[::-1]))

    def _recursive(self, problem: Problem, folds: list[Fold]) -> Route:
        """Each fold eliminates on its own, so that its loss is honest about a size. All rows then give the order."""
        sizes = [int((~problem.forced).sum())]
        while sizes[-1]:
            smaller = sizes[-1] - (sizes[-1] // 10 if sizes[-1] > 30 else 1)
            sizes.append(max(smaller, self.n_features) if self.n_features and sizes[-1] > self.n_features else smaller)

        def eliminate(fold: Fold) -> tuple[list[int], list[float]]:
            search = self._search(problem, [fold], np.ones(problem.n_columns, bool))
            dropped: list[int] = []
            losses = [search.losses()[0]]
            for count in -np.diff(sizes):
                left = np.flatnonzero(search.members & ~problem.forced)
                weakest = left[np.argsort(search.strengths()[left], kind="stable")[:count]]
                search.toggle(weakest)
                dropped.extend(weakest)
                losses.append(search.losses()[0])
            return dropped[::-1], losses[::-1]

        losses = np.transpose([eliminate(fold)[1] for fold in folds])
        everything = np.arange(problem.n_rows)
        order, widths = eliminate((everything, everything))[0], np.diff(sizes[::-1])
        gains = np.repeat(-np.diff(losses.mean(axis=1)) / widths, widths)
        return Route(np.array(order, dtype=int), gains, np.array(sizes[::-1]), losses)

    def score_label(self) -> str:
        return tr("Fall in cross-validated loss at the column's step")


def is_least_squares(model: Any) -> bool:
    """Whether it is a plain `Ridge` or `LinearRegression`, ours or scikit-learn's."""
    kind = type(model)
    known = kind.__name__ in ("Ridge", "LinearRegression") and kind.__module__.startswith(("riata.", "sklearn."))
    return known and getattr(model, "fit_intercept", True) and not getattr(model, "positive", False)
