import pytest

import riata
from riata.study.request import Request
from riata.study.rows.base import Effort, Structure
from riata.study.rows.table import TableRows
from riata.study.storage.model import Model


@pytest.fixture
def fit(tmp_path):
    """One learner on all rows of a table whose target is `y`: its fit, and its model as saved and loaded again."""

    def fit(learner, table, **options):
        request = Request(table, "y", repeats=1, **options)
        rows = TableRows.read(request).structured(Structure())
        fitted = learner.fit(rows.training(rows.plan(request, Effort()).final))
        Model.of(learner.name, rows.target, rows.sample.schema, fitted.encoder, fitted.predictor).save(tmp_path / "m")
        return fitted, riata.load(tmp_path / "m")

    return fit
