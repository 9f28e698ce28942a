"""How a paper describes the outcome, by the panel in which a target's `layout` shows its distribution."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from riata.evaluation.formatting import number, percent
from riata.evaluation.survival.groups import Group
from riata.evaluation.survival.metrics import outcome_of
from riata.language import tr
from riata.report.names import listing
from riata.report.results import Data
from riata.report.units import trimmed
from riata.targets.horizons import horizon_label


@dataclass(frozen=True)
class Outcome:
    """In the current language."""

    name: str  # as a title has it
    quantity: str  # what a predictor raises or lowers
    output: str  # what the models predict
    summary: list[str]  # sentences on some rows' values, the one for an abstract first
    figure: str = ""  # the caption of the page's figure, if a paper would print it
    method: str = ""
    limitation: str = ""


def outcome(data: Data, y: np.ndarray | None = None) -> Outcome:
    """Of the study's rows, or of others."""
    return _OUTCOMES[data.kind.layout.distribution](data, data.y if y is None else y)


def _quoted(name: object) -> str:
    return f"“{name}”"


def _numbers(data: Data, y: np.ndarray) -> Outcome:
    name, exposure = _quoted(data.target), data.kind.exposure
    low, median, high = (trimmed(value, 3) for value in np.quantile(y, [0.25, 0.5, 0.75]))
    summary = tr(
        "The mean of {name} was {mean} (SD {sd}), and the median {median} (interquartile range {low} to {high}).",
        name=name,
        mean=number(y.mean()),
        sd=number(y.std(ddof=1) if len(y) > 1 else math.nan),
        median=median,
        low=low,
        high=high,
    )
    rate = tr("the rate of {name} per unit of “{exposure}”", name=name, exposure=exposure)
    return Outcome(name, rate if exposure else name, tr("the expected value of {name}", name=name), [summary])


def _classes(data: Data, y: np.ndarray) -> Outcome:
    counts, name = np.bincount(y, minlength=len(data.classes)), _quoted(data.target)
    shares = [
        tr("“{label}” in {count:,} ({share})", label=data.classes[i], count=counts[i], share=percent(share, 1))
        for i in np.argsort(-counts, kind="stable")
        for share in [counts[i] / len(y)]
    ]
    chance = tr("the probability of “{label}”", label=data.positive_class)
    return Outcome(
        name,
        chance,
        tr("the probability of each class") if data.positive_class is None else chance,
        [tr("The outcome was {shares}.", shares=listing(shares, 6))],
        method=tr("Class imbalance was not corrected by resampling or by class weights."),
    )


def _follow_up(data: Data, y: np.ndarray) -> Outcome:
    everyone, duration = Group.of(outcome_of(y), np.ones(len(y))), data.kind.columns[-2]
    follow_up, median = everyone.median_follow_up(), everyone.median()
    summary = [
        tr(
            "The event occurred in {events:,} ({share}), and the other {censored:,} were censored.",
            events=everyone.events,
            share=percent(everyone.events / len(y), 1),
            censored=len(y) - everyone.events,
        ),
        tr("The median time to the event was not reached.")
        if math.isnan(median)
        else tr("The median time to the event was {time}, in units of “{name}”.", time=trimmed(median), name=duration),
    ]
    if not math.isnan(follow_up):
        summary.append(
            tr("The median follow-up by the reverse Kaplan-Meier method was {time}.", time=trimmed(follow_up))
        )
    return Outcome(
        tr("the time to “{name}” = {event}", name=data.target, event=data.positive_class),
        tr("the hazard"),
        tr(
            "the probability of remaining free of the event at the times {times}",
            times=listing(list(map(horizon_label, data.kind.horizons))),
        ),
        summary,
        figure=tr("Kaplan-Meier curve of all observations."),
        limitation=tr(
            "Censoring was assumed to be independent of the outcome, and any competing event was treated as censoring."
        ),
    )


_OUTCOMES = {"histogram": _numbers, "class_counts": _classes, "kaplan_meier": _follow_up}
