import numpy as np
import pandas as pd

from riata.study.learners import forest


def table(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 4))).add_prefix("x")
    return X.assign(y=X.x0 * X.x1 + np.sin(2 * X.x2) + 0.5 * random.normal(size=rows))


def test_trees_on_half_of_a_long_table_predict_as_well_and_say_so(fit, monkeypatch):
    train, new, learner = table(60_000, 0), table(20_000, 1), forest.RandomForest(forest.Settings(1, 2))
    halved, _ = fit(learner, train)
    monkeypatch.setattr(forest, "HALVING_ROWS", len(train))
    whole, _ = fit(learner, train)
    assert (halved.settings["max_samples"], halved.settings["min_samples_leaf"]) == (0.5, 4)
    assert "max_samples" not in whole.settings and whole.settings["min_samples_leaf"] == 7
    assert np.std(halved.predict(new) - new.y) < 1.005 * np.std(whole.predict(new) - new.y)
