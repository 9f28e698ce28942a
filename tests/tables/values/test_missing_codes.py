import numpy as np
import pandas as pd
import pytest

from riata.tables import ReadOptions, prepare, read_table
from riata.tables.streaming.stream import prepare_stream

RANDOM = np.random.default_rng(0)
NOISE, AGES, SCALE = RANDOM.normal(size=200), RANDOM.integers(18, 91, 200), RANDOM.integers(1, 6, 200)


def table_of(values, added, **options):
    column = np.r_[values, added]
    return read_table(pd.DataFrame({"y": np.sin(np.arange(len(column))), "v": column}), ReadOptions(**options))


@pytest.mark.parametrize(
    ("values", "added"),
    [
        (NOISE, [99999]),
        (NOISE, [-999]),
        (NOISE, [-200] * 25),
        (NOISE + 5, [-200] * 25),
        (RANDOM.uniform(650, 2000, 200).round(), [-200] * 25),
        (RANDOM.gamma(1.5, 150, 200).round(), [-200] * 25),
        (AGES, [-1] * 5),
        (NOISE * 5 + 10, [-200] * 2),
        (AGES, [999, 999]),
        (AGES, [-999, 9999]),
        (AGES, [7777, 9999, 9999]),
        (SCALE, [98, 99, 99] * 3),
        (SCALE, [9] * 12),
        (SCALE, [-8, -9] * 4),
        (SCALE, [-3] * 9 + [-2]),
        (NOISE * 5 + 25, [99.9] * 3),
        (-AGES, [100] * 50),
    ],
)
def test_a_code_is_missing_and_named_unless_the_column_is_declared_numeric(values, added):
    table = table_of(values, added)
    np.testing.assert_array_equal(table.frame["v"], np.r_[values, np.full(len(added), np.nan)])
    assert f"v ({added[0]} × {added.count(added[0])})" in str(table.notes[-1])
    assert not table_of(values, added, numeric="v").frame["v"].hasnans


@pytest.mark.parametrize(
    ("values", "added"),
    [
        ([3, 7, 14, 28, 56, 90, 91] * 20, [365] * 14),
        (AGES, [99] * 3),
        (RANDOM.integers(1, 9, 200), [9] * 10),
        (RANDOM.integers(100, 2000, 200), [999] * 10),
        (NOISE + 1000, [0] * 100),
        (np.r_[np.zeros(150), RANDOM.lognormal(8, 1, 50).clip(max=41310), 41310], [99999] * 5),
        (RANDOM.poisson(0.5, 200), [9]),
        ([0, 1, 3] * 20, [9] * 20),
        ([0, 1] * 50, [-1] * 30),
        (RANDOM.poisson(9, 200) % 15, [-1] * 3),
        ([4, 25, 37] * 9, [-80, -20] * 9),
        (np.log(AGES), [np.log(0.001)] * 20),
        (np.arange(20) + 0.99, [99.99]),
        (NOISE, [-200]),
        (AGES * 9 - 150, [-99]),
        ([92, 95] * 9, [99] * 9),
        (SCALE, [6, 9] * 9),
        ([0, 1] * 40, [6, 9] * 9),
        ([3, 4, 5] * 4, [9] * 40),
        ([-1, 0, 1, 2] * 9, [-3, -2] * 9),
    ],
)
def test_a_real_extreme_stays(values, added):
    assert not table_of(values, added).frame["v"].hasnans


def test_a_code_in_the_target_is_no_target_and_one_in_an_id_is_an_id():
    data = prepare(read_table({"patient_id": [*range(49), 9999], "x": NOISE[:50], "y": [-999, *NOISE[1:50]]}), "y")
    assert (len(data.y), data.column("patient_id").max()) == (49, 9999)


def test_a_column_that_groups_or_weighs_the_rows_keeps_its_numbers(save):
    frame = pd.DataFrame({"y": NOISE, "x": [-999, *NOISE[:199]], "site": [*SCALE[:190], *[99] * 10]})
    path = save(frame.to_csv(index=False))
    assert read_table(path).frame["site"].hasnans
    for data in prepare(read_table(path).as_written("site"), "y"), prepare_stream(path, "y", reserve="site").held():
        assert data.column("site").tolist() == frame["site"].tolist()
        assert [str(note).count("×") for note in data.notes if "×" in str(note)] == [2]
        assert data.X["x"].hasnans
