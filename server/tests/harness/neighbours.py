"""Two identities on one server, and the ways in which the noisy one can crowd the quiet one."""

from collections.abc import Callable
from pathlib import Path

from google.protobuf.message import Message

from ecsm.v1 import crypto_service_pb2 as api

from .ecsmd import Server
from .policy import EVERYTHING, token_of, write_policy
from .raw_grpc import Crowd, Request, framed

CRYPTO = "/ecsm.v1.CryptoService/"
NOISY, QUIET = token_of("noisy"), token_of("quiet")


def write_open_policy(file: Path, *more_names: str) -> str:
    """The two identities, and any others, may do everything. Returns the flag."""
    return write_policy(file, dict.fromkeys(("noisy", "quiet", *more_names), EVERYTHING))


def sign_request(size: int = 32, curve: str = "CURVE_P256", width: int = 32) -> api.SignRequest:
    """Signs `size` zeros with the private key 2, which is `width` bytes on that curve."""
    key = {"curve": curve, "scalar": (2).to_bytes(width, "big")}
    return api.SignRequest(private_key=key, message=bytes(size))


def _batch(operation: api.Operation) -> api.BatchRequest:
    return api.BatchRequest(operations=[operation] * 4096)


def _noise(
    method: str, request: Message, connections: int, calls: int, reads: bool = True
) -> Callable[[Crowd, Server], None]:
    """Keeps `calls` in flight on each connection, and repeats a refused one at once."""
    call = Request(CRYPTO + method, framed(request.SerializeToString()), NOISY, again=True)

    def start(crowd: Crowd, server: Server) -> None:
        for _ in range(connections):
            crowd.connect(server.target, [call] * calls, reads=reads)

    return start


_SLOW = sign_request(curve="CURVE_B571", width=72)
_SLOW.deterministic = True  # So that the server also verifies it.
_NEW_KEY = api.Operation(generate_key={"curve": "CURVE_P521"})

NOISES = {
    "32 batches of 4,096": _noise("Batch", _batch(_NEW_KEY), 1, 32),
    "4,000 slow calls": _noise("Sign", _SLOW, 4, 1000),
    "4,000 unread answers": _noise("Sign", sign_request(), 4, 1000, reads=False),
    "400 unread batches": _noise("Batch", _batch(_NEW_KEY), 1, 400, reads=False),
    "100 messages of 1 MiB": _noise("Sign", sign_request(1 << 20), 4, 25),
}
