"""The panels of a survival study: Kaplan-Meier curves, and the scores and curves at each horizon."""

from __future__ import annotations

from dataclasses import astuple

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import fixed, number, p_value, percent
from riata.evaluation.intervals import Estimate
from riata.evaluation.survival.assessment import RiskGroups
from riata.evaluation.survival.groups import Group
from riata.evaluation.survival.metrics import outcome_of
from riata.language import tr
from riata.plots import classification, style
from riata.plots.survival import SurvivalCurve, plot_decisions, plot_survival
from riata.report.names import metric_name, paragraph
from riata.report.page import Cell, Page
from riata.report.results import Data
from riata.report.sections.scores.view import View
from riata.targets.horizons import horizon_label

_COLOURS = (style.BLUE, style.PALETTE[2], style.ORANGE)


def _group_name(group: int) -> str:
    return (tr("Low risk"), tr("Middle risk"), tr("High risk"))[group]


def _at(time: float) -> str:
    return f"t = {horizon_label(time)}"


def _time(time: float) -> str:
    return fixed(time, 0) if time % 1 == 0 else number(time)


def _duration(data: Data) -> str:
    return data.kind.columns[-2]


def _curve_sheet(page: Page, name: str, data: Data, groups: dict[str, Group]) -> None:
    rows = (
        [title, time, int(count), Estimate(*chances)]
        for title, group in groups.items()
        for curve in [group.curve()]
        for count, (time, *chances) in zip(group.at_risk(curve[0]), curve.T.tolist(), strict=True)
    )
    page.sheet(name, [tr("Group"), _duration(data), tr("Number at risk"), tr("Share free of the event")], rows)


def kaplan_meier(page: Page, data: Data) -> Markup:
    everyone, name = Group.of(outcome_of(data.y), np.ones(data.rows)), tr("All rows")
    _curve_sheet(page, "kaplan-meier", data, {name: everyone})
    curve, follow_up = everyone.curve(), everyone.median_follow_up()
    notes = [
        tr("Events: {events:,}. Censored: {censored:,}.", events=everyone.events, censored=data.rows - everyone.events),
        tr("The median time to the event is {time}.", time=_time(everyone.median())) if curve[1, -1] <= 0.5 else "",
        ""
        if np.isnan(follow_up)
        else tr("The median follow-up is {time} (reverse Kaplan-Meier).", time=_time(follow_up)),
        tr("The band is a 95% interval."),
    ]
    figure = plot_survival({name: SurvivalCurve(curve, everyone.at_risk)}, _duration(data))
    return page.figure("target", figure, tr("The Kaplan-Meier curve of all rows."), paragraph(notes))


def _risk_groups(view: View) -> RiskGroups:
    assert view.scored.risk_groups is not None
    return view.scored.risk_groups


def risk_groups(view: View) -> Markup:
    found, data, name = _risk_groups(view), view.results.data, f"risk-groups{view.suffix}"
    titles = {group: _group_name(group) if len(found.groups) > 1 else tr("All rows") for group in found.groups}
    _curve_sheet(view.page, name, data, {titles[index]: group for index, group in found.groups.items()})
    curves = {
        titles[index]: SurvivalCurve(group.curve(), group.at_risk, _COLOURS[index], style.DASHES[index])
        for index, group in found.groups.items()
    }
    notes = [
        tr(
            "Each row's risk, and the cut-offs that make thirds of the training rows, come from a model that never saw "
            "that row. Bands are 95% intervals."
        )
    ]
    remark = ""
    if found.log_rank:
        chance = p_value(found.log_rank.p_value)
        remark = "Log-rank p " + (chance if chance.startswith("<") else f"= {chance}")
        notes.append("" if view.holdout else _folds_note(view))
    figure = plot_survival(curves, _duration(data), remark)
    return view.page.figure(name, figure, view.caption(tr("Kaplan-Meier curves of the risk groups")), paragraph(notes))


def _folds_note(view: View) -> str:
    first = tr("The groups are those of the first repeat.") if view.results.design.repeats > 1 else ""
    return paragraph(
        [first, tr("As folds share training rows, the p-value is somewhat too small; the verdict does not rest on it.")]
    )


def _share(estimate: Estimate) -> Cell:
    likely = tr("{low} to {high}", low=percent(estimate.low, 1), high=percent(estimate.high, 1))
    return Cell(estimate, percent(estimate.estimate, 1), likely if estimate.high > estimate.low else "")


def by_group(view: View) -> Markup:
    groups, times = _risk_groups(view).groups, list(view.scored.horizons)
    if len(groups) < 2:
        return Markup()
    header = [tr("Group"), tr("Rows"), tr("Events"), tr("Median time")]
    header += [tr("No event by {time}", time=horizon_label(time)) for time in times]
    rows = [
        [
            _group_name(index),
            len(group.outcome),
            group.events,
            Cell(group.median(), _time(group.median())),
            *(_share(group.survival_at(time)) for time in times),
        ]
        for index, group in groups.items()
    ]
    note = tr("Kaplan-Meier estimates, with 95% intervals. A dash marks what a group's follow-up does not reach.")
    return view.page.table(f"by-risk-group{view.suffix}", header, rows, view.caption(tr("The risk groups")), note)


def by_horizon(view: View) -> Markup:
    header = [tr("Horizon"), tr("Events by then"), tr("Still followed"), tr("Observed risk"), tr("Mean predicted risk")]
    rows = [
        [
            Cell(time, horizon_label(time)),
            horizon.cases,
            horizon.controls,
            _share(horizon.observed),
            Cell(horizon.predicted, percent(horizon.predicted, 1)),
            *horizon.metrics.values(),
        ]
        for time, horizon in view.scored.horizons.items()
    ]
    notes = [tr("A risk is the chance of the event by the horizon. Small figures are 95% intervals.")]
    if lost := [horizon_label(time) for time in view.results.data.kind.horizons if time not in view.scored.horizons]:
        notes.append(
            tr(
                "These rows have no event by, or no follow-up beyond, the horizons {times}. Times beyond their "
                "follow-up are left out of every score.",
                times=lost,
            )
        )
    caption = view.caption(tr("Scores at each horizon"))
    header += [metric_name("auc"), metric_name("brier")]
    return view.page.table(f"by-horizon{view.suffix}", header, rows, caption, paragraph(notes))


def horizon_roc(view: View) -> Markup:
    rocs = {time: horizon.roc for time, horizon in view.scored.horizons.items()}
    if not rocs:
        return Markup()
    figure = classification.plot_roc({f"{_at(t)} (AUC {fixed(roc.area)})": (roc.x, roc.y) for t, roc in rocs.items()})
    notes = [
        tr("The nearer the top left corner, the better. The dotted line is guessing."),
        tr("Rows whose event came by the horizon t are set against those still free of it."),
    ]
    caption = view.caption(tr("Time-dependent ROC curves"))
    return view.page.figure(f"roc{view.suffix}", figure, caption, paragraph(notes))


def horizon_calibration(view: View) -> Markup:
    bins = {time: astuple(horizon.calibration) for time, horizon in view.scored.horizons.items()}
    if not bins:
        return Markup()
    view.page.sheet(
        f"calibration{view.suffix}",
        [tr("Horizon"), tr("Rows"), tr("Predicted probability"), tr("Observed share")],
        (
            [time, count, predicted, Estimate(*observed)]
            for time, parts in bins.items()
            for predicted, *observed, count in zip(*parts, strict=True)
        ),
    )
    figure = classification.plot_calibration({_at(time): parts[:4] for time, parts in bins.items()})
    notes = [
        tr("Near the dotted line, probabilities can be taken at face value."),
        tr("Each point is a group of rows: its mean predicted risk by the horizon t, and its Kaplan-Meier risk."),
        tr("Upright lines are 95% intervals.") if len(bins) <= classification.WITH_INTERVALS else "",
        view.calibration_line(),
        view.results.data.kind.calibration_note() if view.calibration_line() else "",
    ]
    return view.page.figure(f"calibration{view.suffix}", figure, view.caption(tr("Calibration")), paragraph(notes))


def horizon_decisions(view: View) -> Markup:
    curves = {time: astuple(horizon.decision) for time, horizon in view.scored.horizons.items()}
    if not curves:
        return Markup()
    rows = ([time, *row] for time, parts in curves.items() for row in zip(*parts, strict=True))
    header = [tr("Horizon"), tr("Threshold probability"), view.name, tr("Act on everyone")]
    view.page.sheet(f"decision{view.suffix}", header, rows)
    note = tr(
        "The threshold is the risk of the event by the horizon t at which you would act. The model is worth using at "
        "thresholds where its line is above both others."
    )
    figure = plot_decisions({_at(time): parts for time, parts in curves.items()}, view.name)
    return view.page.figure(f"decision{view.suffix}", figure, view.caption(tr("Decision curve")), note)


PANELS = (risk_groups, by_group, by_horizon, horizon_roc, horizon_calibration, horizon_decisions)
