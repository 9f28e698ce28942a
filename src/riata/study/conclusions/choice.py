"""Which model did best, and whether it beats a guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from riata.evaluation.intervals import Spread
from riata.report.results import USEFUL_GAIN, Choice, Evidence
from riata.study.learners.recent import RECENT
from riata.study.validation import BASELINE, Validation

WIDE_GAIN = 1 / 3  # of the baseline's loss


def choose(validation: Validation, names: Sequence[str]) -> Choice:
    """The model of lowest loss."""
    return judge(validation, *validation.scorer.choose({name: validation.predictions(name) for name in names}))


def judge(validation: Validation, name: str, shifts: Mapping[str, float]) -> Choice:
    """`shifts` correct the model's metrics for its having been chosen."""
    scorer, own, metrics = validation.scorer, validation.predictions(name), validation.rows.target.metrics
    scores = scorer.estimates(own, shifts)
    gain = scorer.compare(own, validation.predictions(BASELINE), shifts.get(metrics.loss, 0.0))
    baseline = scores[metrics.loss].estimate - gain.estimate
    if not _beats_the_last_value(validation, name, baseline):
        evidence = Evidence.DRIFT
    elif metrics.is_lead(gain, scores) or _leads_widely(validation, name, gain.estimate, baseline):
        evidence = Evidence.LEAD
    else:
        evidence = Evidence.NONE if gain.low > -USEFUL_GAIN * baseline else Evidence.INCONCLUSIVE
    return Choice(name, scores, gain, evidence)


def _beats_the_last_value(validation: Validation, name: str, baseline: float) -> bool:
    """True unless recent values are a clearly better guess than the baseline, and the model is not surely better still.

    The periods are compared by the ratios of their losses, as a drifting target's differ widely in size.
    """
    if not validation.rows.structure.time:
        return True
    scorer, metrics = validation.scorer, validation.rows.target.metrics
    losses = {rival.name: float(scorer.pooled(validation.predictions(rival.name))[metrics.loss]) for rival in RECENT}
    rival = min(losses, key=losses.__getitem__)
    if losses[rival] >= (1 - USEFUL_GAIN) * baseline:
        return True
    return _is_surely_lower(validation, name, rival, baseline, 0)


def _leads_widely(validation: Validation, name: str, gain: float, baseline: float) -> bool:
    """A few huge counts make the folds' gains differ widely in size, even where every one is large."""
    shared = validation.scorer.held_out.test_to_train
    return gain < -WIDE_GAIN * baseline and _is_surely_lower(validation, name, BASELINE, baseline, shared)


def _is_surely_lower(validation: Validation, name: str, rival: str, baseline: float, test_to_train: float) -> bool:
    """By the ratios of the folds' losses."""
    scorer, metrics = validation.scorer, validation.rows.target.metrics
    own, other = (
        [metrics.of(sums)[metrics.loss] for sums in scorer.tallies(validation.predictions(n))] for n in (name, rival)
    )
    tiny = 1e-9 * baseline
    ratios = np.log(np.add(own, tiny) / np.add(other, tiny))
    return bool(Spread.across_folds(ratios, test_to_train).around(float(ratios.mean())).high < 0)
