"""The first pass over a source: it checks and describes the rows, and gathers their moments if those are wanted."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from riata.blocks.from_dask import is_source, open_source
from riata.blocks.gathering import FoldMoments
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.linear.design.moments import Moments
from riata.models import frames
from riata.models.checks import Checks, Description

_MOST_PRODUCTS = 1e8  # over all folds


class FirstPass(NamedTuple):
    description: Description
    moments: FoldMoments | None

    def merge(self, other: FirstPass) -> FirstPass:
        description = self.description.merge(other.description)
        return FirstPass(description, self.moments and other.moments and self.moments.merge(other.moments))


def first_pass(source: Source, checks: Checks, folds: int | None) -> FirstPass:
    """With the moments of that many folds, unless `folds` is None."""
    found: FirstPass | None = source.reduce(partial(_of_batch, checks, source.names, folds), FirstPass.merge)
    if found is None:
        raise InputError("X has no rows.")
    return found


def _of_batch(checks: Checks, names: list[str] | None, folds: int | None, batch: Batch) -> FirstPass:
    names, batch = frames.feature_names(batch.X) or names, checks(batch)
    description, moments = Description.of(batch, names, checks), None
    if folds is not None:
        if (folds + 1) * description.width**2 > _MOST_PRODUCTS:
            raise InputError(
                f"X has {description.width:,} columns, too many to hold their products. Fit it in memory, or use a "
                "Lasso or an ElasticNet on X without NaN."
            )
        # Labels have no moments. Those of X are wanted for the means that fill its gaps.
        numeric = batch._replace(y=0 * batch.weights) if description.classes else batch
        moments = FoldMoments.of(numeric, folds, checks.impute)
    # Moments show a bad value at no cost, unless its row has no weight.
    if not (moments and batch.weights.all() and moments.finite):
        checks.check_values(batch, names)
    return FirstPass(description, moments)


class SufficientStatistics(NamedTuple):
    """All that a squared-error fit needs of its rows. An estimator keeps them, so that `partial_fit` can add more."""

    description: Description
    moments: Moments

    @staticmethod
    def of(X: Any, y: Any, sample_weight: Any, offset: Any, checks: Checks) -> SufficientStatistics:
        if is_source(X):
            description, moments = first_pass(open_source(X, y, sample_weight, offset), checks, 0)
        else:
            description, moments = _of_batch(checks, None, 0, Batch(X, y, sample_weight, offset))
        assert moments
        return SufficientStatistics(description, moments.whole().filled())

    @staticmethod
    def kept(description: Description, sample: Any) -> SufficientStatistics | None:
        """None unless the sample is moments that rows can be added to. More rows would change what fills the gaps."""
        usable = isinstance(sample, Moments) and not description.imputed
        return SufficientStatistics(description, sample) if usable else None

    def merge(self, other: SufficientStatistics) -> SufficientStatistics:
        return SufficientStatistics(self.description.merge(other.description), self.moments.merge(other.moments))
