"""From validated selections to their comparison, and the one to recommend."""

from __future__ import annotations

import numpy as np

from riata.diagnostics import near_twins
from riata.evaluation.intervals import Spread
from riata.report.results import Choice
from riata.report.selection import ALL, Comparison, Outcome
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
    """The sparsest method that is about as good as the best, corrected for the choice among methods."""
    scorer, metrics = validation.scorer, validation.rows.target.metrics
    predictions = {name: validation.predictions(name) for name in rivals}
    best, shifts = scorer.choose(predictions)
    by_fold = np.array([metrics.of(sums)[metrics.loss] for sums in scorer.tallies(predictions[best])])
    standard_error = Spread.across_folds(by_fold, scorer.held_out.test_to_train).variance ** 0.5
    gaps = {name: scorer.compare(predicted, predictions[best]) for name, predicted in predictions.items()}
    judged = {name: judge(validation, name, shifts) for name in rivals}
    close = [name for name, gap in gaps.items() if gap.estimate <= standard_error and gap.low <= 0]
    useful = [name for name in close if judged[name].beats_baseline]
    if not useful and judged[best].gain.estimate < 0:
        return judged[best]
    return judged[min(useful or rivals, key=lambda name: (len(rivals[name].selected), gaps[name].estimate))]


def _twins(rows: TableRows, columns: np.ndarray) -> dict[str, list[tuple[str, float]]]:
    numeric, asked, names = np.flatnonzero(~rows.categorical), columns[~rows.categorical[columns]], rows.names
    found = near_twins(rows.codes[:, numeric], np.searchsorted(numeric, asked)) if len(asked) else []
    return {
        names[column]: [(names[numeric[twin]], correlation) for twin, correlation in twins]
        for column, twins in zip(asked, found, strict=True)
        if twins
    }
