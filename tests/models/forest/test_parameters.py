import numpy as np
import pytest

from riata import RandomForestClassifier, RandomForestRegressor
from riata.errors import InputError

WRONG = {
    "n_estimators": [0, 2.0, "9", None],
    "max_features": [0, 0.0, 1.5, "auto", np.nan],
    "max_depth": [0, 2.5],
    "min_samples_split": [1, 1.1],
    "min_samples_leaf": [0, -0.1],
    "max_samples": [0, np.inf],
    "bootstrap": ["no", 0],
    "oob_score": ["accuracy"],
    "categorical_features": ["city", 3],
    "random_state": [-1, 0.5],
    "n_jobs": [1.5],
    "warm_start": [None],
    "criterion": ["squared_error", ["gini"]],
    "class_weight": ["equal", [1, 2]],
    "voting": ["both"],
}
X, y = np.arange(40.0).reshape(10, 4), np.arange(10) % 2


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in WRONG for value in WRONG[name]])
def test_a_wrong_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name} of RandomForestClassifier takes"):
        RandomForestClassifier(**{name: value}).fit(X, y)


def test_numpys_numbers_from_a_grid_are_taken_as_pythons():
    plain = {"n_estimators": 3, "max_features": 0.5, "max_depth": 2, "bootstrap": True, "random_state": 7}
    from_grid = {name: np.array([value])[0] for name, value in plain.items()}
    assert np.array_equal(*(RandomForestRegressor(**given).fit(X, y).apply(X) for given in (plain, from_grid)))
