"""What `diagnose` found.

A *column* is a column of the input. A *term* is a numeric column, or the 0/1 indicator of one level of a categorical
column. NaN stands for a number that does not exist.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from riata.language import Message
from riata.runtime.threads import lazy
from riata.terms.terms import Terms

HIGH_VIF = 10.0  # the other columns explain 90% of a column's variance
MODERATE_VIF = 5.0
TWIN_CORRELATION = 0.9
HIGH_CONDITION_INDEX = 30.0
OFTEN_FLIPS = 0.1
SWING = 0.1

Severity = Literal["none", "moderate", "severe", "exact", "wide", "unknown"]


@dataclass(frozen=True)
class Cluster:
    """Terms that all correlate with the first at 0.9 or beyond, in either direction."""

    terms: list[str]
    correlations: np.ndarray  # of each with the first

    @property
    def weakest(self) -> float:
        """The least of those correlations, sign aside, rounded down to three decimals."""
        return float(np.floor(1000 * np.abs(self.correlations).min() + 1e-9) / 1000)


@dataclass(frozen=True, repr=False)
class Dependency:
    """`subject = intercept + coefficients · terms` in the original units, exactly or nearly."""

    subject: str
    terms: list[str]
    coefficients: np.ndarray
    intercept: float
    unexplained: float  # 1 - R²; 0 when exact
    columns: list[str]  # all that take part, in the order of the input
    surplus: str | None = None  # of an exact one, the term to drop: with a target, it need not be the subject

    @property
    def exact(self) -> bool:
        return self.unexplained == 0

    def equation(self, most: int | None = None) -> str:
        """Such as `X2 = X3 + 2·X4`, cut short after `most` terms."""
        digits = 6 if self.exact else 4
        parts = [(self.intercept, f"{abs(self.intercept):.{digits}g}")] if self.intercept else []
        for coefficient, term in zip(self.coefficients[:most], self.terms, strict=False):
            size = f"{abs(coefficient):.{digits}g}"
            parts.append((coefficient, self._written(term) if size == "1" else f"{size}·{self._written(term)}"))
        right = "−" * bool(parts[0][0] < 0) + parts[0][1]
        right += "".join(f" {'−' if value < 0 else '+'} {text}" for value, text in parts[1:])
        rest = " + …" if most is not None and len(self.terms) > most else ""
        return f"{self._written(self.subject)} {'=' if self.exact else '≈'} {right}{rest}"

    def _written(self, term: str) -> str:
        """A level, `colour=red`, goes in brackets."""
        return term if term in self.columns else f"[{term}]"

    def __repr__(self) -> str:
        return self.equation()


@dataclass(frozen=True)
class Comparison:
    """Least squares beside ridge. Classes are coded 0 and 1, each against the rest.

    `coefficients` has a row for each term, and these columns:

    - `least_squares`, `least_squares_se`, `ridge`, `ridge_se`: per unit of the term;
    - `least_squares_flips`, `ridge_flips`: the share of bootstrap resamples that give the opposite sign;
    - `scale`: the term's standard deviation;
    - `swing`: the most that doubling alpha moves the standardised coefficient, plain shrinking aside, as a share of
      the largest coefficient;
    - `settles`: for a term whose swing passes 0.1, the alpha from which it no longer does;
    - with three or more classes, `class`: the one shown, which is that with the largest ridge coefficient.
    """

    coefficients: pd.DataFrame
    classes: list[str]  # empty for a numeric target; of two, the second is coded 1
    rows: int
    has_least_squares: bool
    alpha: float  # ridge's: the largest with about the least leave-one-out error, as in `riata.Ridge`
    trace: pd.DataFrame  # standardised ridge coefficients: rising alphas × the ten terms that swing most
    settled_alpha: float  # from which every coefficient that swings is steady; NaN if none swings
    resamples: int
    folds: int
    held_out: dict[str, float]  # the RMSE of `least_squares` (NaN if it does not exist), `ridge` and `baseline`
    accuracy: dict[str, float]  # likewise; empty for a numeric target
    unrelated: list[str]  # columns with no sign of a link to the target, alone or beside the others
    scarce: list[str]  # levels of so few rows that their coefficients say little

    @property
    def swinging(self) -> list[str]:
        """The terms whose coefficients swing along the ridge trace, furthest first."""
        table = self.coefficients
        return list(table[table["settles"].notna()].sort_values("swing", ascending=False, kind="stable").index)

    def leading(self, count: int) -> pd.DataFrame:
        """The rows of `coefficients` if they are few, or else those that either model makes largest, standardised.

        Scarce levels come last.
        """
        table = self.coefficients
        sizes = table[["least_squares", "ridge"]].abs().max(axis=1) * table["scale"] * ~table.index.isin(self.scarce)
        return table if len(table) <= count else table.iloc[np.argsort(-sizes.to_numpy(), kind="stable")[:count]]


@dataclass(frozen=True)
class Details:
    """What takes more than one factorisation to find."""

    strongest: pd.DataFrame  # by term: the `partner` that it correlates with most, and that `correlation`
    correlation: pd.DataFrame  # of all terms up to 500 of them, or else of those `shown`
    shown: list[str]  # up to 40 of the most correlated terms, like beside like, for the heatmap
    clusters: list[Cluster]  # largest first
    equations: list[Dependency] = field(default_factory=list)  # the exact ones, then the closest of the near ones
    redundant: list[str] = field(default_factory=list)  # columns to drop so that no VIF is above 10
    redundant_levels: list[str] = field(default_factory=list)  # of other columns, which must go too
    condition_indices: np.ndarray = field(default_factory=lambda: np.empty(0))  # Belsley's, rising
    variance_proportions: pd.DataFrame = field(default_factory=pd.DataFrame)  # indices × (intercept, terms)


def _detail(name: str) -> Any:
    return property(lambda diagnosis: getattr(diagnosis.details, name))


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The numbers of a `Diagnosis`, which defines them."""

    rows: int
    layout: Terms  # the terms that vary
    rank: int | None  # of the centred terms; None if the table is too large to factorise
    inflation: np.ndarray  # the values of `vif`
    found: Details | Callable[[], Details]  # or how to find them when asked, from the factorisation and not the rows
    eigenvalues: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the correlation matrix, falling
    condition_number: float = np.nan  # its largest eigenvalue over its smallest
    term_relevance: np.ndarray | None = None  # the values of `relevance`
    comparison: Comparison | None = None  # needs a target
    filled: float = 0.0  # the share of the cells that were missing and replaced by a mean
    notes: list[Message] = field(default_factory=list)  # rows and columns that were left out or filled in

    strongest = _detail("strongest")
    correlation = _detail("correlation")
    shown = _detail("shown")
    clusters = _detail("clusters")
    equations = _detail("equations")
    redundant = _detail("redundant")
    redundant_levels = _detail("redundant_levels")
    condition_indices = _detail("condition_indices")
    variance_proportions = _detail("variance_proportions")

    @lazy
    def details(self) -> Details:
        return self.found() if callable(self.found) else self.found

    @lazy
    def vif(self) -> pd.Series:
        """By column; generalised for a categorical one; inf in an exact dependency."""
        return pd.Series(self.inflation, index=self.layout.columns, name="vif")

    @lazy
    def degrees_of_freedom(self) -> pd.Series:
        """By column: its number of terms, 0 if it is constant."""
        return pd.Series(self.layout.counts, index=self.layout.columns, name="df")

    @property
    def terms(self) -> int:
        return len(self.layout.names)

    @property
    def columns(self) -> list[str]:
        return list(self.layout.columns)

    @property
    def relevance(self) -> dict[str, float]:
        """By term: its squared correlation with the target, or with the closest class. Empty without a target."""
        values = self.term_relevance
        return {} if values is None else dict(zip(self.layout.names, values.tolist(), strict=True))

    @property
    def constant(self) -> list[str]:
        """The columns that never vary, and so take no part."""
        return list(self.vif.index[self.degrees_of_freedom == 0])

    @property
    def wide(self) -> bool:
        """Whether the rows are too few for VIFs and least squares to exist."""
        return self.terms >= self.rows

    @property
    def adjusted_vif(self) -> pd.Series:
        """GVIF^(1/df), which is the VIF of a numeric column, and lets categorical ones be held to the same limits."""
        return self.vif ** (1 / self.degrees_of_freedom.clip(lower=1))

    def highest_vifs(self, count: int) -> pd.Series:
        """Of `adjusted_vif`. Infinite ones take at most half the places, unless there are no others to show."""
        ordered = self.adjusted_vif.dropna().sort_values(ascending=False, kind="stable")
        infinite = np.isinf(ordered)
        places = max(count // 2, count - (~infinite).sum())
        return pd.concat([ordered[infinite].head(places), ordered[~infinite]]).head(count)

    @property
    def dependencies(self) -> list[list[str]]:
        """The columns of each of `equations`."""
        return [equation.columns for equation in self.equations]

    @property
    def severity(self) -> Severity:
        if self.wide:
            return "wide"
        if self.rank is None:
            return "unknown"
        if self.rank < self.terms:
            return "exact"
        largest = self.adjusted_vif.max()
        return "severe" if largest > HIGH_VIF else "moderate" if largest > MODERATE_VIF else "none"
