from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from riata import InputError
from riata.tables import read_table
from riata.tables.streaming.stream import prepare_stream


def test_far_dates_and_binary_strings(tmp_path, values):
    table = {"until": [datetime(9999, 12, 31), datetime(1970, 1, 2)], "x": [b"1.5", b"2"], "arm": ["甲".encode(), b"b"]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    last = (date(9999, 12, 31) - date(1970, 1, 1)).days
    assert values(read_table(tmp_path / "t.parquet")) == {"until": [last, 1], "x": [1.5, 2], "arm": ["甲", "b"]}


def test_a_page_that_fails_its_checksum_is_refused(tmp_path):
    path, x = tmp_path / "t.parquet", np.arange(100) / 7
    pq.write_table(pa.table({"x": x}), path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(x[50].tobytes(), x[3].tobytes()))
    with pytest.raises(InputError, match="checksum"):
        read_table(path)


def test_a_stored_index_is_no_column_in_a_folder_either(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    frame[frame["x"] > 0].to_parquet(tmp_path / "1.parquet")
    frame.to_parquet(tmp_path / "2.parquet")
    assert prepare_stream(tmp_path, "last").features == ["x"]


@pytest.mark.parametrize(
    ("log", "name"),
    [("_delta_log/0.json", "Delta Lake"), (".hoodie/a", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_of_versions_is_refused_by_name(tmp_path, log, name):
    for file in (tmp_path / "t" / log, tmp_path / "t/data/part.parquet"):
        file.parent.mkdir(parents=True)
        pd.DataFrame({"x": [1.5, 2], "y": [0, 1]}).to_parquet(file)
    for folder in (tmp_path, tmp_path / "t", tmp_path / "t/data"):
        with pytest.raises(InputError, match=name):
            prepare_stream(folder, "y")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / "t")
