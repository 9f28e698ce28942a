import gzip
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from riata import InputError
from riata.tables import ReadOptions, limits, prepare, read_table

DATA = {"arm": ["low", "high", None], "dose": [1.234, None, 3], "on": [date(1970, 1, 2), date(1970, 2, 1), None]}
EXPECTED = DATA | {"on": [1, 31, None]}
ROWS = [list(DATA), *map(list, zip(*DATA.values(), strict=True))]


@pytest.fixture
def workbook(tmp_path):
    def workbook(merge=None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def test_frames_and_parquet(tmp_path, values):
    pl.DataFrame(DATA, strict=False).write_parquet(tmp_path / "t.parquet")
    frame = pd.DataFrame(DATA)
    sources = [frame, frame.convert_dtypes(), frame.astype(object), pl.read_parquet(tmp_path / "t.parquet")]
    for source in [*sources, tmp_path / "t.parquet"]:
        assert values(read_table(source)) == EXPECTED


def test_the_types_of_a_frame_are_respected(values):
    frame = pd.DataFrame(
        {
            "stage": pd.Categorical([3, 1, 3], [3, 2, 1]),
            "flag": [True, False, True],
            "count": pd.array([1, None, 3], "Int8"),
            "exact": [Decimal("1.5"), Decimal(2), None],
            "wait": pd.to_timedelta([3, 2, None], "D"),
            "at": pd.to_datetime(["1970-01-02 01:00+01:00"] * 3),
            7: [1, "2.5", None],
        }
    )
    before = frame.copy()
    table = read_table(frame, ReadOptions(na=["2"]))
    assert values(table) == {
        "stage": ["3", "1", "3"],
        "flag": ["True", "False", "True"],
        "count": [1, None, 3],
        "exact": [1.5, None, None],
        "wait": [3, None, None],
        "at": [1, 1, 1],
        "7": [1, 2.5, None],
    }
    assert table.columns["stage"].levels == ("3", "1")
    assert frame.equals(before)
    enum = pl.DataFrame({"a": pl.Series(["x", None, "b"], dtype=pl.Enum(["x", "b"]))})
    assert read_table(enum).columns["a"].levels == ("x", "b")


@pytest.mark.parametrize(("write", "name"), [(pyreadstat.write_sav, "t.sav"), (pyreadstat.write_dta, "t.dta")])
def test_spss_and_stata_keep_their_labels(tmp_path, values, write, name):
    frame = pd.DataFrame({"sex": [2, 1, 2], "age": [30, 99, 41], "on": [date(1970, 1, 2)] * 3})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    write(frame, str(tmp_path / name), column_labels=["Sex at birth", None, None], variable_value_labels=labels)
    table = read_table(tmp_path / name)
    assert values(table) == {"sex": ["female", "male", "female"], "age": [30, 99, 41], "on": [1, 1, 1]}
    assert (table.columns["sex"].levels, table.columns["sex"].title) == (("male", "female"), "Sex at birth")
    assert "age (99 = refused)" in str(table.notes[1])
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
    with pytest.raises(InputError, match="cut short"):
        read_table(tmp_path / name)


def test_a_sheet_is_read_like_text(workbook, values):
    rows = [[], [None, "My trial"], [], *([None, *row] for row in ROWS), [], [None, "Total", 4.234]]
    table = read_table(workbook(data=rows, notes=[["Typed in May"]]))
    assert values(table) == EXPECTED
    assert table.lines.tolist() == [5, 6, 7]


def test_cells_of_a_sheet(workbook, values):
    rows = [["site", "x", "at", "ok"], ["A", 1.234, datetime(1970, 1, 1, 12), True], [None, "2.5", "#N/A", False]]
    assert values(read_table(workbook(data=rows, merge="A2:A3"))) == {
        "site": ["A", "A"],
        "x": [1.234, 2.5],
        "at": [0.5, None],
        "ok": ["TRUE", "FALSE"],
    }


def test_several_filled_sheets_are_named(workbook, values):
    path = workbook(first=ROWS[:2], 第二=ROWS)
    with pytest.raises(InputError, match=r"first, 第二.*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match=r'no sheet "third".*first, 第二'):
        read_table(path, ReadOptions(sheet="third"))
    assert values(read_table(path, ReadOptions(sheet="第二"))) == values(read_table(path, ReadOptions(sheet=3)))


def test_the_content_decides_the_format_and_damage_is_named(workbook, save, values):
    content = workbook(data=ROWS).read_bytes()
    assert values(read_table(save(content, "really_excel.csv"))) == EXPECTED
    assert values(read_table(save("a\tb\n1\t2\n", "really_text.xls"))) == {"a": [1], "b": [2]}
    for damaged in (content[:-100], pd.DataFrame(DATA).to_parquet()[:-20]):
        with pytest.raises(InputError, match="cut short"):
            read_table(save(damaged))


def test_a_missing_file_gets_the_nearest_name(save, tmp_path):
    save("a\n1\n", "patients.csv")
    with pytest.raises(InputError, match=r"Nearest names: patients\.csv"):
        read_table(tmp_path / "patient.csv")
    with pytest.raises(InputError, match="cannot be opened"):
        read_table(tmp_path)


def test_too_many_columns_levels_or_classes_are_refused(read):
    with pytest.raises(InputError, match="100,000 columns"):
        read("a," * limits.COLUMNS + "a\n" + "1," * limits.COLUMNS + "1\n", sep=",")
    table = read_table(pd.DataFrame({"a": [f"v{i % 1001}" for i in range(4000)], "y": [0, 1] * 2000}))
    with pytest.raises(InputError, match="1,000 different labels"):
        prepare(table, "y")
    with pytest.raises(InputError, match="too many for classes"):
        prepare(table, "a")


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_oversized_files_are_refused_under_a_memory_cap(save, tmp_path):
    packed = save(gzip.compress(b"1,2\n" * 2_500_000) * 210, "large.csv.gz")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    script = """
import resource, sys
from riata.tables import read_table
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 500_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        read_table(path)
    except ValueError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, packed, tmp_path / "far.xlsx"], capture_output=True, text=True)
    assert "larger than 2 GB" in done.stdout
    assert "1,048,576 rows and 16,384 columns" in done.stdout


def test_durations_in_a_sheet(workbook, values):
    rows = [["wait", "y"], [timedelta(hours=30), 1], [timedelta(minutes=90), 2], [time(2, 15), 3]]
    assert values(read_table(workbook(data=rows)))["wait"] == [30, 1.5, 2.25]
