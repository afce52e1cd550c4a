"""A server for each test, and the ways in which programs reach it through the module."""

import os
import shutil
import subprocess

import pytest
from cryptoki import Module

import ecsm
from harness.ecsmd import PATIENCE_SECONDS
from harness.http_api import HTTP_FLAG, HttpApi
from harness.pkcs11 import MODULE, SYSTEM_PATH


@pytest.fixture
def api(start_server):
    return HttpApi(start_server(HTTP_FLAG, "--allow_legacy"))


@pytest.fixture
def keys(api):
    """An ecsm.Client of that server."""
    with ecsm.Client(api.server.target) as client:
        yield client


@pytest.fixture
def configure(monkeypatch):
    """configure(url=..., timeout=...) sets the module's variables, and no others."""

    def set_variables(**settings):
        for name in [name for name in os.environ if name.startswith("ECSM_PKCS11_")]:
            monkeypatch.delenv(name)
        for name, value in settings.items():
            monkeypatch.setenv(f"ECSM_PKCS11_{name.upper()}", str(value))

    return set_variables


@pytest.fixture
def load(configure):
    """load(url=...) initializes the module in this process."""
    module = Module(MODULE)

    def initialize(**settings):
        module.Finalize(None)
        configure(**settings)
        assert module.Initialize(None) == 0
        return module

    yield initialize
    module.Finalize(None)


@pytest.fixture
def run(tmp_path):
    """run("openssl dgst", ..., env={}) runs one of the system's programs in tmp_path."""

    def run_program(words, *more, env=None, succeeds=True):
        program, *rest = words.split()
        path = shutil.which(program, path=SYSTEM_PATH)
        if not path:
            pytest.skip(f"`make deps-pkcs11` installs {program}")
        ours = {name: value for name, value in os.environ.items() if "PKCS11" in name}
        done = subprocess.run(
            [path, *rest, *map(str, more)],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PATH": SYSTEM_PATH} | ours | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    return run_program
