"""The audit of the table, and its columns described by class."""

from __future__ import annotations

from dataclasses import astuple

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import fixed, number, percent
from riata.language import tr
from riata.plots import style
from riata.plots.descriptives import plot_histogram, plot_violins, violin_row
from riata.plots.rankings import plot_bars
from riata.report.names import paragraph
from riata.report.page import Cell, Page
from riata.report.results import Column, Data, Results, Summary
from riata.report.sections.survival import kaplan_meier

COLUMNS, CLASSES, LEVELS = 30, 6, 6  # the most that a table on the page shows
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
    categorical = [column for column in columns if column.categorical]
    return page.render(
        "study/descriptives.html",
        data=data,
        violins=_violins(page, data, numeric) if data.shown else "",
        numeric=_numeric_table(page, data, numeric) if numeric else "",
        categorical=_level_table(page, data, categorical) if categorical else "",
    )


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


def _headers(data: Data) -> list[str]:
    sizes = [data.rows, *data.class_counts]
    return [
        f"{_groups(data)[group]} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{sizes[group]:,})"
        for group in _shown_groups(data)
    ]


def _shown_groups(data: Data) -> list[int]:
    return [0, *(index + 1 for index in _largest_classes(data, CLASSES))]


def _table_note(data: Data, name: str, shown: int, total: int) -> str:
    cut = tr("These are the {count} most associated with the target.", count=shown) if shown < total else ""
    whole = tr("The full table is tables/{name}.csv.", name=name)
    return paragraph([cut, _class_note(data, _largest_classes(data, CLASSES)), whole])


def _association(column: Column) -> Cell:
    return Cell(column.association, fixed(column.association, 2))


def _numeric_table(page: Page, data: Data, columns: list[Column]) -> Markup:
    statistics = [tr("Mean"), tr("SD"), tr("Median"), tr("Lower quartile"), tr("Upper quartile")]
    page.tables["descriptives"] = (
        [
            tr("Column"),
            tr("Missing"),
            tr("Association"),
            *(f"{s}: {group}" for group in _groups(data) for s in statistics),
        ],
        [
            [
                column.name,
                column.missing,
                column.association,
                *(value for summary in column.summaries for value in vars(summary).values()),
            ]
            for column in columns
        ],
    )
    shown, groups = columns[:COLUMNS], _shown_groups(data)
    if len(groups) > 1:
        header = _headers(data)
        cells = [[_mean_and_sd(column.summaries[group]) for group in groups] for column in shown]
        caption = tr("Numeric columns: mean ± standard deviation.")
    else:
        header, caption = statistics, tr("Numeric columns.")
        cells = [list(map(_figure, astuple(column.summaries[0]))) for column in shown]
    rows = [[column.name, *row, _association(column)] for column, row in zip(shown, cells, strict=True)]
    note = _table_note(data, "descriptives", len(shown), len(columns))
    return page.table(None, [tr("Column"), *header, tr("Association")], rows, caption, note)


def _figure(value: float) -> Cell:
    return Cell(value, fixed(value, 0) if float(value).is_integer() and abs(value) < 1e10 else number(value))


def _mean_and_sd(summary: Summary) -> Cell:
    sd = number(summary.sd)
    plain = summary.sd > 0 and "e" not in sd and abs(summary.mean) < 1e10
    mean = fixed(summary.mean, len(sd.partition(".")[2])) if plain else number(summary.mean)
    return Cell(summary.mean, f"{mean} ± {sd}")


def _level_table(page: Page, data: Data, columns: list[Column]) -> Markup:
    page.sheet(
        "levels",
        [tr("Column"), tr("Level"), *_groups(data), tr("Association")],
        (
            [column.name, level, *counts, column.association]
            for column in columns
            for level, counts in zip(column.levels, column.counts.tolist(), strict=True)
        ),
    )
    groups, rows, shown = _shown_groups(data), list[list[object]](), 0
    for column in columns:
        if len(rows) >= COLUMNS:
            break
        shown += 1
        for index, (level, counts) in enumerate(_common_levels(column)):
            shares = counts / np.maximum([data.rows, *data.class_counts], 1)
            cells = [Cell(counts[group], f"{counts[group]:,.0f} ({percent(shares[group], 1)})") for group in groups]
            rows.append(["", level, *cells, ""] if index else [column.name, level, *cells, _association(column)])
    header = [tr("Column"), tr("Level"), *_headers(data), tr("Association")]
    shares_note = tr("Percentages are of the n rows at the top of their column, missing cells included.")
    note = paragraph([shares_note, _table_note(data, "levels", shown, len(columns))])
    return page.table(None, header, rows, tr("Categorical columns: rows at each level."), note, limit=len(rows))


def _common_levels(column: Column) -> list[tuple[str, np.ndarray]]:
    if len(column.levels) <= LEVELS:
        return list(zip(column.levels, column.counts, strict=True))
    common, rare = np.split(np.argsort(-column.counts[:, 0], kind="stable"), [LEVELS - 1])
    rest = tr("{count:,} other levels", count=len(rare)), column.counts[rare].sum(axis=0)
    return [*((column.levels[index], column.counts[index]) for index in common), rest]
