"""Many classes are fitted on the Hessian's blocks, and must reach what the whole Hessian reaches."""

import numpy as np
import pytest
from scipy.special import log_softmax

from riata import fit_path
from riata.linear.solvers import working_set
from riata.linear.solvers.hessians import ClassBlocks

pytestmark = pytest.mark.filterwarnings("error")


def objectives(path, X, y, l1_ratio):
    scores = log_softmax(X @ path.coefs.transpose(0, 2, 1) + path.intercepts[:, None], axis=2)
    coefs = path.coefs * X.std(axis=0)
    penalties = (l1_ratio * np.abs(coefs) + (1 - l1_ratio) * coefs**2 / 2).sum(axis=(1, 2))
    return path.alphas * penalties - scores[:, np.arange(len(y)), y].mean(axis=1)


@pytest.mark.parametrize(("l1_ratio", "steps"), [(1.0, 40), (0.5, 40), (1.0, 2)])
def test_many_classes_reach_the_optimum_also_when_the_blocks_are_given_up(monkeypatch, l1_ratio, steps):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 7)) + random.normal(size=(600, 1))
    X[:, 6] = X[:, 5]
    y = (X @ random.normal(0, 0.3, (7, 25)) + random.gumbel(size=(600, 25))).argmax(axis=1)
    made, make = [], ClassBlocks.of
    monkeypatch.setattr(ClassBlocks, "of", lambda *arguments: made.append(1) or make(*arguments))
    monkeypatch.setattr(working_set, "_MANY_VARIABLES", 0)
    monkeypatch.setattr(working_set, "_CLASS_STEPS", steps)
    path = fit_path(X, y, "multinomial", l1_ratio, n_alphas=12, alpha_min_ratio=1e-2)
    assert made
    exact = fit_path(X, y, "multinomial", l1_ratio, alphas=path.alphas, solver="active_set", tol=1e-11)
    np.testing.assert_allclose(objectives(path, X, y, l1_ratio), objectives(exact, X, y, l1_ratio), rtol=1e-6)
    assert path.certificate.max() < 5e-3
