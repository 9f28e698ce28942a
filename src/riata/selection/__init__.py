"""Filter, wrapper, embedded and stability selectors."""

from riata.selection.base import NothingSelectedWarning, Selector
from riata.selection.filters.selector import FilterSelector
from riata.selection.forest import ForestSelector
from riata.selection.lasso import LassoSelector
from riata.selection.methods import METHODS, make_selector, method_name
from riata.selection.pipeline import SelectThenFit
from riata.selection.stability import StabilitySelector
from riata.selection.wrapper import WrapperSelector

__all__ = [
    "METHODS",
    "FilterSelector",
    "ForestSelector",
    "LassoSelector",
    "NothingSelectedWarning",
    "SelectThenFit",
    "Selector",
    "StabilitySelector",
    "WrapperSelector",
    "make_selector",
    "method_name",
]
