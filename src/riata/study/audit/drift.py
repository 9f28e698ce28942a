"""Finding a date along which the target drifts."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from riata.study.rows.base import FOLDS
from riata.study.rows.table import TableRows
from riata.tables import Role

PERIODS = 12
_YEAR = re.compile(r"years?|yr|年|年份|年度")
# Such a date is a fact about each row, as an age is, and not the time at which the row was observed.
_ORIGIN = re.compile(r"birth|born|\bdob\b|built|build|founded|manufactur|出生|生日|建成|建造|成立|生产")


@dataclass(frozen=True)
class Date:
    name: str
    is_measurement: bool


def find_drifting_date(rows: TableRows) -> Date | None:
    """Of the dates and years that every row has, the one between whose periods the target differs most."""
    roles, responses, chances = rows.sample.table.roles, rows.target.completed(rows.y, 0), {}
    for name in rows.names:
        is_year = roles[name] == Role.NUMBER and _YEAR.fullmatch(name.strip().lower()) and rows.X[name].min() >= 1000
        if (is_year or roles[name] == Role.DATE) and not rows.X[name].hasnans and rows.X[name].nunique() > FOLDS:
            chances[Date(name, bool(_ORIGIN.search(name.lower().replace("_", " "))))] = _chance(rows.X[name], responses)
    drifting = [date for date, chance in chances.items() if chance < 0.01]
    return min(drifting, key=lambda date: (date.is_measurement, chances[date]), default=None)


def _chance(dates: pd.Series, responses: np.ndarray) -> float:
    """The p-value of the F test that the target is the same in all periods."""
    count = int(np.clip(len(dates) // 4, 2, PERIODS))
    periods = pd.qcut(dates.rank(method="min"), count, labels=False, duplicates="drop").to_numpy()
    frame, count = pd.DataFrame(responses).rank(), len(np.unique(periods))
    within = ((frame - frame.groupby(periods).transform("mean")) ** 2).to_numpy().sum()
    between = frame.var(ddof=0).sum() * len(frame) - within
    if count < 2 or not within:
        return float(count < 2)
    return float(fdtrc(count - 1, len(frame) - count, between / (count - 1) / (within / (len(frame) - count))))
