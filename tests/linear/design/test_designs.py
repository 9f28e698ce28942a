"""However X is stored, a design is the same matrix to the solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from riata.linear.design import rows as passes
from riata.linear.design.base import design_of
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.predicting import times
from riata.linear.families.registry import family_named
from riata.linear.families.response import Response

STORAGES = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "views": lambda X: ColumnViews([column.copy() for column in X.T], lambda: X),
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
}
rng = np.random.default_rng(0)
X = rng.normal(size=(203, 9)) * (rng.random((203, 9)) < 0.3)
CENTER, FACTOR, WEIGHTS = rng.normal(size=9), rng.uniform(0.5, 2, 9), rng.random(203) * (rng.random(203) < 0.9)
Z = np.column_stack([(X - CENTER) * FACTOR, np.ones(203)])
POINTS, RESIDUALS = rng.normal(size=(11, 10)), rng.normal(size=(11, 203))


@pytest.fixture(params=STORAGES)
def stored(request):
    return STORAGES[request.param](X)


@pytest.fixture
def design(stored):
    return design_of(stored).standardized(CENTER, FACTOR)


def test_products(design):
    assert_allclose(design.multiply(POINTS), POINTS @ Z.T, atol=1e-11)
    assert_allclose(design.correlate(RESIDUALS), RESIDUALS @ Z, atol=1e-11)
    assert_allclose(design.cross(WEIGHTS, design), Z.T * WEIGHTS @ Z, atol=1e-11)
    assert_allclose(design.outer(), Z[:, :-1] @ Z[:, :-1].T, atol=1e-11)


def test_parts(design):
    columns, rows = np.array([1, 4, 5]), np.array([7, 3, 3, 200])
    assert_allclose(design.select(columns).take(rows).tile(0, 4).T, Z[np.ix_(rows, [1, 4, 5, 9])], atol=1e-14)
    assert_allclose(design.take(slice(50, 90)).tile(5, 20).T, Z[55:70], atol=1e-14)
    assert_allclose(design.select(columns).cross(WEIGHTS, design), Z[:, [1, 4, 5, 9]].T * WEIGHTS @ Z, atol=1e-11)


@pytest.mark.parametrize("held_out", [0, 100, 203])
def test_the_loss_and_its_gradient(design, held_out, monkeypatch):
    monkeypatch.setattr(passes, "_COPIED_ENTRIES", 300)
    points, weights = np.vstack([POINTS, -POINTS, 2 * POINTS]), WEIGHTS * (np.arange(203) >= held_out)
    block = passes.Block(design, Response.of(family_named("gaussian"), 1, RESIDUALS[0], weights))
    errors = points @ Z.T - RESIDUALS[0]
    losses, gradients = passes.evaluate(points, block)
    assert_allclose(losses, errors**2 @ weights / 2)
    assert_allclose(gradients, errors * weights @ Z)


def test_moments_by_subset(stored):
    labels, table = np.arange(203) % 3, np.column_stack([X, RESIDUALS[:2].T])
    stack = design_of(stored).moments(RESIDUALS[:2], WEIGHTS, labels, 3)
    for moments, weights in (stack.only(1), WEIGHTS * (labels == 1)), (stack.pooled(1), WEIGHTS * (labels != 1)):
        assert_allclose(moments.mean, np.average(table, axis=0, weights=weights))
        assert_allclose(moments.cross, np.cov(table.T, aweights=weights, ddof=0) * weights.sum(), atol=1e-11)
    columns = design_of(stored).column_moments(WEIGHTS)
    assert_allclose(columns.mean, stack.pooled().mean[:9])
    assert_allclose(columns.squares, stack.pooled().cross.diagonal()[:9])


def test_predictions(stored):
    assert_allclose(times(stored, POINTS[:, :9]), X @ POINTS[:, :9].T, atol=1e-12)


def test_single_precision_is_multiplied_in_double():
    large = np.tile(X + 1000, (40, 1)).astype(np.float32)
    assert_allclose(times(large, POINTS[:1, :9]), large.astype(float) @ POINTS[:1, :9].T, rtol=1e-12)


@pytest.mark.parametrize(("rows", "columns", "vectors"), [(3, 2100, 17), (1100, 13, 33), (37, 1, 1), (5, 1030, 1)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_with_a_few_vectors_across_the_edges_of_strips(rows, columns, vectors, order, dtype):
    table = np.asarray(rng.normal(size=(rows, columns)) + 1000, dtype, order=order)
    center, factor, residuals = np.full(columns, 1000.0), rng.uniform(0.5, 2, columns), rng.normal(size=(vectors, rows))
    found = design_of(table).standardized(center, factor).correlate(residuals)
    assert_allclose(found[:, :-1], residuals @ ((table - center) * factor), atol=1e-10)
