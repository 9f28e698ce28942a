"""What the verdict, the terminal and results.json say of a test set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from math import isnan
from typing import Any

from numpy import nan_to_num

from riata.evaluation.agreement import Agreement
from riata.evaluation.formatting import alike, fixed, interval
from riata.evaluation.metrics import CALIBRATION_LABELS
from riata.language import tr
from riata.report.names import listing, metric_name, running, written
from riata.report.results import Evidence, Results

# A standardised difference between cohorts that is commonly called a real imbalance.
IMBALANCE = 0.25


def external_result(results: Results) -> list[str]:
    """The best model's skill and calibration there."""
    tested, skill = results.models[results.best].holdout, results.data.kind.metrics.skill
    if not tested:
        return []
    keys = dict.fromkeys([skill, results.data.kind.layout.plain, *CALIBRATION_LABELS])
    known = [key for key, score in tested.metrics.items() if not isnan(score.estimate)]
    figures = [
        tr("{name} {value} ({range})", name=running(metric_name(key)), value=value, range=likely)
        for key in [key for key in keys if key in known] or known[:1]
        for value, likely in [written(key, tested.metrics[key])]
    ]
    if not figures:
        return []
    values = {"count": results.design.holdout_rows, "scores": figures}
    about = []
    if tested.agreement and results.data.kind.outputs > 1:
        about = [tr("That calibration is of “{label}”, the class where it is worst.", label=tested.agreement.about)]
    if results.design.holdout != "file":
        return [tr("On the held-out test set (n = {count:,}): {scores}.", **values), *about]
    lead = tr("There it did clearly beat a guess, which the cross-validation could not show.")
    result = tr("On the separate test table (n = {count:,}): {scores}.", **values)
    return [result, *about, *[lead] * leads_only_in_test(results)]


def leads_only_in_test(results: Results) -> bool:
    """Whether a separate table shows the lead over the baseline that the cross-validation left open."""
    if not (results.external and results.design.holdout == "file" and results.evidence == Evidence.INCONCLUSIVE):
        return False
    return bool(results.external.tested[results.baseline.name][results.metric].low > 0)


def external_cautions(results: Results) -> Iterator[str]:
    """Only of a separate table: a split of the same rows differs from them only by chance."""
    tested, external = results.models[results.best].holdout, results.external
    if not (tested and external and results.design.holdout == "file" and results.beats_baseline):
        return
    skill, loss = results.data.kind.metrics.skill, results.metric
    fallen = skill if external.is_worse else None
    if external.tested[results.baseline.name][loss].high < 0:
        fallen = fallen or loss
    if fallen:
        yield tr(
            "The best model did clearly worse on the separate test table, so its scores may not carry over: {metric} "
            "{after}, against {before} in cross-validation.",
            metric=running(metric_name(fallen)),
            after=written(fallen, tested.metrics[fallen])[0],
            before=written(fallen, results.headline[fallen])[0],
        )
    if tested.agreement and (faults := list(_faults(results, tested.agreement))):
        yield tr(
            "The best model is miscalibrated on the separate test table: {faults}. Recalibrate it before using its "
            "predictions there.",
            faults=faults[0] if len(faults) == 1 else tr("{first}; {second}", first=faults[0], second=faults[1]),
        )


def _faults(results: Results, agreement: Agreement) -> Iterator[str]:
    if agreement.is_shifted:
        yield results.data.kind.on_average(agreement)
    slope = {"value": alike(agreement.slope)[0], "range": interval(agreement.slope)}
    if agreement.is_tilted and agreement.slope.estimate < 1:
        yield tr("its predictions are too extreme (slope {value}, {range})", **slope)
    elif agreement.is_tilted:
        yield tr("its predictions are too cautious (slope {value}, {range})", **slope)


def external_certainty(results: Results) -> Iterator[str]:
    """The result, and what may explain it."""
    yield from external_result(results)
    if not (external := results.external) or results.design.holdout != "file":
        return
    if not any(external_cautions(results)) and not isnan(external.change.low):
        yield tr(
            "Against cross-validation, its {metric} changed by {value} ({range}).",
            metric=running(metric_name(results.data.kind.metrics.skill)),
            value=alike(external.change)[0],
            range=interval(external.change),
        )
    columns = sorted(external.cohorts.columns[external.outcome_columns :], key=lambda column: -nan_to_num(column.smd))
    differing = [
        tr("{value} ({detail})", value=column.name, detail=fixed(column.smd, 2))
        for column in columns
        if column.smd >= IMBALANCE and (column.comparison is None or column.comparison.p_value < 0.05 / len(columns))
    ]
    if differing:
        yield tr("By standardised difference, the two tables differ most in {names}.", names=listing(differing, 4))


def external_methods(results: Results) -> Iterator[str]:
    if results.external:
        yield tr(
            "Calibration was summarised by the slope of the outcome's regression on the linear predictor, and by the "
            "intercept with that slope fixed at 1. Models were compared on the test set by a paired bootstrap, and the "
            "cohorts by standardised mean differences."
        )


def external_entry(results: Results) -> dict[str, Any] | None:
    """For results.json."""
    external, tested = results.external, results.models[results.best].holdout
    if not (external and tested):
        return None
    agreement, metrics = tested.agreement, results.data.kind.metrics
    return {
        "change": {"metric": metrics.skill, **asdict(external.change)},
        "worse": external.is_worse,
        "miscalibrated": bool(agreement and (agreement.is_shifted or agreement.is_tilted)),
        "observed_mean": agreement and agreement.observed,
        "predicted_mean": agreement and agreement.predicted,
        "versus_best": {
            name: {key: asdict(own[key]) for key in (metrics.skill, metrics.loss)}
            for name, own in external.tested.items()
        },
        "smd": {column.name: column.smd for column in external.cohorts.columns},
    }
