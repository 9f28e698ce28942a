"""Finding the column that names subjects when the user has not: splitting a subject's rows flatters every score."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from riata.language import Message
from riata.report.results import Finding
from riata.study.request import Request
from riata.study.rows.base import Rows, Structure
from riata.tables import Dataset, Role
from riata.terms.encoding import Encoding

FEWEST_NAMED, FEWEST_UNNAMED = 5, 10
# Rows to a value. Larger groups are as likely to be sites or kinds as subjects, and only earn a caution.
SURELY_SUBJECTS, PERHAPS_SUBJECTS = 20, 100
# The share of a typical column's variation that must lie between the subjects.
ALIKE = 0.35
MOST_COLUMNS = 50


def find_structure(rows: Rows, request: Request) -> tuple[Structure, list[Finding]]:
    """Group by a subject id unasked, unless time orders the rows or the user declared the column a predictor."""
    data, options = rows.sample, request.options
    given = (request.group, request.time, request.weight)
    group, time, weight = (None if column is None else data.table.find(column) for column in given)
    structure = Structure(group, time, weight)
    if group:
        return structure, []
    if ids := _repeated_ids(rows):
        if time:
            return structure, _suspects(ids)
        message = Message(
            '"{name}" looks like a subject id with repeats, so rows that share it were kept in one fold, as with '
            "--group. If they are unrelated, leave the column out with --exclude.",
            name=ids[0],
        )
        return replace(structure, group=ids[0], guessed=(ids[0],)), [Finding("subject_id", message, columns=(ids[0],))]
    rows_each, declared = _lookalikes(data), data.table.find_all([*options.categorical, *options.numeric])
    name = next(iter(rows_each), None)
    if name is None or time or rows_each[name] > SURELY_SUBJECTS or name in (*declared, *data.keep):
        return structure, _suspects(list(rows_each))
    # Numbers in no order may be a fact about each subject, such as age, and so remain a predictor.
    measured = data.X[name].dtype == np.float64 and not data.X[name].is_monotonic_increasing
    dropped = (name,) if not measured and len(data.features) > 1 else ()
    message = Message(
        'Rows that share a value of "{name}" are as alike as one subject\'s, so they were kept in one fold, as '
        "with --group. If it is an ordinary predictor, name it in --categorical or --numeric.",
        name=name,
    )
    return replace(structure, group=name, guessed=(name,), dropped=dropped), [
        Finding("subject_id", message, columns=(name,))
    ]


def _suspects(names: list[str]) -> list[Finding]:
    return [
        Finding(
            "subject_id",
            Message(
                '"{name}" looks like a subject id with repeats. If it is one, these scores hold only for subjects '
                'already seen; for new subjects, run again with --group "{name}".',
                name=name,
            ),
            warning=True,
            columns=(name,),
        )
        for name in names[:3]
    ]


def _repeated_ids(rows: Rows) -> list[str]:
    """Ids that name subjects rather than rows, the one with fewest subjects first."""
    counts = rows.count_values([name for name, role in rows.sample.left_out.items() if role == Role.ID])
    return sorted(
        (name for name, (values, cells) in counts.items() if FEWEST_NAMED <= values < cells), key=counts.__getitem__
    )


def _lookalikes(data: Dataset) -> dict[str, float]:
    """Columns within whose values the others, or the class, hardly change: likeliest first, with rows to a value."""
    encoder = Encoding("codes")
    # Copies of a row are alike whatever they are grouped by, and are kept together anyway.
    rows = np.flatnonzero(~data.X.iloc[:, :MOST_COLUMNS].duplicated())
    # In a sorted file, neighbouring rows would be alike too.
    rows = np.random.default_rng(0).permutation(rows)
    codes, y = encoder.fit_transform(data.X)[rows], data.y[rows]
    whole = np.flatnonzero(~(codes % 1 > 0).any(axis=0))
    distinct = (np.diff(np.sort(codes[:, whole], axis=0), axis=0) > 0).sum(axis=0) + 1
    rows_each = (~np.isnan(codes[:, whole])).sum(axis=0) / distinct
    plausible = (distinct >= FEWEST_UNNAMED) & (rows_each >= 1.5) & (rows_each <= PERHAPS_SUBJECTS)
    numeric = np.flatnonzero(~encoder.categorical_)[:MOST_COLUMNS]
    found = []
    for index, size in zip(whole[plausible][:MOST_COLUMNS], rows_each[plausible], strict=False):
        labels, ordered = codes[:, index], not encoder.categorical_[index]
        likeness = _likeness(labels, codes[:, numeric[numeric != index]], ordered)
        if data.target.classes and _fixes_class(labels, y, ordered):
            likeness += 1
        if likeness:
            found.append((likeness, data.features[index], float(size)))
    return {name: size for _, name, size in sorted(found, reverse=True)}


def _likeness(labels: np.ndarray, others: np.ndarray, ordered: bool) -> float:
    """The median share of the other columns' variation that lies between the labels, or 0 if that is little.

    What two neighbouring numbers share does not count: there the number is a measurement, and the rest follows it.
    """
    if others.shape[1] < 2:
        return 0.0
    known = ~np.isnan(labels)
    order = np.argsort(labels[known], kind="stable")
    same = np.diff(labels[known][order]) == 0
    ranks = pd.DataFrame(others[known][order]).rank()
    steps = ranks.diff().iloc[1:] ** 2
    apart = steps[~same].mean() if ordered else 2 * ranks.var()
    share = (1 - steps[same].mean() / apart[apart > 0]).median()
    chance = min(0.8, 3 / np.sqrt(min(same.sum(), (~same).sum()) * min(others.shape[1], 4)))
    return float(share) if share > max(ALIKE, chance) else 0.0


def _fixes_class(labels: np.ndarray, y: np.ndarray, ordered: bool) -> bool:
    """Whether each label has one class, beyond chance, and not merely because the class follows from cut-offs."""
    groups = pd.Series(y).groupby(labels)
    shares = np.bincount(y) / len(y)
    by_chance = sum(np.log(np.sum(shares**size)) for size in groups.size().clip(upper=100))
    changes = np.count_nonzero(np.diff(groups.first()))
    return bool(groups.nunique().max() == 1 and by_chance < -14 and (not ordered or changes > 2 * len(shares)))
