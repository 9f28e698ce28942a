import numpy as np
import pandas as pd
import pytest

import riata
from riata.study.learners.forest import RandomForest, Settings


def table(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((rows, 6))).add_prefix("x")
    return X.assign(y=X.sum(axis=1) + X.x0 * X.x1 + 0.05 * random.normal(size=rows))


def test_a_second_forest_corrects_the_bias_and_is_saved_and_explained(fit):
    train, new = table(500, 0), table(500, 1)
    fitted, model = fit(RandomForest(), train)
    _, plain = fit(RandomForest(Settings(fitted.settings["min_samples_leaf"], fitted.settings["max_features"])), train)
    predicted = model.predict(new)
    assert np.std(predicted - new.y) < 0.8 * np.std(plain.predict(new) - new.y)
    assert predicted == pytest.approx(fitted.predict(new))
    assert train.y.min() <= model.predict(new * 0)[0] < model.predict(new + 1)[0] <= train.y.max()
    found = riata.explain(model, new[:5])
    assert found.values.sum(axis=1) + found.base_values == pytest.approx(predicted[:5], rel=1e-5)


def test_noise_gets_no_correction(fit):
    noisy = table(300, 0).assign(y=lambda own: own.x0 + np.random.default_rng(2).normal(0, 0.5, 300))
    assert fit(RandomForest(), noisy)[1].predictor.correction is None
