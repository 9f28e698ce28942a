"""Write docs/api.md from the docstrings and the commands' help. Run it after changing either."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, get_args

import typer
from numpydoc.docscrape import NumpyDocString

import riata
from riata.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """\
# API and commands

<!-- Written by tools/api_page.py. Edit the docstrings or the commands' help, and run it. -->

Every name is in `riata`, and `help(riata.NAME)` gives the same text. X is an array, a SciPy sparse matrix, or a pandas
or Polars frame, whose column names carry through to the results. Bad input raises `InputError`, a `ValueError`.

A command's exit code is 0 for success, 1 when the system fails (a full disk, no memory), 2 for bad input and 130 when
interrupted."""
TABLES = ("Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")


def public() -> dict[str, Any]:
    return {name: getattr(riata, name) for name in sorted(riata.__all__, key=str.lower)}


def methods(kind: Any) -> dict[str, Any]:
    """The public methods that riata defines for a class. Those that scikit-learn adds are described there."""
    owners = [base for base in getattr(kind, "__mro__", ()) if base.__module__.startswith("riata")]
    names = sorted({name for base in owners for name in vars(base) if not name.startswith("_")})
    found = {name: getattr(kind, name, None) for name in names}
    return {name: own for name, own in found.items() if inspect.isroutine(own) and own.__module__.startswith("riata")}


def parsed(documented: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(documented) or "")


def parameters(function: Any) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def call(name: str, function: Any) -> str:
    bare = [each.replace(annotation=each.empty) for each in parameters(function)]
    return re.sub(r"<function (\S+) at \w+>", r"\1", f"{name}{inspect.Signature(bare)}")


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in line) + " |" for line in lines)


def summary(documented: Any) -> str:
    return " ".join(parsed(documented)["Summary"])


def entry(name: str, documented: Any) -> Iterator[str]:
    doc = parsed(documented)
    yield f"### {name}"
    yield f"`{call(name, documented)}`" if doc["Parameters"] else ""
    yield summary(documented)
    yield "\n".join(doc["Extended Summary"]).replace("::\n", ":\n")
    for section in filter(doc.get, TABLES):
        rows = [[f"`{item.name}`" if item.name else "", item.type, " ".join(item.desc)] for item in doc[section]]
        yield table([section, "Type", "Meaning"], rows)
    if own := methods(documented):
        yield table(["Methods", "Meaning"], [[f"`{call(key, each)}`", summary(each)] for key, each in own.items()])
    yield "\n".join(doc["Notes"])
    yield re.sub(r"^\.\. ", "", "\n".join(doc["References"]), flags=re.MULTILINE)
    yield "```pycon\n" + "\n".join(doc["Examples"]).strip() + "\n```"


def command_entry(name: str, command: Any) -> Iterator[str]:
    """From the declarations, as Typer's own layout changes with its version."""
    about, _, examples = inspect.cleandoc(command.help).partition("\b\nExamples:\n")
    yield f"### riata {name}"
    yield about
    rows, declared = [], inspect.signature(command.callback).parameters
    for option in command.params:
        default, (kind, info) = declared[option.name].default, get_args(declared[option.name].annotation)
        flags = ", ".join(flag for flag in option.opts if flag.startswith("-"))
        value = "|".join(kind) if isinstance(kind, EnumType) else info.metavar or ""
        shown = "required" if default is inspect.Parameter.empty else "" if default is None or kind is bool else default
        rows.append([f"`{f'{flags} {value}'.strip()}`", str(shown), info.help or ""])
    yield table(["Argument", "Default", "Meaning"], rows)
    yield "```\n" + inspect.cleandoc("\n" + examples) + "\n```"


def render() -> str:
    names, commands = public(), typer.main.get_command(app).commands
    index = [[f"[`riata {name}`](#riata-{name})", own.help.split("\n\n")[0]] for name, own in commands.items()]
    index += [[f"[`{name}`](#{name.lower()})", summary(own)] for name, own in names.items()]
    blocks = [INTRODUCTION, table(["Name", "Purpose"], index), "## Commands"]
    blocks += [block for name, own in commands.items() for block in command_entry(name, own)]
    for title, belongs in (("Functions", inspect.isroutine), ("Classes", inspect.isclass)):
        blocks += [f"## {title}", *(block for name, own in names.items() if belongs(own) for block in entry(name, own))]
    return "\n\n".join(block.strip("\n") for block in blocks if block.strip()) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(render().encode())
