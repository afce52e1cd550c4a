"""A server process of our own: its log, its CPU time and memory, and its end."""

import ctypes
import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

PATIENCE_SECONDS = 60


class StartError(RuntimeError):
    """The server exited instead of serving."""

    def __init__(self, returncode: int, log: str) -> None:
        super().__init__(f"the server exited with status {returncode}:\n{log}")
        self.returncode = returncode
        self.log = log


class Process:
    def __init__(self, command: Sequence[object], log_path: Path, env: Mapping[str, str]) -> None:
        self.log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
            )

    @property
    def log(self) -> str:
        """Everything written to standard output and standard error so far."""
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern: str | re.Pattern[str]) -> re.Match[str]:
        """Returns the first match of `pattern` in a finished line of the log."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            exited = self.process.poll() is not None
            if found := re.search(pattern, self.log.rpartition("\n")[0]):
                return found
            if exited:
                raise StartError(self.process.returncode, self.log)
            time.sleep(0.01)
        raise TimeoutError(f"the server never logged {pattern}:\n{self.log}")

    def wait_for_start(self, pattern: str | re.Pattern[str]) -> re.Match[str]:
        """As wait_for_log, but leaves no process behind if the line never comes."""
        try:
            return self.wait_for_log(pattern)
        except BaseException:
            self.kill()
            raise

    def cpu_seconds(self) -> float:
        """Of all its threads. /proc would round this to 10 ms."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime(clock.value)

    def resident_mib(self, peak: bool = False) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        found = re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+) kB", status)
        if not found:
            raise ProcessLookupError(f"the server has exited:\n{self.log}")
        return int(found[1]) / 1024

    def descriptors(self) -> list[str]:
        """What each open descriptor refers to."""
        links = Path(f"/proc/{self.process.pid}/fd").iterdir()
        return [os.path.realpath(link) for link in links]

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
