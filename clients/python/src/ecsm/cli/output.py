"""Prints results, as text or as JSON."""

import json
from collections.abc import Iterable

import click

from ecsm.cli.options import setting


def printable(text: str) -> str:
    """Keeps text from a server or a file name to one line, with no terminal controls."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(fields: object, text: str | None) -> None:
    """Prints `fields` under --json, and otherwise `text` if there is any."""
    if setting("json"):
        click.echo(json.dumps(fields))
    elif text is not None:
        click.echo(text.rstrip("\n"))


def table(rows: Iterable[Iterable[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
