import csv

import numpy as np
import pytest

from riata.report.spreadsheet import write_batches, write_csv


def round_trip(folder, header, rows):
    write_csv(folder / "table.csv", header, rows)
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_excel_is_told_the_encoding_and_text_survives(tmp_path):
    texts = ["年龄", 'a,"b"', "two\nlines", "a=b", "-1", "+2.5e3", "+", "-", "++", "+/-", "a;b"]
    assert round_trip(tmp_path, texts, [texts]) == [texts, texts]
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("text", ["=1+a", "+a", "-Alan Ashby", "@SUM(1)", " =1", "\t1", "＝1", "-1+2"])
def test_no_text_becomes_a_formula(tmp_path, text):
    assert round_trip(tmp_path, [text], [[text]]) == [[f"'{text}"]] * 2


@pytest.mark.parametrize(("text", "safe"), [("a;=1", "a;'=1"), ("a\n@b", "a\n'@b"), ('a;"=1', "a;'\"=1")])
def test_no_text_becomes_a_formula_where_excel_splits_at_semicolons(tmp_path, text, safe):
    assert round_trip(tmp_path, [text], [[text]]) == [[safe]] * 2


def test_numbers_keep_every_digit_and_gaps_are_empty(tmp_path):
    row = [-1 / 3, np.float64(-1e-300), np.float32(0.5), np.int64(-7), np.nan, None]
    assert round_trip(tmp_path, list("abcdef"), [row])[1] == [repr(-1 / 3), "-1e-300", "0.5", "-7", "", ""]


def test_columns_of_mixed_kinds_and_tables_with_no_rows(tmp_path):
    rows = [[2**60 + 1, 1, "=a", -np.inf, "\ud800"], [None, 2.5, 0.1, 1.5, None]]
    expected = [[str(2**60 + 1), "1", "'=a", "'-inf", "?"], ["", "2.5", "0.1", "1.5", ""]]
    assert round_trip(tmp_path, list("aabcd"), rows) == [list("aabcd"), *expected]
    assert round_trip(tmp_path, ["a", "b"], []) == [["a", "b"]]
    assert round_trip(tmp_path, ["y"], [[1], [None]]) == [["y"], ["1"], [""]]


def test_batches_share_one_header(tmp_path):
    write_batches(tmp_path / "p.csv", ["row", "label"], ([np.array([n]), np.array(["=a"], object)] for n in (1, 2)))
    assert (tmp_path / "p.csv").read_text("utf-8-sig") == '"row","label"\n1,"\'=a"\n2,"\'=a"\n'
