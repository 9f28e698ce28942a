"""How often a study claims a lead over the baseline, where rows are not independent.

    python benchmarks/false_leads.py [--trials 60] [--first-seed 5000] [DESIGN ...]

Each design is drawn without any link between the columns and the target, and then with a real one. Half of the tables
have a numeric target and half have two classes. The study gets no option, except `weight="n"` for counted cells.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import riata

COLUMNS = list("abcdef")


def table_of(X, noise, strength, **others):
    return pd.DataFrame(X, columns=COLUMNS).assign(**others, y=strength * (X[:, 0] - X[:, 1] / 2) + noise)


def subjects(random, strength, name="study_id"):
    """9 to 120 subjects, with 3 to 200 rows each."""
    each = int(random.choice([3, 4, 8, 15, 25, 60, 110, 200]))
    count = int(np.clip(random.integers(300, 1200) // each, 9, 120))
    who = np.repeat(np.arange(count), each)
    X = random.normal(size=(count, 6))[who] + random.uniform(0.1, 0.8) * random.normal(size=(len(who), 6))
    noise = random.normal(size=count)[who] + random.normal(size=len(who)) / 2
    labels = [who + 1, np.char.add("S", who.astype(str)), random.permutation(9000)[who] + 1000][random.integers(3)]
    return table_of(X, noise, strength, **{name: labels})


def unnamed_subjects(random, strength):
    return subjects(random, strength, "unit")


def independent(random, strength):
    rows = int(random.integers(100, 400))
    return table_of(random.normal(size=(rows, 6)), random.normal(size=rows), strength)


def copies(random, strength):
    table = independent(random, strength)
    return table.loc[random.permutation(np.repeat(table.index, random.integers(1, 4, len(table))))].reset_index(
        drop=True
    )


def drifting_dates(random, strength):
    """The noise and most of the columns are random walks."""
    rows = int(random.integers(200, 600))
    walks = random.normal(size=(rows, 7)).cumsum(axis=0) * 2 / np.sqrt(rows)
    walks[:, :2] = random.normal(size=(rows, 2))
    noise = walks[:, 6] + random.uniform(0, 0.5) * random.normal(size=rows)
    return table_of(walks[:, :6], noise, strength, date=pd.date_range("2020-01-01", periods=rows))


def counted_cells(random, strength):
    X = random.integers(3, size=(int(random.integers(500, 2000)), 6)) * [1, 1, 1, 1, 0, 0]
    table = table_of(X, random.normal(size=len(X)), strength / 2).drop(columns=["e", "f"])
    return table.assign(y=table.y > table.y.median()).value_counts().rename("n").reset_index()


DESIGNS = {
    design.__name__: design
    for design in (subjects, unnamed_subjects, copies, drifting_dates, counted_cells, independent)
}


def claims_a_lead(design, strength, seed):
    table = design(np.random.default_rng(seed), strength)
    if seed % 2 and table.y.dtype != bool:
        table = table.assign(y=table.y > table.y.median())
    try:
        return riata.analyze(table, "y", weight="n" if "n" in table else None, seed=seed).results.beats_baseline
    except riata.InputError:  # such as a class that no early period has
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", default=list(DESIGNS), metavar="DESIGN")
    parser.add_argument("--trials", type=int, default=60, help="without a link; a third as many have one")
    parser.add_argument("--first-seed", type=int, default=5000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(options.first_seed, options.first_seed + options.trials)
    for name in options.designs:
        false = [seed for seed in seeds if claims_a_lead(DESIGNS[name], 0, seed)]
        missed = [seed for seed in seeds[: len(seeds) // 3] if not claims_a_lead(DESIGNS[name], 2, seed)]
        print(f"{name}: false leads in {len(false)} of {len(seeds)} {false}", end="; ")
        print(f"real ones missed in {len(missed)} of {len(seeds) // 3} {missed}", flush=True)


if __name__ == "__main__":
    main()
