import numpy as np
import pytest

from riata.errors import InputError
from riata.forest.predicting.averaging import predict
from riata.forest.storage import forest_from_arrays, forest_to_arrays


def test_a_forest_that_leaves_columns_unread_survives_as_arrays(bagged):
    X, _, forest = bagged
    assert len(forest.columns) < X.shape[1] / 2
    assert np.array_equal(predict(forest_from_arrays(forest_to_arrays(forest, X.shape[1])), X), predict(forest, X))


def test_a_column_outside_the_table_is_refused(bagged):
    X, _, forest = bagged
    arrays = forest_to_arrays(forest, X.shape[1])
    arrays["column"][0] = X.shape[1]
    with pytest.raises(InputError, match="array column"):
        forest_from_arrays(arrays)
