"""Time survival, groups, curves, effects, explanations and the manuscript through each interface, as tables grow.

    python benchmarks/scaling.py [TEXT ...]

The first call is a new process with an empty cache, on the small table. The last two columns are multiples of the time
on 2,000 × 40. A command's cell also has its peak memory. Only rows whose names contain one of the texts are run.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from timing import chosen, correlated, seconds

import riata

SHAPES = [(200, 8), (2_000, 40), (20_000, 40), (2_000, 400)]


class Table:
    """Four columns matter, one along a curve. There is an outcome of each kind."""

    def __init__(self, rows: int, columns: int) -> None:
        random = np.random.default_rng(7)
        self.X = X = correlated(rows, columns, random, 0.6)
        score = X[:, 0] - X[:, 2] / 2 + X[:, 5] / 2 + np.sin(2 * X[:, 7])
        self.number, self.binary = score + random.normal(size=rows), score + random.logistic(size=rows) > 0
        self.count, self.groups = random.poisson(np.exp(score / 2)), np.arange(columns) // 4
        times, censoring = random.exponential(np.exp(-score)), random.exponential(2, rows)
        self.survival = np.column_stack([np.ceil(100 * np.minimum(times, censoring)), times <= censoring])
        self.tasks = self.number[:, None] + random.normal(size=(rows, 4))

    def frame(self, outcome: str) -> pd.DataFrame:
        """Every fourth column is a category."""
        columns = {f"x{j}": pd.qcut(own, 5, list("abcde")) if j % 4 == 1 else own for j, own in enumerate(self.X.T)}
        if outcome == "survival":
            return pd.DataFrame(columns | {"days": self.survival[:, 0], "y": self.survival[:, 1]})
        return pd.DataFrame(columns | {"y": getattr(self, outcome)})


def study(table: Table, outcome: str, models: str) -> Callable[[], riata.Study]:
    return partial(riata.analyze, table.frame(outcome), "y", models=models, repeats=1)


def manuscript(table: Table) -> Callable[[], object]:
    from riata.report.manuscript.writing import write_manuscript
    from riata.report.page import Page
    from riata.report.study import study_page

    results, page = study(table, "binary", "lasso,lasso_refit")().results, Page()
    page.save(Path(), study_page(page, results))
    return partial(write_manuscript, page, results, Path())


def forest(table: Table) -> object:
    return riata.RandomForestClassifier(random_state=0).fit(table.X, table.binary)


# Each gives the call to time.
CALLS: dict[str, Callable[[Table], Callable[[], object]]] = {
    "Cox: fit_path": lambda t: partial(riata.fit_path, t.X, t.survival, "cox"),
    "Cox: CoxNetCV": lambda t: partial(riata.CoxNetCV().fit, t.X, t.survival),
    "Cox: RandomSurvivalForest": lambda t: partial(riata.RandomSurvivalForest().fit, t.X, t.survival),
    "Groups: fit_path": lambda t: partial(riata.fit_path, t.X, t.number, column_groups=t.groups),
    "Groups: LogisticNetCV": lambda t: partial(riata.LogisticNetCV(column_groups=t.groups).fit, t.X, t.binary),
    "Groups: MultiTaskLassoCV": lambda t: partial(riata.MultiTaskLassoCV().fit, t.X, t.tasks),
    "MCP: LassoCV": lambda t: partial(riata.LassoCV(penalty="mcp").fit, t.X, t.number),
    "additive: analyze": lambda t: study(t, "binary", "additive"),
    "residual_forest: analyze": lambda t: study(t, "number", "residual_forest"),
    "infer: a number": lambda t: partial(riata.infer, t.X, t.number),
    "infer: two classes": lambda t: partial(riata.infer, t.X, t.binary, "binomial"),
    "infer: survival": lambda t: partial(riata.infer, t.X, t.survival, "cox"),
    "explain: 200 rows, a forest": lambda t: partial(riata.explain, forest(t), t.X[:200]),
    "explain: all rows, a study": lambda t: partial(riata.explain, study(t, "number", "additive")(), t.frame("number")),
    "The manuscript alone": manuscript,
}
ANALYZE = "analyze table.parquet --target y --repeats 1"
# The outcome, and the commands, of which the last is timed.
COMMANDS = {
    "riata analyze, survival": ("survival", f"{ANALYZE} --duration days"),
    "riata analyze, a count": ("count", ANALYZE),
    "riata analyze --models additive": ("number", f"{ANALYZE} --models additive"),
    "riata analyze --models lasso_refit": ("binary", f"{ANALYZE} --models lasso_refit"),
    "riata fit, survival": ("survival", "fit table.parquet --target y --duration days"),
    "riata predict --explain, additive": (
        "binary",
        f"{ANALYZE} --models additive",
        "predict riata-report table.parquet --explain --out predictions.csv",
    ),
}


def process(arguments: list[str], **environment: str) -> tuple[float, float]:
    """Its seconds and its peak MiB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], env=os.environ | environment, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
    assert not child.returncode, arguments
    return time.perf_counter() - start, peak / 2**20


def command(name: str, table: Table, **environment: str) -> tuple[float, float]:
    outcome, *lines = COMMANDS[name]
    table.frame(outcome).to_parquet("table.parquet")
    return [process(["-c", "from riata.cli import main; main()", *own.split()], **environment) for own in lines][-1]


def cells(name: str) -> list[str]:
    tables, cache = [Table(*shape) for shape in SHAPES], str(Path("cache").absolute())
    if name in COMMANDS:
        first = command(name, tables[0], RIATA_CACHE_DIR=cache)[0]
        times, peaks = zip(*(command(name, table) for table in [tables[0], *tables]), strict=True)
        times, notes = times[1:], [f", {peak:,.0f} MiB" for peak in peaks[1:]]
    else:
        first = process([__file__, "--once", name], RIATA_CACHE_DIR=cache)[0]
        times, notes = [seconds(CALLS[name](table)) for table in tables], [""] * len(tables)
    shown = [f"{own:.2g} s" if own < 10 else f"{own:.0f} s" for own in times[:2]]
    shown += [f"{own / times[1]:.1f}x" for own in times[2:]]
    return [f"{first:.1f} s", *map(str.__add__, shown, notes)]


def main() -> None:
    if sys.argv[1:2] == ["--once"]:
        CALLS[sys.argv[2]](Table(*SHAPES[0]))()
        return
    print("| | First call | 200 × 8 | 2,000 × 40 | 10x the rows | 10x the columns |\n" + "| --- " * 6 + "|")
    for name in chosen([*CALLS, *COMMANDS]):
        with TemporaryDirectory() as folder, chdir(folder):
            print(f"| {name} |", " | ".join(cells(name)), "|", flush=True)


if __name__ == "__main__":
    main()
