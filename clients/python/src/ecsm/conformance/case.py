"""A case is one operation and a judge of its result."""

from collections.abc import Callable
from dataclasses import dataclass

import grpc

from ecsm.v1 import crypto_service_pb2 as pb

# Returns what is wrong with a result, or None.
Judge = Callable[[pb.Result], str | None]
Request = pb.GenerateKeyRequest | pb.EcdhRequest | pb.SignRequest | pb.VerifyRequest

# The widest back end has eight lanes.
MORE_THAN_A_VECTOR = 9

# The field of Operation, Result and CurveSupport for each request.
OPERATIONS: dict[type[Request], str] = {
    pb.GenerateKeyRequest: "generate_key",
    pb.EcdhRequest: "ecdh",
    pb.SignRequest: "sign",
    pb.VerifyRequest: "verify",
}


@dataclass(frozen=True)
class Case:
    name: str
    request: Request
    judge: Judge
    # The case is about arithmetic alone and has hundreds of siblings, so one transport will do.
    batch_only: bool = False
    # The case is to be put at each position among good ones, which it must not disturb.
    spoiler: bool = False
    # The case is slow to judge, and is there only to fill every lane.
    lanes_only: bool = False

    @property
    def operation(self) -> str:
        return OPERATIONS[type(self.request)]


def answered(operation: str, judge: Judge) -> Judge:
    """Applies `judge` to an answer of the right kind. Anything else is wrong."""

    def checked(result: pb.Result) -> str | None:
        if result.WhichOneof("response") != operation:
            return f"expected an answer to {operation}"
        return judge(result)

    return checked


def refused(field: str) -> Judge:
    """Expects INVALID_ARGUMENT with a message that names `field`."""

    def judge(result: pb.Result) -> str | None:
        if result.error.code != grpc.StatusCode.INVALID_ARGUMENT.value[0]:
            return "expected INVALID_ARGUMENT"
        return None if field in result.error.message else f"expected the message to name {field}"

    return judge


def secret_is(expected: bytes) -> Judge:
    def judge(result: pb.Result) -> str | None:
        return None if result.ecdh.shared_secret == expected else f"expected {expected.hex()}"

    return answered("ecdh", judge)


def signature_is(expected: bytes, recovery_id: int | None = None) -> Judge:
    def judge(result: pb.Result) -> str | None:
        if result.sign.signature != expected:
            return f"expected {expected.hex()}"
        given = result.sign.recovery_id if result.sign.HasField("recovery_id") else None
        return None if given == recovery_id else f"expected recovery id {recovery_id}"

    return answered("sign", judge)


def verdict_is(valid: bool) -> Judge:
    def judge(result: pb.Result) -> str | None:
        if result.verify.valid != valid:
            return f"expected valid={valid}"
        return None if valid or result.verify.reason else "expected a reason"

    return answered("verify", judge)


def fresh_pair(curve: int, public_key_of: Callable[[bytes], bytes | None]) -> Judge:
    """Expects a pair not seen before. `public_key_of` gives None for a bad private key."""
    seen: set[bytes] = set()

    def judge(result: pb.Result) -> str | None:
        private, public = result.generate_key.private_key, result.generate_key.public_key
        if private.curve != curve or public.curve != curve:
            return "expected both keys to name the curve"
        if private.scalar in seen:
            return "the server made this key before"
        seen.add(private.scalar)
        expected = public_key_of(private.scalar)
        if expected is None:
            return "the private key is out of range or of the wrong width"
        return None if public.point == expected else f"expected the point {expected.hex()}"

    return answered("generate_key", judge)
