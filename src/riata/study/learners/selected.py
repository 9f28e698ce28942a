"""A model on the columns that a selection keeps, with the selection made anew from each set of training rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from riata.language import Message
from riata.models.linear.paths import fit_path
from riata.report.results import Method
from riata.selection.methods import METHODS, make_selector
from riata.selection.pipeline import accepted
from riata.study.learners.base import Fitted, Learner
from riata.study.learners.linear import LASSO, Baseline, linear_fit
from riata.study.rows.base import Training
from riata.study.rows.table import TableTraining
from riata.targets import Target
from riata.terms.scales import Scales, penalty_options


@dataclass(frozen=True)
class Selected:
    """By column: whether it is kept, and its standardised coefficient if a linear model chose it."""

    support: np.ndarray
    coefficients: np.ndarray | None = None
    settings: dict[str, float] = field(default_factory=dict)
    selector: Any = None


class Selection(ABC):
    @abstractmethod
    def select(self, training: TableTraining) -> Selected: ...

    @abstractmethod
    def describe(self, target: Target, rows: int) -> Method:
        """The selection alone."""

    def before_forest(self, own: Method) -> tuple[Message, Message]:
        """The name and the meaning of a forest on its columns."""
        meaning = Message("A random forest on the columns that the method “{method}” selects.", method=own.label)
        return Message("Selection ({method}) + forest", method=own.label), meaning


@dataclass(frozen=True)
class TunedLasso(Selection):
    """Shares its fit with the lasso of the same rows. The `sparser` one is within a standard error of the best."""

    sparser: bool = False

    def select(self, training: TableTraining) -> Selected:
        lasso = LASSO.fit(training)
        if not (self.sparser and lasso.tuning):
            return Selected(lasso.used, lasso.coefficients, lasso.settings)
        curve, encoder = lasso.tuning.curve, training.encoder("indicators")
        terms, coefs = encoder.terms(), curve.path.coefs[curve.index_1se]
        standardized = Scales(terms, encoder.means_, curve.path.deviations, training.size).standardized(coefs)
        return Selected(terms.used(coefs) | training.forced, standardized, {"alpha": float(curve.alpha_1se)})

    def describe(self, target: Target, rows: int) -> Method:
        method, lasso = METHODS["lasso_1se" if self.sparser else "lasso"], LASSO.describe(target, rows)
        return replace(lasso, label=method.title, meaning=method.description, precedence=int(not self.sparser))

    def before_forest(self, own: Method) -> tuple[Message, Message]:
        if self.sparser:
            return super().before_forest(own)
        return Message("Lasso + forest"), Message("A random forest on the columns that a lasso selects.")


@dataclass(frozen=True)
class FixedLasso(Selection):
    alpha: float

    def select(self, training: TableTraining) -> Selected:
        (X, _, weights), encoder = training.matrix("indicators"), training.encoder("indicators")
        penalty = penalty_options(encoder.terms(), encoder.means_, training.forced, 1)
        responses = training.target.responses(training.y)[:, 0]
        path = fit_path(X, responses, alphas=[self.alpha], sample_weight=weights, **penalty)
        lasso = linear_fit(training, "indicators", path.intercepts[0], path.coefs[0], path.deviations)
        return Selected(lasso.used, lasso.coefficients, {"alpha": self.alpha})

    def describe(self, target: Target, rows: int) -> Method:
        statement = Message("A lasso with a fixed penalty α used squared loss, whatever the target.")
        return replace(LASSO.method, statements=(statement,), fixed_alpha=self.alpha, precedence=0)

    def before_forest(self, own: Method) -> tuple[Message, Message]:
        alpha = f"{self.alpha:.12g}"
        return Message("{model} (α = {alpha})", model=Message("Lasso + forest"), alpha=alpha), Message(
            "A random forest on the columns of a squared-loss lasso with its penalty fixed at {alpha}.", alpha=alpha
        )


@dataclass(frozen=True)
class BySelector(Selection):
    """One of `riata.selection.METHODS`. With `own_folds` it tunes as it would alone, unless time orders the rows."""

    method: str
    count: int | None = None
    own_folds: bool = False

    def select(self, training: TableTraining) -> Selected:
        return training.once(self, lambda: self._select(training))

    def _select(self, training: TableTraining) -> Selected:
        folds = {} if self.own_folds and training.splitter.time is None else {"cv": training.folds}
        selector = make_selector(
            self.method,
            task=training.target.selector_task,
            keep=list(training.names[training.forced]),
            random_state=training.seed,
            n_features=self.count,
            **folds,
        )
        extras = {"sample_weight": training.sample_weight, "groups": training.splitter.groups}
        selector.fit(training.encoder("indicators").limited(training.X), training.y, **accepted(selector, extras))
        return Selected(selector.get_support(), selector.coefficients(), selector=selector)

    def describe(self, target: Target, rows: int) -> Method:
        method, (statements, papers) = METHODS[self.method], _CREDITS.get(self.method, ((), ()))
        return Method(method.title, method.description, statements=statements, papers=papers)


@dataclass(frozen=True)
class Majority(Selection):
    voters: tuple[Selection, ...]

    def select(self, training: TableTraining) -> Selected:
        return Selected(np.mean([voter.select(training).support for voter in self.voters], axis=0) > 0.5)

    def describe(self, target: Target, rows: int) -> Method:
        meaning = Message(
            "Keeps the columns that most of these methods keep: {methods}.",
            methods=[voter.describe(target, rows).label for voter in self.voters],
        )
        return _joint(Message("Majority vote"), meaning, self.voters, target, rows)


@dataclass(frozen=True)
class Intersection(Selection):
    parts: tuple[Selection, ...]

    def select(self, training: TableTraining) -> Selected:
        found = [part.select(training) for part in self.parts]
        support = np.logical_and.reduce([own.support for own in found])
        return Selected(
            support, next((own.coefficients * support for own in found if own.coefficients is not None), None)
        )

    def describe(self, target: Target, rows: int) -> Method:
        labels = [part.describe(target, rows).label for part in self.parts]
        meaning = Message("Keeps the columns that all of these methods keep: {methods}.", methods=labels)
        label = reduce(lambda first, second: Message("{first} and {second}", first=first, second=second), labels)
        return _joint(label, meaning, self.parts, target, rows)


def _joint(label: Message, meaning: Message, parts: tuple[Selection, ...], target: Target, rows: int) -> Method:
    methods = [part.describe(target, rows) for part in parts]
    statements, papers = sum((own.statements for own in methods), ()), sum((own.papers for own in methods), ())
    return Method(label, meaning, statements=statements, papers=papers)


class Everything(Selection):
    def select(self, training: TableTraining) -> Selected:
        return Selected(np.ones(len(training.names), bool))

    def describe(self, target: Target, rows: int) -> Method:
        return Method(Message("All columns"), Message("Keeps every column."))


@dataclass(frozen=True)
class SelectThenLearn(Learner):
    name: str
    selection: Selection
    model: Learner
    asked: bool = False  # whether the user named the selection, which the report then shows

    def fit(self, training: Training) -> Fitted:
        assert isinstance(training, TableTraining), "selectors need the rows in memory"
        selected = self.selection.select(training)
        support = selected.support
        narrow = training.on_columns(support)
        model = self.model if support.any() and narrow.varies else Baseline()
        fitted = narrow.once(model.name, lambda: model.fit(narrow))

        def widened(values: np.ndarray, fill: float) -> np.ndarray:
            wide = np.full(len(support), fill, values.dtype)
            wide[support] = values
            return wide

        return replace(
            fitted,
            used=widened(fitted.used, False),
            strength=widened(fitted.strength, 0),
            coefficients=self.coefficients(selected, widened(fitted.coefficients, 0)),
            importances=widened(fitted.importances, np.nan),
            settings=selected.settings | fitted.settings,
            tuning=None,
            selection=support,
            selector=selected.selector,
        )

    def coefficients(self, selected: Selected, own: np.ndarray) -> np.ndarray:
        """Those that rank the columns: the selection's, or the model's `own`."""
        return np.full(len(own), np.nan) if selected.coefficients is None else selected.coefficients

    def describe(self, target: Target, rows: int) -> Method:
        own, model = self.selection.describe(target, rows), self.model.describe(target, rows)
        label, meaning = self.selection.before_forest(own)
        statements, papers = model.statements + own.statements, model.papers + own.papers
        found = replace(own, label=label, meaning=meaning, statements=statements, papers=papers)
        precedence = 3 if self.asked else own.precedence
        return replace(found, selects=True, linear=False, selection=own, precedence=precedence, path_caption=None)


_CREDITS = {
    "stability": (
        (
            Message(
                "Stability selection (Meinshausen and Bühlmann, 2010) used complementary pairs of half-samples "
                "(Shah and Samworth, 2013)."
            ),
        ),
        (
            "Meinshausen N, Bühlmann P (2010). Stability selection. "
            "Journal of the Royal Statistical Society B 72, 417–473.",
            "Shah RD, Samworth RJ (2013). Variable selection with error control: another look at stability selection. "
            "Journal of the Royal Statistical Society B 75, 55–80.",
        ),
    ),
    "forest": (
        (Message("Boruta (Kursa and Rudnicki, 2010) compared each column's importance with that of shuffled copies."),),
        (
            "Kursa MB, Rudnicki WR (2010). Feature selection with the Boruta package. "
            "Journal of Statistical Software 36(11), 1–13.",
        ),
    ),
}
