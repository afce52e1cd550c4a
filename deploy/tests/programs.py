"""Starts the outside programs that the deployment tests need."""

import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest

from harness.ecsmd import PATIENCE_SECONDS, ROOT

DEPLOY = ROOT / "deploy"


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    reason = f"no {', '.join(missing)} on PATH; `make test-deploy` installs what is missing"
    return pytest.mark.skipif(bool(missing), reason=reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(*command, **options):
    """Returns the output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def running(log_path, *command):
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def http_get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE_SECONDS) as response:
        return response.read().decode()


def eventually(probe, what, seconds=PATIENCE_SECONDS):
    """Returns the first true result of `probe`. A connection that fails counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except OSError:
            pass
        time.sleep(0.1)
    pytest.fail(f"timed out waiting for {what}")
