"""The best model's Shapley values, as far as a report shows them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from riata.explanations.attribution import Scale
from riata.language import tr
from riata.report.names import paragraph


@dataclass(frozen=True)
class Explained:
    """Of the final fit, on a sample of the study's rows. Of two classes, only the positive one is an output."""

    paper: ClassVar[str] = (
        "Lundberg SM, Erion G, Chen H, et al. (2020). From local explanations to global understanding with explainable "
        "AI for trees. Nature Machine Intelligence 2, 56–67."
    )

    model: str
    scale: Scale
    outputs: list[str]  # the classes; empty for a number or a risk
    base_values: np.ndarray  # by output
    mean_absolute: pd.DataFrame  # the model's columns, strongest first, × outputs
    cells: pd.DataFrame  # the sampled rows × the strongest columns and the key columns, strongest first
    values: np.ndarray  # the same rows × columns, × outputs
    exposure: str | None  # the column for one unit of which a count is explained
    rescaled: bool  # whether a forest's values were carried through a calibration that is not a straight line

    @property
    def words(self) -> str:
        """What the values add up to, in the current language."""
        words = self.scale.words(self.outputs[0] if len(self.outputs) == 1 else None)
        return tr("{scale} per unit of {column}", scale=words, column=self.exposure) if self.exposure else words

    @property
    def statement(self) -> str:
        """For the methods paragraph."""
        computed = tr(
            "Exact Shapley values (Lundberg et al., 2020) of {scale} were computed for {count:,} training rows.",
            scale=self.words,
            count=len(self.cells),
        )
        rescaled = tr("They were rescaled in each row to add up to the calibrated probability.")
        return paragraph([computed, rescaled * self.rescaled])

    def to_dict(self) -> dict[str, Any]:
        """For results.json. With many classes, a mean absolute value is the mean over them too."""
        return {
            "model": self.model,
            "scale": self.scale.value,
            "rows": len(self.cells),
            "classes": self.outputs,
            "base_values": self.base_values,
            "mean_absolute": self.mean_absolute.mean(axis=1).to_dict(),
        }
