"""The embedded store under crashes and faults, and ecsm-admin's work on both stores."""

import contextlib
import itertools
import os
import random
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from harness.ecsmd import ECSMD, StartError
from harness.key_api import (
    Api,
    admin,
    check_signature,
    code_of,
    jwks,
    need_namespaces,
    refused,
    seconds_until,
    signing,
)
from harness.key_stores import sql
from harness.server_load import metric


def check_all(api, acknowledged):
    """`acknowledged` maps a name and a version to the public key that the server gave."""
    items = list(acknowledged.items())
    for start in range(0, len(items), 1000):
        part = items[start : start + 1000]
        results = api.Batch(operations=[{"sign": signing(*key)} for key, _ in part]).results
        for (key, pem), result in zip(part, results, strict=True):
            assert not result.HasField("error"), (key, result.error)
            check_signature(pem, result.sign.signature)


def test_every_acknowledged_key_survives_fifty_kills(start_server, tmp_path):
    seed = random.randrange(2**32)
    print("seed", seed)
    chance, numbers, acknowledged = random.Random(seed), itertools.count(), {}

    def write_until_killed(api, progress):
        try:
            while True:
                name = f"key{next(numbers)}"
                acknowledged[name, 1] = api.create(name).public_key_pem
                for promote in (False, True):
                    progress.release()
                    rotated = api.RotateKey(name=name, promote=promote)
                    acknowledged[name, rotated.version] = rotated.key.versions[-1].public_key_pem
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE

    for _ in range(50):
        server = start_server(data_dir=tmp_path)
        progress = threading.Semaphore(0)
        with ThreadPoolExecutor(8) as pool:
            writers = [
                pool.submit(write_until_killed, Api(server.channel), progress) for _ in range(8)
            ]
            going = all(progress.acquire(timeout=60) for _ in range(chance.randint(10, 40)))
            server.kill()
        server.channel.close()
        assert going and not [writer.exception() for writer in writers if writer.exception()]
    assert len(acknowledged) >= 500
    check_all(Api(start_server(data_dir=tmp_path).channel), acknowledged)
    admin("check-store", f"--data_dir={tmp_path}")


def test_the_first_start_says_where_the_master_key_is_and_who_can_use_keys(start_server):
    server = start_server()
    assert f"made the master key {server.data_dir}/master.key" in server.log
    assert "only this user and root can use stored keys" in server.log
    Api(server.channel).create("a")
    assert {file.stat().st_mode & 0o777 for file in server.data_dir.iterdir()} == {0o600}
    limits = Path(f"/proc/{server.process.pid}/limits").read_text()
    assert re.search(r"Max core file size +0 +0 ", limits)


def test_a_store_that_cannot_be_opened_is_left_as_it_was(start_server, tmp_path):
    server = start_server()
    Api(server.channel).create("a")
    server.stop()

    def refusal(*flags):
        before = {file: file.read_bytes() for file in server.data_dir.iterdir()}
        with pytest.raises(StartError) as caught:
            start_server(*flags, data_dir=server.data_dir)
        assert {file: file.read_bytes() for file in server.data_dir.iterdir()} == before
        return caught.value.log

    (tmp_path / "other").write_text(os.urandom(32).hex())
    assert "wrong master key" in refusal(f"--master_key_file={tmp_path}/other")
    (server.data_dir / "master.key").rename(tmp_path / "right")
    assert "needs its --master_key_file" in refusal()
    sql(server.data_dir, "UPDATE ecsm_store SET format = format + 1")
    assert "newer ecsm" in refusal(f"--master_key_file={tmp_path}/right")


def test_a_damaged_row_harms_only_its_own_key(start_server):
    server = start_server()
    api = Api(server.channel)
    for name in "abc":
        api.create(name)
    sql(server.data_dir, "UPDATE ecsm_keys SET sealed = substr(sealed, 2) WHERE name = 'b'")
    rows = sql(server.data_dir, "SELECT * FROM ecsm_keys")
    for call in (api.sign, api.create, lambda name: api.RotateKey(name=name)):
        with refused("DATA_LOSS", 'key "b" is damaged'):
            call("b")
    assert sql(server.data_dir, "SELECT * FROM ecsm_keys") == rows
    api.sign("a")
    page = api.ListKeys()
    assert ([key.name for key in page.keys], page.unreadable) == (["a", "c"], ["b"])
    assert '"b" is damaged' in admin("check-store", f"--data_dir={server.data_dir}", status=1)


def test_a_full_disk_refuses_changes_and_keeps_signing(start_server, tmp_path):
    mount = ["sh", "-c", 'mount -t tmpfs -o size=256k none "$0" && exec "$@"', tmp_path]
    server = start_server(data_dir=tmp_path, prefix=[*need_namespaces("--mount"), *mount])
    api, acknowledged = Api(server.channel), {}
    with refused("RESOURCE_EXHAUSTED", "disk is full"):
        for i in range(1000):
            acknowledged[f"key{i}", 1] = api.create(f"key{i}").public_key_pem
    assert len(api.ListKeys(page_size=1000).keys) == len(acknowledged) > 0
    check_all(api, acknowledged)


def test_a_small_cache_still_serves_every_key(start_server):
    server = start_server("--key_cache_size=64")
    api = Api(server.channel)
    keys = [api.start("CreateKey", name=f"key{i}", curve=3, purpose=1) for i in range(300)]
    check_all(api, {(key.result().key.name, 1): key.result().key.public_key_pem for key in keys})
    assert 0 < int(re.search(r"^ecsm_key_cache_versions (\d+)", server.metrics(), re.M)[1]) <= 64


def test_keys_are_locked_in_memory_as_far_as_the_limit_allows(start_server):
    def locked_kib(server):
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmLck:\s*(\d+)", status)[1])

    server = start_server()
    api, for_the_master_key = Api(server.channel), locked_kib(server)
    keys = [api.start("CreateKey", name=f"key{i}", curve=3, purpose=1) for i in range(150)]
    made = {(key.result().key.name, 1): key.result().key.public_key_pem for key in keys}
    check_all(api, made)
    assert 0 < for_the_master_key <= locked_kib(server) - len(made) * 32 / 1024

    # In a namespace the limit holds for root too.
    limit = [*need_namespaces(), "prlimit", f"--memlock={for_the_master_key * 1024}"]
    limited = start_server(data_dir=server.data_dir, prefix=limit)
    check_all(Api(limited.channel), made)
    assert locked_kib(limited) == for_the_master_key


def test_the_help_of_ecsm_admin_names_its_flags_and_no_source_file():
    command = [ECSMD.with_name("ecsm-admin"), "--help"]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    assert "--final_backup" in shown and "--data_dir" in shown and ".cc" not in shown


@pytest.fixture
def new_store(request, tmp_path_factory):
    """new_store(kind, master_key) gives the flags of an empty store."""

    def flags(kind, master_key):
        place = f"--data_dir={tmp_path_factory.mktemp('store')}"
        if kind == "postgres":
            place = f"--database_url={request.getfixturevalue('postgres').new_database()}"
        return [place, f"--master_key_file={master_key}"]

    return flags


def test_a_backup_serves_as_an_embedded_store(start_server, tmp_path):
    server = start_server()
    acknowledged = {("a", 1): Api(server.channel).create("a").public_key_pem}
    admin("backup", tmp_path / "keys.db", f"--data_dir={server.data_dir}")
    copy = start_server(f"--master_key_file={server.data_dir}/master.key", data_dir=tmp_path)
    check_all(Api(copy.channel), acknowledged)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_mistaken_location_does_not_pass_for_an_empty_store(new_store, tmp_path, kind):
    master_key, backup = tmp_path / "master.key", tmp_path / "backup"
    admin("init-master-key", f"--master_key_file={master_key}")
    flags = new_store(kind, master_key)
    for command in (["backup", backup], ["check-store"], ["rotate-master-key"]):
        assert "no key store" in admin(*command, *flags, status=1)
    assert not backup.exists()


@contextlib.contextmanager
def creating_keys(api, acknowledged):
    """Keeps a server busy with writes, none of which may fail."""
    stop = threading.Event()

    def write():
        for i in itertools.takewhile(lambda _: not stop.wait(0.002), itertools.count()):
            acknowledged[f"meanwhile{i}", 1] = api.create(f"meanwhile{i}").public_key_pem

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
        writer.result()


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_live_backup_restores_into_the_other_store(
    start_server, new_store, tmp_path, source, target
):
    master_key, backup = tmp_path / "master.key", tmp_path / "backup"
    admin("init-master-key", f"--master_key_file={master_key}")
    old, new = new_store(source, master_key), new_store(target, master_key)
    api = Api(start_server(*old).channel)
    acknowledged = {(name, 1): api.create(name).public_key_pem for name in "abc"}
    api.create("gone")
    api.DisableKey(name="gone")
    api.DeleteKey(name="gone")
    with creating_keys(api, {}):
        admin("backup", backup, *old)
    assert "exists" in admin("backup", backup, *old, status=1)

    (tmp_path / "other").write_text(os.urandom(32).hex())
    wrong = f"--master_key_file={tmp_path}/other"
    assert "wrong master key" in admin("restore", backup, *new, wrong, status=1)
    admin("restore", backup, *new, "--final_backup")
    assert "not empty" in admin("restore", backup, *new, status=1)
    restored = Api(start_server(*new).channel)
    check_all(restored, acknowledged)
    assert code_of(restored.sign, "gone") == "NOT_FOUND"
    assert restored.create("gone").primary_version == 2


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_master_key_rotates_under_a_live_server(start_server, new_store, tmp_path, kind):
    master_key = tmp_path / "master.key"
    admin("init-master-key", f"--master_key_file={master_key}")
    old_file, flags = master_key.read_text(), new_store(kind, master_key)
    server = start_server(*flags)
    api = Api(server.channel)
    acknowledged = {(name, 1): api.create(name).public_key_pem for name in "abc"}
    assert "add-master-key" in admin("rotate-master-key", *flags, status=1)
    with creating_keys(api, acknowledged):
        admin("add-master-key", *flags)
        admin("rotate-master-key", *flags)
    check_all(api, acknowledged)
    server.stop()

    master_key.write_text(master_key.read_text().splitlines()[-1])
    check_all(Api(start_server(*flags).channel), acknowledged)
    master_key.write_text(old_file)
    with pytest.raises(StartError, match="wrong master key"):
        start_server(*flags)


def test_a_master_key_is_trusted_only_while_it_is_in_the_file(start_server):
    server = start_server()
    api, file = Api(server.channel), server.data_dir / "master.key"
    for name in ("resealed", "stale"):
        api.create(name)
    ((old_id, old_row),) = sql(
        server.data_dir, "SELECT master_key_id, hex(sealed) FROM ecsm_keys WHERE name = 'stale'"
    )
    for command in ("add-master-key", "rotate-master-key"):
        admin(command, f"--data_dir={server.data_dir}")
    old_columns = f"master_key_id = '{old_id}', sealed = x'{old_row}'"
    sql(server.data_dir, f"UPDATE ecsm_keys SET {old_columns} WHERE name = 'stale'")
    newest = file.read_text().splitlines()[-1]
    api.sign("resealed")

    file.write_text("half a li")
    server.wait_for_log("kept the old master keys")
    api.sign("stale")
    file.write_text(newest)
    seconds_until(lambda: code_of(api.sign, "stale") != "OK")
    with refused("FAILED_PRECONDITION", "wrong master key"):
        api.sign("stale")
    api.sign("resealed")


def test_the_metrics_do_not_tell_an_unpublished_key_from_a_missing_one(start_server):
    earlier = start_server()
    Api(earlier.channel).create("unpublished")
    Api(earlier.channel).create("published", publish=True)
    earlier.stop()
    server = start_server(data_dir=earlier.data_dir)

    def ask(name):
        status = jwks(server, name)[0]
        return status, *(metric(server, f"ecsm_key_{m}") for m in ("cache_versions", "loads_total"))

    assert [ask(name) for name in ("missing", "unpublished") * 2] == [
        (404, 0, n) for n in (1, 2, 3, 4)
    ]
    assert [ask("published"), ask("published")] == [(200, 1, 5)] * 2
