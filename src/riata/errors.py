"""What riata raises when the input, not the program, is at fault."""

from riata.language import Message


class InputError(ValueError):
    """Bad input. The text says where the fault is and what to do; commands print it without a traceback.

    It is a `ValueError`.

    Parameters
    ----------
    message : str
        What is wrong, and what to do about it.

    Attributes
    ----------
    args : tuple
        The message alone. `str(error)` gives its text.

    Examples
    --------
    >>> import riata
    >>> try:
    ...     riata.load("nowhere.riata")
    ... except riata.InputError as error:
    ...     print(error)
    There is no model at nowhere.riata.
    """

    def __init__(self, message: Message | str) -> None:
        super().__init__(message)
