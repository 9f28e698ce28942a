"""Selection by the non-zero coefficients of a lasso or an elastic net."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from riata.docstrings import with_shared
from riata.errors import InputError
from riata.language import tr
from riata.models.base import RoutesGroups, estimator
from riata.models.inputs import as_alphas, check_choice
from riata.models.linear.results import Path
from riata.runtime.threads import lazy
from riata.selection.base import SHARED_DOCS, Choice, Selector, check_count, check_share
from riata.selection.data import SelectionData
from riata.selection.paths import ColumnPaths, exit_alphas
from riata.targets import Number
from riata.terms.terms import Terms


@dataclass(frozen=True)
class PathRanking:
    """The columns' ranking by the alpha at which each leaves the path. It waits until someone asks."""

    found: Path | Callable[[], Path]
    terms: Terms
    floor: np.ndarray  # the chosen alpha for the columns in use there, and otherwise 0
    estimates: np.ndarray | float  # for the columns that the path does not reach
    coefs: np.ndarray  # at the chosen alpha

    @lazy
    def path(self) -> Path:
        return self.found() if callable(self.found) else self.found

    @lazy
    def scores(self) -> np.ndarray:
        exits = exit_alphas(self.path, self.terms)
        return np.maximum(np.where(exits > 0, exits, self.estimates), self.floor)

    @property
    def keys(self) -> tuple[np.ndarray, ...]:
        return -self.scores, -np.abs(self.coefs)


@with_shared(SHARED_DOCS)
@estimator()
class LassoSelector(RoutesGroups, Selector):
    """Keep exactly the columns with a non-zero coefficient (Tibshirani, 1996; Zou and Hastie, 2005).

    The objective is that of `fit_path`, on standardised columns, so their units do not matter. A category has an
    indicator for every level, and they enter together, as in the group lasso (Yuan and Lin, 2006). A level of under 5%
    of the rows is penalised as if it held 5%.

    Parameters
    ----------
    alpha : float, optional
        The penalty, as in `fit_path`. By default, cross-validation chooses it.
    n_features : int, optional
        Keep this many columns instead, besides those in `keep`; fewer if the path never holds so many.
    rule : {"min", "1se"}, default="min"
        The alpha of least cross-validated loss, or the largest within a standard error of it.
    l1_ratio : float, default=1.0
        1 is the lasso. Lower values give an elastic net, which keeps correlated columns together. Unless `alpha` is
        given, its numeric target is scaled to unit variance, and `alpha_` and `scores_` are on that scale.
    loss : {"auto", "squared"}, default="auto"
        "auto" is logistic for classes, Poisson's for counts, Cox's for survival and squared for numbers. "squared" fits
        two classes as 0 and 1, and survival as its log-rank scores.
    cv : int, splitter or iterable, default=10
        A count of shuffled folds, which keep `groups` together and spread the classes evenly; a scikit-learn splitter;
        or (train, test) row numbers.
    random_state : int or None, default=0
        The seed of the folds.
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The alpha above which each column has left the path for good. For a column that does not enter before `path_`
        ends, it is estimated from the last residuals, or is 0.
    alpha_ : float
        The penalty used. Columns in `keep` have none.
    standardized_coef_ : ndarray of shape (n_features,)
        At `alpha_`, and for the class that each column moves most. A category of three or more levels has the standard
        deviation of its levels' effects over the rows.
    path_ : Path
        The path that ranks the columns.
    cv_path_ : CVPath or None
        None if nothing was cross-validated.
    $attributes

    Examples
    --------
    $diabetes
    >>> riata.LassoSelector(n_features=3).fit(X, y).selected_
    ['bmi', 's5', 'bp']
    """

    alpha: float | None = None
    _: KW_ONLY
    n_features: int | None = None
    rule: str = "min"
    l1_ratio: float = 1.0
    loss: str = "auto"
    cv: Any = 10
    random_state: int | None = 0

    def _choose(self, data: SelectionData) -> Choice:
        check_choice(self.rule, "rule", ("min", "1se"))
        check_choice(self.loss, "loss", ("auto", "squared"))
        check_count("n_features", self.n_features)
        check_share("l1_ratio", self.l1_ratio)
        if self.alpha is not None and self.n_features is not None:
            raise InputError("Give alpha or n_features, not both.")
        if self.loss == "squared":
            data = _for_least_squares(data)

        paths = ColumnPaths(data, data.encoded, self.l1_ratio, scale_target=self.alpha is None)
        self.cv_path_ = None
        if self.alpha is not None:
            self.alpha_ = as_alphas(float(self.alpha)).item()
            coefs, path = paths.at_alpha(self.alpha_)
        elif self.n_features is not None:
            path = paths.path()
            self.alpha_, coefs = paths.at_size(path, self.n_features)
        else:
            self.cv_path_ = paths.cross_validate(data.folds(self.cv, self.random_state))
            path = self.cv_path_.path
            self.alpha_, coefs = paths.at_least_loss(self.cv_path_, self.rule)

        used = data.terms.used(coefs)
        self.standardized_coef_ = paths.scales.by_column(coefs) * paths.target_scale
        estimates = 0.0 if callable(path) or paths.is_narrow else paths.entry_estimates(path)
        self._ranking = PathRanking(path, data.terms, self.alpha_ * used, estimates, self.standardized_coef_)
        choice = Choice(used, self._ranking)
        # Columns that enter at the very same alpha cannot be parted by any penalty.
        return choice.best(self.n_features, data.forced) if self.n_features else choice

    @property
    def path_(self) -> Path:
        check_is_fitted(self, "support_")
        return self._ranking.path

    def score_label(self) -> str:
        return tr("Alpha at which the column leaves the path")

    def cutoff(self) -> float:
        return self.alpha_

    def coefficients(self) -> np.ndarray:
        return self.standardized_coef_


def _for_least_squares(data: SelectionData) -> SelectionData:
    if data.target.outputs > 1:
        raise InputError(f'loss="squared" needs numbers or two classes, but y has {data.target.outputs} classes.')
    return replace(data, target=Number(), y=data.responses[:, 0])
