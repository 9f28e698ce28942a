"""From one validated model to its report."""

from __future__ import annotations

import numpy as np

from riata.evaluation.intervals import Estimate, Spread
from riata.report.fit import FitReport
from riata.report.results import Choice, Evidence, Finding
from riata.report.units import Units
from riata.study.conclusions.choice import judge
from riata.study.conclusions.plain_model import plain_model
from riata.study.conclusions.shapes import cancelling_pairs
from riata.study.learners.base import Fitted, Tuning
from riata.study.storage.predictors import Linear
from riata.study.validation import Validation
from riata.terms.terms import strongest


def report_fit(validation: Validation, name: str, findings: list[Finding]) -> FitReport:
    rows, fit, structure = validation.rows, validation.fits[name], validation.rows.structure
    target = validation.model(name).target
    if validation.folds:
        choice = judge(validation, name, {})
        folds, scored = len(validation.folds), len(validation.scorer.held_out.rows)
    else:
        assert fit.tuning
        choice, folds, scored = _from_tuning(name, fit.tuning), len(fit.tuning.curve.fold_losses), rows.count()
    encoder = validation.training.encoder("indicators").as_dummies() if fit.standardized is not None else fit.encoder
    linear = fit.predictor if isinstance(fit.predictor, Linear) else None

    pairs, strength = (
        cancelling_pairs(rows.sample.X, fit.coefficients) if rows.target.outputs == 1 else {},
        fit.strength.copy(),
    )
    for pair, together in pairs.items():
        strength[list(pair)] = together
    ranked = fit.ranked[np.argsort(-strength[fit.ranked], kind="stable")]

    def of_all_terms(values: np.ndarray) -> np.ndarray:
        wide = np.zeros((*values.shape[:-1], len(encoder.sources_)))
        wide[..., fit.used[encoder.sources_]] = values
        return wide

    return FitReport(
        source=rows.sample.table.source or "",
        target=target,
        model=name,
        method=validation.methods[name],
        rows=rows.count(),
        features=rows.names.tolist(),
        selected=rows.names[ranked].tolist(),
        cancelling=[(rows.names[a], rows.names[b]) for a, b in pairs],
        terms=encoder.get_feature_names_out().tolist(),
        strength=fit.strength if fit.standardized is None else of_all_terms(strongest(fit.standardized, axis=0)),
        coefficients=of_all_terms(linear.coefficients) if linear else None,
        intercepts=linear.intercepts if linear else None,
        baseline=linear.baseline if linear else {},
        plain=plain_model(validation, name),
        units=Units.of(rows.sample.schema.columns),
        settings=_in_own_units(fit),
        tuned=fit.tuning and fit.tuning.curve,
        scale=fit.tuning.scale if fit.tuning else 1.0,
        choice=choice,
        scheme=validation.plan.scheme,
        folds=folds,
        scored_rows=scored,
        group=structure.group,
        time=structure.time,
        weight=structure.weight,
        frequency=structure.frequency,
        seed=validation.seed,
        notes=[*rows.notes, *target.cutoff_notes()],
        findings=findings,
    )


def _in_own_units(fit: Fitted) -> dict[str, float]:
    """The penalty that gives the same fit to y in its own units."""
    if fit.tuning is None:
        return fit.settings
    alpha, ratio = fit.settings["alpha"], fit.tuning.curve.l1_ratio
    l1, l2 = alpha * ratio * fit.tuning.scale, alpha * (1 - ratio)
    return {"alpha": float(l1 + l2), "l1_ratio": float(l1 / (l1 + l2)) if l1 + l2 else ratio}


def _from_tuning(name: str, tuning: Tuning) -> Choice:
    """With so many rows, the choice of one alpha flatters the squared error by far less than its interval."""
    tuned, scale, _ = tuning
    count, best = len(tuned.fold_losses), tuned.index_min
    losses, loss = tuned.fold_losses * scale**2, tuned.mean_loss * scale**2

    def spread(values: np.ndarray) -> Spread:
        return Spread.across_folds(values, 1 / (count - 1))

    # The path starts from the model that uses no column.
    rmse, baseline = np.sqrt(loss[[best, 0]])
    unexplained = spread(losses[:, best] / losses[:, 0]).positive(float(loss[best] / loss[0]))
    metrics = {
        "rmse": spread(np.sqrt(losses[:, best])).positive(float(rmse)),
        "r2": Estimate(1 - unexplained.estimate, 1 - unexplained.high, 1 - unexplained.low),
    }
    gain = spread(np.sqrt(losses[:, best]) - np.sqrt(losses[:, 0])).difference(float(rmse - baseline))
    return Choice(name, metrics, gain, Evidence.LEAD if gain.high < 0 else Evidence.NONE)
