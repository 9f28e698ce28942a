"""Missing numbers from the other columns of their row, by one small regression for each column."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MOST_INPUTS = 8
MOST_TRIED = 200


class Slope(NamedTuple):
    """What a number adds: `slope` times its distance from `mean`, once it is kept within its training range."""

    slope: float
    mean: float
    lowest: float
    highest: float


class Effects(NamedTuple):
    """What a category adds at each of its `levels`. None is the level of a missing cell."""

    levels: list[Any]
    effects: list[float]


class Regression(NamedTuple):
    """One column from others, by name. A missing number or an unseen level among those adds nothing."""

    mean: float
    lowest: float
    highest: float
    spread: float  # the residuals' standard deviation
    numbers: dict[Any, Slope]
    categories: dict[Any, Effects]

    @property
    def inputs(self) -> list[Any]:
        return [*self.numbers, *self.categories]

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """For every row, within the column's training range."""
        total = np.full(len(frame), self.mean)
        for name, (slope, mean, lowest, highest) in self.numbers.items():
            total += slope * np.nan_to_num(np.clip(frame[name].to_numpy(np.float64), lowest, highest) - mean)
        for name, (levels, effects) in self.categories.items():
            values, known = pd.Categorical(frame[name]), dict(zip(levels, effects, strict=True))
            total += np.array([known.get(label, 0.0) for label in (*values.categories.tolist(), None)])[values.codes]
        return np.clip(total, self.lowest, self.highest)

    def to_dict(self) -> dict[str, Any]:
        numbers = {name: own._asdict() for name, own in self.numbers.items()}
        categories = {name: own._asdict() for name, own in self.categories.items()}
        return self._asdict() | {"numbers": numbers, "categories": categories}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Regression:
        """The inverse of `to_dict`. Raises KeyError, TypeError or ValueError if `data` is damaged."""
        numbers = {
            name: Slope(*_finite([own[field] for field in Slope._fields])) for name, own in data["numbers"].items()
        }
        categories = {
            name: Effects([*own["levels"]], _finite(own["effects"])) for name, own in data["categories"].items()
        }
        if any(len(set(levels)) != len(levels) or len(levels) != len(own) for levels, own in categories.values()):
            raise ValueError("The imputation's effects do not fit their levels.")
        mean, lowest, highest, spread = _finite([data[field] for field in cls._fields[:4]])
        return cls(mean, lowest, highest, spread, numbers, categories)


def _finite(values: Any) -> list[float]:
    return [float(value) for value in np.asarray_chkfinite(values, np.float64)]


def imputed(frame: pd.DataFrame, regressions: Mapping[Any, Regression]) -> pd.DataFrame:
    """The frame with the missing cells of these columns filled in. No filled cell is used to fill another."""
    filled = frame.copy(deep=False) if regressions else frame
    for name, regression in regressions.items():
        values = frame[name].to_numpy(np.float64)
        if np.isnan(values).any():
            filled[name] = np.where(np.isnan(values), regression.predict(frame), values)
    return filled


def learn_imputation(frame: pd.DataFrame, columns: Collection[Any] | None = None) -> dict[Any, Regression]:
    """For each of these numeric columns, by default all with missing cells, that the others predict."""
    numeric = frame.select_dtypes("number")
    numbers = numeric.to_numpy(np.float64, na_value=np.nan)
    missing = np.isnan(numbers)
    wanted = np.flatnonzero(missing.any(axis=0) if columns is None else numeric.columns.isin(list(columns)))
    labelled = frame.iloc[:, ~frame.columns.isin(numeric.columns)]
    categories = {name: pd.Categorical(values) for name, values in labelled.items()}
    means = np.where(missing, 0, numbers).sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    centered = np.where(missing, 0, numbers - means)
    lengths = np.maximum(np.linalg.norm(centered, axis=0), 1e-300)
    inputs = _Inputs(numeric.columns, numbers, means, centered, lengths, ~missing, categories)
    found = {numeric.columns[column]: inputs.regression(column) for column in wanted.tolist()}
    return {name: regression for name, regression in found.items() if regression}


class _Inputs(NamedTuple):
    names: pd.Index
    numbers: np.ndarray
    means: np.ndarray
    centered: np.ndarray  # 0 where missing
    lengths: np.ndarray  # of its columns
    present: np.ndarray
    categories: dict[Any, pd.Categorical]

    def regression(self, column: int) -> Regression | None:
        """Columns are added for as long as they lower the BIC, with a further price for each one that was tried."""
        rows, gaps = np.flatnonzero(self.present[:, column]), np.flatnonzero(~self.present[:, column])
        y = self.numbers[rows, column]
        if len(y) < 10 or not np.ptp(y):
            return None
        # The inputs are given the gaps that they have where they will be needed.
        needed = gaps if len(gaps) else rows
        like = needed[np.arange(len(rows)) % len(needed)]
        closeness = abs(self.centered[:, column] @ self.centered) / self.lengths * self.present[needed].mean(axis=0)
        tried = np.argsort(-closeness, kind="stable")[:MOST_TRIED]
        numbers = self.centered[np.ix_(rows, tried)] * self.present[np.ix_(like, tried)] * (tried != column)
        centers = numbers.mean(axis=0)
        numbers -= centers
        codes = {name: values.codes[rows] % (len(values.categories) + 1) for name, values in self.categories.items()}
        blocks, coefs, residuals = _forward(numbers, codes, y - y.mean(), len(self.names) + len(codes))
        if not blocks:
            return None
        mean, slopes, effects = float(y.mean()), {}, {}
        for (is_number, key), own in zip(blocks, coefs, strict=True):
            if is_number:
                ends = (float(end(self.numbers[:, tried[key]])) for end in (np.nanmin, np.nanmax))
                slopes[self.names[tried[key]]] = Slope(float(own[0]), float(self.means[tried[key]]), *ends)
                mean -= float(own[0] * centers[key])
            else:
                seen, counts = np.unique(codes[key], return_counts=True)
                labels = [*self.categories[key].categories.tolist(), None]
                effects[key] = Effects([labels[code] for code in seen], (own - counts @ own / len(y)).tolist())
        spread = float(np.sqrt(residuals @ residuals / max(len(y) - sum(map(len, coefs)) - 1, 1)))
        return Regression(mean, float(y.min()), float(y.max()), spread, slopes, effects)


def _forward(
    numbers: np.ndarray, codes: dict[Any, np.ndarray], y: np.ndarray, candidates: int
) -> tuple[list[tuple[bool, Any]], list[np.ndarray], np.ndarray]:
    """Forward selection on centred values: whether each input is a number and its key, its coefficients; residuals."""
    rows, price = len(y), 2 * np.log(candidates)
    lengths = np.linalg.norm(numbers, axis=0)
    lengths[lengths == 0] = np.inf
    chosen: list[tuple[bool, Any]] = []
    blocks: list[np.ndarray] = []
    residuals, left, solution = y, np.ones(len(lengths)), np.zeros(0)
    scales: list[np.ndarray] = []
    while len(chosen) < MOST_INPUTS and (total := residuals @ residuals) > 1e-12 * (y @ y):
        gains = (residuals @ numbers / lengths) ** 2 / np.where(left > 1e-8, left, np.inf)
        offers = {(True, int(gains.argmax())): (gains.max(), 1)}
        for name, own in codes.items():
            counts = np.bincount(own)
            if (False, name) not in chosen:
                gain = (np.bincount(own, residuals) ** 2 / np.maximum(counts, 1)).sum()
                offers[False, name] = gain, int(np.count_nonzero(counts)) - 1
        changes = {
            key: rows * np.log(max(1 - gain / total, 1e-12)) + terms * np.log(rows) + price
            for key, (gain, terms) in offers.items()
            if terms + len(solution) < rows / 2
        }
        if not changes or changes[best := min(changes, key=changes.__getitem__)] >= 0:
            break
        is_number, key = best
        block = numbers[:, [key]] if is_number else (codes[key][:, None] == np.unique(codes[key])).astype(float)
        chosen.append(best)
        scales.append(np.linalg.norm(block, axis=0))
        blocks.append((block - block.mean(axis=0)) / scales[-1])
        axes, sizes, directions = np.linalg.svd(np.hstack(blocks), full_matrices=False)
        rank = np.count_nonzero(sizes > 1e-8)
        along, axes = y @ axes[:, :rank], axes[:, :rank]
        solution, residuals = (along / sizes[:rank]) @ directions[:rank], y - axes @ along
        left = 1 - ((axes.T @ numbers / lengths) ** 2).sum(axis=0)
    parts = np.split(solution, np.cumsum([len(own) for own in scales]))
    return chosen, [part / own for part, own in zip(parts, scales, strict=False)], residuals
