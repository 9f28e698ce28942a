"""results.json. Later releases may add keys, but never rename or remove one; docs/file-formats.md lists them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from riata.evaluation.assessment import Assessment
from riata.evaluation.survival.assessment import Horizon
from riata.evaluation.survival.hazards import ChiSquare
from riata.report.names import model_file
from riata.report.results import Equation, Finding, ModelResult, Results
from riata.report.wording.cutoffs import cutoff_entries
from riata.report.wording.external import external_entry
from riata.report.wording.verdict import verdict
from riata.study.storage.effect_entries import effect_entries
from riata.targets.base import Baseline, Target
from riata.targets.horizons import horizon_label

FORMAT = 1


def summarize(results: Results, left_out: dict[str, str]) -> dict[str, Any]:
    data, diagnosis = results.data, results.collinearity
    return {
        "format": FORMAT,
        "task": data.task,
        "target": data.target,
        "positive_class": data.positive_class,
        "classes": data.classes,
        "class_counts": data.class_counts,
        **data.kind.facts(),
        "rows": data.rows,
        "best": results.best,
        "metric": results.metric,
        "verdict": verdict(results).brief,
        "beats_baseline": results.beats_baseline,
        "headline": {name: asdict(estimate) for name, estimate in results.headline.items()},
        "gain": asdict(results.gain),
        "as_good": results.as_good,
        "key_columns": results.key_columns,
        "evidence": results.evidence,
        "shapes": results.shapes,
        "cancelling": results.cancelling,
        "features": [column.name for column in data.columns],
        "left_out": left_out,
        "missing": {column.name: column.missing for column in data.columns if column.missing},
        "notes": data.notes,
        "audit": audit_entries(data.findings),
        "design": asdict(results.design),
        "models": {name: _model(model) for name, model in (results.models | results.yardsticks).items()},
        "yardsticks": list(results.yardsticks),
        "baseline": _model(results.baseline),
        **cutoff_entries(results),
        "external": external_entry(results),
        "skipped": results.skipped,
        "ranking": [asdict(column) for column in results.ranking],
        "importance": [{"columns": item.columns, **asdict(item.loss)} for item in results.importance],
        "shapley": results.explained and results.explained.to_dict(),
        "equation": _equation(results.equation, data.kind) if results.equation else None,
        **effect_entries(results),
        "collinearity": diagnosis
        and {
            "severity": diagnosis.severity,
            "condition_number": diagnosis.condition_number,
            "vif": diagnosis.vif.dropna().to_dict(),
            "dependencies": diagnosis.dependencies,
        },
        "versions": results.versions,
    }


def audit_entries(findings: list[Finding]) -> list[dict[str, Any]]:
    return [
        {"kind": item.kind, "warning": item.warning, "columns": item.columns, "message": item.message}
        for item in findings
    ]


def _model(model: ModelResult) -> dict[str, Any]:
    return {
        "selected": model.selected,
        **_assessment(model.validated),
        "settings": model.settings,
        "frequency": model.frequency,
        "versus_baseline": model.versus_baseline and asdict(model.versus_baseline),
        "versus_best": model.versus_best and asdict(model.versus_best),
        "holdout": model.holdout and _assessment(model.holdout),
    }


def _assessment(assessment: Assessment) -> dict[str, Any]:
    metrics = {name: asdict(estimate) for name, estimate in assessment.metrics.items()}
    found: dict[str, Any] = {"metrics": metrics, "confusion": assessment.confusion, "by_class": assessment.by_class}
    if assessment.cutoff is not None:
        found["threshold"] = assessment.cutoff
    if groups := assessment.risk_groups:
        found["horizons"] = {horizon_label(time): _horizon(own) for time, own in assessment.horizons.items()}
        found["risk_groups"] = [
            {"group": number, "rows": len(group.outcome), "events": group.events, "median": group.median()}
            for number, group in groups.groups.items()
        ]
        found["log_rank"] = groups.log_rank and _test(groups.log_rank)
    return found


def _horizon(horizon: Horizon) -> dict[str, Any]:
    return {
        "events": horizon.cases,
        "followed": horizon.controls,
        "observed_risk": asdict(horizon.observed),
        "predicted_risk": horizon.predicted,
        **{name: asdict(estimate) for name, estimate in horizon.metrics.items()},
    }


def _test(test: ChiSquare) -> dict[str, Any]:
    return {**asdict(test), "p_value": test.p_value}


def baseline_entry(target: Target, baseline: Baseline) -> dict[str, Any]:
    """For an equation that has one."""
    return {"baseline_survival": target.baseline_survival(baseline)} if baseline else {}


def _equation(equation: Equation, target: Target) -> dict[str, Any]:
    coefficients = {term.name: term.coefficients for term in equation.terms}
    return {
        "model": equation.model,
        "file": model_file(equation.model),
        "intercepts": equation.intercepts,
        **baseline_entry(target, equation.baseline),
        "coefficients": coefficients,
    }
