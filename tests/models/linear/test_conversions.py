import numpy as np
import pytest
from sklearn.datasets import load_diabetes

from riata import ElasticNet, InputError, Lasso, LogisticNet, Ridge, convert_penalty

X, y = load_diabetes(return_X_y=True, scaled=False)
MIXED = {"mix": 0.5}


# The intercept and the slopes of sex and BMI, from glmnet 5.0 at thresh = 1e-20 and MASS 7.3.
@pytest.mark.parametrize(
    ("model", "target", "tool", "penalty", "options", "expected"),
    [
        (ElasticNet(), y, "glmnet", 2, MIXED, [-233.05057, -18.360758, 5.567771]),
        (Ridge(), y, "glmnet_ridge", 2, {}, [-252.75632, -21.809818, 5.5625084]),
        (ElasticNet(), y, "glmnet", 2, MIXED | {"penalty_factor": range(1, 11)}, [-223.99803, -19.74801, 5.8246819]),
        (LogisticNet(), y > 140, "glmnet", 0.02, MIXED | {"family": "binomial"}, [-9.3591904, -0.69892625, 0.13055278]),
        (
            ElasticNet(),
            y,
            "glmnet",
            2,
            MIXED | {"family": "poisson"},
            [2.6157949, -0.12007054, 0.0339897],
        ),
        (Ridge(), y, "glmnet_ridge", 20, {"penalty_factor": range(10)}, [-192.23420476, -19.23622611, 5.66882993]),
        (Ridge(), y, "glmnet_ridge", 20, {"fit_intercept": False}, [0, -26.56268087, 4.40403192]),
        (ElasticNet(), y, "glmnet", 0.02, MIXED | {"family": "gamma"}, [2.6353870806, -0.1449566758, 0.0324881202]),
        (Ridge(), y, "lm.ridge", 10, {}, [-255.95804, -21.916734, 5.5743079]),
    ],
)
def test_converted_penalties_repeat_rs_fits(model, target, tool, penalty, options, expected):
    model.set_params(**convert_penalty(tool, penalty, target, **options)).fit(X, target)
    np.testing.assert_allclose(np.append(model.intercept_, model.coef_)[[0, 2, 3]], expected, rtol=1e-6)


def test_the_textbook_lasso_thresholds_at_half_its_penalty(cube):
    target = cube @ [3, 2, 1]
    model = Lasso(**convert_penalty("textbook_lasso", 24, target)).fit(cube, target)
    np.testing.assert_allclose(model.coef_, np.maximum(cube.T @ target - 12, 0) / 8)


def test_with_no_intercept_glmnet_scales_y_about_zero():
    table, target = np.array([[1, 2, 3, 4, 5, 6], [2, 1, 4, 3, 7, 5]]).T, [3, 5, 4, 8, 9, 7]
    model = ElasticNet(**convert_penalty("glmnet", 1, target, mix=0.5, fit_intercept=False))
    np.testing.assert_allclose(model.fit(table, target).coef_, [1.2340776381, 0.2675502144], rtol=1e-6)


def test_a_power_is_carried_over():
    model = ElasticNet(**convert_penalty("glmnet", 0.1, y, family="tweedie", power=1.2))
    assert (model.family, model.power, model.alpha) == ("tweedie", 1.2, 0.1)


@pytest.mark.parametrize(
    ("tool", "option"),
    [
        ("glmnet_ridge", {"family": "poisson"}),
        ("glmnet_ridge", {"mix": 0.5}),
        ("lm.ridge", {"fit_intercept": False}),
        ("lm.ridge", {"penalty_factor": range(10)}),
        ("textbook_lasso", {"family": "binomial"}),
        ("sklearn_logistic", {"family": "poisson"}),
    ],
)
def test_an_option_that_cannot_be_carried_over_is_refused(tool, option):
    with pytest.raises(InputError, match=next(iter(option))):
        convert_penalty(tool, 1, y, **option)
