"""What `riata.explain` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.explanations.attribution import Attribution, Scale
from riata.language import Message, tr

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("beeswarm", "bar", "dependence", "row")
MOST_DOTS = 2000  # rows in one figure


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """Shapley values: what each column adds to each row's prediction. `riata.explain` returns one.

    In each row, `values.sum(axis=1) + base_values` is the model's output on `scale`.

    Attributes
    ----------
    values : ndarray of shape (rows, columns) or (rows, columns, outputs)
        A classifier has an output for each class, and a model of several targets one for each target.
    base_values : ndarray of shape (rows,) or (rows, outputs)
        The output when no column is known.
    data : DataFrame
        The cells that were explained.
    scale : str
        "prediction", "probability", "log odds", "class score", "log mean" or "risk score".
    output_names : list
        The classes, or the targets' numbers. Empty if there is one output.
    feature_names : list of str
        The columns.
    mean_absolute : Series
        Each column's mean absolute value over the rows and outputs, highest first.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> explanation = riata.explain(riata.Lasso(alpha=5).fit(X, y), X)
    >>> explanation.mean_absolute.head(3).round().to_dict()
    {'bmi': 20.0, 's5': 17.0, 'bp': 9.0}
    """

    values: np.ndarray
    base_values: np.ndarray
    data: pd.DataFrame
    scale: Scale
    output_names: list[Any]

    @classmethod
    def of(cls, attribution: Attribution, data: pd.DataFrame, classes: Sequence[Any] = ()) -> Explanation:
        """From the engine's values for the columns of `data`."""
        values, outputs = attribution.values, attribution.values.shape[2]
        base, names = np.zeros((len(data), outputs)) + attribution.base, [*classes] or [*range(outputs)] * (outputs > 1)
        own = slice(None) if names else 0
        return cls(
            values[:, :, own], base[:, own], data.set_axis(data.columns.map(str), axis=1), attribution.scale, names
        )

    @property
    def feature_names(self) -> list[str]:
        return list(self.data.columns)

    @property
    def mean_absolute(self) -> pd.Series:
        means = abs(np.atleast_3d(self.values)).mean(axis=(0, 2))
        return pd.Series(means, self.data.columns).sort_values(ascending=False, kind="stable")

    @property
    def _default_output(self) -> Any:
        """Of two classes the second, as the first's values only mirror it."""
        return self.output_names[-1] if len(self.output_names) <= 2 and self.scale.of_classes else None

    def to_frame(self, output: Any = None) -> pd.DataFrame:
        """The values of one output as a table.

        Parameters
        ----------
        output : label or int, optional
            One of `output_names`. Of two classes, the second by default.

        Returns
        -------
        DataFrame
            With the index and the columns of `data`.

        Examples
        --------
        >>> import riata
        >>> model = riata.LinearRegression().fit([[0], [1], [2]], [1, 3, 5])
        >>> riata.explain(model, [[10]]).to_frame().round()
             x0
        0  18.0
        """
        return pd.DataFrame(self._narrowed(output)._single(), self.data.index, self.data.columns)

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for the plots of the shap package, which must be installed.

        Returns
        -------
        shap.Explanation
            Its `data` has a category's levels as numbers, and its `display_data` the cells themselves.

        Examples
        --------
        >>> shap.plots.beeswarm(explanation.to_shap())  # doctest: +SKIP
        """
        try:
            import shap
        except ImportError as error:
            raise ImportError("to_shap needs the shap package: pip install shap") from error
        from riata.plots.explanations import positions

        return shap.Explanation(
            self.values,
            self.base_values,
            data=np.column_stack([positions(column)[0] for _, column in self.data.items()]),
            display_data=self.data.to_numpy(),
            feature_names=self.feature_names,
            output_names=list(map(str, self.output_names)) or None,
        )

    def plot(
        self,
        kind: str | None = None,
        *,
        column: str | int | None = None,
        row: int | None = None,
        output: Any = None,
        top: int = 12,
    ) -> Figure:
        """Draw the values. Of more than 2,000 rows, a sample gets dots.

        Parameters
        ----------
        kind : {"beeswarm", "bar", "dependence", "row"}, optional
            A dot for each row and column; the mean absolute values; one column's values against its cells; or one
            row's steps from the base value to its prediction. By default the kind that `column` or `row` asks for,
            or else a beeswarm, or bars for several outputs.
        column : str or int, optional
            The name or position of a dependence plot's column. By default the strongest.
        row : int, optional
            The position of the row. By default the first.
        output : label or int, optional
            One of `output_names`. Of two classes, the second by default. Of more, a row shows its likeliest, a
            beeswarm needs one, and the other plots show them all.
        top : int, default=12
            How many of the strongest columns to show.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import riata
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> explanation = riata.explain(riata.RandomForestClassifier(random_state=0).fit(X, y), X)
        >>> figures = explanation.plot(), explanation.plot(output=2), explanation.plot(column="proline")
        >>> explanation.plot(row=0).axes[0].get_xlabel()
        'The probability of “0”'
        """
        from riata.plots import explanations as plots

        own = self._narrowed(output)
        overview = "bar" if len(own.output_names) > 1 else "beeswarm"
        kind = kind or ("dependence" if column is not None else overview if row is None else "row")
        if kind not in KINDS or top < 1:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, and top at least 1; got {kind!r} and {top}.")
        if kind == "row":
            return own._plot_row(row or 0, top)
        values, words = np.atleast_3d(own.values), own._words()
        means = abs(values).mean(axis=0)
        order = np.argsort(-means.sum(axis=1), kind="stable")[:top]
        if kind == "bar":
            title = tr("Mean absolute contribution to {scale}", scale=words)
            return plots.plot_mean_absolute(self.data.columns[order].tolist(), means[order], own.output_names, title)
        rows = np.random.default_rng(0).permutation(len(values))[:MOST_DOTS]
        title = tr("Contribution to {scale}", scale=words)
        if kind == "beeswarm":
            return plots.plot_beeswarm(own._single()[np.ix_(rows, order)], self.data.iloc[rows, order], title)
        shown = order[:1] if column is None else np.array([self._position(column)])
        return plots.plot_shapes(values[np.ix_(rows, shown)], self.data.iloc[rows, shown], own.output_names, title, 3.4)

    def _plot_row(self, row: int, top: int) -> Figure:
        from riata.plots.explanations import plot_waterfall

        if not -len(self.data) <= row < len(self.data):
            raise ValueError(f"row is a position from 0 to {len(self.data) - 1}, not {row}.")
        own = self
        if self.scale.of_classes and len(self.output_names) > 1:
            own = self._narrowed(self.output_names[(self.values[row].sum(axis=0) + self.base_values[row]).argmax()])
        values = own._single()[row]
        shown, rest = np.split(np.argsort(-abs(values), kind="stable"), [top + (len(values) == top + 1)])
        names = [f"{self.data.columns[j]} = {_cell_text(self.data.iloc[row, j])}" for j in shown]
        names += [tr("{count:,} other columns", count=len(rest))] * bool(len(rest))
        steps, words = np.append(values[shown], values[rest].sum())[: len(names)], own._words()
        return plot_waterfall(names, steps, own.base_values[row].item(), words[0].upper() + words[1:])

    def _narrowed(self, output: Any) -> Explanation:
        """With only this output, or the default one if there is one."""
        output = self._default_output if output is None else output
        if output is None:
            return self
        names = list(map(str, self.output_names))
        if str(output) not in names:
            raise InputError(
                Message("There is no output {name}. The model has: {names}.", name=output, names=names or "–")
            )
        own = slice(place := names.index(str(output)), place + 1)
        return replace(
            self,
            values=self.values[..., own],
            base_values=self.base_values[:, own],
            output_names=self.output_names[own],
        )

    def _single(self) -> np.ndarray:
        if len(self.output_names) > 1:
            raise InputError(Message("Choose one of these with output=: {names}.", names=self.output_names))
        return self.values.reshape(self.data.shape)

    def _words(self) -> str:
        return self.scale.words(self.output_names[0] if len(self.output_names) == 1 else None)

    def _position(self, column: str | int) -> int:
        if isinstance(column, str) and column in self.feature_names:
            return self.feature_names.index(column)
        if isinstance(column, str) or not 0 <= column < self.data.shape[1]:
            raise InputError(Message("The explanation has no column {column}.", column=column))
        return column

    def __repr__(self) -> str:
        rows, columns = self.data.shape
        heading = tr(
            "Shapley values, {rows:,} × {columns:,}, that add up to {scale}. The largest mean absolute values:",
            rows=rows,
            columns=columns,
            scale=self._words(),
        )
        return heading + "\n" + self.mean_absolute.head(10).to_string(float_format="{:.4g}".format)


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return tr("(missing)")
    if isinstance(cell, float | np.floating):
        return f"{cell:,.0f}" if 1e4 <= abs(float(cell)) < 1e10 else f"{cell:.4g}"
    return str(cell).removesuffix(" 00:00:00")
