"""`riata diagnose`, and the classic case of `riata demo --collinear`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from riata.cli import reading
from riata.cli.cluster import Scheduler, connected
from riata.cli.terminal import DEFAULT_FOLDER, Out, Seed, Terminal, with_terminal
from riata.language import tr

if TYPE_CHECKING:
    from riata.report.diagnosis import TableDiagnosis
    from riata.tables import ReadOptions

Target = Annotated[
    str | None,
    typer.Option("--target", metavar="COLUMN", help="The column to predict. Adds least squares beside ridge."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option("--keep", metavar="COLUMN", help="Use a column that would be left out, such as an id; repeatable."),
]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help="Hold out together the rows that share a value of this column."),
]


@with_terminal
@reading.with_options
def diagnose(
    file: reading.Files,
    target: Target = None,
    out: Out = DEFAULT_FOLDER,
    exclude: reading.Exclude = None,
    keep: Keep = None,
    group: Group = None,
    task: reading.Task = None,
    duration: reading.Duration = None,
    entry: reading.Entry = None,
    positive: reading.Positive = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    *,
    terminal: Terminal,
    options: "ReadOptions",
) -> None:
    """Find the columns that repeat each other, and say what to do about them.

    \b
    Examples:
      riata diagnose buildings.xlsx --exclude heating,cooling
      riata diagnose diabetes.csv --target progression
      riata diagnose trips/ --scheduler tcp://head:8786
    """
    with connected(scheduler), terminal.progress() as progress:
        from riata.study.diagnosis import KIND, diagnose_files
        from riata.study.storage.output import folder_for

        folder_for(out, KIND)
        found = diagnose_files(
            file,
            target,
            options,
            task=task,
            positive=positive,
            exclude=exclude,
            keep=keep,
            group=group,
            duration=duration,
            entry=entry,
            seed=seed,
            progress=progress,
        )
    _deliver(found, out, terminal)


def collinear_demo(out: Path, seed: int, terminal: Terminal) -> None:
    """Least squares beside ridge, on simulated rows whose second column is nearly the first."""
    from riata.study.diagnosis import classic_case

    _deliver(classic_case(seed), out, terminal)


def _deliver(found: "TableDiagnosis", out: Path, terminal: Terminal) -> None:
    from riata.study.diagnosis import as_dict, save

    folder = save(found, out)
    for line in [*found.notes, "", found.diagnosis, ""]:
        terminal.say(line)
    terminal.say(tr("Report: {path}", path=folder / "report.html"), bold=True)
    terminal.json(as_dict(found))
