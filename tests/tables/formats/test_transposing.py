import numpy as np
import pandas as pd
import pytest

from riata import InputError
from riata.tables import ReadOptions, prepare, read_like, read_table
from riata.tables.streaming.stream import prepare_stream

X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 30)).round(3), [f"S{i}" for i in range(12)]).add_prefix("g")
CLASSES = pd.Series(["ALL", "AML", "ALL"] * 4, X.index, name="class")
SIDEWAYS = ReadOptions(transpose=True)
WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index_label="gene"),
    "r.txt": lambda frame, path: frame.to_csv(path, sep="\t", index_label=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path),
    "t.parquet": lambda frame, path: frame.astype(str).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("order", [1, -1])
def test_genes_in_rows_become_columns(tmp_path, name, order):
    WRITERS[name](pd.concat([CLASSES, X][::order], axis=1).T, path := tmp_path / name)
    data = prepare(read_table(path, SIDEWAYS), "class")
    pd.testing.assert_frame_equal(data.X, X.reset_index(drop=True))
    assert data.y.tolist() == [0, 1, 0] * 4
    assert prepare_stream(path, "class", SIDEWAYS).schema == data.schema
    if name != "t.parquet":
        with pytest.raises(InputError, match="--transpose"):
            prepare(read_table(path), "class")


def test_a_model_of_a_transposed_table_reads_new_ones_either_way(tmp_path):
    schema = prepare(read_table(X.join(CLASSES).T, SIDEWAYS), "class").schema
    X.T.assign(about="a gene").to_csv(tmp_path / "side.csv")
    X.to_csv(tmp_path / "up.csv")
    for source in (tmp_path / "side.csv", tmp_path / "up.csv", X, X.T):
        np.testing.assert_array_equal(read_like(source, schema).frame, X)
    with pytest.raises(InputError, match="--transpose"):
        read_like(tmp_path / "side.csv", prepare(read_table(X.join(CLASSES)), "class").schema)


def test_descriptions_that_all_say_na_are_no_sample(read):
    table = read("Name,Description,s1,s2,s3\ng1,na,1.5,2,3\ng2,na,4,5.5,6\n", transpose=True)
    assert table.frame["g1"].tolist() == [1.5, 2, 3]
