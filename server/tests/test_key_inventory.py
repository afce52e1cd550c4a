"""Labels, protection, and the record of who used which key."""

import time

import pytest

from ecsm.v1.crypto_service_pb2 import SignLargeRequest
from harness.ecsmd import PATIENCE_SECONDS
from harness.key_api import Api, admin, audit_lines, code_of, refused, seconds_until, signing
from harness.key_stores import Format1Store, delete, sql
from harness.policy import EVERYTHING, as_, write_policy


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_flags")
    return [f"--data_dir={tmp_path}/data"]


def listed(api, **filters):
    names, token = [], ""
    while True:
        page = api.ListKeys(page_size=2, page_token=token, **filters)
        names += [key.name for key in page.keys]
        if not (token := page.next_page_token):
            return names


def users(api, name):
    versions = api.GetKeyUsage(name=name).versions
    return {usage.version: sorted(user.identity for user in usage.users) for usage in versions}


def test_keys_are_listed_by_all_the_labels_asked_for(start_server, store, tmp_path):
    narrow = {"grants": {"keys": ["k1", "k2"], "operations": "list"}}
    server = start_server(
        *store, write_policy(tmp_path / "policy", {"root": EVERYTHING, "narrow": narrow})
    )
    api = as_(server, "root")
    odd = "a=b' OR '%"
    for i in range(12):
        api.create(f"k{i:x}", labels={"half": str(i % 2), "third": odd if i % 3 == 0 else ""})
    assert listed(api, labels={"half": "0"}) == ["k0", "k2", "k4", "k6", "k8", "ka"]
    assert listed(api, labels={"half": "1", "third": odd}) == ["k3", "k9"]
    assert len(listed(api, labels={"third": ""})) == 8
    assert listed(api, labels={"Half": "0"}) == []
    assert listed(as_(server, "narrow"), labels={"half": "0"}) == ["k2"]

    api.UpdateKey(name="k3", remove_labels=["third", "absent"])
    api.UpdateKey(name="k0", labels={"half": "1"})
    delete(api, "k9")
    assert listed(api, labels={"half": "1", "third": odd}) == ["k0"]
    api.UndeleteKey(name="k9")
    assert listed(api, labels={"half": "1", "third": odd}) == ["k0", "k9"]
    assert "checked 12 keys" in admin("check-store", *store)


def test_details_have_limits_and_the_largest_still_fit_a_page(start_server):
    api = Api(start_server().channel)
    most = {"labels": {f"{i:x>128}": "v" * 128 for i in range(32)}, "description": "é" * 512}
    for i in range(500):
        api.create(f"k{i}", **most)
    page = api.ListKeys(page_size=1000)
    assert page.next_page_token and dict(page.keys[0].labels) == most["labels"]
    for fields, cause in [
        ({"labels": {"one-more": ""}}, "more than 32"),
        ({"labels": {"a=b": "c"}}, "need names"),
        ({"labels": {"": "c"}}, "need names"),
        ({"labels": {"a": "line\n"}}, "need values"),
        ({"labels": {"a": ""}, "remove_labels": ["a"]}, "also set"),
        ({"description": "x" * 1025}, "1,024 bytes"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            api.UpdateKey(name="k0", **fields)
    assert api.UpdateKey(name="k0").key == page.keys[0]


def test_json_keeps_labels_that_are_named_like_secret_fields(http_api, name):
    labels = {"pem": "yes", "der": 'say "no"', "scalar": "", "jwk": "00000000", "key": "value"}
    body = {"name": name, "curve": "CURVE_P256", "purpose": "KEY_PURPOSE_SIGN", "labels": labels}
    assert http_api.rpc("KeyService/CreateKey", body)[1]["key"]["labels"] == labels


def test_a_protected_key_and_its_versions_cannot_be_deleted(server, name):
    api = Api(server.channel)
    api.create(name)
    api.RotateKey(name=name, promote=True)
    assert api.ProtectKey(name=name).key.deletion_protected
    for version in (1, 0):
        with refused("FAILED_PRECONDITION", "protected"):
            delete(api, name, version)
    api.UnprotectKey(name=name)
    api.DeleteKey(name=name)


def test_every_kind_of_use_is_kept_for_its_version_and_identity(start_server, store, tmp_path):
    names = ["root", "signs", "batches", "verifies", "agrees", "streams", "fails"]
    policy = write_policy(tmp_path / "policy", dict.fromkeys(names, EVERYTHING))
    first = start_server(*store, policy)
    root = as_(first, "root")
    root.create("a")
    root.create("ed", "ED25519")
    peer = root.create("dh", purpose="ECDH").public_key
    old = as_(first, "signs").sign("a").signature
    for _ in range(2):
        root.RotateKey(name="a", promote=True)
    root.DisableKey(name="a", version=2)
    as_(first, "batches").Batch(operations=[{"sign": signing("a")}] * 40)
    assert as_(first, "verifies").verify("a", old).valid
    as_(first, "agrees").Ecdh(stored_key={"name": "dh"}, peer_public_key=peer)
    large = as_(first, "streams")
    start = SignLargeRequest(start={"stored_key": {"name": "ed"}})
    large.methods["SignLarge"](iter([start]), PATIENCE_SECONDS, large.metadata)
    assert code_of(as_(first, "fails").sign, "a", 2) == "FAILED_PRECONDITION"

    def check(api):
        assert users(api, "a") == {1: ["signs", "verifies"], 2: [], 3: ["batches"]}
        assert (users(api, "dh"), users(api, "ed")) == ({1: ["agrees"]}, {1: ["streams"]})

    check(root)
    assert first.stop() == 0
    check(as_(start_server(*store, policy), "root"))


def test_unused_keys_are_old_enough_and_have_had_no_use(start_server):
    first = start_server()
    api = Api(first.channel)
    for name in ("busy", "idle", "once", "remade", "rotated"):
        api.create(name)
    api.sign("once")
    api.sign("remade")
    delete(api, "remade")
    api.create("remade")
    first.stop()
    time.sleep(4)

    api = Api(start_server(data_dir=first.data_dir).channel)
    api.RotateKey(name="rotated", promote=True)
    delete(api, "rotated", 1)

    def use_and_list(i):
        start = time.monotonic()
        api.create(f"young{i}")
        api.sign("busy")
        found = api.ListKeys(unused_for_seconds=3).keys
        return time.monotonic() - start < 2 and [k for k in found if k.name != f"young{i - 1}"]

    unused = next(filter(None, map(use_and_list, range(20))))
    was_used = {key.name: key.last_use_time_unix > 0 for key in unused}
    assert was_used == {"idle": False, "once": True, "remade": False, "rotated": False}
    assert not api.GetKey(name="once").key.HasField("last_use_time_unix")


def test_a_long_page_has_the_last_use_of_each_of_its_keys(start_server, store):
    first = start_server(*store)
    api = Api(first.channel)
    names = [f"k{i:03}" for i in range(205)]
    for name in names:
        api.create(name)
    for name in names[::3]:
        api.sign(name)
    first.stop()
    page = Api(start_server(*store).channel).ListKeys(page_size=1000, with_last_use=True)
    assert [key.name for key in page.keys if key.last_use_time_unix] == names[::3]


def test_no_key_is_called_unused_for_a_time_that_the_store_knows_nothing_of(start_server, tmp_path):
    old = Format1Store()
    old.add("a", "P256", b"\7" * 32, created=10)
    data = old.write_sqlite(tmp_path / "data")
    server = start_server(data_dir=data)
    api = Api(server.channel)
    with refused("FAILED_PRECONDITION", "upgraded or restored"):
        api.ListKeys(unused_for_seconds=86400)
    sql(data, "UPDATE ecsm_uses SET time = time - 2 * 86400")
    assert listed(api, unused_for_seconds=86400) == ["a"]
    api.sign("a")
    server.stop()

    admin("backup", tmp_path / "backup", f"--data_dir={data}")
    for folder, words, code in [
        ("moved", ["--final_backup"], "OK"),
        ("restored", [], "FAILED_PRECONDITION"),
    ]:
        flags = [f"--data_dir={tmp_path / folder}", f"--master_key_file={data}/master.key"]
        admin("restore", tmp_path / "backup", *words, *flags)
        api = Api(start_server(*flags).channel)
        assert code_of(api.ListKeys, unused_for_seconds=86400) == code
        assert users(api, "a") == {1: ["anonymous"]}


def test_the_audit_log_counts_uses_in_intervals_and_loses_none_at_the_end(start_server):
    server = start_server("--audit_key_counts=1s")
    api = Api(server.channel)
    api.create("a")

    def counted(**fields):
        lines = [line for line in audit_lines(server.log) if line["event"] == "uses"]
        assert len(lines) < 50 and all(line["since"] < line["time"] for line in lines)
        return sum(line["count"] for line in lines if fields.items() <= line.items())

    api.Batch(operations=[{"sign": signing("a")}] * 1000 + [{"sign": signing("none")}] * 3)
    seconds_until(lambda: counted() == 1003)
    api.sign("a")
    server.stop()
    assert counted(key="a", version=1, operation="sign", identity="anonymous", code="OK") == 1001
    assert counted(key="none", code="NOT_FOUND") == 3
