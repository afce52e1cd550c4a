"""The scheduler's goals, each measured beside its target."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import product

from server.tests.harness.ecsmd import Server, serving

from .drivers import MODES, Json, native
from .rounds import Goal, Rounds, server_rate

NO_TABLES = "--max_table_bytes=0"
CELLS = list(product(("P-256", "P-384", "P-521"), ("generate_key", "sign", "ecdh", "verify")))
BULK: Json = {"curve": "P-384", "operation": "ecdh"}
SATURATING: dict[str, Json] = {
    "Batch": {"rpc": "batch", "batch_size": 1024, "concurrency": 4},
    "Stream": {"rpc": "stream", "concurrency": 1024},
}


def _one_caller(server: Server, seconds: float, curve: str, at_client: float) -> Iterator[Goal]:
    rounds = Rounds(
        MODES, lambda mode: native(server, seconds, curve=curve, operation="ecdh", mode=mode)
    )
    name = f"One caller, {curve} ECDH"
    for title, figure, at_least in (
        ("compute time", "compute_micros.p50", 1.15),
        ("median at the client", "latency_micros.p50", at_client),
    ):
        title = f"{name}: {title}, throughput mode over latency mode"
        yield rounds.goal(title, "throughput", "latency", figure=figure, at_least=at_least)
    title = f"{name}: median at the client, auto over the better mode"
    yield rounds.goal(title, "auto", "latency", "throughput", figure=figure, at_most=1.1)


def one_caller(server: Server, scale: float) -> Iterator[Goal]:
    yield from _one_caller(server, 0.5 * scale, "P-521", at_client=1.0)
    yield from _one_caller(server, 0.5 * scale, "B-571", at_client=1.1)


def saturation(server: Server, scale: float) -> Iterator[Goal]:
    rounds = Rounds(
        MODES, lambda mode: native(server, 0.8 * scale, mode=mode, **BULK, **SATURATING["Stream"])
    )
    name = "Saturated Stream, P-384 ECDH: rate"
    title = f"{name}, throughput mode over latency mode"
    yield rounds.goal(title, "throughput", "latency", at_least=2)
    title = f"{name}, auto over the better mode"
    yield rounds.goal(title, "auto", "latency", "throughput", at_least=0.9)


def _per_cpu_second(
    server: Server, seconds: float, workload: Json, loads: dict[str, Json]
) -> Rounds:
    """Operations for each CPU second of the whole server under each load, and of the bare core."""

    def measure(name: str) -> Json:
        if name == "core":
            return native(server, seconds, rpc="none", **workload)
        return server_rate(server, seconds, workload | loads[name])

    return Rounds(["core", *loads], measure)


def efficiency(server: Server, scale: float) -> Iterator[Goal]:
    rounds = _per_cpu_second(server, 0.8 * scale, BULK, SATURATING)
    for name in SATURATING:
        title = f"{name}, P-384 ECDH: rate per CPU second over the core's in lanes"
        yield rounds.goal(title, name, "core", at_least=0.7)


def batch_cost(server: Server, scale: float) -> Iterator[Goal]:
    loads: dict[str, Json] = {
        f"batches of {size}": {"rpc": "batch", "batch_size": size, "concurrency": 8192 // size}
        for size in (256, 4096)
    }
    # The driver's keys recur, and would earn tables that the bare core does not have.
    with serving(server.binary, NO_TABLES) as plain:
        for curve, operation in CELLS:
            workload = {"curve": curve, "operation": operation}
            rounds = _per_cpu_second(plain, 0.2 * scale, workload, loads)
            name = f"{curve} {operation}: rate per CPU second"
            yield rounds.goal(f"{name}, batches of 256 over batches of 4,096", *loads, at_most=1.1)
            yield rounds.goal(f"{name}, batches of 4,096 over the core", "batches of 4096", "core")


def _key_tables(servers: dict[str, Server], seconds: float, curve: str) -> Goal:
    def measure(name: str) -> Json:
        load = {"curve": curve, "operation": "verify", **SATURATING["Batch"]}
        return server_rate(servers[name], seconds, load)

    native(servers["tables"], 2, curve=curve, operation="verify", rpc="batch")  # Earns the tables.
    title = f"Batch, {curve} verify: rate per CPU second, with key tables over without"
    return Rounds(servers, measure).goal(title, "tables", "no tables", at_least=1)


def key_tables(server: Server, scale: float) -> Iterator[Goal]:
    for curve in ("P-256", "P-384"):
        with serving(server.binary) as cached, serving(server.binary, NO_TABLES) as plain:
            yield _key_tables({"tables": cached, "no tables": plain}, 0.3 * scale, curve)


def overload(server: Server, scale: float) -> Iterator[Goal]:
    def measure_peak() -> float:
        return float(native(server, 2 * scale, **BULK, **SATURATING["Batch"])["rate"])

    peak_before, seconds = measure_peak(), 60 * scale
    memory: list[float] = []
    with ThreadPoolExecutor() as pool:
        flood = pool.submit(native, server, seconds, rpc="batch", rate=3 * peak_before, **BULK)
        while wait([flood], timeout=seconds / 60).not_done:
            memory.append(server.resident_mib())
    run = flood.result()
    peak = (peak_before + measure_peak()) / 2
    refused = run["errors"].get("RESOURCE_EXHAUSTED", {"operations": 0})["operations"]
    quarter = len(memory) // 4
    name = f"Three times capacity for {seconds:g} s, in batches of 256"
    yield Goal(
        f"{name}: accepted work as a share of the peak",
        100 * run["rate"] / peak,
        "%",
        at_least=85,
        detail=f"offered {run['offered']:,.0f}/s, done {run['rate']:,.0f}/s, peak {peak:,.0f}/s",
    )
    yield Goal(
        f"{name}: operations neither answered nor refused",
        run["sent"] + run["not_sent"] - run["succeeded"] - refused,
        "",
        at_most=0,
        detail=f"{run['succeeded']:,} answered, {refused:,} refused",
    )
    yield Goal(f"{name}: most resident memory", max(memory), " MiB", at_most=256)
    yield Goal(
        f"{name}: memory, last quarter over second quarter",
        max(memory[-quarter:]) / max(memory[quarter : 2 * quarter]),
        "x",
        at_most=1.1,
    )


def fairness(server: Server, scale: float) -> Iterator[Goal]:
    seconds = 4 * scale
    for name, flags in SATURATING.items():
        with ThreadPoolExecutor() as pool:
            bulk = pool.submit(native, server, seconds + 1, **BULK, **flags)
            time.sleep(0.5)
            latency = native(server, seconds, curve="P-256", rate=250)["latency_micros"]
        yield Goal(
            f"One P-256 signature beside a saturating {name} client: p99",
            latency["p99"] / 1000,
            " ms",
            at_most=5,
            detail=f"median {latency['p50']:,.0f} µs; bulk {bulk.result()['rate']:,.0f}/s",
        )


def idle(server: Server, scale: float) -> Iterator[Goal]:
    before, start = server.cpu_seconds(), time.monotonic()
    time.sleep(5 * scale)
    share = (server.cpu_seconds() - before) / (time.monotonic() - start)
    yield Goal("Idle server: share of one core", 100 * share, "%", at_most=1)
    with serving(server.binary) as fresh:
        yield Goal("Idle server: resident memory", fresh.resident_mib(), " MiB", at_most=64)
