"""The times in a survival forest's leaves, as plain arrays. docs/forests.md describes them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from riata.forest.storage import read_array, require
from riata.forest.survival.leaves import MAX_TIMES, LeafTimes, Spells


def leaf_times_to_arrays(leaf_times: LeafTimes) -> dict[str, np.ndarray]:
    spells = {f"spell_{name}": array.copy() for name, array in leaf_times.spells._asdict().items()}
    return {"event_times": leaf_times.times.copy(), "spell_starts": leaf_times.starts.copy()} | spells


def leaf_times_from_arrays(arrays: Mapping[str, np.ndarray], leaves: int) -> LeafTimes:
    """For a forest with so many rows of values. Kernels check no index, so all that they rely on is checked here."""
    times = read_array(arrays, "event_times", "f", None)
    require(0 < len(times) <= MAX_TIMES and np.isfinite(times).all(), "event_times")
    require(times[0] >= 0 and (np.diff(times) > 0).all(), "event_times")
    events = read_array(arrays, "spell_events", "b", None)
    starts = read_array(arrays, "spell_starts", "i", leaves + 1)
    require(starts[0] == 0 and starts[-1] == len(events) and (starts[1:] > starts[:-1]).all(), "spell_starts")
    exits = read_array(arrays, "spell_exits", "iu", len(events))
    require(((exits >= events) & (exits <= len(times))).all(), "spell_exits")
    entries = read_array(arrays, "spell_entries", "iu", len(events))
    require(((entries >= 0) & (entries <= exits - events)).all(), "spell_entries")
    weights = read_array(arrays, "spell_weights", "f", len(events))
    require((weights >= 0).all() and np.allclose(np.add.reduceat(weights, starts[:-1]), 1), "spell_weights")
    spells = Spells(entries.astype(np.uint8), exits.astype(np.uint8), events, weights.astype(np.float32))
    return LeafTimes(times, starts, spells)
