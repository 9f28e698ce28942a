"""Effects with their intervals, and all that a report must say of how they were found."""

from __future__ import annotations

from dataclasses import dataclass

from riata.evaluation.intervals import Estimate
from riata.inference.variance import Variance


@dataclass(frozen=True)
class Effect:
    """Of one term. NaN stands for what cannot be estimated."""

    term: str
    column: str
    level: str | None  # None for a number
    reference: str | None  # the level that it is compared with
    outcome: str | None  # with many classes, the one that is compared with `Effects.base_class`
    coefficient: Estimate  # per 1, on the linear predictor's scale, with its 95% interval
    error: float  # the coefficient's standard error
    p_value: float
    p_adjusted: float  # for the false discovery rate among all the terms that were tried
    shown: bool  # whether it is among the selected, if there was a selection
    unit: float  # the round step of a number that `reported` is for
    reported: Estimate  # as `Effects.measure`, with its interval at `Effects.level` if it is shown, or else at 95%


@dataclass(frozen=True)
class EmptyCell:
    """A level whose `rows` have none of the class `outcome`, or with None no event."""

    column: str
    level: str
    outcome: str | None
    rows: int


@dataclass(frozen=True)
class Separation:
    """Why a fit needed Firth's correction: empty cells, or else `columns` that part the outcomes together."""

    cells: list[EmptyCell]
    columns: list[str]


@dataclass(frozen=True)
class Effects:
    """Each term's effect with the other columns held fixed, in the table's order."""

    effects: list[Effect]
    measure: str  # "difference", "odds_ratio", "rate_ratio" or "hazard_ratio"
    base_class: str | None  # of two or more classes, the one that the odds are against
    ordinary: bool  # one regression on all columns; if not, double selection
    tried: int  # terms, times the classes that are compared
    level: float  # of the shown intervals: above 0.95 if the shown were selected from those tried
    rows: int
    events: int  # what the rule of five to a term counts
    variance: Variance
    dispersion: float  # the residual variance, or a count's over its mean
    clusters: int | None
    weighted: bool
    imputations: int  # 0 if no cell was missing
    firth: bool  # whether any estimate has Firth's correction
    separation: Separation | None
    dependent: dict[str, list[str]]  # the terms that others determine, each with those; none for a constant

    @property
    def shown(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.shown]

    @property
    def selected(self) -> bool:
        """Whether the shown are only some of those tried."""
        return self.level > 0.95

    @property
    def are_ratios(self) -> bool:
        return self.measure != "difference"
