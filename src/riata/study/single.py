"""One model of a table of any size, as `riata fit` makes and saves it."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from riata import __version__
from riata.blocks import Batch, Source
from riata.errors import InputError
from riata.language import Message, tr
from riata.report.fit import FitReport, fit_page
from riata.report.page import Page
from riata.study.batches import Miscounted, count_rows, encoder_of, held, is_small, source_of
from riata.study.holding_out import NESTED_ROWS, score
from riata.study.learning import FOLDS, WIDE_TERMS, Learned, Recipe, learn
from riata.study.model import Model
from riata.study.output import to_json, writing_folder
from riata.study.plan import FEWEST_GROUPS, too_rare
from riata.study.predictors import Linear
from riata.study.progress import Progress, no_progress
from riata.study.subjects import FEWEST_NAMED
from riata.tables import ReadOptions, Role
from riata.tables.dataset import no_predictors, no_target_note
from riata.tables.formats.typed import as_label
from riata.tables.streaming.stream import Stream, prepare_stream
from riata.tables.streaming.survey import DIGEST_ROWS
from riata.tables.table import Wanted
from riata.terms.encoding import Encoding

L1_RATIOS = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5, "forest": None}
FEWEST_ROWS = 10
# Beyond this, a pass only to count the rows of gzipped files is spared.
MOST_COUNTED = 2_000_000


@dataclass(frozen=True)
class SingleFit:
    model: Model
    report: FitReport
    left_out: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds: those keys of a study's that apply."""
        report, target, scores = self.report, self.model.target, self.report.scores
        equation = report.coefficients is not None and {
            "model": report.model,
            "intercepts": report.intercepts,
            "coefficients": dict(zip(report.terms, report.coefficients.T, strict=True)),
        }
        model = {
            "selected": report.selected,
            "metrics": {name: asdict(estimate) for name, estimate in scores.metrics.items()},
            "settings": report.settings,
            "versus_baseline": asdict(scores.gain),
        }
        return {
            "format": 1,
            "task": target.task,
            "family": report.family,
            "target": target.name,
            "positive_class": target.positive,
            "classes": target.classes,
            "rows": report.rows,
            "best": report.model,
            "metric": "log_loss" if target.classes else "rmse",
            "beats_baseline": scores.beats_baseline,
            "features": report.features,
            "left_out": self.left_out,
            "notes": report.notes,
            "design": {
                "scheme": scores.scheme,
                "folds": scores.folds,
                "scored_rows": scores.rows,
                "group": report.group,
                "seed": report.seed,
            },
            "models": {report.model: model},
            "skipped": {},
            "equation": equation or None,
            "versions": {"riata": __version__},
        }

    def save(self, folder: Path) -> None:
        """Write report.html, results.json, model.riata, figures/ and tables/, all or nothing."""
        page = Page()
        html = fit_page(page, self.report)
        with writing_folder(folder) as stage:
            page.save(stage, html)
            (stage / "results.json").write_bytes(to_json(self.to_dict()).encode())
            self.model.save(stage / "model.riata")


def fit_files(
    path: str | os.PathLike[str],
    target: str | int,
    model: str = "lasso",
    options: ReadOptions | None = None,
    *,
    task: str | None = None,
    poisson: bool = False,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    group: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> SingleFit:
    """Tune, fit and score `model` on a file or a folder, on the current `distributed.Client` if there is one."""
    if poisson and (model == "forest" or task not in (None, "regression")):
        raise InputError(Message("--family poisson is for ridge, lasso or elastic_net on a target of counts."))
    reading = partial(progress, tr("Reading the table"))
    reading(0, 1)
    task = "regression" if poisson else task
    stream = prepare_stream(
        path, target, options, task=task, positive=positive, exclude=exclude, keep=keep, reserve=group, progress=reading
    )
    assert stream.target
    name, notes, head = stream.target.name, list(stream.notes), stream.survey.table
    _check_classes(stream)
    group = _subjects(stream) if group is None else head.find(group)
    encoder = encoder_of(stream, "codes" if model == "forest" else "dummies")
    if not len(encoder.sources_):
        raise no_predictors()
    family = {"binary": "binomial", "multiclass": "multinomial"}.get(stream.target.task, "gaussian")
    classes = len(stream.target.classes)
    recipe = Recipe("poisson" if poisson else family, classes, L1_RATIOS[model], encoder.categorical_, seed)

    def attempt(source: Source) -> tuple[Source, Learned]:
        if source.rows is not None and source.rows < FEWEST_ROWS:
            raise InputError(Message("A model needs at least {count} rows that have a target.", count=FEWEST_ROWS))
        source = held(source) if is_small(source) else source
        source.progress = partial(progress, tr("Fitting the model"))
        if source.rows is None or (one_pass and source.rows > NESTED_ROWS):
            source = source.map(partial(Batch.dealt, count=FOLDS, seed=seed))
            source.known_fields = frozenset({"X", "y", "folds"})
        return source, learn(source, recipe)

    one_pass = recipe.family == "gaussian" and model != "forest" and not group and len(encoder.sources_) <= WIDE_TERMS
    source = source_of(stream, encoder, group, copied=not one_pass)
    try:
        uncounted = source.rows is None and not (one_pass and stream.files.rows > MOST_COUNTED)
        if uncounted or (source.rows is not None and head.frame[name].hasnans):
            raise Miscounted
        source, learned = attempt(source)
    except Miscounted:
        counts, total = count_rows(stream, reading)
        notes += [no_target_note(name, sum(counts), total)] * (sum(counts) < total)
        source, learned = attempt(source_of(stream, encoder, group, counts, copied=not one_pass))

    source.progress = partial(progress, tr("Scoring on held-out rows"))
    rows = source.rows or learned.rows
    report = FitReport(
        source=stream.files.name,
        target=stream.target,
        family=recipe.family,
        model=model,
        rows=rows,
        features=stream.features,
        terms=source.names or [],
        sources=encoder.sources_,
        strength=learned.strength,
        coefficients=getattr(learned.predictor, "coefficients", None),
        intercepts=getattr(learned.predictor, "intercepts", None),
        settings=learned.settings,
        tuned=learned.tuned,
        scale=learned.scale,
        scores=score(source, recipe, learned, rows),
        group=group,
        seed=seed,
        notes=notes,
    )
    left_out = {name: str(role) for name, role in stream.left_out.items()} | dict.fromkeys(stream.excluded, "excluded")
    return SingleFit(_model(model, stream, encoder, learned), report, left_out)


def _check_classes(stream: Stream) -> None:
    if stream.target and stream.target.classes:
        counts = stream.survey.values(stream.target.name).value_counts()
        counts = counts[counts > 0]
        # A longer digest keeps only the classes' shares.
        if counts.min() < FEWEST_GROUPS and counts.sum() < DIGEST_ROWS:
            raise too_rare(as_label(counts.idxmin()), int(counts.min()))


def _subjects(stream: Stream) -> str | None:
    """An id that repeats names subjects, whose rows must not be on both sides of a split."""
    ids = stream.survey.table.frame[[name for name, role in stream.left_out.items() if role == Role.ID]]
    subjects = ids.nunique()
    subjects = subjects[(subjects >= FEWEST_NAMED) & (subjects < ids.count())]
    return str(subjects.idxmin()) if len(subjects) else None


def _model(name: str, stream: Stream, encoder: Encoding, learned: Learned) -> Model:
    """A linear model asks new tables only for the columns that it uses."""
    assert stream.target
    schema, predictor = stream.reader.schema, learned.predictor
    if isinstance(predictor, Linear):
        assert learned.means is not None
        used = np.unique(encoder.sources_[predictor.coefficients.any(axis=0)]).tolist() or [int(encoder.sources_[0])]
        terms = np.isin(encoder.sources_, used)
        levels = {index: encoder.levels_[column] for index, column in enumerate(used) if column in encoder.levels_}
        schema = replace(schema, columns=tuple(schema.columns[column] for column in used))
        encoder = Encoding.of_levels("dummies", [column.name for column in schema.columns], levels)
        encoder.means_, predictor = (
            learned.means[terms],
            replace(predictor, coefficients=predictor.coefficients[:, terms]),
        )
    return Model(name, stream.target, schema, encoder, predictor)
