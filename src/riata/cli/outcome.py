"""The options that belong to one kind of target."""

from typing import Annotated

import typer

Exposure = Annotated[
    str | None,
    typer.Option("--exposure", metavar="COLUMN", help="The time or population at risk; --target is then a count."),
]
Threshold = Annotated[
    str | None,
    typer.Option(
        "--threshold",
        metavar="RULE",
        help="The cut-off of two classes: 0.2, youden, sensitivity=0.9 or specificity=0.9.",
    ),
]
