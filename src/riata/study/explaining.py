"""`explain`, and the explanations of a saved model's rows. Only a forest's load Numba."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd

from riata.explanations.attribution import Attribution
from riata.explanations.result import Explanation
from riata.language import Message
from riata.study.storage.model import Model, load

REASONS = 3
CELLS_AT_ONCE = 1 << 22  # rows × terms × outputs


def explain(model: Any, X: Any, **reading: Any) -> Explanation:
    """Split each row's prediction among the columns, by exact Shapley values.

    A column's value is what knowing it adds to the prediction, averaged over all orders in which the columns could
    become known. In a forest, a row goes both ways at a split on an unknown column, in the shares of the training rows
    (Lundberg et al., 2020). In a linear or additive model, an unknown column adds its training mean. The values
    describe the model, and not causes: correlated columns may share a part in any proportion.

    Parameters
    ----------
    model : estimator, Study, Model or path
        One of riata's fitted forests or linear estimators, a `SelectThenFit` or a pipeline that ends in one, a study,
        or a saved model.
    X : array, sparse matrix, data frame or path
        The rows, as the model's `predict` takes them.
    **reading
        For a study or a saved model, the options of `riata.tables.ReadOptions`, such as `sheet`.

    Returns
    -------
    Explanation
        With `values`, `base_values`, `feature_names`, `scale` and `plot()`. A forest's values add up to its
        predictions or probabilities, and a linear model's to its linear predictor.

    Examples
    --------
    >>> import numpy as np, riata
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> forest = riata.RandomForestClassifier(random_state=0).fit(X, y)
    >>> explanation = riata.explain(forest, X)
    >>> explanation.values.shape, str(explanation.scale)
    ((569, 30, 2), 'probability')
    >>> np.allclose(explanation.values.sum(axis=1) + explanation.base_values, forest.predict_proba(X))
    True
    """
    saved = load(model) if isinstance(model, str | os.PathLike) else getattr(model, "model", model)
    if isinstance(saved, Model):
        frame = saved.read(X, **reading).frame[saved.features]
        index = X.index if isinstance(X, pd.DataFrame) and len(X) == len(frame) else frame.index
        return explain_rows(saved, frame.set_axis(index))
    if reading:
        raise TypeError(f"{', '.join(reading)}: options for reading a table are only for a study or a saved model.")
    from riata.explanations.estimators import explain_estimator

    return explain_estimator(model, X)


def attribute(model: Model, frame: pd.DataFrame) -> Attribution:
    """By the model's `features`, for a frame that it has read. A count is explained for an exposure of 1."""
    encoder = model.encoder
    columns = pd.Index(model.features).get_indexer(encoder.feature_names_in_)
    by_term = model.predictor.explain(encoder.transform(frame), encoder.means_)
    return by_term.by_column(columns[encoder.sources_], len(model.features))


def cells(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """The model's `features`, with dates as dates again."""
    dates = [column.name for column in model.schema.columns if column.kind == "date"]
    frame = frame.reindex(columns=model.features)
    for name in dates:
        frame[name] = np.round(frame[name].to_numpy() * 86_400).astype("datetime64[s]")
    return frame


def explain_rows(model: Model, frame: pd.DataFrame) -> Explanation:
    return Explanation.of(_as_predicted(model, frame), cells(model, frame), model.classes)


def _as_predicted(model: Model, frame: pd.DataFrame) -> Attribution:
    found = attribute(model, frame)
    return found.times(model.target.expected(np.ones(len(frame)), frame)) if model.target.inputs else found


def rows_at_once(model: Model) -> int:
    return max(1, CELLS_AT_ONCE // (max(len(model.encoder.sources_), 1) * max(len(model.classes), 1)))


def main_reasons(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """For each row, the columns of the largest absolute values, each with its cell and its value.

    Of two classes they are those of the positive one, and of more those of the likeliest.
    """
    step = rows_at_once(model)
    blocks = (frame.iloc[start : start + step] for start in range(0, max(len(frame), 1), step))
    return pd.concat([_reasons(model, block) for block in blocks], ignore_index=True)


def reasons_note(model: Model) -> Message:
    """How to read `main_reasons`."""
    encoder, target = model.encoder, model.target
    scale = model.predictor.explain(encoder.means_[None], encoder.means_).scale
    if target.outputs > 1:
        return Message(
            "A reason's contribution is its Shapley value: what it adds to {scale}, for the row's predicted class.",
            scale=scale.words(),
        )
    return Message(
        "A reason's contribution is its Shapley value: what it adds to {scale}.", scale=scale.words(target.positive)
    )


def _reasons(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    found, rows, data = _as_predicted(model, frame), np.arange(len(frame)), cells(model, frame)
    output = (found.values.sum(axis=1) + found.base).argmax(axis=1) if model.target.outputs > 1 else -1
    values, names = found.values[rows, :, output], np.array([*data.columns, None], object)
    reasons: dict[str, np.ndarray] = {}
    sizes = abs(values)
    for place in range(1, min(REASONS, len(model.features)) + 1):
        columns = sizes.argmax(axis=1)
        counts, texts = sizes[rows, columns] > 0, np.full(len(rows), None, object)
        sizes[rows, columns] = 0
        for column in np.unique(columns[counts]):
            own = counts & (columns == column)
            texts[own] = _texts(data.iloc[own, column])
        reasons[f"reason_{place}"] = names[np.where(counts, columns, -1)]
        reasons[f"reason_{place}_value"] = texts
        reasons[f"reason_{place}_contribution"] = np.where(counts, values[rows, columns], np.nan)
    return pd.DataFrame(reasons)


def _texts(column: pd.Series) -> np.ndarray:
    """Each distinct cell is written once. A missing one is None."""
    codes, distinct = column.factorize()
    texts = [f"{cell:.15g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00") for cell in distinct]
    return np.array([*texts, None], object)[codes]
