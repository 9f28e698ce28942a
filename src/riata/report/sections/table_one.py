"""A paper's first table, as journals print it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import MISSING, fixed, number, p_value
from riata.evaluation.table_one import Characteristic, TableOne
from riata.language import tr
from riata.report.names import listing, paragraph
from riata.report.page import Cell, Page
from riata.report.units import Units

MOST_LEVELS = 10
INDENT = "\N{EM SPACE}"


def table_one(
    page: Page, table: TableOne, name: str, caption: str, note: str = "", units: Units | None = None
) -> Markup:
    titles = [tr("All rows"), *table.groups]
    header = [
        tr("Characteristic"),
        *(
            f"{title} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{n:,})"
            for title, n in zip(titles, table.sizes, strict=True)
        ),
        tr("Missing"),
        tr("SMD"),
        tr("p-value"),
    ]
    gaps = any(column.missing[0] for column in table.columns)
    rows = [row for column in table.columns for row in _rows(column, gaps, units or Units.of([]))]
    return page.table(name, header, rows, caption, paragraph([*_notes(table), note]), limit=len(rows))


def _rows(column: Characteristic, gaps: bool, units: Units) -> Iterator[list[object]]:
    p = column.comparison.p_value if column.comparison else math.nan
    end = [int(column.missing[0]) if gaps else "", Cell(column.smd, fixed(column.smd, 2)), Cell(p, p_value(p))]
    title = units.title(column.name)
    if units.is_percent(column.name) and column.summary != "counts":
        title, column = f"{title} (%)", replace(column, values=100 * column.values)
    if units.is_date(column.name) and column.summary != "counts":
        dates = [units.text(column.name, row[0]) for row in column.values]
        middle = tr("{name}, mean", name=title) if column.summary == "mean" else tr("{name}, median", name=title)
        yield [middle, *dates, *end]
    elif column.summary == "mean":
        yield [tr("{name}, mean (SD)", name=title), *_numbers(column, "{} ({})"), *end]
    elif column.summary == "median":
        yield [tr("{name}, median [IQR]", name=title), *_numbers(column, "{} [{}, {}]"), *end]
    elif 1 <= len(column.levels) <= 2:
        label = tr("{name} = {level}, n (%)", name=column.name, level=column.levels[-1])
        yield [label, *_counts(column, column.values[:, -1]), *end]
    else:
        yield [tr("{name}, n (%)", name=column.name), *[""] * len(column.values), *end]
        for level, counts in _common_levels(column):
            yield [INDENT + level, *_counts(column, counts), "", "", ""]


def _numbers(column: Characteristic, form: str) -> list[str]:
    """To three digits of the spread, and no more decimals than that needs."""
    overall = column.values[0]
    spread = overall[1] if column.summary == "mean" else (overall[2] - overall[1]) or abs(overall[0])
    decimals = max(0, 1 - math.floor(math.log10(spread))) + (1 <= spread / 10 < 10) if spread > 0 else 0
    whole = column.summary == "median" and not (np.nan_to_num(column.values) % 1).any()

    def written(value: float) -> str:
        if decimals > 6 or abs(value) >= 1e10:
            return number(value)
        text = fixed(value, 0 if whole else decimals)
        return text.replace(",", "") if abs(value) < 10_000 else text  # it may be a year

    return [MISSING if math.isnan(row[0]) else form.format(*map(written, row)) for row in column.values]


def _counts(column: Characteristic, counts: np.ndarray) -> list[str]:
    totals = column.values.sum(axis=1)
    return [f"{n:,} ({100 * n / total:.1f})" if total else MISSING for n, total in zip(counts, totals, strict=True)]


def _common_levels(column: Characteristic) -> list[tuple[str, np.ndarray]]:
    counts = column.values.T
    if len(counts) <= MOST_LEVELS:
        return list(zip(column.levels, counts, strict=True))
    common, rare = np.split(np.argsort(-counts[:, 0], kind="stable"), [MOST_LEVELS - 1])
    rest = tr("{count:,} other levels", count=len(rare)), counts[rare].sum(axis=0)
    return [*((column.levels[index], counts[index]) for index in common), rest]


def _notes(table: TableOne) -> Iterator[str]:
    summaries = {column.summary for column in table.columns}
    if "median" in summaries:
        yield tr("Skewed columns have the median and the quartiles (IQR).")
    if "counts" in summaries:
        yield tr("Percentages are of the rows with a value.")
    if not table.groups:
        return
    two = len(table.groups) == 2
    yield (
        tr("SMD is the standardised mean difference: below 0.1 is slight.")
        if two
        else tr("SMD is the standardised mean difference, averaged over the pairs of groups: below 0.1 is slight.")
    )
    used = {column.comparison.test for column in table.columns if column.comparison}
    tests = {
        "welch": tr("Welch's t-test") if two else tr("Welch's analysis of variance"),
        "kruskal": tr("the Wilcoxon rank-sum test") if two else tr("the Kruskal-Wallis test"),
        "chi_squared": tr("Pearson's chi-squared test"),
        "fisher": tr("Fisher's exact test where expected counts are below 5"),
    }
    if used:
        named = [name for test, name in tests.items() if test in used]
        yield tr("The p-values are unadjusted, from {tests}.", tests=listing(named, len(named)))
    if not table.tested:
        yield tr("There are no p-values, as the rows are not independent or have weights.")
