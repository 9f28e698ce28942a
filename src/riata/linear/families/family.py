"""What the engine asks of a family."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple, Protocol

from riata.errors import InputError
from riata.linear.arrays import Floats, Indices


class NoParameters(NamedTuple):
    """The fields of a family that has none."""


class Coupling(Protocol):
    """A matrix B, terms × rows, as a named tuple. The Hessian by the predictor is diag(own) - BᵀB."""

    @property
    def scales(self) -> Floats:
        """One for each term."""

    def apply(self, columns: Floats, out: Floats) -> None:
        """out = columns[: len(out)] @ B.T. It is compiled."""

    def coarsened(self) -> Coupling:
        """One with fewer terms. Its Hessian is a little larger, and serves as well for Newton's steps."""


class Family:
    """A loss and its link. A family also inherits from a named tuple of its parameters, so that kernels can take it.

    A predictor is outputs × rows. `loss_and_gradient` and `curvature` are compiled, so they are plain loops, and take
    `exp` and `log1p` from `elementary`. Their predictor includes the offsets, and may be longer than y.
    """

    name: ClassVar[str]
    link_name: ClassVar[str]
    has_classes: ClassVar[bool] = False  # y is given as class numbers
    has_events: ClassVar[bool] = False  # the solvers' y is 1 for an event and else 0, and folds share them out
    needs_positive_total: ClassVar[bool] = False  # of y, which a stream must then add up for `check_total`
    quadratic: ClassVar[bool] = False  # squared error: constant curvature, a finite optimum, and moments suffice
    row_separable: ClassVar[bool] = True  # the loss is a sum over rows, so it can be taken a tile at a time
    has_intercept: ClassVar[bool] = True  # if not, a constant leaves the loss unchanged, and the intercept is held at 0

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and self.parameters == other.parameters

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __bool__(self) -> bool:
        return True

    @property
    def parameters(self) -> dict[str, Any]:
        """With the name, what `family_named` needs to make this family again."""
        return self._asdict()  # type: ignore[attr-defined]

    def as_table(self, y: Any) -> Floats | None:
        """For a family whose y has several columns, the caller's y, checked. None for the others."""
        return None

    def for_targets(self, shape: tuple[int, ...]) -> Family:
        """The family for a y whose rows have this shape."""
        return self

    def with_strata(self, y: Floats, strata: Indices) -> Floats:
        """A checked y that also tells each row's stratum."""
        raise InputError(f"The {self.name} family has no strata. They are for family 'cox'.")

    def on_rows(self, y: Floats, weights: Floats) -> tuple[Family, Floats]:
        """The family and the y that kernels get. A loss that joins rows works out here how it joins them."""
        return self, y

    def reweighted(self, weights: Floats) -> Family:
        """What `on_rows` would have given for these weights."""
        return self

    def check_values(self, y: Floats) -> None:
        """Raise `InputError` if one of these finite numbers cannot occur. They may be one batch of many."""

    def check_total(self, total: float) -> None:
        """Raise `InputError` if there is no fit when the weighted sum of all y is this."""

    def outputs(self, classes: int) -> int:
        """The predictors in one fit, for so many classes, or 0 for numbers. Raises `InputError` if they do not suit."""
        return 1

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        """The inverse link."""
        raise NotImplementedError

    def link(self, mean: Floats) -> Floats:
        """For the mean of each output. It is finite even if a training fold lacks a class or has only zeros."""
        raise NotImplementedError

    def predict(self, scores: Floats) -> Floats:
        """From rows × outputs, a number for each row, or a probability for each row and class."""
        return self.mean(scores[:, 0])

    def log_probabilities(self, scores: Floats) -> Floats:
        """For a family with classes, the logarithm of `predict`, exact also where that underflows."""
        raise NotImplementedError

    def targets(self, y: Floats, outputs: int) -> Floats:
        """What the fitted means aim at, outputs × rows."""
        return y[None]

    def offset_sums(self, offsets: Floats, weights: Floats) -> Floats:
        """Weighted sums over the rows, whose means go to `typical_offset`."""
        return offsets @ weights

    def typical_offset(self, means: Floats) -> Floats:
        """About how much the offsets lower the null model's intercepts."""
        return means

    def typical_curvature(self, mean: float, variance: float) -> float:
        """The loss's second derivative at the null model, given the targets' mean and variance."""
        raise NotImplementedError

    def gradient_scale(self, mean: float, residual: float) -> float:
        """The size of the loss's derivative at the null model, given the targets' mean and the residuals' size."""
        return residual

    def saturated_loss(self, y: Floats, weights: Floats) -> float:
        """The summed loss of a perfect fit. Twice the excess over it is the deviance."""
        return 0.0

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        """The summed weighted loss. Overwrites the predictor with the loss's derivative by it."""
        raise NotImplementedError

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> Coupling | None:
        """Overwrite the predictor with `own`, such that row i's weighted Hessian is diag(own_i) - own_i shared_iᵀ.

        `own` cannot be negative. With one output, `shared` is empty. A loss that joins rows gives the rest of its
        Hessian as a `Coupling`.
        """
        raise NotImplementedError
