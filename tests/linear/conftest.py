from dataclasses import replace

import numpy as np
import pytest

from riata.linear.design.rows import Block
from riata.linear.families.registry import family_named
from riata.linear.path.fitter import Fitter
from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.settings import Settings


@pytest.fixture
def fitter():
    """Makes the driver for a table in memory, with one output."""

    def make(X, y, family="gaussian", power=None, weights=None, offset=None, **settings):
        family = family_named(family, power=power)
        weights = np.ones(len(y)) if weights is None else weights
        block = Block.of(X, y, weights, family, 1, None if offset is None else offset[None])
        return Fitter(block, replace(Settings.plain(X.shape[1]), family=family, **settings))

    return make


@pytest.fixture
def elastic_net():
    """Makes a penalty on `size` variables from numbers or arrays."""

    def make(size, l1=1.0, l2=0.0, lower=-np.inf, upper=np.inf):
        return ElasticNet(*(np.full(size, value, float) for value in (l1, l2, lower, upper, 1.0)), 100.0)

    return make
