"""Exceptions. Each carries the gRPC status code and the cause that the server gave."""

from collections.abc import Sequence
from typing import Any

import grpc


class EcsmError(Exception):
    """Any failure of a call. An invalid signature is not one: it is a false `Verdict`."""

    code: grpc.StatusCode = grpc.StatusCode.UNKNOWN
    retry_after: float | None = None  # Seconds after which the server said to try again.
    request_id: str | None = None  # Of a change that may have been made: pass it to try again.
    _was_sent = True

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class InvalidArgumentError(EcsmError, ValueError):
    """The input is wrong; the message names the field."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class MessageTooLargeError(InvalidArgumentError):
    """The message is over the 4 GiB that Ed25519 takes."""


class NotFoundError(EcsmError):
    """There is no such key or version."""

    code = grpc.StatusCode.NOT_FOUND


class AlreadyExistsError(EcsmError):
    """The key's name is in use."""

    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPreconditionError(EcsmError):
    """The key's state or purpose does not allow this."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class UnauthenticatedError(EcsmError):
    """The server knows no such token or certificate."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(EcsmError):
    """The policy does not grant this to the caller."""

    code = grpc.StatusCode.PERMISSION_DENIED


class OverloadedError(EcsmError):
    """The server had no room, or the caller is over its rate limit. Nothing was done."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class UnavailableError(EcsmError):
    """No server answered, the handshake failed, or the server's key store is down."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(EcsmError, TimeoutError):
    """No answer came in time. A change to a key may still have been made."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


class UnconfirmedError(EcsmError):
    """The change is committed, but a server has not confirmed it and may not apply it yet."""


class DamagedKeysError(EcsmError):
    """A listing left out the keys in `names`, because they are damaged in the store."""

    code = grpc.StatusCode.DATA_LOSS
    names: Sequence[str] = ()

    @classmethod
    def of(cls, names: Sequence[str]) -> "DamagedKeysError":
        error = cls(f"damaged in the store, and left out: {', '.join(names)}")
        error.names = names
        return error


_CODES = {code.value[0]: code for code in grpc.StatusCode}
_CLASSES = {
    kind.code: kind
    for kind in EcsmError.__subclasses__()
    if kind not in (UnconfirmedError, DamagedKeysError)  # Their codes have other causes too.
}
_IN_DOUBT = ("UNKNOWN", "UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")


def from_status(code: grpc.StatusCode | int, message: str, retry_after_ms: int = 0) -> EcsmError:
    """Returns the exception for a gRPC status."""
    if isinstance(code, int):
        code = _CODES.get(code, grpc.StatusCode.UNKNOWN)
    error = _CLASSES.get(code, EcsmError)(message)
    error.code = code
    if retry_after_ms:
        error.retry_after = retry_after_ms / 1000
    return error


def from_rpc(error: grpc.RpcError) -> EcsmError:
    """Returns the exception for a failed call."""
    trailers: Any = error.trailing_metadata()
    pushback = dict(trailers or ()).get("grpc-retry-pushback-ms", "")
    wait = int(pushback) if pushback.isdecimal() else 0
    return from_status(error.code(), error.details() or error.code().name, wait)


def leaves_doubt(error: EcsmError) -> bool:
    """Whether a change to a key that ended with `error` may have been made."""
    return error._was_sent and error.code.name in _IN_DOUBT


def of_change_in_doubt(error: EcsmError, request_id: str) -> EcsmError:
    """Returns the exception for a change whose last try ended with `error`, if any left doubt."""
    if error.code is grpc.StatusCode.UNKNOWN and "committed" in error.message:
        error = UnconfirmedError(error.message)
    if error.code.name in _IN_DOUBT or isinstance(error, OverloadedError):
        error.request_id = request_id
    return error
