"""Cuts any number of operations into Batch requests, for the blocking and asyncio clients."""

import math
import time
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Generic, TypeVar

from typing_extensions import Unpack

from ecsm import _calls, _retry
from ecsm._batcher import outcomes_of
from ecsm._calls import AnyPrivateKey, AnyPublicKey, EcdhOptions, SignOptions, VerifyOptions
from ecsm._link import Outcome
from ecsm.curves import Curve
from ecsm.errors import EcsmError, InvalidArgumentError, OverloadedError
from ecsm.keys import KeyPair, PrivateKey, PublicKey
from ecsm.results import Failure, Schedule, SharedSecret, Signature, Verdict
from ecsm.v1 import crypto_service_pb2 as pb

# Enough to fill the lanes of many workers while the next batch is built, and no more.
BATCH_OPERATIONS = 512
BATCHES_IN_FLIGHT = 4
# One more item, of at most 2 MiB and its keys, still fits the server's limit on a request.
BATCH_BYTES = 1024 * 1024
_FEWEST_OFFERED = 8

T = TypeVar("T")
_Item = TypeVar("_Item")
Items = Iterable[_Item] | AsyncIterable[_Item]


@dataclass(frozen=True)
class Job(Generic[T]):
    items: Items[Any]
    operation: str  # The field of Operation and of Result.
    fields_of: Callable[[Any], dict[str, Any]]  # Raises InvalidArgumentError for a bad item.
    read: Callable[[Any], T]
    secret: str | None = None  # As in `Call`.


@dataclass
class Batch(Generic[T]):
    """Some items of a job, from when they are gathered until each has its last answer."""

    job: Job[T]
    timeout: float
    request: pb.BatchRequest = field(default_factory=pb.BatchRequest)  # What to send next.
    # For each item, None if it is in the request, else why it could not be sent.
    unsent: list[Failure | None] = field(default_factory=list)
    size: int = 0
    deadline: float = 0
    # Set by the first answer: all the operations, the latest outcome of each, and the numbers of
    # those that are still to be sent again. The request holds the first of these.
    operations: list[pb.Operation] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    open: list[int] = field(default_factory=list)
    attempts: int = 0
    largest: int = BATCH_OPERATIONS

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

    def settle(self, answer: Outcome) -> float | None:
        """Takes the answer to `request`. Returns None if that is all, or else the seconds after
        which to send the new `request`, with items that were refused, by `deadline`."""
        if isinstance(answer, EcsmError) and not _retry.is_transient(answer, unavailable_too=False):
            raise answer
        count = len(self.request.operations)
        outcomes = outcomes_of(answer, count)
        first = not self.outcomes
        if first:
            self.outcomes, self.open = outcomes, list(range(count))
        refused, error = [], None
        for number, outcome in zip(self.open, outcomes, strict=False):
            self.outcomes[number] = outcome
            if isinstance(outcome, EcsmError) and _retry.is_transient(
                outcome, unavailable_too=True
            ):
                refused.append(number)
                error = error or outcome
        self.open[:count] = refused
        if not self.open:
            return None

        # The deadline is for a batch that gets nowhere. One that a rate limit slows goes on.
        passed = count - len(refused)
        if first or passed:
            self.deadline, self.attempts = time.monotonic() + self.timeout, 0
        if count > 1 and self._is_too_large(answer):
            self.largest, pause = count // 2, 0.0
        else:
            self.attempts += 1
            next_pause = _retry.pause_after(error, self.attempts, self.deadline) if error else 0
            if next_pause is None:
                if isinstance(answer, EcsmError):
                    raise answer
                return None
            pause = next_pause
        # After a part was refused, offers about as much as the server takes.
        offered = count if isinstance(answer, EcsmError) else max(2 * passed, _FEWEST_OFFERED)
        offered = min(offered, self.largest)
        self.operations = self.operations or list(self.request.operations)
        self.request = pb.BatchRequest(operations=[self.operations[n] for n in self.open[:offered]])
        return pause

    def _is_too_large(self, answer: Outcome) -> bool:
        """Whether a refusal is of more than the caller's burst, or than its rate allows in time."""
        if not isinstance(answer, OverloadedError):
            return False
        return (answer.retry_after or math.inf) > (self.deadline - time.monotonic()) / 2

    def results(self) -> Iterator[T | Failure]:
        outcomes, read = iter(self.outcomes), self.job.read
        for failure in self.unsent:
            if failure is not None:
                yield failure
            elif isinstance(outcome := next(outcomes), EcsmError):
                yield Failure(outcome)
            else:
                yield read(outcome)


def generate_keys(
    curve: Curve | str, count: int, *, schedule: Schedule | None = None
) -> Job[KeyPair]:
    """Yields `count` new pairs, or a `Failure` in the place of one."""
    fields = {"curve": Curve.parse(curve).proto, "schedule": schedule.proto if schedule else None}
    items = repeat(None, count)
    return Job(items, "generate_key", lambda _: fields, _calls.read_pair, _calls.PRIVATE_KEY)


def sign_many(
    key: AnyPrivateKey, messages: Items[bytes], **options: Unpack[SignOptions]
) -> Job[Signature]:
    """Yields, in order, each message's signature or its own `Failure`."""
    shared = _calls.option_fields(options, SignOptions) | _calls.key_field(key, PrivateKey)
    name = _calls.data_field(options)

    def fields_of(data: bytes) -> dict[str, Any]:
        return {name: _calls.checked_bytes(name, data), **shared}

    secret = _calls.PRIVATE_KEY if isinstance(key, PrivateKey) else None
    return Job(messages, "sign", fields_of, Signature.from_proto, secret)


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

    return Job(peers, "ecdh", fields_of, SharedSecret.from_proto, _calls.SHARED_SECRET)
