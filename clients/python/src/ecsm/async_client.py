"""The asyncio client."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterator, Sequence
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from google.protobuf.message import Message
from typing_extensions import Self

from ecsm import _batcher, _bulk, _calls, _key_calls, _large
from ecsm._batcher import Batcher, Group, Ticket
from ecsm._caller import Caller, expired
from ecsm._link import Outcome
from ecsm.errors import EcsmError
from ecsm.results import Failure

P = ParamSpec("P")
T = TypeVar("T")


def _unary(
    describe: Callable[P, _calls.Call[T] | _calls.Large[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = describe(*args, **kwargs)
        if isinstance(call, _calls.Large):
            return await self._call_large(call)
        return await self._call(call)

    return _calls.documented_as(describe, method)


def _many(
    describe: Callable[P, _bulk.Job[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T | Failure]]:
    def method(
        self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[T | Failure]:
        return self._run(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


def _listed(
    describe: Callable[P, _key_calls.Listing[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        listing = describe(*args, **kwargs)
        while listing.more:
            for item in await self._call(listing.next_page()):
                yield item
        listing.finish()

    return _calls.documented_as(describe, method)


async def _each(items: _bulk.Items[T]) -> AsyncIterator[T]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def _batches(job: _bulk.Job[T], timeout: float) -> AsyncIterator[_bulk.Batch[T]]:
    batch = _bulk.Batch(job, timeout)
    async for item in _each(job.items):
        if batch.add(item):
            yield batch
            batch = _bulk.Batch(job, timeout)
    if batch.unsent:
        yield batch


def _settle(future: "asyncio.Future[Outcome]", outcome: Outcome) -> None:
    if not future.done():
        future.set_result(outcome)


def _expire(future: "asyncio.Future[Outcome | None]") -> None:
    if not future.done():
        future.set_result(None)


def _settle_all(tickets: Sequence[Ticket]) -> None:
    for ticket in tickets:
        _settle(ticket.signal, ticket.outcome)


def _post(loop: asyncio.AbstractEventLoop, function: Callable[..., None], *arguments: Any) -> None:
    """Runs a function in a loop, from one of gRPC's threads."""
    try:
        loop.call_soon_threadsafe(function, *arguments)
    except RuntimeError:
        return  # The loop is closed, and nobody waits.


def _wake_tasks(tickets: Sequence[Ticket]) -> None:
    _post(tickets[0].signal.get_loop(), _settle_all, tickets)


def _went_alone(
    batcher: Batcher, ticket: Ticket, loop: asyncio.AbstractEventLoop, outcome: Outcome
) -> None:
    batcher.leave(ticket, outcome)
    _post(loop, _settle, ticket.signal, outcome)


class AsyncClient(Caller):
    """`Client` for asyncio, with the same arguments and methods. It belongs to no event loop, so
    it can be made when a module is imported.

    The bulk methods take plain or asynchronous iterables, and are read with `async for`.
    """

    _ALONE = 1

    async def close(self) -> None:
        self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    capabilities = _unary(_calls.capabilities)
    generate_key = _unary(_calls.generate_key)
    sign = _unary(_calls.sign)
    verify = _unary(_calls.verify)
    ecdh = _unary(_calls.ecdh)

    generate_keys = _many(_bulk.generate_keys)
    sign_many = _many(_bulk.sign_many)
    verify_many = _many(_bulk.verify_many)
    ecdh_many = _many(_bulk.ecdh_many)

    create_key = _unary(_key_calls.create_key)
    import_key = _unary(_key_calls.import_key)
    get_key = _unary(_key_calls.get_key)
    rotate_key = _unary(_key_calls.rotate_key)
    promote_key = _unary(_key_calls.promote_key)
    disable_key = _unary(_key_calls.disable_key)
    enable_key = _unary(_key_calls.enable_key)
    delete_key = _unary(_key_calls.delete_key)
    undelete_key = _unary(_key_calls.undelete_key)
    purge_key = _unary(_key_calls.purge_key)
    publish_key = _unary(_key_calls.publish_key)
    unpublish_key = _unary(_key_calls.unpublish_key)
    set_certificate = _unary(_key_calls.set_certificate)
    remove_certificate = _unary(_key_calls.remove_certificate)
    update_key = _unary(_key_calls.update_key)
    protect_key = _unary(_key_calls.protect_key)
    unprotect_key = _unary(_key_calls.unprotect_key)
    schedule_key = _unary(_key_calls.schedule_key)
    unschedule_key = _unary(_key_calls.unschedule_key)
    key_usage = _unary(_key_calls.key_usage)
    wrapping_key = _unary(_key_calls.wrapping_key)

    list_keys = _listed(_key_calls.list_keys)
    list_deleted_keys = _listed(_key_calls.list_deleted_keys)
    key_history = _listed(_key_calls.key_history)

    def _start(
        self, method: str, request: Message, deadline: float, *, cheap: bool = False
    ) -> "asyncio.Future[Outcome]":
        """Starts a call, which ends if the future is cancelled."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Outcome] = loop.create_future()
        start = self._link.start_promptly if cheap else self._link.start
        cancel = start(method, request, deadline, partial(_post, loop, _settle, future))
        future.add_done_callback(lambda ended: ended.cancelled() and cancel())
        return future

    async def _wait_in_group(self, batcher: Batcher, ticket: Ticket, group: Group) -> Outcome:
        loop = asyncio.get_running_loop()
        if group.tickets[0] is ticket:
            # With room for another call in flight, the group has only the rest of this turn of
            # the loop to gather in.
            crowded = group.queue.in_flight > self._ALONE
            loop.call_later(_batcher.PATIENCE if crowded else 0, batcher.send, group)
        timer = loop.call_later(ticket.deadline - time.monotonic(), _expire, ticket.signal)
        outcome: Outcome | None = None
        try:
            outcome = await ticket.signal
        finally:
            timer.cancel()
            if outcome is None:
                batcher.abandon(ticket, group)
        return expired() if outcome is None else outcome

    async def _call(self, call: _calls.Call[T]) -> T:
        self.connection.check_may_carry(call.secret)
        loop, batcher = asyncio.get_running_loop(), self._batcher
        deadline, attempts = time.monotonic() + self.timeout, 0
        while True:
            ticket = Ticket(call, deadline, loop.create_future())
            if not (batcher and call.kind) or attempts:
                outcome = await self._start(
                    call.method, call.request, deadline, cheap=bool(call.kind)
                )
            elif group := batcher.enter(ticket, _wake_tasks, loop):
                outcome = await self._wait_in_group(batcher, ticket, group)
            else:
                done = partial(_went_alone, batcher, ticket, loop)
                cancel = self._link.start_promptly(call.method, call.request, deadline, done)
                try:
                    outcome = await ticket.signal
                except asyncio.CancelledError:
                    cancel()
                    raise
            if not isinstance(outcome, EcsmError):
                return call.read(outcome)
            attempts += 1
            await asyncio.sleep(self._pause_or_raise(outcome, ticket, attempts))

    async def _call_large(self, job: _calls.Large[T]) -> T:
        cancelled = threading.Event()
        try:
            return await asyncio.to_thread(_large.run, self, job, cancelled)
        finally:
            cancelled.set()

    async def _run(self, job: _bulk.Job[T]) -> AsyncIterator[T | Failure]:
        self.connection.check_may_carry(job.secret)
        in_flight: deque[tuple[_bulk.Batch[T], asyncio.Future[Outcome]]] = deque()

        async def oldest() -> Iterator[T | Failure]:
            batch, started = in_flight.popleft()
            while (pause := batch.settle(await started)) is not None:
                await asyncio.sleep(pause)
                started = self._start("Batch", batch.request, batch.deadline)
            return batch.results()

        try:
            async for batch in _batches(job, self.timeout):
                deadline = time.monotonic() + self.timeout
                in_flight.append((batch, self._start("Batch", batch.request, deadline)))
                await asyncio.sleep(0)  # Lets other tasks run.
                while in_flight and (
                    len(in_flight) >= _bulk.BATCHES_IN_FLIGHT or in_flight[0][1].done()
                ):
                    for result in await oldest():
                        yield result
            while in_flight:
                for result in await oldest():
                    yield result
        finally:
            for _, started in in_flight:
                started.cancel()
