"""The blocking client."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import grpc
from typing_extensions import Self

from ecsm import _bulk, _calls
from ecsm.connection import DEFAULT_TIMEOUT, Connection, Tls, methods
from ecsm.results import Failure, StoredKey

P = ParamSpec("P")
T = TypeVar("T")


def _unary(describe: Callable[P, _calls.Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._call(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


def _many(
    describe: Callable[P, _bulk.Job[T]],
) -> Callable[Concatenate["Client", P], Iterator[T | Failure]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T | Failure]:
        return self._run(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


def _batches(job: _bulk.Job[T]) -> Iterator[_bulk.Batch[T]]:
    if not isinstance(job.items, Iterable):
        raise TypeError("the items must be iterable; AsyncClient takes asynchronous ones too")
    batch = _bulk.Batch(job)
    for item in job.items:
        if batch.add(item):
            yield batch
            batch = _bulk.Batch(job)
    if batch.unsent:
        yield batch


class Client:
    """A connection to one ecsm server or to replicas. Threads may share it.

    `target` is HOST:PORT, or several; by default $ECSM_TARGET, else 127.0.0.1:50051. Calls go
    round-robin to all their addresses. `timeout` is each call's deadline in seconds. A `token` is
    sent beyond loopback only with `tls`, unless `insecure` is set.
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
        self.channel = self.connection.open()
        self._methods = methods(self.channel)

    def close(self) -> None:
        self.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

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

    def list_keys(self, prefix: str = "") -> Iterator[StoredKey]:
        """Yields the keys whose names start with `prefix`, fetching a page at a time."""
        page_token = ""
        while True:
            keys, page_token = self._call(_calls.list_keys(prefix, page_token))
            yield from keys
            if not page_token:
                return

    def _call(self, call: _calls.Call[T]) -> T:
        try:
            response = self._methods[call.method](
                call.request, self.timeout, self.connection.metadata
            )
        except grpc.RpcError as failure:
            raise self.connection.explain(failure) from None
        return call.read(response)

    def _run(self, job: _bulk.Job[T]) -> Iterator[T | Failure]:
        in_flight: deque[tuple[_bulk.Batch[T], Any]] = deque()

        def oldest() -> Iterator[T | Failure]:
            batch, future = in_flight.popleft()
            try:
                return batch.results(future.result())
            except grpc.RpcError as failure:
                raise self.connection.explain(failure) from None

        try:
            for batch in _batches(job):
                future = self._methods["Batch"].future(
                    batch.request, self.timeout, self.connection.metadata
                )
                in_flight.append((batch, future))
                while in_flight and (
                    len(in_flight) >= _bulk.BATCHES_IN_FLIGHT or in_flight[0][1].done()
                ):
                    yield from oldest()
            while in_flight:
                yield from oldest()
        finally:
            for _, future in in_flight:
                future.cancel()
