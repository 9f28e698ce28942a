"""What the benchmarks share: the clock, generated tables, and R's packages as peers."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np


def seconds(call: Callable[[], object]) -> float:
    """The best time, repeating for a third of a second. A call of over ten seconds runs once."""
    times: list[float] = []
    while sum(times) < 10 and (len(times) < 2 or sum(times[1:]) < 0.3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*timers: Callable[[], float], turns: int = 3) -> tuple[float, ...]:
    """The best time of each. A shared machine slows down for seconds on end, which should not fall on one of them."""
    return tuple(np.min([[timer() for timer in timers] for _ in range(turns)], axis=0))


def chosen(names: Iterable[str]) -> list[str]:
    """The names that contain a text from the command line, or all of them if none does."""
    return [name for name in names if any(text in name for text in sys.argv[1:])] or list(names)


def correlated(rows: int, columns: int, random: np.random.Generator, rho: float = 0.7) -> np.ndarray:
    """Row-major, with correlation rho^|i - j| between columns i and j."""
    X = random.standard_normal((columns, rows))
    for j in range(1, columns):
        X[j] = rho * X[j - 1] + np.sqrt(1 - rho**2) * X[j]
    return np.ascontiguousarray(X.T)


def in_r(setup: str, call: str, result: str = "0", **arrays: np.ndarray) -> tuple[float, np.ndarray] | None:
    """Time an R expression on the named arrays, and evaluate `result` on its value `fit`. None without Rscript."""
    if not (rscript := shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for name, array in arrays.items():
            np.asarray(array, float).ravel("F").tofile(Path(folder, name))
            lines.append(f"{name} <- drop(matrix(readBin('{name}', 'double', {array.size}), {len(array)}))")
            lines += [f"colnames({name}) <- paste0('x', 1:ncol({name}))"] * (array.ndim == 2)
        lines += [
            setup,
            "times <- c()",
            "while (sum(times) < 10 && (length(times) < 2 || sum(times[-1]) < 0.3)) { start <- Sys.time()",
            f"  fit <- {call}",
            "  times <- c(times, as.numeric(Sys.time() - start, units = 'secs')) }",
            f"writeBin(as.double(c(min(times), {result})), 'out')",
        ]
        Path(folder, "peer.R").write_text("\n".join(lines))
        subprocess.run([rscript, "peer.R"], cwd=folder, check=True, capture_output=True)
        values = np.fromfile(Path(folder, "out"))
    return values[0], values[1:]
