"""ecsm-load against a real server. These check its counts and never its timings."""

import json
import subprocess

import pytest

from harness.ecsmd import ECSMD
from harness.key_api import Api
from harness.server_load import metric


def load(server, *flags):
    command = [ECSMD.with_name("ecsm-load"), f"--target={server.target}", "--warmup=0", *flags]
    return subprocess.run(
        [*command, "--duration=200ms"], capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize(
    ("rpc", "operation", "pace"),
    [
        ("unary", "generate_key", "--rate=500"),
        ("unary", "verify", "--concurrency=8"),
        ("batch", "sign", "--rate=5000"),
        ("stream", "ecdh", "--rate=2000"),
        ("stream", "sign", "--concurrency=300"),
    ],
)
def test_the_driver_and_the_server_count_the_same(start_server, rpc, operation, pace):
    own = start_server()
    done = load(own, f"--rpc={rpc}", f"--operation={operation}", pace, "--connections=2")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["checked"] > 0
    assert report["wrong"] == 0
    assert report["sent"] == report["succeeded"]
    assert report["sent"] == metric(own, "ecsm_operations_total", operation=operation, code="OK")


@pytest.mark.parametrize("rpc", ["unary", "batch", "stream"])
def test_the_driver_reports_the_servers_refusal(server, rpc):
    done = load(server, f"--rpc={rpc}", "--threads=2")
    assert done.returncode == 1
    assert "schedule.threads" in json.loads(done.stdout)["errors"]["INVALID_ARGUMENT"]["message"]


def test_the_driver_signs_with_a_stored_key(server, name):
    assert "does not exist" in load(server, f"--stored_key={name}").stderr
    Api(server.channel).create(name, "P384")
    assert "is not on --curve" in load(server, f"--stored_key={name}").stderr
    report = json.loads(load(server, f"--stored_key={name}", "--curve=P-384").stdout)
    assert report["checked"] > report["wrong"] == 0


def test_the_driver_names_a_bad_flag(server):
    done = load(server, "--curve=P-255")
    assert done.returncode == 1
    assert "--curve must be one of" in done.stderr
