"""Penalised proportional hazards as scikit-learn estimators."""

from __future__ import annotations

from dataclasses import field
from typing import Any, Self

import numpy as np

from riata.blocks.lazy import lazy_on_dask
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.linear.arrays import Floats, Indices
from riata.linear.families.baseline_hazard import log_baseline_hazards, survival_probabilities
from riata.models import frames, inputs
from riata.models.base import estimator
from riata.models.ignored import IgnoredByNets, described
from riata.models.linear.net_base import AtOneAlpha, Net, Tuned
from riata.models.linear.options import Options
from riata.models.linear.passages import PASSAGES, joined
from riata.survival.concordance import Concordance, concordance
from riata.survival.outcome import as_outcome, as_times

documented = with_shared(
    PASSAGES
    | {
        "objective": """
        A row's hazard is a baseline hazard times exp(x·b) (Cox, 1972). With the total weight W and penalty factors v,
        the objective is that of Simon, Friedman, Hastie and Tibshirani (2011)::

            -log partial likelihood / W + alpha Σ v_j (l1_ratio |b_j| + (1 - l1_ratio) b_j² / 2)""",
        "outcome": """
        y : array-like of shape (n_samples, 2) or (n_samples, 3), or structured array
            The columns (time, event) or (start, stop, event), or scikit-survival's array. The event is 1 or True, and
            censoring 0 or False. A row is at risk after its start, up to and including its stop.""",
        "sample_weight": """
        sample_weight : array-like of shape (n_samples,), optional
            None may be negative.""",
        "offset": """
        offset : array-like of shape (n_samples,), optional
            Added to the log hazard.""",
        "options": """
        standardize : bool, default=True
            Penalise the coefficients of the columns scaled to unit standard deviation. Coefficients come back in the
            original units either way."""
        + "\n        ".join(joined("penalty_factor", "positive", "net_options", "shuffle_seed").split("\n")),
        "ignored": described(IgnoredByNets),
        "coefficients": """
        coef_ : ndarray of shape (n_features,)
            The log hazard ratios, in the original units.
        intercept_ : float
            Always 0: the baseline hazard takes its place.
        standardized_coef_ : ndarray of shape (n_features,)
            The log hazard ratio for one standard deviation of each column.
        strata_ : ndarray or None
            The sorted labels of the strata.""",
        "trial": """
        >>> import numpy as np, riata
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(300, 5))
        >>> death, dropout = random.exponential(np.exp(X[:, 1] / 2 - X[:, 0])), random.exponential(2, 300)
        >>> y = np.column_stack([np.minimum(death, dropout), death <= dropout])""",
    }
)


@estimator(kw_only=True)
class ProportionalHazards(Net):
    ties: str = "efron"
    fit_intercept: bool = field(default=True, init=False)  # the columns are centred, which the loss does not see

    def _options(self, **own: Any) -> Options:
        return Options(family="cox", ties=self.ties, **self._shared_options(), **own)

    def _keep_baselines(self, X: Any, y: Any, sample_weight: Any, offset: Any, strata: Any) -> Self:
        outcome = as_outcome(y)
        labels: Any = None
        codes = None
        if strata is not None:
            labels, codes = inputs.as_strata(strata, len(outcome))
        self.strata_ = labels
        weights, predictor = inputs.as_weights(sample_weight, len(outcome)), self._linear_predictor(X, offset)
        self._log_baselines = log_baseline_hazards(outcome, weights, predictor, self.ties, codes)
        return self

    @lazy_on_dask
    @documented
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The risk `X @ coef_`, which is higher for earlier events. A difference of two is a log hazard ratio.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        $trial
        >>> riata.CoxNet().fit(X, y).predict([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0]]).round(1)
        array([ 1. , -0.4])
        """
        return self._linear_predictor(X, offset)

    @documented
    def predict_survival(self, X: Any, times: Any, offset: Any = None, strata: Any = None) -> Floats:
        """The chance of no event up to and including each time, from Breslow's baseline hazard under the fit's `ties`.

        A curve stays level after the last event of the fit.

        Parameters
        ----------
        $X_in_memory
        times : float or array-like of shape (n_times,)
            In any order.
        $offset
        strata : array-like of shape (n_samples,), optional
            Each row's stratum, if the fit had strata.

        Returns
        -------
        ndarray of shape (n_samples, n_times)

        Examples
        --------
        $trial
        >>> riata.CoxNet().fit(X, y).predict_survival(np.zeros((1, 5)), [0, 0.5, 1]).round(1)
        array([[1. , 0.6, 0.4]])
        """
        predictor, times = self._linear_predictor(X, offset), as_times(times)
        if (strata is None) != (self.strata_ is None):
            raise InputError("Give `strata` to predict_survival if, and only if, the fit had strata.")
        if strata is None:
            return survival_probabilities(self._log_baselines[0], predictor, times)
        baselines = dict(zip(self.strata_.tolist(), self._log_baselines, strict=True))
        curves = np.empty((len(predictor), len(times)))
        for label, rows in _by_stratum(X, strata, len(predictor)).items():
            if label not in baselines:
                raise InputError(f"The fit had no stratum {label!r}, so there is no baseline hazard for it.")
            curves[rows] = survival_probabilities(baselines[label], predictor[rows], times)
        return curves

    @documented
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None) -> float:
        """Harrell's concordance: the share of comparable pairs in which the higher risk has the earlier event.

        Parameters
        ----------
        $X_in_memory
        $outcome
        $sample_weight
        $offset
        strata : array-like of shape (n_samples,), optional
            Compare only rows of the same stratum.

        Returns
        -------
        float
            0.5 by chance, and NaN if no pair is comparable.

        Examples
        --------
        $trial
        >>> round(riata.CoxNet().fit(X, y).score(X, y), 2)
        0.74
        """
        frames.check_row_order(X, y=y, sample_weight=sample_weight)
        risk, outcome = self._linear_predictor(X, offset), as_outcome(y, needs_event=False)
        inputs.check_length(outcome, "y", len(risk))
        weights = inputs.as_weights(sample_weight, len(risk))
        parts = [np.arange(len(risk))] if strata is None else _by_stratum(X, strata, len(risk)).values()
        pairs = np.sum([concordance(outcome[rows], risk[rows], weights[rows]) for rows in parts], axis=0)
        return float(Concordance(*pairs).value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _by_stratum(X: Any, strata: Any, rows: int) -> dict[Any, Indices]:
    frames.check_row_order(X, strata=strata)
    labels, codes = inputs.as_strata(strata, rows)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(labels.tolist(), members, strict=True))


@documented
@estimator()
class CoxNet(ProportionalHazards, AtOneAlpha):
    """Cox's proportional hazards model with a lasso, elastic-net or ridge penalty, or with none.

    $objective

    Parameters
    ----------
    alpha : float, default=0.01
        The strength of the penalty, 0 or above.
    l1_ratio : float, default=1.0
        1 for the lasso, 0 for ridge.
    $ties
    $options
    $ignored

    Attributes
    ----------
    $coefficients
    $convergence
    $columns

    Examples
    --------
    $trial
    >>> riata.CoxNet(0.1).fit(X, y).coef_.round(1)
    array([ 0.7, -0.2,  0. ,  0. ,  0. ])
    """

    alpha: float = 0.01

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, strata: Any = None) -> Self:
        """Fit at `alpha`.

        Parameters
        ----------
        $X_in_memory
        $outcome
        $sample_weight
        $offset
        $strata

        $self

        Examples
        --------
        $trial
        >>> riata.CoxNet(0).fit(X, y, strata=np.arange(300) % 3).strata_
        array([0, 1, 2])
        """
        return self._fit(X, y, sample_weight, offset, strata)._keep_baselines(X, y, sample_weight, offset, strata)


@documented
@estimator(kw_only=True)
class CoxNetCV(ProportionalHazards, Tuned):
    """A `CoxNet` whose alpha, and `l1_ratio` if that is a list, have the best cross-validated partial likelihood.

    A fold's deviance is what its rows add to that of the training rows (Verweij and van Houwelingen, 1993).

    $objective

    Parameters
    ----------
    l1_ratio : float or list of float, default=1.0
        1 for the lasso, 0 for ridge. A list is searched on the same folds.
    $cv
    $tuning
    $ties
    $options
    $ignored

    Attributes
    ----------
    $tuned
    $coefficients
    $convergence
    $columns

    Examples
    --------
    $trial
    >>> np.flatnonzero(riata.CoxNetCV(rule="1se").fit(X, y).coef_)
    array([0, 1])
    """

    @documented
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
        strata: Any = None,
    ) -> Self:
        """Choose the penalty by cross-validation, and fit all rows at it.

        Parameters
        ----------
        $X_in_memory
        $outcome
        $sample_weight
        groups : array-like of shape (n_samples,), optional
            Rows with the same value stay in one fold. Give the subjects if each has several rows.
        $offset
        $strata

        $self

        Examples
        --------
        $trial
        >>> riata.CoxNetCV(alphas=[0.3, 0.1, 0.03], cv=5).fit(X, y).alpha_
        0.03
        """
        self._fit(X, y, sample_weight, groups, offset, strata)
        return self._keep_baselines(X, y, sample_weight, offset, strata)
