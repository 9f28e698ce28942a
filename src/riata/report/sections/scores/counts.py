"""The panels of counts, and the calibration that they share with plain numbers."""

from __future__ import annotations

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import number
from riata.evaluation.intervals import Estimate
from riata.language import tr
from riata.plots import regression
from riata.report.names import paragraph
from riata.report.sections.scores.view import View


def mean_calibration(view: View) -> Markup:
    (bins,), name = view.scored.calibration.values(), f"calibration{view.suffix}"
    observed = map(Estimate, bins.observed, bins.low, bins.high)
    header = [tr("Rows"), tr("Mean predicted"), tr("Mean observed")]
    view.page.sheet(name, header, zip(bins.counts, bins.predicted, observed, strict=True))
    notes = [
        tr("Each point is a group of rows with similar predictions. Near the dashed line, they are right on average."),
        tr("Upright lines are 95% intervals."),
        view.calibration_line(),
    ]
    figure = regression.plot_means(bins.predicted, bins.observed, bins.low, bins.high)
    return view.page.figure(name, figure, view.caption(tr("Observed against expected")), paragraph(notes))


def rootogram(view: View) -> Markup:
    found, name = view.scored.frequencies, f"rootogram{view.suffix}"
    assert found is not None
    expected = {tr("Poisson"): found.poisson, tr("Negative binomial"): found.negative_binomial}
    rows = zip(found.starts, found.observed, *expected.values(), strict=True)
    view.page.sheet(name, [tr("Count, from"), tr("Observed"), *expected], rows)
    note = tr(
        "Bars are the rows with each count, on a square-root scale; the last has all higher counts too. Lines are what "
        "the predictions imply under each distribution. The counts vary around the predictions {times} times as much "
        "as Poisson counts would.",
        times=number(found.dispersion, 2),
    )
    figure = regression.plot_rootogram(found.starts, found.observed, expected, view.results.data.target)
    return view.page.figure(name, figure, view.caption(tr("Rootogram")), note)


def pearson_residuals(view: View) -> Markup:
    observed, predicted = view.scored.observed, view.scored.predicted
    residuals = (observed - predicted) / np.sqrt(np.where(predicted > 0, predicted, np.nan))
    figure = regression.plot_residuals(predicted, residuals, tr("Pearson residual"))
    note = tr(
        "Each miss is divided by the square root of its prediction. The stripes are the counts 0, 1, 2 and so on. Many "
        "dots beyond ±2 mean overdispersion."
    )
    return view.page.figure(f"residuals{view.suffix}", figure, view.caption(tr("Residuals")), note)


PANELS = (mean_calibration, rootogram, pearson_residuals)
