"""Following a squared-error path from the moments alone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from riata.linear.arrays import EVERY, Floats, Indices
from riata.linear.design.moments import Moments
from riata.linear.path.solution import Segment
from riata.linear.penalties.penalty import Penalty, kkt_violations
from riata.linear.ridge.spectrum import Spectrum
from riata.linear.settings import Scaling, Settings
from riata.linear.solvers.quadratic import Quadratic
from riata.linear.solvers.subproblems import ITERATIONS, LINEAR, QUADRATIC, VIOLATION
from riata.linear.solvers.warm_start import WarmStart
from riata.runtime.compiling import kernel
from riata.runtime.threads import lazy


@kernel
def _standardize(cross: Floats, weight: float, factor: Floats, gram: Floats, slopes: Floats) -> None:
    columns = len(factor)
    for j in range(columns):
        scale = factor[j] / weight
        for i in range(columns):
            gram[j, i] = cross[j, i] * scale * factor[i]
        gram[j, columns] = gram[columns, j] = 0.0
        for task in range(len(cross) - columns):
            slopes[task * len(gram) + j] = -cross[j, columns + task] * scale
    gram[columns, columns] = 1.0


def standardized_products(moments: Moments, scaling: Scaling, centered: bool) -> tuple[Floats, Floats, float]:
    """The Gram matrix, with the intercept last, and the gradient and the loss at zero."""
    cross, columns = moments.cross if centered else moments.about_zero(), len(scaling.factor)
    gram, slopes = np.empty((columns + 1, columns + 1)), np.zeros((len(cross) - columns) * (columns + 1))
    _standardize(cross, moments.weight, scaling.factor, gram, slopes)
    return gram, slopes, sum(cross.diagonal()[columns:].tolist()) / moments.weight / 2


class CovarianceSolver:
    separating = None  # squared error always has a finite optimum

    def __init__(self, gram: Floats, slopes: Floats, null_loss: float, penalty: Penalty, settings: Settings) -> None:
        self.gram, self.slopes, self.null_loss = gram, slopes, null_loss
        self.penalty, self.settings = penalty, settings
        self._start: Floats | None = None

    @lazy
    def null_gradient(self) -> Floats:
        free = np.flatnonzero(~self.penalty.is_penalized(EVERY))
        if len(free) == self.settings.outputs:
            return self.slopes
        point = np.zeros(len(self.slopes))
        point[free] = self.unpenalized_fit(free, point[free])[0]
        return self._gradients(point)

    def _gradients(self, points: Floats) -> Floats:
        return (points.reshape(-1, len(self.gram)) @ self.gram).reshape(points.shape) + self.slopes

    def jump(self, alpha: float, point: Floats) -> None:
        self._start = point

    def unpenalized_fit(self, variables: Indices, start: Floats) -> tuple[Floats, None]:
        columns = variables[: len(variables) // self.settings.tasks]
        quadratic = Quadratic.of(self.gram.take(columns, axis=0).take(columns, axis=1), self.settings)
        zero, penalty = np.zeros(len(variables)), self.penalty.at_zero().restricted(variables)
        points, _ = quadratic.follow(penalty, np.zeros(1), zero, self.slopes[variables], WarmStart.at(0, start))
        return points[0], None

    def along(self, alphas: Floats) -> Iterator[Segment]:
        variables, settings = np.arange(len(self.slopes)), self.settings
        if settings.only_ridge and len(alphas) > 8 and settings.solver == "auto" and not settings.bounded:
            segment = self._by_spectrum(alphas)
            if segment.violations.max() < 1e-7:
                yield segment
                return
        quadratic, point = Quadratic.of(self.gram, settings), self._start
        # Small problems are solved in one call. Large ones come back, for Ctrl-C and to stop early.
        # A large group comes in at once, and from then on descent is quicker.
        count = max(2, int((4e6 if settings.has_groups else 3e7) / quadratic.size))
        warm_start = None
        while len(alphas):
            gradient, loss = self.slopes, self.null_loss
            if point is None:
                point = np.zeros(len(variables))
            else:
                gradient = self._gradients(point)
                loss += float(point @ (gradient + self.slopes)) / 2
            batch, penalty = alphas[:count], self.penalty if alphas[0] else self.penalty.at_zero()
            if batch[0] > batch[-1] == 0:
                batch = batch[batch > 0]
            points, report = quadratic.follow(
                penalty, batch, point, gradient, warm_start or WarmStart.at(np.inf, point)
            )
            losses = loss + report[LINEAR] + report[QUADRATIC] / 2
            yield Segment(variables, points, losses, report[VIOLATION], report[ITERATIONS])
            point, alphas = points[-1], alphas[len(batch) :]
            warm_start = WarmStart(batch[-2], points[-2], batch[-1], point) if len(batch) > 1 else None

    def _by_spectrum(self, alphas: Floats) -> Segment:
        """Ridge at every alpha from one eigendecomposition. The certificate shows whether that was accurate."""
        width = len(self.gram)
        ridges, slopes = self.penalty.ridge_weights[:width], self.slopes.reshape(-1, width)
        used = np.flatnonzero((ridges > 0) & (self.penalty.upper[:width] > 0))
        scales, points = ridges[used] ** -0.5, np.zeros((len(alphas), len(self.slopes)))
        gram, products = self.gram[np.ix_(used, used)] * np.outer(scales, scales), -scales * slopes[:, used]
        spectrum = Spectrum.of_products(gram, products, np.zeros(len(slopes)))
        points.reshape(len(alphas), -1, width)[:, :, used] = spectrum.coefs(alphas) * scales
        gradients = self._gradients(points)
        losses = self.null_loss + np.einsum("ij,ij->i", points, gradients + self.slopes) / 2
        kkt_violations(self.penalty, alphas, points, gradients, violations := np.empty(len(alphas)))
        return Segment(np.arange(len(self.slopes)), points, losses, violations, np.ones(len(alphas)))
