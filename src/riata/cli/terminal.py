"""What all commands share: their common options, messages, progress bars and exit codes.

@with_terminal
def command(terminal: Terminal) -> None:
    with terminal.progress() as progress:
        result = work(progress=progress)
    terminal.say(tr("..."))
    terminal.json(result.to_dict())
"""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from riata.cli.sharing import shared
from riata.errors import InputError
from riata.language import speaking, tr

SYSTEM_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
DEFAULT_FOLDER = Path("riata-report")


class Language(StrEnum):
    en = "en"
    zh = "zh"


Lang = Annotated[Language, typer.Option("--lang", help="Language of the report and messages: English or Chinese.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only errors.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else, on standard output.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the report.")]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same results.")]


def printable(text: object) -> str:
    """Text from a table must not move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


@dataclass(frozen=True)
class Terminal:
    quiet: bool
    as_json: bool

    def say(self, text: object = "", bold: bool = False) -> None:
        """Print a result for people. No markup is read."""
        if not self.quiet and not self.as_json:
            typer.secho(printable(text), bold=bold or None)

    def introduce(self, target: str, rows: int, columns: int, positive: str | None) -> None:
        """Say what was predicted from how much, so that a wrong reading shows at once."""
        counts = {"target": target, "rows": rows, "columns": columns}
        self.say(tr("Target: {target}. Rows: {rows:,}. Columns used: {columns:,}.", **counts))
        if positive is not None:
            self.say(tr("Positive class: {label}. Choose the other with --positive.", label=positive))

    def note(self, text: object) -> None:
        """Print a remark on standard error."""
        if not self.quiet:
            typer.echo(printable(text), err=True)

    def json(self, value: Any) -> None:
        """Print `value` if --json was given."""
        if self.as_json:
            from riata.study.storage.output import to_json

            typer.echo(to_json(value).encode(), nl=False)

    @contextmanager
    def progress(self) -> Iterator[Callable[[str, int, int], None]]:
        """Show a bar that `progress(stage, done, total)` moves, or lines in a log, and say if kernels are compiled."""
        from rich.console import Console
        from rich.progress import (
            BarColumn,
            Progress,
            TaskProgressColumn,
            TextColumn,
            TimeElapsedColumn,
            TimeRemainingColumn,
        )

        from riata.study.progress import TimeLeft

        console = Console(stderr=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        left = TextColumn(tr("left:")), TimeRemainingColumn()
        hidden = self.quiet or not console.is_terminal
        notice = tr("Compiling for this machine. Only the first run has to wait for this.")
        bar = Progress(
            *columns,
            *left,
            console=console,
            transient=True,
            disable=hidden,
            refresh_per_second=4,
            speed_estimate_period=3600,
        )
        task = bar.add_task(tr("Starting"), total=None)
        lines = TimeLeft(self.note)

        @cache
        def compiling() -> None:
            console.print(notice, markup=False, highlight=False, soft_wrap=True)

        @cache
        def listen() -> None:
            from riata.runtime.compiling import on_compile

            listeners.enter_context(on_compile(compiling))

        def advance(stage: str, done: int, total: int) -> None:
            # Listening must not be what imports Numba: some commands never need it.
            if "numba" in sys.modules and not self.quiet:
                listen()
            if hidden:
                lines(stage, done, total)
            # The bar's clock would stop for good at the end of the first stage.
            bar.update(task, description=stage, completed=done, total=total + 1e-9)

        with bar, ExitStack() as listeners:
            yield advance


@contextmanager
def _open_terminal(lang: Lang = Language.en, quiet: Quiet = False, json: Json = False) -> Iterator[Terminal]:
    """Run a command in its language. Bad input and failures of the system end it with one line and an exit code."""
    terminal = Terminal(quiet, json)
    caution = cache(lambda text: terminal.note(tr("Caution: {text}", text=text)))
    with speaking(str(lang)), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: caution(str(message))
        try:
            yield terminal
        except InputError as error:
            _fail(str(error), BAD_INPUT)
        except BrokenPipeError:
            raise
        except OSError as error:
            _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part), SYSTEM_FAILED)
        except MemoryError:
            _fail(tr("There is not enough memory for this table. Use fewer rows or columns."), SYSTEM_FAILED)
        except KeyboardInterrupt:
            _fail(tr("Interrupted."), INTERRUPTED)


with_terminal = shared("terminal", _open_terminal)


def _fail(text: str, code: int) -> None:
    print(printable(tr("Error: {text}", text=text)).replace("\n", " "), file=sys.stderr)
    raise typer.Exit(code)
