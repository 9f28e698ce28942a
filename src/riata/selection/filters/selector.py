"""The filter selector: which score, and which columns pass."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riata.docstrings import with_shared
from riata.errors import InputError
from riata.language import tr
from riata.models.base import estimator
from riata.models.inputs import check_choice
from riata.selection.base import SHARED_DOCS, Choice, Selector, check_count, check_share
from riata.selection.columns import as_table
from riata.selection.data import SelectionData
from riata.selection.filters import scores
from riata.selection.filters.redundancy import least_redundant, prune_by_vif


@with_shared(SHARED_DOCS)
@estimator()
class FilterSelector(Selector):
    """Score each column against the target, and keep those that pass a test or the best few.

    A survival target stands as its log-rank scores, so that the F test is the permutation form of the log-rank test.
    "mutual_info" and "auc" would see the censoring in those, so they draw a time for each censored row.

    Parameters
    ----------
    method : {"f", "correlation", "mutual_info", "auc", "mrmr", "vif"}, default="f"
        - "f": the F test; chi-square between two categories.
        - "correlation": the same test, with the absolute correlation as the score.
        - "mutual_info": finds relations of any shape.
        - "auc": by ranks, so outliers do no harm.
        - "mrmr": minimum redundancy, maximum relevance (Peng, Long and Ding, 2005). Of the columns that pass the F
          test, it adds the best while its information on the target exceeds its mean information on those kept, up to
          n / log n columns.
        - "vif": drops the column with the highest VIF until none is above `max_vif`. The target is optional: it settles
          ties, and cuts a table too wide to have VIFs to half as many terms as rows, by the F test.
    n_features : int, optional
        Keep this many columns, besides those in `keep`, whatever the test says. For "vif", at most.
    fdr : float, default=0.05
        The false discovery rate, held by Benjamini and Hochberg's (1995) procedure.
    max_vif : float, default=10.0
        For "vif". A category counts by its generalised VIF for each degree of freedom.
    random_state : int or None, default=0
        The seed with which "mutual_info" breaks ties, and with which censored times are drawn.
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each column's score, by `method`.
    p_values_, q_values_ : ndarray of shape (n_features,)
        Of each column alone, before and after adjusting for their number.
    $attributes

    Examples
    --------
    $diabetes
    >>> selector = riata.FilterSelector("correlation", n_features=2).fit(X, y)
    >>> selector.selected_, selector.scores_[selector.support_].round(2).tolist()
    (['bmi', 's5'], [0.59, 0.57])
    """

    method: str = "f"
    _: KW_ONLY
    n_features: int | None = None
    fdr: float = 0.05
    max_vif: float = 10.0
    random_state: int | None = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose among the columns. The tests allow for `groups`, and whole-number weights count as repeated rows."""
        if y is None and self.method == "vif":
            y = np.zeros(as_table(X).shape[0])
        return super().fit(X, y, sample_weight, groups)

    def _choose(self, data: SelectionData) -> Choice:
        check_choice(self.method, "method", ("f", "correlation", "mutual_info", "auc", "mrmr", "vif"))
        check_count("n_features", self.n_features)
        check_share("fdr", self.fdr)
        if not self.max_vif >= 1:
            raise InputError(f"max_vif must be at least 1, not {self.max_vif!r}.")

        takes_counts = self.method in ("f", "correlation") and data.groups is None and data.counted
        data = data if takes_counts else data.with_repeats()
        if seeded := {"mutual_info": scores.mutual_information, "auc": scores.auc}.get(self.method):
            evidence = seeded(data, self.random_state)
        else:
            evidence = (scores.f_test if self.method == "f" else scores.correlation)(data)
        self._evidence = evidence = scores.allow_for_groups(data, evidence)
        if self.method == "vif":
            return prune_by_vif(data, evidence.order, self.max_vif, self.n_features)

        p_values = evidence.p_values_up_to(self.fdr)
        support = np.ones(data.n_columns, bool) if self.n_features else scores.discoveries(p_values, self.fdr)
        if self.method == "mrmr":
            return least_redundant(data, evidence.scores, support, self.n_features)
        keys = (p_values, -evidence.scores)
        choice = Choice.by(support, evidence.scores, *(keys[::-1] if self.method == "mutual_info" else keys))
        return choice.best(self.n_features, data.forced) if self.n_features else choice

    @property
    def p_values_(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self._evidence.p_values

    @property
    def q_values_(self) -> np.ndarray:
        return false_discovery_control(self.p_values_)

    def score_label(self) -> str:
        return {
            "f": tr("F statistic"),
            "correlation": tr("Strength of correlation with the target"),
            "mutual_info": tr("Mutual information with the target"),
            "auc": tr("AUC of the column alone"),
            "mrmr": tr("Relevance minus redundancy"),
            "vif": tr("VIF among the kept columns, or when dropped"),
        }[self.method]

    def cutoff(self) -> float | None:
        return self.max_vif if self.method == "vif" else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.method != "vif"
        return tags
