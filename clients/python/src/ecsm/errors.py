"""Exceptions. Each carries the gRPC status code and the cause that the server gave."""

import grpc


class EcsmError(Exception):
    """Any failure of a call. An invalid signature is not one: it is a false `Verdict`."""

    code: grpc.StatusCode = grpc.StatusCode.UNKNOWN

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class InvalidArgumentError(EcsmError, ValueError):
    """The input is wrong; the message names the field."""

    code = grpc.StatusCode.INVALID_ARGUMENT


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
    """The server had no room, and did nothing."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class UnavailableError(EcsmError):
    """No server answered, the handshake failed, or the server's key store is down."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(EcsmError, TimeoutError):
    """No answer came in time. A change to a key may still have been made."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


_CODES = {code.value[0]: code for code in grpc.StatusCode}
_CLASSES = {kind.code: kind for kind in EcsmError.__subclasses__()}


def from_status(code: grpc.StatusCode | int, message: str) -> EcsmError:
    """Returns the exception for a gRPC status."""
    if isinstance(code, int):
        code = _CODES.get(code, grpc.StatusCode.UNKNOWN)
    error = _CLASSES.get(code, EcsmError)(message)
    error.code = code
    return error


def from_rpc(error: grpc.RpcError) -> EcsmError:
    """Returns the exception for a failed call."""
    return from_status(error.code(), error.details() or error.code().name)
