"""Single models in detail: where they go wrong, and whether their probabilities can be trusted."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from markupsafe import Markup

from riata.evaluation.curves import Curve
from riata.evaluation.cutoffs import FIXED, Rule
from riata.evaluation.formatting import fixed
from riata.evaluation.intervals import Estimate
from riata.language import tr
from riata.plots import classification, regression
from riata.plots.classification import Points
from riata.plots.text import shortened
from riata.report.names import metric_name, paragraph, the_model
from riata.report.page import Cell, Page
from riata.report.results import Results
from riata.report.sections.scores import counts, survival
from riata.report.sections.scores.view import View

NAMED_CLASSES = 6  # the most curves in one figure that colours and dashes keep apart
STEADY_BIN = 5  # rows


class Panels(View):
    """With the panels of classes and of numbers."""

    def overview(self) -> list[Markup]:
        return [PANELS[panel](self) for panel in self.results.data.kind.layout.overview]

    def details(self) -> list[list[Markup]]:
        return [[PANELS[panel](self) for panel in row] for row in self.results.data.kind.layout.details]

    def confusion(self) -> Markup:
        table, classes = self.scored.confusion, self.results.data.classes
        assert table is not None
        rows = ([name, *row] for name, row in zip(classes, table.tolist(), strict=True))
        self.page.sheet(f"confusion{self.suffix}", [tr("Observed (down), predicted (across)"), *classes], rows)
        notes = [tr("Correct predictions lie on the diagonal. Shading is the share of the observed class.")]
        if (kind := self.results.data.kind).at_cutoffs():
            rule = kind.rule or Rule(FIXED)
            notes.append(tr("The cut-off is: {rule}.", rule=rule.value if rule.kind == FIXED else rule.name))
        if not self.holdout and self.results.design.repeats > 1:
            notes.append(tr("Counts are averaged over the repeats, and rounded."))
        figure = classification.plot_confusion(table, classes)
        return self.page.figure(
            f"confusion{self.suffix}", figure, self.caption(tr("Confusion matrix")), paragraph(notes)
        )

    def _named_classes(self) -> list[str]:
        """All classes, or the hardest of many."""
        curves = self.scored.roc
        hardest = sorted(curves, key=lambda name: np.nan_to_num(curves[name].area, nan=2))[:NAMED_CLASSES]
        return [name for name in curves if name in hardest]

    def _class_note(self) -> str:
        if self.results.data.kind.outputs == 1:
            return ""
        many = len(self.scored.roc) > NAMED_CLASSES
        hardest = tr("The {count} hardest classes are named.", count=NAMED_CLASSES) if many else ""
        return paragraph([tr("Each class is set against the rest."), hardest])

    def _curves(self, curves: dict[str, Curve], area: str) -> tuple[dict[str, Points], list[Points]]:
        named = self._named_classes()
        titles = [
            f"{text} ({area} {fixed(curves[name].area)})"
            for name, text in zip(named, shortened(named, 1.45), strict=True)
        ]
        return (
            {title: (curves[name].x, curves[name].y) for title, name in zip(titles, named, strict=True)},
            [(curve.x, curve.y) for name, curve in curves.items() if name not in named],
        )

    def roc(self) -> Markup:
        figure = classification.plot_roc(*self._curves(self.scored.roc, "AUC"))
        note = paragraph(
            [tr("The nearer the top left corner, the better. The dotted line is guessing."), self._class_note()]
        )
        return self.page.figure(f"roc{self.suffix}", figure, self.caption(tr("ROC curve")), note)

    def precision_recall(self) -> Markup:
        curves = self.scored.precision_recall
        chance = next(iter(curves.values())).chance if len(curves) == 1 else None
        figure = classification.plot_precision_recall(*self._curves(curves, "AP"), chance)
        notes = [
            tr("The nearer the top right corner, the better. AP is the average precision."),
            self._class_note() or tr("The dotted line is guessing."),
        ]
        caption = self.caption(tr("Precision-recall curve"))
        return self.page.figure(f"precision-recall{self.suffix}", figure, caption, paragraph(notes))

    def calibration(self) -> Markup:
        bins = {name: (c.predicted, c.observed, c.low, c.high) for name, c in self.scored.calibration.items()}
        self.page.sheet(
            f"calibration{self.suffix}",
            [tr("Class"), tr("Rows"), tr("Predicted probability"), tr("Observed share")],
            (
                [name, count, predicted, Estimate(*observed)]
                for name, c in self.scored.calibration.items()
                for count, predicted, *observed in zip(c.counts, *bins[name], strict=True)
            ),
        )
        named = self._named_classes()
        crowded = len(named) > classification.WITH_INTERVALS
        # With no interval to warn of it, a bin of a few rows would pass for a finding.
        steady = {name: self.scored.calibration[name].counts >= (STEADY_BIN if crowded else 0) for name in named}
        figure = classification.plot_calibration({name: [part[steady[name]] for part in bins[name]] for name in named})
        notes = [
            tr("Near the dotted line, probabilities can be taken at face value."),
            tr("Points of fewer than {count} rows are left out.", count=STEADY_BIN)
            if crowded
            else tr("Upright lines are 95% intervals."),
            self._class_note() or self.calibration_line(),
        ]
        return self.page.figure(f"calibration{self.suffix}", figure, self.caption(tr("Calibration")), paragraph(notes))

    def decision_sheet(self) -> None:
        curve = self.scored.decision
        assert curve is not None
        rows = zip(curve.thresholds, curve.model, curve.everyone, strict=True)
        self.page.sheet(f"decision{self.suffix}", [tr("Threshold probability"), self.name, tr("Act on everyone")], rows)

    def decision_note(self) -> str:
        return tr(
            "The threshold is the probability of “{label}” at which you would act. The model is worth using at "
            "thresholds where its line is above both others.",
            label=self.results.data.positive_class,
        )

    def decision(self) -> Markup:
        curve = self.scored.decision
        assert curve is not None
        self.decision_sheet()
        figure = classification.plot_decision(curve.thresholds, curve.model, curve.everyone, self.name)
        return self.page.figure(
            f"decision{self.suffix}", figure, self.caption(tr("Decision curve")), self.decision_note()
        )

    def by_class(self) -> Markup:
        metrics = ("recall", "specificity", "precision", "f1", "auc")
        rows = (
            [name, *(Cell(scores[metric], fixed(scores[metric])) for metric in metrics)]
            for name, scores in self.scored.by_class.items()
        )
        header = [tr("Class"), *map(metric_name, metrics)]
        return self.page.table(f"by-class{self.suffix}", header, rows, self.caption(tr("Scores by class")))

    def predicted(self) -> Markup:
        figure = regression.plot_predicted(self.scored.observed, self.scored.predicted)
        note = tr("Each dot is a row. Perfect predictions lie on the dashed line.")
        return self.page.figure(f"predicted{self.suffix}", figure, self.caption(tr("Predicted against observed")), note)

    def residuals(self) -> Markup:
        assert self.scored.residuals is not None
        figure = regression.plot_residuals(self.scored.predicted, self.scored.residuals)
        note = tr("A level band is good. A curve is a pattern that was missed, and a funnel means uneven errors.")
        return self.page.figure(f"residuals{self.suffix}", figure, self.caption(tr("Residuals")), note)

    def residual_histogram(self) -> Markup:
        assert self.scored.residuals is not None
        figure = regression.plot_residual_histogram(self.scored.residuals)
        caption, note = tr("Distribution of the residuals"), tr("Above zero, the prediction was too low.")
        return self.page.figure(f"residual-histogram{self.suffix}", figure, self.caption(caption), note)

    def residual_quantiles(self) -> Markup:
        assert self.scored.residuals is not None
        figure = regression.plot_quantiles(self.scored.residuals)
        caption, note = tr("Normal quantile plot"), tr("Normally distributed errors follow the dashed line.")
        return self.page.figure(f"residual-quantiles{self.suffix}", figure, self.caption(caption), note)


# By the names that a target's `layout` uses.
PANELS: dict[str, Callable[[Panels], Markup]] = {
    panel.__name__: panel
    for panel in (
        *(Panels.confusion, Panels.roc, Panels.by_class, Panels.precision_recall, Panels.calibration, Panels.decision),
        *(Panels.predicted, Panels.residuals, Panels.residual_histogram, Panels.residual_quantiles),
        *counts.PANELS,
        *survival.PANELS,
    )
}


def overview(page: Page, results: Results) -> Markup:
    figures = Panels(page, results, results.best, holdout=False, suffix="").overview()
    note = tr("These figures are not corrected for the choice of the best model, so the verdict's scores can differ.")
    return page.render("study/panels.html", parts=[figures], note=note * (len(results.models) > 1))


def best_model(page: Page, results: Results) -> Markup:
    view = Panels(page, results, results.best, holdout=False, suffix="")
    parts = view.details()
    return page.render("study/best.html", results=results, name=the_model(results.label(results.best)), parts=parts)


def with_fixed_penalty(results: Results) -> dict[str, float]:
    return {name: alpha for name in results.models if (alpha := results.methods[name].fixed_alpha)}


def fixed_penalties(page: Page, results: Results) -> Markup:
    """Each model whose penalty the user gave, on the test set if there is one."""
    models, metric = [], results.data.kind.layout.plain
    for name, alpha in with_fixed_penalty(results).items():
        model = results.models[name]
        view = Panels(page, results, name, model.holdout is not None, f"-alpha-{alpha:.12g}")
        models.append((view.name, model, view.overview()))
    return page.render("study/fixed.html", metric=metric, title=metric_name(metric), models=models)
