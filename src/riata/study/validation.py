"""Nested cross-validation: every model is built afresh in each training fold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np

from riata.errors import InputError
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.report.results import Method
from riata.runtime.threads import lazy
from riata.study.learners.base import Fitted, Learner, NoEstimate
from riata.study.learners.linear import Baseline
from riata.study.learners.recent import RECENT
from riata.study.progress import Progress
from riata.study.rows.base import Plan, Rows, Training
from riata.study.storage.model import Model

SomeRows = TypeVar("SomeRows", bound=Rows)
# Applies a function to each item, anywhere, and returns the results in order. It calls the third argument after each.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any], Callable[[], None]], list[Any]]
BASELINE = Baseline.name
# Fitted models are kept for held-out importance until their folds hold this many training rows in all.
KEPT_ROWS = 12_000


@dataclass(frozen=True)
class Outcome:
    """What one split gives, by model. `tested` is what the rows' scorer needs to know of it."""

    predictions: dict[str, np.ndarray]
    used: dict[str, np.ndarray]
    fits: dict[str, Fitted]
    skipped: dict[str, Message]
    tested: Any


@dataclass(frozen=True)
class Validation(Generic[SomeRows]):
    """`names` are the models that have an estimate in every split, and `fits` are theirs on all rows.

    The `yardsticks` have estimates and fits too, but must not be chosen.
    """

    rows: SomeRows
    plan: Plan
    seed: int
    methods: dict[str, Method]  # of the skipped models and the baseline too
    names: list[str]
    yardsticks: list[str]
    skipped: dict[str, Message]
    training: Training  # all rows
    fits: dict[str, Fitted]
    folds: list[Outcome]
    holdout: Outcome | None

    @lazy
    def scorer(self) -> Scorer:
        return self.rows.scorer([fold.tested for fold in self.folds], self.seed)

    def predictions(self, name: str) -> list[np.ndarray]:
        return [fold.predictions[name] for fold in self.folds]

    def model(self, name: str) -> Model:
        fit, target = self.fits[name], self.rows.target
        target = target.settled(self.scorer, self.predictions(name)) if target.rule else target
        model = Model.of(name, target, self.rows.sample.schema, fit.encoder, fit.predictor)
        return replace(model, labels=self.methods[name].label.translations())

    def frequency(self, name: str) -> np.ndarray:
        """For each column, the share of folds in which the model used it."""
        return np.mean([fold.used[name] for fold in self.folds], axis=0)


def validate(
    rows: SomeRows, plan: Plan, learners: Sequence[Learner], seed: int, progress: Progress, mapper: Mapper
) -> Validation[SomeRows]:
    splits = [*plan.outer, *([plan.holdout] if plan.holdout else [])]
    stage, steps = tr("Fitting and validating the models"), count()

    def step() -> None:
        progress(stage, next(steps), len(splits) + 1)

    step()
    training, run = rows.training(plan.final), mapper if rows.parallel_splits else _in_turn
    per_repeat, rivals = plan.folds, [Baseline(), *RECENT * bool(rows.structure.time)]
    kept = min(max(1, KEPT_ROWS // max(1, (per_repeat - 1) * training.size)), plan.repeats) * per_repeat
    jobs = [(split, index < kept) for index, split in enumerate(splits)]
    if plan.scheme == "nested" and plan.repeats == 1 and rows.parallel_splits:
        # So few folds would leave cores idle while the final fits are made.
        (fits, skipped), *outcomes = run(partial(_run_job, rows, rivals, learners), [(plan.final, None), *jobs], step)
    else:
        # The final fits come first: a model that has no estimate on all rows need not be tried in every fold.
        fits, skipped = _fit_all(training, learners)
        step()
        remaining = [learner for learner in learners if learner.name in fits]
        if plan.scheme != "nested":
            remaining = [learner.tuned_as(fits[learner.name]) for learner in remaining]
        outcomes = run(partial(_run_job, rows, rivals, remaining), jobs, step)
    for outcome in outcomes:
        skipped = outcome.skipped | skipped
    methods = {learner.name: learner.describe(rows.target, training.study_size) for learner in (*learners, Baseline())}
    scored = [learner.name for learner in learners if learner.name not in skipped]
    names = [name for name in scored if not methods[name].yardstick]
    if not names:
        name = learners[0].name
        raise InputError(Message("{name}: {reason} Add another model to --models.", name=name, reason=skipped[name]))
    return Validation(
        rows=rows,
        plan=plan,
        seed=seed,
        methods=methods,
        names=names,
        yardsticks=[name for name in scored if name not in names],
        skipped={learner.name: skipped[learner.name] for learner in learners if learner.name in skipped},
        training=training,
        fits=fits,
        folds=outcomes[: len(plan.outer)],
        holdout=outcomes[-1] if plan.holdout else None,
    )


def _in_turn(function: Callable[[Any], Any], items: Iterable[Any], done: Callable[[], None]) -> list[Any]:
    results = []
    for item in items:
        results.append(function(item))
        done()
    return results


def _run_job(rows: Rows, rivals: Sequence[Learner], learners: Sequence[Learner], job: tuple[Any, bool | None]) -> Any:
    """A split, and whether to hand back its fitted models with its `Outcome`; or with None, the final fits alone."""
    split, keep = job
    if keep is None:
        return _fit_all(rows.training(split), learners)
    fits, skipped = _fit_all(rows.training(split), [*rivals, *learners])
    predictions, tested = rows.predict(split, fits)
    used = {name: fit.chosen for name, fit in fits.items()}
    light = {name: replace(fit, tuning=None, selector=None) for name, fit in fits.items() if keep}
    return Outcome(predictions, used, light, skipped, tested)


def _fit_all(training: Training, learners: Sequence[Learner]) -> tuple[dict[str, Fitted], dict[str, Message]]:
    fits, skipped = {}, {}
    for learner in learners:
        try:
            fits[learner.name] = (learner if training.varies else Baseline()).fit(training)
        except NoEstimate as reason:
            skipped[learner.name] = reason.args[0]
    return fits, skipped
