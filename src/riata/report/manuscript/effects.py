"""The results: adjusted associations with their intervals."""

from __future__ import annotations

import math
from collections.abc import Iterator

from riata.evaluation.formatting import MISSING, fixed, p_value
from riata.inference.results import Effect, Effects
from riata.inference.wording import term_notes
from riata.language import tr
from riata.report.manuscript.draft import Draft, Part, Table, cite
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import all_of, bracketed, p_equals
from riata.report.names import listing, paragraph, running
from riata.report.results import Results
from riata.report.sections.effects import MOST_PLOTTED
from riata.report.units import trimmed
from riata.report.wording import effects as words
from riata.terms.terms import worded

MOST_QUOTED = 3


def write_effects(draft: Draft, paper: Paper) -> None:
    results = paper.results
    if not results.effects or not _listed(found := results.effects.fitted)[0]:
        return
    draft.heading(tr("Adjusted associations"))
    shown, level = _listed(found)
    name = "effects" if len(found.leading) == len(shown) else "effects-all"
    legend = tr("Lines are {level} confidence intervals.", level=_percent(level))
    figure = paper.figure(name, tr("Forest plot of the adjusted associations."), legend, supplementary=True)
    clear = [effect for effect in found.effects if effect.p_adjusted < words.LEVEL]
    if clear:
        count = tr(
            "At a false discovery rate of 5%, {count:,} of the {tried:,} adjusted associations reached significance.",
            count=len(clear),
            tried=found.tried,
        )
    else:
        count = tr("No adjusted association reached significance at a false discovery rate of 5%.")
    table = _table(results, found, tr("Adjusted associations with the outcome."))
    table.supplementary = not clear and not found.ordinary  # a selection's intervals are then too wide to say anything
    sentences = [cite(count, table, figure), *_strongest(results, found)]
    if (tested := results.effects.tested) and _listed(tested)[0]:
        again = _table(results, tested, tr("Associations in the test set, adjusted for one another."))
        again.supplementary = True
        sentences.append(cite(tr("The leading associations were estimated again in the test set."), again))
    draft.write(sentences, _hazards(paper))


def _listed(found: Effects) -> tuple[list[Effect], float]:
    """All of one regression if they fit on a page, or else the leading ones; and the level of their intervals."""
    known = [effect for effect in found.effects if not math.isnan(effect.p_value)]
    return (
        (known, found.level) if found.ordinary and len(known) <= MOST_PLOTTED else (found.leading, found.leading_level)
    )


def _percent(level: float) -> str:
    return trimmed(100 * level, max(3, int(-math.log10(1 - level)) + 2)) + "%"


def _strongest(results: Results, found: Effects) -> Iterator[str]:
    shown, level = _listed(found)
    quoted = [
        tr(
            "{value} ({level} CI {range}) for {name} ({comparison})",
            value=value,
            name=results.data.units.title(effect.column),
            comparison=[words.comparison(effect, results.data.units), *filter(None, [_classes(effect, found)])],
            level=_percent(level),
            range=likely,
        )
        for effect in sorted(shown, key=lambda effect: effect.p_value)[:MOST_QUOTED]
        if effect.p_adjusted < words.LEVEL
        for value, likely in [words.rounded(effect.reported, found.are_ratios)]
    ]
    if quoted:
        measure = running(words.measure_name(found, results))
        yield tr(
            "Where the evidence was strongest, the {measure} was {values}.", measure=measure, values=all_of(quoted)
        )


def _classes(effect: Effect, found: Effects) -> str | None:
    return effect.outcome and tr("{level} vs {reference}", level=effect.outcome, reference=found.base_class)


def _table(results: Results, found: Effects, caption: str) -> Table:
    """Of a selection, only the adjusted p-values."""
    (shown, level), units = _listed(found), results.data.units
    whole, many = level <= 1 - words.LEVEL, any(effect.outcome for effect in shown)
    measure = tr("{measure} ({level} CI)", measure=words.measure_name(found, results), level=_percent(level))
    header = [tr("Predictor"), tr("Comparison"), *[tr("Class")] * many, measure, *[tr("p-value")] * whole]
    rows = [
        [
            units.title(effect.column),
            words.comparison(effect, units),
            *[effect.outcome or MISSING] * many,
            bracketed(*words.rounded(effect.reported, found.are_ratios)),
            *map(p_value, [*[effect.p_value] * whole, effect.p_adjusted]),
        ]
        for effect in shown
    ]
    notes = [
        tr("The estimates come from regression without a penalty, fitted apart from the prediction models."),
        words.reading(found, results),
        tr(
            "These were selected from {tried:,} associations, and their intervals are widened to allow for that.",
            tried=found.tried,
        )
        * (not whole),
        tr("Adjusted p-values control the false discovery rate."),
        worded(paragraph(term_notes(found))),
        tr("CI, confidence interval."),
    ]
    return Table(caption, paragraph(notes), header=[*header, tr("Adjusted p")], rows=rows)


def _hazards(paper: Paper) -> Iterator[Part]:
    refit = paper.results.refit
    if not (refit and refit.fitted) or math.isnan((overall := refit.fitted.check.overall).p_value):
        return
    test = f"χ² = {fixed(overall.statistic, 1)}, df = {overall.freedom}, {p_equals(overall.p_value)}"
    note = tr(
        "Score tests of the Schoenfeld residuals against Kaplan-Meier time, in a Cox model of these predictors without "
        "a penalty."
    )
    table = paper.table("proportional-hazards", tr("Tests of proportional hazards."), note, supplementary=True)
    if overall.p_value < words.LEVEL:
        yield cite(tr("The global test rejected proportional hazards ({test}).", test=test), table)
    else:
        yield cite(tr("The global test did not reject proportional hazards ({test}).", test=test), table)
    if changing := [name for name, own in refit.fitted.tests.items() if own.p_value < words.LEVEL]:
        yield tr("Individual tests were significant for {names}.", names=listing(changing))
