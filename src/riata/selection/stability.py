"""Stability selection: the columns that the lasso picks on most halves of the rows."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from riata.blocks.spreading import spread
from riata.diagnostics.factor import dense
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.evaluation import formatting
from riata.language import tr
from riata.models.base import estimator
from riata.selection.base import SHARED_DOCS, Choice, Selector, check_count, check_share
from riata.selection.data import Encoded, SelectionData
from riata.selection.paths import ColumnPaths
from riata.terms.terms import Numbered, Terms

# The bound allows few picks from a narrow table, so few that real columns would crowd each other out.
FEWEST_COLUMNS = 100
HIGHEST_THRESHOLD = 0.9
LOWEST_THRESHOLD = 0.55
_FEW_CELLS = 100_000  # so small a regression path is mostly Python, and threads would wait for each other


@with_shared(SHARED_DOCS)
@estimator()
class StabilitySelector(Selector):
    """Complementary pairs stability selection (Meinshausen and Bühlmann, 2010; Shah and Samworth, 2013).

    The rows are split in two `n_pairs` times. On each half, the first q columns to enter the lasso path are picked.
    `scores_` is the share of halves that picked each column, and those that reach a threshold are kept. Of p columns,
    the expected number of false picks is then at most C(threshold) q² / p.

    The bound assumes that noise columns are picked equally often, that the lasso is no worse than guessing, and that
    a noise column's share of pairs has a unimodal distribution. A near copy of a real column is not noise in this
    sense. A category enters whole, as a group. Tables of under 100 columns are padded with shuffled copies, which take
    up the spare picks.

    Parameters
    ----------
    false_picks : float, default=1.0
        The bound to hold.
    threshold : float, optional
        Above 0.5 and at most 1. By default the lowest that holds the bound, for 50 columns or more.
    n_pairs : int, default=50
        The number of splits. They are stratified by class, and keep each of `groups` on one side.
    l1_ratio : float, default=1.0
        Below 1, an elastic net picks the columns, so that near copies do not split their votes.
    random_state : int or None, default=0
        The seed of the splits and of the padding.
    n_jobs : int, optional
        The number of threads; by default, all cores. With a current `distributed.Client`, the halves are spread over
        its workers instead.
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The share of halves that picked each column.
    n_picks_ : int
        The q that was used.
    threshold_ : float
        The threshold that was used.
    bound_ : float
        The bound that they give. It is above `false_picks` only if even q = 1 cannot hold that.
    $attributes

    Examples
    --------
    $diabetes
    >>> selector = riata.StabilitySelector().fit(X, y)
    >>> selector.selected_[:3], selector.bound_ <= 1
    (['bmi', 's5', 'bp'], True)
    """

    false_picks: float = 1.0
    _: KW_ONLY
    threshold: float | None = None
    n_pairs: int = 50
    l1_ratio: float = 1.0
    random_state: int | None = 0
    n_jobs: int | None = None

    def _choose(self, data: SelectionData) -> Choice:
        check_count("n_pairs", self.n_pairs)
        check_share("l1_ratio", self.l1_ratio)
        if not self.false_picks > 0:
            raise InputError(f"false_picks must be positive, not {self.false_picks!r}.")
        if self.threshold is not None and not 0.5 < self.threshold <= 1:
            raise InputError(f"threshold must be above 0.5 and at most 1, not {self.threshold!r}.")

        random = np.random.default_rng(self.random_state)
        free = int((~data.forced).sum())
        shadows = max(0, FEWEST_COLUMNS - free) if free else 0
        self._calibrate(free, free + shadows, data.n_rows)
        paths = ColumnPaths(data, pad(data, shadows, random), self.l1_ratio)
        terms, forced = paths.terms, paths.forced
        # A path ends by its count of terms, so allow for the levels of categories and for the forced columns.
        most_terms = int(np.sort(terms.counts)[-self.n_picks_ :].sum())
        limits = np.unique([min(3 * self.n_picks_, most_terms), most_terms]) + forced[terms.sources].sum()

        def pick(rows: np.ndarray) -> np.ndarray:
            """The alpha at which each picked column enters, and 0 for the others."""
            counted = rows if data.weights is None else rows[data.weights[rows] > 0]
            # Any column fits two rows.
            if not free or len(counted) < 3 or np.ptp(data.target.responses(data.y[counted]), axis=0).max() == 0:
                return np.zeros(data.n_columns)
            for limit in limits.tolist():
                exits = np.where(forced, 0, paths.first_entries(rows, limit))
                if np.count_nonzero(exits) >= self.n_picks_:
                    break
            exits[np.argsort(-exits, kind="stable")[self.n_picks_ :]] = 0
            return exits[: data.n_columns]

        halves = [half for half, _ in data.folds(2, random, repeats=self.n_pairs)]
        alone = paths.quadratic and paths.matrix.size < _FEW_CELLS
        picks = np.array(spread(pick, halves, n_jobs=1 if alone else self.n_jobs))
        frequency = np.mean((picks > 0) | data.forced, axis=0)
        return Choice.by(frequency >= self.threshold_ - 1e-12, frequency, -frequency, -picks.sum(axis=0))

    def _calibrate(self, real: int, total: int, n_rows: int) -> None:
        """Take as many picks as the bound and the size of a half allow, then the lowest threshold."""
        total = max(total, 1)
        grid = np.arange(self.n_pairs + 1, 2 * self.n_pairs + 1) / (2 * self.n_pairs)
        allowed = np.arange(1, max(1, min(total // 2, n_rows // 3)) + 1)
        rates = false_pick_rate(allowed / total, self.threshold or HIGHEST_THRESHOLD, self.n_pairs)
        self.n_picks_ = max(1, int(np.sum(total * rates <= self.false_picks)))
        thresholds = grid[grid >= LOWEST_THRESHOLD] if self.threshold is None else np.array([self.threshold])
        rates = false_pick_rate(self.n_picks_ / total, thresholds, self.n_pairs)
        # One false pick would be a large share of a narrow table, so that is held to a lower bound.
        index = min(int(np.sum(max(real, FEWEST_COLUMNS // 2) * rates > self.false_picks)), len(rates) - 1)
        self.threshold_, self.bound_ = float(thresholds[index]), float(real * rates[index])

    def score_label(self) -> str:
        return tr("Share of half-samples that picked the column")

    def cutoff(self) -> float:
        return self.threshold_

    def remarks(self) -> list[str]:
        return [
            tr(
                "With the picks on each half limited to {picks} and a threshold of {threshold}, the expected number of "
                "false picks is at most {bound}. This assumes that noise columns are picked equally often, that the "
                "lasso is no worse than guessing, and that a noise column's share of picks has a single peak.",
                picks=self.n_picks_,
                threshold=formatting.percent(self.threshold_),
                bound=formatting.number(self.bound_, 2),
            )
        ]


def false_pick_rate(share: Any, threshold: Any, pairs: int) -> np.ndarray:
    """A bound on the chance that a noise column reaches `threshold`, when each half picks `share` of the columns.

    Shah and Samworth's unimodal bound (their theorem 2) where it applies, and otherwise their worst case.
    """
    step = 1 / (2 * pairs)
    worst = 1 / (2 * threshold - 1)
    unimodal = np.where(
        threshold <= 0.75,
        1 / (2 * np.maximum(2 * threshold - 1 - step, 1e-12)),
        4 * (1 - threshold + step) / (1 + 2 * step),
    )
    applies = (threshold >= 0.5 + 2 * step) & (threshold > 0.5 + np.minimum(share**2, step + 0.75 * share**2))
    return share**2 * np.where(applies & (share**2 <= 1 / 3), np.minimum(unimodal, worst), worst)


def pad(data: SelectionData, count: int, random: np.random.Generator) -> Encoded:
    """The data with `count` more columns, each one of its own with the rows shuffled."""
    if not count:
        return data.encoded
    matrix, terms = np.asfortranarray(dense(data.matrix)), data.terms
    copied = [terms.of_column(column) for column in np.resize(np.flatnonzero(~data.forced), count).tolist()]
    shadows = [matrix[:, own][data.shuffled_rows(random)] for own in copied]
    sources = np.append(terms.sources, np.repeat(data.n_columns + np.arange(count), [len(own) for own in copied]))
    is_indicator = np.append(terms.is_indicator, terms.is_indicator[np.concatenate(copied)])
    padded = Terms(Numbered(len(sources)), sources, Numbered(data.n_columns + count), is_indicator)
    # By rows, as each half takes whole ones.
    return Encoded(np.ascontiguousarray(np.hstack([matrix, *shadows])), padded)
