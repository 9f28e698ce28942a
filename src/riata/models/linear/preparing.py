"""From a caller's data and options to what the linear engine takes."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.design.rows import Block
from riata.linear.families.base import BINOMIAL, FAMILIES, MULTINOMIAL, POISSON
from riata.linear.path.settings import Settings
from riata.models import inputs

# What to say to those who bring the names of glmnet or scikit-learn.
_ADVICE = {
    "alpha": "The penalties are `alphas`, and glmnet's alpha is `l1_ratio`.",
    "lambda": "The penalties are `alphas`; `convert_penalty` translates glmnet's.",
    "nlambda": "Use `n_alphas`.",
    "lambda_min_ratio": "Use `alpha_min_ratio`.",
    "eps": "Use `alpha_min_ratio`.",
    "weights": "Use `sample_weight`.",
    "intercept": "Use `fit_intercept`.",
    "lower_limits": "Use `lower_bounds`.",
    "upper_limits": "Use `upper_bounds`.",
    "positive": "Use `lower_bounds=0`.",
    "dfmax": "Use `max_features`.",
    "exclude": "Give those columns a `penalty_factor` of infinity.",
    "gamma": "Use `relax=1 - gamma`.",
    "thresh": "Use `tol`.",
    "maxit": "Use `max_iter`.",
    "nfolds": "Give `cv_path` the count as `cv`.",
    "foldid": "Give `cv_path` the labels as `cv`.",
    "type_measure": "The loss is the squared error or the deviance. For another, put an estimator in GridSearchCV.",
    "keep": "For held-out predictions, put an estimator in cross_val_predict.",
    "parallel": "Every core is used already.",
}


@dataclass(frozen=True)
class Options:
    """The keyword options of `fit_path` and `cv_path`, which are described there."""

    family: str = "gaussian"
    l1_ratio: float = 1.0
    penalty_factor: Any = None
    n_alphas: int = 100
    alpha_min_ratio: float | None = None
    standardize: bool = True
    fit_intercept: bool = True
    class_weight: Any = None
    lower_bounds: Any = None
    upper_bounds: Any = None
    adaptive: bool = False
    relax: float = 0.0
    max_features: int | None = None
    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int = 100_000

    @staticmethod
    def of(**options: Any) -> Options:
        if unknown := options.keys() - {option.name for option in fields(Options)}:
            notes = (f"There is no option {name}. {_ADVICE.get(name.strip('_'), '')}" for name in sorted(unknown))
            raise TypeError(" ".join(note.strip() for note in notes))
        return Options(**options)

    def __post_init__(self) -> None:
        inputs.check_choice(self.family, "family", list(FAMILIES))
        inputs.check_choice(self.solver, "solver", ("auto", "cd", "active_set"))
        for name in ("l1_ratio", "relax"):
            if np.ndim(getattr(self, name)) or not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be one number between 0 and 1; got {getattr(self, name)!r}.")
        if self.alpha_min_ratio is not None and not 0 < self.alpha_min_ratio < 1:
            raise InputError(f"alpha_min_ratio must be above 0 and below 1; got {self.alpha_min_ratio!r}.")
        if self.n_alphas < 1 or self.max_iter < 1 or not self.tol >= 0:
            raise InputError("The number of alphas and max_iter must be at least 1, and tol cannot be negative.")
        if self.max_features is not None and self.max_features < 1:
            raise InputError(f"max_features must be at least 1; got {self.max_features!r}.")
        if self.class_weight is not None and self.family not in ("binomial", "multinomial"):
            raise InputError("class_weight needs the binomial or multinomial family.")

    def settings(self, names: list[str] | None, columns: int, outputs: int, resolution: float) -> Settings:
        factors = inputs.per_column(self.penalty_factor, "penalty_factor", 1.0, names, columns)
        lower = inputs.per_column(self.lower_bounds, "lower_bounds", -np.inf, names, columns)
        upper = inputs.per_column(self.upper_bounds, "upper_bounds", np.inf, names, columns)
        if factors.min() < 0:
            raise InputError("penalty_factor cannot be negative.")
        if lower.max() > 0 or upper.min() < 0:
            raise InputError("Bounds must allow 0, where a path starts: lower_bounds <= 0 <= upper_bounds.")
        return Settings(
            factors,
            lower,
            upper,
            family=FAMILIES[self.family],
            outputs=outputs,
            l1_ratio=float(self.l1_ratio),
            standardize=bool(self.standardize),
            fit_intercept=bool(self.fit_intercept),
            adaptive=bool(self.adaptive),
            relax=float(self.relax),
            solver=self.solver,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            resolution=resolution,
        )


class Problem(NamedTuple):
    X: Any
    block: Block
    settings: Settings
    names: list[str] | None
    classes: Any


def prepare(X: Any, y: Any, sample_weight: Any, offset: Any, options: Options) -> Problem:
    names, X = inputs.feature_names(X), inputs.as_matrix_in_place(X)
    (rows, columns), family, classes, outputs = X.shape, FAMILIES[options.family], None, 1
    weights = inputs.as_weights(sample_weight, rows)
    if family in (BINOMIAL, MULTINOMIAL):
        classes, y = inputs.as_classes(y, weights)
        outputs = outputs_of(family, classes)
        weights = weights * class_weights(options.class_weight, classes, y, weights)
    else:
        y = inputs.as_vector(y, "y", rows)
        if family == POISSON and (y.min() < 0 or not weights @ y > 0):
            raise InputError(inputs.NOT_COUNTS)
    offsets = None if offset is None else as_offsets(offset, rows, outputs).T
    settings = options.settings(names, columns, outputs, inputs.resolution(X))
    return Problem(X, Block.of(X, y, weights, family, outputs, offsets), settings, names, classes)


def outputs_of(family: int, classes: Any) -> int:
    if family == BINOMIAL and len(classes) > 2:
        raise InputError(f"y has {len(classes)} classes. Use family='multinomial' for more than two.")
    return len(classes) if family == MULTINOMIAL else 1


def as_offsets(offset: Any, rows: int, outputs: int) -> Floats:
    """rows × outputs"""
    offsets = inputs.as_numbers(offset, "offset", rows).reshape(rows, -1)
    check_offsets(offsets.T, outputs)
    return offsets


def check_offsets(offsets: Floats | None, outputs: int) -> None:
    if offsets is not None and len(offsets) != outputs:
        raise InputError(f"offset must have {outputs} number(s) for each row; it has {len(offsets)}.")


def class_weights(class_weight: Any, classes: Any, codes: Any, weights: Floats) -> Floats | float:
    if class_weight is None:
        return 1.0
    if class_weight == "balanced":
        totals = np.bincount(codes, weights)
        return (totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1))[codes]
    from sklearn.utils.class_weight import compute_sample_weight

    multipliers = compute_sample_weight(class_weight, classes[codes])
    inputs.as_classes(classes[codes], inputs.as_weights(weights * multipliers, len(codes)))
    return multipliers
