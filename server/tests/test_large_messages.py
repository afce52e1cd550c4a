"""SignLarge and VerifyLarge, against OpenSSL's Ed25519."""

import itertools
import os
import queue

import grpc
import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from harness.ecsmd import PATIENCE_SECONDS
from harness.key_api import Api, audit_lines, code_of, refused, seconds_until
from harness.policy import EVERYTHING, as_, write_policy

MIB = 1 << 20
KEY = ed25519.Ed25519PrivateKey.generate()
PRIVATE = {"private_key": {"curve": "CURVE_ED25519", "scalar": KEY.private_bytes_raw()}}
PUBLIC = {"public_key": {"curve": "CURVE_ED25519", "point": KEY.public_key().public_bytes_raw()}}


def start(api, rpc, parts, timeout=PATIENCE_SECONDS):
    """Each part is the fields of one request."""
    requests = (getattr(pb, f"{rpc}Request")(**part) for part in parts)
    return getattr(CryptoServiceStub(api.channel), rpc).future(requests, timeout, api.metadata)


def cut(field, message, size=MIB):
    return [{field: message[at : at + size]} for at in range(0, len(message), size)]


def sign(api, key, message, again=None):
    second = cut("second_pass", message if again is None else again, 700_001)
    return start(api, "SignLarge", [{"start": key}, *cut("first_pass", message), *second]).result()


def verify(api, key, message, signature):
    parts = [{"start": key | {"signature": signature}}, *cut("chunk", message)]
    return start(api, "VerifyLarge", parts).result()


def stored(name, version=0):
    return {"stored_key": {"name": name, "version": version}}


class OpenCall:
    """A call whose requests the test sends one by one."""

    def __init__(self, api, rpc, *parts, **options):
        self.parts = queue.SimpleQueue()
        self.future = start(api, rpc, iter(self.parts.get, None), **options)
        self.future.add_done_callback(lambda _: self.parts.put(None))
        self.send(*parts)

    def send(self, *parts):
        for part in parts:
            self.parts.put(part)

    def close(self):
        self.send(None)
        return self.future.result()


@pytest.fixture(scope="module", autouse=True)
def stalled(server):
    """It begins before the module's first test, since it takes half a minute."""
    call = OpenCall(Api(server.channel), "SignLarge", {"start": PRIVATE}, timeout=None)
    yield call
    call.future.cancel()


@pytest.fixture
def api(server):
    return Api(server.channel)


@pytest.fixture
def audited(start_server):
    return start_server("--audit_key_use")


def uses(server):
    return [line for line in audit_lines(server.log) if line["event"] == "use"]


def begin(server, api, rpc, *parts):
    """Returns once the server has taken the stored key."""
    before = len(uses(server))
    call = OpenCall(api, rpc, *parts)
    seconds_until(lambda: len(uses(server)) > before)
    return call


@pytest.mark.parametrize("size", [0, 1, 64 << 10, (192 << 10) + 1, MIB - 1, MIB, MIB + 1, 5 * MIB])
def test_the_signature_is_that_of_openssl_with_sent_and_stored_keys(api, name, size):
    message = os.urandom(size)
    expected = KEY.sign(message)
    api.ImportKey(name=name, purpose="KEY_PURPOSE_SIGN", **PRIVATE)
    pem = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    for key, version in (PRIVATE, 0), ({"private_key": {"pem": pem}}, 0), (stored(name), 1):
        signed = sign(api, key | {"message_bytes": size}, message)
        assert (signed.signature, signed.key_version) == (expected, version)
    for key, version in (PUBLIC, 0), (stored(name), 1):
        good = verify(api, key, message, expected)
        assert (good.valid, good.reason, good.key_version) == (True, "", version)
        bad = verify(api, key, message + b"\0", expected)
        assert (bad.valid, bad.key_version) == (False, 0)
        assert "does not match" in bad.reason
    assert "64 bytes" in verify(api, PUBLIC, message, expected[:63]).reason


def test_passes_that_differ_sign_nothing(api):
    message = os.urandom(2 * MIB)
    for at in 0, MIB - 1, MIB, 2 * MIB - 1:
        with refused("INVALID_ARGUMENT", "second_pass differs from the first"):
            sign(api, PRIVATE, message, message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :])
    for again, cause in (message[:-1], "shorter"), (b"", "shorter"), (message + b"\0", "longer"):
        with refused("INVALID_ARGUMENT", f"second_pass is {cause}"):
            sign(api, PRIVATE, message, again)


START, FIRST, SECOND = {"start": PRIVATE}, {"first_pass": b"m"}, {"second_pass": b"m"}


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "start must be the first"),
        ([FIRST], "start must be the first"),
        ([START, START], "and only that"),
        ([START, {}], "part is missing"),
        ([{"start": {}}], "key is missing"),
        ([{"start": stored("?")}], "stored_key.name"),
        ([START, FIRST, SECOND, FIRST], "first_pass comes after the second"),
        ([START, {"first_pass": bytes(MIB + 1)}], "1 MiB for a chunk"),
        ([{"start": PRIVATE | {"message_bytes": (4 << 30) + 1}}], "limit of 4 GiB"),
        ([{"start": PRIVATE | {"message_bytes": 4 << 30}}, FIRST, SECOND], "shorter than message_"),
        ([{"start": PRIVATE | {"message_bytes": 0}}, FIRST, SECOND], "longer than message_bytes"),
        ([{"start": {"private_key": {"curve": "CURVE_P256", "scalar": b"k" * 32}}}], "its digest"),
    ],
)
def test_a_refusal_names_its_cause(api, parts, cause):
    with refused("INVALID_ARGUMENT", cause):
        start(api, "SignLarge", parts).result()


def test_a_stored_key_must_be_there_and_on_ed25519(api, name):
    with refused("NOT_FOUND"):
        sign(api, stored(name), b"m")
    api.create(name)
    with refused("INVALID_ARGUMENT", "stored_key is on P-256"):
        verify(api, stored(name), b"m", bytes(64))


def test_verifying_tries_each_version_that_is_still_enabled_at_the_end(audited):
    api = Api(audited.channel)
    api.create("a", "ED25519")
    old = sign(api, stored("a"), b"m").signature
    api.RotateKey(name="a", promote=True)
    assert verify(api, stored("a"), b"m", old).key_version == 1
    assert not verify(api, stored("a", 2), b"m", old).valid

    seconds_until(lambda: len(uses(audited)) == 3)
    call = begin(audited, api, "VerifyLarge", {"start": stored("a") | {"signature": old}})
    call.send({"chunk": b"m"})
    api.DisableKey(name="a", version=1)
    assert not call.close().valid


def test_signing_keeps_to_its_version_and_ends_if_that_is_disabled(audited):
    api = Api(audited.channel)
    api.ImportKey(name="a", purpose="KEY_PURPOSE_SIGN", **PRIVATE)
    rotated, last_moment, midway = (
        begin(audited, api, "SignLarge", {"start": stored("a")}, FIRST, *more)
        for more in ([SECOND], [SECOND], [])
    )
    assert {(use["operation"], use["key"], use["version"]) for use in uses(audited)} == {
        ("sign", "a", 1)
    }
    api.RotateKey(name="a", promote=True)
    signed = rotated.close()
    assert (signed.signature, signed.key_version) == (KEY.sign(b"m"), 1)

    api.DisableKey(name="a", version=1)
    with refused("FAILED_PRECONDITION", "disabled"):
        last_moment.close()
    midway.send(FIRST)
    with refused("FAILED_PRECONDITION", "disabled"):
        midway.future.result()


def test_a_permission_or_a_credential_that_is_withdrawn_ends_the_call(start_server, tmp_path):
    signer = {"grants": {"keys": "a", "operations": "sign"}}
    identities = {"admin": EVERYTHING, "demoted": signer, "removed": signer}
    server = start_server(write_policy(tmp_path / "policy", identities), "--audit_key_use")
    as_(server, "admin").create("a", "ED25519")
    demoted, removed = as_(server, "demoted"), as_(server, "removed")
    assert code_of(sign, Api(server.channel), stored("a"), b"m") == "UNAUTHENTICATED"
    assert code_of(sign, demoted, stored("b"), b"m") == "PERMISSION_DENIED"
    assert code_of(sign, demoted, PRIVATE, b"m") == "PERMISSION_DENIED"
    assert code_of(verify, demoted, stored("a"), b"m", bytes(64)) == "PERMISSION_DENIED"

    parts = {"start": stored("a")}, FIRST, SECOND
    calls = [begin(server, api, "SignLarge", *parts) for api in (demoted, removed)]
    write_policy(tmp_path / "policy", {"demoted": {}})
    seconds_until(lambda: code_of(removed.GetCapabilities) == "UNAUTHENTICATED")
    assert [code_of(call.close) for call in calls] == ["PERMISSION_DENIED", "UNAUTHENTICATED"]


def test_a_call_holds_a_streams_place_until_it_is_cancelled(start_server):
    server = start_server("--max_streams=1")
    api = Api(server.channel)
    call = OpenCall(api, "SignLarge", START, FIRST)
    seconds_until(lambda: server.metric("ecsm_streams") == 1)
    with refused("RESOURCE_EXHAUSTED"):
        sign(api, PRIVATE, b"m")
    call.future.cancel()
    seconds_until(lambda: server.metric("ecsm_streams") == server.metric("ecsm_queue_bytes") == 0)
    assert sign(api, PRIVATE, b"m").signature == KEY.sign(b"m")
    assert server.metric("ecsm_operations_total", operation="sign", code="OK") == 1


def test_memory_does_not_grow_with_the_message(start_server):
    server = start_server()
    before = server.resident_mib(peak=True)
    parts = [{"start": PUBLIC | {"signature": KEY.sign(bytes(128 * MIB))}}]
    chunks = itertools.repeat({"chunk": bytes(MIB)}, 128)
    assert start(Api(server.channel), "VerifyLarge", itertools.chain(parts, chunks)).result().valid
    assert server.resident_mib(peak=True) < before + 48


def test_a_sender_that_stalls_is_cut_off(stalled):
    error = stalled.future.exception(PATIENCE_SECONDS)
    assert error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert "30 seconds" in error.details()
