"""Fixtures of the client's tests. Those that start servers are in server/tests/harness."""

import subprocess

import pytest
from click.testing import CliRunner

from ecsm.cli import root


@pytest.fixture
def openssl(tmp_path):
    def run(words):
        command = ["openssl", *words.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)

    return run


@pytest.fixture
def files(client, tmp_path):
    """A P-256 pair in `key` and `key.pub`, and `text` with its signature in `sig`."""
    private_key, public_key = client.generate_key("P-256")
    (tmp_path / "key").write_text(private_key.to_pem(public_key))
    (tmp_path / "key.pub").write_text(public_key.to_pem())
    (tmp_path / "text").write_bytes(b"text")
    (tmp_path / "sig").write_bytes(client.sign(private_key, b"text"))
    return tmp_path


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    """As `cli`, but in this process, which saves half a second a command. It has no pipes."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more, status=0, env=None):
        variables = {"ECSM_TARGET": server.target} | (env or {})
        arguments = [*words.split(), *map(str, more)]
        done = CliRunner().invoke(root, arguments, env=variables, prog_name="ecsm")
        assert done.exit_code == status, done.output
        assert "unexpected" not in done.stderr
        return done

    return run
