"""A diagnosis as plain text, and as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from riata.diagnostics.advice import advise, brief, recommended_model
from riata.diagnostics.findings import Comparison, Findings
from riata.language import tr
from riata.tables.names import some
from riata.terms.terms import worded

MOST_ROWS = 10


def as_text(diagnosis: Findings) -> str:
    verdict, *advice = advise(diagnosis)
    parts = [
        [verdict, *map(str, diagnosis.notes)],
        _table(_measures(diagnosis), right=False),
        _vifs(diagnosis),
        _listing(tr("Dependencies"), [equation.equation(6) for equation in diagnosis.equations]),
        _listing(
            tr("Clusters of near twins"), [tr("{names}", names=some(group.terms, 8)) for group in diagnosis.clusters]
        ),
        _coefficients(diagnosis.comparison) if diagnosis.comparison else [],
        [tr("Advice"), *(f"  - {sentence}" for sentence in advice)],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _measures(diagnosis: Findings) -> Iterator[list[str]]:
    yield [tr("Rows"), f"{diagnosis.rows:,}"]
    yield [tr("Columns"), f"{len(diagnosis.vif):,}"]
    if diagnosis.rank is not None:
        yield [tr("Rank"), tr("{rank:,}  (full rank would be {terms:,})", rank=diagnosis.rank, terms=diagnosis.terms)]
    if len(diagnosis.condition_indices):
        definition = tr("largest over smallest eigenvalue of the correlation matrix")
        yield [tr("Condition number"), f"{brief(diagnosis.condition_number)}  ({definition})"]
        definition = tr("Belsley's: with the intercept, columns scaled but not centred")
        yield [tr("Largest condition index"), f"{brief(diagnosis.condition_indices[-1])}  ({definition})"]


def _vifs(diagnosis: Findings) -> list[str]:
    adjusted, sizes = diagnosis.adjusted_vif.dropna(), diagnosis.degrees_of_freedom
    if adjusted.empty:
        return []
    rows = [[tr("Column"), "VIF", tr("Terms"), tr("VIF per term")]]
    rows += [
        [name, brief(diagnosis.vif[name]), str(sizes[name]), brief(vif)]
        for name, vif in diagnosis.highest_vifs(MOST_ROWS).items()
    ]
    return _table([row if sizes.max() > 1 else row[:2] for row in rows]) + _more(len(adjusted))


def _coefficients(comparison: Comparison) -> list[str]:
    def cells(row: pd.Series, model: str) -> list[str]:
        if np.isnan(row[model]):
            return ["–", "–"]
        return [f"{brief(row[model])} ± {brief(row[f'{model}_se'])}", f"{row[f'{model}_flips']:.0%}"]

    models = {"least_squares": tr("Least squares")} if comparison.has_least_squares else {}
    models["ridge"] = tr("Ridge")
    rows = [
        [tr("Coefficient ± standard error"), *(title for name in models.values() for title in (name, tr("Sign flips")))]
    ]
    for name, row in comparison.leading(MOST_ROWS).iterrows():
        label = f"{name} → {row['class']}" if "class" in row else str(name)
        rows.append([worded(label), *(cell for model in models for cell in cells(row, model))])
    return _table(rows) + _more(len(comparison.coefficients))


def _listing(title: str, items: list[str]) -> list[str]:
    return [title, *(f"  {worded(item)}" for item in items[:MOST_ROWS]), *_more(len(items))] if items else []


def _more(total: int) -> list[str]:
    return ["  " + tr("and {count:,} more", count=total - MOST_ROWS)] if total > MOST_ROWS else []


def _table(lines: Iterator[list[str]] | Sequence[list[str]], right: bool = True) -> list[str]:
    """Columns that line up even when they hold Chinese. All but the first go to the `right`."""
    rows = list(lines)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, text: str) -> str:
        space = " " * (widths[index] - cell_len(text))
        return space + text if right and index else text + space

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def as_dict(diagnosis: Findings) -> dict[str, Any]:
    proportions, comparison = diagnosis.variance_proportions, diagnosis.comparison
    return {
        "rows": diagnosis.rows,
        "terms": diagnosis.terms,
        "rank": diagnosis.rank,
        "severity": diagnosis.severity,
        "recommended": recommended_model(diagnosis),
        "advice": advise(diagnosis),
        "notes": [str(note) for note in diagnosis.notes],
        "vif": {} if diagnosis.vif.isna().all() else diagnosis.vif.to_dict(),
        "degrees_of_freedom": diagnosis.degrees_of_freedom[diagnosis.degrees_of_freedom != 1].to_dict(),
        "condition_number": diagnosis.condition_number,
        "eigenvalues": diagnosis.eigenvalues.tolist(),
        "condition_indices": diagnosis.condition_indices.tolist(),
        "variance_shared_by": [list(proportions.columns[row]) for row in proportions.to_numpy() > 0.5],
        "dependencies": diagnosis.dependencies,
        "equations": [
            {"text": str(equation), "exact": equation.exact, "r2": 1 - equation.unexplained}
            for equation in diagnosis.equations
        ],
        "clusters": [cluster.terms for cluster in diagnosis.clusters],
        "redundant": diagnosis.redundant,
        "redundant_levels": diagnosis.redundant_levels,
        "comparison": comparison
        and {
            "classes": comparison.classes,
            "rows": comparison.rows,
            "alpha": comparison.alpha,
            "settled_alpha": comparison.settled_alpha,
            "resamples": comparison.resamples,
            "folds": comparison.folds,
            "held_out_rmse": comparison.held_out,
            "held_out_accuracy": comparison.accuracy,
            "unrelated": comparison.unrelated,
            "coefficients": comparison.coefficients.to_dict("index"),
        },
    }
