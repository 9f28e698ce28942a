import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata import InputError
from riata.tables import ReadOptions, Role, read_table

CLEAN = "arm,dose,y\nlow,1.5,3\nhigh,2.25,4\nlow,1200.5,9\nhigh,-4,1\n"
EXPECTED = {"arm": ["low", "high", "low", "high"], "dose": [1.5, 2.25, 1200.5, -4], "y": [3, 4, 9, 1]}
SEMICOLONS = CLEAN.replace(",", ";")
ROWS = CLEAN.removeprefix("arm,dose,y\n")

FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": " arm   dose  y\n low    1.5  3\nhigh   2.25  4 \n low 1200.5  9\nhigh     -4  1\n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "brackets": CLEAN.replace("-4", "(4)"),
    "minus sign": CLEAN.replace("-4", "−４"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Results of the second trial\n\n" + CLEAN,
    "padded title": "Trial 2,,\n,,\n" + CLEAN,
    "title above spaces": "Results of the second trial\n" + CLEAN.replace(",", " "),
    "export details": "Exported,2024-01-05\nSite,Leeds\n\n" + CLEAN,
    "comments": "# exported, by hand, today\n# v2\n" + CLEAN + "# end\n",
    "long preamble": "# setting, value\n" * 400 + CLEAN,
    "title as wide as the table": "Second trial, Leeds, 2020\n" + CLEAN,
    "dashes for units": "arm,dose,y\n,-,-\n" + ROWS,
    "numpy header": "# " + CLEAN,
    "numpy header and spaces": "# " + CLEAN.replace(",", " "),
    "sep line": "sep=;\n" + SEMICOLONS,
    "group names": "Design,,Result\n" + CLEAN,
    "units": "arm,dose,y\n,mg,mmHg\n" + ROWS,
    "totals": CLEAN + "Total,1200.25,17\n",
    "footnote": CLEAN + "\nSource: the pharmacy\n",
    "padded footnote": CLEAN + ",,\nNote: doses in mg,,\n",
    "blank lines": CLEAN.replace("3\n", "3\n\n  \n,,\n") + "\n\n,,\n",
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing comma in the header": "arm,dose,y,\n" + ROWS,
    "trailing commas in the rows": "arm,dose,y\n" + ROWS.replace("\n", ",\n"),
    "trailing comma in one row": CLEAN.replace("9\n", "9,\n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": "".join(", ".join(f'"{c}"' for c in line.split(",")) + "\n" for line in CLEAN.splitlines()),
    "label spellings": CLEAN.replace("low,1200", "low ,1200"),
    "nul after a label": (CLEAN + "\n" * 200).replace("low,1200", "low\0,1200"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, values, form):
    assert values(read(FORMS[form])) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding", "stated"),
    [
        ("年龄,结果\n31,1\n45,0\n", "gbk", "GBK"),
        ("年龄\t结果\n31\t1\n45\t0\n", "utf-16", "UTF-16"),
        ("temp °C,µg\n31,1\n45,0\n", "cp1252", "Windows-1252"),
        ("Größe,price €\n31,1\n45,0\n", "cp1252", "Windows-1252"),
        ("age,result\n31,1\n45,0\n", "ascii", "UTF-8"),
    ],
)
def test_names_survive_and_the_encoding_is_stated(read, values, text, encoding, stated):
    table = read(text.encode(encoding))
    names = text.splitlines()[0].replace("\t", ",").split(",")
    assert values(table) == dict(zip(names, [[31, 45], [1, 0]], strict=True))
    assert stated in str(table.notes[0])


@pytest.mark.parametrize(("word", "encoding"), [("Zürich", "cp1252"), ("北京", "gbk"), ("Zürich", "utf-8")])
def test_the_first_accent_may_come_late(read, word, encoding):
    table = read(("city,y\n" + "Bern,1\n" * 30_000 + f"{word},0\n").encode(encoding))
    assert table.columns["city"].levels == ("Bern", word)


def test_chinese_names_above_english_labels_are_not_taken_for_accents(read):
    assert list(read(("城市,性别\n" + "London,female\nBern,male\n" * 2000).encode("gbk")).columns) == ["城市", "性别"]


def test_a_very_long_cell_is_read(read):
    table = read(f'y,note\n1,"{"word " * 28_000}"\n2,{"x" * 140_000}\n3,short\n')
    assert (table.frame["y"].tolist(), max(map(len, table.frame["note"]))) == ([1, 2, 3], 140_000)


def test_options_override_what_is_found(read, values):
    assert list(read("пол,y\nм,1\nж,2\n".encode("cp1251"), encoding="cp1251").columns) == ["пол", "y"]
    assert values(read("a:b\n1:2\n3:4\n", sep=":")) == {"a": [1, 3], "b": [2, 4]}
    assert values(read("5,7\n1,2\n3,4\n", header=1)) == {"5": [1, 3], "7": [2, 4]}
    assert values(read("a,b\nc,d\n", header=0)) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


def test_a_header_that_ends_in_a_comma_keeps_every_row(read, values):
    assert values(read("y,a,b,\n1,2,3\n0,4,1\n1,5,9\n")) == {"y": [1, 0, 1], "a": [2, 4, 5], "b": [3, 1, 9]}


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n7,8,9\n", None, 3),
        ("7,M,1.5\n9,B,2.5\n4,M,0.5\n", None, 3),
        ("7,rare,1.5\n9,B,2.5\n4,B,0.5\n", None, 3),
        ("?,?,1.5\n9,B,2.5\n4,B,0.5\n", None, 3),
        ("p,x,s\ne,x,y\np,b,s\ne,b,y\n", None, 4),
        ("1,5;2,5\n3,1;4,2\n", None, 2),
        ("<0.01,4,7\n0.5,3,8\n0.7,9,2\n", None, 3),
        ("pain,region\nNone,NA\nMild,EU\nSevere,NA\n", ["pain", "region"], 3),
        ("class,900,902,904\na,0.1,0.5,0.3\nb,0.4,0.2,0.3\na,0.2,0.2,0.1\n", ["class", "900", "902", "904"], 3),
        ("y,900,902,904\n7,0.1,0.5,0.3\n8,0.4,0.2,0.3\n9,0.2,0.2,0.1\n", ["y", "900", "902", "904"], 3),
        ("900,902,904,y\n0.1,0.5,0.3,7\n0.4,0.2,0.3,8\n", ["900", "902", "904", "y"], 2),
        ("0,1,2\n0.5,1.5,0.2\n0.7,0.1,2.5\n", ["0", "1", "2"], 2),
        ("y,2019\n1.5,20\n2.5,30\n", ["y", "2019"], 2),
        (",x\n0,1.5\n1,2.5\n", ["column_1", "x"], 2),
        ('"a" "b"\n"1" 2 3\n"2" 4 5\n', ["column_1", "a", "b"], 2),
        (" a ,a,A,a_2\n1,2,3,4\n5,6,7,8\n", ["a", "a_3", "A", "a_2"], 2),
        ("arm,BP,\n,sys,dia\nx,120,80\nx,130,85\n", ["arm", "BP sys", "BP dia"], 2),
        ('"body\nmass",y\n1,2\n3,4\n', ["body mass", "y"], 2),
        ("# visits,home town\n1,a\n3,b\n", ["# visits", "home town"], 2),
        ("#,a,b\n1,5,6\n2,7,8\n", ["#", "a", "b"], 2),
        ("1,2,3,y\n5,1,2,a\n2,4,4,b\n3,3,1,a\n", ["1", "2", "3", "y"], 3),
        ("y,7157,672,1956\na,0.5,0.2,0.1\nb,0.3,0.1,0.7\na,0.9,0.4,0.2\n", ["y", "7157", "672", "1956"], 3),
        ("a,b,c\n,ND,\n1,2,3\n4,5,6\n", ["a", "b", "c"], 3),
        ("y\n1.5\n2.5\n", ["y"], 2),
        ("grade,y\nGood,1\nPoor,2\nAverage,7\n", ["grade", "y"], 3),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(read, text, names, rows):
    table = read(text)
    assert (list(table.columns) if table.has_header else None, len(table.frame)) == (names, rows)


def test_rows_know_their_lines(read):
    table = read('Title\n\nnote,y,z\n"two\nlines",1,1\n\nb,2,2\nc,12..5,3\nd,4,4\n')
    assert table.lines.tolist() == [4, 7, 8, 9]
    with pytest.raises(InputError, match='Line 8, column "y"'):
        table.predictors()


def test_line_breaks_in_quotes_may_straddle_the_parser_blocks(read):
    table = read("y,note\n" + f'1,"{"a" * 500}\n2,{"b" * 500}"\n' * 9000)
    assert table.frame["y"].tolist() == [1] * 9000


def test_late_surprises_in_a_long_file_are_seen(read):
    rows = [f"{120 + i % 3},{i % 7}.5\n" for i in range(30_000)]
    table = read("code,x\n" + "".join(rows) + "020,<0.01\n")
    assert table.columns["code"].levels == ("020", "120", "121", "122")
    assert 'Line 30002, column "x": "<0.01"' in str(table.problems["x"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n,,\n", "empty"),
        (b"a,b\n", "no rows"),
        (np.random.default_rng(0).bytes(5000), "not a table"),
        (b"%PDF-1.7\n\xff\xfe\0\0", "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (CLEAN + "low,3", "last line, 6, stops after cell 2 of 3"),
        (CLEAN + 'low,3,"4', "Line 6 opens a quote"),
        (CLEAN.replace("high,2", '"high,2'), "Line 3 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "Line 2 opens a quote"),
        (CLEAN.replace("2.25", "2,25"), "line 3 is 4, not 3"),
        (CLEAN.replace("2.25,", ""), "line 3 is 2, not 3"),
        ("a,b\n1,5,2,5\n1,7,3,5\n", "line 2 is 4, not 2"),
        ("é,y\n".encode() + b"a,1\n" * 300_000 + b"\xe9,2\n", "Line 300002 is not UTF-8"),
    ],
    ids=range(14),
)
def test_a_broken_file_gets_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"sep": "ab"}, {"decimal": "x"}, {"header": -1}])
def test_a_wrong_option_is_refused(option):
    with pytest.raises(InputError):
        ReadOptions(**option)


def test_a_wide_table_keeps_its_numbers(read):
    matrix = np.random.default_rng(0).normal(size=(8, 3000)).round(3)
    lines = [",".join(f"g{j}" for j in range(3000)), *(",".join(map(str, row)) for row in matrix)]
    table = read("\n".join(lines))
    assert np.array_equal(table.frame, matrix)
    assert set(table.roles.values()) == {Role.NUMBER}


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["a b", "c,d", 'e"f', "g;h", "男"]), st.floats(-1e6, 1e6), st.integers(-999, 999)),
        min_size=3,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t"),
    comma=st.booleans(),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_saves_is_read_back(tmp_path, values, rows, separator, comma, end, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end)
    writer.writerow(["label", "x", "count"])
    writer.writerows((label, f"{x:.2f}".replace(".", "," if comma else "."), count) for label, x, count in rows)
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode(encoding))
    labels, xs, counts = map(list, zip(*rows, strict=True))
    assert values(read_table(tmp_path / "t.csv")) == {"label": labels, "x": [round(x, 2) for x in xs], "count": counts}


@given(st.text('ab1.,;" \t\n\r-%', max_size=40))
def test_any_text_is_a_table_or_an_input_error(read, text):
    try:
        table = read(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert table.frame.shape == (len(table.lines), len(table.roles))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("big5", "年齡,性別"), ("shift_jis", "名前,価格"), ("cp1251", "рост,вес"), ("gbk", "x,女")],
)
def test_a_guessed_encoding_is_named_as_the_cause_of_garbled_names(read, encoding, names):
    data, wanted = f"{names}\n1,2\n3,5\n".encode(encoding), names.split(",")[1]
    with pytest.raises(InputError, match="--encoding"):
        read(data).find(wanted)
    table = read(data, encoding=encoding)
    assert table.find(wanted) == wanted


def test_the_notes_doubt_only_an_encoding_that_was_guessed(read):
    data = "年齡,性別\n1,2\n3,5\n".encode("big5")
    assert "--encoding" in str(read(data).notes[1])
    assert len(read(data, encoding="big5").notes) == 1


@pytest.mark.parametrize(("mark", "name"), [(";", "semicolon"), ("\t", "tab"), ("|", "pipe")])
def test_a_file_that_two_separators_fit_is_not_guessed_at(read, values, mark, name):
    text = "weight, kg;height, cm\n70,5;170,2\n80,1;160,3\n65,2;155,9\n".replace(";", mark)
    with pytest.raises(InputError, match=f"--sep {name} or --sep comma"):
        read(text)
    assert values(read(text, sep=name)) == {"weight, kg": [70.5, 80.1, 65.2], "height, cm": [170.2, 160.3, 155.9]}


def test_a_process_that_stops_in_the_middle_of_a_stream_exits_as_it_meant_to(save):
    script = """
import pathlib, sys
from riata.tables import ReadOptions
from riata.tables.formats import files, opening
table = opening.open_table(files.File.at(pathlib.Path(sys.argv[1])), ReadOptions(), (), False)
next(batches := table.batches(1000))
sys.exit(2)
"""
    path = save("城市,y\n".encode("gbk") + "北京市海淀区中关村,12345.678\n".encode("gbk") * 2_000_000)
    assert subprocess.run([sys.executable, "-c", script, path], timeout=120).returncode == 2


@pytest.mark.parametrize("late", ["北京".encode("gbk"), b"caf\xe9"])
def test_another_encoding_beyond_the_evidence_is_refused_by_its_line(read, late):
    with pytest.raises(InputError, match="Line 50002 is not UTF-8 text"):
        read(b"city,y\n" + b"Bern,1\n" * 50_000 + late + b",0\n")


def test_a_guessed_encoding_is_shown_at_work(read):
    note = str(read(("city,y\n" + "Bern,1\n" * 50 + "Zürich,0\n").encode("cp1252")).notes[1])
    assert note.startswith('Line 52 was read with "Zürich"')


def test_columns_that_are_parsed_together_keep_their_own_types(read):
    table = read("a,b,c,d\n" + "10,20,30,40\n11,21,31,41\n" * 150 + "12,2.5,oops,042\n")
    assert table.frame[["a", "b"]].iloc[-1].tolist() == [12, 2.5]
    assert (list(table.problems), table.columns["d"].levels) == (["c"], ("40", "41", "042"))
