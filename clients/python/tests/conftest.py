"""Fixtures shared by all end-to-end tests.

ECSMD names the server's binary (default: build/bin/ecsmd), and ECSM_VECTORS the folder of the NIST
and RFC files.
"""

import os
from pathlib import Path

import pytest

from ecsmd import Server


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


@pytest.fixture
def start_server(tmp_path_factory):
    """start_server(*flags, data_dir=None, env=None, prefix=()) gives a test its own Server."""
    started = []

    def start(*flags, **options):
        started.append(Server(tmp_path_factory.mktemp("ecsmd"), *flags, **options))
        return started[-1]

    yield start
    for own in started:
        own.channel.close()
        own.kill()


@pytest.fixture(scope="session")
def vectors_dir():
    if not os.environ.get("ECSM_VECTORS"):
        pytest.skip("ECSM_VECTORS does not name a folder of NIST and RFC test vectors")
    return Path(os.environ["ECSM_VECTORS"])
