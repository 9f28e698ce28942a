"""A study's effects with intervals, and the reasons for which its regressions needed Firth's correction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.inference.design import Design, check_references, with_base_class
from riata.inference.effects import find_effects
from riata.inference.likelihood import Likelihood
from riata.inference.results import StudyEffects
from riata.inference.separation import find_separation
from riata.inference.variance import Sampling
from riata.inference.wording import firth_note
from riata.language import Message
from riata.linear.families.registry import family_named
from riata.report.results import Finding
from riata.report.wording.effects import PRESELECTED
from riata.study.learners.firth import FIRTH
from riata.study.learners.refit import Refit
from riata.study.rows.base import Structure
from riata.study.rows.columns import Observed, read_weights
from riata.study.rows.table import TableRows
from riata.study.validation import Validation
from riata.tables import Dataset
from riata.targets import Target
from riata.terms.limits import within_limits
from riata.terms.terms import MISSING_LEVEL

# Each costs a regression of its own if the rows are too few for one on all columns. Many classes share them.
MOST_SELECTED, FEWEST_SELECTED = 40, 4
BLOCKS = (5, 30)  # the fewest and the most stretches of time that count as clusters

References = Mapping[Any, Any] | Sequence[str] | str | None


def named_references(rows: TableRows, given: References) -> dict[str, Any]:
    """By a column's exact name, from a dict or from texts such as `sex=female`. The target's is its base class."""
    table = rows.sample.table
    texts = [given] if isinstance(given, str) else given or []
    pairs = texts.items() if isinstance(texts, Mapping) else (_pair(text, table.columns) for text in texts)
    return {table.find(name): level for name, level in pairs}


def read_references(rows: TableRows, given: References) -> dict[str, Any]:
    references = named_references(rows, given)
    of_columns = dict(references)
    if rows.target.classes:
        _labelled(rows.target, rows.y, of_columns.pop(rows.target.name, None))
    check_references(rows.X, of_columns)
    return references


def _pair(text: str, names: Mapping[str, Any]) -> tuple[str, str]:
    """A name or a level may hold an equals sign of its own, as in `age=>=65`."""
    cuts = [place for place, character in enumerate(text) if character == "="]
    if not cuts:
        raise InputError(Message('--reference needs COLUMN=LEVEL, such as sex=female; got "{text}".', text=text))
    cut = next((place for place in cuts if text[:place].strip() in names), cuts[0])
    return text[:cut].strip(), text[cut + 1 :]


def study_effects(
    validation: Validation[TableRows], best: str, references: Mapping[str, Any], findings: list[Finding]
) -> StudyEffects | None:
    """None if the columns were chosen before the study, as nothing then tells how many were tried."""
    if any(finding.kind == PRESELECTED for finding in findings):
        return None
    rows, fits, external = validation.rows, validation.fits, validation.plan.external
    target, structure, base = rows.target, rows.structure, references.get(rows.target.name)
    selecting = (name for name in validation.names if validation.methods[name].selects)
    model = next((name for name in (Refit.name, *selecting) if name in fits and fits[name].chosen.any()), best)
    ranked = dict.fromkeys([*np.flatnonzero(rows.forced).tolist(), *fits[model].ranked.tolist()])
    chosen = list(ranked)[: max(MOST_SELECTED // max(target.outputs - 1, 1), FEWEST_SELECTED)]

    clusters = rows.splitter.groups if structure.group else _blocks(rows.splitter.time)
    likelihood, sampling = _sample(target, rows.sample, rows.observed, structure, clusters, base)
    design, forced = Design.of(rows.limited, references), np.flatnonzero(rows.forced).tolist()
    fitted, tested = find_effects(design, likelihood, sampling, chosen, forced, validation.seed), None
    if external and _can_fit(target, external.data.y[external.rows]):
        columns = list(dict.fromkeys(effect.column for effect in fitted.leading))
        X = within_limits(external.data.X, {name: cells.limit for name, cells in rows.wild.items()})
        X, clusters = X[columns].iloc[external.rows], external.groups if structure.group else None
        bases = {own.column: own.reference for own in fitted.leading if own.level is not None}
        bases = {name: level for name, level in bases.items() if (X[name].astype(str) == level).any()}
        sample = _sample(target, external.data, external.observed, structure, clusters, base, external.rows)
        tested = find_effects(Design.of(X, bases), *sample, seed=validation.seed) if columns else None
    return StudyEffects(fitted, model, tested)


def _can_fit(target: Target, y: np.ndarray) -> bool:
    varies = len(y) > 2 and target.events(y).any() and np.ptp(y, axis=0).any()
    return bool(varies and len(np.unique(y)) >= len(target.classes))


def _blocks(times: np.ndarray | None) -> np.ndarray | None:
    """Neighbours in time share their errors, so stretches of time are clusters (Bester, Conley and Hansen, 2011)."""
    if times is None:
        return None
    count = int(np.clip(len(times) ** 0.5, *BLOCKS))
    return np.asarray(np.searchsorted(np.sort(times), times) * count // len(times))


def _labelled(target: Target, y: np.ndarray, base: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    table = family_named(target.family).as_table(y)
    return with_base_class(y if table is None else table, list(map(str, target.classes)), base, target.name)


def _sample(
    target: Target,
    data: Dataset,
    observed: Observed,
    structure: Structure,
    clusters: np.ndarray | None,
    base: Any,
    rows: Any = slice(None),
) -> tuple[Likelihood, Sampling]:
    """A row that was repeated as its frequency says stands for one case, unless very many cases were thinned."""
    frequency = structure.frequency if structure.frequency in data.table.columns else None
    cases = (read_weights(data, frequency) / np.bincount(data.rows)[data.rows])[rows]
    weights = observed.weights[rows] * cases.sum() / observed.weights[rows].sum()
    y, classes = _labelled(target, observed.y[rows], base)
    offset = None if observed.exposures is None else np.log(observed.exposures[rows])
    if clusters is not None:
        clusters = np.unique(clusters[rows], return_inverse=True)[1]
        clusters = clusters if 0 < clusters.max() < len(y) - 1 else None
    sampling = Sampling(cases, clusters, weighted=not np.allclose(weights, cases))
    return Likelihood.of(family_named(target.family), y, weights, classes, offset), sampling


def separations(validation: Validation[TableRows]) -> Iterator[Finding]:
    """Why final models needed Firth's correction. Those with the same cause share a finding."""
    rows, causes = validation.rows, dict[str, tuple[Message, tuple[str, ...], list[Message]]]()
    for name in validation.names:
        if FIRTH in (fit := validation.fits[name]).settings:
            design = Design.of(_missing_as_level(rows.limited.loc[:, fit.used]), {})
            likelihood, _ = _sample(rows.target, rows.sample, rows.observed, rows.structure, None, None)
            found = find_separation(design, likelihood)
            columns = dict.fromkeys([*found.columns, *(name for cell in found.cells for name in cell.levels)])
            note = firth_note(found)
            causes.setdefault(str(note), (note, tuple(columns), []))[2].append(validation.methods[name].label)
    for note, named, models in causes.values():
        yield Finding("separation", Message("{model}: {note}", model=models, note=note), columns=named)


def _missing_as_level(X: pd.DataFrame) -> pd.DataFrame:
    gaps = [name for name, values in X.select_dtypes("category").items() if values.hasnans]
    return X.assign(**{name: X[name].astype(object).fillna(MISSING_LEVEL) for name in gaps})
