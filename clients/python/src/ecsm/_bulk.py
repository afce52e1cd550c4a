"""Cuts any number of operations into Batch requests, for the blocking and asyncio clients."""

from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Generic, TypeVar

from typing_extensions import Unpack

from ecsm import _calls, errors
from ecsm._calls import AnyPrivateKey, AnyPublicKey, EcdhOptions, SignOptions, VerifyOptions
from ecsm.curves import Curve
from ecsm.errors import EcsmError, InvalidArgumentError
from ecsm.keys import KeyPair, PrivateKey, PublicKey
from ecsm.results import Failure, Schedule, SharedSecret, Signature, Verdict
from ecsm.v1 import crypto_service_pb2 as pb

# Enough to fill the lanes of many workers while the next batch is built, and no more.
BATCH_OPERATIONS = 512
BATCHES_IN_FLIGHT = 4
# One more item, of at most 2 MiB and its keys, still fits the server's limit on a request.
BATCH_BYTES = 1024 * 1024

T = TypeVar("T")
_Item = TypeVar("_Item")
Items = Iterable[_Item] | AsyncIterable[_Item]


@dataclass(frozen=True)
class Job(Generic[T]):
    items: Items[Any]
    operation: str  # The field of Operation and of Result.
    fields_of: Callable[[Any], dict[str, Any]]  # Raises InvalidArgumentError for a bad item.
    read: Callable[[Any], T]


@dataclass
class Batch(Generic[T]):
    job: Job[T]
    request: pb.BatchRequest = field(default_factory=pb.BatchRequest)
    # For each item, None if it is in the request, else why it could not be sent.
    unsent: list[Failure | None] = field(default_factory=list)
    size: int = 0

    def add(self, item: object) -> bool:
        """Adds an item and returns whether the batch is now full."""
        try:
            fields = {self.job.operation: self.job.fields_of(item)}
        except InvalidArgumentError as error:
            self.unsent.append(Failure(error))
        else:
            self.size += self.request.operations.add(**fields).ByteSize()
            self.unsent.append(None)
        return len(self.unsent) >= BATCH_OPERATIONS or self.size >= BATCH_BYTES

    def results(self, response: pb.BatchResponse) -> Iterator[T | Failure]:
        if len(response.results) != len(self.request.operations):
            raise EcsmError("the server did not return one result for each operation")
        answers, operation, read = iter(response.results), self.job.operation, self.job.read
        for failure in self.unsent:
            if failure is not None:
                yield failure
            elif (answer := next(answers)).HasField(operation):
                yield read(getattr(answer, operation))
            else:
                yield Failure(errors.from_status(answer.error.code, answer.error.message))


def generate_keys(
    curve: Curve | str, count: int, *, schedule: Schedule | None = None
) -> Job[KeyPair]:
    """Yields `count` new pairs, or a `Failure` in the place of one."""
    fields = {"curve": Curve.parse(curve).proto, "schedule": schedule.proto if schedule else None}
    return Job(repeat(None, count), "generate_key", lambda _: fields, _calls.read_pair)


def sign_many(
    key: AnyPrivateKey, messages: Items[bytes], **options: Unpack[SignOptions]
) -> Job[Signature]:
    """Yields, in order, each message's signature or its own `Failure`."""
    shared = _calls.option_fields(options, SignOptions) | _calls.key_field(key, PrivateKey)
    name = _calls.data_field(options)

    def fields_of(data: bytes) -> dict[str, Any]:
        return {name: _calls.checked_bytes(name, data), **shared}

    return Job(messages, "sign", fields_of, Signature.from_proto)


def verify_many(
    items: Items[tuple[AnyPublicKey, bytes, bytes]], **options: Unpack[VerifyOptions]
) -> Job[Verdict]:
    """Takes (key, message, signature) and yields, in order, a `Verdict` or a `Failure`.

    A failure is false, like an invalid signature, so `all(...)` is safe.
    """
    shared, name = _calls.option_fields(options, VerifyOptions), _calls.data_field(options)

    def fields_of(item: tuple[AnyPublicKey, bytes, bytes]) -> dict[str, Any]:
        try:
            key, data, signature = item
        except (TypeError, ValueError):
            raise InvalidArgumentError("an item must be (key, message, signature)") from None
        return {
            name: _calls.checked_bytes(name, data),
            "signature": _calls.checked_bytes("signature", signature),
            **_calls.key_field(key, PublicKey),
            **shared,
        }

    return Job(items, "verify", fields_of, Verdict)


def ecdh_many(
    key: AnyPrivateKey, peers: Items[PublicKey], **options: Unpack[EcdhOptions]
) -> Job[SharedSecret]:
    """Yields, in order, the secret shared with each peer or its own `Failure`."""
    shared = _calls.option_fields(options, EcdhOptions) | _calls.key_field(key, PrivateKey)

    def fields_of(peer: PublicKey) -> dict[str, Any]:
        return {"peer_public_key": _calls.peer_field(peer), **shared}

    return Job(peers, "ecdh", fields_of, SharedSecret.from_proto)
