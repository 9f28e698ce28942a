"""`analyze`: several models compared on a table in memory, and the study that it returns."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riata.blocks.spreading import spread
from riata.inference.design import coded_columns
from riata.language import current_language, speaking
from riata.report.names import model_file
from riata.report.results import Finding, Results
from riata.report.wording.verdict import verdict
from riata.selection.methods import selection_names
from riata.study.conclusions.effects import References, named_references, read_references
from riata.study.conclusions.results import conclude_study
from riata.study.learners.base import Learner
from riata.study.learners.registry import learners_named
from riata.study.learners.yardsticks import yardsticks
from riata.study.progress import Progress, TimeLeft
from riata.study.request import Request
from riata.study.rows.table import TableRows
from riata.study.storage.model import Model
from riata.study.storage.output import plain
from riata.study.storage.predictors import Linear
from riata.study.storage.summary import summarize
from riata.study.validation import BASELINE, Mapper, Validation
from riata.study.workflow import Concluded, Workflow
from riata.tables import ReadOptions
from riata.tables.table import Wanted
from riata.targets import Target


@dataclass(frozen=True, repr=False, eq=False)
class Study(Concluded):
    """What `analyze` returns. Print it for the verdict; a notebook shows the comparison of the models too.

    Attributes
    ----------
    results : riata.report.results.Results
        Everything that the report shows.
    model : Model
        The best model, fitted on all rows, as `load` would return it.
    linear_models : dict of Model
        Each linear or additive model by name, fitted on all rows.
    left_out : dict
        The columns that no model saw, each with its role or "excluded".
    lang : {"en", "zh"}
        The language of its sentences.
    best : str
        The name of the best model.
    scores : DataFrame
        The cross-validated metrics, models × metrics.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_iris
    >>> table = load_iris(as_frame=True).frame
    >>> study = riata.analyze(table, "target", task="multiclass", models="ridge", repeats=1)
    >>> study.best, study.scores.index.tolist()
    ('ridge', ['ridge', 'baseline'])
    >>> study.predict(table.iloc[[0, 149]]).tolist()
    [0, 2]
    """

    kind = "study"

    results: Results
    model: Model
    linear_models: dict[str, Model]
    left_out: dict[str, str]
    lang: str = "en"

    @property
    def best(self) -> str:
        return self.results.best

    @property
    def scores(self) -> pd.DataFrame:
        """The cross-validated metrics: models × metrics. Their intervals are in `to_dict()`."""
        models = self.results.scored
        rows = {model.name: {name: e.estimate for name, e in model.validated.metrics.items()} for model in models}
        return pd.DataFrame.from_dict(rows, orient="index")

    def predict(self, table: Any, **reading: Any) -> Any:
        """The best model's class, number or risk for each row. `reading` takes the options of `ReadOptions`."""
        return self.model.predict(table, **reading)

    def predict_survival(self, table: Any, times: Any = None, **reading: Any) -> np.ndarray:
        """In a survival study, the best model's chances of no event: rows × `times`, by default the horizons."""
        return self.model.predict_survival(table, times, **reading)

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        with speaking(self.lang):
            return dict(plain(summarize(self.results, self.left_out)))

    def write(self, folder: Path) -> None:
        from riata.report.study import write_report

        write_report(self.results, folder)
        self.model.save(folder / "model.riata")
        for name, model in self.linear_models.items():
            model.save(folder / model_file(name))

    def save(self, folder: str | os.PathLike[str] = "riata-report", lang: str | None = None) -> Path:
        """Write the report, results.json and the models, all or nothing. Return the folder."""
        with speaking(lang or self.lang):
            return Concluded.save(replace(self, lang=lang or self.lang), folder)

    def __repr__(self) -> str:
        with speaking(self.lang):
            found = verdict(self.results)
        return "\n".join([*found.brief, *found.cautions])

    def _repr_html_(self) -> str:
        from riata.report.study import notebook_view

        with speaking(self.lang):
            return notebook_view(self.results)


@dataclass(frozen=True)
class Analysis(Workflow[TableRows, Study]):
    models: Sequence[str] | str | None = None
    select: str | None = None
    alphas: Sequence[float] = ()
    compare: Any = None
    reference: References = None

    def read(self, request: Request, progress: Progress) -> TableRows:
        rows = TableRows.read(request)
        if codes := coded_columns(rows.X, named_references(rows, self.reference)):
            options = replace(request.options, categorical=[*request.options.categorical, *codes])
            rows = TableRows.read(replace(request, options=options))
        read_references(rows, self.reference)  # a mistake should not wait for the models
        return rows

    def learners(self, target: Target) -> Sequence[Learner]:
        own = learners_named(target, self.models, self.alphas, self.select)
        return [*own, *yardsticks(target, self.compare, [BASELINE, *(learner.name for learner in own)])]

    def conclude(self, validation: Validation[TableRows], findings: list[Finding]) -> Study:
        select, references = selection_names(self.select or "lasso"), read_references(validation.rows, self.reference)
        results = conclude_study(validation, findings, "+".join(select), references)
        linear = {
            name: validation.model(name)
            for name in validation.names
            if isinstance(validation.fits[name].predictor, Linear)
        }
        return Study(results, validation.model(results.best), linear, validation.rows.left_out, current_language())


def analyze(
    table: Any,
    target: str | int,
    *,
    task: str | None = None,
    positive: object = None,
    duration: str | int | None = None,
    entry: str | int | None = None,
    horizon: Sequence[float] | float | None = None,
    exposure: str | int | None = None,
    threshold: float | str | None = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    group: str | int | None = None,
    time: str | int | None = None,
    weight: str | int | None = None,
    frequency: str | int | None = None,
    models: Sequence[str] | str | None = None,
    select: str | None = None,
    reference: References = None,
    alphas: Sequence[float] | float = (),
    compare: Any = None,
    test_size: float | None = None,
    test: Any = None,
    repeats: int | None = None,
    seed: int = 0,
    lang: str | None = None,
    progress: Progress | None = None,
    mapper: Mapper = spread,
    **reading: Any,
) -> Study:
    """Find which columns predict `target` and how well, by repeated nested cross-validation.

    The best model is that of least held-out log loss, RMSE, deviance or integrated Brier score. Its scores are
    corrected for having been chosen (Tsamardinos, Greasidou and Borboudakis, 2018), and their intervals allow for
    the overlap of the folds (Nadeau and Bengio, 2003).

    Parameters
    ----------
    table : path or data frame
        A file, or a pandas or Polars frame. Its columns are named below, or counted from 1.
    target : str or int
        The column to predict.
    task : {"binary", "multiclass", "regression", "count", "survival"}, optional
        By default, found from the target.
    positive : label, optional
        The class to detect, of two; or the code of a survival study's event.
    duration : column, optional
        The follow-up time. `target` is then the event. By default, a column whose name means follow-up is taken if
        the target is a status.
    entry : column, optional
        The time at which each row came under observation, if that is not 0.
    horizon : float or list of float, optional
        The times at which survival is scored and predicted. By default, round numbers within the follow-up.
    exposure : column, optional
        The time or population at risk. `target` is then a count, in proportion to it.
    threshold : float or str, optional
        The cut-off of two classes: a probability, "youden", "sensitivity=0.9" or "specificity=0.9". It is chosen
        inside the folds, and saved with the model. By default, 0.5.
    exclude, keep : column or list of columns, optional
        Columns to leave out, and columns to force into every model.
    group : column, optional
        Names subjects, whose rows stay in one fold. By default an id that repeats is taken; "none" guesses nothing.
    time : column, optional
        Dates or numbers. Each fold is then predicted from earlier rows only. By default a date along which the
        target drifts is taken; "none" guesses nothing.
    weight : column, optional
        Row weights, for fitting and for scoring.
    frequency : column, optional
        How many cases each row stands for. The folds then split the cases.
    models : list of str, optional
        Any of unpenalized, ridge, lasso, elastic_net, lasso_refit, additive, forest, lasso_forest and, for a number,
        residual_forest; by default, all.
    select : str, optional
        What picks the columns of `lasso_refit` and `lasso_forest`: a method of `riata.selection.METHODS`, "vote" for
        the majority of `riata select`, or an intersection such as "lasso_1se+forest". By default "lasso_1se" and
        "lasso" respectively.
    reference : dict, str or list of str, optional
        The levels that effects are compared with, as {"sex": "female"} or "sex=female". The target's is the class that
        the odds are against. A column of up to 20 whole numbers that is named here is read as a category.
    alphas : float or list of float, optional
        Each adds `lasso_forest@A`, a forest on the columns of a squared-loss lasso with that penalty.
    compare : "boosting", estimator, or list or dict of them, optional
        Yardsticks, which are scored on the same folds but are never the best and are not saved. "boosting" is
        scikit-learn's histogram boosting, tuned inside the folds. Any other scikit-learn estimator is cloned, and gets
        an array with dummies for categories and no missing values. A dict gives their names.
    test_size : float, optional
        Also fit on the other rows, and score this share.
    test : path or data frame, optional
        Or also score this separate table.
    repeats : int, optional
        Of the 5-fold cross-validation; by default 5, and fewer for large tables.
    seed : int, default=0
        The same seed gives the same results, on any number of threads.
    lang : {"en", "zh"}, optional
        For the report.
    progress : callable, optional
        Called with the stage, the steps done and their total. By default, a study that will take minutes prints the
        time left on standard error.
    mapper : callable, optional
        Runs the outer folds; by default on the current `distributed.Client`, or else on threads.
    **reading
        The options of `riata.tables.ReadOptions`, such as `sheet`, `sep`, `transpose` and `below_limit`.

    Returns
    -------
    Study

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> study = riata.analyze(load_diabetes(as_frame=True).frame, "target", models="lasso", repeats=1)
    >>> sorted(study.results.key_columns[:2])
    ['bmi', 's5']
    >>> round(study.results.headline["r2"].estimate, 1)
    0.5
    """
    with speaking(lang or current_language()):
        request = Request(
            table,
            target,
            ReadOptions(**reading),
            task=task,
            positive=positive,
            exclude=exclude,
            keep=keep,
            group=group,
            time=time,
            weight=weight,
            frequency=frequency,
            test_size=test_size,
            test=test,
            repeats=repeats,
            seed=seed,
            duration=duration,
            entry=entry,
            exposure=exposure,
            threshold=threshold,
            horizons=() if horizon is None else np.atleast_1d(horizon).tolist(),
        )
        return Analysis(models, select, np.atleast_1d(alphas).tolist(), compare, reference).run(
            request, progress or TimeLeft(), mapper
        )
