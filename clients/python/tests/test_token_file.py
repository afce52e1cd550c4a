"""A token in a file that is replaced while the client runs."""

import asyncio
import os

import pytest
from harness.key_api import seconds_until
from harness.policy import token_of, write_policy
from harness.projected import project

import ecsm


@pytest.fixture
def target(start_server, tmp_path):
    return start_server(write_policy(tmp_path / "policy", {"first": {}, "second": {}})).target


def who(call):
    with pytest.raises(ecsm.PermissionDeniedError) as denial:
        call()
    return str(denial.value).split('"')[1]


@pytest.mark.parametrize("given_as", ["argument", "variable"])
def test_it_follows_the_kubelets_swap_of_links(target, tmp_path, monkeypatch, given_as):
    project(tmp_path / "volume", token_of("first"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ECSM_TOKEN_FILE", "volume/token" if given_as == "variable" else "absent")
    arguments = {"token_file": "volume/token"} if given_as == "argument" else {}
    with ecsm.Client(target, **arguments) as client:
        monkeypatch.chdir("/")
        assert who(lambda: client.generate_key("P-256")) == "first"
        project(tmp_path / "volume", token_of("second"))
        seconds_until(lambda: who(lambda: client.generate_key("P-256")) == "second")


def test_a_deleted_working_folder_does_not_matter(target, tmp_path, monkeypatch):
    file = project(tmp_path / "volume", token_of("first"))
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    with ecsm.Client(target, token_file=file) as client:
        assert who(lambda: client.generate_key("P-256")) == "first"


def test_the_last_token_serves_while_the_file_is_broken(target, tmp_path, monkeypatch):
    file = project(tmp_path / "volume", token_of("first"))
    client = ecsm.AsyncClient(target, token="loses", token_file=file)
    monkeypatch.setattr("ecsm._token._REREAD_SECONDS", -1)
    for change, name in [
        (lambda: file.write_text(""), "first"),
        (file.unlink, "first"),
        (lambda: file.write_text(token_of("second")), "second"),
    ]:
        change()
        assert who(lambda: asyncio.run(client.generate_key("P-256"))) == name


def test_a_pipe_is_read_only_once(target, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, token_of("first").encode())
    os.close(writing)
    monkeypatch.setattr("ecsm._token._REREAD_SECONDS", -1)
    with ecsm.Client(target, token_file=f"/dev/fd/{reading}") as client:
        os.close(reading)
        monkeypatch.setattr("ecsm._text.read_file", pytest.fail)
        assert who(lambda: client.generate_key("P-256")) == "first"
