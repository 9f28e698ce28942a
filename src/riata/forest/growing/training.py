"""What trees are grown from, and the parameters of their growth."""

from __future__ import annotations

from typing import NamedTuple

from riata.forest.coding.binning import Bins
from riata.forest.coding.codes import Codes
from riata.forest.growing.response import Response


class TreeParameters(NamedTuple):
    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    draws: int  # the size of the bootstrap sample; 0 means every row once
    entropy: bool = False
    balance: bool = False  # whether the classes in each bag are given equal weight


class TrainingSet(NamedTuple):
    bins: Bins
    codes: Codes
    response: Response
    parameters: TreeParameters

    @property
    def classes(self) -> int | None:
        """How many classes a node must count, or None if a sum of scores is enough.

        Numba compiles the two cases apart, and drops the branches of the other.
        """
        by_scores = self.response.ordered and not self.parameters.entropy
        return None if by_scores else len(self.response.values)
