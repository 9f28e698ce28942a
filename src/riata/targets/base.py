"""What selectors, diagnostics, studies and reports may ask of a target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.agreement import Agreement
from riata.evaluation.assessment import Assessment
from riata.evaluation.cutoffs import Rule
from riata.evaluation.formatting import number
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Metrics, Predictions
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.linear.families.registry import family_named

# What a linear model needs besides its scores to predict, as arrays to save.
Baseline = Mapping[str, np.ndarray]
# Round predictions, and the scores that give them.
Marks = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """Which metrics and panels a report shows. The panels are those of `report.sections.scores.performance`."""

    verdict: tuple[str, ...]  # the metrics on top of a study
    compared: tuple[str, ...]  # in a comparison of selections, the easiest to read first
    plain: str  # the one that sentences quote
    distribution: str  # the panel of the target itself
    overview: tuple[str, ...]  # of every model that is looked at
    details: tuple[tuple[str, ...], ...]  # of the best model, row by row
    paired: tuple[str, ...] = ()  # drawn for a test set beside the cross-validation
    checks_hazards: bool = False


@dataclass(frozen=True)
class Link:
    """How a linear model's score is read. The sentences are in the current language."""

    score: str  # the equation's left side
    formulas: tuple[str, ...] = ()  # from the score to the prediction
    note: str = ""  # what the coefficients add up to
    outcomes: tuple[str, ...] = ()  # what a nomogram's last rulers show
    ratio_titles: tuple[str, ...] = ()  # of exp(coefficient), per unit and per standard deviation
    ratio_note: str = ""


@dataclass(frozen=True)
class Target(ABC):
    """A kind of thing to predict. `y` is always its coded values, and `predicted` a model's predictions of them."""

    name: str = "y"
    classes: tuple[Any, ...] = ()  # the labels that y indexes, if it is an index
    horizons: tuple[float, ...] = field(default=(), kw_only=True)  # the times that predictions are for, if any
    # The column by which y has been divided, and the weights multiplied. Models then predict a rate.
    exposure: str | None = field(default=None, kw_only=True)
    inputs: tuple[Any, ...] = field(default=(), kw_only=True, compare=False)  # the `Column`s that `expected` reads
    rule: Rule | None = field(default=None, kw_only=True)  # that chooses a cut-off, if the user gave one
    cutoff: float | None = field(default=None, kw_only=True)  # the one that it chose for a model

    task: ClassVar[str]
    family: ClassVar[str]  # of its linear models
    selector_task: ClassVar[str]  # what the selectors call it
    forest_kind: ClassVar[str] = "forest"  # of its saved forests
    metrics: ClassVar[Metrics]
    layout: ClassVar[Layout]
    # Whether the elastic net's mix, and ridge's grid, would depend on the units of y unless it were scaled.
    has_units: ClassVar[bool] = False
    # Whether y's values only name categories. Tests of association then count rows, and do not measure y.
    is_discrete: ClassVar[bool] = False
    # Whether a linear model has a `baseline` in place of an intercept.
    has_baseline: ClassVar[bool] = False
    # Whether it can be fitted a batch of rows at a time.
    streams: ClassVar[bool] = True
    # The share of its variation that one column must explain to be suspected of giving it away.
    giveaway: ClassVar[float]
    # The steepest slope for `calibrated`. Above 1, a forest could predict a number beyond any that it has seen.
    # With None, forests are not calibrated.
    boldest_calibration: ClassVar[float | None] = 1.0
    # The least `skill` that is called "very well", "well" and "moderately well".
    grades: ClassVar[tuple[float, float, float]] = (0.8, 0.6, 0.3)
    papers: ClassVar[tuple[str, ...]] = ()
    loss_name: ClassVar[Message]  # of what tunes a penalty
    linear_models: ClassVar[Message]
    association_note: ClassVar[Message]
    null_model: ClassVar[Message] = Message("Uses no columns: the share of each class, or the mean.")
    separation: ClassVar[Message] = Message(
        "Columns with no penalty separate the classes perfectly in some of the rows, so their "
        "coefficients would be infinite."
    )
    no_cutoff: ClassVar[Message] = Message(
        "--threshold is a cut-off on the probability of one of two classes. For this target, first make a column of "
        "two classes."
    )
    forest_statement: ClassVar[Message] = Message(
        "Its leaf size and its number of columns per split were tuned, and its predictions calibrated, "
        "out of bag, or on the inner folds where rows were grouped or ordered in time."
    )
    forest_papers: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, column: Any) -> Self:
        """From a table's `TargetColumn`."""
        return cls(column.name, tuple(column.classes))

    def for_rows(self, y: np.ndarray, horizons: Sequence[float] = ()) -> Self:
        """Ready for a study of these rows, at the user's horizons if there are any."""
        return self.at_horizons(horizons) if horizons else self

    def at_horizons(self, horizons: Sequence[float]) -> Self:
        """The same for predictions at other times."""
        raise InputError(Message("--horizon is for a survival target, whose follow-up time --duration names."))

    def for_cases(self, y: np.ndarray, weights: np.ndarray) -> Self:
        """Once it is known what each row counts for."""
        return self

    def with_rule(self, rule: Rule) -> Self:
        """The same with the user's cut-off."""
        raise InputError(self.no_cutoff)

    def settled(self, scorer: Scorer, predictions: Predictions, rows: np.ndarray | None = None) -> Self:
        """With the `cutoff` that its rule takes from a model's held-out predictions of these rows, or of all."""
        return self

    def at_cutoffs(self) -> Sequence[Self]:
        """The same with each rule that a report shows, the main one first."""
        return ()

    def facts(self) -> dict[str, Any]:
        """What a saved model and results.json say of it, besides its task, its name and its classes."""
        return {}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        """From all of those."""
        return cls(str(description["target"]), tuple(description["classes"]))

    @property
    def columns(self) -> list[str]:
        """The table's columns that make up y."""
        return [self.name]

    @property
    def positive(self) -> Any:
        """The class to detect, if there is one."""
        return None

    @property
    def outputs(self) -> int:
        """The scores that a linear model gives each row. A single one can be said to rise or fall."""
        return 1

    @property
    def suits_classes(self) -> bool:
        """Whether it has as many `classes` as its kind should."""
        return not self.classes

    # Fitting

    @abstractmethod
    def forest(self, n_estimators: int, **parameters: Any) -> Any:
        """An unfitted forest."""

    @abstractmethod
    def unpenalized(self) -> Any:
        """An unfitted regression with no penalty."""

    @abstractmethod
    def ridge(self) -> Any:
        """An unfitted regression with a light ridge penalty."""

    @abstractmethod
    def null_estimator(self) -> Any:
        """An unfitted estimator that ignores the columns."""

    def squared_errors(self, estimator: Any, X: Any, labelled: np.ndarray) -> np.ndarray:
        """For each row, of any scikit-learn estimator that was fitted to `labelled` values."""
        return np.asarray((estimator.predict(X) - labelled) ** 2)

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """For each row, the stratum from 0 that folds spread evenly, and that every training fold must hold."""

    def penalty_unit(self, y: Any, weights: np.ndarray | None) -> float:
        """What a fixed ridge penalty is multiplied by, to shrink alike whatever the units of y."""
        return 1.0

    def responses(self, y: np.ndarray) -> np.ndarray:
        """Rows × `outputs` numbers that stand for y in least squares."""
        return y[:, None].astype(np.float64)

    def completed(self, y: np.ndarray, seed: int | None) -> np.ndarray:
        """Like `responses`, but its whole distribution, and not only its mean, is free of an unrelated column."""
        return self.responses(y)

    def parts(self, y: np.ndarray) -> list[np.ndarray]:
        """Matrices like `responses`, any of which would give the target away."""
        return [self.responses(y)]

    def events(self, y: np.ndarray) -> np.ndarray:
        """The rows whose outcome is known in full."""
        return np.ones(len(y), bool)

    def residuals(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Rows × `outputs`: how the loss falls along each score, from the means that a path predicts."""
        return self.responses(y) - predicted.reshape(len(y), -1)

    @abstractmethod
    def null_prediction(self, y: np.ndarray, weights: np.ndarray | None = None) -> Any:
        """What a model with no columns predicts for a row."""

    @abstractmethod
    def score_of(self, prediction: Any) -> np.ndarray:
        """The `outputs` scores with which a linear model makes this prediction for a row."""

    def baseline(self, y: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> Baseline:
        """From the training rows and their scores."""
        return {}

    def read_baseline(self, arrays: Baseline) -> Baseline:
        """From a saved model's arrays. Raises KeyError or ValueError if they are damaged."""
        return {}

    def from_scores(self, family: str, scores: np.ndarray, baseline: Baseline) -> np.ndarray:
        """A linear model's predictions, from rows × `outputs`."""
        return family_named(family).predict(scores)

    # Other libraries' estimators

    @abstractmethod
    def boosting(self, **parameters: Any) -> Any:
        """Unfitted, with the parameters and the `fit` of scikit-learn's histogram boosting."""

    def comparable(self, estimator: Any) -> Any:
        """A user's estimator, made to suit `from_estimator`. Raises InputError if it is for another kind of target."""
        from sklearn.base import is_classifier

        if is_classifier(estimator) != self.is_discrete:
            raise self._unsuited(estimator)
        return estimator

    def _unsuited(self, estimator: Any) -> InputError:
        return InputError(
            Message(
                "{name} cannot be compared, as it does not predict this kind of target ({task}). Give a classifier for "
                "classes, a regressor for numbers and counts, or an estimator of survival curves.",
                name=type(estimator).__name__,
                task=self.task,
            )
        )

    def for_estimator(self, y: Any, weights: np.ndarray | None) -> tuple[Any, np.ndarray | None]:
        """The y and the weights that it is fitted to."""
        return y, weights

    def from_estimator(self, estimator: Any, X: np.ndarray) -> np.ndarray:
        """Its predictions."""
        return np.ravel(estimator.predict(X)).astype(np.float64)

    # Tuning a forest, whose leaves average to `means`, rows × values

    @abstractmethod
    def columns_per_split(self, columns: int) -> int:
        """The usual number."""

    def out_of_bag(self, forest: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The means of a forest that was fitted to these rows, each from the trees that never saw it."""
        return self.for_all_classes(forest._out_of_bag_means(X, y, weights), getattr(forest, "classes_", None))

    def forest_error(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> float:
        """An error that few trees raise only by their variance."""
        return float(np.average(((means[:, -self.outputs :] - self.responses(y)) ** 2).sum(axis=1), weights=weights))

    def calibrated(self, predicted: np.ndarray, center: Any, slope: float) -> np.ndarray:
        """Predictions moved from the null prediction `center` by `slope` times as far."""
        return np.asarray(center + slope * (predicted - center))

    # Describing

    def outcome_groups(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The groups by which a paper's first table is split, if any: an index for each row, and their names."""
        return y, [f"{self.name} = {label}" for label in self.classes]

    @abstractmethod
    def association(self, numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How closely each column goes with y, up to 1 in size, in the rows where it has a value."""

    @abstractmethod
    def explained_by_levels(self, levels: np.ndarray, y: np.ndarray) -> float:
        """The square of that association, for a category whose `levels` are numbered from 0 without a gap."""

    @abstractmethod
    def explained_by_order(self, numbers: np.ndarray, ranks: np.ndarray, y: np.ndarray) -> np.ndarray:
        """1 for a column whose order settles y. `ranks` are centred, with 0 for a missing cell."""

    # Scoring

    @abstractmethod
    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        """The metrics, and what the panels of `layout` draw."""

    @abstractmethod
    def skill(self, scores: Mapping[str, Estimate]) -> float:
        """0 for guessing and 1 for perfection."""

    # Predicting

    def labelled(self, y: np.ndarray) -> np.ndarray:
        """As the user's table has it."""
        return y

    def as_given(self, y: np.ndarray) -> Any:
        """The same as a named series or frame."""
        return pd.Series(self.labelled(y), name=self.name)

    def observed(self, y: np.ndarray) -> dict[str, np.ndarray]:
        """The same as columns of a report's table, by title."""
        return {tr("Observed"): self.labelled(y)}

    def described(self, y: np.ndarray) -> dict[str, Any]:
        """The same as columns of a table that describes the rows, by their own names."""
        return {self.name: y}

    def expected(self, predicted: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        """A model's predictions for these new rows, times any exposure."""
        return predicted

    def decided(self, predicted: np.ndarray) -> np.ndarray:
        """The one value of y that each prediction comes to."""
        return predicted

    def probabilities(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """By class."""
        return {}

    def curves(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        """The chances of no event, by horizon."""
        return {}

    def baseline_survival(self, baseline: Baseline) -> dict[str, float]:
        """The same for a score of 0."""
        return {}

    def from_forest(self, means: np.ndarray, trees: int, even_votes: float) -> np.ndarray:
        """The predictions of a forest whose leaves average to `means`, rows × values."""
        return means[:, 0]

    def for_all_classes(self, predicted: np.ndarray, present: np.ndarray | None) -> np.ndarray:
        """The predictions of a model whose training rows held only the classes `present`."""
        return predicted

    # Wording, in the current language

    @abstractmethod
    def link(self, baseline: Baseline | None = None) -> Link: ...

    def nomogram_marks(self, low: float, high: float, baseline: Baseline) -> list[Marks]:
        """For each of the link's outcomes, and scores from `low` to `high`. Only for a single output."""
        raise NotImplementedError

    def direction(self, names: str, rising: bool) -> str:
        """A sentence on what higher values of these columns go with. Only for a single output."""
        raise NotImplementedError

    def turn(self, name: str, peak: bool) -> str:
        """A sentence on a column along which the target rises and then falls, or the reverse."""
        raise NotImplementedError

    def positive_note(self) -> str:
        """What is detected, in a few words, if anything is."""
        return "" if self.positive is None else tr("Positive class: {label}", label=self.positive)

    @abstractmethod
    def tile_name(self, metric: str) -> str | None:
        """A plainer name for a metric of `layout.verdict`, if it has one."""

    @abstractmethod
    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        """A sentence that sets a model beside the baseline, from the metrics as they are written."""

    @abstractmethod
    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        """Further sentences on a model that beats the baseline."""

    @abstractmethod
    def expectation(self, interval: str) -> str:
        """A sentence with the interval of `layout.plain`."""

    def on_average(self, agreement: Agreement) -> str:
        """A clause that sets the mean prediction beside the mean outcome."""
        means = {"predicted": number(agreement.predicted), "observed": number(agreement.observed)}
        return tr("it predicts {predicted} on average, where {observed} was observed", **means)

    def calibration_note(self) -> str:
        """What is particular to its calibration slope and intercept."""
        return ""

    def cutoff_notes(self) -> list[Message]:
        """On the `cutoff` of a saved model, if it has one."""
        return []

    def score_note(self) -> str:
        """What a table of scores must add."""
        return ""

    def data_methods(self, y: np.ndarray) -> Iterator[str]:
        """For the methods paragraph: the target itself."""
        return iter(())

    def scoring_methods(self) -> Iterator[str]:
        """For the methods paragraph: what is particular to its scores."""
        return iter(())


def centered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column less its mean, with 0 for a missing cell; and which cells are present."""
    present = ~np.isnan(numbers)
    return np.where(present, numbers - np.nansum(numbers, axis=0) / np.maximum(present.sum(axis=0), 1), 0), present


def round_marks(low: float, high: float) -> np.ndarray:
    """A few round numbers that span low to high."""
    if not high > low:
        return np.array([low])
    steps = 10 ** np.floor(np.log10((high - low) / 8)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(steps >= (high - low) / 8)]
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1) + 0.0


def marks_inside(low: float, high: float) -> np.ndarray:
    marks = round_marks(low, high)
    return marks[(marks >= low) & (marks <= high)]
