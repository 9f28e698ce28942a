"""What the best model does with its columns: their shapes, and the Shapley values of the strongest."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from riata.language import tr
from riata.plots.explanations import plot_beeswarm, plot_mean_absolute, plot_shapes
from riata.report.explained import Explained
from riata.report.names import paragraph, the_model
from riata.report.page import Page
from riata.report.results import Results
from riata.report.units import Units

FEWEST_PANELS = 3
MOST_DOTS = 768  # in one panel


def shapes(page: Page, results: Results) -> Markup:
    """Of the key columns, and of the next strongest if those are few."""
    found = results.explained
    assert found is not None
    keys = [name for name in results.key_columns if name in found.cells]
    names = list(dict.fromkeys([*keys, *found.cells]))[: max(len(keys), FEWEST_PANELS)]
    columns, rows = found.cells.columns.get_indexer(names), slice(MOST_DOTS // min(found.values.shape[2], 8))
    cells = _in_units(found.cells.iloc[rows, columns], results.data.units)
    figure = plot_shapes(found.values[rows, columns], cells, found.outputs, tr("Contribution"), height=1.35)
    caption = tr(
        "What each column adds to {scale} in {model}.", scale=found.words, model=the_model(results.label(found.model))
    )
    note = tr("Each dot is a row's Shapley value. It shows what the model does, and not a cause.")
    return page.figure("shapes", figure, caption, note)


def _in_units(cells: pd.DataFrame, units: Units) -> pd.DataFrame:
    shown = {name: (f"{name} (%)", 100) if units.is_percent(name) else (units.title(name), 1) for name in cells}
    return pd.DataFrame({title: cells[name] if by == 1 else by * cells[name] for name, (title, by) in shown.items()})


def shapley_values(page: Page, results: Results) -> Markup:
    found = results.explained
    assert found is not None
    means, title = found.mean_absolute, tr("Mean absolute contribution to {scale}", scale=found.words)
    titles = [f"{title} ({name})" for name in found.outputs] if len(found.outputs) > 1 else [title]
    page.sheet("shapley-values", [tr("Column"), *titles], means.itertuples())
    names = list(found.cells)
    bars = plot_mean_absolute(names, means.loc[names].to_numpy(), found.outputs, title)
    cut = tr("These are the first {count} of {total:,}.", count=len(names), total=len(means)) * (
        len(means) > len(names)
    )
    figures = [page.figure("shapley-bars", bars, tr("Mean absolute Shapley values of the strongest columns."), cut)]
    if len(found.outputs) <= 1:
        swarm = plot_beeswarm(found.values[:, :, 0], found.cells, tr("Contribution to {scale}", scale=found.words))
        note = tr("Each dot is a row. Orange dots on the right mean that high values of the column raise it.")
        figures.insert(
            0, page.figure("shapley-beeswarm", swarm, tr("Shapley values of {scale}.", scale=found.words), note)
        )
    return page.render(
        "study/explanations.html", results=results, text=paragraph(_reading(results, found)), figures=figures
    )


def _reading(results: Results, found: Explained) -> Iterator[str]:
    yield tr(
        "A Shapley (SHAP) value is what one column adds to one row's prediction. Here a row's values and a base value "
        "add up to {scale} in {model}.",
        scale=found.words,
        model=the_model(results.label(found.model)),
    )
    yield tr(
        "They describe the final fit on {count:,} of its own training rows, so a column can have large values and yet "
        "not help on new rows. Correlated columns may share their part in any proportion.",
        count=len(found.cells),
    )
