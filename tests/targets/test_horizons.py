import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riata.errors import InputError
from riata.survival.outcome import as_outcome
from riata.targets.horizons import default_horizons, horizons_to_score


def evenly(longest):
    return as_outcome(np.column_stack([np.linspace(0, longest, 201)[1:], np.arange(200) % 2 == 0]))


@pytest.mark.parametrize(
    ("longest", "name", "expected"),
    [
        (2500, "rfstime", (500, 1000, 1500)),
        (2500, "OS_days", (365, 1095, 1825)),
        (80, "随访时间（月）", (12, 36, 60)),
        (7, "years", (1, 3, 5)),
        (0.5, "time", (0.1, 0.2, 0.3)),
    ],
)
def test_default_horizons_are_round(longest, name, expected):
    assert default_horizons(evenly(longest), name) == expected


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([0, 60]), st.sampled_from(["", "days"]), st.integers(-1, 2))
def test_default_horizons_can_be_scored(seed, age, unit, decimals):
    random = np.random.default_rng(seed)
    stop = age + 0.1 + (30 * random.exponential(size=30) ** random.uniform(0.1, 3)).round(decimals)
    outcome = np.column_stack([np.full(30, age), stop, (random.uniform(size=30) < 0.3) | (stop == stop.min())])
    times = default_horizons(outcome, unit)
    assert horizons_to_score(times, outcome, "time") == times


@pytest.mark.parametrize(
    ("given_times", "words"),
    [([100], "beyond the data"), ([5, 500], "beyond the data"), ([0], "above 0"), ([0.1], "before the first event")],
)
def test_horizons_must_lie_within_the_follow_up(given_times, words):
    with pytest.raises(InputError, match=words):
        horizons_to_score(given_times, evenly(100), "time")
