"""What the user may say about a file. Whatever is left unsaid is found from the file."""

from collections.abc import Sequence
from dataclasses import dataclass

from riata.errors import InputError
from riata.language import Message

BELOW_LIMIT = {"half": 0.5, "limit": 1.0, "zero": 0.0}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """What is not to be guessed about a file. Columns are given by name, or by position from 1.

    Parameters
    ----------
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    encoding : str, optional
        A text encoding, such as "gbk".
    sep : str, optional
        One character, or "comma", "semicolon", "tab", "pipe" or "space" (any run of blanks).
    decimal : {".", ","}, optional
        The decimal mark.
    header : int, optional
        The line that holds the column names, from 1; 0 if there is none.
    date_order : {"dmy", "mdy"}, optional
        How to read dates such as 01/02/2024.
    na : list of str
        More spellings of a missing value. With "" among them, the usual ones, such as NA, are labels in text columns.
    categorical, numeric : list of str or int
        Columns to read as categories or as numbers, and to use, whatever they look like. A numeric one keeps values
        such as 9999, which may otherwise be taken for missing.
    transpose : bool, default False
        Whether the table lies on its side, with a variable in each row and the names in its first column.
    below_limit : {"half", "limit", "zero"}, optional
        How to read a limit of detection: `<0.01` as 0.005, 0.01 or 0. `>100` is then 100.

    Examples
    --------
    >>> from riata.tables import ReadOptions, read_table
    >>> table = read_table({"site": [1, 2, 1], "dose": [5, 0, 7]}, ReadOptions(categorical=["site"], na=["0"]))
    >>> table.columns["site"].levels, table.frame["dose"].tolist()
    (('1', '2'), [5.0, nan, 7.0])
    """

    sheet: str | int | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    header: int | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    categorical: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    transpose: bool = False
    below_limit: str | None = None

    def __post_init__(self) -> None:
        for name in ("na", "categorical", "numeric"):
            object.__setattr__(self, name, tuple(map(str, as_list(getattr(self, name)))))
        if self.sep is not None:
            sep = _SEPARATORS.get(self.sep.lower(), self.sep)
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
                raise InputError(Message("--sep takes one character, or comma, semicolon, tab, pipe or space."))
            object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise InputError(Message('--decimal takes "." or ",".'))
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(Message("--date-order takes dmy or mdy."))
        if self.below_limit not in (None, *BELOW_LIMIT):
            raise InputError(Message("--below-limit takes half, limit or zero."))
        if self.header is not None and self.header < 0:
            raise InputError(Message("--header takes the number of the line with the column names, or 0 for none."))
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                Message('There is no encoding "{name}". Try utf-8, gbk, utf-16 or windows-1252.', name=self.encoding)
            ) from None


def as_list(values: Sequence[str | int] | str | int | None) -> list[str | int]:
    """Let one name stand for a list of one."""
    if values is None:
        return []
    return [values] if isinstance(values, str | int | float) else list(values)
