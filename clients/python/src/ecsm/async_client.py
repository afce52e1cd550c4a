"""The asyncio client."""

import asyncio
import copy
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import grpc
from typing_extensions import Self

from ecsm import _bulk, _calls
from ecsm.connection import DEFAULT_TIMEOUT, Connection, Tls, methods
from ecsm.results import Failure, StoredKey

P = ParamSpec("P")
T = TypeVar("T")


def _unary(
    describe: Callable[P, _calls.Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._call(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


def _many(
    describe: Callable[P, _bulk.Job[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T | Failure]]:
    def method(
        self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[T | Failure]:
        return self._run(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


async def _each(items: _bulk.Items[T]) -> AsyncIterator[T]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def _batches(job: _bulk.Job[T]) -> AsyncIterator[_bulk.Batch[T]]:
    batch = _bulk.Batch(job)
    async for item in _each(job.items):
        if batch.add(item):
            yield batch
            batch = _bulk.Batch(job)
    if batch.unsent:
        yield batch


class AsyncClient:
    """`Client` for asyncio, with the same arguments and methods. Make it inside the running loop.

    The bulk methods take plain or asynchronous iterables, and are read with `async for`.
    """

    def __init__(
        self,
        target: str | Sequence[str] | None = None,
        *,
        tls: Tls | bool = False,
        token: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        insecure: bool = False,
    ) -> None:
        self.connection = Connection(target, tls, token, insecure)
        self.timeout = timeout
        self.channel = self.connection.open_async()
        self._methods = methods(self.channel)

    async def close(self) -> None:
        await self.channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def with_timeout(self, timeout: float) -> Self:
        """Returns a view of this client, on the same connection, with another deadline."""
        view = copy.copy(self)
        view.timeout = timeout
        return view

    capabilities = _unary(_calls.capabilities)
    generate_key = _unary(_calls.generate_key)
    sign = _unary(_calls.sign)
    verify = _unary(_calls.verify)
    ecdh = _unary(_calls.ecdh)

    generate_keys = _many(_bulk.generate_keys)
    sign_many = _many(_bulk.sign_many)
    verify_many = _many(_bulk.verify_many)
    ecdh_many = _many(_bulk.ecdh_many)

    create_key = _unary(_calls.create_key)
    import_key = _unary(_calls.import_key)
    get_key = _unary(_calls.get_key)
    rotate_key = _unary(_calls.rotate_key)
    promote_key = _unary(_calls.promote_key)
    disable_key = _unary(_calls.disable_key)
    enable_key = _unary(_calls.enable_key)
    delete_key = _unary(_calls.delete_key)
    publish_key = _unary(_calls.publish_key)
    unpublish_key = _unary(_calls.unpublish_key)

    async def list_keys(self, prefix: str = "") -> AsyncIterator[StoredKey]:
        """Yields the keys whose names start with `prefix`, fetching a page at a time."""
        page_token = ""
        while True:
            keys, page_token = await self._call(_calls.list_keys(prefix, page_token))
            for key in keys:
                yield key
            if not page_token:
                return

    def _start(self, method: str, request: object) -> Any:
        return self._methods[method](
            request, timeout=self.timeout, metadata=self.connection.metadata
        )

    async def _finish(self, started: Any) -> Any:
        try:
            return await started
        except grpc.RpcError as failure:
            raise self.connection.explain(failure) from None

    async def _call(self, call: _calls.Call[T]) -> T:
        return call.read(await self._finish(self._start(call.method, call.request)))

    async def _run(self, job: _bulk.Job[T]) -> AsyncIterator[T | Failure]:
        in_flight: deque[tuple[_bulk.Batch[T], Any]] = deque()

        async def oldest() -> Iterator[T | Failure]:
            batch, started = in_flight.popleft()
            return batch.results(await self._finish(started))

        try:
            async for batch in _batches(job):
                in_flight.append((batch, self._start("Batch", batch.request)))
                await asyncio.sleep(0)  # Lets the call, and other tasks, begin.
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
