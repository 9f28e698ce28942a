"""Time MCP and SCAD paths beside skglm's: `python benchmarks/penalties.py [TEXT ...]`. It needs skglm.

Both follow the same alphas, skglm at its default tolerance. The objectives are not convex, so the two may reach
different stationary points. The last columns give riata's objective less skglm's, relative to the largest on the path:
the mean over the alphas, the least and the most. Run nothing else meanwhile.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from skglm import datafits, penalties, solvers
from timing import chosen, correlated, seconds

import riata

CASES = {
    f"{penalty} {family} {rows}x{columns}": (penalty, family, rows, columns, depth)
    for penalty in ("mcp", "scad")
    for family, rows, columns, depth in [
        ("gaussian", 400, 30, 1e-3),
        ("gaussian", 5_000, 300, 1e-3),
        ("gaussian", 300, 5_000, 0.05),
        ("binomial", 2_000, 100, 0.01),
        ("binomial", 400, 2_000, 0.2),
    ]
}
PEERS = {"mcp": partial(penalties.MCPenalty, gamma=3.0), "scad": partial(penalties.SCAD, gamma=3.7)}


def make(family: str, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(1)
    X = correlated(rows, columns, random)
    X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    y = X[:, random.choice(columns, 12, replace=False)] @ random.normal(0, 0.7, 12) + random.logistic(size=rows)
    return X, y / y.std() if family == "gaussian" else np.sign(y)


def objectives(
    penalty: str, family: str, X: np.ndarray, y: np.ndarray, alphas: np.ndarray, fits: np.ndarray
) -> np.ndarray:
    """Each of the `fits` has the intercept last."""
    predictors = fits[:, :-1] @ X.T + fits[:, -1:]
    losses = (predictors - y) ** 2 / 2 if family == "gaussian" else np.logaddexp(0, -y * predictors)
    return losses.mean(axis=1) + [
        PEERS[penalty](alpha).value(fit[:-1]) for alpha, fit in zip(alphas, fits, strict=True)
    ]


def main() -> None:
    print(f"{'':26} {'riata':>8} {'skglm':>8} {'ratio':>6} {'mean':>9} {'least':>9} {'most':>9}")
    for name in chosen(CASES):
        penalty, family, rows, columns, depth = CASES[name]
        X, y = make(family, rows, columns)
        ours = partial(riata.fit_path, X, y, family, penalty=penalty)
        path = ours(alpha_min_ratio=depth)
        loss = datafits.Quadratic() if family == "gaussian" else datafits.Logistic()
        theirs = partial(solvers.AndersonCD().path, X, y, loss, PEERS[penalty](1.0), path.alphas)
        objective = partial(objectives, penalty, family, X, y, path.alphas)
        reference = objective(theirs()[1].T)
        excess = (objective(np.column_stack([path.coefs, path.intercepts])) - reference) / reference.max()
        own, peer = seconds(partial(ours, alphas=path.alphas)), seconds(theirs)
        gaps = f"{excess.mean():9.1e} {excess.min():9.1e} {excess.max():9.1e}"
        print(f"{name:26} {own:8.4f} {peer:8.4f} {peer / own:6.1f} {gaps}", flush=True)


if __name__ == "__main__":
    main()
