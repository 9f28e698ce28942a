"""From the validated models to the results that a report shows."""

from __future__ import annotations

import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from riata import __version__
from riata.diagnostics import Diagnosis, diagnose
from riata.errors import InputError
from riata.evaluation.scoring import RESAMPLES
from riata.report.results import Design, Equation, Finding, ModelResult, Results
from riata.runtime.threads import parallel_map
from riata.study.conclusions.additive import describe_additive
from riata.study.conclusions.choice import choose
from riata.study.conclusions.description import describe
from riata.study.conclusions.effects import separations, study_effects
from riata.study.conclusions.equation import make_equation, make_nomogram, make_trace
from riata.study.conclusions.explanation import explain_best
from riata.study.conclusions.external import assess_test, compare_test, operating_points
from riata.study.conclusions.hazards import check_proportional
from riata.study.conclusions.importance import find_answer
from riata.study.conclusions.plain_model import plain_models
from riata.study.learners.forest import tree_count
from riata.study.rows.table import TableRows
from riata.study.validation import BASELINE, Validation

MOST_PRINTED = 40


def conclude_study(
    validation: Validation[TableRows], findings: list[Finding], select: str, references: dict[str, Any]
) -> Results:
    rows, scorer, methods, external = validation.rows, validation.scorer, validation.methods, validation.plan.external
    distinct = [name for name in validation.names if validation.fits[name].same_as not in validation.names]
    choice, tested = choose(validation, distinct), assess_test(validation)
    best = choice.name

    def result(name: str) -> ModelResult:
        own, shares, fit = validation.predictions(name), validation.frequency(name), validation.fits.get(name)
        often = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares) * methods[name].selects]
        return ModelResult(
            name=name,
            validated=rows.target.assess(scorer, own),
            holdout=tested.get(name),
            selects=methods[name].selects,
            selected=rows.names[fit.ranked].tolist() if fit else [],
            frequency=dict(zip(rows.names[often], shares[often].tolist(), strict=True)),
            settings=fit.settings if fit else {},
            versus_baseline=None if name == BASELINE else scorer.compare(own, validation.predictions(BASELINE)),
            versus_best=None if name == best else scorer.compare(own, validation.predictions(best)),
        )

    scored = [*validation.names, *validation.yardsticks, BASELINE]
    told = [*findings, *separations(validation), *(external.findings if external else [])]
    jobs: list[Callable[[], Any]] = [partial(describe, rows, told), *(partial(result, name) for name in scored)]
    data, *found = parallel_map(lambda job: job(), jobs)
    results = dict(zip(scored, found, strict=True))
    models = {name: results[name] for name in validation.names}
    diagnosis = _collinearity(rows)
    answer = find_answer(validation, best, diagnosis, choice.beats_baseline)
    equation = _equation(validation, models, best)
    effects = study_effects(validation, best, references, findings)
    return Results(
        data=data,
        design=_design(validation, select),
        metric=rows.target.metrics.loss,
        methods=methods,
        models=models,
        yardsticks={name: results[name] for name in validation.yardsticks},
        baseline=results[BASELINE],
        skipped=validation.skipped,
        best=best,
        headline=choice.metrics,
        gain=choice.gain,
        beats_baseline=choice.beats_baseline,
        evidence=choice.evidence,
        as_good=[name for name, model in models.items() if model.versus_best and model.versus_best.low <= 0],
        selector=answer.selector,
        ranking=answer.ranking,
        key_columns=list(answer.shapes),
        shapes=answer.shapes,
        cancelling=answer.cancelling,
        importance=answer.importance,
        explained=explain_best(validation, best, list(answer.shapes)),
        equation=equation,
        additive=describe_additive(validation),
        plain_models=plain_models(validation, best, equation),
        effects=effects,
        refit=check_proportional(validation, effects.model if effects else best),
        traces={name: make_trace(tuning) for name in models if (tuning := validation.fits[name].tuning)},
        collinearity=diagnosis,
        versions=_versions(),
        cutoffs=operating_points(validation, best),
        external=compare_test(validation, choice, tested),
        about=[],
        glossary={},
    )


def _equation(validation: Validation[TableRows], models: dict[str, ModelResult], best: str) -> Equation | None:
    """Of the best linear model. Where that is too long to print or to draw, a shorter one that is as good stands in."""
    rows, fits = validation.rows, validation.fits
    linear = [name for name in models if validation.methods[name].linear]
    linear.sort(key=lambda name: (name != best, models[name].validated.metrics[rows.target.metrics.loss].estimate))
    if not linear:
        return None
    as_good = [linear[0], *(name for name in linear[1:] if (gap := models[name].versus_best) and gap.low <= 0)]
    name = next((name for name in as_good if fits[name].used.sum() <= MOST_PRINTED), linear[0])
    nomograms = (make_nomogram(other, fits[other], rows) for other in dict.fromkeys([name, *as_good]))
    return make_equation(name, fits[name], rows, next(filter(None, nomograms), None))


def _collinearity(rows: TableRows) -> Diagnosis | None:
    """With the target, so that the advice keeps the stronger of two columns that repeat each other."""
    y = rows.target.as_given(rows.y)
    with suppress(InputError):
        return diagnose(rows.limited, y, compare=False) if len(rows.names) > 1 else None
    return None


def _design(validation: Validation[TableRows], select: str) -> Design:
    rows, plan, structure, external = (
        validation.rows,
        validation.plan,
        validation.rows.structure,
        validation.plan.external,
    )
    shuffled = "stratified" if rows.splitter.strata.any() else "shuffled"
    external_rows = len(external.rows) if external else 0
    return Design(
        scheme="forward" if structure.time else "grouped" if structure.group else shuffled,
        folds=plan.folds,
        repeats=plan.repeats,
        inner_folds=max(len(split.inner) for split in plan.outer),
        seed=validation.seed,
        rows=len(rows.y),
        trees=tree_count(len(rows.y)),
        group=structure.group,
        time=structure.time,
        weight=structure.weight,
        frequency=structure.frequency,
        group_count=int(rows.splitter.groups.max() + 1) if structure.group else None,
        duplicates=rows.copies,
        keep=rows.names[rows.forced].tolist(),
        select=select,
        holdout="split" if plan.holdout else "file" if external_rows else None,
        holdout_rows=len(plan.holdout.test) if plan.holdout else external_rows,
        holdout_source=(external.data.table.source or "") if external else "",
        resamples=RESAMPLES,
    )


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("NumPy", "SciPy", "Numba", "pandas", "scikit-learn")}
    return {"riata": __version__, "Python": platform.python_version(), **libraries}
