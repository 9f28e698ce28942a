"""What a study found: everything that its report shows, ready to draw.

A *column* is a column of the user's table. A *term* is a column after encoding, such as one level of a category.
In a two-class study the positive class is `classes[1]`. NaN stands for a number that cannot be estimated.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

import numpy as np

from riata.evaluation.assessment import Assessment
from riata.evaluation.cutoffs import OperatingPoint
from riata.evaluation.external import External
from riata.evaluation.intervals import Difference, Estimate
from riata.evaluation.survival.hazards import ChiSquare, HazardCheck
from riata.evaluation.table_one import TableOne
from riata.inference.results import StudyEffects
from riata.language import Message
from riata.report.explained import Explained
from riata.report.plain_model import PlainModel
from riata.report.units import Units
from riata.targets import Target
from riata.targets.base import Baseline
from riata.terms.limits import Limit

if TYPE_CHECKING:
    from riata.diagnostics import Diagnosis


@dataclass(frozen=True)
class Finding:
    """One result of the audit. A warning casts doubt on the scores, and belongs beside the verdict too."""

    kind: str
    message: Message
    warning: bool = False
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    """The values of a numeric column in some of the rows."""

    mean: float
    sd: float
    median: float
    lower_quartile: float
    upper_quartile: float


@dataclass(frozen=True)
class Column:
    """A column that the models could use.

    A numeric column has `summaries`: all rows first, then each class. A categorical column has `levels` and `counts`
    (levels × the same groups). `association` is the correlation with a numeric target, or else the correlation ratio
    (Cramér's V between two categories); it describes all rows, and no model sees it.
    """

    name: str
    categorical: bool
    missing: int
    association: float
    summaries: list[Summary]
    levels: list[str]
    counts: np.ndarray


@dataclass(frozen=True)
class Data:
    """The table as it was analysed."""

    source: str  # the file's name; empty for a data frame
    target: str
    kind: Target
    classes: list[str]  # empty for regression
    class_counts: list[int]
    y: np.ndarray  # for each row: the number, the index into `classes`, or the times and the event
    lines: np.ndarray  # for each row: its line in the file, or its position in the frame from 1
    columns: list[Column]  # in the table's order; there may be 20,000
    notes: list[Message]  # how the file was read, and which rows and columns were left out
    findings: list[Finding]
    # Up to 30 numeric columns, those most associated with the target, in the table's order: for violins and heatmap.
    shown: list[str]
    standardized: np.ndarray  # rows × shown, NaN where missing
    correlation: np.ndarray  # shown × shown
    table_one: TableOne
    units: Units

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def task(self) -> str:
        return self.kind.task

    @property
    def positive_class(self) -> str | None:
        return self.kind.positive


@dataclass(frozen=True)
class Design:
    """How the models were validated."""

    scheme: str  # "stratified", "shuffled", "grouped" or "forward"
    folds: int
    repeats: int
    inner_folds: int
    seed: int
    rows: int  # cross-validated, and used by the final fits; a held-out split is one more fit of each model
    trees: int
    group: str | None  # the columns named by --group, --time, --weight and --frequency, or guessed
    time: str | None
    weight: str | None
    frequency: str | None
    group_count: int | None
    duplicates: int  # rows that repeat an earlier one, and stay in its fold
    keep: list[str]  # columns forced into every model
    select: str  # how `lasso_forest` picks its columns; "lasso" unless --select says otherwise
    holdout: Literal["split", "file"] | None
    holdout_rows: int
    holdout_source: str  # the name of the --test file
    resamples: int  # of the bootstrap that corrects the best model's score
    level: float = 0.95


@dataclass(frozen=True)
class Method:
    """What a report says of a way of fitting. Each learner describes itself in one."""

    label: Message
    meaning: Message
    selects: bool = False  # whether it can leave columns out
    precedence: int = 0  # of the models that select, the report shows the selection of the highest
    linear: bool = False  # whether it can be written as an equation
    yardstick: bool = False  # whether it is only scored, and never chosen or saved
    shrinks: bool = False
    tuned: bool = False  # whether inner folds choose a penalty
    path_caption: Message | None = None
    fixed_alpha: float | None = None  # the penalty, if the user gave it
    selection: Method | None = None  # the step that picks its columns, if that comes first
    statements: tuple[Message, ...] = ()  # for the methods paragraph
    penalty_citations: tuple[str, ...] = ()
    papers: tuple[str, ...] = ()


# A lead worth knowing of, as a share of the baseline's loss. For RMSE it is an R² of about 0.1.
USEFUL_GAIN = 0.05


class Evidence(StrEnum):
    """What a validation shows of the columns."""

    LEAD = "lead"  # they predict better than the baseline
    NONE = "none"  # any lead is surely slight
    INCONCLUSIVE = "inconclusive"  # the rows are too few to tell
    DRIFT = "drift"  # forward in time, they do not beat repeating the last known value


@dataclass(frozen=True)
class Choice:
    """One of several models. Its `metrics`, and its `gain` on the baseline, allow for its having been chosen."""

    name: str
    metrics: dict[str, Estimate]
    gain: Difference
    evidence: Evidence

    @property
    def beats_baseline(self) -> bool:
        return self.evidence == Evidence.LEAD


@dataclass(frozen=True)
class ModelResult:
    """One candidate, named as in `--models`; or `baseline`, which uses no columns."""

    name: str
    validated: Assessment  # by cross-validation
    holdout: Assessment | None  # on the held-out split or the --test file
    selects: bool  # whether it can leave columns out
    selected: list[str]  # the columns of the final fit, strongest first
    frequency: dict[str, float]  # the share of folds that used each column, highest first; empty unless it selects
    settings: dict[str, float]  # of the final fit: alpha, l1_ratio, trees
    # On the primary metric, over the same folds. None for a model against itself.
    versus_baseline: Difference | None
    versus_best: Difference | None


@dataclass(frozen=True)
class Importance:
    """How much the primary metric worsens on held-out rows when `columns` are shuffled together."""

    columns: list[str]  # one column, or a cluster of near copies with the strongest first
    loss: Estimate


@dataclass(frozen=True)
class Ranked:
    """A column among those that matter most."""

    name: str
    selected: bool  # by the final fit of `Results.selector`
    frequency: float  # the share of folds in which that model selected it
    coefficient: float  # standardised, of its strongest term in that fit
    output: int | None  # of many classes, the one that the coefficient belongs to, if that is known
    direction: int  # 1 if it raises the target or the odds, -1 if it lowers them, and 0 if that cannot be said
    forest_importance: float  # in the forest on the selected columns, or else on all; NaN outside it
    twins: list[str]  # other columns that correlate with it beyond 0.9, and could stand in for it


@dataclass(frozen=True)
class Term:
    """A term of the equation. Each array has one entry, or with many classes one for each class."""

    name: str
    column: str
    level: str | None  # None for a numeric column
    coefficients: np.ndarray  # per unit
    standardized: np.ndarray  # per standard deviation
    odds_ratio: float | None  # of two classes, or a hazard ratio: per unit, and per standard deviation
    odds_ratio_per_sd: float | None


@dataclass(frozen=True)
class Axis:
    """A ruler of a nomogram: `labels[i]` is written at `points[i]`."""

    name: str
    labels: list[str]
    points: np.ndarray


@dataclass(frozen=True)
class Nomogram:
    """Each column's value earns 0 to 100 points, and each of `outcomes` turns their total into a prediction."""

    model: str  # not the equation's, if that has too many columns to draw
    axes: list[Axis]
    total: float  # the highest possible total
    outcomes: list[Axis]  # their points are totals; survival has one for each horizon

    @property
    def outcome(self) -> Axis:
        return self.outcomes[0]


@dataclass(frozen=True)
class Equation:
    """A linear model fitted on all training rows."""

    model: str
    intercepts: np.ndarray
    terms: list[Term]  # those that are not zero, strongest first; ridge may have thousands
    limits: dict[str, Limit]  # of the columns that had wild cells
    nomogram: Nomogram | None  # None for many classes, or for too many columns to draw
    baseline: Baseline


@dataclass(frozen=True)
class Curve:
    """What a column adds to the score, less its mean over the rows. A category has `levels`, and no `values`."""

    column: str
    bends: bool
    values: np.ndarray  # across the column's range
    levels: list[str]
    effects: np.ndarray  # values or levels × outputs
    rug: np.ndarray  # up to 100 quantiles of the column


@dataclass(frozen=True)
class AdditiveFit:
    """The additive model on all rows."""

    model: str
    curves: list[Curve]  # strongest first
    nomogram: Nomogram | None  # a curve that turns has several axes
    is_lasso: bool  # it has no curve, and the lasso is shown already


@dataclass(frozen=True)
class Hazards:
    """A Cox model with no penalty. `columns` are those of its terms."""

    columns: list[str]
    check: HazardCheck
    left_out: list[str]  # the terms that have no estimate

    @property
    def tests(self) -> dict[str, ChiSquare]:
        """Of proportional hazards, by column."""
        return dict(zip(dict.fromkeys(self.columns), self.check.tests, strict=True))


@dataclass(frozen=True)
class Refit:
    """Of a model's strongest `columns`, on all rows and on the --test file. Either is None without an estimate."""

    model: str
    columns: list[str]
    fitted: Hazards | None
    tested: Hazards | None


@dataclass(frozen=True)
class Trace:
    """Standardised coefficients along a penalty path, and the cross-validation that chose the penalty."""

    alphas: np.ndarray  # falling
    names: list[str]  # at most 200 terms, the strongest at `alpha_min` first
    coefficients: np.ndarray  # alphas × names; with many classes, each term's strongest class
    nonzero: np.ndarray  # for each alpha, counting all terms
    mean_loss: np.ndarray  # squared error or deviance
    se_loss: np.ndarray
    alpha_min: float
    alpha_1se: float


@dataclass(frozen=True)
class Results:
    """A whole study."""

    data: Data
    design: Design
    metric: str  # the primary metric, which chooses the best model
    methods: dict[str, Method]  # of every model, also the baseline and those that were skipped
    models: dict[str, ModelResult]  # in the order to show them; the baseline is not among them
    yardsticks: dict[str, ModelResult]  # of --compare: scored beside them, but never the best
    baseline: ModelResult
    skipped: dict[str, Message]  # models that have no estimate, with the reason
    best: str
    headline: dict[str, Estimate]  # the best model's metrics, corrected for its having been chosen
    gain: Difference  # the best model against the baseline, corrected likewise
    beats_baseline: bool  # if not, the verdict must say so, and name no column as mattering
    evidence: Evidence
    as_good: list[str]  # other models that cannot be told from the best
    selector: str | None  # the model whose selection `ranking` shows
    ranking: list[Ranked]  # the selected columns by standardised coefficient, then runners-up
    key_columns: list[str]  # at most five that the verdict can name; empty if none is dependable
    shapes: dict[str, str]  # of each: "rising", "falling", "peak", "valley" or "unclear"
    cancelling: list[tuple[str, str]]  # pairs that pull the best model opposite ways, each with a key column
    importance: list[Importance]  # for the best model, highest first; at most 30
    explained: Explained | None  # its Shapley values; None if it uses no column
    equation: Equation | None
    additive: AdditiveFit | None
    plain_models: dict[str, PlainModel]  # those that the page prints or calculates with
    effects: StudyEffects | None  # None if the columns were selected before the study
    refit: Refit | None  # in a survival study, to check proportional hazards
    traces: dict[str, Trace]  # for those of `lasso`, `elastic_net` and `ridge` that were run
    collinearity: Diagnosis | None
    versions: dict[str, str]  # riata, Python and the libraries
    cutoffs: list[OperatingPoint]  # of the best model, with --threshold or a rare class; the main one first
    external: External | None  # with a test set
    # The demo's own words: what the data are, and what each measurement means.
    about: list[Message]
    glossary: dict[str, Message]

    @property
    def scored(self) -> list[ModelResult]:
        """The models, the yardsticks and the baseline."""
        return [*self.models.values(), *self.yardsticks.values(), self.baseline]

    def label(self, model: str) -> str:
        return str(self.methods[model].label)
