"""`riata analyze` and `riata demo`."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from riata.cli import reading
from riata.cli.cluster import Scheduler, connected
from riata.cli.outcome import Exposure, Threshold
from riata.cli.terminal import DEFAULT_FOLDER, Out, Seed, Terminal, with_terminal
from riata.language import tr

if TYPE_CHECKING:
    from riata.study import Study
    from riata.tables import ReadOptions

Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column to predict, by name or position.")]
Keep = Annotated[
    list[str] | None, typer.Option("--keep", metavar="COLUMN", help="Force a column into every model; repeatable.")
]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help='Keep a subject\'s rows together. Guessed unless "none".'),
]
Time = Annotated[
    str | None, typer.Option("--time", metavar="COLUMN", help='Validate forward in time. Guessed unless "none".')
]
Weight = Annotated[str | None, typer.Option("--weight", metavar="COLUMN", help="Weigh the rows by this column.")]
Frequency = Annotated[
    str | None, typer.Option("--frequency", metavar="COLUMN", help="The number of cases that each row stands for.")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--models",
        metavar="A,B",
        help="Any of unpenalized, ridge, lasso, elastic_net, lasso_refit, additive, forest, lasso_forest and, for a "
        "number, residual_forest. By default, all.",
    ),
]
Select = Annotated[
    str | None,
    typer.Option(
        "--select",
        metavar="METHOD",
        help="How lasso_refit and lasso_forest pick columns: a method of riata select, vote, or A+B for both.",
    ),
]
Reference = Annotated[
    list[str] | None,
    typer.Option("--reference", metavar="COLUMN=LEVEL", help="The level that effects are compared with; repeatable."),
]
Alpha = Annotated[
    list[float] | None,
    typer.Option("--alpha", metavar="A", help="Add a forest on the columns of a lasso with this penalty; repeatable."),
]
Compare = Annotated[
    str | None, typer.Option("--compare", metavar="boosting", help="Also score gradient boosting, as a yardstick.")
]
TestSize = Annotated[
    float | None, typer.Option("--test-size", metavar="SHARE", help="Also score a held-out split, such as 0.3.")
]
Test = Annotated[Path | None, typer.Option("--test", metavar="FILE", help="Also score a separate table.")]
Repeats = Annotated[
    int | None,
    typer.Option("--repeats", metavar="N", help="Repeats of the cross-validation. By default 5, or fewer if large."),
]
Collinear = Annotated[bool, typer.Option("--collinear", help="Show least squares beside ridge on collinear columns.")]


@with_terminal
@reading.with_options
def analyze(
    file: reading.File,
    target: Target,
    out: Out = DEFAULT_FOLDER,
    positive: reading.Positive = None,
    task: reading.Task = None,
    duration: reading.Duration = None,
    entry: reading.Entry = None,
    horizon: reading.Horizon = None,
    exposure: Exposure = None,
    threshold: Threshold = None,
    exclude: reading.Exclude = None,
    keep: Keep = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    frequency: Frequency = None,
    models: Models = None,
    select: Select = None,
    reference: Reference = None,
    alpha: Alpha = None,
    compare: Compare = None,
    test_size: TestSize = None,
    test: Test = None,
    repeats: Repeats = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    *,
    options: "ReadOptions",
    terminal: Terminal,
) -> None:
    """Study which columns predict a target, and how well.

    Compares ridge, lasso, elastic net and random forests by nested cross-validation, and writes a report, its figures
    and tables, and the best model.

    \b
    Examples:
      riata analyze patients.csv --target outcome
      riata analyze visits.xlsx --target relapse --group patient --keep age --lang zh
      riata analyze trial.csv --target died --duration months --horizon 12 --horizon 60
      riata analyze sales.csv --target price --time date --models ridge,forest
      riata analyze 2023.csv --target outcome --test 2024.csv --out validated
    """
    from riata.runtime.processes import worker_processes

    with connected(scheduler), worker_processes("riata.study.analysis"):
        from riata import study

        work = partial(
            study.analyze,
            file,
            target,
            task=task,
            positive=positive,
            duration=duration,
            entry=entry,
            horizon=horizon,
            exposure=exposure,
            threshold=threshold,
            exclude=exclude,
            keep=keep,
            group=group,
            time=time,
            weight=weight,
            frequency=frequency,
            models=models,
            select=select,
            reference=reference,
            alphas=alpha or (),
            compare=compare,
            test_size=test_size,
            test=test,
            repeats=repeats,
            seed=seed,
            **vars(options),
        )
        _run(work, out, terminal)


@with_terminal
def demo(
    out: Out = DEFAULT_FOLDER,
    collinear: Collinear = False,
    seed: Seed = 0,
    *,
    terminal: Terminal,
) -> None:
    """Run a whole study of the Wisconsin breast cancer data.

    \b
    Examples:
      riata demo
      riata demo --lang zh --out demo-zh
      riata demo --collinear
    """
    if collinear:
        from riata.cli.diagnose import collinear_demo

        collinear_demo(out, seed, terminal)
        return
    from riata.runtime.processes import worker_processes

    with worker_processes("riata.study.analysis"):
        from riata.study.demo import run_demo

        _run(partial(run_demo, seed), out, terminal)


def _run(work: Callable[..., "Study"], out: Path, terminal: Terminal) -> None:
    from sklearn.exceptions import ConvergenceWarning

    from riata.study.storage.output import folder_for

    folder_for(out, "study")
    # Each fold would warn of a rare class, which the audit reports once and by name.
    warnings.filterwarnings("ignore", category=UserWarning, module="riata.study.learners")
    warnings.filterwarnings("default", category=ConvergenceWarning)
    with terminal.progress() as progress:
        study = work(progress=progress)
        progress(tr("Writing the report"), 0, 1)
        out = study.save(out)
    _tell(study, terminal)
    terminal.say(tr("The report is in {path}", path=str(out / "report.html")), bold=True)
    if terminal.as_json:
        terminal.json(study.to_dict())


def _tell(study: "Study", terminal: Terminal) -> None:
    from riata.report.wording.verdict import verdict

    results, data = study.results, study.results.data
    terminal.introduce(data.target, data.rows, len(data.columns), data.positive_class if data.classes else None)
    for note in [*data.notes, *(finding.message for finding in data.findings if not finding.warning)]:
        terminal.say(note)
    if data.kind.horizons:
        terminal.say(data.kind.score_note())
    for name, reason in results.skipped.items():
        terminal.say(tr("{model} was skipped. {reason}", model=results.label(name), reason=reason))
    terminal.say()
    found = verdict(results)
    for line in found.brief:
        terminal.say(line, bold=line == found.headline)
    for caution in found.cautions:
        terminal.say(tr("Caution: {text}", text=caution))
    terminal.say()
