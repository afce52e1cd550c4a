"""Stores of format 1 open whole, and no stored scalar shares its nonces between two curves."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from ecsm.v1.types_pb2 import Curve
from harness.ecsmd import ECSMD, StartError
from harness.key_api import Api, admin, jwks, refused, seconds_until, signing
from harness.key_stores import (
    Format1Store,
    delete,
    deterministic,
    import_scalar,
    private_key,
    psql,
    session,
    sql,
    uses_plain_nonces,
    waiting_for_locks,
)

SCALARS = [hashlib.sha256(bytes([i])).digest() for i in range(5)]
ORDERS = {
    "P256": 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    "SECP256K1": 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
}
LISTENERS = ["--listen=127.0.0.1:0", "--metrics_listen=127.0.0.1:0"]
SAMPLE_MASTER_KEY = hashlib.sha256(b"ecsm store format 1").hexdigest()


@pytest.fixture
def sample():
    if not os.environ.get("ECSM_FORMAT_1_SAMPLE"):
        pytest.skip("ECSM_FORMAT_1_SAMPLE does not name a store that the first release wrote")
    return Path(os.environ["ECSM_FORMAT_1_SAMPLE"])


@pytest.fixture(params=["in place", "into sqlite", "into postgres"])
def take_over(request, tmp_path):
    """take_over(store, backup, master_key) gives the flags of a store with those keys."""

    def flags_for(store, backup, master_key):
        (tmp_path / "master.key").write_text(master_key)
        flags = [f"--data_dir={tmp_path}", f"--master_key_file={tmp_path}/master.key"]
        if request.param == "into postgres":
            flags[0] = request.getfixturevalue("postgres_flags")[0]
        if request.param == "in place":
            shutil.copyfile(store, tmp_path / "keys.db")
        else:
            copy = shutil.copyfile(backup, tmp_path / "backup")
            admin("restore", copy, *flags)
            assert copy.read_bytes() == backup.read_bytes()
        return flags

    return flags_for


def test_an_upgrade_keeps_every_version_and_state(start_server, take_over, tmp_path):
    store = Format1Store()
    later = [(SCALARS[1], False), (SCALARS[2], True)]
    store.add("rotated", "P256", SCALARS[0], later=later, published=True, created=1_700_000_000)
    store.add("disabled", "P256", SCALARS[3], enabled=False)
    store.add("ecdh", "SECP256K1", SCALARS[4], purpose=2)
    store.add("deleted", "P256", None, number=2)
    old = store.write_sqlite(tmp_path / "old") / "keys.db"
    flags = take_over(old, old, store.master_key.hex())
    server = start_server(*flags)
    api = Api(server.channel)

    _, ecdh, rotated = keys = api.ListKeys().keys
    states = [(key.name, key.state, key.purpose, key.primary_version) for key in keys]
    assert states == [("disabled", 2, 1, 1), ("ecdh", 1, 2, 1), ("rotated", 1, 1, 3)]
    versions = [(one.version, one.state, one.create_time_unix) for one in rotated.versions]
    assert versions == [(1, 1, 1_700_000_000), (2, 2, 1_700_000_000), (3, 1, 1_700_000_000)]
    assert len(json.loads(jwks(server, "rotated")[1])["keys"]) == 2
    own = private_key("SECP256K1", SCALARS[4])
    agreed = api.Ecdh(stored_key={"name": "ecdh"}, peer_public_key=ecdh.public_key)
    assert agreed.shared_secret == own.exchange(ec.ECDH(), own.public_key())
    api.EnableKey(name="disabled")
    assert uses_plain_nonces(api, "disabled", "P256", SCALARS[3])
    api.EnableKey(name="rotated", version=2)
    for number in (1, 2, 3):
        api.PromoteKey(name="rotated", version=number)
        assert uses_plain_nonces(api, "rotated", "P256", SCALARS[number - 1])
    assert api.create("deleted").primary_version >= 3
    assert "checked 4 keys" in admin("check-store", *flags)


def test_the_sample_opens_whole(start_server, sample, take_over):
    flags = take_over(sample / "keys.db", sample / "keys.backup", SAMPLE_MASTER_KEY)
    server = start_server(*flags, "--allow_legacy")
    api, expected = Api(server.channel), json.loads((sample / "expected.json").read_text())

    keys = {key.name: key for key in api.ListKeys().keys}
    assert expected["keys"] == {
        name: {
            "curve": Curve.Name(key.curve),
            **{f: getattr(key, f) for f in ("purpose", "state", "published", "primary_version")},
            "versions": [
                [one.version, one.state, one.create_time_unix, one.public_key.point.hex()]
                for one in key.versions
            ],
        }
        for name, key in keys.items()
    }
    for name, signature in expected["signatures"].items():
        signed = api.Sign(stored_key={"name": name}, message=b"format 1", deterministic=True)
        assert signed.signature.hex() == signature, name
    for name, digest in expected["secret_hashes"].items():
        agreed = api.Ecdh(stored_key={"name": name}, peer_public_key=keys[name].public_key)
        assert hashlib.sha256(agreed.shared_secret).hexdigest() == digest, name
    assert len(json.loads(jwks(server, "rotated")[1])["keys"]) == 3
    assert all(keys[f"same-scalar/{half}"].versions[0].curve_in_nonce for half in "ab")
    assert api.create("deleted").primary_version >= 3
    admin("check-store", *flags)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_migration_keeps_plain_nonces_only_where_they_are_safe(
    start_server, request, tmp_path, kind
):
    keys = {  # In the order of their making.
        "lone": ("SECP256K1", SCALARS[0], 1),
        "twin/a": ("P256", SCALARS[1], 1),
        "twin/b": ("SECP256K1", SCALARS[1], 1),
        "deleted": ("P256", None, 1),
        "after-deleted": ("SECP256K1", SCALARS[2], 1),
        "made-again": ("P256", SCALARS[3], 2),
    }
    store = Format1Store()
    for name, (curve, scalar, number) in keys.items():
        store.add(name, curve, scalar, number, published=name == "lone")
    if kind == "postgres":
        flags = request.getfixturevalue("postgres_flags")
        store.write_postgres(flags)
    else:
        flags = [f"--data_dir={store.write_sqlite(tmp_path / 'data')}"]
    assert "checked 5 keys" in admin("check-store", *flags)
    server = start_server(*flags)
    assert "migrated the key store" in server.log
    api = Api(server.channel)
    keys["new"] = ("SECP256K1", SCALARS[4], 1)  # It may be the one that was deleted.
    import_scalar(api, "new", *keys["new"][:2])

    del keys["deleted"]
    assert [name for name in keys if uses_plain_nonces(api, name, *keys[name][:2])] == ["lone"]
    assert [jwks(server, name)[0] for name in ("lone", "twin/a")] == [200, 404]
    assert api.create("deleted").primary_version == 2
    assert "checked 7 keys" in admin("check-store", *flags)


def test_a_scalar_that_may_have_moved_stays_apart_however_it_returns(start_server, tmp_path):
    store = Format1Store()
    store.add("before", "SECP256K1", SCALARS[0], created=10)
    store.add("moved", "SECP256K1", SCALARS[1], created=30)
    # Its first version was deleted some time after 20, and the key was changed again later.
    store.add("rotated", "P256", SCALARS[2], number=2, created=20)
    backup = shutil.copyfile(store.write_sqlite(tmp_path) / "keys.db", tmp_path / "backup")
    api = Api(start_server(data_dir=tmp_path).channel)
    assert uses_plain_nonces(api, "before", "SECP256K1", SCALARS[0])
    assert not uses_plain_nonces(api, "moved", "SECP256K1", SCALARS[1])

    import_scalar(api, "again", "SECP256K1", SCALARS[1])
    delete(api, "moved")
    admin("restore", backup, "--key=moved", f"--data_dir={tmp_path}")
    for name in ("again", "moved"):
        assert not uses_plain_nonces(api, name, "SECP256K1", SCALARS[1])


def test_a_migrated_store_that_never_deleted_knows_all_its_scalars(start_server, tmp_path):
    store = Format1Store()
    store.add("old", "P256", SCALARS[0])
    api = Api(start_server(data_dir=store.write_sqlite(tmp_path)).channel)
    for name, scalar, plain in (("twin", SCALARS[0], False), ("other", SCALARS[1], True)):
        import_scalar(api, name, "SECP256K1", scalar)
        assert uses_plain_nonces(api, name, "SECP256K1", scalar) == plain
    assert uses_plain_nonces(api, "old", "P256", SCALARS[0])


def nonce_of(signature, curve, scalar, digest):
    """k = (e + r d) / s, for a digest that is a small number."""
    r, s = decode_dss_signature(signature)
    return (digest + r * int.from_bytes(scalar, "big")) * pow(s, -1, ORDERS[curve]) % ORDERS[curve]


@pytest.mark.parametrize("first_is", ["kept", "purged"])
@pytest.mark.parametrize("curves", [("P256", "SECP256K1"), ("SECP256K1", "P256")])
def test_one_scalar_never_has_one_nonce_on_two_curves(server, name, curves, first_is):
    api, scalar, nonces = Api(server.channel), os.urandom(32), set()
    for curve in curves:
        import_scalar(api, f"{name}/{curve}", curve, scalar)
        request = {"stored_key": {"name": f"{name}/{curve}"}, "digest": (7).to_bytes(32, "big")}
        signature = api.Sign(**request, deterministic=True, low_s=False).signature
        nonces.add(nonce_of(signature, curve, scalar, 7))
        assert uses_plain_nonces(api, f"{name}/{curve}", curve, scalar) == (curve == curves[0])
        if first_is == "purged":
            delete(api, f"{name}/{curve}")
            api.PurgeKey(name=f"{name}/{curve}")
    assert len(nonces) == 2


@pytest.mark.parametrize(("bits", "width"), [(163, 21), (283, 36), (571, 72)])
def test_binary_curves_of_one_width_are_kept_apart_too(server, name, bits, width):
    api, scalar = Api(server.channel), bytes(2) + os.urandom(width - 2)
    for curve, second in ((f"B{bits}", False), (f"K{bits}", True)):
        key = import_scalar(api, f"{name}/{curve}", curve, scalar)
        assert key.versions[0].curve_in_nonce == second
        sent = {"curve": key.curve, "scalar": scalar}
        plain = api.Sign(private_key=sent, message=signing("")["message"], deterministic=True)
        assert (deterministic(api, key.name) != plain.signature) == second


def test_restores_cannot_bring_two_plain_twins_together(start_server, tmp_path):
    first = start_server()
    master_key = f"--master_key_file={first.data_dir}/master.key"
    there = f"--data_dir={first.data_dir}"
    admin("backup", tmp_path / "before", there)
    import_scalar(Api(first.channel), "a", "P256", SCALARS[0])
    admin("backup", tmp_path / "after", there)

    admin("restore", tmp_path / "before", f"--data_dir={tmp_path}/restored", master_key)
    restored = Api(start_server(master_key, data_dir=tmp_path / "restored").channel)
    import_scalar(restored, "b", "SECP256K1", SCALARS[0])
    assert not uses_plain_nonces(restored, "b", "SECP256K1", SCALARS[0])

    second = start_server(master_key)
    api = Api(second.channel)
    import_scalar(api, "b", "SECP256K1", SCALARS[0])
    assert uses_plain_nonces(api, "b", "SECP256K1", SCALARS[0])
    admin("restore", tmp_path / "after", "--key=a", f"--data_dir={second.data_dir}", master_key)
    assert not uses_plain_nonces(api, "a", "P256", SCALARS[0])
    assert not uses_plain_nonces(api, "b", "SECP256K1", SCALARS[0])


def test_one_key_of_a_format_1_backup_stays_apart_from_twins_that_are_gone(start_server, tmp_path):
    old = Format1Store()
    old.add("lone", "SECP256K1", SCALARS[0])
    for curve in ORDERS:
        old.add(curve, curve, SCALARS[1])
    backup = old.write_sqlite(tmp_path / "old") / "keys.db"
    master_key = f"--master_key_file={tmp_path}/old/master.key"

    def is_plain_in(server, name, scalar):
        admin("restore", backup, f"--key={name}", f"--data_dir={server.data_dir}", master_key)
        return uses_plain_nonces(Api(server.channel), name, "SECP256K1", scalar)

    fresh = start_server(master_key)
    assert is_plain_in(fresh, "lone", SCALARS[0])
    assert not is_plain_in(fresh, "SECP256K1", SCALARS[1])

    later = Format1Store(old.master_key)  # Its deleted key may have had that scalar on P-256.
    later.add("deleted", "P256", None)
    upgraded = start_server(data_dir=later.write_sqlite(tmp_path / "later"))
    assert not is_plain_in(upgraded, "lone", SCALARS[0])


def test_a_migration_killed_at_any_point_loses_nothing(start_server, tmp_path):
    store = Format1Store()
    for i in range(3000):
        store.add(f"k{i}", "P256", SCALARS[0] if i == 0 else os.urandom(32))
    original, formats = store.write_sqlite(tmp_path / "original"), []
    delay = 0.0
    while formats[-1:] != [2]:
        folder = shutil.copytree(original, tmp_path / str(len(formats)))
        command = [ECSMD, *LISTENERS, f"--data_dir={folder}"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            while not (folder / "keys.db-wal").exists() and server.poll() is None:
                time.sleep(0.0002)
            time.sleep(delay)
            server.kill()
        assert delay < 60
        delay = 2 * delay + 0.004
        assert "checked 3000 keys" in admin("check-store", f"--data_dir={folder}")
        formats += sql(folder, "SELECT format FROM ecsm_store")[0]
    print("formats after each kill:", formats)
    api = Api(start_server(data_dir=tmp_path / str(max(len(formats) - 2, 0))).channel)
    assert uses_plain_nonces(api, "k0", "P256", SCALARS[0])


def test_a_migration_of_postgres_that_is_killed_loses_nothing(start_server, postgres_flags):
    store = Format1Store()
    for curve in ORDERS:
        store.add(curve, curve, SCALARS[0])
    store.write_postgres(postgres_flags)
    # Reading goes on, so it stops at its last step, the writing of the twins.
    with (
        session(postgres_flags, "BEGIN; LOCK ecsm_keys IN SHARE MODE; SELECT 1;", "1"),
        subprocess.Popen([ECSMD, *LISTENERS, *postgres_flags], stderr=subprocess.DEVNULL) as server,
    ):
        try:
            seconds_until(lambda: waiting_for_locks(postgres_flags) == 1)
        finally:
            server.kill()
    assert psql(postgres_flags, "SELECT * FROM ecsm_store") == f"1|{store.id}|2\n"
    api = Api(start_server(*postgres_flags).channel)
    assert not any(uses_plain_nonces(api, curve, curve, SCALARS[0]) for curve in ORDERS)


def test_the_embedded_store_is_not_migrated_under_an_older_server(start_server, tmp_path):
    Format1Store().write_sqlite(tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "keys.db")) as older_server:
        older_server.execute("SELECT format FROM ecsm_store").fetchall()
        with pytest.raises(StartError, match="stop the older ecsmd"):
            start_server(data_dir=tmp_path)
        assert older_server.execute("SELECT format FROM ecsm_store").fetchall() == [(1,)]
    start_server(data_dir=tmp_path)


def test_changes_allow_for_older_servers_on_postgres(start_server, postgres_flags):
    store = Format1Store()
    store.add("a", "P256", SCALARS[0])
    store.write_postgres(postgres_flags)
    # The statement with which the first release polls. \g sends it without a semicolon.
    with session(postgres_flags, "SELECT format, master_key_id, revision FROM ecsm_store\\g", "1|"):
        api = Api(start_server(*postgres_flags, "--key_cache_grace=1h").channel)
    assert psql(postgres_flags, "SELECT format FROM ecsm_store") == "2\n"
    with refused("UNKNOWN", "a server of the release before the upgrade"):
        api.DisableKey(name="a")
