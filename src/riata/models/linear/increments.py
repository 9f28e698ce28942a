"""What a squared-error estimator keeps of its rows, so that `partial_fit` can add more."""

from __future__ import annotations

from typing import Any, NamedTuple

from riata.blocks.from_dask import is_source
from riata.blocks.source import Batch
from riata.errors import InputError
from riata.linear.design.moments import Moments
from riata.models import inputs
from riata.models.census import Census, Checks, survey, survey_batch
from riata.models.linear.source_problem import open_source


class Seen(NamedTuple):
    census: Census
    moments: Moments


def with_more_rows(model: Any, target: str, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> Seen:
    """The model's rows so far and these. The model is left as it is."""
    earlier: Seen | None = getattr(model, "_seen", None)
    if earlier is None and hasattr(model, "coef_"):
        raise InputError(
            "The last fit kept no moments to add rows to, as happens with wide, sparse or imputed X. "
            "Start a new estimator, and give it every batch through partial_fit."
        )
    model._check_further_rows(X)
    if is_source(X):
        source = open_source(X, y, sample_weight, offset)
        census, found = survey(source, Checks(target, source.names), 0)
    else:
        census, found = survey_batch(Checks(target), 0, Batch(X, y, sample_weight, offset))
    assert found
    moments = found.whole().filled()
    if earlier is None:
        inputs.as_weights(census.weight, 1)
        return Seen(census, moments)
    return Seen(earlier.census.merge(census), earlier.moments.merge(moments))
