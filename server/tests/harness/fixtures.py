"""Fixtures shared by all end-to-end tests.

ECSMD names the server's binary (default: build/bin/ecsmd), and ECSM_VECTORS the folder of the NIST
and RFC files.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ecsm
from ecsm.conformance import vectors
from harness.ecsmd import ROOT, Server
from harness.http_api import HTTP_FLAG, HttpApi
from harness.postgres import Postgres
from harness.vault import VAULT, serving_vault

pytest.register_assert_rewrite("harness.siege")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the whole run, with every curve. Do not stop it."""
    shared = Server(tmp_path_factory.mktemp("ecsmd"), "--allow_legacy")
    yield shared
    assert shared.stop() == 0, shared.log


@pytest.fixture(scope="session")
def crypto(server):
    """The generated CryptoService stub, connected to `server`."""
    return server.crypto


@pytest.fixture(scope="session")
def http_api(tmp_path_factory):
    """One server with --http_listen for the whole run. It is `http_api.server`."""
    shared = Server(tmp_path_factory.mktemp("ecsmd"), HTTP_FLAG)
    yield HttpApi(shared)
    assert shared.stop() == 0, shared.log


@pytest.fixture
def start_server(tmp_path_factory):
    """start_server(*flags, **options) gives a test its own Server."""
    started = []

    def start(*flags, **options):
        started.append(Server(tmp_path_factory.mktemp("ecsmd"), *flags, **options))
        return started[-1]

    yield start
    for own in started:
        own.channel.close()
        own.kill()


@pytest.fixture(scope="session")
def postgres():
    """One PostgreSQL for the whole run. A test that stops it starts it again."""
    shared = Postgres()
    yield shared
    shared.remove()


@pytest.fixture
def postgres_flags(postgres, tmp_path_factory):
    """The flags that put servers on one new database, under one master key."""
    master_key = tmp_path_factory.mktemp("master") / "master.key"
    master_key.write_text(os.urandom(32).hex())
    return [f"--database_url={postgres.new_database()}", f"--master_key_file={master_key}"]


@pytest.fixture(scope="session")
def vault():
    """One real Vault for the whole run, with transit mounted."""
    if not VAULT:
        pytest.skip("vault is not on PATH; `make deps-vault` installs it")
    with serving_vault() as shared:
        yield shared


@pytest.fixture(scope="session")
def vectors_dir():
    if not os.environ.get("ECSM_VECTORS"):
        pytest.skip("needs NIST and RFC vectors: `ECSM_VECTORS=FOLDER make test`")
    return Path(os.environ["ECSM_VECTORS"])


@pytest.fixture(scope="session")
def published(vectors_dir):
    return vectors.load(vectors_dir)


@pytest.fixture(scope="session")
def client(server):
    """An ecsm.Client connected to `server`."""
    with ecsm.Client(server.target, timeout=120) as connected:
        yield connected


@pytest.fixture(scope="session")
def offered(client):
    """offered(curve) gives the strategies of each operation, or skips if the server lacks it."""
    curves = client.capabilities().curves
    return lambda curve: curves.get(curve) or pytest.skip(f"the server does not offer {curve}")


@pytest.fixture
def name():
    """A key name that no other test uses."""
    return f"test/{os.urandom(8).hex()}"


@pytest.fixture
def cli(server, tmp_path):
    """cli("sign -k", name, status=0, stdin=b"", env={}) runs `ecsm` in tmp_path."""

    def run(words, *more, status=0, stdin=b"", env=None):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ECSM_")}
        ours = {"ECSM_TARGET": server.target, "PYTHONPATH": str(ROOT / "clients/python/src")}
        done = subprocess.run(
            [sys.executable, "-m", "ecsm", *words.split(), *map(str, more)],
            cwd=tmp_path,
            env=inherited | ours | (env or {}),
            input=stdin,
            capture_output=True,
        )
        done.stdout, done.stderr = done.stdout.decode("latin-1"), done.stderr.decode()
        assert done.returncode == status, done.stdout + done.stderr
        if status == 2:
            assert done.stderr.startswith("ecsm: ") and done.stderr.count("\n") == 1, done.stderr
            assert "unexpected" not in done.stderr
        return done

    return run
