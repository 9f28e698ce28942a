"""The models on a held-out split or a separate test table."""

from __future__ import annotations

from dataclasses import replace

from riata.evaluation.assessment import Assessment
from riata.study.learners.linear import Baseline
from riata.study.rows.table import TableRows
from riata.study.validation import BASELINE, Validation


def assess_test(validation: Validation[TableRows]) -> dict[str, Assessment]:
    """Each model on the held-out split or the test table."""
    rows, external = validation.rows, validation.plan.external
    names = [BASELINE, *validation.names, *validation.yardsticks]
    if holdout := validation.holdout:
        scorer = rows.scorer([holdout.tested], validation.seed)
        return {name: rows.target.assess(scorer, [holdout.predictions[name]]) for name in names}
    if not external or not len(external.rows):
        return {}
    test, fits = external.data, {BASELINE: Baseline().fit(validation.training), **validation.fits}
    scorer = external.observed.scorer([((), external.rows)], rows.target, external.groups, validation.seed)
    X = test.X.iloc[external.rows]
    tested = {
        name: rows.target.assess(scorer, [external.observed.expected(fits[name].predict(X), external.rows)])
        for name in names
    }
    return {name: replace(own, rows=test.rows[own.rows]) for name, own in tested.items()}
