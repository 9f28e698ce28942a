import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riata import InputError, RandomForestClassifier, RandomForestRegressor

r = np.random.default_rng(0)
X = pd.DataFrame({"x": r.normal(size=80), "kind": r.choice(list("abcd"), 80), "same": 1.0, "z": r.normal(size=80)})
X.loc[::5, "x"] = X.loc[::7, "kind"] = np.nan
y = r.choice(["no", "yes", "也许"], 80)

# A file of the first format, which every release must open.
FORMAT_1 = {
    "format": 1,
    "tree_starts": [0, 5],
    "column": [0, -1, 1, -1, -1],
    "threshold": [2.5, 0, 0, 0, 0],
    "missing_left": [True, False, False, False, False],
    "left_child": [1, -1, 3, -1, -1],
    "value_row": [-1, 2, -1, 0, 1],
    "values": [[10.0], [20.0], [30.0]],
    "categorical": [False, True],
    "level_counts": [0, 2],
    "levels": [0.0, 1.0],
    "level_ranks": [[1, 0]],
    "text_counts": [0, 2],
    "texts": ["a", "b"],
    "feature_names": ["x", "kind"],
    "feature_importances": [0.5, 0.5],
    "gini_importances": [0.5, 0.5],
}


@pytest.fixture(scope="module")
def arrays():
    return RandomForestClassifier(3, min_samples_leaf=3, random_state=0).fit(X, y).to_arrays()


def test_the_first_format_opens_and_reads_as_rules():
    model = RandomForestRegressor.from_arrays({name: np.array(value) for name, value in FORMAT_1.items()})
    rows = pd.DataFrame({"x": [2.5, np.nan, 3, 3, 3], "kind": ["a", "a", "b", "a", "new"]})
    assert model.predict(rows).tolist() == [30, 30, 10, 20, 20]
    assert model.export_text().splitlines() == [
        "x ≤ 2.5 or missing → 30",
        "x > 2.5",
        "    kind ∈ {b} → 10",
        "    kind ∈ {a} or missing → 20",
    ]
    assert model.export_text(max_depth=1).splitlines()[1] == "x > 2.5 …"


@pytest.mark.parametrize("forest", [RandomForestClassifier, RandomForestRegressor])
def test_a_forest_survives_a_file_with_no_pickle(forest):
    model = forest(20, random_state=0).fit(X, y if forest is RandomForestClassifier else np.arange(80.0))
    file = io.BytesIO()
    np.savez(file, **model.to_arrays())
    file.seek(0)
    loaded = forest.from_arrays(np.load(file, allow_pickle=False))
    new = X.assign(x=X.x + 0.1, z=X.z[::-1].to_numpy())
    assert np.array_equal(loaded.predict(new), model.predict(new))
    assert np.array_equal(loaded.feature_importances_, model.feature_importances_)
    assert loaded.export_text(7) == model.export_text(7)


def test_missing_and_misshapen_arrays_are_refused(arrays):
    for name in set(arrays) - {"feature_names"}:
        for damaged in (None, arrays[name].ravel()[1:], arrays[name][None], arrays[name].astype(object)):
            with pytest.raises(InputError, match="damaged"):
                RandomForestClassifier.from_arrays(arrays | {name: damaged})
    with pytest.raises(InputError, match="damaged"):
        RandomForestRegressor.from_arrays(arrays)
    with pytest.raises(InputError, match="newer"):
        RandomForestClassifier.from_arrays(arrays | {"format": np.array(3)})


@pytest.mark.parametrize("child", [0, -1, 2, 10**6])
def test_a_loop_or_a_stray_child_is_refused(arrays, child):
    with pytest.raises(InputError, match="left_child"):
        RandomForestClassifier.from_arrays(arrays | {"left_child": np.r_[child, arrays["left_child"][1:]]})


@settings(max_examples=200)
@given(st.data())
def test_any_changed_number_is_refused_or_harmless(arrays, data):
    name = data.draw(st.sampled_from(sorted(name for name in arrays if arrays[name].dtype.kind in "if")))
    whole = arrays[name].dtype.kind == "i"
    damaged = arrays[name].astype(np.int64 if whole else float)
    numbers = st.integers(-2, 60) | (st.sampled_from([2**63 - 1, -(2**63), 2**32]) if whole else st.floats())
    damaged.flat[data.draw(st.integers(0, damaged.size - 1))] = data.draw(numbers)
    with suppress(InputError):
        model = RandomForestClassifier.from_arrays(arrays | {name: damaged})
        assert model.predict_proba(X).sum(axis=1) == pytest.approx(1, abs=1e-4)
        assert model.export_text()
