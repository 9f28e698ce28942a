"""A category of hundreds of levels takes shorter ways, to the same answers."""

import numpy as np
import pandas as pd

from riata.study.conclusions.shapes import find_shapes
from riata.study.learners import linear
from riata.study.request import Request
from riata.study.rows.base import Effort
from riata.study.rows.table import TableRows
from riata.tables import ReadOptions


def clinics():
    """Within a clinic y falls with x, though clinics with a high x have a high y."""
    random = np.random.default_rng(0)
    clinic = random.integers(80, size=800)
    level = random.normal(size=80)[clinic]
    x = level + random.normal(size=800)
    return pd.DataFrame({"x": x, "ward": [f"w{n}" for n in clinic], "y": 4 * level - x + random.normal(size=800)})


def test_shapes_are_adjusted_for_it():
    rows = TableRows.read(Request(clinics(), "y", ReadOptions()))
    assert find_shapes(rows, [0], [], 0) == {"x": "rising"}
    assert find_shapes(rows, [0], [1], 0) == {"x": "falling"}


def test_sparse_indicators_give_the_same_logistic_model(monkeypatch):
    request = Request(clinics().assign(y=lambda table: table.y > 0), "y", ReadOptions())
    rows = TableRows.read(request)
    split = rows.plan(request, Effort()).final
    dense = linear.LASSO.fit(rows.training(split))
    monkeypatch.setattr(linear, "MANY_TERMS", 50)
    training = rows.training(split)
    assert linear.compact(training.matrix("indicators").X, rows.target).format == "csc"
    np.testing.assert_allclose(linear.LASSO.fit(training).predict(rows.X), dense.predict(rows.X), atol=2e-3)
