"""`riata select`: which columns to keep, by several methods side by side."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from riata.cli import reading
from riata.cli.analyze import Frequency, Group, Time, Weight
from riata.cli.cluster import Scheduler, connected
from riata.cli.outcome import Exposure
from riata.cli.terminal import DEFAULT_FOLDER, Out, Seed, Terminal, with_terminal
from riata.language import tr

if TYPE_CHECKING:
    from riata.tables import ReadOptions


class Model(StrEnum):
    ridge = "ridge"
    forest = "forest"


_METHODS_HELP = (
    "A method, a list (a,b) or all; repeatable. By default: lasso, elastic_net, stability, forest, forward, filter and "
    "mrmr. Also: lasso_1se, backward, recursive, correlation, mutual_info, auc and vif."
)


@with_terminal
@reading.with_options
def select(
    file: reading.File,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict, by name or position.")],
    method: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_METHODS_HELP)] = None,
    count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep N columns. Stability and forest choose their own.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Keep this column in every selection; repeatable.")
    ] = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    frequency: Frequency = None,
    model: Annotated[Model, typer.Option(help="The model that is scored on the kept columns.")] = Model.ridge,
    repeats: Annotated[
        int | None,
        typer.Option(min=1, max=100, metavar="N", help="Of 5-fold validation. 5, or fewer for large tables."),
    ] = None,
    out: Out = DEFAULT_FOLDER,
    exclude: reading.Exclude = None,
    task: reading.Task = None,
    duration: reading.Duration = None,
    entry: reading.Entry = None,
    horizon: reading.Horizon = None,
    exposure: Exposure = None,
    positive: reading.Positive = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    *,
    terminal: Terminal,
    options: "ReadOptions",
) -> None:
    """Compare ways of choosing columns, and write the reduced table.

    Each method is scored on held-out rows, with its selection repeated inside every fold.

    \b
    Examples:
      riata select patients.csv --target outcome
      riata select genes.csv --target class --method stability
      riata select houses.xlsx --target price --method lasso,forward --count 10
      riata select sales.csv --target price --time date --weight units
    """
    from riata.runtime.processes import worker_processes

    with connected(scheduler), worker_processes("riata.study.selecting"):
        from riata.report.names import REDUCED_FILE
        from riata.report.selection import headline, summary_lines, verdict
        from riata.study.request import Request
        from riata.study.selecting import Selecting, read_methods
        from riata.study.storage.output import folder_for

        methods = read_methods(method)
        folder_for(out, "selection")
        request = Request(
            file,
            target,
            options,
            task,
            positive,
            exclude,
            keep,
            group,
            time,
            weight,
            frequency,
            repeats=repeats,
            seed=seed,
            duration=duration,
            entry=entry,
            horizons=horizon or (),
            exposure=exposure,
        )
        with terminal.progress() as progress:
            selection = Selecting(methods, count, model.value).run(request, progress)
            progress(tr("Writing the report"), 0, 1)
            out = selection.save(out)

        comparison = selection.report.comparison
        for note in selection.report.notes:
            terminal.say(note)
        if comparison.target.positive is not None:
            terminal.say(comparison.target.positive_note())
        terminal.say()
        for line in summary_lines(comparison):
            terminal.say(line)
        terminal.say()
        terminal.say(headline(comparison), bold=True)
        for sentence in verdict(comparison):
            terminal.say(sentence)
        for warning in selection.report.warnings:
            terminal.say(tr("Caution: {text}", text=warning))
        terminal.say()
        terminal.say(tr("Report: {path}", path=out / "report.html"))
        terminal.say(tr("Reduced table: {path}", path=out / REDUCED_FILE))
        terminal.json(selection.to_dict())
