"""The key store's goals, and the keys, token and policy that they need."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ecsm
from ecsm.v1.crypto_service_pb2 import BatchRequest
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.policy import token_of, write_policy

from .drivers import Json
from .goals import SATURATING
from .rounds import Goal, Rounds, server_rate

OTHER_IDENTITIES = 100
GRANTS = 10
TEAMS = 100
BATCH_SIZE = 4096


def _write_crowded_policy(file: Path) -> str:
    """Many identities, and only the last grant of each covers the keys in load/."""
    patterns = [*(f"other{i}/*" for i in range(GRANTS - 1)), "load/*"]
    identity = {"grants": [{"keys": pattern, "operations": "*"} for pattern in patterns]}
    return write_policy(file, {f"caller{i}": identity for i in range(OTHER_IDENTITIES + 1)})


def create_keys(server: Server, names: Sequence[str], token: str | None = None) -> None:
    with ecsm.Client(server.target, token=token) as client, ThreadPoolExecutor(4) as pool:

        def create(number: int, name: str) -> None:
            client.create_key(name, "P-256", labels={"env": "load", "team": str(number % TEAMS)})

        for _ in pool.map(create, range(len(names)), names):
            pass


def _list_one_team(server: Server, title: str) -> Goal:
    """The label that every key has comes first, so the store has to look at them all."""
    with ecsm.Client(server.target) as client:
        start = time.monotonic()
        count = sum(1 for _ in client.list_keys(labels={"env": "load", "team": "0"}))
        seconds = time.monotonic() - start
    return Goal(f"{title}: listing the {count:,} that have two labels", seconds, " s", at_most=1)


def sign_with_each(server: Server, names: Sequence[str]) -> None:
    with ecsm.Client(server.target) as client:
        stub = CryptoServiceStub(client.channel)  # type: ignore[no-untyped-call]
        for start in range(0, len(names), BATCH_SIZE):
            batch = BatchRequest()
            for name in names[start : start + BATCH_SIZE]:
                batch.operations.add(sign={"stored_key": {"name": name}, "message": b"message"})
            for result in stub.Batch(batch, timeout=60).results:
                if result.HasField("error"):
                    raise RuntimeError(f"a stored key did not sign: {result.error.message}")


def _against_a_sent_key(
    plain: Server, guarded: Server, token_file: Path, seconds: float, rpc: str, load: Json
) -> Goal:
    def measure(name: str) -> Json:
        if name == "in the request":
            return server_rate(plain, seconds, load)
        return server_rate(
            guarded, seconds, load | {"stored_key": "load/key", "token_file": token_file}
        )

    title = f"{rpc}, P-256 sign: rate per CPU second, stored key under a policy over a sent key"
    # The difference sought is smaller than that between two rounds, so it takes many.
    names = ("stored", "in the request")
    return Rounds(names, measure, count=21).goal(title, *names, at_least=0.9)


def stored_key(server: Server, scale: float) -> Iterator[Goal]:
    with tempfile.TemporaryDirectory() as folder:
        policy, token_file = _write_crowded_policy(Path(folder, "policy")), Path(folder, "token")
        token_file.write_text(token_of(f"caller{OTHER_IDENTITIES}"))
        with (
            serving(server.binary) as plain,
            serving(server.binary, policy) as guarded,
        ):
            create_keys(guarded, ["load/key"], token_file.read_text())
            for rpc, load in {"Unary": {"rpc": "unary", "concurrency": 16}, **SATURATING}.items():
                yield _against_a_sent_key(plain, guarded, token_file, 0.3 * scale, rpc, load)


def many_keys(server: Server, scale: float) -> Iterator[Goal]:
    names = [f"load/{number}" for number in range(round(100_000 * min(scale, 1)))]
    with tempfile.TemporaryDirectory() as folder:
        with serving(server.binary, f"--data_dir={folder}") as filling:
            create_keys(filling, names)
        start = time.monotonic()
        with serving(server.binary, f"--data_dir={folder}") as full:
            name = f"{len(names):,} stored keys"
            yield Goal(f"{name}: start-up", time.monotonic() - start, " s", at_most=2)
            sign_with_each(full, names)
            yield Goal(
                f"{name}: resident memory once each has signed",
                full.resident_mib(),
                " MiB",
                at_most=256,
            )
            yield _list_one_team(full, name)
