"""The public methods that every kind of forest has."""

from __future__ import annotations

import pickle
import zlib
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import lazy_on_dask
from riata.docstrings import with_shared
from riata.forest.explaining.perturbation import Perturber
from riata.forest.predicting.averaging import find_leaves, predict
from riata.models.base import absent
from riata.models.forest import inspection
from riata.models.forest.arrays import restore_columns, to_arrays
from riata.models.forest.export import tree_text
from riata.models.forest.fitting import ForestFitting
from riata.models.forest.inputs import read_rows
from riata.models.forest.inspection import PartialDependence, PermutationImportance
from riata.models.forest.passages import PASSAGES
from riata.models.frames import check_row_order
from riata.runtime.threads import limited_threads

_DEFLATE_BELOW = 20  # nodes for each column
_DEFLATED = ("forest_", "feature_importances_", "gini_importances_", "is_categorical_")


class BaseForest(ForestFitting):
    """A kind of forest is a subclass, with `predict` and the abstract methods of this class and of its parent."""

    @abstractmethod
    def _row_losses(self, outputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Each row's loss, for permutation importance. Both arguments are rows × outputs."""

    @abstractmethod
    def _name_outputs(self, dependence: PartialDependence) -> PartialDependence:
        """Partial dependence as users get it, from that of the forest's outputs."""

    @abstractmethod
    def _describe_leaf(self, value: np.ndarray) -> str:
        """What a leaf predicts, for `export_text`."""

    @abstractmethod
    def _oob_error_title(self) -> str:
        """What `oob_errors_` measures, in the user's language."""

    @abstractmethod
    def _restore_forest(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Set `forest_`, and what `_target_arrays` described."""

    def _target_arrays(self) -> dict[str, np.ndarray]:
        return {}

    @with_shared(PASSAGES)
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees.

        A Dask collection or a `riata.blocks.Source` is read a batch at a time. If it is long, each tree bootstraps an
        even sample of 131,072 rows (fewer if X is wide; a larger count as `max_samples` raises it), to which
        fractions among the parameters then refer. A survival forest needs its table in memory.

        Parameters
        ----------
        X : array, sparse matrix, data frame, Dask collection or Source of shape (rows, columns)
            It may hold NaN, and a frame may hold text and categories. Infinity and dates are refused.
        y : array-like of shape (rows,)
            The target. A source may bring its own. For a survival forest, the columns (time, event) or (start, stop,
            event), or scikit-survival's structured array.
        sample_weight : array-like of shape (rows,), optional
            Only the ratios matter, and a row of weight 0 is as if absent.

        Returns
        -------
        self
            The fitted forest.

        Examples
        --------
        $example_forest
        >>> forest.is_categorical_
        array([ True, False])
        """
        self._check_parameters()
        check_row_order(X, y=y, sample_weight=sample_weight)
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_") or name == "_fit_record"}
        resuming = self.warm_start and self.__sklearn_is_fitted__()
        if resuming and (is_source(X) or "_fit_record" not in fitted):
            raise ValueError("warm_start=True adds trees only to a forest that was fitted here, to a table in memory.")
        for name in fitted:
            delattr(self, name)
        try:
            if is_source(X):
                with limited_threads(self.n_jobs):
                    self._fit_source(X, y, sample_weight)
            else:
                self._fit_table(X, y, sample_weight, fitted["_fit_record"] if resuming else None)
        except BaseException:
            if resuming:
                self.__dict__.update(fitted)
            raise
        return self

    @lazy_on_dask
    @with_shared(PASSAGES)
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows, n_estimators)
            Node numbers, counted from each tree's root as `to_arrays` counts them.

        Examples
        --------
        $example_forest
        >>> forest.apply(X).shape
        (40, 20)
        """
        return find_leaves(self._forest(), read_rows(self, X), self.n_jobs)

    estimators_ = absent(
        "riata's trees are not separate estimators. Read them with export_text(tree), apply(X) or to_arrays()."
    )

    @with_shared(PASSAGES)
    def permutation_importance(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        n_repeats: int = 5,
        sample_weight: Any = None,
        random_state: Any = 0,
    ) -> PermutationImportance:
        """How much the squared error (the Brier score, for classes) rises when a column is shuffled (Breiman, 2001).

        For a survival forest, the error is minus the log likelihood of the risks, taken as log hazard ratios.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, columns)
            New rows, or all the training rows in their order. Each of those is predicted only by the trees that never
            saw it. With just some of them, noise would look important.
        y : array-like of shape (rows,)
            Their target.
        groups : list of lists, dict of lists, array-like of shape (columns,) or float, optional
            Columns to shuffle together: lists of columns, such lists by name, one label for each column, or the rank
            correlation from which columns are grouped. Other columns are shuffled alone.
        n_repeats : int, default=5
            The number of shuffles.
        sample_weight : array-like of shape (rows,), optional
            The rows' weights. For the training rows, give those of the fit.
        random_state : int, Generator or None, default=0
            The seed of the shuffles.

        Returns
        -------
        PermutationImportance
            With `names`, `importances_mean`, `standard_errors` and `plot()`.

        Examples
        --------
        $example_forest
        >>> result = forest.permutation_importance(X, y)
        >>> result.names[result.importances_mean.argmax()], result.out_of_bag
        ('city', True)
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        forest, X = self._forest(), read_rows(self, X)
        rows = self._weighted_rows(X, self._read_y(y, X.shape[0]), sample_weight)
        return inspection.permutation_importance(
            Perturber(forest, rows.X, self._oob_mask(rows), self.n_jobs),
            partial(self._row_losses, observed=rows.response.observed),
            rows.response.weights,
            inspection.read_groups(self, rows.X, groups),
            n_repeats,
            np.random.default_rng(random_state),
        )

    @with_shared(PASSAGES)
    def partial_dependence(
        self, X: Any, feature: int | str, *, grid: Any = 50, max_rows: int = 2000
    ) -> PartialDependence:
        """The mean prediction over the rows of X with one column set to each value in turn (Friedman, 2001).

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, columns)
            The rows to average over.
        feature : int or str
            The column's position or name.
        grid : int or array-like, default=50
            The values, or how many quantiles to take. With a count, a categorical column takes all its levels.
        max_rows : int, default=2000
            A longer X is sampled down to this.

        Returns
        -------
        PartialDependence
            With `grid`, `average` and `plot()`.

        Examples
        --------
        $example_forest
        >>> dependence = forest.partial_dependence(X, "city")
        >>> dependence.grid.tolist(), dependence.average.tolist()
        (['Lima', 'Oslo'], [4.0, 9.0])
        """
        forest, X = self._forest(), read_rows(self, X)
        return self._name_outputs(inspection.partial_dependence(self, forest, X, feature, grid, max_rows))

    @with_shared(PASSAGES)
    def export_text(self, tree: int = 0, *, max_depth: int | None = None) -> str:
        """One tree as indented rules.

        Parameters
        ----------
        tree : int, default=0
            Its number, from 0.
        max_depth : int, optional
            The depth below which the rules are left out.

        Returns
        -------
        str
            A line for each node but the root.

        Examples
        --------
        $example_forest
        >>> print(forest.export_text())
        city ∈ {Lima} or missing → 4
        city ∈ {Oslo} → 9
        """
        return tree_text(self, self._forest(), tree, max_depth, self._describe_leaf)

    @with_shared(PASSAGES)
    def plot_oob_error(self, ax: Any = None) -> Any:
        """Draw the out-of-bag error as trees are added. It needs a fit with `oob_score=True`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib.figure.Figure
            The figure with the curve of `oob_errors_`.

        Examples
        --------
        $example_forest
        >>> figure = forest.set_params(oob_score=True).fit(X, y).plot_oob_error()
        >>> figure.axes[0].get_ylabel()
        'Out-of-bag mean squared error'
        """
        from riata.plots.forests import plot_oob_error

        if not hasattr(self, "oob_errors_"):
            raise ValueError("Fit the forest with oob_score=True first.")
        return plot_oob_error(self.oob_errors_, self._oob_error_title(), ax)

    @with_shared(PASSAGES)
    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted forest as arrays of numbers and text, which later releases can open without running any code.

        Returns
        -------
        dict of str to ndarray
            For `numpy.savez` and `from_arrays`. Out-of-bag results and the parameters of growth are left out.

        Examples
        --------
        $example_forest
        >>> forest.to_arrays()["column"][:3].tolist()  # a split on the first column, and two leaves
        [0, -1, -1]
        """
        self._forest()
        return to_arrays(self) | self._target_arrays()

    @classmethod
    @with_shared(PASSAGES)
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The forest that `to_arrays` described.

        Parameters
        ----------
        arrays : mapping of str to ndarray
            From `to_arrays`, or `numpy.load` of a file of them.

        Returns
        -------
        self
            A fitted forest.

        Raises
        ------
        InputError
            If an array is missing or damaged.

        Examples
        --------
        $example_forest
        >>> RandomForestRegressor.from_arrays(forest.to_arrays()).predict(X[:2])
        array([9., 4.])
        """
        model = cls()  # type: ignore[call-arg]  # each kind gives all parameters a default
        model._restore_forest(arrays)
        model.n_estimators, model.n_outputs_ = model.forest_.size, 1
        restore_columns(model, arrays)
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Small trees on a wide table are outweighed by arrays over the columns, which are mostly alike."""
        state = dict(super().__getstate__())
        if "forest_" in state and len(self.forest_.trees.nodes) < _DEFLATE_BELOW * self.n_features_in_:
            state["deflated"] = zlib.compress(pickle.dumps({name: state.pop(name) for name in _DEFLATED}), 1)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "deflated" in state:
            state.update(pickle.loads(zlib.decompress(state.pop("deflated"))))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _outputs(self, X: Any) -> np.ndarray:
        return predict(self._forest(), read_rows(self, X), self.n_jobs)
