"""The options with which commands read a table. `@with_options` gives a command all of them as `options`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riata.cli.sharing import shared

if TYPE_CHECKING:
    from riata.tables import ReadOptions

_PANEL, _SURVIVAL = "Reading the file", "Survival"


def _option(name: str, metavar: str, help: str, panel: str | None = _PANEL) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A table: CSV, TSV or other text, Excel, Parquet, SPSS, Stata, SAS or ARFF."),
]
Files = Annotated[
    Path, typer.Argument(metavar="FILE_OR_FOLDER", help="A table of any size, or a folder of CSV or Parquet files.")
]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook, by name or position.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "The text encoding, such as utf-8, gbk or big5.")]
Sep = Annotated[str | None, _option("--sep", "CHAR", "The separator: a character, or tab or space.")]
Decimal = Annotated[str | None, _option("--decimal", "CHAR", "The decimal mark: a point or a comma.")]
Header = Annotated[int | None, _option("--header", "LINE", "The line with the column names; 0 if there is none.")]
DateOrder = Annotated[str | None, _option("--date-order", "dmy|mdy", "How to read dates such as 01/02/2024.")]
Na = Annotated[
    list[str] | None,
    _option("--na", "TEXT", 'One more spelling of a missing value; repeatable. --na "" keeps NA as a label.'),
]
Categorical = Annotated[
    list[str] | None, _option("--categorical", "COLUMN", "Read this column as labels, not numbers; repeatable.")
]
Numeric = Annotated[
    list[str] | None,
    _option("--numeric", "COLUMN", "Read this column as numbers, not labels, ids or missing codes; repeatable."),
]
Transpose = Annotated[
    bool,
    typer.Option("--transpose", help="The table has a variable in each row, such as a gene.", rich_help_panel=_PANEL),
]
BelowLimit = Annotated[str | None, _option("--below-limit", "half|limit|zero", "Read <0.01 as 0.005, as 0.01 or as 0.")]
Task = Annotated[
    str | None,
    _option(
        "--task",
        "TASK",
        "binary, multiclass, classification, regression, count or survival. By default, guessed.",
        None,
    ),
]
Positive = Annotated[
    str | None, _option("--positive", "LABEL", "The class to detect, of two; or the code of the event.", None)
]
Duration = Annotated[
    str | None, _option("--duration", "COLUMN", "The follow-up time; --target is then the event.", _SURVIVAL)
]
Entry = Annotated[
    str | None, _option("--entry", "COLUMN", "The time at which a row came under observation.", _SURVIVAL)
]
Horizon = Annotated[
    list[float] | None, _option("--horizon", "T", "A time at which to read the survival curves; repeatable.", _SURVIVAL)
]
Exclude = Annotated[
    list[str] | None,
    _option("--exclude", "COLUMN", "Leave out a column, a list (a,b) or a range of positions (1-5); repeatable.", None),
]


@contextmanager
def _read_options(
    sheet: Sheet = None,
    encoding: Encoding = None,
    sep: Sep = None,
    decimal: Decimal = None,
    header: Header = None,
    date_order: DateOrder = None,
    na: Na = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    transpose: Transpose = False,
    below_limit: BelowLimit = None,
) -> Iterator["ReadOptions"]:
    from riata.tables import ReadOptions

    yield ReadOptions(
        sheet,
        encoding,
        sep,
        decimal,
        header,
        date_order,
        na or (),
        categorical or (),
        numeric or (),
        transpose,
        below_limit,
    )


with_options = shared("options", _read_options)
# For new rows, whose kinds of column a saved model already knows.
with_layout_options = shared("options", _read_options, without=("categorical", "numeric"))
