"""A count, whose linear models have a log link and never predict below zero."""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.language import Message, tr
from riata.targets.base import Baseline, Link
from riata.targets.number import Number


class Count(Number):
    family, has_units = "poisson", False
    loss_name = Message("Deviance")

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.log([prediction])

    def link(self, baseline: Baseline | None = None) -> Link:
        return Link(f"log({self.name})", note=tr("The coefficients add up to the logarithm of the expected count."))
