import pytest

from riata import InputError
from riata.tables import prepare, read_like

ARFF = """% A comment
@RELATION weather

@attribute outlook {sunny, 'light rain', 多云}
@attribute 'temp C' real
@attribute day date "yyyy-MM-dd"
@attribute play {yes,no}
@data
sunny,21.5,1970-01-02,no
% another
'light rain', ?, 1970-01-03, yes
多云,18,1970-01-04,?
"""


def test_arff(read, values):
    assert values(read(ARFF)) == {
        "outlook": ["sunny", "light rain", "多云"],
        "temp C": [21.5, None, 18],
        "day": [1, 2, 3],
        "play": ["no", "yes", None],
    }


@pytest.mark.parametrize(("row", "cause"), [("{1 3.5}", "sparse rows"), ("snow,1,1970-01-02,no", "snow")])
def test_an_arff_file_that_cannot_be_read_gets_its_cause(read, row, cause):
    with pytest.raises(InputError, match=cause):
        read(ARFF + row)


def test_libsvm_and_new_rows_that_mention_fewer_features(read, save, values):
    table = read("+1 1:0.5 3:2\n-1 2:1.5\n+1 1:-1 2:4 3:1e-1\n")
    assert values(table) == {"label": [1, -1, 1], "x1": [0.5, 0, -1], "x2": [0, 1.5, 4], "x3": [2, 0, 0.1]}
    assert values(read_like(save("0 2:7\n"), prepare(table, "label").schema)) == {"x1": [0], "x2": [7], "x3": [0]}
