"""Runs the tests of clients/go, which need a server."""

import os
import shutil
import subprocess

import pytest
from harness.ecsmd import ROOT

from ecsm import Client


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_a_stored_key_completes_tls_handshakes_in_go(server):
    def go(*words):
        environment = os.environ | {"ECSM_TARGET": server.target}
        done = subprocess.run(
            ["go", *words], cwd=ROOT / "clients/go", env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "--- PASS: TestHandshake " in go("test", "-count=1", "-vet=off", "-v", "./signer")
    with Client(server.target) as client:
        client.create_key("go-example")
    assert "TLS 1.3" in go("run", "./cmd/handshake", "-key", "go-example")
