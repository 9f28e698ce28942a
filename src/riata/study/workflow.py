"""From a table to a study."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from riata.blocks.spreading import spread
from riata.errors import InputError
from riata.language import Message, current_language, speaking, tr
from riata.runtime.threads import one_blas_thread
from riata.study.audit import audit
from riata.study.candidates import Candidates
from riata.study.conclusions import conclude, state_design
from riata.study.description import describe
from riata.study.external import read_external
from riata.study.model import Model
from riata.study.plan import make_plan
from riata.study.problem import Jobs, Problem, without_weightless
from riata.study.progress import Progress, no_progress
from riata.study.study import Study
from riata.study.subjects import with_subjects
from riata.study.validation import Mapper, validate
from riata.tables import ReadOptions, prepare, read_table
from riata.tables.streaming.size import check_fits_in_memory
from riata.tables.table import Wanted
from riata.terms.encoding import Encoding


def analyze(
    table: Any,
    target: str | int,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    group: str | int | None = None,
    time: str | int | None = None,
    weight: str | int | None = None,
    models: Sequence[str] | str | None = None,
    select: str = "lasso",
    alphas: Sequence[float] | float = (),
    test_size: float | None = None,
    test: Any = None,
    repeats: int | None = None,
    seed: int = 0,
    lang: str | None = None,
    progress: Progress = no_progress,
    mapper: Mapper = spread,
    **reading: Any,
) -> Study:
    """Find which columns predict `target` and how well, by repeated nested cross-validation.

    Parameters
    ----------
    table : a file's path, or a pandas or Polars frame. Columns are named, or counted from 1.
    task : "binary", "multiclass" or "regression"; by default, found from the target.
    positive : the class to detect, of two.
    exclude, keep : columns to leave out, and columns to force into every model.
    group : a column that names subjects, whose rows stay in one fold.
    time : a column of dates or numbers; each fold is then predicted from earlier rows only.
    weight : a column of row weights, for fitting and for scoring.
    models : any of unpenalized, ridge, lasso, elastic_net, forest and lasso_forest; by default, all.
    select : the method that picks the columns of `lasso_forest`, from `riata.selection.METHODS`.
    alphas : each adds `lasso_forest@A`, a forest on the columns of a squared-loss lasso with that penalty.
    test_size : also fit on the other rows and score this share. test : or also score this separate table.
    repeats : of the 5-fold cross-validation; by default 5, and fewer for large tables.
    seed : the same seed gives the same results, on any number of threads.
    lang : "en" or "zh", for the report.
    progress : called with the stage, the steps done and their total.
    mapper : runs the outer folds, by default on the current `distributed.Client`, or else on threads.
    reading : sheet, encoding, sep, decimal, header, date_order, na, categorical, numeric; see `ReadOptions`.
    """
    with speaking(lang or current_language()), one_blas_thread():
        _check_settings(test_size, test, repeats, seed)
        check_fits_in_memory(table)
        progress(tr("Reading the table"), 0, 1)
        options = ReadOptions(**reading)
        source = read_table(table, options)
        names = [None if column is None else source.find(column) for column in (group, time, weight)]
        reserved = [name for name in names if name is not None]
        data = prepare(source, target, task=task, positive=positive, exclude=exclude, keep=keep, reserve=reserved)
        data = without_weightless(data, names[2])
        declared = [source.find(column) for column in (*options.categorical, *options.numeric)]
        data, jobs = with_subjects(data, Jobs(names[0], names[1], names[2]), declared)
        problem = Problem.of(data, jobs)
        candidates = Candidates.of(problem, models, np.atleast_1d(alphas).tolist(), select)
        plan = make_plan(problem, repeats, test_size, seed)
        external = None if test is None else read_external(test, data, jobs, options)

        codes = Encoding("codes").fit_transform(problem.X)
        findings = audit(problem, jobs, codes) + (external.findings if external else [])
        validation = validate(problem, plan, candidates, progress, mapper)

        progress(tr("Comparing the models"), 0, 1)
        design = state_design(problem, plan, jobs, candidates, external, int(seed))
        results = conclude(problem, plan, validation, describe(data, problem, codes, findings), design, external)
        fit = validation.fits[results.best]
        model = Model.of(results.best, data, fit.used, fit.encoder.kind, fit.predictor)
        left_out = {name: str(role) for name, role in data.left_out.items()} | dict.fromkeys(data.excluded, "excluded")
        return Study(results, model, left_out, current_language())


def _check_settings(test_size: float | None, test: Any, repeats: int | None, seed: int) -> None:
    if test_size is not None and not 0 < test_size < 1:
        raise InputError(Message("--test-size must be a share between 0 and 1, such as 0.3."))
    if test_size is not None and test is not None:
        raise InputError(Message("Give --test or --test-size, not both."))
    if repeats is not None and not (isinstance(repeats, Integral) and 1 <= repeats <= 100):
        raise InputError(Message("--repeats must be a whole number from 1 to 100."))
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(Message("--seed must be a whole number, 0 or more."))
