"""Elementary functions for the losses. The C library's stop a loop from being vectorised, and cost more than X does."""

from __future__ import annotations

import math

import numpy as np

LARGEST_EXPONENT = 600.0  # leaves room to add up many such powers
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
_ATANH_SERIES = 2 / np.arange(31, 0, -2)


def exp(value: float) -> float:
    """Always positive and finite."""
    value = min(max(value, -700.0), LARGEST_EXPONENT)
    twos = np.floor(value * (1 / math.log(2)) + 0.5)
    rest = value - twos * math.log(2)
    total = 0.0
    for index in range(len(_EXP_SERIES)):
        total = total * rest + _EXP_SERIES[index]
    return total * np.int64((np.int64(twos) + 1023) << 52).view(np.float64)


def log1p(value: float) -> float:
    """log(1 + value) for values from 0 to 1."""
    ratio = value / (2 + value)
    square = ratio * ratio
    total = 0.0
    for index in range(len(_ATANH_SERIES)):
        total = total * square + _ATANH_SERIES[index]
    return total * ratio


def log(value: float) -> float:
    """For positive values."""
    bits = np.float64(value).view(np.int64)
    mantissa = np.int64(bits & ((1 << 52) - 1) | (1023 << 52)).view(np.float64)
    return ((bits >> 52) - 1023) * math.log(2) + log1p(mantissa - 1)
