import numpy as np
import pandas as pd
import pytest


def draw_cohort():
    """240 rows with an outcome of every kind. The reference numbers are R's on this table."""
    random, rows = np.random.RandomState(0), 240
    dose, age = random.normal(size=rows).round(2), random.normal(60, 10, rows).round()
    site = random.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    score = 0.7 * dose + 0.5 * (site == "c")
    times, exposure = np.ceil(10 * random.exponential(np.exp(-score))), random.uniform(1, 3, rows).round(1)
    return pd.DataFrame(
        {
            "dose": dose,
            "age": age,
            "site": site,
            "number": (score + random.normal(size=rows)).round(2),
            "two": (score + random.logistic(size=rows) > 0).astype(int),
            "three": np.array(["low", "mid", "top"])[np.digitize(score + random.logistic(size=rows), [-0.5, 1])],
            "count": 2 * random.poisson(exposure * np.exp(score)),
            "exposure": exposure,
            "start": np.floor(times * random.uniform(size=rows) * 0.5),
            "time": times,
            "event": (random.uniform(size=rows) < 0.7).astype(int),
            "weight": random.uniform(0.5, 2, rows).round(1),
            "ward": np.arange(rows) // 3,
        }
    )


@pytest.fixture(scope="module")
def cohort():
    return draw_cohort()
