import json

import pandas as pd
import pytest

from riata import InputError
from riata.tables import Schema, prepare, read_like, read_table

TRAINING = "code,arm,dose,share,y\n020,Low,1.5,10%,no\n120,High,2.5,20%,yes\n020,Low,-9,30%,no\n120,High,4,5%,no\n"


@pytest.fixture
def data(read):
    return prepare(read(TRAINING, na=["-9"]), "y")


@pytest.fixture
def schema(data):
    return Schema.from_dict(json.loads(json.dumps(data.schema.to_dict())))


def test_a_new_file_is_read_by_the_stored_roles(data, schema, save, values):
    assert schema == data.schema
    table = read_like(save("extra;Share;DOSE;arm;code\nx;0,5;1,5; LOW ;20\n;;;;\n\ny;0,1;-9;new;120\n;;;;\n"), schema)
    assert values(table) == {
        "code": ["020", None, "120", None],
        "arm": ["Low", None, "new", None],
        "dose": [1.5, None, None, None],
        "share": [0.5, None, 0.1, None],
    }
    assert table.lines.tolist() == [2, 3, 5, 6]
    assert "arm (new)" in " ".join(map(str, table.notes))


@pytest.mark.parametrize("row", ["020,high,,7%", ",,,", "?,-,?,?", "x,y,,"])
def test_each_row_of_a_new_file_is_kept_whatever_it_holds(schema, save, row):
    for count in (1, 3):
        assert len(read_like(save("code,arm,dose,share\n" + f"{row}\n" * count), schema).frame) == count
    assert len(read_like(save(f"code,arm,dose,share\n{row}\n" + "020,Low,1,1%\n" * 3), schema).frame) == 4


def test_a_frame_is_read_alike(schema, values):
    frame = pd.DataFrame({"share": [0.1], "dose": [None], "arm": ["high"], "code": [20.0]})
    assert values(read_like(frame, schema)) == {"code": ["020"], "arm": ["High"], "dose": [None], "share": [0.1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("code,arm,share\n020,Low,1%\n", "needs: dose"),
        ("code,arm,dose,share\n020,Low,lots,1%\n", 'Line 2, column "dose": "lots"'),
        ("code,arm,dose,share\n020,Low,3%,1%\n", 'Line 2, column "dose": "3%"'),
        ("code,arm,dose,share\n020,Low,1,12\n", "Write 12 with a % sign"),
    ],
)
def test_a_new_file_that_does_not_fit_is_explained(schema, save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_like(save(text), schema)


def test_columns_without_names_are_matched_by_position_with_or_without_the_target(read, save, values):
    schema = prepare(read("1.5,M,7\n2.5,B,4\n0.5,M,9\n"), 2).schema
    expected = {"column_1": [3.5], "column_3": [8]}
    for text in ("3.5,B,8\n", "3.5,8\n", "column_3,column_1\n8,3.5\n"):
        assert values(read_like(save(text), schema)) == expected
    assert values(read_like(pd.DataFrame([[3.5, "B", 8]]), schema)) == expected
    with pytest.raises(InputError, match="same 3 columns"):
        read_like(save("1,2,3,4\n"), schema)


def test_a_test_table_is_coded_like_the_training_table(data, save):
    test = data.read_test(save("y,code,arm,dose,share\nYES,020,Low,1,1%\n,020,Low,2,1%\nno,120,Low,3,1%\n"))
    assert (test.y.tolist(), test.X["dose"].tolist(), test.features) == ([1, 0], [1, 3], data.features)
    with pytest.raises(InputError, match="not seen: maybe"):
        data.read_test(save("y,code,arm,dose,share\nmaybe,020,Low,1,1%\n"))


@pytest.mark.parametrize("damage", [{"kind": "code"}, {"levels": [1]}, {"levels": ["a", "a"]}, {"colour": 1}])
def test_a_damaged_schema_is_refused(schema, damage):
    stored = schema.to_dict()
    stored["columns"][0] |= damage
    with pytest.raises((KeyError, TypeError, ValueError)):
        Schema.from_dict(stored)


def test_a_new_file_of_one_column_is_not_split(read, save, values):
    data = prepare(read("arm,y\nlow dose,1\nhigh dose,0\nlow dose,0\n"), "y")
    table = read_like(save("arm\nhigh dose\n\nlow dose\n"), data.schema)
    assert values(table) == {"arm": ["high dose", None, "low dose"]}


def test_the_empty_rows_around_a_footer_are_not_rows_to_predict(tmp_path):
    schema = prepare(read_table(pd.DataFrame({"a": [1.5, 2.5, 4], "b": [3.5, 1, 2], "y": [0, 1, 0]})), "y").schema
    (tmp_path / "new.csv").write_text("name,a,b\nx,1,2\n,,\nz,3,4\n,,\nTotal,4,6\n,,\n* estimated,,\n")
    table = read_like(tmp_path / "new.csv", schema)
    assert table.lines.tolist() == [2, 3, 4] and "from line 6 on" in " ".join(map(str, table.notes))


def test_dashes_under_the_header_are_no_row_to_predict_but_later_ones_are(schema, save):
    table = read_like(save("code,arm,dose,share\n---,---,---,---\n020,Low,1,1%\n-,-,-,-\n020,Low,2,1%\n"), schema)
    assert table.lines.tolist() == [3, 4, 5]


def test_numbers_for_a_column_of_words_are_refused_but_a_new_code_is_not(schema, save, values):
    with pytest.raises(InputError, match=r'Line 3, column "arm": "2" is a number.*High, Low'):
        read_like(save("code,arm,dose,share\n020,Low,1,1%\n020,2,1,1%\n"), schema)
    assert values(read_like(save("code,arm,dose,share\n999,Mid,1,1%\n"), schema))["code"] == ["999"]


def test_a_schema_remembers_limits_codes_centuries_and_units_of_time(read, save, values):
    rows = [f"{'<0.5' if i < 8 else i / 4},{i % 31 if i % 9 else -999},6/23/{20 + i},{i}:30:00,1{i}" for i in range(50)]
    data = prepare(read("\n".join(["level,score,dob,wait,y", *rows]), below_limit="half"), "y")
    schema = Schema.from_dict(json.loads(json.dumps(data.schema.to_dict())))
    assert schema == data.schema
    table = read_like(save("level,score,dob,wait\n<0.2,-999,1/13/29,1:45\n"), schema)
    born = (pd.Timestamp("1929-01-13") - pd.Timestamp("1970-01-01")).days
    assert values(table) == {"level": [0.1], "score": [None], "dob": [born], "wait": [1.75]}


def test_a_schema_without_the_later_keys_still_opens():
    stored = {"columns": [{"name": "x", "kind": "number"}], "target": None, "na": [], "width": None}
    assert Schema.from_dict(stored).to_dict() == stored
