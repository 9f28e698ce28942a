"""`riata predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from riata.cli import reading
from riata.cli.cluster import Scheduler, connected
from riata.cli.terminal import Terminal, with_terminal
from riata.errors import InputError
from riata.language import Message, tr

if TYPE_CHECKING:
    from riata.tables import ReadOptions

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.riata, or the folder that holds one.")]
OutFile = Annotated[
    Path, typer.Option("--out", metavar="FILE", help="The CSV file to write. It may replace only earlier predictions.")
]
Explain = Annotated[
    bool, typer.Option("--explain", help="Add the three columns that move each row's prediction most, and by how much.")
]


@with_terminal
@reading.with_layout_options
def predict(
    model: ModelFile,
    file: reading.Files,
    out: OutFile,
    horizon: reading.Horizon = None,
    explain: Explain = False,
    scheduler: Scheduler = None,
    *,
    options: "ReadOptions",
    terminal: Terminal,
) -> None:
    """Apply a saved model to new rows.

    Writes one row for each input row, in order: the prediction and, for classes, each one's probability. A survival
    model writes a risk, and the chance of no event by each horizon. Columns are matched by name. Missing cells and
    labels that the model has not seen are fine.

    \b
    Examples:
      riata predict riata-report/model.riata new.csv --out predictions.csv
      riata predict riata-report new.xlsx --sheet 2025 --explain --out predictions.csv
    """
    from riata.study.explaining import reasons_note
    from riata.study.predicting import check_destination, label_of, model_file, write_predictions
    from riata.study.storage.model import load

    if _looks_like_model(file) and not _looks_like_model(model):
        raise InputError(Message("Name the model first, and then the table: riata predict MODEL FILE --out FILE."))
    check_destination(out, model, file)
    model, others = model_file(model)
    with connected(scheduler), terminal.progress() as progress:
        saved = load(model).at_horizons(horizon) if horizon else load(model)
        progress(tr("Predicting"), 0, 1)
        legend = [reasons_note(saved)] if explain else []
        rows, notes = write_predictions(saved, file, out, options, progress, explain)
    label, notes = label_of(saved), [*others, *saved.target.cutoff_notes(), *notes, *legend]
    terminal.say(tr("Model: {name}, for {target}, from {path}", name=label, target=saved.target.name, path=str(model)))
    for note in notes:
        terminal.say(note)
    terminal.say(tr("Rows predicted: {count:,}. They are in {path}", count=rows, path=str(out)), bold=True)
    used = {"model": saved.name, "model_label": label, "model_file": str(model)}
    terminal.json({"rows": rows, "out": str(out), **used, "notes": notes})


def _looks_like_model(path: Path) -> bool:
    return path.suffix == ".riata" or (path / "model.riata").is_file()
