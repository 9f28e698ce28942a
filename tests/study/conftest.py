from itertools import count

import pytest

from riata.study.analysis import Analysis
from riata.study.request import Request
from riata.study.rows import batches, stream
from riata.study.selecting import Selecting
from riata.study.single_fit import Fitting
from riata.tables.streaming import folders

COMMANDS = {
    "analyze": Analysis("lasso,forest"),
    "fit": Fitting("forest"),
    "select": Selecting(["filter"], 6, "forest"),
}


@pytest.fixture
def run(tmp_path):
    """Runs a workflow on a table saved as CSV. Gives its results.json, with the model's scores as `headline`."""
    numbers = count()

    def run(workflow, table, **options):
        table.to_csv(path := tmp_path / f"{next(numbers)}.csv", index=False)
        found = workflow.run(Request(path, "y", **{"repeats": 1} | options)).to_dict()
        scores = found.get("headline") or found.get("metrics") or found["models"][found["best"]]["metrics"]
        return found | {"headline": scores, "skill": scores.get("auc", scores.get("r2"))["estimate"]}

    return run


@pytest.fixture(params=COMMANDS)
def command(request, run):
    return lambda table, **options: run(COMMANDS[request.param], table, **options)


@pytest.fixture
def streamed(monkeypatch):
    """Small files are read as large ones are."""
    monkeypatch.setattr(folders, "SMALL_CELLS", 0)
    monkeypatch.setattr(folders, "HEAD_ROWS", 300)
    monkeypatch.setattr(stream, "NESTED_ROWS", 100)
    monkeypatch.setattr(stream, "TEST_ROWS", 300)
    monkeypatch.setattr(batches, "SMALL_CELLS", 0)
