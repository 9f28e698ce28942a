"""The lasso by least angle regression, as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from riata.docstrings import with_shared
from riata.errors import InputError
from riata.models import inputs
from riata.models.base import estimator, remember_columns
from riata.models.ignored import IgnoredByLars, described
from riata.models.linear.base import LeastSquaresModel
from riata.models.linear.passages import PASSAGES, documented
from riata.models.linear.paths import lars_path
from riata.models.scoring import ScoresSources


@with_shared(PASSAGES | {"ignored": described(IgnoredByLars)})
@estimator()
class LassoLars(ScoresSources, RegressorMixin, LeastSquaresModel, IgnoredByLars):
    """The lasso by least angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004).

    It minimises `Lasso`'s objective, half the mean squared error plus `alpha` ‖b‖₁, by following the exact path.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, 0 or above.
    criterion : {"cp", "aic", "bic"}, optional
        In place of `alpha`, take the knot that is best by this.
    noise_variance : float, optional
        For the criterion. By default that of least squares, which needs more rows than columns.
    $scaling
    max_iter : int, optional
        Go no further than this many steps.
    positive : bool, default=False
        Refused if true. Use `Lasso`.
    jitter : float, optional
        Refused, as ties need no noise.
    $ignored

    Attributes
    ----------
    $coefficients
    alpha_ : float
        Where the fit was taken.
    path_ : LarsPath
        See `lars_path`.
    alphas_ : ndarray of shape (n_knots,)
    coef_path_ : ndarray of shape (n_features, n_knots)
    active_ : list of int
        The columns in use, in their order of entry.
    $convergence
    $columns

    Examples
    --------
    $diabetes
    >>> X.columns[riata.LassoLars(criterion="bic").fit(X, y).active_].tolist()
    ['bmi', 's5', 'bp', 's3', 'sex', 's6', 's1']
    """

    alpha: float = 1.0
    _: KW_ONLY
    criterion: str | None = None
    noise_variance: float | None = None
    fit_intercept: bool = True
    standardize: bool = True
    max_iter: int | None = None
    positive: bool = False
    jitter: float | None = None

    @documented
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Follow the path to `alpha`, or to its end if there is a `criterion`.

        Parameters
        ----------
        $X_in_memory
        y : array-like of shape (n_samples,)
            Numbers.
        $sample_weight

        $self

        Examples
        --------
        >>> import riata
        >>> riata.LassoLars(0.5).fit([[-1], [1]], [-2, 2]).coef_.round(6)
        array([1.5])
        """
        inputs.check_choice(self.criterion, "criterion", (None, "cp", "aic", "bic"))
        if self.positive:
            raise InputError("LassoLars has no bounds. Use Lasso(alpha, positive=True).")
        if self.jitter:
            raise InputError("LassoLars adds no noise to y, and needs none to get past ties. Leave jitter out.")
        if self.max_iter is not None and self.max_iter < 0:
            raise InputError(f"max_iter cannot be negative; got {self.max_iter!r}.")
        options = {name: getattr(self, name) for name in ("noise_variance", "fit_intercept", "standardize")}
        path = lars_path(X, y, sample_weight=sample_weight, alpha_min=0.0 if self.criterion else self.alpha, **options)
        if self.criterion and np.isnan(path.noise_variance):
            raise InputError("Least squares fits these rows exactly, so give noise_variance, or use LassoCV.")
        knots = slice(None if self.max_iter is None else int(self.max_iter) + 1)
        self.path_, self.alphas_, self.coef_path_ = path, path.alphas[knots], path.coefs[knots].T
        last = len(self.alphas_) - 1
        index = int(np.argmin(getattr(path, self.criterion)[knots])) if self.criterion else last
        remember_columns(self, X, len(path.deviations))
        self._keep_fit(path, index)
        self.alpha_ = float(path.alphas[index])
        self.n_iter_ = max(last, 1)  # scikit-learn's checks allow no 0
        self.active_ = list({column: None for _, column, _ in path.events if self.coef_[column]})
        return self
