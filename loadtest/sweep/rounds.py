"""How a goal is measured.

Contenders take turns in short rounds, and a ratio is the median of the rounds' ratios, so that a
host whose speed drifts favours none of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from .drivers import Json, native
from .server import Server


@dataclass(frozen=True)
class Goal:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        low_enough = self.at_most is None or self.value <= self.at_most
        return low_enough and (self.at_least is None or self.value >= self.at_least)

    @property
    def measured(self) -> str:
        return f"{self.value:.3g}{self.unit}"

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:g}{self.unit}"
        return f"at most {self.at_most:g}{self.unit}"


def take_turns(
    names: Sequence[str], run: Callable[[str], Json], rounds: int = 5
) -> list[dict[str, Json]]:
    turns = [[*names[i % len(names) :], *names[: i % len(names)]] for i in range(rounds)]
    return [{name: run(name) for name in turn} for turn in turns]


def figures_of(
    rounds: list[dict[str, Json]], read: Callable[[Json], float]
) -> list[dict[str, float]]:
    return [{name: read(run) for name, run in one.items()} for one in rounds]


def ratio(figures: list[dict[str, float]], above: str, below: str) -> float:
    return median(one[above] / one[below] for one in figures)


def medians(figures: list[dict[str, float]], unit: str) -> str:
    return ", ".join(
        f"{name} {median(one[name] for one in figures):,.0f}{unit}" for name in figures[0]
    )


def rate_goal(
    name: str, above: str, below: str, run: Callable[[str], Json], at_least: float, rounds: int = 5
) -> Goal:
    rates = figures_of(take_turns([above, below], run, rounds), lambda one: one["rate"])
    return Goal(name, ratio(rates, above, below), "x", at_least, detail=medians(rates, "/s"))


def server_rate(server: Server, seconds: float, load: Json) -> Json:
    before = server.cpu_seconds()
    run = native(server, seconds, warmup=0, **load)
    return {"rate": run["succeeded"] / (server.cpu_seconds() - before)}
