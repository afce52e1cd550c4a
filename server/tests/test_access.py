"""Tokens, the policy and the audit log."""

import json
import os
import queue
import re

import grpc
import pytest

from ecsm.v1 import crypto_service_pb2, key_service_pb2
from harness.certificates import AUTHORITY
from harness.ecsmd import PATIENCE_SECONDS, ROOT, Server, StartError
from harness.key_api import CODES, MESSAGE, Api, admin, audit_lines, code_of, refused, signing
from harness.policy import EVERYTHING, as_, write_policy
from harness.server_load import metric, wait_until

ON_KEYS = "sign verify ecdh create import get list rotate promote disable enable delete publish"
ON_KEYS += " undelete purge history set_certificate update protect unprotect schedule"
WITHOUT_KEYS = "generate_key sign verify ecdh pin_strategy see_execution"
# Each permission, as the fields of an identity would grant it.
PERMISSIONS = [*ON_KEYS.split(), *(f"allow:{name}" for name in WITHOUT_KEYS.split())]

SCALAR = {"curve": "CURVE_P256", "scalar": (1).to_bytes(32, "big")}
POINT = {
    "curve": "CURVE_P256",
    "point": bytes.fromhex("036b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"),
}
SEED = {"curve": "CURVE_ED25519", "scalar": bytes(32)}
EDWARDS_POINT = {"curve": "CURVE_ED25519", "point": bytes.fromhex("58" + "66" * 31)}
PINNED = {"schedule": {"strategy": "STRATEGY_SEQUENTIAL"}}


def identity(permissions, keys="team/*"):
    allowed = [name.removeprefix("allow:") for name in permissions if ":" in name]
    operations = [name for name in permissions if ":" not in name]
    return {
        "allow": allowed,
        "grants": [{"keys": keys, "operations": operations}] * bool(operations),
    }


def calls(name):
    """Every RPC, with each request that changes what it needs, and the permissions it needs."""
    key, stored = {"name": name}, {"stored_key": {"name": name}}
    new = key | {"purpose": "KEY_PURPOSE_SIGN"}
    deleting = {"period_seconds": 86400, "delete_after_seconds": 1}
    return [
        ("GetCapabilities", {}, []),
        ("GenerateKey", {"curve": "CURVE_P256"}, ["allow:generate_key"]),
        ("Sign", {"private_key": SCALAR, "message": MESSAGE}, ["allow:sign"]),
        ("Verify", {"public_key": POINT, "message": MESSAGE}, ["allow:verify"]),
        ("Ecdh", {"private_key": SCALAR, "peer_public_key": POINT}, ["allow:ecdh"]),
        ("Sign", signing(name), ["sign"]),
        ("Sign", signing(name) | PINNED, ["sign", "allow:pin_strategy"]),
        ("Verify", signing(name), ["verify"]),
        ("Ecdh", stored | {"peer_public_key": POINT}, ["ecdh"]),
        ("SignLarge", {"private_key": SEED}, ["allow:sign"]),
        ("VerifyLarge", {"public_key": EDWARDS_POINT}, ["allow:verify"]),
        ("SignLarge", stored, ["sign"]),
        ("VerifyLarge", stored, ["verify"]),
        ("CreateKey", new | {"curve": "CURVE_P256"}, ["create"]),
        ("CreateKey", new | {"curve": "CURVE_P256", "publish": True}, ["create", "publish"]),
        ("ImportKey", new | {"private_key": SCALAR}, ["import"]),
        ("ImportKey", new | {"private_key": SCALAR, "publish": True}, ["import", "publish"]),
        ("GetKey", key, ["get"]),
        ("ListKeys", {"prefix": name}, ["list"]),
        ("RotateKey", key, ["rotate"]),
        ("RotateKey", key | {"promote": True}, ["rotate", "promote"]),
        ("PromoteKey", key, ["promote"]),
        ("DisableKey", key, ["disable"]),
        ("EnableKey", key, ["enable"]),
        ("DeleteKey", key, ["delete"]),
        ("UndeleteKey", key, ["undelete"]),
        ("PurgeKey", key, ["purge"]),
        ("ListDeletedKeys", {"prefix": name}, ["list"]),
        ("GetKeyHistory", key, ["history"]),
        ("PublishKey", key, ["publish"]),
        ("UnpublishKey", key, ["publish"]),
        ("SetKeyCertificate", key | {"pem": AUTHORITY.pem}, ["set_certificate"]),
        ("RemoveKeyCertificate", key, ["set_certificate"]),
        ("UpdateKey", key, ["update"]),
        ("ProtectKey", key, ["protect"]),
        ("UnprotectKey", key, ["unprotect"]),
        ("SetKeySchedule", key, ["schedule"]),
        ("SetKeySchedule", key | {"schedule": deleting}, ["schedule", "delete"]),
        ("GetKeyUsage", key, ["history"]),
        ("GetWrappingKey", key, ["import"]),
    ]


OPERATIONS = {"GenerateKey": "generate_key", "Sign": "sign", "Verify": "verify", "Ecdh": "ecdh"}
TABLE = [
    pytest.param(row, via, id=f"{via}-{rpc}-{'+'.join(needs)}")
    for row, (rpc, _, needs) in enumerate(calls(""))
    for via in ([rpc, "Batch", "Stream"] if rpc in OPERATIONS else [rpc])
]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    identities = {"root": EVERYTHING, "elsewhere": identity(ON_KEYS.split(), "other/*")}
    identities |= {f"no-{one}": identity(set(PERMISSIONS) - {one}) for one in PERMISSIONS}
    identities |= {"+".join(["only", *needs]): identity(needs) for _, _, needs in calls("")}
    folder = tmp_path_factory.mktemp("guarded")
    server = Server(folder, write_policy(folder / "policy.yaml", identities))
    yield server
    assert server.stop() == 0


def outcome(api, via, rpc, fields):
    try:
        if via == "Batch":
            error = api.Batch(operations=[{OPERATIONS[rpc]: fields}]).results[0].error
        elif via == "Stream":
            (error,) = (answer.result.error for answer in api.stream([{OPERATIONS[rpc]: fields}]))
        elif via.endswith("Large"):
            start = getattr(crypto_service_pb2, f"{rpc}Request")(start=fields)
            api.methods[rpc](iter([start]), PATIENCE_SECONDS, api.metadata)
            return "OK", ""
        else:
            getattr(api, rpc)(**fields)
            return "OK", ""
    except grpc.RpcError as failure:
        return failure.code().name, failure.details()
    return CODES[error.code], error.message


def test_the_table_has_every_rpc():
    files = crypto_service_pb2.DESCRIPTOR, key_service_pb2.DESCRIPTOR
    services = [service for file in files for service in file.services_by_name.values()]
    rpcs = {method.name for service in services for method in service.methods}
    assert {case.values[1] for case in TABLE} == rpcs


@pytest.mark.parametrize(("field", "prefix"), [("allow", "allow:"), ("operations", "")])
def test_the_manual_has_every_permission_and_the_calls_that_need_it(tmp_path, field, prefix):
    write_policy(tmp_path / "policy", {"app": identity([f"{prefix}wrong"])})
    refusal = admin("check-policy", tmp_path / "policy", status=1)
    known = set(re.search(r'expected one of: (.*), "\*"', refusal)[1].split(", "))
    manual = (ROOT / "docs/security.md").read_text()
    table = manual.partition(f"| In `{field}` |")[2].partition("\n\n")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", table, re.MULTILINE))
    assert set(rows) == set((WITHOUT_KEYS if prefix else ON_KEYS).split()) == known
    for name in known - {"pin_strategy"}:  # Which no call needs by itself.
        needing = {rpc for rpc, _, needs in calls("") if prefix + name in needs}
        assert set(re.findall(r"`([A-Z]\w+)`", rows[name])) == needing, name


@pytest.mark.parametrize(("row", "via"), TABLE)
def test_every_rpc_needs_its_permissions_and_no_others(guarded, row, via):
    name, root = f"team/{via}{row}", as_(guarded, "root")
    rpc, fields, needs = calls(name)[row]
    narrow = [f"no-{one}" for one in needs] + ["elsewhere"] * bool(needs)

    def refusals():
        callers = [Api(guarded.channel), *(as_(guarded, who) for who in ["wrong", *narrow])]
        return [outcome(api, via, rpc, fields) for api in callers]

    while_missing = refusals()
    codes = [code for code, _ in while_missing]
    assert codes == ["UNAUTHENTICATED"] * 2 + ["PERMISSION_DENIED"] * len(narrow)
    assert code_of(root.GetKey, name=name) == "NOT_FOUND"

    if rpc.endswith("Certificate"):
        certified = {"pem": AUTHORITY.key_pem}
        root.ImportKey(name=name, private_key=certified, purpose="KEY_PURPOSE_SIGN")
        key = root.SetKeyCertificate(name=name, pem=AUTHORITY.pem).key
    else:
        curve = "ED25519" if rpc.endswith("Large") else "P256"
        key = root.create(name, curve, purpose="ECDH" if rpc == "Ecdh" else "SIGN")
    needs_it_deleted = rpc in ("CreateKey", "ImportKey", "UndeleteKey", "PurgeKey")
    if needs_it_deleted or rpc == "DeleteKey":
        key = root.DisableKey(name=name).key
    assert refusals() == while_missing
    assert root.GetKey(name=name).key == key

    if needs_it_deleted:
        root.DeleteKey(name=name)
        assert refusals() == while_missing
    assert outcome(as_(guarded, "+".join(["only", *needs])), via, rpc, fields) == ("OK", "")


def test_each_item_is_judged_alone(guarded):
    for name in ("team/mixed", "other/mixed"):
        as_(guarded, "root").create(name)
    operations = [{"sign": signing(name)} for name in ["team/mixed", "other/mixed"] * 100]
    api = as_(guarded, "only+sign")
    streamed = [answer.result for answer in sorted(api.stream(operations), key=lambda a: a.id)]
    for results in (api.Batch(operations=operations).results, streamed):
        assert [CODES[r.error.code] for r in results] == ["OK", "PERMISSION_DENIED"] * 100


def test_timings_and_batch_size_are_a_permission(guarded):
    hidden = as_(guarded, "no-allow:see_execution").GenerateKey(curve="CURVE_P521").execution
    assert (hidden.batch_size, hidden.queue_micros, hidden.compute_micros) == (0, 0, 0)
    shown = as_(guarded, "root").GenerateKey(curve="CURVE_P521").execution
    assert shown.batch_size and shown.compute_micros


def test_a_list_shows_only_what_may_be_listed(guarded):
    for name in ("other/a", "other/b", "others", "a"):
        as_(guarded, "root").create(name)
    names = [key.name for key in as_(guarded, "elsewhere").ListKeys().keys]
    assert {"other/a", "other/b"} <= set(names)
    assert all(name.startswith("other/") for name in names)


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        (["bearer  secret-root"], "OK"),
        (["secret-root"], "UNAUTHENTICATED"),
        (["Basic secret-root"], "UNAUTHENTICATED"),
        (["Bearer"], "UNAUTHENTICATED"),
        (["Bearer secret-root", "Bearer secret-only"], "UNAUTHENTICATED"),
    ],
)
def test_a_call_has_one_bearer_token(guarded, headers, code):
    api = Api(guarded.channel)
    api.metadata = [("authorization", header) for header in headers]
    assert code_of(api.GetCapabilities) == code


def test_a_web_page_in_the_owners_browser_is_not_the_owner(server, name):
    api = Api(server.channel)
    api.create(name)
    api.metadata = [("origin", "https://example.org")]
    assert code_of(api.sign, name) == code_of(api.DisableKey, name=name) == "PERMISSION_DENIED"


def test_a_new_policy_reaches_open_streams_and_a_broken_one_changes_nothing(start_server, tmp_path):
    file = tmp_path / "policy.yaml"
    server = start_server(write_policy(file, {"app": EVERYTHING}))
    api, requests = as_(server, "app"), queue.SimpleQueue()
    api.create("a")
    answers = api.stream(iter(requests.get, None))

    def on_the_stream():
        requests.put({"sign": signing("a")})
        return CODES[next(answers).result.error.code]

    assert on_the_stream() == "OK"
    file.write_text("identities:\n  app: {grant: []}\n")
    server.wait_for_log("kept the old policy: .*policy.yaml: line 2: unknown field")
    assert "ecsm_access_files_ok 0" in server.metrics()
    assert on_the_stream() == code_of(api.sign, "a") == "OK"

    write_policy(file, {"app": identity(["verify"], "a")})
    server.wait_for_log("reloaded the policy")
    assert "ecsm_access_files_ok 1" in server.metrics()
    assert on_the_stream() == code_of(api.sign, "a") == "PERMISSION_DENIED"
    write_policy(file, {})
    server.wait_for_log("(?s)reloaded the policy.*reloaded the policy")
    assert code_of(api.sign, "a") == "UNAUTHENTICATED"
    # Items fail one by one until the stream next checks its credential, and then it ends.
    with refused("UNAUTHENTICATED"):
        while True:
            assert on_the_stream() == "UNAUTHENTICATED"
    requests.put(None)


def test_a_token_from_ecsm_admin_works_and_a_pasted_one_is_not_repeated(start_server, tmp_path):
    _, token, _, digest = admin("new-token").split()
    assert admin("hash-token", stdin=f"{token}\r\n").strip() == digest
    file = tmp_path / "policy.yaml"
    file.write_text(f"identities:\n  app:\n    tokens: [{digest}]\n")
    admin("check-policy", file)
    Api(start_server(f"--policy_file={file}").channel, token).GetCapabilities()

    file.write_text(f"identities:\n  app:\n    tokens: [{token}]\n")
    with pytest.raises(StartError, match="line 3: a token is given as its hash") as caught:
        start_server(f"--policy_file={file}")
    assert token not in caught.value.log + admin("check-policy", file, status=1)


def summary(lines):
    fields = ("event", "operation", "identity", "key", "version", "code")
    return [" ".join(str(line[field]) for field in fields if field in line) for line in lines]


def test_the_audit_log_has_every_change_and_denial(start_server, tmp_path):
    log = tmp_path / "audit.jsonl"
    policy = write_policy(tmp_path / "policy.yaml", {"root": EVERYTHING, 'a"b': {}})
    server = start_server(policy, f"--audit_file={log}")
    root = as_(server, "root")
    root.create("a", publish=True)
    assert len(audit_lines(log.read_text())) == 2  # Before the answer, not some time after it.
    root.sign("a")
    root.ImportKey(name="b", private_key=SCALAR, purpose="KEY_PURPOSE_SIGN")
    root.RotateKey(name="a", promote=True)
    root.PromoteKey(name="a", version=1)
    root.DisableKey(name="a", version=2)
    root.EnableKey(name="a")
    root.UnpublishKey(name="a")
    root.DeleteKey(name="a", version=2)
    with refused("FAILED_PRECONDITION"):
        root.DeleteKey(name="a")
    for who in ('a"b', "wrong"):
        code_of(as_(server, who).sign, "a")
    code_of(as_(server, 'a"b').sign, 'a\n{"event":"change"}')
    assert "ecsm_denials_total 2" in server.metrics()
    server.stop()

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert summary(lines) == [
        "change create root a 1 OK",
        "change publish root a OK",
        "change import root b 1 OK",
        "change rotate root a 2 OK",
        "change promote root a 2 OK",
        "change promote root a 1 OK",
        "change disable root a 2 OK",
        "change enable root a OK",
        "change unpublish root a OK",
        "change delete root a 2 OK",
        "change delete root a FAILED_PRECONDITION",
        'denied sign a"b a PERMISSION_DENIED',
        "denied UNAUTHENTICATED",
    ]
    assert all("127.0.0.1" in line["peer"] and line["time"].endswith("Z") for line in lines)
    assert "secret-" not in log.read_text() + server.log


def test_uses_are_audited_on_request(start_server):
    server = start_server("--audit_key_use")
    api = Api(server.channel)
    api.create("a")
    api.sign("a")
    api.Batch(operations=[{"verify": signing("a")}, {"sign": signing("missing")}])
    server.stop()
    assert sorted(summary(audit_lines(server.log))[1:]) == [
        "use sign anonymous a 1 OK",
        "use sign anonymous missing NOT_FOUND",
        "use verify anonymous a 1 OK",
    ]


def test_an_audit_log_that_cannot_be_written_catches_up(start_server, tmp_path):
    folder = tmp_path / "logs"
    with pytest.raises(StartError, match="cannot write the audit log"):
        start_server(f"--audit_file={folder}/audit")
    folder.mkdir()
    server = start_server(f"--audit_file={folder}/audit")
    folder.rename(tmp_path / "moved")
    Api(server.channel).create("a")
    assert "ecsm_audit_up 0" in server.metrics()
    folder.mkdir()
    server.wait_for_log("the audit log is being written again")
    assert summary(audit_lines((folder / "audit").read_text())) == [
        "change create anonymous a 1 OK"
    ]


def test_a_standard_error_that_nobody_reads_holds_up_nothing(start_server, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    read_until_started = """sed -u '/listening on/q' <"$0" & exec "$@" 2>"$0" """
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        server = start_server(prefix=["sh", "-c", read_until_started, tmp_path / "pipe"])
        api = Api(server.channel)

        def fill():
            while pipe.write(b"\n"):
                pass

        fill()
        api.create("a")
        api.DisableKey(name="a")
        wait_until(lambda: metric(server, "ecsm_audit_up") == 0)
        text = bytearray()
        wait_until(lambda: text.extend(pipe.read() or b"") or b'"disable"' in text)
        assert summary(audit_lines(text.decode())) == [
            "change create anonymous a 1 OK",
            "change disable anonymous a OK",
        ]
        wait_until(lambda: metric(server, "ecsm_audit_up") == 1)

        fill()
        api.EnableKey(name="a")
        assert server.stop() == 0
