"""Selection by the non-zero coefficients of a lasso or an elastic net."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from riata.language import tr
from riata.models.base import estimator
from riata.models.inputs import as_alphas, check_choice
from riata.models.linear.results import Path
from riata.runtime.threads import lazy
from riata.selection.base import Choice, Selector, check_count, check_share
from riata.selection.net import Net, exit_alphas
from riata.selection.problem import Problem, Terms


@dataclass(frozen=True)
class Exits:
    """The columns' ranking by the alpha at which each leaves the path. It waits until someone asks."""

    found: Path | Callable[[], Path]
    layout: Terms
    estimates: np.ndarray | float  # for the columns that the path does not reach
    alpha: float
    coefs: np.ndarray  # at that alpha

    @lazy
    def path(self) -> Path:
        return self.found() if callable(self.found) else self.found

    @lazy
    def scores(self) -> np.ndarray:
        exits = self.layout.by_column(np.maximum, exit_alphas(self.path))
        return np.maximum(np.where(exits > 0, exits, self.estimates), self.alpha * (self.coefs != 0))

    @property
    def keys(self) -> tuple[np.ndarray, ...]:
        return -self.scores, -np.abs(self.coefs)


@estimator()
class LassoSelector(Selector):
    """Keep exactly the columns with a non-zero coefficient (Tibshirani, 1996; Zou and Hastie, 2005).

    Columns are standardised, so their units do not matter. A category is kept if any of its levels is non-zero.
    `scores_` holds the alpha above which each column has left the path for good, and the columns rank by it. For a
    column that does not enter before `path_` ends, it is estimated from the last residuals, or is 0.

    Parameters
    ----------
    alpha : the penalty, as in `fit_path`. By default, cross-validation chooses it.
    n_features : keep this many columns instead, besides those in `keep`; fewer if the path never holds so many.
    rule : "min" for the alpha of least cross-validated loss, "1se" for the largest within a standard error of it.
    l1_ratio : 1 is the lasso. Lower values give an elastic net, which keeps correlated columns together. Unless
        `alpha` is given, its numeric target is scaled to unit variance, and `alpha_` and `scores_` are on that scale.
    loss : "auto" is logistic for classes and squared for numbers. "squared" fits two classes as 0 and 1.
    cv : a count of folds, a splitter, or (train, test) index pairs.
    random_state : the seed of the folds.
    keep, task : see `Selector`. Columns in `keep` are not penalised.

    Attributes
    ----------
    alpha_ : the penalty used.
    standardized_coef_ : (columns,) at `alpha_`; of a category's strongest level, and for the strongest class.
    path_ : the `Path` that ranks the columns.
    cv_path_ : the `CVPath`, or None if nothing was cross-validated.
    """

    alpha: float | None = None
    _: KW_ONLY
    n_features: int | None = None
    rule: str = "min"
    l1_ratio: float = 1.0
    loss: str = "auto"
    cv: Any = 10
    random_state: int | None = 0

    def _choose(self, problem: Problem) -> Choice:
        check_choice(self.rule, "rule", ("min", "1se"))
        check_choice(self.loss, "loss", ("auto", "squared"))
        check_count("n_features", self.n_features)
        check_share("l1_ratio", self.l1_ratio)
        if self.alpha is not None and self.n_features is not None:
            raise ValueError("Give alpha or n_features, not both.")
        if self.loss == "squared" and problem.n_classes > 2:
            raise ValueError(f'loss="squared" needs numbers or two classes, but y has {problem.n_classes} classes.')

        net = Net(problem, self.l1_ratio, squared=self.loss == "squared", scale_target=self.alpha is None)
        self.cv_path_ = None
        if self.alpha is not None:
            self.alpha_ = as_alphas(float(self.alpha)).item()
            coefs, path = net.at_alpha(self.alpha_)
        elif self.n_features is not None:
            path = net.path()
            self.alpha_, coefs = net.at_size(path, self.n_features)
        else:
            self.cv_path_ = net.cross_validate(problem.folds(self.cv, self.random_state))
            path = self.cv_path_.path
            index = self.cv_path_.index_min if self.rule == "min" else self.cv_path_.index_1se
            self.alpha_, coefs = float(path.alphas[index]), net.column_coefs(path, index)

        self.standardized_coef_ = coefs * net.target_scale
        estimates = 0.0 if callable(path) or net.is_narrow else net.entry_estimates(path)
        self._exits = Exits(path, Terms(None, net.terms.sources), estimates, self.alpha_, coefs)
        choice = Choice(coefs != 0, self._exits)
        # Columns that enter at the very same alpha cannot be parted by any penalty.
        return choice.best(self.n_features, problem.forced) if self.n_features else choice

    @property
    def path_(self) -> Path:
        check_is_fitted(self, "support_")
        return self._exits.path

    def score_label(self) -> str:
        return tr("Alpha at which the column leaves the path")

    def cutoff(self) -> float:
        return self.alpha_
