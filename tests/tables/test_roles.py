import numpy as np
import pandas as pd
import pytest

from riata.tables import ReadOptions, Role, read_table

N = 100
RANDOM = np.random.default_rng(0)
COUNT = np.arange(1, N + 1)
DISTINCT = RANDOM.choice(np.arange(20_000, 900_000), N, replace=False)


def role(name, values, first=True):
    columns = {name: values, "y": np.linspace(0, 1, len(values))}
    return read_table(pd.DataFrame(columns)[list(columns)[:: 1 if first else -1]]).roles[name or f"column_{2 - first}"]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("platelets", DISTINCT),
        ("platelets", np.sort(DISTINCT)),
        ("marker", np.sort(RANDOM.normal(size=N))),
        ("year", COUNT + 1900),
        ("season", COUNT + 1900),
        ("dose", COUNT),
        ("dose_mg", COUNT * 5),
        ("x", COUNT - 1),
        ("population", DISTINCT + 20_000_000),
        *((name, DISTINCT) for name in ("lipid", "uric acid", "ID3", "ID50", "copy number", "NO", "index", "valid")),
        ("order", COUNT % 4),
    ],
)
def test_measurements_are_never_taken_for_ids(name, values, first):
    assert role(name, values, first) == Role.NUMBER


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        *((name, COUNT, Role.ROW_NUMBER) for name in ("", "Order", "编号", "No.", "X", "Unnamed: 0", "anything")),
        *((name, DISTINCT, Role.ID) for name in ("id", "PID", "patientID", "Sample code number", "住院号", "MRN", "")),
        ("编号", COUNT[:5], Role.ROW_NUMBER),
        ("anything", RANDOM.permutation(COUNT), Role.ID),
        ("anything", DISTINCT + 500_000_000, Role.ID),
        ("patient_id", COUNT // 10, Role.ID),
        ("patient_id", [*map(str, DISTINCT[1:]), "123b"], Role.ID),
        ("subject", [f"S{i // 20}" for i in COUNT], Role.ID),
        ("subject", ["maths", "history"] * 50, Role.CATEGORY),
        *((name, COUNT % 5 * 7, Role.ID) for name in ("study_id", "mouse_id", "mouseid", "Patient No.", "动物编号")),
        *((name, list("ABCDE") * 20, Role.ID) for name in ("cage_id", "patientID", "患者编号")),
        ("household_id", COUNT % 9 - 4, Role.ID),
        ("地区代码", COUNT % 9, Role.CATEGORY),
        ("anything", DISTINCT * 97 + 10_000_000, Role.NUMBER),
        ("anything", [int(day) for day in pd.date_range("2020-01-01", periods=N).strftime("%Y%m%d")], Role.DATE),
        ("anything", [f"{2 + i % 3}:{i % 60:02}:{i % 47:02}" for i in COUNT], Role.NUMBER),
        ("remarks", [f"ok{i % 80}" for i in COUNT], Role.TEXT),
        ("q7", [f"felt dizzy {i % 80}" for i in COUNT], Role.TEXT),
        ("site_id", COUNT % 4, Role.CATEGORY),
        ("player", [f"-Name {i}x" for i in COUNT], Role.ID),
        ("comment", [f"came back after {i} days" for i in COUNT], Role.TEXT),
        ("answer", ["neither agree nor disagree", "agree to some small extent"] * 50, Role.CATEGORY),
        ("country", [f"land{i % 25}" for i in COUNT], Role.CATEGORY),
        ("ticked", [1, np.nan] * 50, Role.CATEGORY),
        ("same", [7.5] * N, Role.CONSTANT),
        ("same", ["a"] * N, Role.CONSTANT),
        ("blank", [None] * N, Role.EMPTY),
        ("seen", pd.date_range("2020-01-01", periods=N), Role.DATE),
    ],
)
def test_roles(name, values, expected):
    assert role(name, values) == expected


def test_long_serial_numbers_without_a_header_are_ids_but_areas_are_not():
    assert read_table(np.c_[DISTINCT, COUNT / 7]).roles["column_1"] == Role.ID
    assert read_table(np.c_[DISTINCT // 100, COUNT / 7]).roles["column_1"] == Role.NUMBER


def test_a_kind_that_the_user_gives_makes_a_predictor():
    frame = pd.DataFrame({"id": DISTINCT, "order": COUNT})
    assert read_table(frame, ReadOptions(numeric="order", categorical="id")).predictors() == ["id", "order"]


def test_ids_and_time_stamps_of_a_long_table_can_still_be_asked_for():
    stamps = pd.date_range("2020-01-01", periods=25_000, freq="h")
    table = read_table(pd.DataFrame({"key": [f"k{i}" for i in range(25_000)], "at": stamps.astype(str)}))
    assert table.roles == {"key": Role.ID, "at": Role.DATE}
    assert table.column("key").cat.codes.nunique() == 25_000
    assert np.diff(table.column("at")) == pytest.approx(1 / 24)


def test_blood_pressures_are_no_ids():
    pressures = [f"{100 + row % 57}/{60 + row % 19}" for row in range(60)]
    table = read_table(pd.DataFrame({"BP": pressures, "file": [f"{100 + row}/24" for row in range(60)]}))
    assert table.roles == {"BP": Role.TEXT, "file": Role.ID}
    assert "split them into two columns: BP." in str(table.notes[-1])


def test_repeats_show_subjects_unless_they_may_be_chance():
    names = [f"Name{i}" for i in COUNT]
    frame = pd.DataFrame({"who": [*names[:-1], names[0]], "twice": names[:60] + names[:40], "pair_id": [*COUNT[1:], 7]})
    table = read_table(frame)
    assert set(table.roles.values()) == {Role.ID}
    assert table.subject_ids() == ["twice", "pair_id"]
    assert [table.is_named_id(name) for name in frame] == [False, False, True]


@pytest.mark.parametrize("stored", [False, True])
def test_a_named_index_is_an_id_or_a_date_and_an_unnamed_one_is_nothing(tmp_path, stored):
    days = pd.date_range("2020-01-01", periods=N)
    index = pd.MultiIndex.from_arrays([COUNT % 7 * 1.5, days, DISTINCT], names=["chick", "seen", None])
    frame = pd.DataFrame({"x": COUNT / 7, "y": COUNT / 9}, index)
    frame.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet" if stored else frame)
    assert table.roles == {"x": Role.NUMBER, "y": Role.NUMBER, "chick": Role.ID, "seen": Role.DATE}
    assert (table.find("last"), table.subject_ids()) == ("y", ["chick"])
