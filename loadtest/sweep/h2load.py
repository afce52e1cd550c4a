"""One request, sent over and over by nghttp2's h2load, which costs far less CPU than a gRPC client.

h2load never looks inside an answer, and a gRPC error is an HTTP 200. So each load has a check of
its own, which sends the same request during the run and examines what comes back.
"""

import re
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import grpc
from google.protobuf.message import Message

from server.tests.harness.ecsmd import Server
from server.tests.harness.process import Process

from .drivers import Json

GRPC_HEADERS = ("--header=content-type: application/grpc", "--header=te: trailers")
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass
class Load:
    server: Process
    url: str
    body: bytes
    options: Sequence[str]
    check: Callable[[], None]
    connections: int
    calls: int  # In flight on each connection.
    operations: int = 1  # In each call.
    calls_a_second: float = 0  # In the last run. It sets the length of the next.

    def run(self, seconds: float) -> Json:
        """Gives operations a second, the server's CPU for each, and one caller's median."""
        in_flight = self.connections * self.calls
        if not self.calls_a_second:
            self.send(max(10 * in_flight, 200 // self.operations))
        return self.send(max(round(self.calls_a_second * seconds), in_flight))

    def send(self, count: int) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            body, times = Path(folder, "body"), Path(folder, "times")
            body.write_bytes(self.body)
            alone = self.connections * self.calls == 1
            command = ["h2load", f"-n{count}", f"-c{self.connections}", f"-m{self.calls}"]
            command += [f"--data={body}", "--connection-inactivity-timeout=30", *self.options]
            command += [f"--log-file={times}"] if alone else []
            before = self.server.cpu_seconds()
            with subprocess.Popen([*command, self.url], stdout=subprocess.PIPE, text=True) as tool:
                time.sleep(count / self.calls_a_second / 2 if self.calls_a_second else 0)
                self.check()
                output = tool.communicate()[0]
            cpu = self.server.cpu_seconds() - before
            took = re.search(r"finished in ([\d.]+)(\w+),", output)
            if not took or f"status codes: {count} 2xx" not in output:
                raise RuntimeError(f"h2load's calls to {self.url} failed:\n{output}")
            self.calls_a_second = count / (float(took[1]) * SECONDS[took[2]])
            report = {
                "rate": self.calls_a_second * self.operations,
                "cpu_micros": 1e6 * cpu / (count * self.operations),
            }
            if alone:
                rows = times.read_text().splitlines()
                report["median_micros"] = median(int(row.split()[2]) for row in rows)
        return report


class GrpcLoad(Load):
    """Also has the server confirm that every operation of a run succeeded."""

    def __init__(
        self,
        server: Server,
        method: str,
        request: Message,
        check: Callable[[bytes], None],
        connections: int,
        calls: int,
        operations: int = 1,
    ) -> None:
        path, message = f"/ecsm.v1.CryptoService/{method}", request.SerializeToString()
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = server.channel.unary_unary(path)
        super().__init__(
            server,
            f"http://{server.target}{path}",
            struct.pack(">?I", False, len(message)) + message,
            GRPC_HEADERS,
            lambda: check(call(message, timeout=30)),
            connections,
            calls,
            max(operations, 1),
        )
        self.ecsmd = server
        self.counted = operations  # The server counts nothing for an empty batch.

    def send(self, count: int) -> Json:
        def totals() -> list[float]:
            series: list[Json] = [{}, {"code": "OK"}, {"code": "OK", "strategy": "lanes"}]
            return [self.ecsmd.metric("ecsm_operations_total", **labels) for labels in series]

        expected = (count + 1) * self.counted  # The check makes one call more.
        before, report = totals(), super().send(count)
        every, succeeded, in_lanes = (new - old for new, old in zip(totals(), before, strict=True))
        if not every == succeeded == expected:
            raise RuntimeError(f"{self.url}: {succeeded:.0f} of {expected} operations succeeded")
        return report | {"lanes_percent": 100 * in_lanes / max(expected, 1)}
