"""What `diagnose` returns: the findings, and what they mean."""

from __future__ import annotations

from typing import Any

from riata.diagnostics.advice import advise, recommended_model, verdict
from riata.diagnostics.findings import Findings
from riata.diagnostics.summary import as_dict, as_text


class Diagnosis(Findings):
    """The collinearity of a table, as `diagnose` finds it. Print it for a summary.

    A *term* is a numeric column, or the 0/1 indicator of one level of a category, such as `colour=red`. NaN stands for
    a number that does not exist.

    Attributes
    ----------
    rows, terms : int
        How many rows were used, and how many terms vary.
    columns, constant : list of str
        All the columns, and those that never vary.
    vif : pandas.Series
        By column: 1 / (1 - R²) of the column on all others, and infinite in an exact dependency. A category has Fox and
        Monette's (1992) generalised VIF.
    adjusted_vif : pandas.Series
        GVIF^(1/df), which puts categories on the VIF's scale.
    degrees_of_freedom : pandas.Series
        Each column's number of terms.
    eigenvalues : ndarray
        Of the terms' correlation matrix, falling.
    rank : int or None
        Of that matrix. None if it is too large to factorise.
    condition_number : float
        Its largest eigenvalue over its smallest.
    condition_indices : ndarray
        Belsley's, rising: with the intercept, and the terms scaled to unit length but not centred.
    variance_proportions : pandas.DataFrame
        For each index, its share of the variance of the intercept and of each coefficient.
    equations : list of Dependency
        The exact dependencies, then up to 20 near ones, in the original units.
    dependencies : list of list of str
        The columns of each equation.
    redundant : list of str
        The shortest list found of columns to drop so that no VIF is above 10.
    redundant_levels : list of str
        The levels of the remaining categories that must go with them, as other terms determine them exactly.
    relevance : dict
        With a target: each term's squared correlation with it, or with the closest class.
    clusters : list of Cluster
        Groups of terms that correlate with their first member at 0.9 or beyond.
    strongest : pandas.DataFrame
        For each term, the `partner` that it correlates with most, and that `correlation`.
    correlation : pandas.DataFrame
        The whole matrix for up to 500 terms. Beyond that, of the 40 in the heatmap.
    severity : {"none", "moderate", "severe", "exact", "wide", "unknown"}
        Moderate is a VIF above 5, and severe one above 10.
    verdict : str
        One sentence on that.
    recommended : {"least_squares", "ridge", "lasso", "elastic_net"}
        The model to use.
    advice : list of str
        The verdict, then what to do and why.
    comparison : Comparison or None
        With a target: least squares beside ridge.
    notes : list
        Rows and columns that were left out or filled in.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> found = riata.diagnose(load_diabetes(as_frame=True).data)
    >>> found.verdict
    'Collinearity is severe: the VIF is above 10 for 4 of 10 columns, and is 59.2 for s1.'
    >>> found.redundant, found.recommended
    (['s1'], 'ridge')
    """

    @property
    def verdict(self) -> str:
        """One sentence on how collinear the columns are, in the current language."""
        return verdict(self)

    @property
    def recommended(self) -> str:
        """`least_squares`, `ridge`, `lasso` or `elastic_net`."""
        return recommended_model(self)

    @property
    def advice(self) -> list[str]:
        """The verdict, then what to do and why, in the current language."""
        return advise(self)

    def to_dict(self) -> dict[str, Any]:
        """The findings as lists, dictionaries, numbers and text."""
        return as_dict(self)

    def __repr__(self) -> str:
        return as_text(self)
