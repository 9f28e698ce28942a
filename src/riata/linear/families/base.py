"""The former names, until their last callers use `registry`."""

from riata.linear.arrays import Floats
from riata.linear.families.family import Family
from riata.linear.families.registry import family_named

FAMILIES = {name: family_named(name) for name in ("gaussian", "binomial", "multinomial", "poisson")}
GAUSSIAN, BINOMIAL, MULTINOMIAL, POISSON = FAMILIES.values()


def mean_of(family: Family, predictor: Floats, class_axis: int) -> Floats:
    return family.mean(predictor, class_axis)
