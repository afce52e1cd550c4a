"""Runs a real ecsmd for a test. The fixtures in fixtures.py are the usual way in."""

import os
import re
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import grpc

from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub

ROOT = Path(__file__).resolve().parents[3]
ECSMD = Path(os.environ.get("ECSMD", ROOT / "build/bin/ecsmd")).resolve()
PATIENCE_SECONDS = 60

GRPC_ADDRESS = re.compile(r"\blistening on (\S+:\d+)")
METRICS_ADDRESS = re.compile(r"\bmetrics on http://(\S+:\d+)")


class StartError(Exception):
    """The server exited instead of serving."""

    def __init__(self, returncode, log):
        super().__init__(f"ecsmd exited with status {returncode}:\n{log}")
        self.returncode = returncode
        self.log = log


class Server:
    """An ecsmd on free loopback ports. `flags` come last, so they override the defaults."""

    def __init__(self, folder, *flags, data_dir=None, env=None, prefix=()):
        self.data_dir = Path(data_dir or folder / "data")
        self.log_path = folder / "ecsmd.log"
        command = [
            *prefix,
            ECSMD,
            "--listen=127.0.0.1:0",
            "--metrics_listen=127.0.0.1:0",
            f"--data_dir={self.data_dir}",
            *flags,
        ]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
            )
        try:
            self.target = self.wait_for_log(GRPC_ADDRESS)[1]
        except BaseException:
            self.kill()
            raise
        self.channel = grpc.insecure_channel(self.target)
        self.crypto = CryptoServiceStub(self.channel)

    @property
    def log(self):
        """Everything written to standard output and standard error so far."""
        return self.log_path.read_text(errors="replace")

    @property
    def metrics_address(self):
        return self.wait_for_log(METRICS_ADDRESS)[1]

    def wait_for_log(self, pattern):
        """Returns the first match of `pattern` in a finished line of the log."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            exited = self.process.poll() is not None
            if found := re.search(pattern, self.log.rpartition("\n")[0]):
                return found
            if exited:
                raise StartError(self.process.returncode, self.log)
            time.sleep(0.01)
        raise TimeoutError(f"ecsmd never logged {pattern}:\n{self.log}")

    def http_get(self, path):
        url = f"http://{self.metrics_address}{path}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=PATIENCE_SECONDS) as response:
            return response.read().decode()

    def metrics(self):
        return self.http_get("/metrics")

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.channel.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
