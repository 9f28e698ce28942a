"""Tables larger than memory: peak memory, time against only reading, and one fit against dask-glm.

    python benchmarks/large_data.py [--millions 1 10 50] [--format parquet|csv] [--folder DIR]

The tables have 40 correlated columns and a target, in files of 250,000 rows. A million rows take 0.35 GB as Parquet
and 0.8 GB as CSV. Memory is the peak resident size of a whole `riata fit` process (Linux or macOS). Times are with the
files in the page cache. The peer, if installed, solves the same lasso from the same files, and dask-ml's linear models
call it. Each of its solvers gets more iterations until its objective is within 1e-6 of the optimum, or until it has
used its share of a minute.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from timing import seconds

COLUMNS, FILE_ROWS, ALPHA, TOLERANCE = 40, 250_000, 0.01, 1e-6
SECONDS_A_SOLVER = 25


def write_files(folder, count, format):
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        if (path := folder / f"{number:04}.{format}").exists():
            continue
        random = np.random.default_rng(number)
        X = np.sqrt(0.5) * (random.normal(size=(COLUMNS, FILE_ROWS)) + random.normal(size=FILE_ROWS))
        y = np.resize([1.0, -1.0], 10) @ X[:10] + random.normal(size=FILE_ROWS)
        table = pa.table({**{f"x{index}": column for index, column in enumerate(X)}, "y": y})
        (parquet.write_table if format == "parquet" else csv.write_csv)(table, path)


def peak_memory(folder, out):
    """In MiB. A child starts from its parent's peak, so this process must still be small."""
    command = ["-c", "from riata.cli import main; main()", "fit", folder, "--target", "y", "--out", out, "--quiet"]
    child = subprocess.Popen([sys.executable, *command])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def only_reading(folder):
    """The faster of PyArrow's two ways, both on all cores."""
    from pyarrow import csv, dataset, parquet

    files = sorted(folder.iterdir())
    format = files[0].suffix[1:]
    read = parquet.read_table if format == "parquet" else csv.read_csv
    ways = (
        lambda: sum(len(read(file)) for file in files),
        lambda: sum(map(len, dataset.dataset(files, format=format).to_batches())),
    )
    return min(map(seconds, ways))


def source_in(folder):
    from riata.study.progress import no_progress
    from riata.study.request import Request
    from riata.study.rows.cuts import Cut
    from riata.study.single_fit import Fitting

    return Fitting().read(Request(folder, "y"), no_progress).training(Cut()).matrix("indicators").X


def fit_files(folder, target):
    from riata.study.request import Request
    from riata.study.single_fit import Fitting

    return Fitting().run(Request(folder, target))


def against_dask_glm(folder):
    import dask.dataframe as dd
    import numpy as np
    from dask_glm import algorithms, families

    import riata

    riata.Lasso(ALPHA).fit(source := source_in(folder))
    moments = source.moments

    def objective(coefs):
        weights = np.append(coefs, -1)
        return weights @ moments.about_zero() @ weights / (2 * moments.weight) + ALPHA * np.abs(coefs).sum()

    def peer(solver, iterations):
        files = sorted(map(str, folder.iterdir()))
        frame = (dd.read_parquet if files[0].endswith("parquet") else dd.read_csv)(files).persist()
        X, y = frame.drop(columns="y").to_dask_array(lengths=True), frame["y"].to_dask_array(lengths=True)
        penalty = 2 * moments.weight * ALPHA  # its loss is the plain sum of squares
        return solver(X, y, regularizer="l1", lamduh=penalty, family=families.Normal, max_iter=iterations, tol=0)

    lasso = riata.Lasso(ALPHA, standardize=False, fit_intercept=False)
    lasso.fit(source_in(folder))  # compiles the kernels
    ours = seconds(lambda: lasso.fit(source_in(folder)))
    print(f"One lasso fit: riata {ours:.2f} s")
    for solver in (algorithms.proximal_grad, algorithms.admm):
        deadline = perf_counter() + SECONDS_A_SOLVER
        for iterations in (2, 5, 10, 20, 40, 80, 160):
            start = perf_counter()
            coefs = peer(solver, iterations)
            theirs, gap = perf_counter() - start, objective(coefs) / objective(lasso.coef_) - 1
            if gap < TOLERANCE or perf_counter() + 2 * theirs > deadline:
                break
        reached = "" if gap < TOLERANCE else "more than "
        print(f"  dask-glm {solver.__name__}: {reached}{theirs:.2f} s, {theirs / ours:.1f}x (objective +{gap:.1e})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--folder", type=Path, help="keep the files here, for the next run")
    parser.add_argument("--memory-only", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        files = (options.folder or Path(temporary)).absolute() / options.format
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, files, 4 * max(options.millions), options.format).result()
        tables = {millions: Path(temporary, f"{millions}m") for millions in sorted(options.millions)}
        for millions, folder in tables.items():
            folder.mkdir()
            for file in sorted(files.iterdir())[: 4 * millions]:
                (folder / file.name).symlink_to(file)
        smallest, out = tables[min(tables)], Path(temporary, "report")
        peak_memory(smallest, out)  # compiles the kernels
        for millions, folder in tables.items():
            print(f"{millions} million rows: peak memory {peak_memory(folder, out):.0f} MiB", flush=True)
        if options.memory_only:
            return

        from riata.tables.streaming.stream import prepare_stream

        fit_files(smallest, "y")
        for millions, folder in tables.items():
            reading = only_reading(folder)
            whole, opening = (seconds(partial(step, folder, "y")) for step in (fit_files, prepare_stream))
            print(
                f"{millions} million rows: only reading {reading:.3f} s; "
                f"cross-validated lasso path {whole - opening:.3f} s, {(whole - opening) / reading:.2f}x; "
                f"with recognising the columns {whole:.3f} s, {whole / reading:.2f}x"
            )
        if find_spec("dask_glm"):
            against_dask_glm(smallest)
        else:
            print("Install dask-glm to compare a single fit.")


if __name__ == "__main__":
    main()
