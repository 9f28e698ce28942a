"""What the saved model gives up to models that were only scored beside it."""

from __future__ import annotations

from collections.abc import Iterator

from riata.evaluation.formatting import alike, interval, percent
from riata.language import tr
from riata.report.names import metric_name, running
from riata.report.results import Results


def against_yardsticks(results: Results) -> Iterator[str]:
    own = results.models[results.best].validated.metrics[results.metric].estimate
    for name, model in results.yardsticks.items():
        gap = model.versus_best
        assert gap is not None
        if gap.high < 0:
            outcome = tr("The saved model gives up that much to it.")
        elif gap.low > 0:
            outcome = tr("The saved model is clearly better.")
        else:
            outcome = tr("That could be chance.")
        said = {
            "model": results.label(name),
            "metric": running(metric_name(results.metric)),
            "share": percent(abs(gap.estimate) / (own or 1), 1),
            "difference": alike(gap)[0],
            "range": interval(gap),
            "outcome": outcome,
        }
        yield (
            tr(
                "{model} was scored on the same folds as a yardstick. Its {metric} was {share} lower than the saved "
                "model's (difference {difference}, 95% interval {range}). {outcome}",
                **said,
            )
            if gap.estimate < 0
            else tr(
                "{model} was scored on the same folds as a yardstick. Its {metric} was {share} higher than the saved "
                "model's (difference {difference}, 95% interval {range}). {outcome}",
                **said,
            )
        )
