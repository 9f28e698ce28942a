import numpy as np
import pytest

from riata.errors import InputError
from riata.selection.target import read_target
from riata.tables import prepare, read_table

RANDOM = np.random.default_rng(0)
VISITS = RANDOM.negative_binomial(1, 0.2, 500)


@pytest.mark.parametrize(
    ("name", "values", "counted"),
    [
        ("y", VISITS, True),
        ("y", RANDOM.poisson(0.3, 5000), True),
        ("visits_last_year", VISITS, True),
        ("住院次数", VISITS, True),
        ("y", VISITS + 1, False),
        ("y", VISITS / 2, False),
        ("y", 100 * VISITS, False),
        ("y", RANDOM.choice(5, 500, p=[0.45, 0.25, 0.15, 0.1, 0.05]), False),
        ("y", RANDOM.integers(11, size=500), False),
        ("y", np.maximum(18 - VISITS, 0), False),
        ("pain_score", VISITS, False),
        ("Age", VISITS, False),
        ("class", np.minimum(RANDOM.poisson(0.5, 500), 4), False),
    ],
)
def test_a_study_and_the_selectors_agree_on_what_is_a_count(name, values, counted):
    table = read_table({"x": RANDOM.normal(size=len(values)), name: values})
    assert (prepare(table, name).target.task == "count") == counted
    assert (read_target(table.frame[name], "auto")[0].task == "count") == counted
    assert prepare(table, name, task="regression").target.task == "regression"


def claims(**changes):
    return read_table({"x": RANDOM.normal(size=8), "y": [1, 2, 1, 4, 2, 0, 0, 3], "years": [2.0] * 7 + [4]} | changes)


def test_an_exposure_gives_rates_and_drops_rows_never_at_risk():
    data = prepare(claims(years=[2, 2, 2, 8, 2, 3, 0, None]), "y", exposure="YEARS")
    assert (data.target.task, data.features) == ("count", ["x"])
    assert data.y.tolist() == [0.5, 1, 0.5, 0.5, 1, 0] and data.observed.tolist() == [1, 2, 1, 4, 2, 0]


@pytest.mark.parametrize(
    ("changes", "options", "text"),
    [
        ({"years": [2, 0, 2, 2, 2, 2, 2, 4]}, {}, "Line .*must be above 0"),
        ({"years": [2, 2, 2, 2, 2, -0.5, 2, 4]}, {}, "not as a logarithm"),
        ({"years": list("abababab")}, {}, "must hold numbers"),
        ({"y": [1, 2, -3, 4, 2, 0, 0, 3]}, {}, "is negative"),
        ({"y": [1, 2, 0, 0, 0, 0, 0, 0]}, {}, "at least 5 rows above 0"),
        ({}, {"task": "regression"}, "--exposure is for a count"),
        ({}, {"keep": "years"}, "cannot be kept"),
        ({}, {"exposure": "y"}, "second job"),
    ],
)
def test_a_bad_count_or_exposure_is_refused(changes, options, text):
    with pytest.raises(InputError, match=text):
        prepare(claims(**changes), "y", **{"exposure": "years"} | options)
