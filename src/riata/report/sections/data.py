"""The audit of the table, and its columns described by class."""

from __future__ import annotations

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import percent
from riata.language import tr
from riata.plots import style
from riata.plots.descriptives import plot_histogram, plot_violins, violin_row
from riata.plots.rankings import plot_bars
from riata.report.names import paragraph
from riata.report.page import Cell, Page
from riata.report.results import Column, Data, Results
from riata.report.sections.scores.survival import kaplan_meier
from riata.report.sections.table_one import table_one

CLASSES = 6  # the most that the violins show
CLASS_BARS = 30
VIOLIN_INCHES = 6.0


def audit(page: Page, results: Results) -> Markup:
    data = results.data
    gaps = sorted((column for column in data.columns if column.missing), key=lambda column: -column.missing)
    missing = [
        [column.name, column.missing, Cell(share, percent(share, 1), bar=share)]
        for column in gaps
        for share in [column.missing / data.rows]
    ]
    categorical = sum(column.categorical for column in data.columns)
    return page.render(
        "study/audit.html",
        results=results,
        data=data,
        categorical=categorical,
        missing=missing,
        target=DISTRIBUTIONS[data.kind.layout.distribution](page, data),
    )


def _largest_classes(data: Data, count: int) -> list[int]:
    return sorted(np.argsort(np.negative(data.class_counts), kind="stable")[:count])


def _histogram(page: Page, data: Data) -> Markup:
    caption = tr("The distribution of “{target}”.", target=data.target)
    return page.figure("target", plot_histogram(data.y, data.target), caption)


def _class_counts(page: Page, data: Data) -> Markup:
    page.sheet("classes", [tr("Class"), tr("Rows")], zip(data.classes, data.class_counts, strict=True))
    shown = _largest_classes(data, CLASS_BARS)
    counts = [data.class_counts[index] for index in shown]
    figure = plot_bars(
        [data.classes[index] for index in shown],
        {tr("Rows"): counts},
        colours=[style.colour(index if len(data.classes) <= CLASSES else 0) for index in shown],
        texts=[f"{count:,} ({percent(count / data.rows, 1)})" for count in counts],
    )
    caption = tr("Rows in each class of “{target}”.", target=data.target)
    return page.figure("target", figure, caption, _class_note(data, shown))


DISTRIBUTIONS = {"histogram": _histogram, "class_counts": _class_counts, "kaplan_meier": kaplan_meier}


def _class_note(data: Data, shown: list[int]) -> str:
    return tr("The {count} largest classes are shown.", count=len(shown)) if len(shown) < len(data.classes) else ""


def descriptives(page: Page, results: Results) -> Markup:
    data = results.data
    columns = sorted(data.columns, key=lambda column: -abs(np.nan_to_num(column.association)))
    numeric = [column for column in columns if not column.categorical]
    _numeric_sheet(page, data, numeric)
    _level_sheet(page, data, [column for column in columns if column.categorical])
    return page.render(
        "study/descriptives.html",
        data=data,
        table=characteristics(page, results),
        violins=_violins(page, data, numeric) if data.shown else "",
    )


def characteristics(page: Page, results: Results) -> Markup:
    table, notes = results.data.table_one, []
    if len(table.columns) < table.total:
        notes.append(
            tr(
                "These are the {count} of {total:,} columns most associated with the target, which makes them look "
                "stronger than they are.",
                count=len(table.columns),
                total=table.total,
            )
        )
    if results.design.weight:
        notes.append(tr("The rows are described without their weights."))
    caption = tr("Characteristics of the rows.")
    if table.groups:
        caption = tr("Characteristics of the rows, by “{target}”.", target=results.data.target)
    return table_one(page, table, "table-one", caption, paragraph(notes), results.data.units)


def _violins(page: Page, data: Data, ranked: list[Column]) -> Markup:
    classes = _largest_classes(data, CLASSES)
    place = {name: index for index, name in enumerate(data.shown)}
    room = 2 * int(VIOLIN_INCHES / violin_row(len(classes)))
    columns = sorted([place[column.name] for column in ranked if column.name in place][:room])
    groups = np.full(data.rows, -1)
    for group, index in enumerate(classes):
        groups[data.y == index] = group
    figure = plot_violins(
        data.standardized[:, columns],
        [data.shown[index] for index in columns],
        groups,
        [data.classes[index] for index in classes],
    )
    notes = [
        tr("Shapes are thick where values are common, and strokes mark medians. Values beyond ±4 are drawn at ±4.")
    ]
    if len(columns) < len(ranked):
        notes.append(tr("These are the {count} most associated with the target.", count=len(columns)))
    caption = tr("The standardised columns, by class.") if classes else tr("The standardised columns.")
    return page.figure("violins", figure, caption, paragraph([*notes, _class_note(data, classes)]))


def _groups(data: Data) -> list[str]:
    return [tr("All rows"), *data.classes]


def _numeric_sheet(page: Page, data: Data, columns: list[Column]) -> None:
    statistics = [tr("Mean"), tr("SD"), tr("Median"), tr("Lower quartile"), tr("Upper quartile")]
    header = [tr("Column"), tr("Missing"), tr("Association")]
    header += [f"{statistic}: {group}" for group in _groups(data) for statistic in statistics]
    rows = (
        [column.name, column.missing, column.association, *(v for own in column.summaries for v in vars(own).values())]
        for column in columns
    )
    if columns:
        page.sheet("descriptives", header, rows)


def _level_sheet(page: Page, data: Data, columns: list[Column]) -> None:
    rows = (
        [column.name, level, *counts, column.association]
        for column in columns
        for level, counts in zip(column.levels, column.counts.tolist(), strict=True)
    )
    if columns:
        page.sheet("levels", [tr("Column"), tr("Level"), *_groups(data), tr("Association")], rows)
