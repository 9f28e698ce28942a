from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

from riata import diagnose


def highest_vif(X):
    correlation = np.atleast_2d(np.corrcoef(X.T))
    return np.inf if np.linalg.cond(correlation) > 1e12 else np.diag(np.linalg.inv(correlation)).max()


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_no_shorter_list_would_do(seed, exact, with_target):
    random = np.random.default_rng(seed)
    X = random.normal(size=(150, 4)) @ random.normal(size=(4, 8)) + random.uniform(0.1, 0.6, 8) * random.normal(
        size=(150, 8)
    )
    if exact:
        X[:, 7] = X[:, 0] + X[:, 1]
    X = pd.DataFrame(X).add_prefix("x")
    found = diagnose(X, X @ random.normal(size=8) if with_target else None, compare=False)
    assert highest_vif(X.drop(columns=found.redundant)) <= 10
    assert all(equation.surplus in found.redundant for equation in found.equations if equation.exact)
    shorter = combinations(found.vif.index[found.vif > 5], len(found.redundant) - 1) if found.redundant else ()
    assert all(highest_vif(X.drop(columns=list(dropped))) > 10 for dropped in shorter)


@pytest.mark.parametrize("with_target", [False, True])
def test_no_column_of_a_long_list_can_be_put_back(with_target):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    dropped = diagnose(X, y if with_target else None, compare=False).redundant
    assert highest_vif(X.drop(columns=dropped)) <= 10
    assert all(highest_vif(X.drop(columns=list(set(dropped) - {back}))) > 10 for back in dropped)
    assert len(dropped) <= len(diagnose(X).redundant)
