"""What a diagnosis means and what to do about it, in plain words with the evidence."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from riata.diagnostics.findings import HIGH_VIF, OFTEN_FLIPS, Comparison, Findings
from riata.language import tr
from riata.tables.names import some
from riata.terms.terms import worded

FEWEST_NOISE_COLUMNS = 5


def brief(value: float) -> str:
    """About three significant digits."""
    if not np.isfinite(value):
        return "–" if np.isnan(value) else "∞"
    return (f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:#.3g}".rstrip(".")).replace("-", "−")


def verdict(diagnosis: Findings) -> str:
    severity, vif = diagnosis.severity, diagnosis.adjusted_vif
    if severity == "wide":
        return tr(
            "VIFs and least squares do not exist: {rows:,} rows cannot fix {terms:,} coefficients and an intercept.",
            rows=diagnosis.rows,
            terms=diagnosis.terms,
        )
    if severity == "unknown":
        return tr("The table has too many rows and columns for VIFs, so only pairs of columns were compared.")
    if severity == "exact":
        return tr("The columns are exactly dependent, so least squares has no unique answer.")
    name, largest = vif.idxmax(), brief(vif.max())
    if severity == "severe":
        return tr(
            "Collinearity is severe: the VIF is above 10 for {count:,} of {total:,} columns, and is {vif} for {name}.",
            count=int((vif > HIGH_VIF).sum()),
            total=len(vif),
            vif=largest,
            name=name,
        )
    if severity == "moderate":
        return tr("Collinearity is moderate: the highest VIF is {vif}, for {name}.", vif=largest, name=name)
    if diagnosis.filled:
        return tr("No collinearity shows (the highest VIF is {vif}), but the missing cells may hide some.", vif=largest)
    return tr("There is no collinearity to worry about: the highest VIF is {vif}.", vif=largest)


def recommended_model(diagnosis: Findings) -> str:
    collinear = bool(diagnosis.clusters) if diagnosis.vif.isna().all() else diagnosis.severity != "none"
    unrelated = len(diagnosis.comparison.unrelated) if diagnosis.comparison else 0
    if unrelated >= max(FEWEST_NOISE_COLUMNS, np.count_nonzero(diagnosis.degrees_of_freedom) / 2):
        return "elastic_net" if collinear else "lasso"
    return "least_squares" if diagnosis.severity == "none" else "ridge"


def advise(diagnosis: Findings) -> list[str]:
    evidence = _on_coefficients(diagnosis, diagnosis.comparison) if diagnosis.comparison else ()
    return list(map(worded, [verdict(diagnosis), *_on_model(diagnosis), *advise_on_columns(diagnosis), *evidence]))


def _on_model(diagnosis: Findings) -> Iterator[str]:
    model, comparison = recommended_model(diagnosis), diagnosis.comparison
    count, total = len(comparison.unrelated) if comparison else 0, len(diagnosis.vif)
    if model == "elastic_net":
        yield tr(
            "Use the elastic net. {count:,} of {total:,} columns show no link to the target, and it can drop such "
            "columns while it keeps correlated ones together.",
            count=count,
            total=total,
        )
    elif model == "lasso":
        yield tr(
            "Use the lasso. {count:,} of {total:,} columns show no link to the target, and it can drop such columns.",
            count=count,
            total=total,
        )
    elif model == "least_squares":
        yield tr("The overlap that shows is too little to disturb an ordinary regression.")
    elif diagnosis.severity == "moderate":
        yield tr("Use ridge. No column need go, but the overlap widens the standard errors of least squares.")
    elif diagnosis.wide:
        yield tr("Use ridge. Its penalty gives one steady answer however many columns there are.")
    else:
        yield tr("Use ridge. It shares an effect among overlapping columns, where least squares swings between them.")
    if not diagnosis.wide and diagnosis.severity in ("moderate", "severe") and diagnosis.rows < 2 * diagnosis.terms:
        yield tr(
            "Rows are few: with {rows:,} of them, even unrelated columns would have VIFs near {vif}.",
            rows=diagnosis.rows,
            vif=brief((diagnosis.rows - 1) / (diagnosis.rows - diagnosis.terms)),
        )


def _on_coefficients(diagnosis: Findings, comparison: Comparison) -> Iterator[str]:
    table, errors = comparison.coefficients, comparison.held_out
    steadied = table["least_squares_flips"] - table["ridge_flips"]
    if diagnosis.severity != "none" and steadied.max() >= OFTEN_FLIPS:
        name = steadied.idxmax()
        yield tr(
            "The sign of {name} flips in {least_squares:.0%} of resamples under least squares, and in {ridge:.0%} "
            "under ridge.",
            name=name,
            least_squares=table.at[name, "least_squares_flips"],
            ridge=table.at[name, "ridge_flips"],
        )
    if comparison.swinging:
        yield tr(
            "Along the ridge trace, these swing until alpha reaches {alpha}, and then settle: {names}.",
            alpha=brief(comparison.settled_alpha),
            names=some(comparison.swinging, 6),
        )
    ridge, baseline = brief(errors["ridge"]), brief(errors["baseline"])
    if comparison.has_least_squares:
        yield tr(
            "The held-out error (RMSE) is {least_squares} for least squares, {ridge} for ridge, and {baseline} with "
            "no columns.",
            least_squares=brief(errors["least_squares"]),
            ridge=ridge,
            baseline=baseline,
        )
    else:
        yield tr(
            "The held-out error (RMSE) is {ridge} for ridge, and {baseline} with no columns.",
            ridge=ridge,
            baseline=baseline,
        )
    if errors["ridge"] >= 0.99 * errors["baseline"]:
        yield tr("Ridge predicts no better than using no columns, so do not read meaning into its coefficients.")
    elif diagnosis.severity != "none" and abs(errors["least_squares"] / errors["ridge"] - 1) < 0.02:
        yield tr("The two predict about equally well: here collinearity blurs the coefficients, not the predictions.")


def advise_on_columns(diagnosis: Findings) -> Iterator[str]:
    """The one list of what to drop, in full."""
    columns, levels = _in_full(diagnosis.redundant), _in_full(diagnosis.redundant_levels)
    if diagnosis.vif.isna().all():
        if columns or levels:
            yield tr("These only repeat other columns, and can be dropped: {names}.", names=columns + levels)
    elif columns and levels:
        yield tr(
            "If you need least squares, drop {names}. Give no coefficient to these levels, which other columns "
            "determine exactly: {levels}. No VIF is then above 10.",
            names=columns,
            levels=levels,
        )
    elif columns:
        yield tr("If you need least squares, drop {names}. No VIF is then above 10.", names=columns)
    elif levels:
        yield tr(
            "If you need least squares, give no coefficient to these levels, which other columns determine exactly: "
            "{levels}. No VIF is then above 10.",
            levels=levels,
        )
    if diagnosis.constant:
        yield tr("These never vary in the rows used, and take no part: {names}.", names=some(diagnosis.constant))


def _in_full(names: list[str]) -> list[str]:
    return some(names, len(names))
