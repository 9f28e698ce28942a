"""Turning what a user hands to a forest into numbers, with text columns as codes."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Number
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from riata.errors import InputError
from riata.forest.coding.codes import has_infinity
from riata.language import Message
from riata.models import frames
from riata.models.base import check_columns
from riata.models.inputs import names_or_numbers

if TYPE_CHECKING:
    import pandas as pd

ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
_READABLE = set(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "i1", "u2", "u1", "bool"]))  # by the kernels, as they are


def read_training(model: Any, X: Any) -> Any:
    """Validate X, and set the model's column names, `is_categorical_` and `categories_`."""
    declared: list[int] = []
    model.categories_ = {}
    named = model.categorical_features
    from_dtype = named is None or (isinstance(named, str) and named == "from_dtype")
    if (frame := as_pandas(X, may_hold_text=not from_dtype)) is not None:
        for j, dtype in enumerate(frame.dtypes):
            if dtype.kind == "O":
                levels = frame.iloc[:, j].dropna().unique().tolist()
                if not all(isinstance(level, Number | np.bool_) for level in levels):
                    model.categories_[j] = np.unique([str(level) for level in levels])
                if dtype.name == "category" or not levels:
                    declared.append(j)
        X = _with_codes(frame, model.categories_, declared)
    X = validate_data(model, X, **ACCEPTED)
    model.is_categorical_ = np.zeros(X.shape[1], np.bool_)
    model.is_categorical_[declared if from_dtype else column_numbers(model, named)] = True
    model.is_categorical_[list(model.categories_)] = True
    return X


def read_rows(model: Any, X: Any) -> Any:
    """Validate rows for a fitted model."""
    numbers = X if isinstance(X, np.ndarray) or model.categories_ else _numbers_of(X)
    if _is_readable(numbers):  # scikit-learn's checks of the values would cost more than a row's prediction
        check_columns(model, X, numbers.shape[1])
        return numbers
    if (frame := as_pandas(X, may_hold_text=bool(model.categories_))) is not None:
        check_columns(model, frame, frame.shape[1])
        frame = _with_codes(frame, model.categories_, np.flatnonzero(model.is_categorical_).tolist())
        return check_array(frame, estimator=model, input_name="X", **ACCEPTED)
    return validate_data(model, X, reset=False, **ACCEPTED)


def check_one_target(y: Any) -> None:
    if y is None:
        raise InputError("A fit requires y to be passed, but the target y is None.")
    if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1:
        raise InputError(
            f"y should be a 1d array, not of shape {y.shape}. For several targets, wrap the forest in scikit-learn's "
            "MultiOutputRegressor or MultiOutputClassifier."
        )


def column_names(model: Any) -> list[str]:
    return list(map(str, names_or_numbers(getattr(model, "feature_names_in_", None), model.n_features_in_)))


def column_numbers(model: Any, columns: Any) -> np.ndarray:
    """Positions for a name, a position, several of either, or a mask."""
    count = model.n_features_in_
    items = [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else list(columns)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != count:
            raise ValueError(f"A mask of columns needs {count} entries, not {len(items)}.")
        return np.flatnonzero(items)
    places = {name: j for j, name in enumerate(column_names(model))} if any(isinstance(i, str) for i in items) else {}
    numbers = [places.get(item) if isinstance(item, str) else item for item in items]
    for item, number in zip(items, numbers, strict=True):
        if not isinstance(number, int | np.integer) or not -count <= number < count:
            raise InputError(Message("The forest has no column {column}.", column=item))
    return np.array(numbers, np.int64) % count


def _is_readable(X: Any) -> bool:
    """Whether the kernels can take X as it is."""
    if type(X) is np.ndarray:
        values = X
    elif sparse.issparse(X) and X.format in ("csr", "csc"):
        values = X.data
    else:
        return False
    return X.ndim == 2 and all(X.shape) and values.dtype in _READABLE and not has_infinity(values)


def _numbers_of(X: Any) -> Any:
    """The cells of a pandas or Polars frame whose columns are all plain numbers. Anything else is left as it is.

    It reads the frame's own dtypes: Narwhals' schema of one row takes several times as long as its prediction.
    """
    if nw.dependencies.is_pandas_dataframe(X):
        dtypes = set(X.dtypes.to_numpy())
        if dtypes <= _READABLE:
            return X.to_numpy(np.result_type(*dtypes, np.bool_))
    elif nw.dependencies.is_polars_dataframe(X):
        kinds = {type(dtype) for dtype in X.dtypes}
        if all(kind.is_float() or kind.is_integer() for kind in kinds):
            return X.to_numpy()
    return X


def as_pandas(X: Any, may_hold_text: bool = False) -> pd.DataFrame | None:
    """A frame of any kind, or an array of objects that may hold text. None for anything else."""
    if nw.dependencies.is_pandas_dataframe(X):
        return X.infer_objects()
    if frames.is_frame(X):
        return nw.from_native(X).to_pandas().infer_objects()
    if may_hold_text and isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 2:
        import pandas as pd

        return pd.DataFrame(X).infer_objects()
    return None


def _with_codes(frame: pd.DataFrame, categories: dict[int, np.ndarray], categorical: list[int]) -> pd.DataFrame:
    """The frame with each text column as positions among its levels, and NaN for any other text."""
    import pandas as pd

    frame = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if j in categories:
            codes, texts = frame.iloc[:, j].factorize()
            places = np.append(pd.Index(categories[j]).get_indexer(pd.Index([str(text) for text in texts])), -1)
            frame.isetitem(j, np.where(places < 0, np.nan, places)[codes])
        elif dtype.kind in "mM":
            message = Message(
                "Column {column} holds dates or times. Turn them into numbers, such as days since a start.",
                column=frame.columns[j],
            )
            raise InputError(message)
        elif dtype.kind == "O":
            cells = frame.iloc[:, j].astype(object)
            numbers = pd.to_numeric(cells, errors="coerce")
            if j not in categorical and len(texts := cells[numbers.isna() & cells.notna()]):
                raise InputError(
                    Message(
                        "Column {column} held numbers in training, but now holds the text {text}.",
                        column=frame.columns[j],
                        text=texts.iloc[0],
                    )
                )
            frame.isetitem(j, numbers.to_numpy(np.float64, na_value=np.nan))
    return frame
