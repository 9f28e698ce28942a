"""`riata fit`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from riata.cli import reading
from riata.cli.analyze import Frequency, Group, Target, Time, Weight
from riata.cli.cluster import Scheduler, connected
from riata.cli.diagnose import Keep
from riata.cli.outcome import Exposure, Threshold
from riata.cli.terminal import DEFAULT_FOLDER, Out, Seed, Terminal, with_terminal
from riata.language import tr

if TYPE_CHECKING:
    from riata.tables import ReadOptions


class Model(StrEnum):
    ridge = "ridge"
    lasso = "lasso"
    elastic_net = "elastic_net"
    forest = "forest"


class Family(StrEnum):
    auto = "auto"
    poisson = "poisson"


@with_terminal
@reading.with_options
def fit(
    file: reading.Files,
    target: Target,
    model: Annotated[
        Model,
        typer.Option(help="A linear model's penalty is chosen by cross-validation. For additive, use riata analyze."),
    ] = Model.lasso,
    out: Out = DEFAULT_FOLDER,
    scheduler: Scheduler = None,
    family: Annotated[Family, typer.Option(help="poisson is the same as --task count.")] = Family.auto,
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
    seed: Seed = 0,
    *,
    options: "ReadOptions",
    terminal: Terminal,
) -> None:
    """Fit one model to a table of any size.

    Reads CSV and Parquet a batch of rows at a time, and writes the model, its scores and a short report.

    \b
    Examples:
      riata fit trips.parquet --target fare --model lasso
      riata fit claims/ --target claims --exposure years --model ridge
      riata fit /shared/visits --target relapse --model forest --scheduler tcp://head:8786
    """
    from riata.report.fit import cancelling, headline, scoring, tiles
    from riata.report.names import listing
    from riata.report.wording.cutoffs import at_cutoff
    from riata.study.request import Request
    from riata.study.single_fit import Fitting
    from riata.study.storage.output import folder_for

    folder_for(out, "fit")
    with connected(scheduler), terminal.progress() as progress:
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
            seed=seed,
            duration=duration,
            entry=entry,
            horizons=horizon or (),
            exposure=exposure,
            threshold=threshold,
        )
        fitted = Fitting(model.value, family == Family.poisson).run(request, progress)
        progress(tr("Writing the report"), 0, 1)
        out = fitted.save(out)

    report = fitted.report
    positive = report.target.positive if report.target.classes else None
    terminal.introduce(report.target.name, report.rows, len(report.features), positive)
    remarks = [item.message for item in report.findings if not item.warning and item.kind != "other_design"]
    horizons = [report.target.score_note()] if report.target.horizons else []
    for note in [*report.notes, *remarks, *horizons, ""]:
        terminal.say(note)
    terminal.say(headline(report), bold=True)
    for name, value, interval in tiles(report):
        terminal.say(f"  {name}: {value} ({interval})")
    if (kind := report.target).rule and kind.cutoff is not None:
        terminal.say(at_cutoff(kind.rule, kind.cutoff, report.choice.metrics, kind.classes))
    if report.choice.beats_baseline and report.selected:
        terminal.say(tr("The model leans most on {names}.", names=listing(report.selected[:5])))
    cautions = [tr("Caution: {text}", text=finding.message) for finding in report.findings if finding.warning]
    for line in [*cancelling(report), *scoring(report), *cautions, ""]:
        terminal.say(line)
    terminal.say(tr("The report is in {path}", path=str(out / "report.html")), bold=True)
    terminal.json(fitted.to_dict())
