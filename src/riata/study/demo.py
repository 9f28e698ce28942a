"""The study of the Wisconsin breast cancer data that `riata demo` runs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from riata.language import Message
from riata.study.analysis import Study, analyze
from riata.study.progress import Progress, no_progress

MEASUREMENTS = {
    "radius": Message("The mean distance from the centre of the nucleus to its edge."),
    "texture": Message("The standard deviation of the grey levels inside it."),
    "perimeter": Message("The length of its outline."),
    "area": Message("The area inside its outline."),
    "smoothness": Message("How much the radius varies between neighbouring points; higher is rougher."),
    "compactness": Message("The perimeter squared over the area; higher is further from a circle."),
    "concavity": Message("How deep the dents in its outline are."),
    "concave points": Message("How much of its outline lies in dents."),
    "symmetry": Message("How much its two halves differ across the longest axis."),
    "fractal_dimension": Message("How ragged its outline is, measured as for a coastline."),
}
ABOUT = [
    Message(
        "Each of the 569 rows is a fine-needle sample of a breast mass, later found to be malignant (M, 212 rows) or "
        "benign (B, 357 rows). The data are those of Wolberg, Street and Mangasarian at the University of Wisconsin, "
        "from the UCI Machine Learning Repository."
    ),
    Message(
        "Ten measurements were taken of each cell nucleus in an image of the sample. Each gives three columns: its "
        "mean over the nuclei (_mean), its standard error (_se), and the mean of its three largest values (_worst)."
    ),
    Message(
        "A published study let a lasso with α = 0.1 or 0.01 pick columns for a random forest, and reported accuracies "
        "of 90.64% and 95.32% on one 70/30 split. Both models and such a split are included here. One split varies by "
        "about 1.5 points, so judge by the cross-validated figures."
    ),
]


def breast_cancer() -> pd.DataFrame:
    """scikit-learn's copy of the data, under the usual column names."""
    X, benign = load_breast_cancer(return_X_y=True)
    names = [f"{name}_{statistic}" for statistic in ("mean", "se", "worst") for name in MEASUREMENTS]
    return pd.DataFrame(X, columns=names).assign(diagnosis=np.where(benign, "B", "M"))


def run_demo(seed: int = 0, progress: Progress = no_progress) -> Study:
    study = analyze(
        breast_cancer(), "diagnosis", positive="M", alphas=(0.1, 0.01), test_size=0.3, seed=seed, progress=progress
    )
    return replace(study, results=replace(study.results, about=ABOUT, glossary=MEASUREMENTS))
