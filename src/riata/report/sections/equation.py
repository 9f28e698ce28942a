"""The linear model as an equation, a table of coefficients and a nomogram."""

from __future__ import annotations

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import number
from riata.language import tr
from riata.plots.nomogram import Ruler, plot_nomogram
from riata.report.names import (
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
from riata.report.results import Data, Equation, Nomogram, Results, Term
from riata.terms.limits import Limit

TERMS, CLASSES = 40, 6  # the most on the page
DIGITS = 5  # enough to work out a prediction by hand


def equation(page: Page, results: Results) -> Markup:
    model, data = results.equation, results.data
    assert model is not None
    many, link = data.kind.outputs > 1, data.kind.link(model.baseline)
    return page.render(
        "study/equation.html",
        results=results,
        link=link,
        many=many,
        method=results.methods[model.model],
        name=the_model(results.label(model.model)),
        other=_other_model(results, model.model),
        limits=[_limit(name, limit) for name, limit in model.limits.items()],
        best=the_model(results.label(results.best)),
        intercept=number(model.intercepts[0], DIGITS),
        terms=[] if many else [_written(term) for term in model.terms[:TERMS]],
        further=max(len(model.terms) - TERMS, 0),
        levels=any(term.level is not None for term in model.terms),
        table=_class_table(page, data, model) if many else _table(page, data, model),
        nomogram=_nomogram(page, results, model.nomogram) if model.nomogram else "",
    )


def _other_model(results: Results, name: str) -> str:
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


def _title(term: Term) -> str:
    return term_title(term.column, term.level)


def _written(term: Term) -> str:
    value = term.coefficients[0]
    return f"{'−' if value < 0 else '+'} {number(abs(value), DIGITS)} × {_title(term)}"


def _exact(value: float) -> Cell:
    return Cell(value, number(value, DIGITS))


def _ratio(value: float | None) -> Cell:
    # A ratio near 1 says what it has to say in its later digits.
    return Cell(value, number(value, 5 if value is not None and abs(value - 1) < 0.01 else 3, largest=1e5))


def _table(page: Page, data: Data, model: Equation) -> Markup:
    link = data.kind.link()
    header = [tr("Term"), tr("Coefficient"), tr("Standardised coefficient"), *link.ratio_titles]
    rows: list[list[object]] = [[tr("Intercept"), _exact(model.intercepts[0]), None, None, None]]
    rows += [
        [
            _title(term),
            _exact(term.coefficients[0]),
            term.standardized[0],
            _ratio(term.odds_ratio),
            _ratio(term.odds_ratio_per_sd),
        ]
        for term in model.terms
    ]
    notes = [tr("A standardised coefficient is the effect of one standard deviation (SD), so columns can be compared.")]
    if link.ratio_titles and model.terms:
        notes.append(link.ratio_note)
        if any(not 1e-3 < (term.odds_ratio or 0) < 1e3 for term in model.terms[:TERMS]):
            notes.append(tr("The ratio per unit is extreme for a column whose values span much less than one unit."))
    rows = [row[: len(header)] for row in rows]
    return page.table("coefficients", header, rows, tr("The coefficients."), paragraph(notes), TERMS + 1)


def _class_table(page: Page, data: Data, model: Equation) -> Markup:
    rows: list[list[object]] = [[tr("Intercept"), *model.intercepts]]
    rows += [[_title(term), *term.coefficients] for term in model.terms]
    page.sheet("coefficients", [tr("Term"), *data.classes], rows)
    page.sheet(
        "standardised-coefficients",
        [tr("Term"), *data.classes],
        ([_title(term), *term.standardized] for term in model.terms),
    )
    shown = [[tr("Intercept"), *map(_exact, model.intercepts[:CLASSES])]]
    shown += [[_title(term), *map(_exact, term.coefficients[:CLASSES])] for term in model.terms[:TERMS]]
    cut = len(shown) < len(rows) or len(data.classes) > CLASSES
    note = tr("The full table is tables/{name}.csv.", name="coefficients") if cut else ""
    header = [tr("Term"), *data.classes[:CLASSES]]
    return page.table(None, header, shown, tr("The coefficients of each class, per unit."), note, len(shown))


def _without_ties(name: str, labels: list[str], points: np.ndarray) -> Ruler:
    """Levels that the model does not tell apart share one mark, where only two of their names would fit."""
    places, counts = np.unique(points, return_counts=True)
    crowded = points == places[counts.argmax()]
    if counts.max() <= 2:
        return name, labels, points
    alone = [label for label, shared in zip(labels, crowded, strict=True) if not shared]
    return name, [tr("(any other)"), *alone], np.r_[points[crowded][0], points[~crowded]]


def _nomogram(page: Page, results: Results, nomogram: Nomogram) -> Markup:
    data = results.data
    titles = data.kind.link().outcomes
    outcomes = [(title, axis.labels, axis.points) for title, axis in zip(titles, nomogram.outcomes, strict=True)]
    rulers = [(axis.name, list(map(term_name, axis.labels)), axis.points) for axis in nomogram.axes]
    figure = plot_nomogram([_without_ties(*ruler) for ruler in rulers], nomogram.total, *outcomes)
    note = tr(
        "Find each column's value on its ruler, and read its points straight above on the top ruler. Add them up, find "
        "the sum on the ruler of total points, and read the prediction straight below."
    )
    marks = (
        [name, *mark] for name, labels, points in (*rulers, *outcomes) for mark in zip(labels, points, strict=True)
    )
    page.sheet("nomogram", [tr("Column"), tr("Value"), tr("Points")], marks)
    rest = tr("Totals beyond the ruler give more extreme predictions. Every mark is in tables/nomogram.csv.")
    caption = tr("Nomogram of {model}.", model=the_model(results.label(nomogram.model)))
    return page.figure("nomogram", figure, caption, paragraph([_other_model(results, nomogram.model), note, rest]))
