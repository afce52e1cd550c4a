"""How a goal is measured.

Contenders take turns in short rounds, and a ratio is the median of the rounds' ratios, so that a
host whose speed drifts favours none of them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from statistics import median
from typing import Any

from server.tests.harness.ecsmd import Server

from .drivers import Json, native


@dataclass(frozen=True)
class Goal:
    """A figure. One with neither bound is only reported."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def verdict(self) -> str:
        if not self.target:
            return ""
        low_enough = self.at_most is None or self.value <= self.at_most
        high_enough = self.at_least is None or self.value >= self.at_least
        return "met" if low_enough and high_enough else "MISSED"

    @property
    def measured(self) -> str:
        return (f"{self.value:.3g}" if abs(self.value) < 100 else f"{self.value:,.0f}") + self.unit

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:g}{self.unit}"
        return "" if self.at_most is None else f"at most {self.at_most:g}{self.unit}"


class Rounds:
    """Calls `run` with each contender's name, `count` times over, and keeps the reports.

    A figure is named by its path in a report, such as "rate" or "latency_micros.p50".
    """

    def __init__(self, names: Iterable[str], run: Callable[[str], Json], count: int = 5) -> None:
        order = list(names)
        self.reports: dict[str, list[Json]] = {name: [] for name in order}
        for _ in range(count):
            for name in order:
                self.reports[name].append(run(name))
            order.append(order.pop(0))

    def figures(self, name: str, figure: str) -> list[float]:
        reports: list[Any] = self.reports[name]
        return [float(reduce(getitem, figure.split("."), report)) for report in reports]

    def ratio(self, above: str, below: str, figure: str = "rate") -> float:
        pairs = zip(self.figures(above, figure), self.figures(below, figure), strict=True)
        return median(top / bottom for top, bottom in pairs)

    def goal(
        self,
        title: str,
        above: str,
        *below: str,
        figure: str = "rate",
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> Goal:
        """The ratio of `above` to whichever of `below` suits the goal least."""
        worst = max if at_least is None else min
        value = worst(self.ratio(above, name, figure) for name in below)
        unit = " µs" if "micros" in figure else "/s"
        medians = (
            f"{name} {Goal(name, median(self.figures(name, figure)), unit).measured}"
            for name in self.reports
            if name in (above, *below)
        )
        return Goal(title, value, "x", at_least, at_most, ", ".join(medians))


def server_rate(server: Server, seconds: float, load: Json) -> Json:
    """Operations for each CPU second of the whole server."""
    before = server.cpu_seconds()
    run = native(server, seconds, warmup=0, **load)
    return {"rate": run["succeeded"] / (server.cpu_seconds() - before)}
