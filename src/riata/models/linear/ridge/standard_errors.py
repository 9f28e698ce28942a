"""The standard errors and degrees of freedom of ridge and least squares, worked out on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special
from sklearn.utils.validation import check_is_fitted

from riata.linear.arrays import Floats
from riata.linear.ridge.inference import DeferredInference, Inference, Unavailable
from riata.models import inputs
from riata.models.linear.base import LeastSquaresModel
from riata.models.linear.passages import documented
from riata.runtime.threads import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd


class ModelWithInference(LeastSquaresModel):
    fit_intercept: bool
    _deferred: DeferredInference | None  # a fit by the elastic net's solver has none

    @property
    def _inference(self) -> Inference:
        check_is_fitted(self, "coef_")
        if self._deferred is None:
            raise Unavailable("A fit with positive=True or a penalty_factor has no such measures. Fit without them.")
        with one_blas_thread():
            return self._deferred.inference()

    def _by_target(self, values: Floats) -> Any:
        return values if self.coef_.ndim > 1 else values[0]

    @property
    def df_(self) -> float:
        """The effective degrees of freedom: the trace of the hat matrix, without the intercept's 1."""
        return self._inference.df

    @property
    def rank_(self) -> int:
        """The rank of X, centred if there is an intercept."""
        return self._inference.rank

    @property
    def noise_variance_(self) -> Any:
        """The residual sum of squares over n - tr(2H - H²), which for least squares is n - rank - 1."""
        return self._by_target(self._inference.noise)

    @property
    def covariance_(self) -> Floats:
        """Of `coef_` about its own mean. It does not include ridge's bias."""
        return self._by_target(self._inference.covariance)

    @property
    def standard_errors_(self) -> Floats:
        """Of `coef_`. They take a weight to be a row's precision, and leave out ridge's bias."""
        return self._by_target(self._inference.standard_errors)

    @documented
    def summary(self, target: int = 0) -> pd.DataFrame:
        """A table of one target's coefficients and standard errors. Least squares of full rank adds t tests.

        Parameters
        ----------
        target : int, default=0
            Which column of y.

        Returns
        -------
        pandas.DataFrame
            A row for each term, with `coef`, `std_error` and `standardized`, and perhaps `t` and `p_value`.

        Examples
        --------
        $diabetes
        >>> table = riata.LinearRegression().fit(X, y).summary()
        >>> table.loc["bmi", ["coef", "std_error", "t"]].round(2).tolist()
        [5.6, 0.72, 7.81]
        """
        import pandas as pd

        inference, count = self._inference, self.n_features_in_
        names = ["(intercept)", *inputs.names_or_numbers(getattr(self, "feature_names_in_", None), count)]
        coefs = np.append(np.atleast_1d(self.intercept_)[target], np.atleast_2d(self.coef_)[target])
        errors = np.append(inference.intercept_errors[target], inference.standard_errors[target])
        table = pd.DataFrame({"coef": coefs, "std_error": errors}, index=names)
        table["standardized"] = np.append(np.nan, np.atleast_2d(self.standardized_coef_)[target])
        if inference.df == np.count_nonzero(errors[1:]):
            table["t"] = table["coef"] / table["std_error"]
            table["p_value"] = 2 * special.stdtr(inference.residual_df, -table["t"].abs())
        table.attrs = {
            "df": inference.df,
            "residual_df": inference.residual_df,
            "noise_variance": inference.noise[target],
        }
        return table if self.fit_intercept else table.iloc[1:]
