"""Gathers the calls that arrive while others are in flight, and sends them as one Batch.

A batch is answered when its slowest item is, so only calls of like cost share one: each kind of
call has a queue of its own. A group leaves as soon as a call of its queue returns. It never waits
to grow, and it stops waiting for calls that are stuck, as on a frozen replica, after `PATIENCE`.
"""

import copy
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ecsm import errors
from ecsm._calls import Call
from ecsm._link import Link, Outcome
from ecsm.errors import EcsmError
from ecsm.v1 import crypto_service_pb2 as pb

PATIENCE = 0.01
MAX_GROUP = 256  # With `_calls.MAX_BATCHED_BYTES`, half of the server's limit on a request.
_PAUSE_BEFORE_GOING_ALONE = 0.01
_KEYS_REMEMBERED = 65536
# The failures of a whole Batch that each of its calls would meet alone too.
_OF_THE_CONNECTION = ("CANCELLED", "DEADLINE_EXCEEDED", "UNAUTHENTICATED", "UNAVAILABLE")

# Wakes the callers of tickets that have their outcome.
Waker = Callable[[Sequence["Ticket"]], None]


class Ticket:
    """One attempt of one call."""

    __slots__ = ("abandoned", "batched", "call", "deadline", "outcome", "queue", "signal")
    queue: "Queue"
    outcome: Outcome

    def __init__(self, call: Call[Any], deadline: float, signal: Any) -> None:
        self.call, self.deadline = call, deadline
        self.signal = signal  # The waker's own.
        self.abandoned = self.batched = False


class Group:
    """Tickets that leave together."""

    def __init__(self, queue: "Queue") -> None:
        self.queue = queue
        self.tickets: list[Ticket] = []
        self.abandoned = 0
        self.cancel: Callable[[], Any] | None = None


class Queue:
    def __init__(self, name: Hashable, wake: Waker) -> None:
        self.name, self.wake = name, wake
        self.in_flight = 0
        self.gathering: Group | None = None


def outcomes_of(batch: Outcome, count: int) -> list[Outcome]:
    """Returns what became of each of a Batch call's `count` operations."""
    if isinstance(batch, pb.BatchResponse) and len(batch.results) == count:
        return [_outcome_of(result) for result in batch.results]
    if not isinstance(batch, EcsmError):
        batch = EcsmError("the server did not return one result for each operation")
    return [copy.copy(batch) for _ in range(count)]  # Each is raised with its own traceback.


def _outcome_of(result: pb.Result) -> Outcome:
    name = result.WhichOneof("response")
    if name is None or name == "error":
        error = result.error
        return errors.from_status(error.code or 2, error.message, error.retry_after_ms)
    response: Outcome = getattr(result, name)
    return response


def _send_alone(ticket: Ticket, error: EcsmError) -> None:
    """Has a call tried again after its Batch failed, since the cause may be another item, the size
    of the whole, or a proxy that forbids Batch. A time to retry is that of the whole, so a call
    that cannot wait so long may still pass."""
    if error.retry_after is None or 2 * error.retry_after > ticket.deadline - time.monotonic():
        error.retry_after = _PAUSE_BEFORE_GOING_ALONE


class Batcher:
    def __init__(self, link: Link, alone: int) -> None:
        """Up to `alone` calls of a kind are in flight before the next ones gather."""
        self._link, self._alone = link, alone
        # For stored keys, whose curves a request does not show: the kind that answers revealed.
        self._kinds: dict[Hashable, Hashable] = {}
        self._reset()
        link.on_fork.append(weakref.WeakMethod(self._reset))

    def _reset(self) -> None:
        """A forked child has none of the threads that its parent's queues wait for."""
        self._lock = threading.Lock()
        self._queues: dict[Hashable, Queue] = {}

    def enter(self, ticket: Ticket, wake: Waker, loop: Hashable = None) -> Group | None:
        """Returns None if the caller is to make its call itself, and then to `leave`.

        Otherwise the ticket is in the group returned, and the caller of the first ticket of a
        group must `send` it within `PATIENCE`. Calls from different event loops are kept apart.
        """
        name = (loop, self._kinds.get(ticket.call.kind, ticket.call.kind))
        with self._lock:
            queue = self._queues.get(name)
            if queue is None:
                queue = self._queues[name] = Queue(name, wake)
            ticket.queue, group = queue, queue.gathering
            if group is None:
                if queue.in_flight < self._alone:
                    queue.in_flight += 1
                    return None
                group = queue.gathering = Group(queue)
            group.tickets.append(ticket)
            full = len(group.tickets) == MAX_GROUP
            if full:
                queue.gathering = None
                queue.in_flight += 1
        if full:
            self._dispatch(group)
        return group

    def leave(self, ticket: Ticket, outcome: Outcome | None) -> None:
        self._learn(ticket.call, outcome)
        self._returned(ticket.queue)

    def abandon(self, ticket: Ticket, group: Group) -> None:
        """Keeps a ticket from being sent, and cancels a batch that nobody waits for any more."""
        with self._lock:
            ticket.abandoned = True
            group.abandoned += 1
            cancel = group.cancel if group.abandoned == len(group.tickets) else None
        if cancel:
            cancel()

    def send(self, group: Group) -> None:
        """Sends a group, unless it has left already."""
        queue = group.queue
        with self._lock:
            if queue.gathering is not group:
                return
            queue.gathering = None
            queue.in_flight += 1
        self._dispatch(group)

    def _dispatch(self, group: Group) -> None:
        queue, tickets = group.queue, [ticket for ticket in group.tickets if not ticket.abandoned]
        if not tickets:
            self._returned(queue)
            return

        def done(outcome: Outcome) -> None:
            group.cancel = None  # Breaks a cycle, so that answers are freed at once.
            many = len(tickets) > 1
            outcomes = outcomes_of(outcome, len(tickets)) if many else [outcome]
            answered = many and not isinstance(outcome, EcsmError)
            for ticket, own in zip(tickets, outcomes, strict=True):
                ticket.outcome, ticket.batched = own, answered
                if isinstance(own, EcsmError):
                    self._learn(ticket.call, own)
                    if many and not answered and own.code.name not in _OF_THE_CONNECTION:
                        _send_alone(ticket, own)
            self._learn(tickets[0].call, outcomes[0])
            self._returned(queue)
            queue.wake(tickets)

        method, request = tickets[0].call.method, tickets[0].call.request
        if len(tickets) > 1:
            method, request = "Batch", pb.BatchRequest()
            add = request.operations.add
            for ticket in tickets:
                getattr(add(), ticket.call.operation).CopyFrom(ticket.call.request)
        deadline = max(ticket.deadline for ticket in tickets)
        group.cancel = self._link.start(method, request, deadline, done)

    def _returned(self, queue: Queue) -> None:
        with self._lock:
            queue.in_flight -= 1
            group = queue.gathering
            if group is None and not queue.in_flight:
                self._queues.pop(queue.name, None)
        if group:
            self.send(group)

    def _learn(self, call: Call[Any], outcome: Outcome | None) -> None:
        """A stored key has a queue to itself until it has answered. Until then the server may
        have to wait for its store, and the size of the key's curve is not known."""
        if not call.stored or outcome is None:
            return
        if isinstance(outcome, EcsmError):
            self._kinds.pop(call.kind, None)
            return
        if call.kind in self._kinds:
            return
        width = 0
        if isinstance(outcome, pb.SignResponse):
            width = len(outcome.signature) // 32
        elif isinstance(outcome, pb.VerifyResponse) and outcome.valid:
            width = len(getattr(call.request, "signature", b"")) // 32
        elif isinstance(outcome, pb.EcdhResponse):
            width = len(outcome.shared_secret)
        if len(self._kinds) >= _KEYS_REMEMBERED:
            self._kinds.clear()
        if width:
            self._kinds[call.kind] = (call.operation, "stored", width)
