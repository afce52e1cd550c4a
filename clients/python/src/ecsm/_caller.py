"""What both clients are made of, and how a call is made by a thread that waits for it."""

import copy
import threading
import time
from collections.abc import Sequence
from typing import TypeVar

import grpc
from typing_extensions import Self

from ecsm import _batcher, _environment, _retry, errors
from ecsm._batcher import Batcher, Ticket
from ecsm._calls import Call
from ecsm._link import Link, Outcome
from ecsm._text import FilePath
from ecsm.connection import RETRIED_BY_GRPC, Connection
from ecsm.errors import DeadlineExceededError, EcsmError
from ecsm.tls import Tls

T = TypeVar("T")


def expired() -> EcsmError:
    return DeadlineExceededError("Deadline Exceeded")  # In gRPC's words, as for a call made alone.


def _wake_threads(tickets: Sequence[Ticket]) -> None:
    for ticket in tickets:
        ticket.signal.release()


class Caller:
    _ALONE = 2  # How many calls of a kind are in flight before the next ones gather.

    def __init__(
        self,
        target: str | Sequence[str] | None = None,
        *,
        tls: Tls | bool | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        timeout: float | None = None,
        insecure: bool | None = None,
        batching: bool = True,
    ) -> None:
        self.connection = Connection(target, tls, token, insecure, token_file)
        self.timeout = _environment.timeout() if timeout is None else timeout
        self._link = Link(self.connection)
        self._batcher = Batcher(self._link, self._ALONE) if batching else None

    @property
    def channel(self) -> grpc.Channel:
        """For the generated stubs."""
        return self._link.channel

    def with_timeout(self, timeout: float) -> Self:
        """Returns a view of this client, on the same connection, with another deadline."""
        view = copy.copy(self)
        view.timeout = timeout
        return view

    def _pause_or_raise(self, error: EcsmError, ticket: Ticket, attempts: int) -> float:
        call = ticket.call
        call.in_doubt |= errors.leaves_doubt(error)
        ours_to_retry = ticket.batched or call.method not in RETRIED_BY_GRPC
        if _retry.is_transient(error, unavailable_too=ours_to_retry):
            pause = _retry.pause_after(error, attempts, ticket.deadline)
            if pause is not None:
                return pause
        if call.request_id and call.in_doubt:
            raise errors.of_change_in_doubt(error, call.request_id)
        raise error

    def _call_blocking(self, call: Call[T]) -> T:
        self.connection.check_may_carry(call.secret)
        deadline, attempts = time.monotonic() + self.timeout, 0
        while True:
            ticket = Ticket(call, deadline, threading.Lock())
            # What is tried again goes alone, so batching never fails a call that would succeed.
            if self._batcher and call.kind and not attempts:
                outcome = self._wait_in(self._batcher, ticket)
            else:
                outcome = self._link.call(call.method, call.request, deadline)
            if not isinstance(outcome, EcsmError):
                return call.read(outcome)
            attempts += 1
            time.sleep(self._pause_or_raise(outcome, ticket, attempts))

    def _wait_in(self, batcher: Batcher, ticket: Ticket) -> Outcome:
        def answered(within: float) -> bool:
            left = min(within, ticket.deadline - time.monotonic())
            return bool(ticket.signal.acquire(timeout=max(left, 0)))

        ticket.signal.acquire()
        group = batcher.enter(ticket, _wake_threads)
        outcome = None
        if group is None:
            try:
                outcome = self._link.call(ticket.call.method, ticket.call.request, ticket.deadline)
                return outcome
            finally:
                batcher.leave(ticket, outcome)
        first = group.tickets[0] is ticket
        try:
            if first and answered(_batcher.PATIENCE):
                outcome = ticket.outcome
            elif ticket.deadline > time.monotonic():
                if first:
                    batcher.send(group)
                if answered(threading.TIMEOUT_MAX):
                    outcome = ticket.outcome
        finally:
            if outcome is None:
                batcher.abandon(ticket, group)
                if first:
                    batcher.send(group)
        return expired() if outcome is None else outcome
