"""What a paper says of the panels in a target's `layout`, and their legends."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from riata.evaluation.assessment import Assessment
from riata.evaluation.curves import DecisionCurve
from riata.evaluation.formatting import number, percent
from riata.evaluation.metrics import CALIBRATION_LABELS
from riata.language import Message, tr
from riata.plots.style import HALF
from riata.report.manuscript.draft import Exhibit, Figure, Part, Table, cite
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import all_of, p_equals, scores_were, validation_name, with_interval
from riata.report.names import paragraph, written
from riata.targets.horizons import horizon_label


def _nothing(scored: Assessment) -> str:
    return ""


@dataclass(frozen=True)
class Panel:
    """`name` is that of the page's figure. With no `finding`, a paper only points to it."""

    name: str
    title: Message
    legend: Message
    finding: Callable[[Assessment], str] = _nothing
    supplementary: bool = False
    shows_both: bool = False  # whether the test set's figure has the cross-validation beside it
    table: tuple[str, Message] | None = None  # the page's, with the numbers behind it


def _calibration(scored: Assessment) -> str:
    scores = scores_were(CALIBRATION_LABELS, scored.metrics)
    if scores and scored.agreement and len(scored.roc) > 1:
        return tr(
            "For “{label}”, the least well calibrated class, {scores}.", label=scored.agreement.about, scores=scores
        )
    return scores and tr("{clause}.", clause=_capitalized(scores))


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def _classes(scored: Assessment) -> str:
    recalls = {name: own["recall"] for name, own in scored.by_class.items() if not math.isnan(own["recall"])}
    if len(recalls) <= 2 or len(set(recalls.values())) == 1:
        return ""
    worst, best = min(recalls, key=recalls.__getitem__), max(recalls, key=recalls.__getitem__)
    return tr(
        "Sensitivity ranged from {low} for “{worst}” to {high} for “{best}”.",
        low=percent(recalls[worst], 1),
        worst=worst,
        high=percent(recalls[best], 1),
        best=best,
    )


def _net_benefit(curve: DecisionCurve | None) -> str:
    """Of the longest run of thresholds at which the model leads."""
    if curve is None:
        return ""
    leads = curve.model > np.maximum(curve.everyone, 0) + 1e-9
    runs = [list(run) for ahead, run in groupby(range(len(leads)), leads.__getitem__) if ahead]
    longest = max(runs, key=len, default=[])
    if len(longest) < len(leads) / 10:
        return tr("the net benefit did not consistently exceed that of acting on all or on none")
    return tr(
        "the estimated net benefit exceeded that of acting on all or on none at thresholds from {low} to {high}",
        low=percent(curve.thresholds[longest[0]]),
        high=percent(curve.thresholds[longest[-1]]),
    )


def _decision(scored: Assessment) -> str:
    return (
        tr("In decision curve analysis, {finding}.", finding=found) if (found := _net_benefit(scored.decision)) else ""
    )


def _last_decision(scored: Assessment) -> str:
    time = max(scored.horizons)
    found = _net_benefit(scored.horizons[time].decision)
    return tr("For the event by time {time}, {finding}.", time=horizon_label(time), finding=found)


def _dispersion(scored: Assessment) -> str:
    assert scored.frequencies
    ratio = number(scored.frequencies.dispersion, 2)
    return tr("The variance of the counts around the predictions was {ratio} times the Poisson variance.", ratio=ratio)


def _risk_groups(scored: Assessment) -> str:
    found = scored.risk_groups
    if not (found and found.log_rank):
        return ""
    first, last = min(found.groups), max(found.groups)
    names = [tr("the low-risk group"), tr("the middle-risk group"), tr("the high-risk group")]
    for time in sorted(scored.horizons, reverse=True):
        low, high = (found.groups[group].survival_at(time).estimate for group in (first, last))
        if not math.isnan(low + high):
            return tr(
                "At time {time}, the Kaplan-Meier estimate of remaining free of the event was {low} in {first} and "
                "{high} in {last} (log-rank {p} across the groups).",
                first=names[first],
                last=names[last],
                time=horizon_label(time),
                low=percent(low, 1),
                high=percent(high, 1),
                p=p_equals(found.log_rank.p_value),
            )
    return ""


def _horizons(scored: Assessment) -> str:
    areas = [
        tr("{value} at time {time}", value=with_interval(*written("auc", own.metrics["auc"])), time=horizon_label(time))
        for time, own in scored.horizons.items()
    ]
    return tr("The time-dependent AUC was {values}.", values=all_of(areas)) if areas else ""


_CHANCE = Message("The diagonal marks chance.")
_BINS = Message(
    "Each point is a group of observations with similar predictions, and any vertical line its 95% confidence "
    "interval; the diagonal marks perfect calibration."
)
_STRATEGIES = Message("The model is compared with acting on all observations and on none.")
_CALIBRATION = Panel("calibration", Message("calibration plot"), _BINS, _calibration)
PANELS = {
    "roc": Panel("roc", Message("receiver operating characteristic curve"), _CHANCE),
    "confusion": Panel(
        "confusion",
        Message("confusion matrix"),
        Message("Shading is the share of the observed class. Counts are averaged over any repeats."),
        _classes,
        supplementary=True,
    ),
    "calibration": _CALIBRATION,
    "mean_calibration": _CALIBRATION,
    "horizon_calibration": _CALIBRATION,
    "decision": Panel("decision", Message("decision curve"), _STRATEGIES, _decision, shows_both=True),
    "horizon_decisions": Panel("decision", Message("decision curve"), _STRATEGIES, _last_decision),
    "predicted": Panel(
        "predicted", Message("plot of predicted and observed values"), Message("The diagonal marks perfect prediction.")
    ),
    "residuals": Panel(
        "residuals", Message("residual plot"), Message("A residual is observed minus predicted."), supplementary=True
    ),
    "rootogram": Panel(
        "rootogram",
        Message("rootogram"),
        Message("Bars are observed frequencies on a square-root scale, and lines those implied by the predictions."),
        _dispersion,
    ),
    "risk_groups": Panel(
        "risk-groups",
        Message("Kaplan-Meier plot by predicted risk"),
        Message("Groups were cut at the tertiles of risk in the training data. Bands are 95% confidence intervals."),
        _risk_groups,
        table=("by-risk-group", Message("Outcomes in the risk groups of {model} in {rows}.")),
    ),
    "horizon_roc": Panel(
        "roc",
        Message("time-dependent receiver operating characteristic curve"),
        _CHANCE,
        _horizons,
        table=("by-horizon", Message("Performance of {model} at each horizon in {rows}.")),
    ),
}


def describe_panels(paper: Paper, holdout: bool) -> Iterator[Part]:
    """Of the best model. Narrow figures stand in pairs."""
    layout, suffix = paper.results.data.kind.layout, "-test" * holdout
    scored = paper.best.holdout if holdout else paper.best.validated
    assert scored is not None
    panels = [PANELS[key] for key in chain(layout.overview, *layout.details) if key in PANELS]
    rows: list[list[Panel]] = []
    for panel in sorted(panels, key=lambda panel: panel.supplementary):
        if panel.name + suffix not in paper.page.figures:
            continue
        pair = [*rows[-1], panel] if rows and rows[-1][0].supplementary == panel.supplementary else []
        if len(pair) == 2 and all(paper.page.figures[own.name + suffix][0].get_figwidth() <= HALF for own in pair):
            rows[-1] = pair
        else:
            rows.append([panel])
    for row in rows:
        figure = _figure(paper, row, holdout)
        findings = list(filter(None, (panel.finding(scored) for panel in row)))
        tables = [_table(paper, *panel.table, holdout) for panel in row if panel.table]
        yield cite(paragraph(findings), figure, *tables) if findings else _pointer(row, figure)


def _table(paper: Paper, name: str, caption: Message, holdout: bool) -> Table | None:
    caption_here = tr(caption.template, model=paper.model, rows=validation_name(holdout))
    note = tr("Brackets hold 95% confidence intervals.")
    return paper.table(name + "-test" * holdout, caption_here, note, supplementary=True)


def _pointer(row: list[Panel], figure: Exhibit) -> Part:
    return cite(tr("We also inspected the {plots}.", plots=all_of(str(panel.title) for panel in row)), figure)


def _figure(paper: Paper, row: list[Panel], holdout: bool) -> Figure:
    plots = (
        str(row[0].title)
        if len(row) == 1
        else tr("{left} (left) and {right} (right)", left=row[0].title, right=row[1].title)
    )
    caption = tr(
        "{plots} of {model} in {rows}.",
        plots=_capitalized(plots),
        model=paper.model,
        rows=all_of(map(validation_name, (False, True) if holdout and row[0].shows_both else (holdout,))),
    )
    notes = [str(panel.legend) for panel in row]
    if len(row) == 2:
        notes = [tr("Left: {legend}", legend=notes[0]), tr("Right: {legend}", legend=notes[1])]
    if paper.results.data.kind.outputs > 1 and not row[0].supplementary:
        notes.append(tr("Each class is set against the rest; of many classes, only the hardest are named."))
    supplementary = row[0].supplementary or (holdout and not paper.is_external)
    return Figure(
        caption, paragraph(notes), names=[own.name + "-test" * holdout for own in row], supplementary=supplementary
    )
