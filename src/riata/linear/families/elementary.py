"""Elementary functions for the losses. The C library's stop a loop from being vectorised, and cost more than X does."""

from __future__ import annotations

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

LARGEST_EXPONENT = 600.0  # leaves room to add up many such powers


def _economized(terms: list[float], low: float, high: float, degree: int) -> np.ndarray:
    """A power series as a polynomial of lower degree that is as exact between these ends, lowest power first."""
    return Polynomial(terms).convert([low, high], Chebyshev).cutdeg(degree).convert(kind=Polynomial).coef


_EXP_SERIES = _economized([1 / math.factorial(power) for power in range(16)], -0.35, 0.35, 11)
_ATANH_SERIES = _economized([2 / power for power in range(1, 41, 2)], 0, 1 / 9, 9)


def polynomial(terms: np.ndarray, value: float) -> float:
    """The even and the odd powers side by side, which halves the wait for each product."""
    even, odd, square = terms[-2], terms[-1], value * value
    for index in range(len(terms) - 4, -1, -2):
        even, odd = even * square + terms[index], odd * square + terms[index + 1]
    return even + odd * value


def exp(value: float) -> float:
    """Always positive and finite."""
    value = min(max(value, -700.0), LARGEST_EXPONENT)
    twos = np.floor(value * (1 / math.log(2)) + 0.5)
    power = np.int64((np.int64(twos) + 1023) << 52).view(np.float64)
    return polynomial(_EXP_SERIES, value - twos * math.log(2)) * power


def log1p(value: float) -> float:
    """log(1 + value) for values from 0 to 1."""
    ratio = value / (2 + value)
    return polynomial(_ATANH_SERIES, ratio * ratio) * ratio


def log(value: float) -> float:
    """For positive values."""
    bits = np.float64(value).view(np.int64)
    mantissa = np.int64(bits & ((1 << 52) - 1) | (1023 << 52)).view(np.float64)
    return ((bits >> 52) - 1023) * math.log(2) + log1p(mantissa - 1)
