"""Scores of held-out predictions with their intervals, paired comparisons, and the price of choosing the best."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Sized
from copy import copy
from typing import TypeVar

import numpy as np

from riata.evaluation.intervals import Difference, Estimate, Spread
from riata.evaluation.metrics import HeldOut, Metrics, Predictions, Tally, add, known_mean
from riata.runtime.threads import parallel_map

Result = TypeVar("Result")
RESAMPLES = 500
_CELLS_AT_ONCE = 500_000  # a batch of samples then stays in cache


class Scorer:
    """Scores predictions made on the same folds, of whose training rows only the number matters.

    Each metric pools the test rows of all folds, but AUC compares only rows of one fold, as only those were ranked by
    one model. Intervals come from the variation between folds. A single fold is a test set: its intervals come from a
    bootstrap over `groups`, and are for that one fitted model.
    """

    def __init__(
        self,
        y: np.ndarray,
        folds: Sequence[tuple[Sized, np.ndarray]],
        metrics: Metrics,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        seed: int = 0,
        exposures: np.ndarray | None = None,
    ) -> None:
        tests = [test for _, test in folds]
        trains = [train for train, _ in folds if isinstance(train, np.ndarray)]
        self.seed = seed
        self._known: dict[tuple[int, ...], tuple[list[np.ndarray], tuple[Tally, Tally]]] = {}
        self.held_out = HeldOut(
            y=y,
            weights=np.ones(len(y)) if weights is None else weights,
            groups=np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1],
            tests=tests,
            rows=np.unique(np.concatenate(tests)),
            test_to_train=sum(map(len, tests)) / sum(len(train) for train, _ in folds) if len(folds) > 1 else 0.0,
            center=float(y.mean()),
            exposures=exposures,
            trains=trains or None,
        )
        self.metrics = metrics.of_rows(y[self.held_out.rows], self.held_out.weights[self.held_out.rows])

    def by(self, metrics: Metrics) -> Scorer:
        """The same rows and folds, scored in another way."""
        other = copy(self)
        other.metrics, other._known = metrics, {}
        return other

    def tallies(self, predictions: Predictions, weights: np.ndarray | None = None) -> list[Tally]:
        weights = self.held_out.weights if weights is None else weights
        return [self.metrics.tally_of(self.held_out, fold, predictions, weights) for fold in range(len(predictions))]

    def pooled(self, predictions: Predictions, weights: np.ndarray | None = None) -> Tally:
        """Every metric, without an interval."""
        return self.metrics.of(add(self.tallies(predictions, weights)))

    def estimates(self, predictions: Predictions, shifts: Mapping[str, float] | None = None) -> dict[str, Estimate]:
        """Every metric with its interval, moved by `shifts` if given."""
        raw, replicates = self._replicates(predictions)
        values = {name: float(value) + (shifts or {}).get(name, 0.0) for name, value in raw.items()}
        spreads = {name: self._spread(replicates[name]) for name in values}
        found = self.metrics.intervals(values, spreads, self.held_out, predictions)
        return {name: Estimate(*[np.nan] * 3) if np.isnan(value) else found[name] for name, value in values.items()}

    def compare(self, first: Predictions, second: Predictions, shift: float = 0.0) -> Difference:
        """The first model's primary metric minus the second's, by the corrected resampled t-test."""
        (value, replicates), (other, others), loss = (
            self._replicates(first),
            self._replicates(second),
            self.metrics.loss,
        )
        return self._spread(replicates[loss] - others[loss]).difference(float(value[loss] - other[loss]) + shift)

    def differences(self, models: Mapping[str, Predictions], reference: str) -> dict[str, dict[str, Difference]]:
        """Each other model's metrics minus the reference's, paired by fold or by bootstrap sample."""
        found = {name: self._replicates(predictions) for name, predictions in models.items()}
        values, replicates = found.pop(reference)
        return {
            name: {
                key: self._spread(each[key] - replicates[key]).difference(float(own[key] - values[key])) for key in own
            }
            for name, (own, each) in found.items()
        }

    def choose(self, models: Mapping[str, Predictions]) -> tuple[str, dict[str, float]]:
        """The model of lowest loss, and the shifts that correct its metrics (Tsamardinos and others, 2018).

        Each resample of the groups chooses again, and scores its choice on the groups that it left out. What those
        choices lose there to the overall best is what the overall best owes to luck, up to as much as its own loss.
        """
        names, y, weights = list(models), self.held_out.y, self.held_out.weights
        losses = np.zeros((len(y), len(names)))
        for index, name in enumerate(names):
            for test, predicted in zip(self.held_out.tests, models[name], strict=True):
                losses[test, index] += self.metrics.row_losses(y[test], predicted)
        # Of models that predict alike the first must win, and BLAS would round their equal sums differently.
        best = names[int(np.average(losses, axis=0, weights=weights).argmin())]
        raw = self.pooled(models[best])

        def changes(counts: np.ndarray) -> Tally:
            winners, found = ((counts * weights) @ losses).argmin(axis=1), {key: np.zeros(len(counts)) for key in raw}
            for winner in np.setdiff1d(winners, names.index(best)):
                left_out = (counts[winners == winner] == 0) * weights
                own, other = (self.pooled(models[name], left_out) for name in (names[winner], best))
                # A rival that ran away on one left-out row says nothing of the best model's luck.
                least, rise = other[self.metrics.loss], own[self.metrics.loss] - other[self.metrics.loss]
                share = np.divide(least, rise, out=np.ones(len(rise)), where=rise > least)
                for metric in raw:
                    found[metric][winners == winner] = share * (own[metric] - other[metric])
            return found

        parts = self._resampled(changes) if len(names) > 1 else []
        means = {key: float(np.nan_to_num(known_mean(np.hstack([[], *(own[key] for own in parts)])))) for key in raw}
        # All metrics move or none, so that they stay consistent with one another.
        return best, self.metrics.consistent(means, raw) if means[self.metrics.loss] > 0 else dict.fromkeys(raw, 0.0)

    def _replicates(self, predictions: Predictions) -> tuple[Tally, Tally]:
        """The pooled metrics, and their values on each fold or bootstrap sample. Every comparison asks for them."""
        if (key := tuple(map(id, predictions))) not in self._known:
            self._known[key] = list(predictions), self._replicated(predictions)  # kept, so that the ids stay theirs
        return self._known[key][1]

    def _replicated(self, predictions: Predictions) -> tuple[Tally, Tally]:
        tallies = self.tallies(predictions)
        total = add(tallies)
        values, count = self.metrics.of(total), len(tallies)
        if count == 1:
            parts = self._resampled(lambda counts: self.pooled(predictions, counts * self.held_out.weights))
            return values, {name: np.concatenate([part[name] for part in parts]) for name in values}
        # Jackknife pseudo-values are a mean's fold scores, and exist where a small fold has no precision or R².
        without = self.metrics.of({name: total[name] - np.array([sums[name] for sums in tallies]) for name in total})
        return values, {name: count * values[name] - (count - 1) * without[name] for name in values}

    def _spread(self, replicates: np.ndarray) -> Spread:
        held_out = self.held_out
        freedom = max(1, held_out.group_count - 1)
        if len(held_out.tests) > 1:
            spread = Spread.across_folds(replicates, held_out.test_to_train)
            return Spread(spread.variance, min(spread.freedom, freedom))
        known = replicates[~np.isnan(replicates)]
        return Spread(float(known.var()) if len(held_out.rows) > 1 and len(known) else np.nan, freedom)

    def _resampled(self, function: Callable[[np.ndarray], Result]) -> list[Result]:
        """Of each batch of bootstrap samples of whole groups, which it gets as counts: samples × rows."""
        groups, count = self.held_out.groups, self.held_out.groups.max() + 1
        batch = max(1, _CELLS_AT_ONCE // len(groups))

        def of_batch(start: int) -> Result:
            random = np.random.default_rng([self.seed, start] if start else self.seed)
            draws = random.integers(count, size=(min(batch, RESAMPLES - start), count))
            return function(np.array([np.bincount(draw, minlength=count) for draw in draws]).take(groups, axis=1))

        return parallel_map(of_batch, range(0, RESAMPLES, batch))
