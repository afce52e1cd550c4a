"""Reads the tables and timelines that `ecsm-bench studies` prints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# By heading. Of two columns with one heading, the first.
Row = dict[str, str]

FIGURE = re.compile(r"~?[\d.]+")
TIMELINE = re.compile(r"^    (\S+), (.+): ([\d.]+) us\n((?:    \d .*\n)+)", re.MULTILINE)


def value(cell: str) -> float:
    return float(cell.removeprefix("~"))


def modelled(cell: str) -> bool:
    return cell.startswith("~")


@dataclass(frozen=True)
class Timeline:
    curve: str
    name: str
    micros: float
    threads: list[str]  # A letter for each step of time.


def median(cells: Sequence[str]) -> str:
    """Of one cell in several runs. A cell of text is taken from the first run."""
    if not all(FIGURE.fullmatch(cell) for cell in cells):
        return cells[0]
    return sorted(cells, key=value)[len(cells) // 2]


def read_table(text: str, title: str) -> list[Row]:
    found = re.search(rf"^{re.escape(title)}.*\n(?:.+\n)*\n((?:\|.*\n)+)", text, re.MULTILINE)
    if not found:
        return []
    heading, _rule, *lines = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in found[1].splitlines()
    )
    rows: list[Row] = []
    for cells in lines:
        rows.append({})
        for name, cell in zip(heading, cells, strict=True):
            rows[-1].setdefault(name, cell)
    return rows


class Output:
    """Of one or more runs on the same machine, each of some or all of the studies."""

    def __init__(self, runs: Sequence[str]) -> None:
        self._runs = runs

    def table(self, title: str) -> list[Row]:
        """The first table whose title begins so, with each figure's median over the runs."""
        tables = [table for text in self._runs if (table := read_table(text, title))]
        if not tables:
            raise ValueError(f"no run has the table '{title}'; give all five studies")
        return [
            {name: median([row[name] for row in rows]) for name in rows[0]}
            for rows in zip(*tables, strict=True)
        ]

    def timelines(self) -> list[Timeline]:
        """Those of the first run that has any."""
        for text in self._runs:
            if found := TIMELINE.findall(text):
                return [
                    Timeline(curve, name, float(micros), [row[6:] for row in threads.splitlines()])
                    for curve, name, micros, threads in found
                ]
        raise ValueError("no run has Robert's timelines; they need two CPUs")
