"""Deleted keys, history and damaged keys, through the library and the command."""

import json

import pytest
from harness.key_stores import sql

import ecsm


def test_a_deleted_key_comes_back_until_it_is_purged(run, client, name):
    public_key = client.create_key(name).public_key
    run("keys disable", name)
    run("keys delete", name)
    (gone,) = client.list_deleted_keys(name)
    assert (gone.key.public_key, gone.version) == (public_key, 0) and gone.purge_due > gone.deleted
    assert name in run("keys list --deleted", name).stdout

    assert "disabled" in run("keys undelete", name).stdout
    client.enable_key(name)
    assert client.verify(public_key, b"", client.sign(name, b""))

    run("keys disable", name)
    run("keys delete", name)
    assert run("keys purge", name).stdout == f"Purged {name}\n"
    assert run("keys list --deleted --json", name).stdout == "[]\n"
    run("keys undelete", name, status=2)

    steps = ["create", "disable", "delete", "undelete", "enable", "disable", "delete", "purge"]
    changes = json.loads(run("keys history --json", name).stdout)
    assert [change["operation"] for change in changes] == steps
    lines = run("keys history", name).stdout.splitlines()[1:]
    assert all(change["request_id"] in line for change, line in zip(changes, lines, strict=True))


def test_a_deleted_version_comes_back(run, client, name):
    client.create_key(name)
    client.rotate_key(name, promote=True)
    client.disable_key(name, 1)
    client.delete_key(name, 1)
    (gone,) = json.loads(run("keys list --deleted --json", name).stdout)
    assert gone["deleted_version"] == 1 and name in run("keys list --deleted", name).stdout
    run("keys undelete --version 1", name)
    assert list(client.get_key(name).versions) == [1, 2]


def test_a_listing_shows_the_good_keys_and_then_fails_for_the_damaged(start_server, run):
    server = start_server()
    client = ecsm.Client(server.target)
    for name in ("bad", "good"):
        client.create_key(name)
    sql(server.data_dir, "UPDATE ecsm_keys SET sealed = substr(sealed, 2) WHERE name = 'bad'")
    listing = client.list_keys()
    assert next(listing).name == "good"
    with pytest.raises(ecsm.DamagedKeysError) as failure:
        next(listing)
    assert failure.value.names == ["bad"]
    for form in ("keys list", "keys list --json"):
        done = run(form, "--target", server.target, status=2)
        assert "good" in done.stdout and "damaged in the store, and left out: bad" in done.stderr
