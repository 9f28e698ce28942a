"""The models on a held-out split or a separate test table, and the best one at its cut-offs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riata.evaluation.assessment import Assessment
from riata.evaluation.cutoffs import OperatingPoint
from riata.evaluation.external import External, change
from riata.evaluation.scoring import Scorer
from riata.evaluation.table_one import TableOne, table_one
from riata.report.results import Choice
from riata.study.conclusions.description import MOST_CHARACTERISTICS, SHOWN
from riata.study.learners.linear import Baseline
from riata.study.rows.columns import Observed
from riata.study.rows.table import TableRows
from riata.study.validation import BASELINE, Validation
from riata.targets import Target


def assess_test(validation: Validation[TableRows]) -> dict[str, Assessment]:
    """Each model on the held-out split or the test table."""
    target, external, found = validation.rows.target, validation.plan.external, {}
    for name, predicted in _predictions(validation, _everyone(validation)).items():
        settled = _settled(validation, target, name)
        own = settled.assess(_scorer(validation, settled), predicted)
        found[name] = replace(own, rows=external.data.rows[own.rows]) if external else own
    return found


def operating_points(validation: Validation[TableRows], best: str) -> list[OperatingPoint]:
    variants, found = validation.rows.target.at_cutoffs(), []
    tested = _predictions(validation, [best] if variants else [])
    for target in variants:
        scorer, own = validation.scorer.by(target.metrics), validation.predictions(best)
        holdout = _scorer(validation, _settled(validation, target, best)).estimates(tested[best]) if tested else None
        final = target.settled(scorer, own)
        assert final.rule and final.cutoff is not None
        found.append(OperatingPoint(final.rule, final.cutoff, scorer.estimates(own), holdout))
    return found


def compare_test(validation: Validation[TableRows], choice: Choice, tested: dict[str, Assessment]) -> External | None:
    if not tested:
        return None
    target, names = validation.rows.target, _everyone(validation)
    skill = target.metrics.skill
    return External(
        cohorts=_cohorts(validation, choice.name),
        outcome_columns=len(validation.rows.sample.target.names),
        validated=validation.scorer.differences({name: validation.predictions(name) for name in names}, choice.name),
        tested=_scorer(validation, target).differences(_predictions(validation, names), choice.name),
        change=change(choice.metrics[skill], tested[choice.name].metrics[skill]),
    )


def _everyone(validation: Validation[TableRows]) -> list[str]:
    return [*validation.names, *validation.yardsticks, BASELINE]


def _predictions(validation: Validation[TableRows], names: Sequence[str]) -> dict[str, list[np.ndarray]]:
    """Of the test set as one fold. There are none if it has no rows."""
    if validation.holdout:
        return {name: [validation.holdout.predictions[name]] for name in names}
    if not (external := validation.plan.external) or not len(external.rows):
        return {}
    X, fits = external.data.X.iloc[external.rows], {BASELINE: Baseline().fit(validation.training), **validation.fits}
    return {name: [external.observed.expected(fits[name].predict(X), external.rows)] for name in names}


def _scorer(validation: Validation[TableRows], target: Target) -> Scorer:
    rows, external = validation.rows, validation.plan.external
    if validation.holdout:
        return rows.observed.scorer([validation.holdout.tested], target, rows.splitter.groups, validation.seed)
    return external.observed.scorer([((), external.rows)], target, external.groups, validation.seed)


def _settled(validation: Validation[TableRows], target: Target, name: str) -> Target:
    """With any cut-off chosen on rows outside the test set."""
    split = validation.plan.holdout
    return target.settled(validation.scorer, validation.predictions(name), split.train if split else None)


def _cohorts(validation: Validation[TableRows], best: str) -> TableOne:
    """Of a wide table, it has the columns that the best model leans on most."""
    rows, split, external = validation.rows, validation.plan.holdout, validation.plan.external
    shown = rows.names if len(rows.names) <= MOST_CHARACTERISTICS else rows.names[validation.fits[best].ranked[:SHOWN]]
    own = _with_outcome(rows.X[shown], rows.observed, rows.target)
    if split:
        first, second = own.iloc[split.train], own.iloc[split.test]
    else:
        first, second = own, _with_outcome(external.data.X[shown], external.observed, rows.target).iloc[external.rows]
    both = pd.concat([first, second], ignore_index=True)
    both = both.astype({name: "category" for name, dtype in both.dtypes.items() if dtype.kind not in "fiu"})
    structure = rows.structure
    independent = not (structure.group or structure.time or structure.weight)
    total = len(rows.names) + own.shape[1] - len(shown)
    return table_one(both, np.repeat([0, 1], [len(first), len(second)]), ["training", "test"], independent, total)


def _with_outcome(X: pd.DataFrame, observed: Observed, target: Target) -> pd.DataFrame:
    outcome = {target.exposure: observed.exposures} if target.exposure else {}
    return pd.concat([pd.DataFrame(target.described(observed.y) | outcome), X], axis=1)
