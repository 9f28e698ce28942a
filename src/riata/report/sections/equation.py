"""The linear model as an equation, a table of coefficients and a nomogram."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import number
from riata.language import tr
from riata.plots.nomogram import Ruler, plot_nomogram
from riata.report.names import (
    listing,
    metric_name,
    model_file,
    paragraph,
    running,
    term_name,
    term_title,
    the_model,
    written,
)
from riata.report.page import Cell, Page
from riata.report.plain_model import PlainModel
from riata.report.results import Axis, Column, Data, Equation, Nomogram, Results, Term
from riata.report.units import Units, trimmed
from riata.terms.limits import Limit
from riata.terms.terms import MISSING_LEVEL

TERMS, CLASSES = 40, 6  # the most in the equation, and side by side
ROWS = 100  # of the table on the page
SHORT = 16  # an equation of more terms is folded
DIGITS = 5  # enough to work out a prediction by hand
FARTHEST_RATIO = 1000


def equation(page: Page, results: Results) -> Markup:
    model, data = results.equation, results.data
    assert model is not None
    many, plain = data.kind.outputs > 1, results.plain_models.get(model.model)
    terms = model.terms[:TERMS]
    introduced = plain is not None and plain is calculated(results)
    reading = [
        tr("A term in square brackets is 1 when it is true, and otherwise 0.")
        * any(term.level is not None for term in terms),
        *scales(data.units, [term.column for term in terms]),
        *(_limit(name, limit) for name, limit in model.limits.items()),
        _fills(plain, terms),
        tr("Numbers are rounded here, and given in full in tables/coefficients.csv."),
    ]
    return page.render(
        "study/equation.html",
        results=results,
        link=data.kind.link(model.baseline),
        many=many,
        short=introduced and not many and len(terms) <= SHORT,
        method=results.methods[model.model],
        name=the_model(results.label(model.model)),
        other="" if introduced else other_model(results, model.model),
        intercept=number(model.intercepts[0], DIGITS),
        terms=[] if many else [_product(term.coefficients[0], _title(term, data.units)) for term in terms],
        further=len(model.terms) - len(terms),
        reading=reading,
        imputations=imputations(plain) if plain else [],
        table=(_class_table if many else _table)(page, data, model, plain),
        nomogram=nomogram_figure(page, results, model.nomogram) if model.nomogram else "",
    )


def calculated(results: Results) -> PlainModel | None:
    """The calculator's model: the best if it has a formula, or else the best that has."""

    def order(name: str) -> tuple[bool, float]:
        return name != results.best, results.models[name].validated.metrics[results.metric].estimate

    return results.plain_models[min(results.plain_models, key=order)] if results.plain_models else None


def other_model(results: Results, name: str) -> str:
    """Whose predictions these are, so that nobody takes the headline's scores or model.riata for them."""
    if name == results.best:
        return tr("This is the model of the verdict, and of the file model.riata.")
    scores = results.models[name].validated.metrics
    figures = [
        tr("{name} {value} ({range})", name=running(metric_name(key)), value=value, range=likely)
        for key in results.data.kind.layout.verdict
        for value, likely in [written(key, scores[key])]
    ]
    return tr(
        "The verdict and model.riata belong to {best}, whose predictions differ. The scores of {model} are "
        "{scores}, and its file is {file}.",
        best=the_model(results.label(results.best)),
        model=the_model(results.label(name)),
        scores=figures,
        file=model_file(name),
    )


def _limit(name: str, limit: Limit) -> str:
    bounds = {key: number(value, DIGITS) for key, value in limit._asdict().items()}
    return tr("Read a {name} above {above} as {highest}, and one below {below} as {lowest}.", name=name, **bounds)


def scales(units: Units, columns: list[str]) -> Iterator[str]:
    if dates := list(filter(units.is_date, columns)):
        yield tr("Enter {names} as days since 1970-01-01.", names=listing(dates, len(dates)))
    if shares := list(filter(units.is_percent, columns)):
        yield tr("In {names}, enter 12% as 0.12.", names=listing(shares, len(shares)))


def fill_cell(model: PlainModel | None, term: str) -> Cell:
    """What a term is when its column is missing. It has no value if that depends on the row's other cells."""
    if model and term in model.encoder.get("imputation", {}):
        return Cell(None, tr("by formula"))
    value = model.fills.get(term, math.nan) if model else math.nan
    return Cell(value, trimmed(value, DIGITS))


def _fills(model: PlainModel | None, terms: list[Term]) -> str:
    if model is None:
        return tr("What to use for a missing value is in the saved model.")
    if len(terms) > SHORT:
        return tr("For a missing value, use the last column of the table below.")
    fills = [
        f"{term_title(term.column, term.level)} {'=' if term.level is None else '→'} {fill.text}"
        for term in terms
        if (fill := fill_cell(model, term.name)).numeric
    ]
    return tr("For a missing value, use: {values}.", values=fills) if fills else ""


def imputations(model: PlainModel) -> list[str]:
    """How each column that is imputed from others is worked out."""
    lines = []
    for name, own in model.encoder.get("imputation", {}).items():
        parts = [trimmed(own["mean"], DIGITS)]
        for other, line in own["numbers"].items():
            centred = f"{other} {'+' if line['mean'] < 0 else '−'} {trimmed(abs(line['mean']), DIGITS)}"
            parts.append(_product(line["slope"], f"({centred})"))
        for other, table in own["categories"].items():
            titles = (term_title(other, MISSING_LEVEL if level is None else level) for level in table["levels"])
            parts += [_product(effect, title) for effect, title in zip(table["effects"], titles, strict=True) if effect]
        values = {"low": trimmed(own["lowest"], DIGITS), "high": trimmed(own["highest"], DIGITS)}
        lines.append(
            tr(
                "For a missing {name}, use {formula}, kept within {low} to {high}.",
                name=name,
                formula=" ".join(parts),
                **values,
            )
        )
    rule = tr("In such a formula, leave out any number that is missing too, and keep the others within their range.")
    return [*lines, rule] if lines else []


def _title(term: Term, units: Units) -> str:
    return units.title(term.column) if term.level is None else term_title(term.column, term.level)


def _product(value: float, title: str) -> str:
    return f"{'−' if value < 0 else '+'} {number(abs(value), DIGITS)} × {title}"


def exact(value: float) -> Cell:
    return Cell(value, number(value, DIGITS))


def _ratio(logarithm: float, detail: str = "") -> Cell:
    value = math.exp(min(logarithm, 700))
    if not 1 / FARTHEST_RATIO <= value <= FARTHEST_RATIO:
        return Cell(value, f"> {FARTHEST_RATIO:,}" if value > 1 else f"< {1 / FARTHEST_RATIO}", detail)
    # A ratio near 1 says what it has to say in its later digits.
    return Cell(value, number(value, 5 if abs(value - 1) < 0.01 else 3), detail)


def _stepwise_ratio(term: Term, column: Column, units: Units) -> Cell:
    """Over a power of ten near its standard deviation. One unit may be far more, or far less, than a column spans."""
    if term.level is not None or not (term.coefficients[0] and term.standardized[0]):
        return _ratio(term.coefficients[0])
    summary, deviation = column.summaries[0], abs(term.standardized[0] / term.coefficients[0])
    whole = not (summary.lower_quartile % 1 or summary.upper_quartile % 1)
    step = max(10.0 ** math.floor(math.log10(2 * deviation)), float(whole))
    if units.is_date(term.column):
        return _ratio(step * term.coefficients[0], tr("per {step} days", step=trimmed(step)))
    return _ratio(step * term.coefficients[0], tr("per {step}", step=units.text(term.column, step)))


def _table(page: Page, data: Data, model: Equation, plain: PlainModel | None) -> Markup:
    link, missing = data.kind.link(), tr("If missing")
    titles, count = [tr("Term"), tr("Coefficient"), tr("Standardised coefficient")], len(link.ratio_titles)
    first = [tr("Intercept"), exact(model.intercepts[0]), *[None] * (2 + count)]

    def row(term: Term, title: str, *ratios: object) -> list[object]:
        values = exact(term.coefficients[0]), term.standardized[0], *ratios[:count]
        return [title, *values, fill_cell(plain, term.name)]

    units, columns = data.units, {column.name: column for column in data.columns}
    rows = [
        row(term, _title(term, units), _stepwise_ratio(term, columns[term.column], units), _ratio(term.standardized[0]))
        for term in model.terms[:ROWS]
    ]
    notes = [tr("A standardised coefficient is the effect of one standard deviation (SD), so columns can be compared.")]
    notes.append(link.ratio_note if count and model.terms else "")
    if len(rows) < len(model.terms):
        notes.append(tr("These are the first {count} of {total:,}.", count=ROWS, total=len(model.terms)))
    header = [*titles, *[tr("Ratio per step"), *link.ratio_titles[1:]][:count], missing]
    shown = page.table("coefficients", header, [first, *rows], tr("The coefficients."), paragraph(notes), ROWS + 1)
    whole = (row(t, term_title(t.column, t.level), t.odds_ratio, t.odds_ratio_per_sd) for t in model.terms)
    page.sheet("coefficients", [*titles, *link.ratio_titles, missing], [first, *whole])
    return shown


def _class_table(page: Page, data: Data, model: Equation, plain: PlainModel | None) -> Markup:
    header, titles = [tr("Term"), *data.classes], [term_title(term.column, term.level) for term in model.terms]
    rows: list[list[object]] = [[tr("Intercept"), *map(exact, model.intercepts), None]]
    rows += [
        [_title(term, data.units), *map(exact, term.coefficients), fill_cell(plain, term.name)] for term in model.terms
    ]
    page.sheet("coefficients", [*header, tr("If missing")], rows)
    standardized = ([title, *term.standardized] for title, term in zip(titles, model.terms, strict=True))
    page.sheet("standardised-coefficients", header, standardized)
    cut = len(rows) > ROWS or len(data.classes) > CLASSES
    note = tr("The full table is tables/{name}.csv.", name="coefficients") if cut else ""
    shown = [[*row[:-1][: CLASSES + 1], row[-1]] for row in rows]
    caption = tr("The coefficients of each class, per unit.")
    return page.table(None, [*header[: CLASSES + 1], tr("If missing")], shown, caption, note, ROWS)


def _without_ties(name: str, labels: list[str], points: np.ndarray) -> Ruler:
    """Levels that earn the same whole number of points share one mark, where only two of their names would fit."""
    places, counts = np.unique(points.round(), return_counts=True)
    crowded = points.round() == places[counts.argmax()]
    if counts.max() <= 2:
        return name, labels, points
    alone = [label for label, shared in zip(labels, crowded, strict=True) if not shared]
    return name, [tr("(any other)"), *alone], np.r_[points[crowded][0], points[~crowded]]


def _marks(axis: Axis, units: Units) -> list[str]:
    if units.is_date(axis.name) or units.is_percent(axis.name):
        return [units.text(axis.name, float(label)) for label in axis.labels]
    return list(map(term_name, axis.labels))


def nomogram_figure(page: Page, results: Results, nomogram: Nomogram, name: str = "nomogram") -> Markup:
    data = results.data
    titles = data.kind.link().outcomes
    outcomes = [(title, axis.labels, axis.points) for title, axis in zip(titles, nomogram.outcomes, strict=True)]
    rulers = [(data.units.title(axis.name), _marks(axis, data.units), axis.points) for axis in nomogram.axes]
    labelled = {column.name for column in data.columns if column.categorical}
    figure = plot_nomogram(
        [_without_ties(*ruler) if ruler[0] in labelled else ruler for ruler in rulers], nomogram.total, *outcomes
    )
    note = tr(
        "Find each column's value on its ruler, and read its points straight above on the top ruler. Add them up, find "
        "the sum on the ruler of total points, and read the prediction straight below."
    )
    marks = (
        [title, *mark] for title, labels, points in (*rulers, *outcomes) for mark in zip(labels, points, strict=True)
    )
    page.sheet(name, [tr("Column"), tr("Value"), tr("Points")], marks)
    rest = tr("Totals beyond the ruler give more extreme predictions. Every mark is in tables/{name}.csv.", name=name)
    caption = tr("Nomogram of {model}.", model=the_model(results.label(nomogram.model)))
    return page.figure(name, figure, caption, paragraph([other_model(results, nomogram.model), note, rest]))
