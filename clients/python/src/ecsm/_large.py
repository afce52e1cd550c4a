"""Signs and verifies what one request cannot hold: bytes over 1 MiB, or a file of any size.

For ECDSA the message is hashed here. Ed25519 hashes the key with it, so it is streamed.
"""

import io
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from ecsm import _calls, _key_calls, _retry
from ecsm._caller import Caller
from ecsm._calls import MAX_MESSAGE_BYTES, Large, Readable
from ecsm.curves import Curve
from ecsm.errors import EcsmError, InvalidArgumentError, MessageTooLargeError, PermissionDeniedError
from ecsm.keys import KeyRef, PrivateKey, PublicKey
from ecsm.v1 import crypto_service_pb2 as pb

MAX_STREAMED_BYTES = 4 * 1024**3
_CHUNK_BYTES = 256 * 1024
_BYTES_FOR_EACH_TIMEOUT = 64 * 1024 * 1024  # A stream's deadline grows with what it carries.
_TOO_LARGE = "the message is larger than the 4 GiB that Ed25519 signs and verifies here"

T = TypeVar("T")


class Source:
    """A file from where it stands, which can be read again if it can seek."""

    def __init__(self, file: Readable, cancelled: threading.Event) -> None:
        self._file, self._cancelled = cast(io.BufferedIOBase, file), cancelled
        self._start = self._file.tell() if _can_seek(file) else None
        self.head = b""
        while len(self.head) <= MAX_MESSAGE_BYTES and (chunk := self._read(MAX_MESSAGE_BYTES + 1)):
            self.head += chunk

    def _read(self, count: int) -> bytes:
        if self._cancelled.is_set():
            raise EcsmError("the call was cancelled")
        chunk = self._file.read(count)
        if not isinstance(chunk, bytes):
            raise InvalidArgumentError("the file must be blocking, and open in binary mode")
        return chunk

    def measure(self) -> int | None:
        """Returns the size, or None if the file can be read only once."""
        return None if self._start is None else self._file.seek(0, io.SEEK_END) - self._start

    def chunks(self) -> Iterator[bytes]:
        if self._start is not None:
            self._file.seek(self._start + len(self.head))
        for at in range(0, len(self.head), _CHUNK_BYTES):
            yield self.head[at : at + _CHUNK_BYTES]
        while chunk := self._read(_CHUNK_BYTES):
            yield chunk

    def chunks_to_stream(self) -> Iterator[bytes]:
        size = 0
        for chunk in self.chunks():
            if (size := size + len(chunk)) > MAX_STREAMED_BYTES:
                raise MessageTooLargeError(_TOO_LARGE)
            yield chunk

    def copied(self, files: ExitStack) -> "Source":
        """Returns the same bytes in a temporary file, which has no name and ends with `files`."""
        copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            copy.writelines(self.chunks_to_stream())
            copy.seek(0)
        except OSError as error:
            cause = f"{error.strerror}, while copying a message that is read twice; set TMPDIR"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from None
        return Source(copy, self._cancelled)


def _can_seek(file: Readable) -> bool:
    return bool(getattr(file, "seekable", bool)())


def _curve_of(caller: Caller, key: _calls.AnyPrivateKey | _calls.AnyPublicKey) -> Curve | None:
    if isinstance(key, PrivateKey | PublicKey):
        return key.curve
    try:
        name = key.name if isinstance(key, KeyRef) else key
        return caller._call_blocking(_key_calls.get_key(name)).curve
    except PermissionDeniedError:
        return None


def _stream(
    caller: Caller, method: str, requests: Callable[[], Iterator[Any]], size: int | None
) -> Any:
    """Makes a streaming call, and makes it again after a transient failure if `size` is known."""
    failures: list[Exception] = []
    reading = threading.Lock()

    def guarded(ended: threading.Event) -> Iterator[Any]:
        # This runs on a thread of gRPC's, which would log an exception and lose it, and which may
        # outlive the call.
        parts = requests()
        while True:
            try:
                with reading:
                    part = None if ended.is_set() else next(parts, None)
            except Exception as failure:
                failures.append(failure)
                part = None
            if part is None:
                return
            yield part

    timeouts = 1 + (MAX_STREAMED_BYTES if size is None else size) / _BYTES_FOR_EACH_TIMEOUT
    give_up, attempts = 0.0, 0
    while True:
        ended = threading.Event()
        try:
            deadline = time.monotonic() + caller.timeout * timeouts
            outcome = caller._link.call(method, guarded(ended), deadline)
        finally:
            ended.set()
        if failures:
            raise failures[0]
        if not isinstance(outcome, EcsmError):
            return outcome
        give_up, attempts = give_up or time.monotonic() + caller.timeout, attempts + 1
        again = size is not None and _retry.is_transient(outcome, unavailable_too=True)
        pause = _retry.pause_after(outcome, attempts, give_up) if again else None
        if pause is None:
            raise outcome
        time.sleep(pause)


def _sign_streamed(caller: Caller, key: dict[str, Any], source: Source) -> pb.SignResponse:
    with ExitStack() as files:
        if source.measure() is None:
            source = source.copied(files)
        size = source.measure() or 0

        def requests() -> Iterator[pb.SignLargeRequest]:
            yield pb.SignLargeRequest(start={"message_bytes": size, **key})
            yield from (pb.SignLargeRequest(first_pass=c) for c in source.chunks_to_stream())
            yield from (pb.SignLargeRequest(second_pass=c) for c in source.chunks_to_stream())

        answer = _stream(caller, "SignLarge", requests, 2 * size)
    return pb.SignResponse(signature=answer.signature, key_version=answer.key_version)


def _verify_streamed(
    caller: Caller, key: dict[str, Any], source: Source, signature: bytes
) -> pb.VerifyResponse:
    size = source.measure()

    def requests() -> Iterator[pb.VerifyLargeRequest]:
        yield pb.VerifyLargeRequest(start={"message_bytes": size, "signature": signature, **key})
        yield from (pb.VerifyLargeRequest(chunk=chunk) for chunk in source.chunks_to_stream())

    answer = _stream(caller, "VerifyLarge", requests, size)
    return pb.VerifyResponse(
        valid=answer.valid, reason=answer.reason, key_version=answer.key_version
    )


def _run_streamed(caller: Caller, job: Large[T], source: Source) -> T:
    call = job.describe(b"", {})
    request: Any = call.request
    for option in ("low_s", "want_recovery_id", "require_low_s"):
        if getattr(request, option, False):
            raise InvalidArgumentError(f"{option} is for ECDSA, not Ed25519")
    if request.format == _calls.FORMAT_DER:
        raise InvalidArgumentError("format cannot be DER with Ed25519")
    if (source.measure() or 0) > MAX_STREAMED_BYTES:
        raise MessageTooLargeError(_TOO_LARGE)
    field = request.WhichOneof("key")
    key = {field: getattr(request, field)}
    if isinstance(request, pb.SignRequest):
        return call.read(_sign_streamed(caller, key, source))
    return call.read(_verify_streamed(caller, key, source, request.signature))


def run(caller: Caller, job: Large[T], cancelled: threading.Event) -> T:
    # Finds a wrong argument before anything is read.
    caller.connection.check_may_carry(job.describe(b"", {}).secret)
    source = Source(job.file, cancelled)
    if len(source.head) <= MAX_MESSAGE_BYTES:
        return caller._call_blocking(job.describe(source.head, {}))

    curve = None if job.hash else _curve_of(caller, job.key)
    if curve is Curve.ED25519:
        return _run_streamed(caller, job, source)
    hash = job.hash or (curve and curve.default_hash)
    if hash:
        state = hash.new()
        for chunk in source.chunks():
            state.update(chunk)
        return caller._call_blocking(
            job.describe(state.digest(), {"prehashed": True, "hash": hash})
        )
    try:
        return _run_streamed(caller, job, source)
    except EcsmError as error:
        if isinstance(error, MessageTooLargeError) or "Ed25519" not in error.message:
            raise
        raise InvalidArgumentError(
            "hash must be given: a message over 1 MiB is hashed here for ECDSA, and the key's "
            "curve is not known"
        ) from None
