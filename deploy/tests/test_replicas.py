"""Three servers on one PostgreSQL, behind the client's round-robin and retries."""

import json
import os
import re
import secrets
import subprocess
import sys

import grpc
import pytest
from programs import eventually, free_port
from traffic import repeating

import ecsm
from ecsm.connection import SERVICE_CONFIG, Connection
from harness.ecsmd import ROOT
from harness.key_api import need_namespaces

DOCUMENTED = re.search(r"```json\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)[1]


def signatures(server):
    counts = re.findall(r'^ecsm_operations_total{.*"sign".*} (\S+)$', server.metrics(), re.M)
    return sum(map(float, counts))


def wait_for_traffic(server):
    before = signatures(server)
    eventually(lambda: signatures(server) >= before + 20, f"traffic on {server.target}")


@pytest.fixture
def start_replica(start_server, postgres_flags):
    shared = [*postgres_flags, "--workers=1"]
    return lambda address, *flags: start_server(*shared, f"--listen={address}", *flags)


def open_as_documented(connection):
    """The channel of a client in another language: the service config, and no other setting."""
    return grpc.insecure_channel(connection.uri, [("grpc.service_config", DOCUMENTED)])


@pytest.mark.parametrize("open_channel", [Connection.open, open_as_documented])
def test_no_call_fails_while_one_replica_is_killed_and_the_others_restart(
    start_replica, monkeypatch, open_channel
):
    monkeypatch.setattr(Connection, "open", open_channel)
    replicas = [start_replica(f"127.0.0.1:{free_port()}") for _ in range(3)]
    with ecsm.Client([replica.target for replica in replicas]) as client:
        public_key = client.create_key("shared").public_key

        def sign_and_verify():
            message = secrets.token_bytes(16)
            assert client.verify(public_key, message, client.sign("shared", message))

        with repeating(sign_and_verify, threads=4):
            for replica in replicas:
                wait_for_traffic(replica)
            killed, *others = replicas
            killed.kill()
            # The dead one stays away, so each restart leaves a single server.
            for replica in others:
                assert replica.stop() == 0
                wait_for_traffic(start_replica(replica.target))
            wait_for_traffic(start_replica(killed.target))


def test_an_aged_connection_is_replaced_without_a_failed_call(start_replica):
    server = start_replica("127.0.0.1:0", "--max_connection_age=300ms")
    states = []
    with ecsm.Client(server.target) as client:
        client.create_key("shared")
        client.channel.subscribe(lambda state: states.append(state.name))
        with repeating(lambda: client.sign("shared", b"message")):
            eventually(lambda: states.count("READY") >= 3, "two reconnections")


SIGN_UNTIL_INPUT_ENDS = """
import select, sys, ecsm
with ecsm.Client(sys.argv[1]) as client:
    client.create_key("shared")
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        client.sign("shared", b"message")
"""


def test_a_long_lived_client_finds_a_replica_that_its_name_gains(start_replica, tmp_path):
    port, hosts = free_port(), tmp_path / "hosts"
    hosts.write_text("127.0.0.2 replicas.test\n")
    first, second = (
        start_replica(f"127.0.0.{host}:{port}", "--max_connection_age=300ms") for host in (2, 3)
    )
    # Only this client sees the file, and libc's resolver asks no server for a name that is in it.
    with_hosts = ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    signer = [sys.executable, "-c", SIGN_UNTIL_INPUT_ENDS, f"replicas.test:{port}"]
    with subprocess.Popen(
        [*need_namespaces("--mount"), *with_hosts, *signer],
        stdin=subprocess.PIPE,
        env=os.environ | {"GRPC_DNS_RESOLVER": "native", "no_proxy": "replicas.test"},
    ) as client:
        wait_for_traffic(first)
        assert signatures(second) == 0
        with hosts.open("a") as file:
            file.write("127.0.0.3 replicas.test\n")
        wait_for_traffic(second)
    assert client.returncode == 0


def test_the_documented_service_config_is_the_clients_own():
    assert json.loads(DOCUMENTED) == SERVICE_CONFIG
