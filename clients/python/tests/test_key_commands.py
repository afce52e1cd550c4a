"""Deleted keys, history and damaged keys, through the library and the command."""

import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from harness.key_stores import sql
from proxy import Proxy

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


def test_keys_are_described_and_found_by_label(run, client, name):
    run(
        "keys create -l team=billing -l formula=a=b --description", "Receipts\n\x1b[2J", f"{name}/a"
    )
    run("keys create -l team=web", f"{name}/b")
    shown = run("keys get", f"{name}/a").stdout
    assert "labels: formula=a=b, team=billing" in shown and r"Receipts\n\x1b[2J" in shown
    client.sign(f"{name}/a", b"")
    (found,) = json.loads(run("keys list --json -l team=billing", name).stdout)
    assert found["name"] == f"{name}/a" and found["last_use"]
    assert "anonymous" in run("keys usage", f"{name}/a").stdout
    assert "none since" in run("keys usage", f"{name}/b").stdout

    run("keys update --remove-label formula -l team=web --description", "", f"{name}/a")
    key = client.get_key(f"{name}/a")
    assert (key.labels, key.description) == ({"team": "web"}, "")
    assert run("keys list --unused-for 90d --json", name).stdout == "[]\n"
    assert ", protected" in run("keys protect", f"{name}/a").stdout
    assert "protected" not in run("keys unprotect", f"{name}/a").stdout


def test_a_schedule_is_set_shown_and_ended(run, client, name):
    client.create_key(name)
    shown = run("keys schedule --every 30D --delete-after 36h", name).stdout
    assert "rotates every 30d: lead 1d, retention 30d, deleted 36h later" in shown
    assert "next: rotate at" in shown
    assert run("keys list --overdue --json", name).stdout == "[]\n"
    assert json.loads(run("keys unschedule --json", name).stdout)["schedule"] is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("keys list --unused-for 90", "'90' is not like 90s"),
        ("keys list --deleted -l a=b", "no other filter"),
        ("keys list -l team", "not NAME=VALUE"),
        ("keys update -l a=1 -l a=2", "two values"),
        ("keys update", "give --description"),
        ("keys schedule --every 1h", "--lead is needed"),
        ("keys schedule --every 1d --retention 13d", "--retention must be at most 12 periods"),
    ],
)
def test_a_mistake_is_named(run, name, words, cause):
    assert cause in run(words, name, status=2).stderr


def test_a_proxy_sees_nothing_of_an_imported_key(run, server, client, files, name):
    scalar = load_pem_private_key((files / "key").read_bytes(), None).private_numbers()
    spellings = [
        scalar.private_value.to_bytes(32, "big"),
        *(files / "key").read_bytes().split()[3:5],
    ]
    with Proxy(server.channel) as proxy:
        run("keys import", name, "key", "--target", proxy.target)
    assert [method for method, _ in proxy.seen] == ["GetWrappingKey", "ImportKey"]
    seen = b"".join(request.SerializeToString() for _, request in proxy.seen)
    assert not any(spelling in seen for spelling in spellings)
    assert client.verify(name, b"text", (files / "sig").read_bytes())
