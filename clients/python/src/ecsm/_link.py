"""A client's channel, which any thread, event loop or forked child may use.

gRPC survives a fork only if no thread is inside it at that moment. Its asyncio side always has a
thread inside, and is bound to one loop. So both clients use the blocking side, and every call is
counted here so that a fork can wait for it.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

import grpc
from google.protobuf.message import Message

from ecsm.connection import Connection, methods
from ecsm.errors import EcsmError, InvalidArgumentError, UnavailableError

Outcome = Message | EcsmError
Done = Callable[[Outcome], None]

# How long a fork waits for the calls in flight to end, and then for those that it has cancelled.
_FORK_PATIENCE_SECONDS = 1.0


def _interrupted() -> EcsmError:
    error = UnavailableError("the call was held up by a fork of this process")
    error.retry_after = 0.002
    return error


class _Courier:
    """A thread that makes one blocking call at a time for an event loop.

    gRPC starts a new thread for a future whenever it has no other, which would make a lone call
    half as slow again.
    """

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._errands: SimpleQueue[tuple[Callable[[], Outcome], Done]] = SimpleQueue()
        self._started = False

    def offer(self, call: Callable[[], Outcome], done: Done) -> bool:
        if not self._busy.acquire(blocking=False):
            return False
        if not self._started:
            threading.Thread(target=self._serve, name="ecsm", daemon=True).start()
            self._started = True
        self._errands.put((call, done))
        return True

    def _run(self, call: Callable[[], Outcome], done: Done) -> None:
        outcome = call()
        self._busy.release()
        done(outcome)

    def _serve(self) -> None:
        while True:
            self._run(*self._errands.get())  # Keeps no request or answer while it waits.


class _Process:
    """What all links share. A link notes a call before it reads `forking`, and a fork sets
    `forking` before it looks for calls, so one of the two always sees the other."""

    def __init__(self) -> None:
        self.links: weakref.WeakSet[Link] = weakref.WeakSet()
        self.lock = threading.RLock()  # Guards `links`, and is held across a fork.
        self.forking = 0
        self.courier = _Courier()
        self.inherited: list[object] = []  # A parent's channels, which a child must not finalize.

    def _calls_end(self) -> bool:
        give_up = time.monotonic() + _FORK_PATIENCE_SECONDS
        while any(link.calls for link in self.links):
            if time.monotonic() > give_up:
                return False
            time.sleep(0.0005)
        return True

    def before_fork(self) -> None:
        self.lock.acquire()
        self.forking += 1
        if self.forking == 1 and not self._calls_end():
            for link in self.links:
                if link.calls:
                    link.hang_up()
            self._calls_end()

    def after_fork(self) -> None:
        self.forking -= 1
        self.lock.release()

    def after_fork_in_child(self) -> None:
        self.courier = _Courier()
        for link in self.links:
            link.start_afresh()
        self.after_fork()

    def watch_forks(self) -> None:
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self.before_fork,
                after_in_parent=self.after_fork,
                after_in_child=self.after_fork_in_child,
            )


_process = _Process()
_process.watch_forks()
# gRPC adds its own handler with the first channel, and that stops the threads that finish our
# calls. The handler that was added last runs first, so ours is then added again.
_watch_forks_again = cache(_process.watch_forks)


class Link:
    """Opens its channel at the first call. A failure is returned, not raised."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.calls: set[object] = set()
        self.on_fork: list[weakref.WeakMethod[Callable[[], None]]] = []  # Run in the child.
        self._open: tuple[grpc.Channel, dict[str, Any]] | None = None
        self._opening = threading.Lock()
        self._closed = False
        with _process.lock:
            _process.links.add(self)

    def _opened(self) -> tuple[grpc.Channel, dict[str, Any]]:
        with self._opening:
            if self._closed:
                raise InvalidArgumentError("the client is closed")
            if self._open is None:
                channel = self.connection.open()
                self._open = channel, methods(channel)
                _watch_forks_again()
            return self._open

    @property
    def channel(self) -> grpc.Channel:
        with _process.lock:
            return self._opened()[0]

    def hang_up(self) -> None:
        """Ends the calls in flight, which their callers then make again on a new channel."""
        with self._opening:
            opened, self._open = self._open, None
        if opened:
            opened[0].close()

    def close(self) -> None:
        self._closed = True
        with _process.lock:
            self.hang_up()

    def start_afresh(self) -> None:
        if self._open:
            _process.inherited.append(self._open)
        self._open, self._opening, self.calls = None, threading.Lock(), set()
        for reference in self.on_fork:
            if reset := reference():
                reset()

    def _error(self, failure: Exception, used: object) -> EcsmError:
        if isinstance(failure, EcsmError):
            return failure
        if used is not None and used is not self._open:
            return InvalidArgumentError("the client is closed") if self._closed else _interrupted()
        if isinstance(failure, grpc.RpcError):
            return self.connection.explain(failure)
        return EcsmError(f"the call could not be made: {failure!r}")

    def call(self, method: str, request: object, deadline: float) -> Outcome:
        """Makes a call on this thread. For a stream, `request` is an iterator."""
        mark, used = object(), None
        self.calls.add(mark)
        try:
            if _process.forking:
                return _interrupted()
            used = self._open or self._opened()
            timeout = deadline - time.monotonic()
            response: Message = used[1][method](request, timeout, self.connection.metadata)
            return response
        except Exception as failure:
            return self._error(failure, used)
        finally:
            self.calls.discard(mark)

    def start(
        self, method: str, request: Message, deadline: float, done: Done
    ) -> Callable[[], Any]:
        """Starts a call and returns what cancels it. `done` runs once, on any thread."""
        mark, used = object(), None

        def finish(outcome: Outcome) -> None:
            try:
                done(outcome)
            finally:
                self.calls.discard(mark)

        def finished(future: Any) -> None:
            ok = future.code() is grpc.StatusCode.OK
            finish(future.result() if ok else self._error(future, used))

        self.calls.add(mark)
        try:
            if _process.forking:
                raise _interrupted()
            used = self._open or self._opened()
            timeout = deadline - time.monotonic()
            future = used[1][method].future(request, timeout, self.connection.metadata)
        except Exception as failure:
            finish(self._error(failure, used))
            return lambda: None
        except BaseException:
            finish(_interrupted())  # By Ctrl-C, which is not meant for the others in a batch.
            raise
        future.add_done_callback(finished)
        cancel: Callable[[], Any] = future.cancel
        return cancel

    def start_promptly(
        self, method: str, request: Message, deadline: float, done: Done
    ) -> Callable[[], Any]:
        """`start` with less delay, for a call that costs too little to be worth cancelling."""
        if _process.courier.offer(partial(self.call, method, request, deadline), done):
            return lambda: None
        return self.start(method, request, deadline, done)
