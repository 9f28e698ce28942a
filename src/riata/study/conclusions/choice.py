"""Which model did best, and whether it beats a guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from riata.evaluation.intervals import Spread
from riata.report.results import Choice, Evidence
from riata.study.learners.recent import RECENT
from riata.study.validation import BASELINE, Validation

# A lead worth knowing of, as a share of the baseline's loss. For RMSE it is an R² of about 0.1.
USEFUL_GAIN = 0.05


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
    elif metrics.is_lead(gain, scores):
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
    own, other = (
        [metrics.of(sums)[metrics.loss] for sums in scorer.tallies(validation.predictions(n))] for n in (name, rival)
    )
    tiny = 1e-9 * baseline
    ratios = np.log(np.add(own, tiny) / np.add(other, tiny))
    return bool(Spread.across_folds(ratios, 0).around(float(ratios.mean())).high < 0)
