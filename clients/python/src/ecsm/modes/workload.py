"""The one request that a comparison repeats, and the bare calls that carry it."""

import copy
from dataclasses import dataclass
from typing import Any

import grpc

from ecsm.connection import Connection, methods
from ecsm.curves import Curve
from ecsm.errors import EcsmError, InvalidArgumentError
from ecsm.results import Schedule
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import key_service_pb2 as key_pb
from ecsm.v1.types_pb2 import KeyRef

MODES = ("latency", "throughput", "auto")
OPERATIONS = ("ecdh", "sign", "verify")
DEFAULT_CURVE = Curve.P521  # Long enough for a second thread to pay.
_MESSAGE = b"a comparison of modes"


class Wire:
    """A channel with none of the client's batching. It will carry throwaway keys without TLS."""

    def __init__(self, connection: Connection, timeout: float) -> None:
        self.connection, self.timeout = connection, timeout
        self.channel = connection.open()
        self._methods = methods(self.channel)

    def call(self, method: str, request: object) -> Any:
        try:
            return self._methods[method](request, self.timeout, self.connection.metadata)
        except grpc.RpcError as failure:
            raise self.connection.explain(failure) from None


@dataclass(frozen=True)
class Workload:
    curve: Curve
    operation: str
    _request: pb.EcdhRequest | pb.SignRequest | pb.VerifyRequest
    _secret: bytes = b""  # What ECDH must give.

    @classmethod
    def with_new_keys(cls, wire: Wire, curve: Curve, operation: str | None = None) -> "Workload":
        """The keys travel in each request, so nothing is left on the server."""
        operation = operation or ("sign" if curve is Curve.ED25519 else "ecdh")
        if curve is (Curve.ED25519 if operation == "ecdh" else Curve.X25519):
            raise InvalidArgumentError(f"{curve} has no operation {operation}")
        generate = pb.GenerateKeyRequest(curve=curve.proto)
        own, peer = wire.call("GenerateKey", generate), wire.call("GenerateKey", generate)
        if operation == "ecdh":
            theirs = pb.EcdhRequest(private_key=peer.private_key, peer_public_key=own.public_key)
            ours = pb.EcdhRequest(private_key=own.private_key, peer_public_key=peer.public_key)
            return cls(curve, operation, ours, wire.call("Ecdh", theirs).shared_secret)
        sign = pb.SignRequest(private_key=own.private_key, message=_MESSAGE)
        if operation == "sign":
            return cls(curve, operation, sign)
        signature = wire.call("Sign", sign).signature
        verify = pb.VerifyRequest(public_key=own.public_key, message=_MESSAGE, signature=signature)
        return cls(curve, operation, verify)

    @classmethod
    def with_stored_key(cls, wire: Wire, name: str) -> "Workload":
        """Signs with the key, or agrees with its own public half, as its purpose allows."""
        key = wire.call("GetKey", key_pb.GetKeyRequest(name=name)).key
        curve, ref = Curve.from_proto(key.curve), KeyRef(name=name, version=key.primary_version)
        if key.purpose == key_pb.KEY_PURPOSE_SIGN:
            return cls(curve, "sign", pb.SignRequest(stored_key=ref, message=_MESSAGE))
        wire.connection.check_may_carry("the shared secret")
        request = pb.EcdhRequest(stored_key=ref, peer_public_key=key.public_key)
        return cls(curve, "ecdh", request, wire.call("Ecdh", request).shared_secret)

    def __str__(self) -> str:
        return f"{self.curve} {self.operation}"

    @property
    def method(self) -> str:
        return self.operation.title()

    def request(self, mode: str) -> Any:
        request = copy.deepcopy(self._request)
        request.schedule.CopyFrom(Schedule(mode).proto)
        return request

    def check(self, response: Any) -> None:
        """Raises for a wrong secret or verdict. A signature is random, and need only be there."""
        if self.operation == "ecdh":
            right = response.shared_secret == self._secret
        else:
            right = response.valid if self.operation == "verify" else response.signature
        if not right:
            raise EcsmError(f"the server gave a wrong answer to {self}")
