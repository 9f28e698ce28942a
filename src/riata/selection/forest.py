"""Boruta: the columns that a forest prefers to shuffled copies."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np
from scipy.stats import binom

from riata.diagnostics.factor import dense
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.language import tr
from riata.models.base import estimator
from riata.selection.base import SHARED_DOCS, Choice, Selector, check_count, check_share
from riata.selection.data import SelectionData
from riata.terms.encoding import Encoding

# The original drops a column's shadow with it. The bar then sinks as noise is rejected, and the luckiest noise passes.
FEWEST_SHADOWS = 50
MOST_SPARE_SHADOWS = 500
# With so many rows to a column, each tree has nodes enough to try every column often.
AMPLE_ROWS = 10


@with_shared(SHARED_DOCS)
@estimator()
class ForestSelector(Selector):
    """Keep every column that a random forest finds more important than shuffled copies (Kursa and Rudnicki, 2010).

    Each round grows a forest on the columns and on their shadows, which are copies with the rows shuffled. A column
    scores a hit when it beats the best shadow. It is confirmed once it has hit in significantly more than half of the
    rounds, and rejected and removed once in significantly fewer. Near copies of a useful column are all kept.
    Those still undecided at the end are not kept. With ten rows or more to a column, a split tries the square root of
    the number of columns, as in the original; with fewer, as many as the forests do by default.

    Parameters
    ----------
    n_estimators : int, default=100
        The trees in each round.
    max_iter : int, default=50
        The most rounds. It stops sooner once no further column could be confirmed by then.
    significance : float, default=0.01
        Of the two binomial tests. That for confirming is divided by the number of columns.
    max_depth : int or None, default=7
        Of the trees.
    max_samples : int or float, optional
        The rows drawn for each tree, as in the forests. A third halves the time on a long table, but finds fewer of the
        columns that are nearly constant.
    random_state : int or None, default=0
        The seed of the shadows and the forests.
    $n_jobs
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each column's share of hits.
    undecided_ : ndarray of shape (n_features,)
        Which were neither confirmed nor rejected.
    importances_ : ndarray of shape (n_features,)
        The mean importance over the rounds that each column took part in.
    n_iter_ : int
        The rounds that were run.
    $attributes

    Examples
    --------
    >>> import numpy as np
    >>> import riata
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> riata.ForestSelector(30).fit(X, X[:, 3] ** 2).selected_
    ['x3']
    """

    n_estimators: int = 100
    _: KW_ONLY
    max_iter: int = 50
    significance: float = 0.01
    max_depth: int | None = 7
    max_samples: float | None = None
    random_state: int | None = 0
    n_jobs: int | None = None

    def _choose(self, data: SelectionData) -> Choice:
        check_count("max_iter", self.max_iter)
        check_share("significance", self.significance)
        if 0.5**self.max_iter > self.significance / data.n_columns:
            raise InputError(f"No column can be confirmed in {self.max_iter} rounds. Raise max_iter or significance.")
        random = np.random.default_rng(self.random_state)
        codes, count = as_codes(data), data.n_columns
        confirmed, rejected = data.forced.copy(), np.zeros(count, bool)
        hits, rounds, total = np.zeros(count), np.zeros(count), np.zeros(count)

        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            active = np.flatnonzero(~rejected)
            importances, bar = self._round(data, codes, active, random)
            hits[active] += importances > max(bar, 0)
            total[active] += importances
            rounds[active] += 1
            confirmed |= ~rejected & (hits >= enough(self.n_iter_, self.significance / count))
            rejected |= ~confirmed & (rounds - hits >= enough(self.n_iter_, self.significance))
            hopeless = hits + self.max_iter - self.n_iter_ < enough(self.max_iter, self.significance / count)
            if (confirmed | rejected | hopeless).all():
                break

        self.undecided_ = ~(confirmed | rejected)
        self.importances_ = total / rounds
        return Choice.by(confirmed, hits / rounds, -hits / rounds, -self.importances_)

    def _round(
        self, data: SelectionData, codes: np.ndarray, active: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """The importances of the active columns, and that of the best shadow."""
        spare = max(FEWEST_SHADOWS, min(data.n_columns, MOST_SPARE_SHADOWS)) - len(active)
        columns = np.concatenate([active, active, random.integers(data.n_columns, size=max(spare, 0))])
        X = codes[:, columns]
        shadows = X.T[len(active) :]
        if data.groups is None:
            random.permuted(shadows, axis=1, out=shadows)
        else:
            shadows[:] = [shadow[data.shuffled_rows(random)] for shadow in shadows]
        ample = data.n_rows >= AMPLE_ROWS * data.n_columns
        forest = data.target.forest(
            self.n_estimators,
            max_features="sqrt" if ample else data.target.columns_per_split(len(columns)),
            max_depth=self.max_depth,
            max_samples=self.max_samples,
            categorical_features=data.categorical[columns],
            random_state=int(random.integers(2**31)),
            n_jobs=self.n_jobs,
        )
        importances = forest.fit(X, data.y, sample_weight=data.weights).feature_importances_
        return importances[: len(active)], float(importances[len(active) :].max())

    def score_label(self) -> str:
        return tr("Share of rounds in which the column beat every shuffled copy")


def enough(rounds: int, level: float) -> int:
    """The fewest heads in so many tosses of a fair coin that are significant. It may be more than the tosses."""
    return int(binom.isf(level, rounds, 0.5)) + 1


def as_codes(data: SelectionData) -> np.ndarray:
    """The columns as the forest takes them: categories as codes, and NaN where a cell is missing."""
    if not data.categorical.any():
        return np.asfortranarray(dense(data.numbers))
    return Encoding("codes", sort=False).fit_transform(data.pooled)
