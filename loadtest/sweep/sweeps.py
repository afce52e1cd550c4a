"""Latency against offered load, in each mode, with each tool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from server.tests.harness.ecsmd import Server, serving

from .drivers import MODES, Json, Point, ghz_point, locust_point, native, native_point

WORKLOAD: Json = {"curve": "P-521", "operation": "ecdh"}
SHARES_OF_PEAK = (0.01, 0.025, 0.05, 0.1, 0.17, 0.25, 0.35, 0.5, 0.65, 0.8)


@dataclass(frozen=True)
class Sweep:
    title: str
    note: str
    points: list[Point]

    def of(self, mode: str) -> list[Point]:
        return [point for point in self.points if point.mode == mode]


def _sweep(
    title: str, note: str, rates: Sequence[float], run: Callable[[str, float], Point]
) -> Sweep:
    """The modes take turns at each load, and each drops out once it is saturated."""
    print(title, flush=True)
    points: list[Point] = []
    for rate in rates:
        for mode in MODES:
            if any(point.saturated for point in points if point.mode == mode):
                continue
            point = run(mode, rate)
            points.append(point)
            print(
                f"  {mode:<10} {point.offered:>8,.0f}/s offered {point.achieved:>8,.0f}/s done"
                f"   p50 {point.p50_ms:7.2f} ms   p99 {point.p99_ms:7.2f} ms",
                flush=True,
            )
    return Sweep(title, note, points)


def _native(
    server: Server, seconds: float, name: str, shares: Sequence[float], **flags: Any
) -> Sweep:
    flags = WORKLOAD | flags
    in_flight = 4 if flags["rpc"] == "batch" else 512
    peak = native(server, seconds, mode="throughput", concurrency=in_flight, **flags)["rate"]
    return _sweep(
        f"{flags['curve']} ECDH through {name}",
        "ecsm-load, with Poisson arrivals. Latency counts from when a request was due.",
        [float(f"{peak * share:.2g}") for share in shares],
        partial(native_point, server, seconds, **flags),
    )


def polling_stream(server: Server, scale: float) -> Iterator[Sweep]:
    with serving(server.binary, "--dedicated_cores") as polling:
        name = "Stream, with --dedicated_cores"
        yield _native(polling, 1.5 * scale, name, SHARES_OF_PEAK, rpc="stream", curve="B-571")


def stream(server: Server, scale: float) -> Iterator[Sweep]:
    yield _native(server, 1.5 * scale, "Stream", SHARES_OF_PEAK, rpc="stream")


def calls(server: Server, scale: float) -> Iterator[Sweep]:
    yield _native(server, scale, "unary calls", SHARES_OF_PEAK[1::2], rpc="unary", connections=4)
    yield _native(server, scale, "batches of 64", SHARES_OF_PEAK[3::2], rpc="batch", batch_size=64)


def ghz(server: Server, scale: float) -> Iterator[Sweep]:
    yield _sweep(
        "ghz: P-521 ECDH through unary calls",
        "32 paced callers. Latency counts from when a call was sent.",
        (300, 1000, 3000),
        partial(ghz_point, server, 1.5 * scale),
    )


def locust(server: Server, scale: float) -> Iterator[Sweep]:
    yield _sweep(
        "locust: P-521 ECDH through unary calls",
        "Paced users in one Python process. Its CPU figure includes starting Python.",
        (100, 400, 1000),
        partial(locust_point, server, 2 * scale),
    )
