"""The `riata` command. Each subcommand imports what it needs when it runs, so that --help answers at once."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from riata import __version__
from riata.cli.analyze import analyze, demo
from riata.cli.diagnose import diagnose
from riata.cli.fit import fit
from riata.cli.predict import predict
from riata.cli.select import select

app = typer.Typer(
    name="riata",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 100},
)
for command in (demo, analyze, diagnose, select, fit, predict):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"riata {__version__}")
        raise typer.Exit


@app.callback()
def riata(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find which of many correlated columns matter, and how well they predict.

    \b
    Examples:
      riata demo
      riata analyze patients.csv --target outcome
      riata predict riata-report/model.riata new.csv --out predictions.csv

    Exit codes: 0 done, 1 the system failed, 2 bad input, 130 interrupted.
    """


def main() -> None:
    # Being told to stop is like Ctrl-C: unfinished output is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A terminal that cannot show a column's name must not cost the user a finished study.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # On its way out Python would search all that the libraries built for garbage, which is a fifth of a short run.
    atexit.register(gc.freeze)
    # On its way in it would too, each time that they had grown by a quarter. Young objects are still collected.
    gc.set_threshold(2_000, 10, 1_000)
    # On Windows, Typer would take the column name "dose*" or "~age" for a pattern of file names.
    app(prog_name="riata", windows_expand_args=False)
