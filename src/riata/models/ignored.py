"""The parameters that are accepted without effect, so that a program written for scikit-learn runs as it is.

Each only chooses a way to the same optimum, or what to print on the way. A parameter that would change the answer
does not belong here: it works, or it is refused.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from riata.models.base import estimator


@estimator(kw_only=True)
class IgnoredByNets:
    precompute: Any = "auto"
    selection: str = "cyclic"
    warm_start: bool = False
    copy_X: bool = True
    verbose: Any = 0


@estimator(kw_only=True)
class IgnoredByLars:
    precompute: Any = "auto"
    eps: float | None = None
    fit_path: bool = True
    copy_X: bool = True
    verbose: Any = 0
    random_state: Any = None


@estimator(kw_only=True)
class IgnoredByLeastSquares:
    copy_X: bool = True
    tol: float | None = None


@estimator(kw_only=True)
class IgnoredByRidge(IgnoredByLeastSquares):
    max_iter: int | None = None
    random_state: Any = None


@estimator(kw_only=True)
class IgnoredByRidgeCV:
    gcv_mode: str | None = None
    store_cv_results: bool = False


@estimator(kw_only=True)
class IgnoredByForests:
    verbose: Any = 0


# Ridge's `solver` takes these too, and they all mean "auto".
RIDGE_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


def described(ignored: type) -> str:
    """The entry for one of these classes' parameters in a docstring."""
    names = ", ".join(field.name for field in fields(ignored))
    return f"\n{names} : object\n    Accepted for compatibility with scikit-learn, with no effect."
