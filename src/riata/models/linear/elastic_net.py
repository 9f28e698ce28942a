"""The lasso, the elastic net, the multi-task lasso and penalised logistic regression as scikit-learn estimators."""

from __future__ import annotations

from dataclasses import field
from typing import Any

from riata.docstrings import with_shared
from riata.models.base import estimator
from riata.models.ignored import IgnoredByNets, described
from riata.models.linear.net_base import AtOneAlpha, Classifier, MultiTask, Regressor, Tuned
from riata.models.linear.passages import PASSAGES, joined

documented = with_shared(
    PASSAGES
    | {
        "options": joined("scaling", "penalty_factor", "positive", "net_options", "shuffle_seed"),
        "ignored": described(IgnoredByNets),
        "task_options": joined("scaling", "penalty_factor", "column_groups", "solving", "shuffle_seed"),
        "task_objective": """
        y has a column for each target. With the sample weights w scaled to sum to 1, penalty factors v, and b_j for
        column j's coefficients in all the targets, the objective is::

            Σ w_i ‖y_i - b0 - x_i·b‖² / 2 + alpha Σ v_j (l1_ratio ‖b_j‖ + (1 - l1_ratio) ‖b_j‖² / 2)

        The targets are not scaled, so those that vary most decide most.""",
        "task_coefficients": """
        coef_ : ndarray of shape (n_targets, n_features)
            In the original units.
        intercept_ : ndarray of shape (n_targets,)
        standardized_coef_ : ndarray of the shape of `coef_`
            The change in each target for one standard deviation of each column.""",
        "linnerud": """
        >>> import riata
        >>> from sklearn.datasets import load_linnerud
        >>> X, y = load_linnerud(return_X_y=True, as_frame=True)""",
    }
)


@documented
@estimator()
class ElasticNet(AtOneAlpha, Regressor):
    """Regression with a mix of L1 and L2 penalties (Zou and Hastie, 2005).

    $objective

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, 0 or above.
    l1_ratio : float, default=0.5
        1 for the lasso, 0 for ridge.
    $regression_family
    $power
    $options
    $ignored

    Attributes
    ----------
    $coefficients
    $convergence
    $columns

    Examples
    --------
    $diabetes
    >>> model = riata.ElasticNet(0.1, family="gamma").fit(X, y)
    >>> X.columns[model.coef_ != 0].tolist()
    ['bmi', 'bp', 's3', 's5']
    """

    l1_ratio: float = 0.5


@documented
@estimator()
class Lasso(AtOneAlpha, Regressor):
    """Regression with an L1 penalty, which sets some coefficients to exactly 0 (Tibshirani, 1996).

    $objective
    Here `l1_ratio` is 1.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, 0 or above.
    $regression_family
    $power
    $options
    $ignored

    Attributes
    ----------
    $coefficients
    $convergence
    $columns

    Examples
    --------
    $diabetes
    >>> model = riata.Lasso(20, penalty_factor={"age": 0}).fit(X, y)
    >>> X.columns[model.coef_ != 0].tolist()
    ['age', 'bmi', 's5']
    """

    l1_ratio: float = field(default=1.0, init=False)


@documented
@estimator()
class LogisticNet(AtOneAlpha, Classifier):
    """Penalised logistic regression: binomial for two classes, and multinomial for more.

    $objective

    Parameters
    ----------
    alpha : float, default=0.01
        The strength of the penalty, 0 or above.
    l1_ratio : float, default=1.0
        1 for the lasso, 0 for ridge.
    $class_weight
    $grouped
    $options
    $ignored

    Attributes
    ----------
    $class_coefficients
    $convergence
    $columns

    Examples
    --------
    $wine
    >>> model = riata.LogisticNet(0.2).fit(X, y == 0)
    >>> X.columns[model.coef_[0] != 0].tolist()
    ['flavanoids', 'proline']
    """

    alpha: float = 0.01


@documented
@estimator(kw_only=True)
class ElasticNetCV(Tuned, Regressor):
    """An `ElasticNet` whose alpha, and `l1_ratio` if that is a list, have the least cross-validated loss.

    $objective

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        1 for the lasso, 0 for ridge. A list is searched on the same folds.
    $cv
    $tuning
    $regression_family
    $power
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
    $diabetes
    >>> model = riata.ElasticNetCV(l1_ratio=[0.5, 0.9]).fit(X, y)
    >>> model.l1_ratio_, round(model.score(X, y), 2)
    (0.9, 0.52)
    """

    l1_ratio: Any = 0.5


@documented
@estimator(kw_only=True)
class LassoCV(Tuned, Regressor):
    """A `Lasso` whose alpha has the least cross-validated loss.

    $objective
    Here `l1_ratio` is 1.

    Parameters
    ----------
    $cv
    $tuning
    $regression_family
    $power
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
    $diabetes
    >>> model = riata.LassoCV(rule="1se").fit(X, y)
    >>> X.columns[model.coef_ != 0].tolist()
    ['sex', 'bmi', 'bp', 's3', 's5']
    """

    l1_ratio: Any = field(default=1.0, init=False)


@documented
@estimator(kw_only=True)
class LogisticNetCV(Tuned, Classifier):
    """A `LogisticNet` whose alpha, and `l1_ratio` if that is a list, have the least cross-validated deviance.

    $objective

    Parameters
    ----------
    l1_ratio : float or list of float, default=1.0
        1 for the lasso, 0 for ridge. A list is searched on the same folds.
    $cv
    $tuning
    $class_weight
    $grouped
    $options
    $ignored

    Attributes
    ----------
    $tuned
    $class_coefficients
    $convergence
    $columns

    Examples
    --------
    $wine
    >>> model = riata.LogisticNetCV(alphas=[0.3, 0.1, 0.03], cv=3).fit(X, y)
    >>> model.alpha_, model.coef_.shape
    (0.03, (3, 13))
    """


@documented
@estimator()
class MultiTaskLasso(MultiTask, AtOneAlpha):
    """Regression of several targets on one choice of columns (Obozinski, Taskar and Jordan, 2010).

    $task_objective

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, 0 or above.
    l1_ratio : float, default=1.0
        1 for the lasso, 0 for ridge.
    $task_options
    $ignored

    Attributes
    ----------
    $task_coefficients
    $convergence
    $columns

    Examples
    --------
    $linnerud
    >>> model = riata.MultiTaskLasso(5).fit(X, y)
    >>> model.coef_.shape, X.columns[model.coef_.any(axis=0)].tolist()
    ((3, 3), ['Situps'])
    """


@documented
@estimator(kw_only=True)
class MultiTaskLassoCV(MultiTask, Tuned):
    """A `MultiTaskLasso` whose alpha has the least cross-validated squared error, averaged over the targets.

    $task_objective

    Parameters
    ----------
    l1_ratio : float or list of float, default=1.0
        1 for the lasso, 0 for ridge. A list is searched on the same folds.
    $cv
    $tuning
    $task_options
    $ignored

    Attributes
    ----------
    $tuned
    $task_coefficients
    $convergence
    $columns

    Examples
    --------
    $linnerud
    >>> riata.MultiTaskLassoCV(cv=5).fit(X, y).predict(X).shape
    (20, 3)
    """
