"""An ecsmd on loopback, for the length of a `with` block."""

import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

START_SECONDS = 30


@dataclass(frozen=True)
class Server:
    bin_dir: Path
    target: str
    metrics_url: str

    def metrics(self) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.metrics_url, timeout=10) as response:
            return str(response.read().decode())

    def metric(self, name: str) -> float:
        """The value of a metric that has no labels."""
        return float(re.findall(rf"^{name} (\S+)$", self.metrics(), re.MULTILINE)[0])

    def cpu_seconds(self) -> float:
        return self.metric("process_cpu_seconds_total")

    def resident_mib(self) -> float:
        return self.metric("process_resident_memory_bytes") / 2**20

    def describe(self) -> str:
        build = dict(re.findall(r'(version|backend|compiler|grpc)="([^"]*)"', self.metrics()))
        return (
            f"ecsmd {build['version']}, {self.metric('ecsm_workers'):.0f} workers, "
            f"{build['backend']} back end, compiler {build['compiler']}, gRPC {build['grpc']}"
        )


@contextmanager
def serving(bin_dir: Path, *more_flags: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        flags = [
            "--listen=127.0.0.1:0",
            "--metrics_listen=127.0.0.1:0",
            f"--data_dir={folder}/data",
            *more_flags,
        ]
        with (
            log.open("wb") as sink,
            subprocess.Popen([str(bin_dir / "ecsmd"), *flags], stderr=sink) as process,
        ):
            try:
                deadline = time.monotonic() + START_SECONDS
                while not (target := re.search(r"listening on (\S+)\n", log.read_text())):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"ecsmd did not start:\n{log.read_text()}")
                    time.sleep(0.02)
                yield Server(
                    bin_dir, target[1], re.findall(r"metrics on (\S+)", log.read_text())[0]
                )
            finally:
                process.terminate()
