"""Ridge on a sparse X that is too large to decompose, by SciPy's iterative solvers."""

from __future__ import annotations

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg, lsqr

from riata.linear.arrays import Floats
from riata.linear.design.base import Design


def iterate(
    design: Design, weights: Floats, target: Floats, alpha: float, squares: Floats, start: Floats, limit: int
) -> tuple[Floats, bool]:
    """The coefficients, and whether they converged. `squares` is the diagonal of the cross-products."""
    roots, shape = np.sqrt(weights), (design.columns, design.columns)
    matrix = LinearOperator(
        (design.rows, design.columns),
        matvec=lambda coefs: roots * design.multiply(np.append(coefs, 0.0)[None])[0],
        rmatvec=lambda errors: design.correlate((roots * errors)[None])[0, :-1],
        dtype=float,
    )
    if alpha == 0:
        coefs, reason = lsqr(matrix, roots * target, atol=1e-12, btol=1e-12, conlim=0, iter_lim=limit)[:2]
        return coefs, reason != 7
    # Scaling by the diagonal helps tall problems. Wide ones have a repeated eigenvalue that it would break up, so
    # there only outsized columns are scaled. It is a change of variables, so that the tolerance is free of units.
    diagonal = squares + alpha
    scales = np.maximum(diagonal, 0 if design.rows > design.columns else 1e3 * np.median(diagonal)) ** -0.5

    def normal(scaled: Floats) -> Floats:
        return scales * (matrix.rmatvec(matrix.matvec(scales * scaled)) + alpha * scales * scaled)

    system, products = LinearOperator(shape, normal, dtype=float), scales * matrix.rmatvec(roots * target)
    scaled, failed = cg(system, products, start / scales, rtol=1e-10, maxiter=limit)
    return scales * scaled, not failed
