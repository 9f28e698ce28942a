"""A comparison of selection methods as a page, and as lines for the terminal."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup
from rich.cells import cell_len, set_cell_size

from riata.evaluation import formatting
from riata.evaluation.intervals import Difference, Estimate
from riata.language import Message, tr
from riata.plots.rankings import plot_intervals
from riata.plots.selection import plot_votes
from riata.report.names import REDUCED_FILE, listing, metric_name, paragraph, running
from riata.report.page import Cell, Page
from riata.report.results import Choice
from riata.report.wording.verdict import no_lead
from riata.selection import METHODS, Selector
from riata.targets import Target

MAJORITY, ALL, BASELINE = "majority", "all", "baseline"
MOST_COLUMNS_DRAWN, MOST_RANKED = 20, 15


@dataclass(frozen=True)
class Outcome:
    """What one way of choosing columns did."""

    selected: list[str]  # on all rows, best first
    support: np.ndarray  # the same, for each column
    frequency: np.ndarray  # for each column, the share of folds that kept it
    metrics: dict[str, Estimate]  # on held-out rows
    versus_all: Difference  # in the primary metric
    selector: Selector | None  # fitted on all rows


@dataclass(frozen=True)
class Comparison:
    """`outcomes` holds the methods, then their `majority` if there are three or more, `all` columns and `baseline`."""

    target: Target
    columns: list[str]
    methods: list[str]
    outcomes: dict[str, Outcome]
    choice: Choice  # the method to recommend
    order: np.ndarray  # the columns, by votes and then by mean rank
    twins: dict[str, list[tuple[str, float]]]  # for kept numeric columns that have any: names and correlations

    @property
    def selected(self) -> list[str]:
        return self.outcomes[self.choice.name].selected

    @property
    def votes(self) -> np.ndarray:
        """For each column, how many methods kept it."""
        return np.sum([self.outcomes[method].support for method in self.methods], axis=0)

    @property
    def agreement(self) -> np.ndarray:
        """Methods × methods: of the columns that either kept, the share that both did (Jaccard's index)."""
        kept = np.array([self.outcomes[method].support for method in self.methods], dtype=float)
        both = kept @ kept.T
        either = np.add.outer(np.diag(both), np.diag(both)) - both
        return np.divide(both, either, out=np.ones_like(both), where=either > 0)


@dataclass(frozen=True)
class SelectionReport:
    """A comparison, with the table that it was made on and its design."""

    comparison: Comparison
    source: str
    rows: int
    model: str  # what was trained on the kept columns
    model_label: Message
    folds: int
    repeats: int
    seed: int
    group: str | None
    time: str | None
    weight: str | None
    frequency: str | None
    keep: list[str]
    notes: list[Message]
    warnings: list[Message]  # what casts doubt on the scores


def title(name: str) -> str:
    others = {MAJORITY: tr("Majority vote"), ALL: tr("All columns"), BASELINE: tr("Baseline (no columns)")}
    return others[name] if name in others else str(METHODS[name].title)


def headline(comparison: Comparison) -> str:
    if not comparison.selected:
        return tr("No column was selected")
    if not comparison.choice.beats_baseline:
        return no_lead(comparison.choice.evidence, comparison.target.name)
    if len(comparison.selected) == len(comparison.columns):
        return tr("Keep every column")
    return tr("Keep {count:,} of {total:,} columns", count=len(comparison.selected), total=len(comparison.columns))


def verdict(comparison: Comparison) -> list[str]:
    """The sentences under the headline."""
    chosen, metric = comparison.outcomes[comparison.choice.name], comparison.target.layout.compared[0]
    score, everything = comparison.choice.metrics[metric], comparison.outcomes[ALL].metrics[metric]
    sentences = []
    if not comparison.selected:
        sentences.append(tr("That is a valid answer: these rows give too little evidence for any column."))
    elif not comparison.choice.beats_baseline:
        sentences.append(tr("Do not rely on the columns that were kept: they may have been picked by chance."))
    elif comparison.choice.name == MAJORITY:
        sentences.append(
            tr("Most of the methods keep these columns, and no method's selection predicts clearly better.")
        )
    elif len(comparison.methods) > 1:
        sentences.append(
            tr(
                "Of the methods that predict about as well as the best, this one keeps the fewest: {method}.",
                method=title(comparison.choice.name),
            )
        )
    if comparison.selected:
        sentences.append(
            tr(
                "On held-out rows its {metric} is {score} (95% interval {interval}), against {all} with all columns.",
                metric=running(metric_name(metric)),
                score=formatting.alike(score)[0],
                interval=formatting.interval(score),
                all=formatting.alike(everything)[0],
            )
        )
        if formatting.alike(score)[0] != formatting.alike(chosen.metrics[metric])[0]:
            sentences.append(tr("Unlike the table's, that score is corrected for the choice among the methods."))
    if chosen.versus_all.low > 0:
        sentences.append(tr("All columns together predict clearly better, so this selection has a price."))
    if not comparison.choice.beats_baseline:
        return sentences
    if len(comparison.methods) > 1:
        unanimous = [
            comparison.columns[j] for j in comparison.order[: np.sum(comparison.votes == len(comparison.methods))]
        ]
        sentences.append(
            tr("Every method keeps {names}.", names=listing(unanimous))
            if unanimous
            else tr("No column is kept by every method.")
        )
    if twinned := [name for name in comparison.selected if _dropped_twins(comparison, name)]:
        sentences.append(tr("A near twin that was dropped could stand in for {names}.", names=listing(twinned, 5)))
    return sentences


def _dropped_twins(comparison: Comparison, name: str) -> set[str]:
    return {twin for twin, _ in comparison.twins.get(name, [])}.difference(comparison.selected)


def summary_lines(comparison: Comparison) -> list[str]:
    """One line for each method, in columns."""
    metric = comparison.target.layout.compared[0]
    rows = [(tr("Method"), tr("Kept"), metric_name(metric), tr("95% interval"), tr("Best columns"))]
    for name, outcome in comparison.outcomes.items():
        score = outcome.metrics[metric]
        best = "" if name == ALL else listing(outcome.selected, 3)
        rows.append(
            (title(name), f"{len(outcome.selected):,}", formatting.alike(score)[0], formatting.interval(score), best)
        )
    widths = [max(cell_len(row[index]) for row in rows) for index in range(4)]
    return ["  ".join([*map(set_cell_size, row, widths), row[-1]]).rstrip() for row in rows]


class Parts:
    """The figures and tables that the templates place."""

    def __init__(self, page: Page, comparison: Comparison) -> None:
        self.page, self.comparison = page, comparison
        self.outcomes = {name: comparison.outcomes[name] for name in comparison.methods}

    def scores_table(self) -> Markup:
        comparison, metrics = self.comparison, self.comparison.target.layout.compared
        rows = [
            [
                Cell(title(name), title(name), tone="strong" if name == comparison.choice.name else ""),
                len(outcome.selected),
                Cell(outcome.frequency.sum(), formatting.fixed(outcome.frequency.sum(), 1)),
                *(outcome.metrics[metric] for metric in metrics),
            ]
            for name, outcome in comparison.outcomes.items()
        ]
        header = [tr("Method"), tr("Columns kept"), tr("Kept in a fold, on average"), *map(metric_name, metrics)]
        note = tr("With 95% intervals. Each score is of the method, which chose its columns anew in every fold.")
        return self.page.table("selection-scores", header, rows, tr("Held-out scores of the methods"), note)

    def scores_figure(self) -> Markup:
        comparison = self.comparison
        names = [name for name in comparison.outcomes if name != BASELINE]
        estimates = {
            metric: [comparison.outcomes[name].metrics[metric] for name in names]
            for metric in comparison.target.layout.compared[:2]
        }
        figure = plot_intervals(
            [f"{title(name)} ({len(comparison.outcomes[name].selected):,})" for name in names],
            {metric_name(metric): [(e.estimate, e.low, e.high) for e in rows] for metric, rows in estimates.items()},
            highlight=names.index(comparison.choice.name),
        )
        note = tr("The number of columns kept is in brackets. The diamond marks the selection in the reduced table.")
        return self.page.figure("selection-scores", figure, tr("What each selection costs in prediction"), note)

    def votes_figure(self) -> Markup:
        comparison = self.comparison
        kept = np.column_stack([outcome.support for outcome in self.outcomes.values()])
        shares = np.column_stack([outcome.frequency for outcome in self.outcomes.values()])
        titles, votes = [title(name) for name in self.outcomes], comparison.votes
        ranks = np.column_stack([outcome.selector.ranking_ for outcome in self.outcomes.values() if outcome.selector])
        self.page.sheet(
            "selection-columns",
            [
                tr("Column"),
                tr("Methods that keep it"),
                *titles,
                *(tr("{method}: rank", method=name) for name in titles),
                *(tr("{method}: share of folds", method=name) for name in titles),
            ],
            ([comparison.columns[j], votes[j], *kept[j], *ranks[j], *shares[j]] for j in comparison.order),
        )
        chosen = comparison.order[(kept | (shares > 0)).any(axis=1)[comparison.order]]
        drawn = chosen[:MOST_COLUMNS_DRAWN]
        if not len(drawn):
            return Markup()
        figure = plot_votes([comparison.columns[j] for j in drawn], titles, kept[drawn], shares[drawn])
        cut = tr("These are the first {count} of {total:,}.", count=len(drawn), total=len(chosen))
        note = paragraph(
            [
                tr("The larger the dot, the more folds kept the column."),
                cut * (len(drawn) < len(chosen)),
                tr("All are in tables/{name}.csv.", name="selection-columns"),
            ]
        )
        return self.page.figure("selection-votes", figure, tr("Which method kept which column"), note)

    def agreement_table(self) -> Markup:
        titles = [title(name) for name in self.outcomes]
        rows = [
            [
                f"{row + 1}. {titles[row]}",
                *(
                    Cell(
                        share,
                        formatting.MISSING if row == column else formatting.percent(share),
                        tone="good" if share >= 0.5 and row != column else "muted",
                    )
                    for column, share in enumerate(shares)
                ),
            ]
            for row, shares in enumerate(self.comparison.agreement)
        ]
        header = [tr("Method"), *(str(index + 1) for index in range(len(titles)))]
        note = tr("Of the columns that either of two methods kept, the share that both kept.")
        return self.page.table("selection-agreement", header, rows, tr("Agreement between the methods"), note)

    def twins_table(self) -> Markup:
        comparison, chosen = self.comparison, set(self.comparison.selected)
        rows = []
        for name in sorted(comparison.twins, key=lambda name: name not in chosen):
            twins = [f"{twin} ({formatting.fixed(correlation, 3)})" for twin, correlation in comparison.twins[name]]
            rows.append([name, name in chosen, Cell("; ".join(twins), listing(twins, 4))])
        header = [tr("Column"), tr("In the reduced table"), tr("Near twins (correlation)")]
        return self.page.table("selection-twins", header, rows, tr("Kept columns that have near twins"))

    def methods(self) -> list[dict[str, object]]:
        """For each method: its words, its columns and its own ranking."""
        described: list[dict[str, object]] = []
        for name, outcome in self.outcomes.items():
            selector, sentences = outcome.selector, [str(METHODS[name].description)]
            assert selector is not None
            if getattr(selector, "n_features", None):
                sentences.append(tr("Here the number of columns was set by --count instead."))
            sentences += selector.remarks()
            figure = Markup()
            if selector.ranking()["score"].head(MOST_RANKED).nunique() > 1:  # equal bars would say nothing
                caption = tr("{method}: the highest-ranked columns", method=title(name))
                figure = self.page.figure(f"selection-ranking-{name}", selector.plot(top=MOST_RANKED), caption)
            described.append({"title": title(name), "sentences": sentences, "kept": outcome.selected, "figure": figure})
        return described


def save_selection_page(report: SelectionReport, folder: Path) -> None:
    page, comparison = Page(), report.comparison
    tiles = [
        (
            metric_name(metric),
            formatting.alike(comparison.choice.metrics[metric])[0],
            formatting.interval(comparison.choice.metrics[metric]),
        )
        for metric in comparison.target.layout.compared
    ]
    html = page.render(
        "selection.html",
        report=report,
        comparison=comparison,
        headline=headline(comparison),
        sentences=verdict(comparison),
        tiles=tiles,
        model=report.model_label,
        reduced=REDUCED_FILE,
        parts=Parts(page, comparison),
    )
    page.save(folder, html)
