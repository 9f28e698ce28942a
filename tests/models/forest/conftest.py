import numpy as np
import pytest


@pytest.fixture
def r():
    return np.random.default_rng(0)
