"""One tree of a forest, written out as rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.trees import Forest, unpack
from riata.language import tr
from riata.models.forest.inputs import column_names


def tree_text(
    model: Any, forest: Forest, tree: int, max_depth: int | None, describe_leaf: Callable[[np.ndarray], str]
) -> str:
    if not 0 <= tree < forest.size:
        raise ValueError(f"tree must be from 0 to {forest.size - 1}, not {tree}.")
    trees, names = forest.trees, column_names(model)
    lines = []
    waiting = [(0, 0, "")]
    while waiting:
        node, depth, condition = waiting.pop()
        child, column, missing_left, cut = unpack(int(trees.nodes[trees.starts[tree] + node]))
        if cut == MISSING:
            condition += " → " + describe_leaf(trees.values[trees.outcomes[trees.starts[tree] + node]])
        elif max_depth is not None and depth >= max_depth:
            condition += " …"
        else:
            sides = _conditions(model, forest, tree, column, cut)
            for side in (1, 0):
                text = _with_missing(names[forest.columns[column]], sides[side], takes_missing=side != missing_left)
                waiting.append((child + side, depth + 1, text))
        if condition:
            lines.append("    " * (depth - 1) + condition.strip())
    return "\n".join(lines)


def level_names(model: Any, column: int, levels: np.ndarray) -> list[str]:
    texts = model.categories_.get(column)
    return [f"{level:.15g}" if texts is None else str(texts[int(level)]) for level in levels]


def _conditions(model: Any, forest: Forest, tree: int, column: int, cut: int) -> tuple[str, str]:
    """What the values on each side satisfy. An empty text means that no value goes there."""
    bins = forest.bins
    cuts = bins.cuts_of(column)
    if bins.level_starts[column] < 0:
        return f"≤ {cuts[cut]:.15g}", f"> {cuts[cut]:.15g}" if np.isfinite(cuts[cut]) else ""
    ranks = forest.trees.level_codes[tree, bins.level_starts[column] :][: len(cuts)]
    left, right = (
        "∈ {" + ", ".join(level_names(model, int(forest.columns[column]), cuts[side])) + "}" if side.any() else ""
        for side in (ranks <= cut, (ranks > cut) & (ranks != MISSING))
    )
    return left, right


def _with_missing(name: str, condition: str, takes_missing: bool) -> str:
    if not condition:
        return tr("{column} is missing", column=name)
    rule = f"{name} {condition}"
    return tr("{rule} or missing", rule=rule) if takes_missing else rule
