"""What a study may ask of a way of fitting, and of its result."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.models.linear.results import CVPath
from riata.report.results import Method
from riata.study.rows.base import Training
from riata.study.storage.predictors import Predictor
from riata.targets import Target
from riata.terms.encoding import Encoding


class NoEstimate(InputError):
    """A model does not exist for these rows."""


class Tuning(NamedTuple):
    """The cross-validation that chose a penalty, for the target divided by `scale`."""

    curve: CVPath
    scale: float
    terms: np.ndarray  # their names


@dataclass(frozen=True)
class Fitted:
    """A fitted model. Its `encoder` takes the columns that are `used`, and gives the terms of its `predictor`.

    By column: `strength` is how much the predictor leans on it; `coefficients` are standardised and of the strongest
    term, from the linear model that predicts or selects; `importances` are a forest's. Either of the last two is NaN
    where there is no such model. `standardized` is a linear predictor's coefficients per standard deviation.
    """

    encoder: Encoding
    predictor: Predictor
    used: np.ndarray
    strength: np.ndarray
    coefficients: np.ndarray
    importances: np.ndarray
    settings: dict[str, float] = field(default_factory=dict)
    standardized: np.ndarray | None = None
    tuning: Tuning | None = None
    selection: np.ndarray | None = None  # the columns that a selection gave it
    selector: Any = None  # the fitted selector that made that selection
    same_as: str | None = None  # a simpler learner, whose very fit this turned out to be

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.encoder.transform(frame))

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.predictor.predict(self.encode(frame))

    @property
    def sources(self) -> np.ndarray:
        """Each term's column."""
        return np.flatnonzero(self.used)[self.encoder.sources_]

    @property
    def chosen(self) -> np.ndarray:
        """The columns that were selected for it, or else those that it uses."""
        return self.used if self.selection is None else self.selection

    @property
    def ranked(self) -> np.ndarray:
        """The columns chosen, strongest first."""
        order = np.lexsort((-self.strength, -np.nan_to_num(abs(self.coefficients))))
        return order[self.chosen[order]]


class Learner(ABC):
    """A way from training rows to a model, with all its encoding, selecting and tuning."""

    name: str

    @abstractmethod
    def fit(self, training: Training) -> Fitted:
        """Raises NoEstimate if the model does not exist."""

    @abstractmethod
    def describe(self, target: Target, rows: int) -> Method:
        """What a report says of it, in a study of so many rows."""

    def suits(self, target: Target) -> bool:
        """Whether it can model this kind of target."""
        return True

    def scores_itself(self, target: Target) -> bool:
        """Whether its tuning's cross-validation gives the target's primary metric."""
        return False

    def tuned_as(self, fitted: Fitted) -> Self:
        """The same learner with that fit's settings, in place of tuning its own."""
        return self
