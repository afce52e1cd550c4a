"""With no set-up, stored keys serve only the server's own user and root."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.key_api import Api, audit_lines
from harness.policy import EVERYTHING, token_of, write_policy

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can call as another user")

NOBODY = 65534

# It changes user after its imports, since that user may not be able to read this Python.
CALLER = """
import json, os, sys, grpc
from harness.key_api import CODES, Api, signing

user, target, token = int(sys.argv[1]), *sys.argv[2:]
os.setgroups([])
os.setgid(user)
os.setuid(user)
api = Api(grpc.insecure_channel(target), token)

def call(rpc, **fields):
    error = api.start(rpc, **fields).exception()
    return (error.code().name, error.details()) if error else ("OK", "")

def item(result):
    return CODES[result.error.code], result.error.message

sign = [{"sign": signing("a")}]
free = [call("GenerateKey", curve="CURVE_P256"), call("GetCapabilities")]
stored = [
    call("Sign", **signing("a")),
    item(api.Batch(operations=sign).results[0]),
    item(next(api.stream(sign)).result),
    call("ListKeys"),
    call("CreateKey", name="b", curve="CURVE_P256", purpose="KEY_PURPOSE_SIGN"),
    *(call(rpc, name="a") for rpc in ("GetKey", "RotateKey", "DisableKey", "DeleteKey")),
]
print(json.dumps([free, stored]))
"""


def call_as(user, server, token=""):
    """The outcomes of the calls with a stored key. Those without one must succeed."""
    command = [sys.executable, "-c", CALLER, str(user), server.target, token]
    free, stored = json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))
    assert codes(free) == {"OK"}
    return stored


def codes(outcomes):
    return {code for code, _ in outcomes}


@pytest.fixture
def folder():
    """One that every user can enter."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_another_user_gets_no_stored_key_and_is_told_what_to_do(start_server, folder, listen):
    server = start_server(f"--listen={listen.format(folder)}")
    owner = Api(server.channel)
    key = owner.create("a")
    outcomes = call_as(NOBODY, server)
    assert codes(outcomes) == {"PERMISSION_DENIED"}
    assert all("--policy_file" in message for _, message in outcomes)
    assert list(owner.ListKeys().keys) == [key]
    owner.sign("a")
    assert server.metric("ecsm_identity_operations_total", identity="guest") >= 1
    server.stop()
    denials = [line for line in audit_lines(server.log) if line["event"] == "denied"]
    assert [line["identity"] for line in denials] == ["guest"] * len(outcomes)


def test_a_policy_or_insecure_lets_another_user_in(start_server, tmp_path):
    for flag in ("--insecure", write_policy(tmp_path / "policy", {"app": EVERYTHING})):
        server = start_server(flag)
        Api(server.channel, token_of("app")).create("a")
        assert codes(call_as(NOBODY, server, token_of("app"))) == {"OK"}


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_a_server_that_is_not_root_serves_its_own_user_and_root(start_server, folder, listen):
    os.chown(folder, NOBODY, NOBODY)
    # It may read every file, since the build and its libraries can be in root's home.
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if subprocess.run([*prefix, *reading, "true"], capture_output=True).returncode == 0:
        prefix += reading
    server = start_server(
        f"--listen={listen.format(folder)}", data_dir=folder / "data", prefix=prefix
    )
    Api(server.channel).create("a")
    assert codes(call_as(NOBODY - 1, server)) == {"PERMISSION_DENIED"}
    assert codes(call_as(NOBODY, server)) == {"OK"}
