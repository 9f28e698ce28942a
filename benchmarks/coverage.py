"""How often the study's 95% intervals hold the truth.

    python benchmarks/coverage.py [--trials 100] [--first-seed 1000] [--models lasso,forest] [SCENARIO ...]

Each trial draws a table from a known population, and validates the models on it as `riata.analyze` does. The truth for
a model is its method's score on new rows at this sample size: the mean, over all trials, of what its final fit scores
on fresh rows. The truth for the corrected headline is that of whichever method the trial chose. Each trial also scores
a separate test table, as `--test` does; the truth for that is the fresh score of the very fit that was tested.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from riata.study.analysis import Analysis
from riata.study.conclusions.choice import choose
from riata.study.conclusions.external import assess_test
from riata.study.request import Request
from riata.study.rows.columns import Observed

FRESH_ROWS = 20_000
TEST_ROWS = (60, 300, 1500)


def counts(signal, random):
    """Negative binomial, in proportion to the years at risk."""
    years = random.uniform(0.2, 2, len(signal))
    return {"y": random.poisson(years * np.exp(signal) * random.gamma(2, 0.5, len(signal))), "years": years}


def survival(signal, random):
    """About two rows in five are censored."""
    times, ends = random.exponential(np.exp(-signal)), random.uniform(0, 2.5, len(signal))
    return {"y": (times <= ends).astype(int), "futime": np.minimum(times, ends)}


OUTCOMES = {
    "binary": lambda signal, random: {"y": (random.random(len(signal)) < expit(signal)).astype(int)},
    "regression": lambda signal, random: {"y": random.normal(signal)},
    "count": counts,
    "survival": survival,
}
OPTIONS = {"count": {"exposure": "years"}, "survival": {"duration": "futime", "horizons": (0.3, 1.0)}}


@dataclass(frozen=True)
class Population:
    """Columns that correlate at 0.5 with their neighbours, of which three matter."""

    rows: int
    columns: int
    strength: float
    task: str = "binary"
    shift: float = 0.0
    threshold: str | None = None
    visits: int = 1  # rows for each subject

    def draw(self, rows, random):
        lags = np.subtract.outer(np.arange(self.columns), np.arange(self.columns))
        subjects = np.arange(rows) // self.visits
        X = random.normal(size=(rows, self.columns))[subjects] @ np.linalg.cholesky(0.5 ** abs(lags)).T
        signal = self.strength * X[:, [0, 2, 4]] @ [1, -0.7, 0.5] + self.shift
        outcome = OUTCOMES[self.task](signal[:: self.visits], random)
        frame = pd.DataFrame(X).add_prefix("x")
        if self.visits > 1:
            frame = (frame + 0.3 * random.normal(size=X.shape)).assign(subject=subjects)
        return frame.assign(**{name: values[subjects] for name, values in outcome.items()})


SCENARIOS = {
    "numbers": Population(100, 20, 1.0, task="regression"),
    "classes": Population(150, 10, 1.5),
    "nearly-separable": Population(60, 5, 8.0),
    "imbalanced": Population(200, 10, 1.5, shift=-2.5),
    "subjects": Population(180, 10, 1.5, visits=3),
    "noise": Population(80, 20, 0.0),
    "youden": Population(300, 10, 1.5, shift=-2, threshold="youden"),
    "counts": Population(200, 10, 0.6, task="count"),
    "rare-counts": Population(300, 10, 0.6, task="count", shift=-2),
    "survival": Population(150, 10, 0.8, task="survival"),
    "survival-noise": Population(100, 20, 0.0, task="survival"),
}


def trial(population, seed, models, repeats):
    """A record for each model and metric, and whether the verdict would claim a lead over the baseline."""
    random = np.random.default_rng(seed)
    table, fresh = population.draw(population.rows, random), population.draw(FRESH_ROWS, random)
    group = "subject" if population.visits > 1 else None
    # Subjects of the test table must not be taken for those of the training table.
    test = fresh[: TEST_ROWS[seed % len(TEST_ROWS)]].apply(lambda column: column + 10**6 * (column.name == "subject"))
    fresh = fresh[max(TEST_ROWS) :]
    options = {"task": population.task, "threshold": population.threshold, **OPTIONS.get(population.task, {})}
    request = Request(table, "y", group=group, test=test, repeats=repeats, seed=seed, **options)
    validation, _ = Analysis(models).validate(request)
    data = validation.rows.sample.read_test(fresh)
    observed, everything = Observed.of(data, None, None), np.arange(len(fresh))
    tested = assess_test(validation)
    scorer, choice, records = validation.scorer, choose(validation, validation.names), []
    for name in validation.names:
        new = observed.scorer([((), everything)], validation.model(name).target, everything, seed)
        actual = new.pooled([observed.expected(validation.fits[name].predict(data.X))])
        actual = {key: float(value) for key, value in actual.items()}
        if actual.get("precision") == 0:  # a fit that calls no row positive has none
            actual["precision"] = np.nan
        intervals = {"each model": scorer.estimates(validation.predictions(name)), "test table": tested[name].metrics}
        if name == choice.name:
            intervals["headline"] = choice.metrics
        for kind, estimates in intervals.items():
            records += [(kind, name, key, actual[key], estimates[key].low, estimates[key].high) for key in actual]
    return records, choice.beats_baseline


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), metavar="SCENARIO")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000, help="each trial takes the next seed")
    parser.add_argument("--models", default="lasso,forest")
    parser.add_argument("--repeats", type=int, help="by default, as in a study")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.trials)
    for name in options.scenarios:
        trials = [trial(SCENARIOS[name], seed, options.models, options.repeats) for seed in seeds]
        columns = ["kind", "model", "metric", "actual", "low", "high"]
        table = pd.DataFrame([record for records, _ in trials for record in records], columns=columns)
        truths = table[table["kind"] == "each model"].groupby(["model", "metric"])["actual"].mean().rename("truth")
        table = table.join(truths, on=["model", "metric"])
        table["truth"] = table["truth"].where(table["kind"] != "test table", table["actual"])
        table = table.dropna(subset=["truth", "low"])
        table["covered"] = table["truth"].between(table["low"], table["high"])
        print(f"\n{name}: beats the baseline in {np.mean([beats for _, beats in trials]):.1%} of the trials")
        print(table.pivot_table("covered", "kind", "metric", sort=False).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
