"""The model to use, and a form that works out its prediction for one case. templates/calculator.js does the sums."""

from __future__ import annotations

from typing import Any

from markupsafe import Markup

from riata.report.names import the_model
from riata.report.page import Page
from riata.report.plain_model import Input, PlainModel
from riata.report.results import Results
from riata.report.sections.equation import calculated, other_model
from riata.report.units import Units

OPEN_FIELDS = 9


def model_to_use(page: Page, results: Results) -> Markup:
    model, best = calculated(results), the_model(results.label(results.best))
    other = model and model.name != results.best
    return page.render(
        "study/model.html",
        recommended=results.beats_baseline,
        best=best,
        other=other_model(results, model.name) if model and other else "",
        name=the_model(results.label(model.name)) if model else "",
        curved=model and model.predictor.get("curves"),
        form=calculator(page, model, results.data.units) if model else "",
    )


def calculator(page: Page, model: PlainModel, units: Units) -> Markup:
    """Empty for a model that uses no column."""
    if not model.fills:
        return Markup()
    kind = model.target
    fields = [_field(column, units) for column in model.inputs]
    data = {
        **kind.facts(),
        "fields": [{key: field[key] for key in ("name", "title", "levels", "scale", "missing")} for field in fields],
        "encoder": model.encoder,
        "predictor": model.predictor,
        "centres": model.centres,
        "classes": [str(label) for label in kind.classes],
        "horizons": list(kind.baseline_survival(model.baseline).items()),
    }
    return page.render("calculator.html", fields=fields, shown=OPEN_FIELDS, data=data, kind=kind)


def _field(column: Input, units: Units) -> dict[str, Any]:
    name, percent = column.name, units.is_percent(column.name)

    def typed(value: Any) -> str:
        if value is None or column.levels is not None:
            return value or ""
        return units.text(name, value) if units.is_date(name) else f"{value * (100 if percent else 1):z.12g}"

    return {
        "name": name,
        "title": units.title(name) + (" (%)" if percent and "%" not in name else ""),
        "type": "date" if units.is_date(name) else "number",
        "levels": column.levels,
        "scale": 100 if percent else 1,
        "missing": column.missing,
        "value": typed(column.typical),
        "low": typed(column.low),
        "high": typed(column.high),
    }
