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
    coefficient: Estimate  # per 1, on the linear predictor's scale
    std_error: float  # the coefficient's
    p_value: float
    p_adjusted: float  # for the false discovery rate among all the terms that were tried
    unit: float  # the round step of a number that `reported` is for
    reported: Estimate  # the same as `Effects.measure`


@dataclass(frozen=True)
class EmptyCell:
    """Levels by column, whose `rows` have none of the class `outcome`, or with None no event."""

    levels: dict[str, str]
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

    effects: list[Effect]  # of all terms, or after double selection only of the selected columns
    level: float  # of their intervals: above 0.95 if they are only some of those tried
    leading: list[Effect]  # the few for one figure: all, or else the clearest, by p-value
    leading_level: float  # of their own intervals, likewise
    measure: str  # "difference", "odds_ratio", "rate_ratio" or "hazard_ratio"
    base_class: str | None  # of two or more classes, the one that the odds are against
    other_class: str | None  # of two
    ordinary: bool  # one regression on all columns; if not, double selection
    tried: int  # terms, times the classes that are compared
    rows: int
    events: int  # what the rule of five to a term counts
    variance: Variance
    dispersion: float  # the residual variance, or a count's over its mean
    clusters: int | None
    weighted: bool
    imputations: int  # 0 if no cell was missing
    firth: bool  # whether any estimate has Firth's correction
    rescaling: float  # on the log scale: how far the limits were moved for the choice of controls
    separation: Separation | None
    dependent: dict[str, list[str]]  # the terms that others determine, each with those; none for a constant

    @property
    def method(self) -> str:
        return "ordinary" if self.ordinary else "double_selection"

    @property
    def are_ratios(self) -> bool:
        return self.measure != "difference"


@dataclass(frozen=True)
class StudyEffects:
    fitted: Effects
    model: str  # the one whose columns count as selected
    tested: Effects | None  # of the leading columns alone, in a separate test table
