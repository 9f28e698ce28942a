"""SPSS and Stata files, whose variables and values have labels. pyreadstat reads them."""

from __future__ import annotations

import io

import pandas as pd

from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.typed import read_frame
from riata.tables.literals.labels import as_label
from riata.tables.names import some


def read_labelled(data: bytes, format: str, encoding: str | None) -> Cells:
    """SPSS or Stata. A variable whose values all have labels is a category with those labels."""
    import pyreadstat

    read = pyreadstat.read_sav if format == "SPSS" else pyreadstat.read_dta
    _, meta = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
    limits.check_shape(meta.number_rows or 0, meta.number_columns or 0)
    frame, meta = read(io.BytesIO(data), encoding=encoding)
    partly = []
    for name, labels in meta.variable_value_labels.items():
        codes = set(frame[name].dropna()) - {""}
        if codes <= set(labels):
            levels = list(dict.fromkeys(labels[code] for code in sorted(codes)))
            frame[name] = pd.Categorical(frame[name].map(labels), levels)
        elif used := codes & set(labels):
            partly += [f"{name} ({as_label(code)} = {labels[code]})" for code in sorted(used)]
    cells = read_frame(frame)
    cells.titles = {index: title for index, title in enumerate(meta.column_labels) if title}
    cells.notes.insert(0, Message("Read as a {format} file.", format=format))
    if partly:
        cells.notes.append(
            Message(
                "Where only some values have a label, the values were kept: {names}. "
                "If one means missing, give it to --na.",
                names=some(partly),
            )
        )
    return cells
