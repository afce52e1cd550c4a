"""A gRPC client that keeps to HTTP/2's rules and has no manners.

It can stop in the middle of a message, leave its answers unread, and hold ten thousand connections
on one thread. Stock clients do each of these by accident, but not on demand.
"""

import selectors
import socket
import struct
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

import grpc
import hpack
from hyperframe import frame as h2

from .ecsmd import dial

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_HEADER_BYTES = 9
FIRST_WINDOW = 65535
LARGEST_WINDOW = 2**31 - 1
MOST_BUFFERED = 1 << 18
CANCEL = 8
CODES = {str(code.value[0]): code.name for code in grpc.StatusCode}


def framed(message: bytes, compressed: bool = False) -> bytes:
    return struct.pack(">?I", compressed, len(message)) + message


class Ending(NamedTuple):
    """`code` names a gRPC status; or is RESET or DISCONNECTED, if the call ended without one."""

    code: str
    details: str = ""


@dataclass(frozen=True)
class Request:
    path: str
    body: bytes
    token: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    close: bool = True  # After the body.
    endless: bool = False  # Sends the body over and over.
    again: bool = False  # Starts anew whenever it ends.


def _headers(encoder: hpack.Encoder, number: int, request: Request) -> bytes:
    headers = [(":method", "POST"), (":scheme", "http"), (":path", request.path)]
    headers += [(":authority", "localhost"), ("content-type", "application/grpc")]
    headers += [("te", "trailers"), *request.headers]
    headers += [("authorization", f"Bearer {request.token}")] if request.token else []
    block = encoder.encode(headers, huffman=False)
    return h2.HeadersFrame(number, block, flags=["END_HEADERS"]).serialize()


def burst(
    address: str, connections: int, calls: int, request: Request, *, cancels: bool = False
) -> list[socket.socket]:
    """Sends each connection's calls in one write, faster than a Crowd can, and reads no answer."""
    encoder, frames = hpack.Encoder(), bytearray(h2.SettingsFrame(flags=["ACK"]).serialize())
    for number in range(1, 2 * calls, 2):
        frames += _headers(encoder, number, request)
        frames += h2.DataFrame(number, request.body, flags=["END_STREAM"]).serialize()
        if cancels:
            frames += h2.RstStreamFrame(number, error_code=CANCEL).serialize()
    links = [dial(address) for _ in range(connections)]
    for link in links:
        link.sendall(PREFACE + h2.SettingsFrame().serialize())
        link.recv(MOST_BUFFERED)
    for link in links:
        with suppress(ConnectionError):
            link.sendall(frames)
    return links


@dataclass
class _Call:
    request: Request
    window: int
    sent: int = 0
    answered: bool = False


@dataclass(eq=False)
class _Connection:
    """HTTP/2 for one connection, as bytes in and bytes out."""

    crowd: "Crowd"
    waiting: deque[Request]
    outgoing: bytearray
    incoming: bytearray = field(default_factory=bytearray)
    encoder: hpack.Encoder = field(default_factory=hpack.Encoder)
    decoder: hpack.Decoder = field(default_factory=hpack.Decoder)
    calls: dict[int, _Call] = field(default_factory=dict)
    uploading: dict[int, _Call] = field(default_factory=dict)
    next_id: int = 1
    window: int = FIRST_WINDOW
    # The server's settings. No call starts before they come.
    call_window: int = FIRST_WINDOW
    most_calls: int = 0
    frame_bytes: int = 16384

    def fill(self) -> None:
        while self.waiting and len(self.calls) < self.most_calls:
            self._start(self.waiting.popleft())
        for number, call in list(self.uploading.items()):
            if self.window <= 0 or len(self.outgoing) > MOST_BUFFERED:
                break
            self._upload(number, call)

    def _start(self, request: Request) -> None:
        number, self.next_id = self.next_id, self.next_id + 2
        self.outgoing += _headers(self.encoder, number, request)
        self.calls[number] = self.uploading[number] = _Call(request, self.call_window)
        self._upload(number, self.calls[number])

    def _upload(self, number: int, call: _Call) -> None:
        body = call.request.body
        size = min(self.window, call.window, self.frame_bytes, len(body) - call.sent)
        if size <= 0 and body:
            return
        data = h2.DataFrame(number, body[call.sent : call.sent + size])
        self.window -= size
        call.window -= size
        call.sent += size
        del self.uploading[number]
        if call.sent < len(body) or call.request.endless:
            call.sent %= len(body)
            self.uploading[number] = call  # At the back, so that calls take turns.
        elif call.request.close:
            data.flags.add("END_STREAM")
        self.outgoing += data.serialize()
        self.crowd.uploaded += size
        self.crowd.last_upload = time.monotonic()

    def receive(self, data: bytes) -> None:
        self.incoming += data
        while len(self.incoming) >= FRAME_HEADER_BYTES:
            header = memoryview(self.incoming[:FRAME_HEADER_BYTES])
            frame, size = h2.Frame.parse_frame_header(header)
            end = FRAME_HEADER_BYTES + size
            if len(self.incoming) < end:
                return
            frame.parse_body(memoryview(self.incoming[FRAME_HEADER_BYTES:end]))
            del self.incoming[:end]
            self._handle(frame)

    def _handle(self, frame: h2.Frame) -> None:
        call = self.calls.get(frame.stream_id)
        match frame:
            case h2.SettingsFrame() if "ACK" not in frame.flags:
                self._adopt(frame.settings)
            case h2.PingFrame() if "ACK" not in frame.flags:
                self.outgoing += h2.PingFrame(0, frame.opaque_data, flags=["ACK"]).serialize()
            case h2.WindowUpdateFrame(stream_id=0):
                self.window += frame.window_increment
            case h2.WindowUpdateFrame() if call:
                call.window += frame.window_increment
            case h2.DataFrame() if frame.data:
                self.outgoing += h2.WindowUpdateFrame(0, len(frame.data)).serialize()
                if call and not call.answered:
                    call.answered = True
                    self.crowd.answered += 1
            case h2.HeadersFrame():
                headers = {str(name): str(value) for name, value in self.decoder.decode(frame.data)}
                if code := headers.get("grpc-status"):
                    details = unquote(headers.get("grpc-message", ""))
                    self.end(frame.stream_id, Ending(CODES[code], details))
            case h2.RstStreamFrame():
                self.end(frame.stream_id, Ending("RESET", f"HTTP/2 error {frame.error_code}"))
            case h2.GoAwayFrame():
                self.most_calls = 0

    def _adopt(self, settings: dict[int, int]) -> None:
        window = settings.get(h2.SettingsFrame.INITIAL_WINDOW_SIZE, self.call_window)
        for call in self.calls.values():
            call.window += window - self.call_window
        self.call_window = window
        unstated = self.most_calls or LARGEST_WINDOW
        self.most_calls = settings.get(h2.SettingsFrame.MAX_CONCURRENT_STREAMS, unstated)
        self.frame_bytes = settings.get(h2.SettingsFrame.MAX_FRAME_SIZE, self.frame_bytes)
        self.outgoing += h2.SettingsFrame(flags=["ACK"]).serialize()

    def end(self, number: int, ending: Ending) -> None:
        if call := self.calls.pop(number, None):
            self.uploading.pop(number, None)
            self.crowd.endings[ending] += 1
            if call.request.again:
                self.waiting.append(call.request)


class Crowd:
    """Connections that a thread of its own keeps going, for the length of a `with` block."""

    def __init__(self) -> None:
        self.endings: Counter[Ending] = Counter()
        self.answered = 0  # Calls that have had some of an answer.
        self.disconnected = 0  # Connections that the server closed.
        self.uploaded = 0  # Bytes.
        self.last_upload = time.monotonic()
        self._new: deque[tuple[socket.socket, _Connection]] = deque()
        self._selector = selectors.DefaultSelector()
        self._stopping = False
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> "Crowd":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.join()
        for key in list(self._selector.get_map().values()):
            key.data[0].close()
        for link, _connection in self._new:
            link.close()
        self._selector.close()
        if self._failure:
            raise self._failure

    def connect(
        self,
        address: str,
        requests: Iterable[Request] = (),
        *,
        reads: bool = True,
        silent: bool = False,
        source: str | None = None,
    ) -> None:
        """Makes the calls as many at a time as the server allows. `silent` sends no byte at all."""
        settings = {h2.SettingsFrame.INITIAL_WINDOW_SIZE: LARGEST_WINDOW if reads else 0}
        greeting = PREFACE + h2.SettingsFrame(settings=settings).serialize()
        greeting += h2.WindowUpdateFrame(0, LARGEST_WINDOW - FIRST_WINDOW).serialize()
        link = dial(address, source)
        link.setblocking(False)
        if link.family != socket.AF_UNIX:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = _Connection(self, deque(requests), bytearray(greeting))
        if silent:
            connection.outgoing.clear()
            connection.receive = lambda data: None  # type: ignore[method-assign]
        self.last_upload = time.monotonic()
        self._new.append((link, connection))

    def ended(self) -> Counter[Ending]:
        """A copy of `endings`, which the thread may be changing."""
        return Counter(dict(self.endings))

    def _run(self) -> None:
        try:
            while not self._stopping:
                while self._new:
                    both = self._new.popleft()
                    self._selector.register(both[0], selectors.EVENT_WRITE, both)
                for key, events in self._selector.select(0.01):
                    link, connection = key.data
                    self._serve(link, connection, bool(events & selectors.EVENT_READ))
        except Exception as failure:
            self._failure = failure

    def _serve(self, link: socket.socket, connection: _Connection, readable: bool) -> None:
        try:
            if readable:
                if not (data := link.recv(MOST_BUFFERED)):
                    raise ConnectionResetError
                connection.receive(data)
            connection.fill()
            # After a write there may be more to upload, so it asks to be called again.
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if connection.outgoing else 0)
            self._selector.modify(link, events, (link, connection))
            if connection.outgoing:
                del connection.outgoing[: link.send(connection.outgoing)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._selector.unregister(link)
            link.close()
            for number in list(connection.calls):
                connection.end(number, Ending("DISCONNECTED"))
            self.disconnected += 1
