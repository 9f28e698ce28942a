import numpy as np
import pyarrow as pa
import pytest

from riata.tables.values.matrix import matrix_of


@pytest.mark.parametrize("cut", [0, 1, 3])
def test_columns_line_up_however_they_are_chunked(cut):
    whole, floats = [2**40 + 1, None, 3, 4], [0.5, 1.5, None, -np.inf]
    columns = [pa.chunked_array([whole[:cut], whole[cut:]], pa.int64()), pa.array(floats)]
    matrix, infinite = matrix_of(columns)
    np.testing.assert_array_equal(matrix.T, np.array([whole, floats], float))
    assert infinite
    assert matrix.flags.f_contiguous
    assert matrix.flags.writeable


def test_whole_numbers_alone_become_float64():
    matrix, infinite = matrix_of([pa.array([2**40 + 1, 2])])
    assert (matrix.dtype, matrix.tolist(), infinite) == (np.float64, [[2**40 + 1], [2]], False)
