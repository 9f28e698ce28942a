"""Time paths beside glmnet's at equal accuracy: `python benchmarks/glmnet.py [TEXT ...]`. It needs R with glmnet.

Both solve the same alphas. glmnet runs at the loosest threshold at which its objective is within 1e-6 of riata's,
relative to the largest on the path. Run nothing else meanwhile.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp
from timing import correlated, in_r, in_turns, seconds

import riata

CASES = [
    (family, rows, columns, l1_ratio)
    for family in ("gaussian", "binomial", "multinomial", "poisson", "cox")
    for rows, columns, l1_ratio in [(300, 20, 1), (20_000, 60, 1), (200, 8_000, 1), (200, 8_000, 0.5)]
    if family != "cox" or rows > columns  # glmnet needs many minutes for a wide Cox path
]


def make(family: str, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(1)
    X = correlated(rows, columns, random)
    scores = X[:, random.choice(columns, 12, replace=False)] @ random.normal(0, 0.5, (12, 4))
    if family == "poisson":
        return X, random.poisson(np.exp(scores[:, 0] / 2))
    if family == "cox":
        death, dropout = random.exponential(np.exp(-scores[:, 0] / 2)), random.exponential(2, rows)
        return X, np.column_stack([np.minimum(death, dropout), death <= dropout])
    if family == "gaussian":
        y = scores[:, 0] + random.normal(size=rows)
        return X, (y - y.mean()) / y.std()
    noisy = scores + random.gumbel(size=scores.shape)
    return X, noisy[:, : 2 if family == "binomial" else 4].argmax(axis=1)


def objective(path: riata.Path, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    values = []
    for alpha, coefs, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        scores, scaled = X @ coefs.T + intercept, coefs * X.std(axis=0)
        if path.family == "multinomial":
            loss = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        elif path.family == "cox":  # no two times are equal
            order = np.argsort(-y[:, 0])
            loss = y[order, 1] * (np.logaddexp.accumulate(scores[order]) - scores[order])
        elif path.family == "gaussian":
            loss = (scores - y) ** 2 / 2
        else:
            loss = (np.exp(scores) if path.family == "poisson" else np.logaddexp(0, scores)) - y * scores
        penalty = path.l1_ratio * np.abs(scaled).sum() + (1 - path.l1_ratio) * (scaled**2).sum() / 2
        values.append(loss.mean() + alpha * penalty)
    return np.array(values)


def race(X: np.ndarray, y: np.ndarray, family: str, l1_ratio: float) -> str:
    """A row of the table."""
    path = riata.fit_path(X, y, family, l1_ratio)
    best = objective(path, X, y)
    target = "survival::Surv(y[, 1], y[, 2]), cox.ties = 'breslow'" if family == "cox" else "y"
    for threshold in (1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12):
        peer = partial(
            in_r,
            "library(glmnet); glmnet.control(fdev = 0, devmax = 1)",
            f"glmnet(X, {target}, family = '{family}', alpha = {l1_ratio}, lambda = alphas, "
            f"control = list(thresh = {threshold}, maxit = 1e8))",
            "unlist(lapply(if (is.list(coef(fit))) coef(fit) else list(coef(fit)), as.matrix))",
            X=X,
            y=y,
            alphas=path.alphas,
        )
        if (answer := peer()) is None:
            sys.exit("Rscript is not on PATH.")
        fits = answer[1].reshape(-1, len(path.alphas), X.shape[1] + (family != "cox")).swapaxes(0, 1)
        intercepts = path.intercepts if family == "cox" else fits[..., 0].squeeze()
        other = replace(path, coefs=fits[..., -X.shape[1] :].reshape(path.coefs.shape), intercepts=intercepts)
        excess = (objective(other, X, y) - best) / np.abs(best).max()
        if excess.max() <= 1e-6:
            break
    assert excess.min() > -1e-6, "glmnet found a better objective"
    fit = partial(riata.fit_path, X, y, family, l1_ratio, path.alphas)
    ours, theirs = in_turns(partial(seconds, fit), lambda: peer()[0])
    return f"{ours * 1e3:.3g} | {theirs * 1e3:.4g} | {theirs / ours:.1f}x"


def main() -> None:
    print("| Path | riata, ms | glmnet, ms | Ratio |\n| --- | --- | --- | --- |")
    for family, rows, columns, l1_ratio in CASES:
        name = f"{family} {'lasso' if l1_ratio == 1 else 'elastic net'}, {rows:,} × {columns:,}"
        if all(text in name for text in sys.argv[1:]):
            print(f"| {name} | {race(*make(family, rows, columns), family, l1_ratio)} |", flush=True)


if __name__ == "__main__":
    main()
