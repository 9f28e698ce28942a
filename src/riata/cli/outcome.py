"""The options that belong to one kind of target."""

from typing import Annotated

import typer

Exposure = Annotated[
    str | None,
    typer.Option("--exposure", metavar="COLUMN", help="The time or population at risk; --target is then a count."),
]
