import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.errors import InputError
from riata.tables import ReadOptions, prepare, read_like, read_table
from riata.tables.formats.cells import stacked
from riata.tables.formats.files import File
from riata.tables.formats.opening import open_table
from riata.tables.formats.text import parser, reader
from riata.tables.streaming import folders, pieces
from riata.tables.streaming.stream import open_like, prepare_stream

ROWS = 3000


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(folders, "SMALL_CELLS", 0)
    monkeypatch.setattr(folders, "HEAD_ROWS", 200)
    monkeypatch.setattr(parser, "BATCH_BYTES", 4096)
    monkeypatch.setattr(pieces, "BATCH_CELLS", 2048)


@pytest.fixture
def frame():
    """Sorted by the target, with columns that show what they are only late."""
    random, row = np.random.default_rng(0), np.arange(ROWS)
    return pd.DataFrame(
        {
            "id": row + 1,
            "x": random.normal(1e9, 1, ROWS),
            "whole_at_first": np.where(row < 2000, row % 7, row / 8),
            "constant_at_first": np.where(row < 2500, 3, row % 5),
            "empty_at_first": np.where(row < 2500, None, random.choice(["p", "q"], ROWS)),
            "site": np.where(
                row > 2900, "北京 医院", random.choice(["north", "North ", "south", "", 'a,"b"\nc'], ROWS)
            ),
            "zip": random.choice(["007", "012", "120"], ROWS),
            "share": [f"{value}%" for value in random.integers(100, size=ROWS)],
            "day": pd.date_range("2020-01-01", periods=ROWS)[row // 100].strftime("%d/%m/%Y"),
            "same": 1.5,
            "outcome": np.where(row % 50 == 49, None, np.where(row < 2800, "well", "dead")),
        }
    )


def streamed(files, reader):
    return pd.concat([table.frame for piece in files.pieces for table in reader.tables(piece)], ignore_index=True)


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "excel.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "german.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "gbk.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="gbk"),
    "wide.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "margins.csv": lambda frame, path: path.write_text(
        f"A title\n\n{frame.to_csv(index=False)}\nNote: none\n", "utf-8"
    ),
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=700),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_same_table_either_way(frame, tmp_path, name):
    WRITERS[name](frame, tmp_path / name)
    whole, stream = prepare(read_table(tmp_path / name), "outcome"), prepare_stream(tmp_path / name, "outcome")
    assert len(stream.files.head.lines) < ROWS / 2
    assert (stream.target, stream.left_out, stream.features) == (whole.target, whole.left_out, whole.features)
    rows = streamed(stream.files, stream.reader).dropna(subset="outcome").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows[whole.features], whole.X, check_exact=True)
    assert rows["outcome"].cat.codes.tolist() == whole.y.tolist()
    again = streamed(*open_like(tmp_path / name, whole.schema, ReadOptions(date_order="dmy")))
    pd.testing.assert_frame_equal(again, read_like(tmp_path / name, whole.schema).frame, check_exact=True)


def test_a_folder_is_one_table_whatever_its_files_formats_and_order_of_columns(frame, tmp_path):
    frame.to_csv(tmp_path / "all.csv", index=False)
    folder = tmp_path / "parts"
    folder.mkdir()
    frame[:5].to_csv(folder / "1.csv", index=False)
    frame[:0].to_csv(folder / "2.csv", index=False)
    frame[:0].to_parquet(folder / "3.parquet")
    frame[5:1000].iloc[:, ::-1].to_parquet(folder / "9.parquet")
    frame[1000:].to_csv(folder / "10.csv.gz", index=False)
    (folder / "_SUCCESS").touch()
    whole, stream = prepare(read_table(tmp_path / "all.csv"), "outcome"), prepare_stream(folder, "outcome")
    rows = streamed(stream.files, stream.reader).dropna(subset="outcome").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows[stream.features], whole.X, check_exact=True)


def test_a_stream_gives_all_its_rows_or_its_first_as_a_dataset(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    whole = prepare(read_table(tmp_path / "t.csv"), "outcome", reserve=["zip", "day"])
    stream = prepare_stream(tmp_path / "t.csv", "outcome", reserve=["zip", "day"])
    held, head = stream.held(), stream.head()
    pd.testing.assert_frame_equal(held.table.frame, whole.table.frame, check_exact=True)
    assert (list(map(str, held.notes)), held.schema) == (list(map(str, whole.notes)), whole.schema)
    assert 0 < len(head.y) < len(held.y) and head.y.tolist() == whole.y[: len(head.y)].tolist()
    pd.testing.assert_frame_equal(head.X, whole.X[: len(head.y)], check_exact=True)
    assert head.column("id").tolist() == whole.column("id")[: len(head.y)].tolist()


def test_partition_folders_give_their_column_back(frame, tmp_path):
    frame[["x", "outcome"]].assign(arm=np.resize(["a", "b"], ROWS)).to_parquet(tmp_path, partition_cols=["arm"])
    stream = prepare_stream(tmp_path, "outcome")
    assert streamed(stream.files, stream.reader)["arm"].value_counts().to_dict() == {"a": 1500, "b": 1500}


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(("row", "column"), [(2700, "x"), (3, "x"), (2700, "y"), (3, "y")])
def test_a_stray_cell_is_named_by_file_line_and_column(tmp_path, name, row, column):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["x", "y"], dtype=object)
    table.loc[row, column] = "oops"
    table.to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match=f'{name}": Line {row + 2}, column "{column}": "oops"'):
        stream = prepare_stream(tmp_path / name, "y")
        streamed(stream.files, stream.reader)


def test_dates_cannot_change_their_order_halfway(tmp_path):
    days = ["13/01/2024", "14/01/2024"] * 1500 + ["01/13/2024"] * 1000
    pd.DataFrame({"day": days, "y": np.arange(4000) / 7}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="Line 3002"):
        stream = prepare_stream(tmp_path / "t.csv", "y")
        streamed(stream.files, stream.reader)


def test_a_cut_gzip_file_is_refused(frame, tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode())[:-200])
    with pytest.raises(InputError, match="cut short"):
        prepare_stream(tmp_path / "t.csv.gz", "outcome")


@given(
    st.lists(
        st.sampled_from(["a,2", '"a\nb",3', '"x""\n""y",4', '"",5', "", " ", ",", "c,7,", "5'10\",8", "# so"]),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_batches_hold_the_records_of_the_csv_module_on_their_lines(save, records, ending):
    content = ("\n".join(["name,x", *["a,1"] * 3, *records * 60, "z,9"])).replace("\n", ending)
    reader, expected, line = csv.reader(io.StringIO(content, newline="")), [], 1
    for cells in reader:
        if line > 1 and len(cells) > 1 and cells[1]:
            expected.append((line, cells[0] or None, int(cells[1])))
        line = reader.line_num + 1
    file = open_table(File.at(save(content)), ReadOptions(sep=",", header=1), (), False)
    for cells in (file.read(), stacked(list(file.batches(64)))):
        assert list(zip(cells.lines, *(column.to_pylist() for column in cells.columns[:2]), strict=True)) == expected


def test_a_late_point_among_semicolons_is_not_taken_for_a_decimal_point(save):
    rows = [f"{row % 7};{row % 900 + 50}" for row in range(60_000)] + ["3;1.234"]
    stream = prepare_stream(save("\n".join(["y;price", *rows, ""])), "y")
    with pytest.raises(InputError, match=r'Line 60002, column "price": the mark in "1.234"'):
        streamed(stream.files, stream.reader)


def test_later_files_under_the_same_names_keep_their_own_separator_units_and_labels(tmp_path):
    rows = [(row + 0.5, "007" if row == 40 else "12") for row in range(60)]
    (tmp_path / "a.csv").write_text("dose,code\n" + "".join(f"{dose},{code}\n" for dose, code in rows))
    (tmp_path / "b.csv").write_text("code;dose\n-;(mg)\n" + "".join(f"{code};{dose}\n" for dose, code in rows))
    files = folders.open_files(tmp_path, ReadOptions())
    (cells,) = files.pieces[1].batches()
    assert [column.to_pylist() for column in cells.columns] == [[code for _, code in rows], [dose for dose, _ in rows]]


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
@pytest.mark.parametrize("long", [False, True])
def test_late_codes_for_missing_values_are_found_as_in_memory(tmp_path, monkeypatch, name, long):
    monkeypatch.setattr(reader, "_LONG_FILE", 0 if long else 10**9)
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (ROWS, 4)), columns=["a", "b", "c", "y"])
    table.loc[2900, "a"], table.loc[2000::8, "b"], table.loc[2500, "y"] = 99999, -200, -999
    WRITERS[name](table, tmp_path / name)
    whole, stream = prepare(read_table(tmp_path / name), "y"), prepare_stream(tmp_path / name, "y")
    assert [column.missing for column in stream.reader.columns] == [(99999,), (-200,), (), (-999,)]
    assert "a (99999 × 1), b (-200 × 125), y (-999 × 1)" in str(stream.notes[-1])
    rows = streamed(stream.files, stream.reader).dropna(subset="y").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows[whole.features], whole.X, check_exact=True)


def test_a_sum_below_many_batches_is_no_row(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (ROWS, 3)).round(2), columns=["a", "b", "y"])
    pd.concat([table, table.sum().to_frame().T]).to_csv(tmp_path / "t.csv", index=False)
    stream = prepare_stream(tmp_path / "t.csv", "y")
    pd.testing.assert_frame_equal(streamed(stream.files, stream.reader), table)
    assert any("from line 3002" in str(note) for note in stream.notes)


@pytest.mark.parametrize("ids", [np.arange(ROWS) // 500, np.arange(ROWS) % 1500 + 1])
def test_an_id_shows_its_repeats_or_its_values_only_later(tmp_path, ids):
    table = pd.DataFrame({"mouse_id": ids, "x": np.sin(np.arange(ROWS)), "y": np.cos(np.arange(ROWS))})
    table.to_csv(tmp_path / "t.csv", index=False)
    assert prepare_stream(tmp_path / "t.csv", "y").left_out == {"mouse_id": "id"}
