"""No key is lost: not to a slip of the hand, a deletion, a restore or a retry."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import no_hard_links
from harness.ecsmd import ECSMD, StartError
from harness.key_api import (
    Api,
    admin,
    check_signature,
    code_of,
    need_namespaces,
    refused,
    seconds_until,
)
from harness.key_stores import Format1Store, delete, serving, sql
from harness.policy import EVERYTHING, as_, write_policy


@pytest.fixture
def own(start_server):
    """A server with the keys "a" and "b". `there` is the flag that leads to its store."""
    server = start_server()
    server.api, server.there = Api(server.channel), f"--data_dir={server.data_dir}"
    server.pems = {name: server.api.create(name).public_key_pem for name in "ab"}
    return server


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_removed_store_takes_no_change_until_it_is_back(own, tmp_path):
    (own.data_dir / "keys.db").rename(tmp_path / "moved")
    with refused("FAILED_PRECONDITION", "keys.db was removed"):
        own.api.create("lost")
    seconds_until(lambda: not serving(own) and own.metric("ecsm_key_store_lost") == 1)
    (tmp_path / "moved").rename(own.data_dir / "keys.db")
    own.api.create("kept")
    seconds_until(lambda: serving(own))
    assert "checked 3 keys" in admin("check-store", own.there)


@pytest.mark.parametrize("put", [shutil.copyfile, shutil.move])
@pytest.mark.parametrize("source", ["backup", "plain copy"])
def test_a_store_that_is_overwritten_takes_no_change_and_stays_sound(
    own, start_server, tmp_path, put, source
):
    store, log, saved = own.data_dir / "keys.db", own.data_dir / "keys.db-wal", tmp_path / "saved"
    if source == "backup":
        admin("backup", saved, own.there)
    else:
        seconds_until(lambda: log.stat().st_size == 0)
        shutil.copyfile(store, saved)
        own.api.create("later")
        seconds_until(lambda: log.stat().st_size == 0)
    own.api.create("in-the-log")
    put(saved, store)
    with refused("FAILED_PRECONDITION", "keys.db was replaced"):
        own.api.create("lost")
    seconds_until(lambda: not serving(own))
    own.stop()
    assert sql(own.data_dir, "PRAGMA integrity_check") == [("ok",)]
    assert "checked 2 keys" in admin("check-store", own.there)
    api = Api(start_server(data_dir=own.data_dir).channel)
    check_signature(own.pems["a"], api.sign("a").signature)


def test_a_lost_master_key_file_stops_changes_and_is_not_made_anew(own):
    file = own.data_dir / "master.key"
    right = file.read_text()
    file.write_text(os.urandom(32).hex())
    seconds_until(lambda: not serving(own) and own.metric("ecsm_master_key_ok") == 0)
    check_signature(own.pems["a"], own.api.sign("a").signature)  # It was not cached.

    file.unlink()
    with refused("FAILED_PRECONDITION", "master.key"):
        own.api.create("lost")
    own.api.DisableKey(name="b")  # That must always be possible.
    assert "holds keys" in admin("init-master-key", own.there, status=1)
    assert not file.exists() and not serving(own)
    file.write_text(right)
    own.api.create("kept")
    seconds_until(lambda: serving(own))


def test_check_store_never_writes(own, start_server):
    empty = start_server()
    assert empty.stop() == 0
    (empty.data_dir / "master.key").unlink()
    before = contents(empty.data_dir)
    admin("check-store", f"--data_dir={empty.data_dir}", status=1)
    assert contents(empty.data_dir) == before

    own.kill()  # Its log stays.
    before = contents(own.data_dir) | {"keys.db-shm": None}  # Only an index of the log.
    admin("check-store", own.there)
    assert contents(own.data_dir) | {"keys.db-shm": None} == before


@pytest.mark.parametrize("fault", ["is damaged", "was removed", "was put back"])
def test_a_fault_in_a_row_is_reported_and_one_key_restored(own, tmp_path, fault):
    ((old_row,),) = sql(own.data_dir, "SELECT sealed FROM ecsm_keys WHERE name = 'a'")
    own.api.RotateKey(name="a")
    admin("backup", tmp_path / "good", own.there)
    own.api.RotateKey(name="a")
    if fault == "was removed":
        sql(own.data_dir, "DELETE FROM ecsm_keys WHERE name = 'a'")
    else:
        sealed = old_row if fault == "was put back" else old_row[:-1]
        sql(own.data_dir, "UPDATE ecsm_keys SET sealed = ? WHERE name = 'a'", sealed)

    for command in (["check-store"], ["backup", tmp_path / "bad"]):
        report = admin(*command, own.there, status=1)
        assert 'key "a"' in report and fault in report and '"b"' not in report
    assert (tmp_path / "bad").exists()
    for change in (own.api.create, lambda name: own.api.RotateKey(name=name)):
        with refused("DATA_LOSS", fault):
            change("a")
    if fault != "was put back":  # NOT_FOUND would say that no server signs with it.
        assert code_of(own.api.DisableKey, name="a") == "DATA_LOSS"

    admin("restore", tmp_path / "good", "--key=a", own.there)
    check_signature(own.pems["a"], own.api.sign("a").signature)
    assert own.api.RotateKey(name="a").version == 4
    admin("check-store", own.there)


def test_restoring_one_key_overwrites_nothing_that_is_sound(own, tmp_path):
    backup = tmp_path / "backup"
    own.api.RotateKey(name="a")
    admin("backup", backup, own.there)
    assert "already exists" in admin("restore", backup, "--key=a", own.there, status=1)
    assert "does not exist" in admin("restore", backup, "--key=c", own.there, status=1)
    delete(own.api, "a", version=2)
    own.api.PurgeKey(name="a")
    own.api.RotateKey(name="a")
    admin("restore", backup, "--key=a", own.there)
    states = [(one.version, one.state) for one in own.api.GetKey(name="a").key.versions]
    assert states == [(1, 1), (2, 2), (3, 1)]

    delete(own.api, "b")
    own.api.create("b")
    assert "another key" in admin("restore", backup, "--key=b", own.there, status=1)
    delete(own.api, "b")
    admin("restore", backup, "--key=b", own.there)
    check_signature(own.pems["b"], own.api.sign("b").signature)
    assert own.api.RotateKey(name="b").version == 3


def test_a_key_that_was_deleted_before_the_backup_is_restored_after_its_purge(own, tmp_path):
    delete(own.api, "a")
    latest = own.api.create("a").public_key_pem
    own.api.RotateKey(name="a")
    delete(own.api, "a", version=3)
    delete(own.api, "a")
    admin("backup", tmp_path / "backup", own.there)
    own.api.PurgeKey(name="a")
    admin("restore", tmp_path / "backup", "--key=a", own.there)
    assert code_of(own.api.sign, "a") == "FAILED_PRECONDITION"
    own.api.EnableKey(name="a")
    check_signature(latest, own.api.sign("a").signature)
    assert [key.name for key in own.api.ListKeys().keys] == ["a", "b"]
    admin("check-store", own.there)


def test_a_key_restored_into_another_store_repeats_no_number(own, start_server, tmp_path):
    backup, master_key = tmp_path / "backup", f"--master_key_file={own.data_dir}/master.key"
    own.api.create("moved")
    admin("backup", backup, own.there)
    issued = own.api.RotateKey(name="a").version
    other = start_server(master_key)
    api, there = Api(other.channel), [f"--data_dir={other.data_dir}", master_key]
    admin("restore", backup, "--key=a", *there)
    assert api.RotateKey(name="a").version > issued
    admin("restore", backup, "--key=moved", "--final_backup", *there)
    assert api.RotateKey(name="moved").version == 2
    api.create("b")  # It has the curve and the version of the backup's.
    assert "another key" in admin("restore", backup, "--key=b", *there, status=1)


def test_no_number_recurs_however_often_a_backup_is_restored(own, start_server, tmp_path):
    backup, master_key = tmp_path / "backup", f"--master_key_file={own.data_dir}/master.key"
    admin("backup", backup, own.there)
    apis, issued = [own.api], []
    for i in range(4):
        api = apis[-1]
        issued += [("a", api.RotateKey(name="a").version) for _ in range(3)]
        issued.append(("new", api.create("new").primary_version))
        folder = tmp_path / str(i)
        if i == 2:
            folder.mkdir()
            shutil.copy(backup, folder / "keys.db")
        elif i < 2:
            admin("restore", backup, f"--data_dir={folder}", master_key)
        else:
            break
        apis.append(Api(start_server(master_key, data_dir=folder).channel))
    assert len(set(issued)) == 16


def test_a_deleted_key_frees_its_name_and_can_be_brought_back(own):
    api = own.api
    delete(api, "a")
    assert code_of(api.sign, "a") == "NOT_FOUND"
    second = api.create("a")
    with refused("ALREADY_EXISTS"):
        api.UndeleteKey(name="a")
    delete(api, "a")
    first_page = api.ListDeletedKeys(page_size=1)
    deleted = [*first_page.keys, *api.ListDeletedKeys(page_token=first_page.next_page_token).keys]
    assert [one.key.primary_version for one in deleted] == [1, 2]
    assert deleted[0].purge_time_unix - deleted[0].delete_time_unix == 7 * 24 * 3600
    assert [key.name for key in api.ListKeys().keys] == ["b"]

    assert api.UndeleteKey(name="a").key.public_key_pem == second.public_key_pem
    api.DeleteKey(name="a")
    api.UndeleteKey(name="a", version=1)
    assert code_of(api.sign, "a") == "FAILED_PRECONDITION"
    api.EnableKey(name="a")
    check_signature(own.pems["a"], api.sign("a").signature)
    assert api.RotateKey(name="a", promote=True).version == 3

    delete(api, "a", version=1)
    api.UndeleteKey(name="a", version=1)
    api.EnableKey(name="a", version=1)
    check_signature(own.pems["a"], api.sign("a", version=1).signature)
    admin("check-store", own.there)


def left_in_files(copies, folder):
    return [copy for copy in copies for data in contents(folder).values() if copy in data]


def test_a_purged_key_is_gone_from_every_file(own):
    copies = set()
    for step in (own.api.DisableKey, own.api.DeleteKey, own.api.PurgeKey):
        rows = sql(own.data_dir, "SELECT sealed FROM ecsm_keys WHERE name LIKE 'a%'")
        copies |= {sealed[12:44] for (sealed,) in rows if len(sealed) > 100}
        step(name="a")
    assert len(copies) == 3
    assert not left_in_files(copies, own.data_dir)
    with refused("NOT_FOUND", "has been purged"):
        own.api.UndeleteKey(name="a")
    with refused("FAILED_PRECONDITION", "only what is deleted"):
        own.api.PurgeKey(name="b")
    assert own.api.create("a").primary_version == 2


def test_a_wiping_that_is_held_up_is_reported_and_outlasts_a_crash(own, start_server):
    delete(own.api, "a")
    ((sealed,),) = sql(own.data_dir, "SELECT sealed FROM ecsm_keys WHERE name LIKE 'a#%'")
    own.api.create("a", request_id="0")
    store = own.data_dir / "keys.db"
    seconds_until(lambda: Path(f"{store}-wal").stat().st_size == 0)
    with contextlib.closing(sqlite3.connect(store)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM ecsm_keys").fetchall()
        with refused("UNKNOWN", "sealed copies of the key remain"):
            own.api.PurgeKey(name="a", request_id="1")
        assert Path(f"{store}-wal").stat().st_size < store.stat().st_size  # No copy was added.
        own.api.create("a", request_id="0")  # Another change's retry does not wait for it.
        own.kill()
        backup.rollback()
        api = Api(start_server(data_dir=own.data_dir).channel)
    api.PurgeKey(name="a", request_id="1")
    assert not left_in_files([sealed[12:44]], own.data_dir)
    assert sql(own.data_dir, "SELECT unwiped FROM ecsm_store") == [(0,)]


def test_no_row_stays_under_a_master_key_that_was_rotated_out(own):
    copies = [sealed[12:44] for (sealed,) in sql(own.data_dir, "SELECT sealed FROM ecsm_keys")]
    assert left_in_files(copies, own.data_dir)
    for command in ("add-master-key", "rotate-master-key"):
        admin(command, own.there)
    assert not left_in_files(copies, own.data_dir)


@pytest.mark.parametrize("retention", ["0s", "1s"])
def test_a_deleted_key_is_purged_when_its_time_is_up(start_server, retention):
    server = start_server(f"--deleted_key_retention={retention}")
    api = Api(server.channel)
    api.create("a")
    delete(api, "a")
    seconds_until(lambda: not api.ListDeletedKeys().keys)
    assert code_of(api.UndeleteKey, name="a") == "NOT_FOUND"
    admin("check-store", f"--data_dir={server.data_dir}")


def test_the_new_calls_have_permissions_and_the_history_names_who(start_server, tmp_path):
    released = ["create", "get", "list", "rotate", "promote", "disable", "delete", "publish"]
    identities = {"root": EVERYTHING, "keeper": {"grants": {"keys": "a", "operations": released}}}
    # No audit line can be written, so the history is the only record.
    server = start_server(write_policy(tmp_path / "policy", identities), "--audit_file=/dev/full")
    root, keeper = as_(server, "root"), as_(server, "keeper")
    for api, name in ((keeper, "a"), (root, "a-b")):
        api.create(name, publish=True, request_id="first")
        api.RotateKey(name=name, promote=True)
        delete(api, name)
    assert [one.key.name for one in keeper.ListDeletedKeys().keys] == ["a"]
    for call in (keeper.UndeleteKey, keeper.PurgeKey, keeper.GetKeyHistory):
        with refused("PERMISSION_DENIED"):
            call(name="a")
    root.PurgeKey(name="a")
    assert code_of(root.EnableKey, name="a") == code_of(root.GetKeyHistory, name="c") == "NOT_FOUND"

    page = root.GetKeyHistory(name="a", page_size=4)
    changes = [
        *page.changes,
        *root.GetKeyHistory(name="a", page_token=page.next_page_token).changes,
    ]
    assert [(one.identity, one.operation, one.version, one.request_id) for one in changes] == [
        ("keeper", "create", 1, "first"),
        ("keeper", "publish", 0, "first"),
        ("keeper", "rotate", 2, ""),
        ("keeper", "promote", 2, ""),
        ("keeper", "disable", 0, ""),
        ("keeper", "delete", 0, ""),
        ("root", "purge", 0, ""),
    ]
    assert all(abs(one.time_unix - time.time()) < 600 and one.peer for one in changes)


def test_a_change_repeated_under_its_request_id_is_made_once(own, start_server):
    def changes(api):
        made = api.create("c", request_id="1").public_key_pem
        version = api.RotateKey(name="c", request_id="2").version
        api.DisableKey(name="a", request_id="3")
        api.DeleteKey(name="a", request_id="4")
        return made, version

    first = changes(own.api)
    own.api.create("a")
    own.kill()
    api = Api(start_server(data_dir=own.data_dir).channel)
    assert changes(api) == first
    api.sign("a")  # The old requests did not touch the new key.
    assert len(api.GetKeyHistory(name="c").changes) == 2
    with refused("INVALID_ARGUMENT", "request_id was used for a different change"):
        api.RotateKey(name="c", promote=True, request_id="2")
    for bad in ("x" * 129, "a\nb"):
        with refused("INVALID_ARGUMENT", "request_id"):
            api.RotateKey(name="c", request_id=bad)


def test_a_change_whose_caller_gave_up_does_not_land_later(own):
    with contextlib.closing(sqlite3.connect(own.data_dir / "keys.db")) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        assert own.api.start("RotateKey", timeout=0.3, name="a").code().name == "DEADLINE_EXCEEDED"
        assert len(own.api.GetKey(name="a").key.versions) == 1
    own.api.RotateKey(name="b")  # It waits behind the other.
    assert len(own.api.GetKey(name="a").key.versions) == 1


def test_nobody_can_crowd_out_a_disabling(start_server, tmp_path):
    identities = {"root": EVERYTHING, "busy": EVERYTHING, "nobody": {"allow": "sign"}}
    server = start_server(write_policy(tmp_path / "policy", identities))
    root = as_(server, "root")
    root.create("a")
    with contextlib.closing(sqlite3.connect(server.data_dir / "keys.db")) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        busy = as_(server, "busy")
        flood = [busy.start("CreateKey", name=f"k{i}", curve=3, purpose=1) for i in range(200)]
        # It is refused while the store is locked, so it never queued.
        assert code_of(as_(server, "nobody").DisableKey, name="a") == "PERMISSION_DENIED"
        assert not any(call.done() for call in flood)
        disabling = root.start("DisableKey", name="a")
        root.GetKey(name="a")
    assert [call.code().name for call in (disabling, *flood)].count("OK") >= 200
    ((overtaken,),) = sql(
        server.data_dir,
        "SELECT count(*) FROM ecsm_keys "
        "WHERE revision > (SELECT revision FROM ecsm_keys WHERE name = 'a')",
    )
    assert overtaken > 100


def on_a_small_disk(folder, data_dir, then):
    """The prefix that runs a command with a copy of `data_dir` on a disk of its own at `folder`."""
    script = f'mount -t tmpfs -o size=1m none "$0" && cp "$1"/* "$0" && {then}; shift; exec "$@"'
    return [*need_namespaces("--mount"), "sh", "-c", script, folder, data_dir]


def test_a_server_starts_and_signs_on_a_full_disk(own, start_server, tmp_path):
    own.stop()
    full = on_a_small_disk(tmp_path, own.data_dir, 'cat /dev/zero > "$0/ballast"')
    server = start_server(data_dir=tmp_path, prefix=full)
    api = Api(server.channel)
    check_signature(own.pems["a"], api.sign("a").signature)
    with refused("RESOURCE_EXHAUSTED", "disk is full"):
        api.create("c")
    os.unlink(f"/proc/{server.process.pid}/root{tmp_path}/ballast")
    api.sign(api.create("c").name)


def test_a_read_only_folder_is_called_that(own, start_server, tmp_path):
    own.stop()
    read_only = on_a_small_disk(tmp_path, own.data_dir, 'mount -o remount,ro,bind "$0"')
    with pytest.raises(StartError, match="is read-only"):
        start_server(data_dir=tmp_path, prefix=read_only)


def test_a_killed_backup_leaves_no_file(tmp_path):
    store, target = Format1Store(), tmp_path / "out"
    store.add("a", "P256", os.urandom(32))
    store.rows += [(f"k{i}", *store.rows[0][1:]) for i in range(100_000)]
    there = f"--data_dir={store.write_sqlite(tmp_path / 'data')}"
    target.mkdir()

    def is_writing(pid):
        with contextlib.suppress(FileNotFoundError):
            files = [f"/proc/{pid}/fd/{number}" for number in os.listdir(f"/proc/{pid}/fd")]
            return any(str(target) in os.readlink(f) and os.stat(f).st_size for f in files)

    # In a namespace of its own it can be looked at, although it forbids tracing.
    command = [*need_namespaces(), ECSMD.with_name("ecsm-admin"), "backup", target / "b", there]
    with subprocess.Popen(command) as backup:
        seconds_until(lambda: is_writing(backup.pid))
        backup.kill()
    assert not list(target.iterdir())


def test_a_backup_needs_no_hard_links(own, tmp_path):
    def succeeds(*command):
        return subprocess.run([sys.executable, no_hard_links.__file__, *command]).returncode == 0

    (folder := tmp_path / "out").mkdir()
    assert not succeeds("ln", own.log_path, folder / "link")
    assert succeeds(ECSMD.with_name("ecsm-admin"), "backup", folder / "keys.db", own.there)
    assert os.listdir(folder) == ["keys.db"]
    assert sql(folder, "SELECT name FROM ecsm_keys ORDER BY name") == [("a",), ("b",)]
