"""What the forests' docstrings share."""

from __future__ import annotations

from riata.models.ignored import IgnoredByForests, described

PASSAGES = {
    "n_estimators": """
        n_estimators : int, default=100
            The number of trees.
        """,
    "min_samples_leaf": """
        min_samples_leaf : int or float, default=1
            The fewest distinct rows in a leaf: a count, or a fraction of all rows.
        """,
    "growth": """
        max_depth : int, optional
            The most splits from the root to a leaf. By default there is no limit.
        min_samples_split : int or float, default=2
            The fewest distinct rows in a node that is split: a count, or a fraction of all rows.
        bootstrap : bool, default=True
            Whether each tree draws its rows with replacement. If not, it takes every row once.
        max_samples : int or float, optional
            The rows that each tree draws: a count, or a fraction of all rows. By default, as many as there are.
        categorical_features : array-like or "from_dtype", default="from_dtype"
            A mask, positions or names. By default a frame's category columns. Text is always categorical.
        oob_score : bool or callable, default=False
            Whether to predict each training row from the trees that never saw it. A function of
            ``(y, predictions)`` replaces the default score.
        random_state : int, Generator or RandomState, optional
            One seed gives one forest, bit for bit, on any number of threads.
        n_jobs : int, optional
            The number of threads. None and -1 mean all cores.
        warm_start : bool, default=False
            Whether `fit` adds trees until there are `n_estimators`. It needs the same X, y and weights, in memory.
        """,
    "ignored": described(IgnoredByForests),
    "attributes": """
        feature_importances_ : ndarray of shape (columns,)
            Each column's share of the fall in impurity that the out-of-bag rows confirm, so noise scores near 0
            however many values it has (after Li et al., 2019, and Zhou and Hooker, 2021).
        gini_importances_ : ndarray of shape (columns,)
            Each column's share of the uncorrected fall, which is what scikit-learn reports.
        is_categorical_ : ndarray of shape (columns,)
            Which columns were split as categories.
        categories_ : dict of int to ndarray
            The labels of each text column, by its position.
        n_features_in_ : int
            The number of columns.
        feature_names_in_ : ndarray of shape (columns,)
            Their names, if all were strings.
        n_outputs_ : int
            Always 1.
        """,
    "references": """
        Breiman, L. (2001). Random forests. Machine Learning, 45, 5-32.
        """,
    "new_rows": """
        X : array, sparse matrix, data frame, Dask collection or Source of shape (rows, columns)
            With the columns of the fit. A new level counts as missing. A Dask X gives a lazy Dask array.
        """,
    "example_forest": """
        >>> import pandas as pd
        >>> from riata import RandomForestRegressor
        >>> X = pd.DataFrame({"city": ["Oslo", "Lima"] * 20, "rooms": [1, 2, None, 4, 5] * 8})
        >>> y = [9, 4] * 20
        >>> forest = RandomForestRegressor(20, max_features=None, random_state=0).fit(X, y)
        """,
    "example_survival": """
        >>> from riata import RandomSurvivalForest
        >>> X, y = [[0], [1]] * 20, [[9, False], [2, True]] * 20
        >>> forest = RandomSurvivalForest(20, random_state=0).fit(X, y)
        """,
    "example_classifier": """
        >>> from riata import RandomForestClassifier
        >>> X, y = [[1], [2], [8], [9]] * 10, ["low", "low", "high", "high"] * 10
        >>> forest = RandomForestClassifier(20, random_state=0).fit(X, y)
        """,
}
