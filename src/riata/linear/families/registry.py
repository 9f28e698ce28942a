"""The families by name."""

from __future__ import annotations

from typing import Any

from riata.errors import InputError
from riata.linear.families.binomial import Binomial
from riata.linear.families.cox import Cox
from riata.linear.families.family import Family
from riata.linear.families.gaussian import Gaussian
from riata.linear.families.multinomial import Multinomial
from riata.linear.families.poisson import Poisson
from riata.linear.families.tweedie import Gamma, Tweedie

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Gaussian, Binomial, Multinomial, Poisson, Gamma, Tweedie, Cox)
}


def family_named(name: str, **parameters: Any) -> Family:
    """A parameter that is None keeps its default, and need not be one that this family has."""
    if not isinstance(name, str) or name not in FAMILIES:
        raise InputError(f"family must be one of {', '.join(map(repr, FAMILIES))}; got {name!r}.")
    given = {key: value for key, value in parameters.items() if value is not None}
    if given and (foreign := given.keys() - FAMILIES[name]().parameters.keys()):
        key = min(foreign)
        owners = " or ".join(repr(other) for other, family in FAMILIES.items() if key in family().parameters)
        raise InputError(f"The {name} family has no {key}. It is for family {owners}.")
    return FAMILIES[name](**given)


def family_for_classes(count: int) -> Family:
    return Multinomial() if count > 2 else Binomial()
