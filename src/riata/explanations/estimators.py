"""Shapley values of riata's estimators, and of pipelines that end in one."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from riata.blocks.from_dask import is_source
from riata.errors import InputError
from riata.explanations.attribution import Attribution, Scale
from riata.explanations.result import Explanation
from riata.language import Message
from riata.linear.families.registry import family_for_classes, family_named
from riata.models.base import check_columns
from riata.models.forest.base import BaseForest
from riata.models.forest.inputs import as_pandas, read_rows
from riata.models.inputs import as_matrix, names_or_numbers
from riata.models.linear.base import LinearModel
from riata.selection.columns import as_table
from riata.selection.pipeline import SelectThenFit


def explain_estimator(model: Any, X: Any) -> Explanation:
    if is_source(X):
        raise InputError(Message("Explanations need the rows in memory. Take a sample of them first."))
    attribution = _attribution(model, X)
    data = as_pandas(X)
    if data is None:
        cells = X.toarray() if sparse.issparse(X) else np.asarray(X)
        names = names_or_numbers(getattr(model, "feature_names_in_", None), cells.shape[1])
        data = pd.DataFrame(cells, columns=list(names)).infer_objects()
    return Explanation.of(attribution, data, model.classes_.tolist() if is_classifier(model) else ())


@singledispatch
def _attribution(model: Any, X: Any) -> Attribution:
    """By the columns of X."""
    kind = type(model).__module__.partition(".")[0] + "." + type(model).__name__
    raise InputError(
        Message("riata explains its own forests, linear models, studies and saved models, but not a {kind}.", kind=kind)
    )


def _mean_scale(model: Any) -> Scale:
    """That of an estimator that predicts by averaging outcomes."""
    if is_classifier(model):
        return Scale.PROBABILITY
    return Scale.RISK if hasattr(model, "predict_survival") else Scale.PREDICTION


@_attribution.register
def _of_forest(model: BaseForest, X: Any) -> Attribution:
    return Attribution.of_forest(model._forest(), read_rows(model, X), _mean_scale(model), model.n_jobs)


@_attribution.register
def _of_linear(model: LinearModel, X: Any) -> Attribution:
    model._linear_predictor(X)  # for its checks
    matrix, coefs = as_matrix(X, 1), np.atleast_2d(model.coef_).T
    parts = (matrix.toarray() if sparse.issparse(matrix) else matrix)[:, :, None] * coefs
    name = "cox" if hasattr(model, "predict_survival") else getattr(model, "family", "gaussian")
    family = family_for_classes(len(model.classes_)) if is_classifier(model) else family_named(name)
    return Attribution.of_sum(parts, model._centers[:, None] * coefs, model.intercept_, family)


@_attribution.register
def _of_selection(model: SelectThenFit, X: Any) -> Attribution:
    check_is_fitted(model, "model_")
    table = as_table(X)
    check_columns(model, table, table.shape[1])
    if model.nothing_selected_:
        base = np.atleast_1d((model.predict_proba if is_classifier(model) else model.predict)(X)[0])
        return Attribution(np.zeros((*table.shape, len(base))), base, _mean_scale(model.model_))
    kept = np.flatnonzero(model.selector_.get_support())
    sources = kept if model.encoder_ is None else kept[model.encoder_.sources_]
    return _attribution(model.model_, model._encode(model._kept(table))).by_column(sources, table.shape[1])


@_attribution.register
def _of_pipeline(model: Pipeline, X: Any) -> Attribution:
    check_is_fitted(model)
    *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
    width = np.shape(X)[1]
    sources = np.arange(width)
    for step in steps:
        sources, X = sources[_sources(step, X)], step.transform(X)
    return _attribution(last, X).by_column(sources, width)


def _sources(step: Any, X: Any) -> np.ndarray:
    """For each output of a transformer, its column of X. Selectors, scalers and imputers keep their columns' names."""
    given = as_pandas(X)
    names = pd.Index(getattr(step, "feature_names_in_", names_or_numbers(None, np.shape(X)[1])))
    if hasattr(step, "sources_"):  # an `Encoder`, which matches a frame's columns by name
        return np.asarray(step.sources_ if given is None else given.columns.get_indexer(names)[step.sources_])
    sources = names.get_indexer(step.get_feature_names_out() if hasattr(step, "get_feature_names_out") else [None])
    if (sources < 0).any():
        raise InputError(
            Message(
                "The outputs of {step} cannot be traced to single columns. Explain the last step instead: "
                "riata.explain(pipeline[-1], pipeline[:-1].transform(X)).",
                step=type(step).__name__,
            )
        )
    return np.asarray(sources)
