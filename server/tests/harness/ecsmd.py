"""Runs a real ecsmd. Tests come in through the fixtures of fixtures.py, load tests by `serving`."""

import http.client
import os
import re
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError

import grpc

from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub

from .process import PATIENCE_SECONDS, Process, StartError

__all__ = ["ECSMD", "PATIENCE_SECONDS", "ROOT", "Server", "StartError", "dial", "serving"]

ROOT = Path(__file__).resolve().parents[3]
ECSMD = Path(os.environ.get("ECSMD", ROOT / "build/bin/ecsmd")).resolve()

GRPC_ADDRESS = re.compile(r"\blistening on (unix:\S+|\S+:\d+)")
METRICS_ADDRESS = re.compile(r"\bmetrics on (?:http://)?(unix:\S+?|\S+:\d+)(?:/metrics)?(?!\S)")


def dial(address: str, source: str | None = None) -> socket.socket:
    """Connects to HOST:PORT or unix:PATH; the former from the IP address `source`, if given."""
    if address.startswith("unix:"):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(address.removeprefix("unix:"))
        connection.settimeout(PATIENCE_SECONDS)
        return connection
    host, _, port = address.rpartition(":")
    origin = (source, 0) if source else None
    return socket.create_connection((host.strip("[]"), int(port)), PATIENCE_SECONDS, origin)


class Server(Process):
    """An ecsmd on free loopback ports. `flags` come last, so they override the defaults."""

    def __init__(
        self,
        folder: Path,
        *flags: object,
        binary: Path = ECSMD,
        data_dir: Path | str | None = None,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[object] = (),
    ) -> None:
        self.binary = binary
        self.data_dir = Path(data_dir or folder / "data")
        listeners = ["--listen=127.0.0.1:0", "--metrics_listen=127.0.0.1:0"]
        command = [*prefix, binary, *listeners, f"--data_dir={self.data_dir}", *flags]
        super().__init__(command, folder / "ecsmd.log", {**os.environ, **(env or {})})
        self.target = self.wait_for_start(GRPC_ADDRESS)[1]
        self.channel = grpc.insecure_channel(self.target)
        self.crypto = CryptoServiceStub(self.channel)  # type: ignore[no-untyped-call]

    @property
    def metrics_address(self) -> str:
        return self.wait_for_log(METRICS_ADDRESS)[1]

    def http_get(self, path: str) -> str:
        """The body from the metrics port. Any status but 200 is an error."""
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = dial(self.metrics_address)
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != 200:
                raise HTTPError(path, response.status, response.reason, response.headers, None)
            return response.read().decode()

    def metrics(self) -> str:
        return self.http_get("/metrics")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        rows = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.metrics(), re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for found, value in rows if all(pair in found for pair in wanted))

    def stop(self) -> int:
        self.channel.close()
        return super().stop()


@contextmanager
def serving(binary: Path, *flags: object) -> Iterator[Server]:
    """A Server in a folder of its own, for the length of a `with` block."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), *flags, binary=binary)
        try:
            yield server
        finally:
            server.stop()
