"""The effects, and the check of proportional hazards, as results.json has them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from riata.inference.results import Effect, Effects
from riata.report.results import Hazards, Results


def effect_entries(results: Results) -> dict[str, Any]:
    effects, refit = results.effects, results.refit
    fitted, tested = (effects.fitted, effects.tested) if effects else (None, None)
    entries: dict[str, Any] = {"effects": None}
    if effects:
        entries["effects"] = _effects(effects.fitted) | {"model": effects.model, "holdout": tested and _effects(tested)}
    if refit:
        checks = {"fitted": _hazards(refit.fitted, fitted), "holdout": _hazards(refit.tested, tested)}
        entries["hazards"] = {"model": refit.model, "columns": refit.columns, **checks}
    return entries


def _effects(found: Effects) -> dict[str, Any]:
    keys = ("measure", "base_class", "tried", "level", "leading_level", "variance", "dispersion", "clusters")
    return {
        "method": found.method,
        **{key: getattr(found, key) for key in (*keys, "imputations", "firth", "dependent")},
        "separation": found.separation and asdict(found.separation),
        "terms": list(map(_effect, found.effects)),
        "leading": list(map(_effect, found.leading)),
    }


def _effect(effect: Effect) -> dict[str, Any]:
    entry = asdict(effect)
    coefficient, outcome = entry.pop("coefficient"), entry.pop("outcome")
    return {**entry, **coefficient, "class": outcome}


@np.errstate(over="ignore")
def _hazards(check: Hazards | None, found: Effects | None) -> dict[str, Any] | None:
    if check is None:
        return None
    ratios = [
        {"column": own.column, "level": own.level, "p_value": own.p_value if found.ordinary else own.p_adjusted}
        | {key: np.exp(value) for key, value in asdict(own.coefficient).items()}
        for found in filter(None, [found])
        for own in found.effects
    ]
    tests = {name: asdict(test) | {"p_value": test.p_value} for name, test in check.tests.items()}
    overall = asdict(check.check.overall) | {"p_value": check.check.overall.p_value}
    return {"ratios": ratios, "proportional": tests, "overall": overall}
