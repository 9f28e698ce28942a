"""Which model did best, and whether it beats a guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from riata.report.results import Choice
from riata.study.validation import BASELINE, Validation


def choose(validation: Validation, names: Sequence[str]) -> Choice:
    """The model of lowest loss."""
    return judge(validation, *validation.scorer.choose({name: validation.predictions(name) for name in names}))


def judge(validation: Validation, name: str, shifts: Mapping[str, float]) -> Choice:
    """`shifts` correct the model's metrics for its having been chosen."""
    scorer, own, metrics = validation.scorer, validation.predictions(name), validation.rows.target.metrics
    scores = scorer.estimates(own, shifts)
    gain = scorer.compare(own, validation.predictions(BASELINE), shifts.get(metrics.loss, 0.0))
    return Choice(name, scores, gain, metrics.is_lead(gain, scores))
