"""A family with its data, and the kernels through which solvers reach its loss."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from riata.linear.arrays import Floats, Indices
from riata.linear.families import cox, elementary
from riata.linear.families.family import Coupling, Family
from riata.linear.methods import method
from riata.runtime.compiling import OPTIONS, kernel

_inlined: Any = register_jitable(**OPTIONS, forceinline=True, _nrt=False)
_inlined(elementary.polynomial)
_inlined(elementary.exp)
_inlined(elementary.log1p)
_inlined(elementary.log)
for _function in cox.COMPILED:
    register_jitable(**OPTIONS)(_function)
_loss_and_gradient, _curvature = method("loss_and_gradient"), method("curvature")


class Response(NamedTuple):
    family: Family
    outputs: int  # predictors in one fit
    y: Floats  # class numbers, if the family has classes
    weights: Floats
    offsets: Floats  # outputs × rows, or no rows at all

    @staticmethod
    def of(family: Family, outputs: int, y: Floats, weights: Floats, offsets: Floats | None = None) -> Response:
        """For squared error the offsets are taken off y, so that its moments are all that a fit needs."""
        if offsets is not None and family.quadratic:
            y, offsets = (y.T - offsets[0]).T, None
        offsets = np.empty((outputs, 0)) if offsets is None else np.array(offsets, float, order="C")
        weights = np.array(weights, float)
        family, y = family.on_rows(y, weights)
        return Response(family, outputs, np.array(y, float, order="C"), weights, offsets)

    def reweighted(self, multipliers: Any) -> Response:
        weights = self.weights * multipliers
        return Response(self.family.reweighted(weights), self.outputs, self.y, weights, self.offsets)

    def take(self, rows: Indices) -> Response:
        offsets = self.offsets.take(rows, axis=1) if self.offsets.size else self.offsets
        return Response(self.family, self.outputs, self.y[rows], self.weights[rows], offsets)

    @property
    def targets(self) -> Floats:
        return self.family.targets(self.y, self.outputs)

    def saturated_loss(self) -> float:
        return self.family.saturated_loss(self.y, self.weights)

    def curvature(self, predictor: Floats) -> tuple[Floats, Floats, Coupling | None]:
        """`own`, `shared` and the coupling of `Family.curvature` for one fit. The predictor is overwritten."""
        shared = np.empty((self.outputs if self.outputs > 1 and self.family.has_classes else 0, len(self.y)))
        return predictor, shared, curvature(self, predictor, shared)


@kernel
def loss_and_gradient(response: Response, start: int, stop: int, predictors: Floats, losses: Floats) -> None:
    """Add these rows' weighted loss to each fit's, and overwrite its predictors with the loss's derivatives."""
    y, weights, outputs = response.y[start:stop], response.weights[start:stop], response.outputs
    if response.offsets.size:
        for row in range(len(predictors)):
            offsets = response.offsets[row % outputs, start:stop]
            for i in range(len(y)):
                predictors[row, i] += offsets[i]
    for fit in range(len(losses)):
        losses[fit] += _loss_and_gradient(response.family, y, weights, predictors[fit * outputs : (fit + 1) * outputs])


@kernel
def curvature(response: Response, predictor: Floats, shared: Floats) -> Coupling | None:
    for output in range(response.outputs):
        for i in range(response.offsets.shape[1]):
            predictor[output, i] += response.offsets[output, i]
    return _curvature(response.family, response.y, response.weights, predictor, shared)
