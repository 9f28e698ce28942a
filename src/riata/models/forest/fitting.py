"""Fitting a forest of any kind, to a table in memory or to one that is read a batch at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError

from riata.blocks.from_dask import open_source
from riata.blocks.source import Source
from riata.errors import InputError
from riata.forest.coding.binning import Bins, find_bins
from riata.forest.coding.codes import encode_compactly
from riata.forest.growing.grower import TreeBatch, grow
from riata.forest.growing.joining import join
from riata.forest.growing.response import Response
from riata.forest.growing.sampling import out_of_bag_mask
from riata.forest.growing.training import TrainingSet, TreeParameters
from riata.forest.predicting.averaging import out_of_bag, staged_out_of_bag
from riata.forest.trees import Forest
from riata.models.forest import streaming
from riata.models.forest.fit_record import FitRecord, coding_of, fingerprint
from riata.models.forest.inputs import read_training
from riata.models.forest.parameters import ForestParameters
from riata.models.inputs import as_weights


class WeightedRows(NamedTuple):
    """The rows whose weight is above 0."""

    X: Any
    y: np.ndarray
    response: Response
    kept: np.ndarray  # a mask of them among the rows that were given


class ForestFitting(ForestParameters, ABC):
    """Nothing here asks what the target is. A kind of forest answers through the methods that come first."""

    forest_: Forest
    is_categorical_: np.ndarray
    _fit_record: FitRecord

    @abstractmethod
    def _read_y(self, y: Any, rows: int, start: int = 0) -> np.ndarray:
        """Check y for so many rows, of which the first is row `start` of the table."""

    @abstractmethod
    def _response(self, y: np.ndarray, weights: np.ndarray) -> Response:
        """The target as the grower takes it."""

    @abstractmethod
    def _oob_error(self, outputs: np.ndarray, response: Response, predicted: np.ndarray) -> float:
        """One entry of `oob_errors_`, from the rows that are marked as `predicted`."""

    @abstractmethod
    def _set_out_of_bag(self, outputs: np.ndarray) -> tuple[np.ndarray, Callable[..., float]]:
        """Keep the out-of-bag outputs. Return them as `predict` would, and the default score function."""

    def _target_levels(self, y: np.ndarray) -> np.ndarray:
        """The values of y, such as classes, that the forest must know even if a subsample lacks them."""
        return np.empty(0)

    def _set_target_levels(self, levels: np.ndarray) -> None:
        """Keep those of the whole table."""

    def _reweigh(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights

    def _grow(self, training: TrainingSet, seeds: np.ndarray, first: int) -> list[TreeBatch]:
        """The trees from number `first` on, for a table in memory."""
        return grow(training, seeds[first:], self.n_jobs)

    def _finish_leaves(self, rows: WeightedRows, seeds: np.ndarray, parameters: TreeParameters) -> None:
        """Give the leaves of `forest_` what they need besides the means of their rows' values."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "forest_")

    def _forest(self) -> Forest:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.forest_

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, earlier: FitRecord | None) -> None:
        X = read_training(self, X)
        y = self._read_y(y, X.shape[0])
        self._set_target_levels(self._target_levels(y))
        rows = self._weighted_rows(X, y, sample_weight)
        training, seeds = self._training_set(rows), self._draw_seeds()
        seeds, batches = earlier.resume(rows.X, training, seeds) if earlier else (seeds, [])
        grown = sum(len(batch.trees.starts) - 1 for batch in batches)
        batches += self._grow(training, seeds, grown)
        self._set_forest(batches, training.bins, rows.response, training.parameters)
        self._finish_leaves(rows, seeds, training.parameters)
        self._record(rows, seeds, training.parameters)
        if self.warm_start:
            self._fit_record = self._fit_record._replace(batches=tuple(batches), coding=coding_of(training))

    def _fit_source(self, X: Any, y: Any, sample_weight: Any) -> None:
        source, seeds = open_source(X, y, sample_weight).counted(), self._draw_seeds()
        plan = streaming.plan_subsamples(source, self.n_estimators, self.max_samples, int(seeds[0]))
        if self.oob_score and plan.fraction < 1:
            raise InputError("This table is too long for oob_score. Hold some rows out, and score the forest on them.")
        first, levels = streaming.read_first(self, source, plan)
        self._set_target_levels(levels)
        rows = self._weighted_rows(read_training(self, first.X), first.y, first.weights)
        parameters = self._tree_parameters(*rows.X.shape)
        if plan.subsamples == 1:
            subsamples = streaming.Subsamples.single(plan, first.keys[rows.kept], self._training_set(rows))
        else:
            bins = find_bins(rows.X, self.is_categorical_)
            del first, rows  # to make room for the codes
            subsamples = self._read_subsamples(source, plan, bins)
        batches = streaming.grow_subsamples(subsamples, parameters, seeds, source.progress)
        bins, response = subsamples.bins, subsamples.response
        del subsamples
        self._set_forest(batches, bins, response, parameters)
        if plan.fraction == 1:
            self._record(rows, seeds, parameters)

    def _read_subsamples(self, source: Source, plan: streaming.Plan, bins: Bins) -> streaming.Subsamples:
        sample = streaming.read_coded(self, source, plan, bins)
        kept, response = self._weigh(sample.y, sample.weights)
        return streaming.Subsamples(plan, sample.keys[kept], streaming.rows_in(sample.X, kept), bins, response)

    def _weigh(self, y: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, Response]:
        """A mask of the rows that count, and their response."""
        weights = self._reweigh(y, as_weights(sample_weight, len(y)))
        kept = weights > 0
        if not kept.any():
            raise InputError("Every weight is zero. At least one row must have a positive weight.")
        return kept, self._response(y[kept], weights[kept])

    def _weighted_rows(self, X: Any, y: np.ndarray, sample_weight: Any) -> WeightedRows:
        kept, response = self._weigh(y, sample_weight)
        return WeightedRows(X if kept.all() else X[kept], y[kept], response, kept)

    def _training_set(self, rows: WeightedRows) -> TrainingSet:
        parameters = self._tree_parameters(*rows.X.shape)
        bins = find_bins(rows.X, self.is_categorical_, self.n_jobs)
        return TrainingSet(bins, encode_compactly(rows.X, bins, self.n_jobs), rows.response, parameters)

    def _set_forest(
        self, batches: Sequence[TreeBatch], bins: Bins, response: Response, parameters: TreeParameters
    ) -> None:
        self.forest_ = join(batches, bins, response.values, self.n_jobs)
        self.n_outputs_ = 1
        in_bag, held_out = reduce(np.add, (batch.gains for batch in batches))
        self.gini_importances_ = _shares(in_bag)
        self.feature_importances_ = _shares(held_out if parameters.draws else in_bag)

    def _record(self, rows: WeightedRows, seeds: np.ndarray, parameters: TreeParameters) -> None:
        """For a forest whose trees all drew from `rows`."""
        self._fit_record = FitRecord(fingerprint(rows.X, rows.response), seeds, parameters.draws)
        if self.oob_score:
            self._score_out_of_bag(rows, out_of_bag_mask(seeds, rows.response.weights, parameters.draws))

    def _oob_mask(self, rows: WeightedRows) -> np.ndarray | None:
        """Which trees never saw which of these rows. None unless they are the training rows, and were bootstrapped."""
        record = getattr(self, "_fit_record", None)
        if record and record.draws and record.fingerprint == fingerprint(rows.X, rows.response):
            return out_of_bag_mask(record.seeds, rows.response.weights, record.draws)
        return None

    def _out_of_bag_means(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For the training rows, all of positive weight, without the cost of `oob_errors_`."""
        forest, oob_mask = self._forest(), self._oob_mask(self._weighted_rows(X, y, weights))
        assert oob_mask is not None
        return out_of_bag(forest, encode_compactly(forest.select(X), forest.bins, self.n_jobs), oob_mask)

    def _score_out_of_bag(self, rows: WeightedRows, oob_mask: np.ndarray) -> None:
        forest = self._forest()
        codes = encode_compactly(forest.select(rows.X), forest.bins, self.n_jobs)
        self.oob_errors_ = np.full(forest.size, np.nan)
        for tree, outputs in enumerate(staged_out_of_bag(forest, codes, oob_mask, self.n_jobs)):
            predicted = ~np.isnan(outputs[:, 0])
            if predicted.any():
                self.oob_errors_[tree] = self._oob_error(outputs, rows.response, predicted)
        every_row = np.full((len(rows.kept), outputs.shape[1]), np.nan)
        every_row[rows.kept] = outputs
        predictions, score = self._set_out_of_bag(every_row)
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = score(rows.y[predicted], predictions[rows.kept][predicted]) if predicted.any() else np.nan


def _shares(gains: np.ndarray) -> np.ndarray:
    gains = np.maximum(gains, 0)
    return gains / (gains.sum() or 1)
