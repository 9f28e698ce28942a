"""Reading tables as people have them, giving each column a role, and encoding inside a training fold.

    table = read_table("study.csv", ReadOptions(sep=";"))     # typed frame, roles, notes
    data = prepare(table, "outcome", exclude=["site"])        # X, y, task, classes, schema
    matrix = Encoder().fit_transform(data.X.iloc[train])      # float64, learned from these rows only
    new = read_like("new.csv", data.schema).frame             # the same columns, one row for each input row

`formats` turns bytes into cells and `values` cells into typed columns, both with the `literals` that a cell can spell.
`roles` and `predictors` decide what each column is for, and `streaming` does all that a batch at a time.
"""

from typing import Any

from riata.tables.dataset import Dataset, prepare
from riata.tables.names import find_column
from riata.tables.options import ReadOptions
from riata.tables.predictors import left_out_notes
from riata.tables.roles import Role
from riata.tables.schema import Schema, read_like
from riata.tables.table import Table, read_table
from riata.tables.target import TargetColumn
from riata.tables.values.columns import Column

__all__ = [
    "Column",
    "Dataset",
    "Encoder",
    "ReadOptions",
    "Role",
    "Schema",
    "Table",
    "TargetColumn",
    "find_column",
    "left_out_notes",
    "prepare",
    "read_like",
    "read_table",
]


def __getattr__(name: str) -> Any:
    """`Encoder` belongs to the layer above, and needs scikit-learn, which is slower to import than a table to read."""
    if name == "Encoder":
        from riata.terms.encoder import Encoder

        return Encoder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
