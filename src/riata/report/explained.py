"""The best model's Shapley values, as far as a report shows them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riata.explanations.attribution import Scale


@dataclass(frozen=True)
class Explained:
    """Of the final fit, on a sample of the study's rows. Of two classes, only the positive one is an output."""

    model: str
    scale: Scale
    outputs: list[str]  # the classes; empty for a number or a risk
    base_values: np.ndarray  # by output
    mean_absolute: pd.DataFrame  # the model's columns, strongest first, × outputs
    cells: pd.DataFrame  # the sampled rows × the strongest columns and the key columns, strongest first
    values: np.ndarray  # the same rows × columns, × outputs
    rescaled: bool  # whether a forest's values were carried through a calibration that is not a straight line

    @property
    def words(self) -> str:
        """What the values add up to, in the current language."""
        return self.scale.words(self.outputs[0] if len(self.outputs) == 1 else None)
