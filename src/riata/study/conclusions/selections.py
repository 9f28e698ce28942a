"""From validated selections to their comparison, and the one to recommend."""

from __future__ import annotations

import numpy as np

from riata.diagnostics import near_twins
from riata.report.results import Choice
from riata.report.selection import ALL, MAJORITY, Comparison, Outcome
from riata.study.conclusions.choice import judge
from riata.study.rows.table import TableRows
from riata.study.validation import BASELINE, Validation

MOST_TWINS_ASKED = 500


def compare_selections(validation: Validation[TableRows], methods: list[str]) -> Comparison:
    rows, scorer, fits = validation.rows, validation.scorer, validation.fits
    supports = {name: fit.chosen for name, fit in fits.items()} | {BASELINE: np.zeros(len(rows.names), bool)}
    selectors = {name: fits[name].selector for name in methods}
    votes = np.sum([supports[name] for name in methods], axis=0)
    order = np.lexsort((np.mean([selector.ranking_ for selector in selectors.values()], axis=0), -votes))
    outcomes = {
        name: Outcome(
            selected=selectors[name].selected_ if name in selectors else rows.names[order[support[order]]].tolist(),
            support=support,
            frequency=validation.frequency(name),
            metrics=scorer.estimates(validation.predictions(name)),
            versus_all=scorer.compare(validation.predictions(name), validation.predictions(ALL)),
            selector=selectors.get(name),
        )
        for name, support in supports.items()
    }
    choice = _recommend(validation, {name: own for name, own in outcomes.items() if name not in (ALL, BASELINE)})
    kept = order[votes[order] > 0]
    leading = supports[choice.name][kept] | (np.arange(len(kept)) < MOST_TWINS_ASKED)
    return Comparison(rows.target, rows.names.tolist(), methods, outcomes, choice, order, _twins(rows, kept[leading]))


def _recommend(validation: Validation[TableRows], rivals: dict[str, Outcome]) -> Choice:
    """The majority's columns, which hardly change with the seed, unless the best method is clearly better.

    With too few methods to vote, the sparsest that is as good as the best. The scores allow for the choice.
    """
    scorer, predictions = validation.scorer, {name: validation.predictions(name) for name in rivals}
    best, shifts = scorer.choose(predictions)
    judged = {name: judge(validation, name, shifts) for name in rivals}
    as_good = [name for name in rivals if scorer.compare(predictions[name], predictions[best]).low <= 0]
    useful = [name for name in as_good if judged[name].beats_baseline] or as_good * (not judged[best].beats_baseline)
    return judged[min(useful or [best], key=lambda name: (name != MAJORITY, len(rivals[name].selected)))]


def _twins(rows: TableRows, columns: np.ndarray) -> dict[str, list[tuple[str, float]]]:
    numeric, asked, names = np.flatnonzero(~rows.categorical), columns[~rows.categorical[columns]], rows.names
    found = near_twins(rows.codes[:, numeric], np.searchsorted(numeric, asked)) if len(asked) else []
    return {
        names[column]: [(names[numeric[twin]], correlation) for twin, correlation in twins]
        for column, twins in zip(asked, found, strict=True)
        if twins
    }
