"""Everything that could leak, over and over, while the server's memory and descriptors are read."""

import itertools
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import grpc

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1 import key_service_pb2 as keys
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from ecsm.v1.key_service_pb2_grpc import KeyServiceStub
from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.neighbours import CRYPTO, NOISY, QUIET, sign_request, write_open_policy
from server.tests.harness.raw_grpc import Crowd, Request, framed

from .rounds import Goal

PERIODS = 12
# The store's pool keeps as many connections as were ever in use at once, up to 24. Each holds the
# database and its log, and all share two more descriptors.
MOST_STORE_DESCRIPTORS = 2 * 24 + 2
AS_QUIET = (("authorization", f"Bearer {QUIET}"),)


def _live_and_die(channel: grpc.Channel, name: str) -> None:
    """A key is made, rotated, used in every kind of call, and removed. Each step must succeed."""
    admin, crypto = KeyServiceStub(channel), CryptoServiceStub(channel)  # type: ignore[no-untyped-call]
    create = keys.CreateKeyRequest(name=name, curve="CURVE_P256", purpose="KEY_PURPOSE_SIGN")
    admin.CreateKey(create, metadata=AS_QUIET)
    sign = api.SignRequest(stored_key={"name": name}, message=b"message")
    for _ in range(2):
        admin.RotateKey(keys.RotateKeyRequest(name=name, promote=True), metadata=AS_QUIET)
        calls = [crypto.Sign.future(sign, metadata=AS_QUIET) for _ in range(16)]
        signature = [call.result().signature for call in calls][-1]
    verify = api.VerifyRequest(stored_key={"name": name}, message=b"message", signature=signature)
    batch = api.BatchRequest(operations=[api.Operation(verify=verify)] * 200)  # Earns a table.
    if not all(result.verify.valid for result in crypto.Batch(batch, metadata=AS_QUIET).results):
        raise RuntimeError(f"a signature by {name} did not verify")
    _give_up(channel, api.Operation(sign=sign))
    admin.DisableKey(keys.DisableKeyRequest(name=name), metadata=AS_QUIET)
    admin.DeleteKey(keys.DeleteKeyRequest(name=name), metadata=AS_QUIET)
    admin.PurgeKey(keys.PurgeKeyRequest(name=name), metadata=AS_QUIET)


def _give_up(channel: grpc.Channel, operation: api.Operation) -> None:
    """A stream is cancelled, a batch expires, and a call has a wrong token."""
    crypto = CryptoServiceStub(channel)  # type: ignore[no-untyped-call]
    stream = crypto.Stream(iter([api.StreamRequest(operation=operation)] * 50), metadata=AS_QUIET)
    next(stream)
    stream.cancel()
    with suppress(grpc.RpcError):
        crypto.Batch(api.BatchRequest(operations=[operation] * 4096), 0.004, AS_QUIET)
    with suppress(grpc.RpcError):
        crypto.Sign(operation.sign, metadata=(("authorization", "Bearer wrong"),))


def _vanish(server: Server) -> None:
    """A client disappears in the middle of an upload, a health watch and unread answers."""
    requests = [
        Request(CRYPTO + "Sign", framed(bytes(100_000))[:-1], NOISY, close=False),
        Request("/grpc.health.v1.Health/Watch", framed(b"")),
        *[Request(CRYPTO + "Sign", framed(sign_request().SerializeToString()), NOISY)] * 8,
    ]
    with Crowd() as crowd:
        crowd.connect(server.target, requests, reads=False)
        time.sleep(0.02)


def _cycle(server: Server, policy_file: Path, number: int) -> None:
    with grpc.insecure_channel(server.target, [("grpc.use_local_subchannel_pool", 1)]) as channel:
        _live_and_die(channel, f"soak/{number}")
    _vanish(server)
    write_open_policy(policy_file, f"visitor{number % 50}")
    server.process.send_signal(signal.SIGHUP)
    server.metrics()


def soak(server: Server, scale: float, pause: float = 0) -> Iterator[Goal]:
    seconds, numbers = 60 * scale, itertools.count()
    memory: list[float] = []
    descriptors: list[int] = []
    of_store: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        policy_file = Path(folder, "policy.yaml")
        with serving(server.binary, write_open_policy(policy_file)) as own:
            start = time.monotonic()
            for period in range(1, PERIODS + 1):
                while time.monotonic() < start + seconds * period / PERIODS:
                    _cycle(own, policy_file, next(numbers))
                    time.sleep(pause)
                time.sleep(0.2)  # For the last connections to close.
                memory.append(own.resident_mib())
                targets = own.descriptors()
                of_store.append(sum("/keys.db" in target for target in targets))
                descriptors.append(len(targets) - of_store[-1])
                print(
                    f"  {time.monotonic() - start:6.0f} s {memory[-1]:7.1f} MiB"
                    f" {descriptors[-1]:4} descriptors, and {of_store[-1]} of the store",
                    flush=True,
                )
            dropped = own.metric("ecsm_dropped_total")
    name = f"{next(numbers):,} cycles in {seconds:g} s, which dropped {dropped:,.0f} operations"
    second, last = slice(PERIODS // 4, PERIODS // 2), slice(-PERIODS // 4, None)
    yield Goal(
        f"{name}: memory, last quarter over second quarter",
        max(memory[last]) / max(memory[second]),
        "x",
        at_most=1.05,
        detail=", ".join(f"{mib:.1f}" for mib in memory) + " MiB",
    )
    yield Goal(
        f"{name}: descriptors gained from the second quarter to the last",
        min(descriptors[last]) - min(descriptors[second]),
        "",
        at_most=0,
        detail=", ".join(map(str, descriptors)),
    )
    yield Goal(
        f"{name}: descriptors of the store's pool, which those leave out",
        max(of_store),
        "",
        at_most=MOST_STORE_DESCRIPTORS,
        detail=", ".join(map(str, of_store)),
    )
