"""Whether a table's columns were already chosen, with all its rows in view, by `riata select`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from riata.language import Message
from riata.report.names import REDUCED_FILE
from riata.report.results import Finding
from riata.report.wording.effects import PRESELECTED
from riata.study.rows.base import Rows
from riata.study.storage.ledger import recorded_in
from riata.tables.source_row import SOURCE_ROW


def preselection(rows: Rows, source: object) -> Iterator[Finding]:
    """A reduced table is known by its column of row numbers, or by the record of the folder that it lies in."""
    path = Path(source) if isinstance(source, str | os.PathLike) else Path()
    if SOURCE_ROW in rows.sample.table.columns or (path.name == REDUCED_FILE and path.name in recorded_in(path.parent)):
        message = Message(
            "riata select chose this table's columns with all its rows in view, outside the folds, so the "
            "cross-validated scores are optimistic, and no intervals are given for effects. For honest ones, study the "
            'whole table: riata analyze WHOLE_TABLE --target "{target}" --select vote',
            target=rows.target.name,
        )
        yield Finding(PRESELECTED, message, warning=True)
