"""The options of a path, checked, and the engine's settings that follow from them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.linear.families.family import Family
from riata.linear.families.registry import family_for_classes, family_named
from riata.linear.penalties.registry import PENALTIES
from riata.linear.settings import Settings
from riata.models import inputs
from riata.models.checks import Description
from riata.runtime.threads import lazy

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
    "type_multinomial": "Use `grouped=True`.",
    "group": "Use `column_groups`.",
    "groups": "Groups of columns are `column_groups`. Groups of rows are for `cv_path`.",
    "thresh": "Use `tol`.",
    "maxit": "Use `max_iter`.",
    "nfolds": "Give `cv_path` the count as `cv`.",
    "foldid": "Give `cv_path` the labels as `cv`.",
    "type_measure": "The loss is the squared error or the deviance. For another, put an estimator in GridSearchCV.",
    "keep": "For held-out predictions, put an estimator in cross_val_predict.",
    "cox_ties": "Use `ties`.",
    "parallel": "Every core is used already.",
}


@dataclass(frozen=True)
class Options:
    """The keyword options of `fit_path` and `cv_path`, which are described there."""

    family: str = "gaussian"
    power: float | None = None
    ties: str | None = None
    l1_ratio: float = 1.0
    penalty: str = "lasso"
    gamma: float | None = None
    penalty_factor: Any = None
    column_groups: Any = None
    grouped: bool = False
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
        family = self.family_for()
        inputs.check_choice(self.solver, "solver", ("auto", "cd", "active_set"))
        for name in ("l1_ratio", "relax"):
            share = getattr(self, name)
            if not (isinstance(share, float) or np.ndim(share) == 0) or not 0 <= share <= 1:
                raise InputError(f"{name} must be one number between 0 and 1; got {share!r}.")
        if self.alpha_min_ratio is not None and not 0 < self.alpha_min_ratio < 1:
            raise InputError(f"alpha_min_ratio must be above 0 and below 1; got {self.alpha_min_ratio!r}.")
        if self.n_alphas < 1 or self.max_iter < 1 or not self.tol >= 0:
            raise InputError("The number of alphas and max_iter must be at least 1, and tol cannot be negative.")
        if self.max_features is not None and self.max_features < 1:
            raise InputError(f"max_features must be at least 1; got {self.max_features!r}.")
        if self.class_weight is not None and not family.has_classes:
            raise InputError("class_weight needs the binomial or multinomial family.")
        if self.grouped and not (family.has_classes or family.quadratic):
            raise InputError("grouped=True joins a column's classes, so it needs the multinomial family.")
        inputs.check_choice(self.penalty, "penalty", list(PENALTIES))
        gammas = PENALTIES[self.penalty].gammas
        if self.gamma is not None and not gammas:
            raise InputError("gamma is for penalty='mcp' or 'scad'. For glmnet's gamma, use `relax=1 - gamma`.")
        if gammas and not (self.gamma is None or (isinstance(self.gamma, Real) and gammas.above < self.gamma < np.inf)):
            raise InputError(
                f"For {self.penalty}, gamma must be a finite number above {gammas.above}; got {self.gamma!r}."
            )

    def family_for(self, classes: int = 0) -> Family:
        """For a y with so many classes, if that is known."""
        return self._named_family

    @lazy
    def _named_family(self) -> Family:
        return family_named(self.family, power=self.power, ties=self.ties)

    def settings(self, description: Description) -> Settings:
        names, columns = description.names, description.width
        classes = len(description.classes.labels) if description.classes else 0
        family = self.family_for(classes).for_targets(description.target_shape)
        factors = inputs.per_column(self.penalty_factor, "penalty_factor", 1.0, names, columns)
        lower = inputs.per_column(self.lower_bounds, "lower_bounds", -np.inf, names, columns)
        upper = inputs.per_column(self.upper_bounds, "upper_bounds", np.inf, names, columns)
        if self.penalty_factor is not None and factors.min() < 0:
            raise InputError("penalty_factor cannot be negative.")
        bounded = self.lower_bounds is not None or self.upper_bounds is not None
        if bounded and (lower.max() > 0 or upper.min() < 0):
            raise InputError("Bounds must allow 0, where a path starts: lower_bounds <= 0 <= upper_bounds.")
        outputs = family.outputs(classes)
        settings = Settings(
            factors,
            lower,
            upper,
            family=family,
            outputs=outputs,
            penalty=self.penalty,
            gamma=self.gamma and float(self.gamma),
            column_groups=inputs.as_column_groups(self.column_groups, names, columns),
            grouped=outputs > 1 and bool(self.grouped or family.quadratic),
            l1_ratio=float(self.l1_ratio),
            standardize=bool(self.standardize),
            fit_intercept=bool(self.fit_intercept) or not family.has_intercept,  # centring then changes nothing
            adaptive=bool(self.adaptive),
            relax=float(self.relax),
            solver=self.solver,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            resolution=description.resolution,
        )
        if settings.has_groups:
            _check_groups(settings, names)
        return settings


def _check_groups(settings: Settings, names: list[str] | None) -> None:
    if not PENALTIES[settings.penalty].convex:
        raise InputError(
            f"penalty={settings.penalty!r} takes one coefficient at a time, so it cannot be combined with "
            "column_groups, grouped=True or several targets. Leave it out to get the group lasso."
        )
    if settings.bounded:
        joined = (settings.factors > 0) & (settings.factors < np.inf)
        if settings.column_groups is not None and not settings.grouped:
            joined &= np.bincount(settings.column_groups, joined)[settings.column_groups] > 1
        if (joined := joined & (np.isfinite(settings.lower) | np.isfinite(settings.upper))).any():
            name = inputs.names_or_numbers(names, len(joined))[int(joined.argmax())]
            raise InputError(
                f"A coefficient that is penalised in a group cannot have bounds, and {name} has. Take its bounds "
                "off, or penalise it alone."
            )


class ClassifierOptions(Options):
    """The number of classes decides the family."""

    def family_for(self, classes: int = 0) -> Family:
        return family_for_classes(classes)


def as_l1_ratios(l1_ratio: Any) -> list[float]:
    """One or several."""
    ratios = [float(ratio) for ratio in np.atleast_1d(l1_ratio)]
    if not ratios:
        raise InputError("l1_ratio cannot be empty.")
    return ratios
