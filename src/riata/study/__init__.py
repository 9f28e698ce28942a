"""The workflow from a table to results, and what it saves."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from riata.study.analysis import Study, analyze
    from riata.study.storage.model import load

# Loaded on first use, so that predicting and the other commands do not import the whole workflow.
_NAMES = {"analysis": ["Study", "analyze"], "storage.model": ["load"]}
__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs=_NAMES)
__all__ = ["Study", "analyze", "load"]
