"""How often the intervals of `riata.infer` cover the truth, with more columns than rows. Then its time on 500 × 2,000.

python benchmarks/inference.py [TABLES] [DESIGN ...]
"""

import sys
import time

import numpy as np

import riata

ROWS, COLUMNS = 200, 300
EFFECTS = np.array([1.0, -0.8, 0.6, 0.5, -0.4])  # per standard deviation
LAGS = abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))
BLOCKS = np.equal.outer(np.arange(COLUMNS) // 10, np.arange(COLUMNS) // 10)
# The columns' correlations, and the places of the true effects.
DESIGNS = {
    "chain 0.5": (0.5**LAGS, [0, 1, 2, 3, 4]),
    "chain 0.9": (0.9**LAGS, [0, 5, 50, 100, 200]),
    "blocks 0.7": (np.where(LAGS, 0.7 * BLOCKS, 1), [0, 1, 20, 40, 60]),
    "all 0.5": (np.where(LAGS, 0.5, 1), [0, 1, 2, 3, 4]),
}


def outcome(family, scores, random):
    if family == "gaussian":
        return scores + random.standard_normal(len(scores))
    if family == "binomial":
        return scores + random.logistic(size=len(scores)) > 0
    times, censoring = random.exponential(np.exp(-scores)), random.exponential(3, len(scores))
    return np.column_stack([np.minimum(times, censoring), times <= censoring])


def simulate(family, correlations, places, tables):
    random, root, truth = np.random.default_rng(0), np.linalg.cholesky(correlations), np.zeros(COLUMNS)
    truth[places] = EFFECTS
    covered, flagged, discoveries = [], [], []
    for _ in range(tables):
        X = random.standard_normal((ROWS, COLUMNS)) @ root.T
        found = riata.infer(X, outcome(family, X @ truth, random), family)
        covered.append((found["low"] <= truth) & (truth <= found["high"]))
        flagged.append(found["p_value"] < 0.05)
        picked = found["p_adjusted"].to_numpy() < 0.05
        discoveries.append(picked[truth == 0].sum() / max(picked.sum(), 1))
    covered, flagged, real = np.array(covered), np.array(flagged), truth != 0
    shares = covered, covered[:, real], flagged[:, ~real], flagged[:, real], discoveries
    return [np.mean(share) for share in shares]


def main():
    tables, names = int(sys.argv[1]) if len(sys.argv) > 1 else 200, sys.argv[2:] or DESIGNS
    print("| Correlation | Family | Covered | Non-zero covered | Nulls flagged | Power | False discovery rate |")
    for name in names:
        for family in ("gaussian", "binomial", "cox"):
            shares = simulate(family, *DESIGNS[name], tables)
            print(f"| {name} | {family} |", *(f"{share:.1%} |" for share in shares), flush=True)
    random = np.random.default_rng(0)
    X = random.standard_normal((500, 2000))
    X[:, 1:] += X[:, :-1].copy()
    for family in ("gaussian", "binomial", "cox"):
        y, start = outcome(family, X[:, :50:10] @ EFFECTS, random), time.process_time()
        riata.infer(X, y, family)
        print(f"500 × 2,000, {family}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
