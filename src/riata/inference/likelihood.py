"""A family's loss on given rows, with what intervals need to know of it.

`Z` is rows × terms, with the intercept's ones last. `coefs` is equations × terms: there is one equation, or with many
classes one for each but the first.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from riata.errors import InputError
from riata.evaluation.survival.efron import EfronSteps
from riata.linear.design.base import design_of
from riata.linear.design.coupling import subtract_coupling
from riata.linear.families.family import Family
from riata.linear.families.response import Response, loss_and_gradient
from riata.runtime.threads import lazy


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`y` is as the engine takes it, and indexes the `classes` if there are any. No weight is 0."""

    family: Family
    y: np.ndarray
    weights: np.ndarray
    classes: tuple[str, ...] = ()
    offset: np.ndarray | None = None

    measure: ClassVar[str]  # what a coefficient, or its exponential, is called
    least_dispersion: ClassVar[float | None] = None  # None if the family fixes the variance
    collapsible: ClassVar[bool] = False  # whether leaving out an unrelated predictor leaves the others' coefficients

    @staticmethod
    def of(
        family: Family,
        y: np.ndarray,
        weights: np.ndarray,
        classes: tuple[str, ...] = (),
        offset: np.ndarray | None = None,
    ) -> Likelihood:
        if family.name not in _KINDS:
            raise InputError(f"Effects need one of the families {', '.join(map(repr, _KINDS))}; got {family.name!r}.")
        return _KINDS[family.name](family, y, weights, classes, offset)

    @lazy
    def outputs(self) -> int:
        return self.family.outputs(len(self.classes))

    @lazy
    def equations(self) -> int:
        return max(self.outputs - 1, 1)

    @lazy
    def response(self) -> Response:
        offsets = None if self.offset is None else np.tile(self.offset, (self.outputs, 1))
        return Response.of(self.family, self.outputs, self.y, self.weights, offsets)

    @property
    def occurrences(self) -> np.ndarray:
        """Rows × the outcomes that each level of a column must show for its effect to be finite."""
        return np.ones((len(self.y), 1), bool)

    def events(self, cases: np.ndarray) -> float:
        """The rows or events that an equation rests on, if each row stands for so many `cases`."""
        return float(cases @ self.occurrences[:, 0])

    def inflation(self, terms: int) -> float:
        """Of the variances, when the terms are many for the events."""
        return 1.0

    @lazy
    def null_intercepts(self) -> np.ndarray:
        """Near those of the model with no terms."""
        shares, response = self.weights / self.weights.sum(), self.response
        scores = self.family.link(self.family.targets(response.y, self.outputs) @ shares)
        if response.offsets.size:
            scores = scores - self.family.typical_offset(self.family.offset_sums(response.offsets, shares))
        return np.asarray(scores[1:] - scores[0] if self.outputs > 1 else scores * self.family.has_intercept)

    def null_coefs(self, terms: int) -> np.ndarray:
        coefs = np.zeros((self.equations, terms))
        coefs[:, -1] = self.null_intercepts
        return coefs

    def _predictors(self, Z: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        predictors = np.zeros((*coefs.shape[:-2], self.outputs, len(Z)))
        predictors[..., -self.equations :, :] = (coefs.reshape(-1, Z.shape[1]) @ Z.T).reshape(*coefs.shape[:-1], -1)
        return predictors

    def slopes(self, Z: np.ndarray, coefs: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its derivatives by the predictors, equations × rows. Both are summed over a stack of coefs."""
        predictors = self._predictors(Z, coefs.reshape(-1, *coefs.shape[-2:]))
        losses = np.zeros(len(predictors))
        loss_and_gradient(self.response, 0, len(Z), predictors.reshape(-1, len(Z)), losses)
        return float(losses.sum()), predictors.sum(axis=0)[-self.equations :]

    def curvatures(self, Z: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        """Equations × rows: each row's weight in the information, but for what joins it to others."""
        return self.response.curvature(self._predictors(Z, coefs))[0][-self.equations :]

    def information(self, Z: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        """The loss's Hessian by the flattened coefs."""
        own, shared, coupling = self.response.curvature(self._predictors(Z, coefs))
        count, terms = self.equations, Z.shape[1]
        information = np.zeros((count * terms, count * terms))
        for equation, weights in enumerate(own[-count:]):
            rooted, block = Z * np.sqrt(weights)[:, None], slice(equation * terms, (equation + 1) * terms)
            information[block, block] = rooted.T @ rooted
        if len(shared):
            roots = np.sqrt(own[1:] * shared[1:]).T
            for rows in np.array_split(np.arange(len(Z)), 1 + Z.size * count // 2**22):
                rooted = (roots[rows, :, None] * Z[rows, None]).reshape(len(rows), -1)
                information -= rooted.T @ rooted
        if coupling is not None and terms > 1:
            subtract_coupling(coupling, design_of(np.asfortranarray(Z[:, :-1])), information)
        return information

    def influences(self, Z: np.ndarray, coefs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Rows × directions: each row's part of the loss's derivative along columns of flattened coefs."""
        parts = zip(self.slopes(Z, coefs)[1], np.split(directions, self.equations), strict=True)
        return np.asarray(sum(slopes[:, None] * (Z @ own) for slopes, own in parts))


class Numbers(Likelihood):
    measure, least_dispersion, collapsible = "difference", 0.0, True


class Counts(Likelihood):
    measure, least_dispersion, collapsible = "rate_ratio", 1.0, True

    @property
    def occurrences(self) -> np.ndarray:
        return self.y[:, None] > 0


class Classes(Likelihood):
    measure = "odds_ratio"

    @property
    def occurrences(self) -> np.ndarray:
        return self.y[:, None] == np.arange(len(self.classes))

    def events(self, cases: np.ndarray) -> float:
        totals = cases @ self.occurrences
        return float(totals.sum() - totals.max()) / self.equations


class Times(Likelihood):
    measure = "hazard_ratio"

    @property
    def occurrences(self) -> np.ndarray:
        return self.y[:, -1:] > 0

    def inflation(self, terms: int) -> float:
        """Like a residual variance's. Without it, 6 to 8% of null terms pass Wald's test at 5%."""
        return 1 / max(1 - terms / self.occurrences.sum(), 0.25)

    def influences(self, Z: np.ndarray, coefs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return -EfronSteps(self.y, self.weights, Z @ coefs[0]).score_residuals(Z @ directions)


_KINDS: dict[str, type[Likelihood]] = {
    "gaussian": Numbers,
    "binomial": Classes,
    "multinomial": Classes,
    "poisson": Counts,
    "cox": Times,
}
