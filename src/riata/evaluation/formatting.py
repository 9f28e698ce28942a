"""Numbers as people read them."""

from __future__ import annotations

import math

from riata.evaluation.intervals import Estimate
from riata.language import tr

MISSING = "–"


def number(value: float | None, digits: int = 3, largest: float = 1e10) -> str:
    """`value` to `digits` significant digits, with whole numbers below `largest` in full and a true minus sign."""
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < largest:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa}e{int(exponent)}".replace("-", "−")
    return fixed(value, max(digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))), 0))


def fixed(value: float | None, decimals: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return number(value)
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    """Only 0 and 1 are written as 0% and 100%."""
    if share is None or math.isnan(share):
        return MISSING
    step = 10.0**-decimals
    if 1e-9 < 100 * share <= step / 2:
        return f"<{fixed(step, decimals)}%"
    if 1e-9 < 100 * (1 - share) <= step / 2:
        return f">{fixed(100 - step, decimals)}%"
    return fixed(100 * share, decimals) + "%"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else fixed(value, 3 if value < 0.1 else 2)


def alike(estimate: Estimate) -> tuple[str, str, str]:
    """An estimate and the ends of its interval, to the same number of decimals."""
    values = (estimate.estimate, estimate.low, estimate.high)
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if largest and not 1e-3 <= largest < 1e10:
        return number(values[0]), number(values[1]), number(values[2])
    decimals = 4 if 0 < largest < 0.1 else 3 if largest < 10 else 2 if largest < 100 else 1 if largest < 1000 else 0
    return fixed(values[0], decimals), fixed(values[1], decimals), fixed(values[2], decimals)


def interval(estimate: Estimate) -> str:
    """The interval alone, such as "0.981 to 0.999"."""
    _, low, high = alike(estimate)
    return MISSING if low == high == MISSING else tr("{low} to {high}", low=low, high=high)
