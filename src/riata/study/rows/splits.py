"""The splits of rows in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riata.errors import InputError
from riata.evaluation.splits import Fold, Splitter
from riata.language import Message
from riata.study.rows.base import FEWEST_GROUPS, FOLDS, Plan


@dataclass(frozen=True)
class Split:
    """Rows to fit on and rows to predict. The `inner` folds index the training rows, and tune the penalties."""

    train: np.ndarray
    test: np.ndarray
    inner: list[Fold]
    seed: int


def make_plan(
    splitter: Splitter, strata: Sequence[str], repeats: int, inner_folds: int, test_size: float | None, seed: int
) -> Plan[Split]:
    """`strata` are the labels of the splitter's strata, if they have any."""
    _check_counts(splitter, strata)
    forward = splitter.time is not None
    repeats = min(repeats, FOLDS, splitter.groups.max() + 1) if splitter.is_panel else 1 if forward else repeats
    # Separate streams, so that asking for a held-out split or for more repeats changes nothing else.
    for_outer, for_inner, for_final, for_holdout = np.random.default_rng(seed).spawn(4)
    candidates = [_split(splitter, fold, inner_folds, for_inner) for fold in splitter.folds(FOLDS, repeats, for_outer)]
    outer = [split for split in candidates if split]
    final = _split(splitter, (np.arange(len(splitter.strata)), np.arange(0)), inner_folds, for_final)
    # The first periods may hold too little to learn from. Without time, every row must be tested.
    if final is None or len(outer) < (2 if forward else max(2, len(candidates))):
        raise InputError(too_little(forward))
    holdout = None
    if test_size:
        holdout = _split(splitter, splitter.holdout(test_size, for_holdout), inner_folds, for_holdout)
        if holdout is None or len(holdout.test) < 2:
            raise InputError(
                Message("--test-size {size:g} leaves too few rows on one side. Choose one nearer 0.3.", size=test_size)
            )
    return Plan(outer, final, int(repeats), holdout)


def _split(splitter: Splitter, fold: Fold, inner_folds: int, random: np.random.Generator) -> Split | None:
    """None if the training rows are too few to tune on."""
    train, test = fold
    if not _learnable(splitter, train):
        return None
    own = splitter.take(train)
    # Tuning sees no test row in either way, so where the early periods lack a class it may shuffle.
    for way in (own, replace(own, time=None)):
        inner = [(fit, check) for fit, check in way.folds(inner_folds, seed=random) if _learnable(splitter, train[fit])]
        if len(inner) >= 2:
            return Split(train, test, inner, int(random.integers(2**31)))
    return None


def _learnable(splitter: Splitter, rows: np.ndarray) -> bool:
    return len(rows) >= 2 and np.count_nonzero(np.bincount(splitter.strata[rows])) == splitter.strata.max() + 1


def _check_counts(splitter: Splitter, strata: Sequence[str]) -> None:
    groups = splitter.groups.max() + 1
    if groups < FEWEST_GROUPS:
        raise InputError(
            Message(
                "Validation needs at least {least} separate groups of rows, and this table has {count}.",
                least=FEWEST_GROUPS,
                count=groups,
            )
        )
    for index, label in enumerate(strata):
        count = len(np.unique(splitter.groups[splitter.strata == index]))
        if count < FEWEST_GROUPS:
            raise too_rare(label, count)


def too_rare(label: str, count: int) -> InputError:
    return InputError(
        Message(
            'The class "{label}" is too rare to validate (independent rows: {count}; at least {least} are '
            "needed). Merge it with another class, or remove its rows.",
            label=label,
            count=count,
            least=FEWEST_GROUPS,
        )
    )


def too_little(forward: bool) -> Message:
    if forward:
        return Message(
            "These rows cannot be validated forward in time. That needs several periods, with every class in the "
            "early ones. Give --time none."
        )
    return Message("The groups are too few to put every class in every training fold. Merge the rare classes.")
