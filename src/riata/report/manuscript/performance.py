"""The results: who was studied, and how well the models predicted."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from riata.evaluation.cutoffs import FIXED
from riata.evaluation.formatting import MISSING, alike, fixed, interval, number, p_value, percent
from riata.evaluation.metrics import CALIBRATION_LABELS
from riata.language import tr
from riata.report.manuscript.draft import Draft, Part, Prompt, Table, cite
from riata.report.manuscript.outcomes import outcome
from riata.report.manuscript.panels import describe_panels
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import (
    abbreviations,
    all_of,
    bracketed,
    measure,
    score_cell,
    scores_were,
    tested,
    validation_name,
    with_interval,
)
from riata.report.names import paragraph, running, the_model
from riata.report.results import Evidence, ModelResult, Results
from riata.report.wording.cutoffs import SHARES

_OPTION = re.compile(r" ?[(（]--threshold [^)）]*[)）]")  # the page names it, and a paper would not


def write_population(draft: Draft, paper: Paper) -> None:
    data, design, described = paper.results.data, paper.results.design, outcome(paper.results.data)
    draft.heading(tr("Study population"))
    by_outcome = tr("Characteristics of the study population, by “{target}”.", target=data.target)
    table = paper.table(
        "table-one", by_outcome if data.table_one.groups else tr("Characteristics of the study population.")
    )
    curve = (
        paper.figure("target", described.figure, tr("The band is a 95% interval."), True) if described.figure else None
    )
    size = tr("The analysis included {rows:,} observations.", rows=data.rows)
    if design.group:
        size = tr(
            "The analysis included {rows:,} observations, in {count:,} clusters defined by “{name}”.",
            rows=data.rows,
            count=design.group_count,
            name=design.group,
        )
    draft.write(
        cite(size, table),
        cite(described.summary[0], curve),
        described.summary[1:],
        _gaps(paper.results),
        _collinearity(paper.results),
        Prompt(tr("Report how many were screened and excluded, preferably in a flow diagram."), "20a"),
        covers="20a 20b 21",
    )


def _gaps(results: Results) -> Iterator[str]:
    data = results.data
    if gaps := [column for column in data.columns if column.missing]:
        worst = max(gaps, key=lambda column: column.missing)
        values = {"name": worst.name, "cells": worst.missing, "share": percent(worst.missing / data.rows, 1)}
        if len(gaps) == 1:
            yield tr("Only {name} had missing values (n = {cells:,}, {share}).", **values)
        else:
            yield tr(
                "Values were missing for {count:,} predictors, most often for {name} (n = {cells:,}, {share}).",
                count=len(gaps),
                **values,
            )


def _collinearity(results: Results) -> Iterator[str]:
    if (found := results.collinearity) is None or found.severity == "unknown":
        return
    vifs = found.adjusted_vif.dropna()
    if found.severity == "wide":
        yield tr("There were too many predictors for the observations to allow variance inflation factors.")
    elif found.severity == "exact":
        yield tr("Some predictors were exact linear combinations of others.")
    elif high := int((vifs > 10).sum()):
        yield tr(
            "The variance inflation factor exceeded 10 for {count:,} of the {total:,} predictors (maximum {value}).",
            count=high,
            total=len(results.data.columns),
            value=number(vifs.max()),
        )
    elif len(vifs):
        yield tr("The largest variance inflation factor was {value}.", value=number(vifs.max()))


def against_baseline(results: Results) -> str:
    """What the evidence allows a paper to say."""
    if (
        results.gain.high - results.gain.low <= 1e-9 * results.headline[results.metric].estimate
        and not results.beats_baseline
    ):
        return tr("In every fold, the model performed the same as a baseline without predictors.")
    values = {"metric": running(measure(results.metric)), "difference": tested(results.gain)}
    gain = tr("The difference in {metric} from a baseline without predictors was {difference}", **values)
    if len(results.models) > 1:
        # The correction moves the interval without widening it, which cannot show that a model is worse.
        if results.gain.low > 0 and results.evidence == Evidence.NONE:
            return tr("After correction for its selection, the model was no better than a baseline without predictors.")
        gain = tr("The corrected difference in {metric} from a baseline without predictors was {difference}", **values)
    if results.beats_baseline and not results.gain.high < 0:
        skill = running(measure(results.data.kind.metrics.skill))
        return tr("{gain}, so the evidence of predictive value rests on the {metric}.", gain=gain, metric=skill)
    return {
        Evidence.LEAD: tr("{gain}, in favour of the model.", gain=gain),
        Evidence.NONE: tr("{gain}, which excludes a substantial improvement.", gain=gain),
        Evidence.INCONCLUSIVE: tr("{gain}, which neither establishes nor excludes a useful improvement.", gain=gain),
        Evidence.DRIFT: tr(
            "{gain}, and the model was not clearly better than carrying recent outcomes forward.", gain=gain
        ),
    }[results.evidence]


def write_performance(draft: Draft, paper: Paper) -> None:
    results = paper.results
    draft.heading(tr("Model performance"))
    values = {"model": paper.model, "count": len(results.models), "metric": running(measure(results.metric))}
    scores = scores_were(_quoted(paper), paper.scores)
    if len(results.models) > 1:
        chosen = tr("Of the {count} candidates, {model} had the lowest cross-validated {metric}.", **values)
        scores = tr("After correction for its selection, {scores}.", scores=scores)
    else:
        chosen = tr("The only candidate was {model}.", **values)
        scores = tr("In cross-validation, {scores}.", scores=scores)
    draft.write(
        cite(chosen, _comparison(paper)),
        _rivals(results),
        cite(scores, _all_scores(paper)),
        against_baseline(results),
        covers="23a",
    )
    draft.write(describe_panels(paper, holdout=False), _cutoff(paper, holdout=False))
    if paper.best.holdout:
        _write_test(draft, paper)
    draft.write(
        Prompt(tr("Add the performance in key subgroups."), "23a"),
        Prompt(tr("If there were several centres or clusters, add the performance in each."), "23b"),
    )


def _quoted(paper: Paper) -> list[str]:
    """The metrics at a cut-off are quoted with it."""
    later = SHARES if paper.results.cutoffs else ()
    return [key for key in (*paper.main_metrics, *paper.results.data.kind.layout.verdict) if key not in later]


def _rivals(results: Results) -> Iterator[str]:
    beaten = [name for name in results.models if name not in (results.best, *results.as_good)]
    if len(results.as_good) > 1 and not beaten:
        yield tr("It did not differ significantly from any other candidate.")
    elif len(results.as_good) > len(beaten) > 0:
        rivals = all_of(the_model(results.label(name)) for name in beaten)
        yield tr("Its advantage was statistically significant only over {models}.", models=rivals)
    elif results.as_good:
        rivals = all_of(the_model(results.label(name)) for name in results.as_good)
        yield tr("It did not differ significantly from {models}.", models=rivals)
    elif len(results.models) > 1:
        yield tr("Its advantage over every other candidate was statistically significant.")
    for name, model in results.yardsticks.items():
        assert model.versus_best
        yield tr(
            "The {metric} of the comparator “{name}”, minus that of the selected model, was {difference}.",
            metric=running(measure(results.metric)),
            name=results.label(name),
            difference=tested(model.versus_best),
        )


def _with_ci(title: str) -> str:
    return tr("{name} (95% CI)", name=title).replace("% CI", "%\N{NO-BREAK SPACE}CI")


def _comparison(paper: Paper) -> Table:
    results = paper.results

    def row(model: ModelResult) -> list[str]:
        gap, name = model.versus_best, results.label(model.name)
        return [
            tr("{name} (comparator)", name=name) if model.name in results.yardsticks else name,
            MISSING if model.name in results.yardsticks else fixed(len(model.selected), 0),
            *(score_cell(key, model.validated.metrics) for key in paper.main_metrics),
            *([bracketed(alike(gap)[0], interval(gap)), p_value(gap.p_value)] if gap else [tr("(reference)"), ""]),
        ]

    titles = [*map(measure, paper.main_metrics), tr("Difference in {metric}", metric=running(measure(results.metric)))]
    notes = [
        tr(
            "Each difference is from the selected model (bold) on the same folds; above zero favours the selected "
            "model. The number of predictors is that of the fit to all observations."
        ),
        tr("No value here is corrected for the selection of the best model.") * (len(results.models) > 1),
        abbreviations(paper.main_metrics),
    ]
    return Table(
        tr("Cross-validated performance of the models."),
        paragraph(notes),
        header=[tr("Model"), tr("Predictors"), *map(_with_ci, titles), tr("p-value")],
        rows=list(map(row, results.scored)),
        bold=list(results.models).index(results.best),
    )


def _all_scores(paper: Paper) -> Table:
    results, kind = paper.results, paper.results.data.kind
    sets = {tr("Cross-validation"): paper.scores}
    if paper.best.holdout:
        sets[tr("Test set")] = paper.best.holdout.metrics
    notes = [
        tr("Values are estimates with 95% confidence intervals."),
        tr("The model's cross-validated values, other than calibration, are corrected for its selection.")
        * (len(results.models) > 1),
        _OPTION.sub("", kind.score_note()),
        (note := kind.calibration_note()) and tr("On the calibration slope and intercept: {note}", note=note),
        abbreviations(paper.scores),
    ]
    return Table(
        tr("Performance of {model}.", model=paper.model),
        paragraph(notes),
        header=[tr("Measure of performance"), *sets],
        rows=[[measure(key), *(score_cell(key, own) for own in sets.values())] for key in paper.scores],
    )


def _cutoff(paper: Paper, holdout: bool) -> Iterator[Part]:
    results = paper.results
    if not results.cutoffs or not (scores := results.cutoffs[0].holdout if holdout else results.cutoffs[0].validated):
        return
    point = results.cutoffs[0]
    if results.data.kind.rule and not holdout:  # the headline is then at this cut-off
        scores = results.headline
    caption = tr("Classification at each cut-off, in {rows}.", rows=validation_name(holdout))
    note = tr(
        "Values are estimates with 95% confidence intervals, not corrected for model selection. No cut-off was chosen "
        "on the observations that evaluated it. PPV and NPV, positive and negative predictive values."
    )
    table = paper.table("cutoffs" + "-test" * holdout, caption, note, supplementary=True)
    cutoff = f"{point.cutoff:.12g}" if point.rule.kind == FIXED else number(point.cutoff)
    values = {"cutoff": cutoff, "rule": point.rule.name, "scores": scores_were(SHARES[:4], scores)}
    if holdout:
        yield cite(tr("With the cut-off from the development data, {scores}.", **values), table)
    else:
        yield cite(tr("At a cut-off of {cutoff} ({rule}), {scores}.", **values), table)


def _write_test(draft: Draft, paper: Paper) -> None:
    results, found, external = paper.results, paper.best.holdout, paper.results.external
    assert found and external
    draft.heading(tr("Performance in the test set"))
    caption = tr("Characteristics of the development and test data.")
    cohorts = paper.table("cohorts", caption, supplementary=True)
    count, skill = len(found.rows), paper.main_metrics[0]
    size = (
        tr("The separate test set comprised {count:,} observations.", count=count)
        if paper.is_external
        else tr(
            "The model was refitted without {count:,} of the observations, which served as a test set.", count=count
        )
    )
    scores = scores_were(_quoted(paper), found.metrics)
    change = tr(
        "Relative to cross-validation, the {metric} changed by {value}.",
        metric=running(measure(skill)),
        value=with_interval(alike(external.change)[0], interval(external.change)),
    )
    draft.write(
        cite(size, cohorts),
        outcome(results.data, found.observed).summary[0],
        cite(tr("In this set, {scores}.", scores=scores), _test_scores(paper)) if scores else "",
        change if paper.is_external and np.isfinite(external.change.estimate) else "",
        covers="21 23a" + " 16 20c" * paper.is_external,
    )
    draft.write(describe_panels(paper, holdout=True), _cutoff(paper, holdout=True))


def _test_scores(paper: Paper) -> Table:
    results, keys = paper.results, [*paper.main_metrics, *CALIBRATION_LABELS]
    rows = [
        [results.label(model.name), *(score_cell(key, model.holdout.metrics) for key in keys)]
        for model in results.scored
        if model.holdout
    ]
    return Table(
        tr("Performance of the models in the test set."),
        paragraph([tr("The model in bold was selected by cross-validation."), abbreviations(keys)]),
        header=[tr("Model"), *(_with_ci(measure(key)) for key in keys)],
        rows=rows,
        bold=[row[0] for row in rows].index(results.label(results.best)),
        supplementary=not paper.is_external,
    )
