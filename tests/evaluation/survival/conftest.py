from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="module")
def cohort():
    """300 rows whose whole-number times tie heavily. The third column's effect fades, and the rest are its levels."""
    random = np.random.RandomState(0)
    X = np.column_stack([random.normal(size=(300, 2)), np.eye(3)[random.randint(3, size=300)][:, 1:]])
    risk = (X @ [0.8, -0.4, 0.5, 0.0]).round(1)
    times = np.ceil(20 * (random.exponential(size=300) / np.exp(risk)) ** (1 + X[:, 3]))
    ends = np.ceil(random.uniform(0, 60, 300))
    stop, event = np.minimum(times, ends), times <= ends
    return SimpleNamespace(
        X=X,
        risk=risk,
        y=np.column_stack([stop, event]),
        start=np.floor(stop * random.uniform(0, 1, 300)) * (random.uniform(size=300) < 0.5),
        weights=random.uniform(0.5, 2, 300).round(2),
    )
