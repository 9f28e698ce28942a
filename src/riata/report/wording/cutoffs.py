"""What the verdict, the terminal and results.json say of the cut-offs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from riata.evaluation.cutoffs import FIXED, OperatingPoint, Rule
from riata.evaluation.formatting import number, percent
from riata.evaluation.intervals import Estimate
from riata.language import tr
from riata.report.names import written
from riata.report.results import Results

SHARES = ("recall", "specificity", "precision", "npv", "accuracy")


def at_cutoff(rule: Rule, cutoff: float, scores: Mapping[str, Estimate], classes: tuple[Any, ...]) -> str:
    shares = {key: percent(scores[key].estimate, 1) for key in SHARES}
    chosen = tr("{value} ({detail})", value=number(cutoff), detail=rule.name)
    return tr(
        "At the cut-off {cutoff}, it found {recall} of the “{positive}” rows and {specificity} of the “{negative}” "
        "rows; the positive predictive value was {precision}, and the negative {npv}.",
        cutoff=cutoff if rule.kind == FIXED else chosen,
        positive=classes[1],
        negative=classes[0],
        **shares,
    )


def _main(results: Results) -> OperatingPoint | None:
    """The user's, or else Youden's."""
    return results.cutoffs[0] if results.cutoffs and (results.beats_baseline or results.data.kind.rule) else None


def cutoff_tiles(results: Results) -> list[tuple[str, str, str]]:
    """Youden's point, where the headline has no cut-off of its own."""
    point, kind = _main(results), results.data.kind
    if point is None or kind.rule:
        return []
    return [
        (
            tr("{name}, at the cut-off {cutoff}", name=kind.tile_name(key), cutoff=number(point.cutoff)),
            *written(key, point.validated[key]),
        )
        for key in ("recall", "specificity")
    ]


def cutoff_result(results: Results) -> Iterator[str]:
    if (point := _main(results)) is None:
        return
    kind = results.data.kind
    yield at_cutoff(point.rule, point.cutoff, results.headline if kind.rule else point.validated, kind.classes)
    if kind.rule:
        yield tr("The saved model answers “{label}” from that probability on.", label=kind.positive)
        return
    usual = results.cutoffs[-1].validated
    yield tr(
        "At 0.5, which the saved model uses, it found {recall} and {specificity}. To save the other cut-off, give "
        "--threshold youden.",
        recall=percent(usual["recall"].estimate, 1),
        specificity=percent(usual["specificity"].estimate, 1),
    )


def cutoff_entries(results: Results) -> dict[str, Any]:
    """For results.json."""

    def metrics(scores: Mapping[str, Estimate] | None) -> dict[str, Any] | None:
        return {key: asdict(scores[key]) for key in SHARES} if scores else None

    points = [
        {
            "rule": str(own.rule),
            "threshold": own.cutoff,
            "metrics": metrics(own.validated),
            "holdout": metrics(own.holdout),
        }
        for own in results.cutoffs
    ]
    return {"cutoffs": points} | ({"threshold": results.cutoffs[0].cutoff} if results.data.kind.rule else {})
