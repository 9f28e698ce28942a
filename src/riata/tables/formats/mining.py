"""The formats of machine-learning archives: ARFF, which SciPy reads, and libsvm, which scikit-learn reads."""

from __future__ import annotations

import html
import io
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.files import File
from riata.tables.formats.text.lines import find_encoding, lines_of
from riata.tables.formats.typed import read_frame
from riata.tables.names import shorten

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def read_arff(file: File, encoding: str | None) -> Cells:
    from scipy.io import arff

    lines = (line.strip() for line in lines_of(file, encoding or find_encoding(file)))
    text = "".join(_plain(line) + "\n" for line in lines if not line.startswith("%"))
    if re.search(r"(?im)^\{|^@attribute\s.*\s(string|relational)$", text):
        raise InputError(
            Message("ARFF files with sparse rows, or string or relational attributes, are not read. Save it as CSV.")
        )
    try:
        rows, meta = arff.loadarff(io.StringIO(text))
    except (ValueError, arff.ArffError) as error:
        reason = shorten(html.unescape(str(error)))
        raise InputError(Message("The ARFF file does not follow its own header: {reason}", reason=reason)) from None
    columns = {}
    for name in meta.names():
        kind, levels = meta[name]
        values = rows[name]
        if kind == "nominal":
            codes = pd.Index(levels).get_indexer(values.astype(str))
            values = pd.Categorical.from_codes(codes, list(map(html.unescape, levels)))
        columns[html.unescape(name)] = values
    cells = read_frame(pd.DataFrame(columns))
    cells.notes.insert(0, Message("Read as a {format} file.", format="ARFF"))
    return cells


def _plain(line: str) -> str:
    """SciPy holds labels as ASCII, and knows only the quotes of the first row. So they are written as in HTML."""

    def unquoted(match: re.Match[str]) -> str:
        label = re.sub(r"\\(.)", r"\1", match[0][1:-1])
        if re.fullmatch(r"\d+[-/.]\d+[-/.]\d+ [\d:]+", label):
            return label  # a date and a time
        return re.sub(r"[\s,{}'\"%]", lambda mark: f"&#{ord(mark[0])};", label)

    line = line.replace("&", "&amp;").encode("ascii", "xmlcharrefreplace").decode()
    start, *date_format = re.split(r"(?i)(?<=\sdate)(?=\s+['\"])", line, maxsplit=1)
    return "".join([re.sub(r"\s*,\s*", ",", _QUOTED.sub(unquoted, start)), *date_format])


def read_libsvm(data: bytes, expected: Collection[str]) -> Cells:
    """The columns are `label`, `x1`, `x2` and so on. An expected one that the file never mentions is zero."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(data), zero_based=True)
    known = [int(name[1:]) for name in expected if re.fullmatch(r"x\d+", name)]
    first, width = 0 if 0 in known or 0 in X.indices else 1, max(X.shape[1], max(known, default=0) + 1)
    limits.check_shape(len(y), width)
    X.resize(len(y), width)
    names = ["label", *(f"x{index}" for index in range(first, width))]
    cells = read_frame(pd.DataFrame(np.column_stack([y, X[:, first:].toarray()]), columns=names))
    cells.notes.insert(0, Message('Read as a libsvm file. Its first column is called "label".'))
    return cells
