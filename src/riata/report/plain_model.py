"""A linear or additive model as the plain data that its file holds, for a page to print and to calculate with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from riata.targets import Target
from riata.targets.base import Baseline


@dataclass(frozen=True)
class Input:
    """A column that a model reads."""

    name: str
    levels: list[str] | None  # None for a number or a date
    typical: float | str | None  # the median, or the commonest level
    low: float  # round numbers, or the ends of years, around all its values
    high: float
    missing: tuple[float, ...]  # the numbers that stand for a missing value


@dataclass(frozen=True)
class PlainModel:
    name: str
    target: Target
    inputs: list[Input]  # any exposure, then the strongest first; the last may serve only to impute others
    encoder: dict[str, Any]  # as in model.json
    predictor: dict[str, Any]  # likewise, with its intercepts and coefficients
    baseline: Baseline
    centres: list[list[float]]  # terms × outputs: what each adds to the score, on average
    fills: dict[str, float]  # each term's value in a row whose cells are all missing
