"""The JSON of ecsm-bench, and the kinds of contender that the page compares."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, fields, replace
from statistics import median
from typing import Any, NamedTuple

OPERATIONS = {"generate_key": "keygen", "ecdh": "ECDH", "sign": "sign", "verify": "verify"}
# The speed of two requests side by side, over that of one, when each has a core to itself.
WHOLE_CPUS = (1.85, 2.15)


@dataclass(frozen=True)
class Timing:
    curve: str
    operation: str
    library: str
    backend: str
    strategy: str
    variant: str
    threads: int
    batch: int
    modelled: bool
    micros: float
    spread: float
    rounds: list[float]

    def over(self, baseline: "Timing") -> float:
        """How many times as fast: the median of the rounds' ratios."""
        return median(b / a for a, b in zip(self.rounds, baseline.rounds, strict=True))

    def only(self, rounds: list[int]) -> "Timing":
        kept = [self.rounds[i] for i in rounds]
        return replace(self, rounds=kept, micros=median(kept))


class Kind(NamedTuple):
    """Some contenders, of which the fastest stands for all."""

    name: str
    includes: Callable[[Timing], bool]


def ours(name: str, threads: int = 1, lanes: bool = False, variant: str = "") -> Kind:
    shape = ("ecsm", threads, lanes, variant)
    return Kind(name, lambda t: (t.library, t.threads, t.batch > 1, t.variant) == shape)


def library(name: str) -> Kind:
    return Kind(name, lambda t: t.library == name)


def narrowed(kind: Kind, name: str, **wanted: object) -> Kind:
    return Kind(
        name, lambda t: kind.includes(t) and all(getattr(t, k) == v for k, v in wanted.items())
    )


ONE_THREAD = ours("one thread")
TWO_THREADS = ours("two threads", threads=2)
LANES = ours("lanes", lanes=True)
CACHED_KEY = ours("cached key", variant="cached_key")
SIDE_BY_SIDE = Kind("side by side", lambda t: t.variant == "side_by_side")
FLOOR = library("floor")
OPENSSL = library("OpenSSL")
AWS_LC = library("AWS-LC")
CRYPTO_MB = library("crypto_mb")
FASTEST_PEER = Kind("fastest peer", lambda t: t.library not in ("ecsm", "floor") and t.batch == 1)


class Results:
    def __init__(self, report: dict[str, Any]) -> None:
        self.processor: str = report["processor"]
        self.cpus: int = report["cpus"]
        self.compiler: str = report["compiler"]
        self.backend: str = report["backend"]
        self.timings = [
            Timing(*(row[field.name] for field in fields(Timing))) for row in report["results"]
        ]
        timed = {timing.library for timing in self.timings}
        self.peers: dict[str, str] = {k: v for k, v in report["peers"].items() if k in timed}
        self.curves = unique(timing.curve for timing in self.timings)

    def fastest(self, kind: Kind, curve: str, operation: str) -> Timing | None:
        race = (t for t in self.timings if (t.curve, t.operation) == (curve, operation))
        return min(filter(kind.includes, race), key=lambda t: t.micros, default=None)

    def ratio(self, kind: Kind, baseline: Kind, curve: str, operation: str) -> float | None:
        timing, other = (self.fastest(k, curve, operation) for k in (kind, baseline))
        return timing.over(other) if timing and other else None

    def on_whole_cpus(self, curve: str) -> "Results":
        """The curve's ECDH in the rounds when two CPUs did twice the work of one, if any."""
        usual = narrowed(ONE_THREAD, "", strategy="sequential")
        # The pair runs the best back end that has kernels of its own, and those come last.
        race = [t for t in self.timings if (t.curve, t.operation) == (curve, "ecdh")]
        alone, pair = ([t for t in race if kind.includes(t)] for kind in (usual, SIDE_BY_SIDE))
        times = zip(alone[-1].rounds, pair[0].rounds, strict=True) if alone and pair else ()
        rounds = [i for i, (a, b) in enumerate(times) if WHOLE_CPUS[0] < a / b < WHOLE_CPUS[1]]
        chosen = copy(self)
        chosen.timings = [timing.only(rounds) for timing in race if rounds]
        return chosen


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
