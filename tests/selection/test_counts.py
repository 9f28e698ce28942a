import numpy as np
import pandas as pd
import pytest

from riata.selection import METHODS, make_selector

QUICK = {"stability": {"n_pairs": 10}, "forest": {"n_estimators": 20}}


@pytest.mark.parametrize("name", [name for name in METHODS if name != "vif"])
@pytest.mark.parametrize("exposed", [False, True])
def test_every_method_finds_what_drives_a_count(name, exposed):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(300, 6))).add_prefix("x").assign(site=random.choice(list("abc"), 300))
    exposure = 1000 * np.exp(X["x1"].to_numpy()) if exposed else np.ones(300)
    y = random.poisson(exposure / exposure.mean() * 2 * np.exp(0.7 * X["x0"] + 1.0 * (X["site"] == "b")))
    selector = make_selector(name, task="count" if exposed else "auto", **QUICK.get(name, {}))
    selector.fit(X, y / exposure, sample_weight=exposure / exposure.mean() if exposed else None)
    # A rate's spread depends on its exposure, which mutual information rightly sees.
    expected = {"x0"} if exposed and name == "mutual_info" else {"x0", "site"}
    assert expected <= set(selector.selected_[:2])
