"""The blocking client."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

from typing_extensions import Self

from ecsm import _bulk, _calls, _key_calls, _large
from ecsm._caller import Caller
from ecsm._link import Outcome
from ecsm.results import Failure

P = ParamSpec("P")
T = TypeVar("T")


def _unary(
    describe: Callable[P, _calls.Call[T] | _calls.Large[T]],
) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = describe(*args, **kwargs)
        if isinstance(call, _calls.Large):
            return _large.run(self, call, threading.Event())
        return self._call_blocking(call)

    return _calls.documented_as(describe, method)


def _many(
    describe: Callable[P, _bulk.Job[T]],
) -> Callable[Concatenate["Client", P], Iterator[T | Failure]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T | Failure]:
        return self._run(describe(*args, **kwargs))

    return _calls.documented_as(describe, method)


def _listed(
    describe: Callable[P, _key_calls.Listing[T]],
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        listing = describe(*args, **kwargs)
        while listing.more:
            yield from self._call_blocking(listing.next_page())
        listing.finish()

    return _calls.documented_as(describe, method)


def _batches(job: _bulk.Job[T], timeout: float) -> Iterator[_bulk.Batch[T]]:
    if not isinstance(job.items, Iterable):
        raise TypeError("the items must be iterable; AsyncClient takes asynchronous ones too")
    batch = _bulk.Batch(job, timeout)
    for item in job.items:
        if batch.add(item):
            yield batch
            batch = _bulk.Batch(job, timeout)
    if batch.unsent:
        yield batch


class Client(Caller):
    """A connection to one ecsm server or to replicas. Threads and forked children may share it.

    `target` is HOST:PORT, several of those, or unix:PATH. Calls go round-robin to all their
    addresses. `timeout` is each call's deadline in seconds. Tokens, private keys and shared secrets
    travel beyond this machine only with `tls`, unless `insecure` is set. An argument that is left
    out comes from the ECSM_* variables. Calls that are made at the same time share a Batch, unless
    `batching` is off. `token_file` wins over `token`, and is read again each second.
    """

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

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

    def _run(self, job: _bulk.Job[T]) -> Iterator[T | Failure]:
        self.connection.check_may_carry(job.secret)
        in_flight: deque[tuple[_bulk.Batch[T], Future[Outcome], Callable[[], Any]]] = deque()

        def oldest() -> Iterator[T | Failure]:
            batch, future, _ = in_flight[0]
            answer = future.result()
            while (pause := batch.settle(answer)) is not None:
                time.sleep(pause)
                answer = self._link.call("Batch", batch.request, batch.deadline)
            in_flight.popleft()
            return batch.results()

        try:
            for batch in _batches(job, self.timeout):
                future: Future[Outcome] = Future()
                deadline = time.monotonic() + self.timeout
                cancel = self._link.start("Batch", batch.request, deadline, future.set_result)
                in_flight.append((batch, future, cancel))
                while in_flight and (
                    len(in_flight) >= _bulk.BATCHES_IN_FLIGHT or in_flight[0][1].done()
                ):
                    yield from oldest()
            while in_flight:
                yield from oldest()
        finally:
            for _, _, cancel in in_flight:
                cancel()
