"""The passages that the docstrings of the linear models share."""

from __future__ import annotations

from inspect import cleandoc

from riata.docstrings import with_shared

PASSAGES = {
    "objective": """
        With the sample weights w scaled to sum to 1, and penalty factors v, the objective is that of Friedman, Hastie
        and Tibshirani (2010)::

            Σ w_i loss(y_i, b0 + x_i·b) + alpha Σ v_j (l1_ratio |b_j| + (1 - l1_ratio) b_j² / 2)

        The loss is half the squared error, or half the family's deviance. For the cox family the first sum is minus
        the log partial likelihood over the total weight, and there is no b0. A group of p columns has √p ‖v b‖ in place
        of its Σ v_j |b_j|.""",
    "X": """
        X : array, sparse matrix, data frame or source of shape (n_samples, n_features)
            Numbers. A Dask array or frame, or a `riata.blocks.Source`, is read a batch at a time.""",
    "X_in_memory": """
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers.""",
    "new_X": """
        X : array, sparse matrix, data frame or source of shape (n_samples, n_features)
            With the columns of the fit. For a Dask array or frame the result is a lazy Dask array.""",
    "y": """
        y : array-like of shape (n_samples,)
            Numbers, or class labels for a model of classes. A `Source` brings its own. The cox family takes the columns
            (time, event) or (start, stop, event), or scikit-survival's structured array.""",
    "grouped": """
        grouped : bool, default=False
            With more than two classes, keep or drop a column, or a group of columns, in all of them at once.""",
    "column_groups": """
        column_groups : array-like of shape (n_features,) or dict by name, optional
            A label for each column, in any order. Columns with one label enter and leave together: the group lasso
            (Yuan and Lin, 2006). Those that a dict leaves out stand alone.""",
    "concave": """
        penalty : {"lasso", "mcp", "scad"}, default="lasso"
            The term in alpha l1_ratio v |b|. MCP and SCAD let it level off, so that large coefficients are not shrunk
            (Breheny and Huang, 2011). The fit is then the stationary point that the path from the empty model leads to.
        gamma : float, optional
            The size, in multiples of alpha, from which a coefficient is not shrunk. By default 3 for MCP, where it must
            be above 1, and 3.7 for SCAD, where it must be above 2.""",
    "strata": """
        strata : array-like of shape (n_samples,), optional
            For a Cox model, a label for each row. Each stratum has its own baseline hazard.""",
    "ties": """
        ties : {"efron", "breslow"}, default="efron"
            How a Cox model takes events at one time. Efron's rule is the more accurate. Only under Breslow's does a
            whole-number weight equal repeating the row.""",
    "targets": """
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Numbers. A `Source` brings its own.""",
    "sample_weight": """
        sample_weight : array-like of shape (n_samples,), optional
            None may be negative. A whole-number weight gives the coefficients of repeating the row.""",
    "offset": """
        offset : array-like of shape (n_samples,) or (n_samples, n_classes), optional
            Added to the linear predictor, such as the logarithm of an exposure. A multinomial fit takes one for each
            class.""",
    "groups": """
        groups : array-like of shape (n_samples,), optional
            Rows with the same value stay in one fold.""",
    "family": """
        family : {"gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"}, default="gaussian"
            The loss: for numbers, two classes, several classes, counts, positive amounts, amounts that may be 0, or
            times to an event. The last four have the log link.""",
    "power": """
        power : float, optional
            The Tweedie family's variance grows as the mean to this power, which is 1 or above, and 1.5 by default.
            From 2 up, y must be positive.""",
    "regression_family": """
        family : {"gaussian", "poisson", "gamma", "tweedie"}, default="gaussian"
            The loss: for numbers, counts, positive amounts, or amounts that may be 0. The last three have the
            log link.""",
    "penalty_factor": """
        penalty_factor : array-like of shape (n_features,) or dict by name, optional
            Multiplies each column's penalty, and is 1 by default. 0 forces a column in, and infinity keeps it out.""",
    "scaling": """
        fit_intercept : bool, default=True
            The intercept is never penalised.
        standardize : bool, default=True
            Penalise the coefficients of the columns scaled to unit standard deviation. Coefficients come back in the
            original units either way.""",
    "class_weight": """
        class_weight : dict by label or "balanced", optional
            Multiplies the weights of each class's rows. "balanced" gives all classes the same total.""",
    "bounds": """
        lower_bounds, upper_bounds : float, array-like of shape (n_features,) or dict by name, optional
            Limits on the coefficients, in the original units. They must allow 0, and cannot apply inside a group.""",
    "solving": """
        adaptive : bool, default=False
            Divide the penalty factors by the sizes of a first fit's coefficients (Zou, 2006).
        relax : float, default=0
            From 0 to 1, how far to move each fit toward the unpenalised fit on its columns.
        solver : {"auto", "cd", "active_set"}, default="auto"
            Cyclic coordinate descent, an exact active-set method, or whichever suits X.
        tol : float, default=1e-7
            For the iterative solvers, the relative error of the objective.
        max_iter : int, default=100_000
            For the iterative solvers, the most sweeps.""",
    "positive": """
        positive : bool, default=False
            Allow no negative coefficient.""",
    "grid": """
        n_alphas : int, default=100
            The length of a default grid.
        alpha_min_ratio : float, optional
            A default grid's smallest alpha over its largest. By default 1e-4, or 1e-2 for wide X.
        max_features : int, optional
            End a default grid once more columns than this are in use.""",
    "cv": """
        cv : int, splitter, iterable of (train, test) or array-like of shape (n_samples,), default=10
            A count of shuffled folds (stratified for classes and events), a scikit-learn splitter, pairs of row
            numbers, or a fold label for each row.""",
    "shuffle_seed": """
        random_state : int, RandomState or None, default=0
            Shuffles a count of folds. The solvers draw no random numbers.""",
    "tuning": """
        alphas : int or array-like, default=100
            The length of a grid that starts at the empty model, or the alphas themselves.
        eps : float, optional
            The grid's smallest alpha over its largest. By default it goes on for as long as the loss falls.
        rule : {"min", "1se"}, default="min"
            Take the alpha with the least loss, or the largest within one standard error of it.
        n_jobs : int, optional
            The number of threads. By default all cores.""",
    "coefficients": """
        coef_ : ndarray of shape (n_features,)
            In the original units.
        intercept_ : float
        standardized_coef_ : ndarray of shape (n_features,)
            The change in the linear predictor for one standard deviation of each column.""",
    "class_coefficients": """
        classes_ : ndarray of shape (n_classes,)
            The sorted labels.
        coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
            In the original units. With two classes there is one row, for the log odds of the second.
        intercept_ : ndarray of shape (1,) or (n_classes,)
        standardized_coef_ : ndarray of the shape of `coef_`
            The change in the linear predictor for one standard deviation of each column.""",
    "convergence": """
        certificate_ : float
            The largest violation of the optimality conditions, as a share of alpha.
        n_iter_ : int
            The solver's steps.""",
    "tuned": """
        alpha_, l1_ratio_ : float
            The chosen penalty.
        alphas_ : ndarray of shape (n_alphas,)
            The grid. Several `l1_ratio` add a first axis, unless the alphas were given.
        mse_path_ : ndarray of shape (n_alphas, n_folds)
            The held-out squared error or deviance. Several `l1_ratio` add a first axis.
        cv_path_ : CVPath
            The whole curve, and the path on all rows.""",
    "columns": """
        n_features_in_ : int
        feature_names_in_ : ndarray of shape (n_features,)
            Only if X had strings for its columns' names.""",
    "ridge_solver": """
        solver : {"auto", "spectral", "dual", "cg"}, default="auto"
            Work on the columns' products, on the rows', or by conjugate gradients, which suit large sparse X.
            scikit-learn's names all mean "auto".""",
    "ridge_attributes": """
        coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
            In the original units.
        intercept_ : float or ndarray of shape (n_targets,)
        standardized_coef_ : ndarray of the shape of `coef_`
            The change in y for one standard deviation of each column.
        solver_ : str
            The solver that was used.
        df_, rank_, noise_variance_, covariance_, standard_errors_
            Worked out on first use, as is `summary`.""",
    "self": """
        Returns
        -------
        self""",
    "diabetes": """
        >>> import riata
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)""",
    "wine": """
        >>> import riata
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)""",
}


def joined(*names: str) -> str:
    """Several passages as one."""
    return "\n" + "\n".join(cleandoc(PASSAGES[name]).rstrip() for name in names)


PASSAGES["net_options"] = joined("column_groups", "concave", "bounds", "solving")
PASSAGES["path_y"] = (
    joined("y")
    + "\n    A gaussian y may have several columns, which then share their choice of X's: the multi-task lasso."
)
documented = with_shared(PASSAGES)
