"""Several identities on one server: what a quiet one gets, and what the sharing costs."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.neighbours import NOISES, write_open_policy
from server.tests.harness.policy import token_of
from server.tests.harness.raw_grpc import Crowd

from .drivers import Json, native
from .rounds import Goal, Rounds

QUIET_LOADS: dict[str, Json] = {
    "single calls": {"rate": 250},
    "batches of 32": {"rpc": "batch", "batch_size": 32, "rate": 32 * 250},
}
TEAMS = ("a", "b", "c", "d")


def _token_file(folder: str, name: str) -> Path:
    file = Path(folder, f"{name}.token")
    file.write_text(token_of(name))
    return file


def _quiet_goals(name: str, run: Json) -> Iterator[Goal]:
    lost = run["sent"] + run["not_sent"] - run["succeeded"]
    yield Goal(f"{name}: not served", lost, "", at_most=0, detail=f"of {run['sent']:,}")
    inside, outside = run["server_micros"], run["latency_micros"]
    detail = (
        f"median {inside['p50'] / 1000:.2f} ms; at the client, "
        f"median {outside['p50'] / 1000:.2f} ms and p99 {outside['p99'] / 1000:.2f} ms"
    )
    yield Goal(f"{name}: p99 in the server", inside["p99"] / 1000, " ms", at_most=5, detail=detail)


def neighbours(server: Server, scale: float) -> Iterator[Goal]:
    with tempfile.TemporaryDirectory() as folder:
        policy, token_file = write_open_policy(Path(folder, "policy")), _token_file(folder, "quiet")
        for noise, start in NOISES.items():
            with serving(server.binary, policy) as shared, Crowd() as crowd:
                start(crowd, shared)
                time.sleep(0.5)
                for name, load in QUIET_LOADS.items():
                    run = native(shared, 4 * scale, token_file=token_file, **load)
                    yield from _quiet_goals(f"Beside {noise}, {name}", run)


def _batches(server: Server, driver: Path, seconds: float, token_files: Sequence[Path]) -> Json:
    """A saturating client for each token. Gives their signatures for each CPU second."""

    def client(token_file: Path) -> int:
        load: Json = {"rpc": "batch", "concurrency": 4, "warmup": 0, "token_file": token_file}
        return int(native(server, seconds, driver=driver, **load)["succeeded"])

    before = server.cpu_seconds()
    with ThreadPoolExecutor(len(token_files)) as pool:
        return {"rate": sum(pool.map(client, token_files)) / (server.cpu_seconds() - before)}


def sharing_cost(server: Server, scale: float, beside: Path | None = None) -> Iterator[Goal]:
    with tempfile.TemporaryDirectory() as folder:
        policy = write_open_policy(Path(folder, "policy"), *TEAMS)
        four = [_token_file(folder, name) for name in TEAMS]
        with (
            serving(server.binary, policy) as ours,
            serving(beside or ours.binary, policy) as other,
        ):
            loads = {"four identities": (ours, four), "one identity": (ours, four[:1] * 4)}
            loads |= {"the other build": (other, four)} if beside else {}
            driver = server.binary.with_name("ecsm-load")
            rounds = Rounds(
                loads,
                lambda name: _batches(loads[name][0], driver, 0.4 * scale, loads[name][1]),
                15,
            )
    for name in list(loads)[1:]:
        title = f"Four clients, P-256 batches: rate per CPU second, four identities over {name}"
        yield rounds.goal(title, "four identities", name, at_least=0.95)
