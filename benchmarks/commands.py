"""Time every command as a whole process, beside the short script that a user would otherwise write.

    python benchmarks/commands.py [TEXT ...]

Each cell is the script's time over riata's, and riata's time. The scripts do less: they print their numbers, where
riata also checks the table and writes a report with intervals and figures. riata's time is the best of two runs,
so it holds no compiling. Only rows and columns whose names contain one of the texts are run.
Run nothing else meanwhile.
"""

from __future__ import annotations

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import chosen, correlated, seconds

TABLES = {"300 × 20": (300, 20), "3,000 × 20": (3_000, 20)}
READ = """
import pandas as pd
X = pd.read_csv("table.csv")
y = X.pop("y")
"""
MODELS = """
import joblib
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectFdr, SelectFromModel, SequentialFeatureSelector, f_regression
from sklearn.linear_model import ElasticNetCV, LassoCV, LinearRegression, RidgeCV
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

folds = RepeatedKFold(n_splits=5, n_repeats=1, random_state=0)
ridge = RidgeCV(np.geomspace(1e-2, 1e5, 50))
"""
ANALYZE = """
forest = RandomForestRegressor(300, max_features=1 / 3, n_jobs=-1)
linear = [[LinearRegression()], [ridge], [LassoCV(alphas=50)], [ElasticNetCV(alphas=50)]]
for steps in [*linear, [forest], [SelectFromModel(LassoCV(alphas=50)), forest]]:
    model = make_pipeline(StandardScaler(), *steps)
    print(cross_val_score(model, X, y, cv=folds).mean(), model.fit(X, y))
"""
SELECT = """
forward = SequentialFeatureSelector(LinearRegression(), tol=1e-4)
for selector in (SelectFromModel(LassoCV()), SelectFdr(f_regression), forward):
    model = make_pipeline(StandardScaler(), selector, ridge)
    print(cross_val_score(model, X, y, cv=folds).mean(), X.columns[model.fit(X, y)[1].get_support()])
"""
DIAGNOSE = """
import matplotlib.pyplot as plt
import statsmodels.api as sm
from statsmodels.stats.outliers_influence import variance_inflation_factor

design = sm.add_constant(X)
print([variance_inflation_factor(design.to_numpy(), j + 1) for j in range(X.shape[1])])
print(sm.OLS(y, design).fit().summary())
plt.colorbar(plt.imshow(X.corr()))
plt.savefig("correlation.png", dpi=300)
"""
FIT = """
import joblib
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
joblib.dump(make_pipeline(StandardScaler(), LassoCV()).fit(X, y), "model.joblib")
"""
FIT_FOREST = """
import joblib
from sklearn.ensemble import RandomForestRegressor
model = RandomForestRegressor(100, max_features=1 / 3, oob_score=True, n_jobs=-1)
joblib.dump(model.fit(X, y), "model.joblib")
"""
PREDICT = """
import joblib
pd.Series(joblib.load("model.joblib").predict(X)).to_csv("theirs.csv")
"""


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def riata(arguments: str) -> list[str]:
    return [*python("from riata.cli import main; main()"), *arguments.split()]


def on_table(command: str, script: str = "") -> list[list[str]]:
    name, _, options = command.partition(" ")
    ours = riata(f"{name} table.csv --target y {options}")
    return [ours, python(READ + script)] if script else [ours]


# riata's command, and then the script if there is one.
STARTS = {
    "--help": [riata("--help")],
    "--version": [riata("--version")],
    "import riata": [python("import riata"), python("import sklearn")],
    "import Lasso": [python("from riata import Lasso"), python("from sklearn.linear_model import Lasso")],
    "demo": [riata("demo")],
    "demo --collinear": [riata("demo --collinear --out collinear")],
}
PREDICTING = [riata("predict riata-report table.csv --out ours.csv"), python(READ + PREDICT)]
JOBS = {
    "analyze --repeats 1": on_table("analyze --repeats 1", MODELS + ANALYZE),
    "diagnose": on_table("diagnose", DIAGNOSE),
    "select, three methods": on_table("select --repeats 1 --method lasso,filter,forward", MODELS + SELECT),
    "select --repeats 1": on_table("select --repeats 1"),
    "fit, lasso": on_table("fit", FIT),
    "fit, forest": on_table("fit --model forest", FIT_FOREST),
    "predict, lasso": PREDICTING,
    "predict, forest": PREDICTING,
}
FITTED_BY = {"predict, lasso": JOBS["fit, lasso"], "predict, forest": JOBS["fit, forest"]}


def run(command: list[str], folder: str, **environment: str) -> None:
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)


def write_table(folder: str, rows: int, columns: int) -> None:
    random = np.random.default_rng(2)
    X = correlated(rows, columns, random)
    y = X[:, ::4] @ random.normal(size=columns // 4) + random.normal(size=rows)
    pd.DataFrame(X).add_prefix("x").assign(y=y).round(5).to_csv(Path(folder, "table.csv"), index=False)


def cell(commands: list[list[str]], folder: str) -> str:
    ours, *theirs = (seconds(partial(run, command, folder)) for command in commands)
    if ours > 10:  # so long a call ran only once, and may have compiled kernels
        ours = min(ours, seconds(partial(run, commands[0], folder)))
    return f"{theirs[0] / ours:.1f}x, {ours:.2f} s" if theirs else f"{ours:.2f} s"


def start_cell(name: str) -> str:
    with TemporaryDirectory() as folder:
        return cell(STARTS[name], folder)


def job_cell(name: str, table: str) -> str:
    with TemporaryDirectory() as folder:
        write_table(folder, *TABLES[table])
        for command in FITTED_BY.get(name, []):
            run(command, folder)
        return cell(JOBS[name], folder)


def main() -> None:
    names, tables = chosen([*STARTS, *JOBS]), chosen(TABLES)
    if starts := [name for name in names if name not in JOBS]:
        print("| | Time |\n| --- | --- |")
        for name in starts:
            print(f"| {name} | {start_cell(name)} |", flush=True)
        print()
    if jobs := [name for name in names if name in JOBS]:
        print("| | " + " | ".join(tables) + " |\n" + "| --- " * (len(tables) + 1) + "|")
        for name in jobs:
            cells = [job_cell(name, table) for table in tables]
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
