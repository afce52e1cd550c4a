"""The Java and Node examples, and the settings that the manual gives to other languages."""

import contextlib
import functools
import json
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from toolchains import environment, needs, run

from ecsm import Client
from harness.certificates import AUTHORITY, install
from harness.ecsmd import ROOT
from harness.policy import EVERYTHING, token_of, write_policy

HERE = ROOT / "clients/tests"
CLASS_PATH = "clients/java/target/classes:clients/java/target/dependency/*"


def manual_commands(tool):
    """Returns the manual's command that builds the example, and the one that runs it."""
    page = (ROOT / "docs/other-languages.md").read_text()
    return re.search(rf"^```sh\n({tool} .*)\n(.*?) *#", page, re.M).groups()


@functools.cache
def built(tool):
    if shutil.which(tool):
        run("bash", "-c", manual_commands(tool)[0], cwd=ROOT)
    return bool(shutil.which(tool))


@pytest.fixture(params=["mvn", "npm"])
def example(request):
    needs(request.param)
    assert built(request.param)
    command = manual_commands(request.param)[1]
    return lambda succeeds=True, **variables: run(
        "bash", "-c", command, cwd=ROOT, env=environment(**variables), succeeds=succeeds
    )


def test_an_example_signs_with_a_stored_key(example, start_server):
    server = start_server()
    found = re.search(r"verified (\w+) from version 1 of (\S+)", example(TARGET=server.target))
    with Client(server.target) as client:
        assert client.verify(found[2], b"hello", bytes.fromhex(found[1]))
        client.rotate_key(found[2], promote=True)
    assert "from version 2" in example(TARGET=server.target)


def test_an_example_sends_its_token_only_over_tls(example, start_server, tmp_path):
    policy = write_policy(tmp_path / "policy", {"example": EVERYTHING})
    server = start_server(policy, *install(tmp_path, AUTHORITY))
    (tmp_path / "ca").write_bytes(AUTHORITY.pem)
    settings = {
        "TARGET": server.target.replace("127.0.0.1", "localhost"),
        "TOKEN": token_of("example"),
    }
    assert "verified" in example(**settings, CA_FILE=tmp_path / "ca")
    assert "a token needs TLS" in example(succeeds=False, **settings)


def test_the_examples_use_the_manuals_service_config():
    page = (ROOT / "docs/operations.md").read_text()
    documented = json.loads(re.search(r"^```json\n(.*?)^```", page, re.M | re.S)[1])
    assert json.loads((ROOT / "clients/service-config.json").read_text()) == documented


def test_the_manuals_settings_drop_a_frozen_replica(start_server, tmp_path):
    """Each probe calls until it has a line of input, and then ten times more. A call that is stuck
    at the frozen replica must be answered by the other."""
    frozen = start_server("--listen=127.0.0.2:0")
    port = frozen.target.rpartition(":")[2]
    healthy = start_server(f"--listen=127.0.0.3:{port}")
    (tmp_path / "hosts").write_text("127.0.0.2 replicas\n127.0.0.3 replicas\n")
    both = f"ipv4:{frozen.target},{healthy.target}"
    java = ["java", f"-Djdk.net.hosts.file={tmp_path}/hosts", "-cp", CLASS_PATH]
    # Each asks for keys on a curve of its own, so that the server's counts tell them apart.
    probes = {"P-256": (both, [sys.executable, HERE / "probe.py"])}
    if built("npm"):
        probes["P-384"] = (both, ["node", HERE / "probe.mjs"])
    if built("mvn"):
        probes["P-521"] = (f"dns:///replicas:{port}", [*java, HERE / "Probe.java"])

    with contextlib.ExitStack() as stack:
        running = {}
        for curve, (target, command) in probes.items():
            running[curve] = stack.enter_context(
                subprocess.Popen(
                    command, cwd=ROOT, env=environment(TARGET=target), stdin=subprocess.PIPE
                )
            )
            stack.callback(running[curve].kill)
        for curve, probe in running.items():
            for server in (frozen, healthy):
                while not server.metric("ecsm_operations_total", curve=curve):
                    assert probe.poll() is None
                    time.sleep(0.1)
        frozen.process.send_signal(signal.SIGSTOP)
        start = time.monotonic()
        for probe in running.values():
            probe.stdin.write(b"frozen\n")
            probe.stdin.flush()
        for curve, probe in running.items():
            assert probe.wait() == 0, probes[curve]
            print(f"{probes[curve][1][-1].name} was done within {time.monotonic() - start:.1f} s")
    if len(probes) < 3:
        pytest.skip("the others drop it, but mvn/npm is not installed")
