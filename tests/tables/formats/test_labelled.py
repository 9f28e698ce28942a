import json

import pandas as pd
import pyreadstat
import pytest

from riata import InputError
from riata.tables import ReadOptions, Schema, prepare, read_like, read_table

ARMS = {"arm": {1: "placebo", 2: "low", 3: "high"}, "y": {0: "well", 1: "ill"}}


@pytest.fixture
def sav(tmp_path):
    def sav(columns, **settings):
        pyreadstat.write_sav(pd.DataFrame(columns), str(tmp_path / "t.sav"), **settings)
        return tmp_path / "t.sav"

    return sav


def test_codes_find_their_labels(sav, save, values):
    data = prepare(read_table(sav({"arm": [1, 2, 3], "y": [0, 1, 1]}, variable_value_labels=ARMS)), "y")
    schema = Schema.from_dict(json.loads(json.dumps(data.schema.to_dict())))
    assert values(read_like(save("arm,x\n3,0\n1.0,0\nLow,0\n"), schema)) == {"arm": ["high", "placebo", "low"]}
    partly = sav({"arm": [3, 4, 1], "y": [0, 1, 1]}, variable_value_labels=ARMS)
    assert values(read_like(partly, schema)) == {"arm": ["high", "4", "placebo"]}
    assert data.read_test(save("arm,y\n2,1\n3,0\n")).y.tolist() == [1, 0]


def test_labels_find_their_codes_if_the_model_learned_numbers(sav, values):
    schema = prepare(read_table(sav({"arm": [1, 2, 4], "y": [0, 1, 1]}, variable_value_labels=ARMS)), "y").schema
    labelled = sav({"arm": [3, 1], "y": [0, 1]}, variable_value_labels=ARMS)
    assert values(read_like(labelled, schema)) == {"arm": [3, 1]}
    assert values(read_table(labelled, ReadOptions(numeric="arm")))["arm"] == [3, 1]


def test_long_times_do_not_wrap_round_at_midnight(sav, values):
    path = sav({"wait": [30 * 3600, 55 * 3600, None]}, variable_format={"wait": "TIME8"})
    assert values(read_table(path)) == {"wait": [30, 55, None]}


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "cp1252", "ISO-8859-15"])
def test_an_encoding_may_have_any_of_its_names(sav, values, encoding):
    path = sav({"city": ["Zxrich", "Bern"]})
    path.write_bytes(path.read_bytes().replace(b"Zxrich", "Zürich".encode("latin-1")))
    assert values(read_table(path, ReadOptions(encoding=encoding))) == {"city": ["Zürich", "Bern"]}
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)


@pytest.mark.parametrize("version", [114, 117])
def test_an_old_stata_file_in_gbk_gets_a_hint(tmp_path, values, version):
    path = tmp_path / "t.dta"
    pd.DataFrame({"city": ["????", "Bern"]}).to_stata(path, write_index=False, version=version)
    path.write_bytes(path.read_bytes().replace(b"????", "北京".encode("gbk")))
    assert "--encoding" in str(read_table(path).notes[1])
    assert values(read_table(path, ReadOptions(encoding="gbk"))) == {"city": ["北京", "Bern"]}


@pytest.mark.parametrize("writer", ["write_xport", "write_sas7bdat"])
def test_sas(tmp_path, values, writer):
    if not hasattr(pyreadstat, writer):
        pytest.skip("This pyreadstat cannot write the format.")
    columns = {"DOSE": [1.5, None, 3.0], "ARM": ["a", "b", "a"]}
    getattr(pyreadstat, writer)(pd.DataFrame(columns), str(tmp_path / "t"))
    assert values(read_table(tmp_path / "t")) == columns
