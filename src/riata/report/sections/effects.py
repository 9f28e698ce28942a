"""Effects with their intervals: a forest plot of the leading ones, and tables of all."""

from __future__ import annotations

from dataclasses import astuple

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import MISSING, p_value
from riata.inference.results import Effect, Effects
from riata.inference.wording import term_notes
from riata.language import tr
from riata.plots.effects import plot_effects
from riata.report.names import paragraph, the_model
from riata.report.page import Cell, Page
from riata.report.results import Results
from riata.report.wording import effects as words
from riata.terms.terms import worded

MOST_PLOTTED = 45


def effects(page: Page, results: Results) -> Markup:
    assert results.effects
    found, tested, units = results.effects.fitted, results.effects.tested, results.data.units
    known = [effect for effect in found.effects if not np.isnan(effect.p_value)]
    if not known:
        return Markup()
    measure, is_part = words.measure_name(found, results), len(found.leading) < found.tried
    caption = tr("{measure}, with the other columns held fixed.", measure=measure)
    model = the_model(results.label(results.effects.model))
    source = tr("Shown are the clearest effects, with preference for the columns of {model}.", model=model)
    notes = [source * is_part, words.interval_note(found, found.leading_level)]
    figure = _figure(page, "effects", found.leading, found, results, caption, notes)
    details = [_table(page, "effects", found, results, caption)]
    if is_part and found.ordinary and len(known) <= MOST_PLOTTED:
        title = tr("{measure}, for every term.", measure=measure)
        details.append(_figure(page, "effects-all", known, found, results, title, [words.interval_note(found, 0)]))
    if tested:
        title = tr("{measure} in the test table, with the leading columns adjusted for one another.", measure=measure)
        details.append(_table(page, "effects-test", tested, results, title))
    is_clear = any(effect.p_adjusted < words.LEVEL for effect in known)
    summary = [words.summary(found, units), *words.unclear_keys(found, results)]
    weak = tr("Even so, no model predicted single rows clearly better than a guess.")
    return page.render(
        "study/effects.html",
        summary=paragraph([*summary, weak * (is_clear and not results.beats_baseline)]),
        figure=figure if is_clear or not is_part else "",
        details=details if is_clear or not is_part else [figure, *details],
        method=paragraph(words.estimation(found, results)),
    )


def _figure(
    page: Page, name: str, shown: list[Effect], found: Effects, results: Results, caption: str, notes: list[str]
) -> Markup:
    titles = [words.effect_title(effect, results.data.units) for effect in shown]
    texts = ["{} ({})".format(*words.rounded(effect.reported, found.are_ratios)) for effect in shown]
    values = [astuple(effect.reported) for effect in shown]
    clear = [effect.p_adjusted < words.LEVEL for effect in shown]
    figure = plot_effects(titles, values, clear, texts, words.measure_name(found, results), found.are_ratios)
    per_one = any(effect.level is None for effect in shown)
    step = tr("A number's effect is per 1, unless another step is given.") * per_one
    filled = tr("Filled squares have an adjusted p below 0.05.") * any(clear)
    firth = tr("The estimates have Firth's correction.") * found.firth
    return page.figure(name, figure, caption, paragraph([words.reading(found, results), step, filled, *notes, firth]))


def chance(value: float) -> Cell:
    if np.isnan(value):
        return Cell(None, MISSING)
    return Cell(value, p_value(value), tone="strong" if value < words.LEVEL else "")


def _table(page: Page, name: str, found: Effects, results: Results, caption: str) -> Markup:
    """Of a selection, only the adjusted p-values."""
    units, whole = results.data.units, found.level <= 1 - words.LEVEL
    many = found.base_class is not None and found.other_class is None

    def row(effect: Effect) -> list[object]:
        texts = (MISSING, "") if np.isnan(effect.p_value) else words.rounded(effect.reported, found.are_ratios)
        names = [units.title(effect.column), words.comparison(effect, units), *[effect.outcome] * many]
        return [*names, Cell(effect.reported, *texts), *[chance(effect.p_value)] * whole, chance(effect.p_adjusted)]

    header = [tr("Column"), tr("Comparison"), *[tr("Class")] * many, words.measure_name(found, results)]
    header += [*["p"] * whole, tr("Adjusted p")]
    notes = [words.reading(found, results), words.interval_note(found, found.level), *term_notes(found)]
    return page.table(name, header, map(row, found.effects), caption, worded(paragraph(notes)))
