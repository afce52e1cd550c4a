"""What the module computes and shows, checked with `cryptography`."""

import hashlib
from ctypes import byref, c_ulong, create_string_buffer

import cryptoki as ck
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils, x25519
from cryptoki import Refusal

from harness.http_api import HTTP_FLAG, HttpApi
from harness.key_api import MESSAGE
from harness.policy import token_of, write_policy


@pytest.fixture
def module(api, load):
    return load(url=api.url)


def der(signature):
    half = len(signature) // 2
    numbers = (int.from_bytes(part, "big") for part in (signature[:half], signature[half:]))
    return utils.encode_dss_signature(*numbers)


@pytest.mark.parametrize("curve", ["P-224", "P-256", "P-384", "P-521", "secp256k1", "K-283"])
def test_a_digest_of_any_length_is_signed_as_openssl_reads_it(module, keys, run, tmp_path, curve):
    (tmp_path / "key").write_text(keys.create_key("a", curve).public_key.to_pem())
    session = module.open()
    for size in (1, 19, 20, 28, 31, 32, 33, 48, 63, 64):
        digest = hashlib.sha512(MESSAGE).digest()[:size]
        signature = session.sign(session.key("a"), digest)
        session.verify(session.key("a", ck.PUBLIC_KEY), digest, signature)
        (tmp_path / "digest").write_bytes(digest)
        (tmp_path / "signature").write_bytes(der(signature))
        run("openssl pkeyutl -verify -pubin -inkey key -in digest -sigfile signature")


def test_a_message_is_hashed_whole_or_in_parts(module, keys):
    public = keys.create_key("a", "P-384").public_key.to_cryptography()
    session, message = module.open(), MESSAGE * (1 << 18)
    whole = session.sign(session.key("a"), message, ck.ECDSA_SHA384)
    public.verify(der(whole), message, ec.ECDSA(hashes.SHA384()))
    room = create_string_buffer(96)
    assert session.SignInit(ck.mechanism(ck.ECDSA_SHA384), session.key("a")) == 0
    for part in (message[:5], b"", message[5:]):
        assert session.SignUpdate(part, len(part)) == 0
    assert session.SignFinal(room, byref(c_ulong(96))) == 0
    public.verify(der(room.raw), message, ec.ECDSA(hashes.SHA384()))


def test_ed25519_and_x25519_have_a_slot_of_their_own(module, keys):
    keys.create_key("nist")
    agreeing = keys.create_key("x", "X25519").public_key.to_cryptography()
    usual, own = module.open(0), module.open(1)
    public, private = own.generate("ed", ck.EDWARDS_KEY_PAIR_GEN, b"\x13\x0cedwards25519")
    assert [usual.read(key, "label") for key in usual.find(kind=ck.PRIVATE_KEY)] == [b"nist"]
    assert [own.read(key, "label") for key in own.find(kind=ck.PRIVATE_KEY)] == [b"ed", b"x"]
    for message in (b"", MESSAGE):
        signature = own.sign(private, message, ck.EDDSA)
        keys.get_key("ed").public_key.to_cryptography().verify(signature, message)
        own.verify(public, message, signature, ck.EDDSA)
    with pytest.raises(Refusal, match="DATA_LEN_RANGE"):
        own.sign(private, bytes((1 << 20) + 1), ck.EDDSA)
    peer = x25519.X25519PrivateKey.generate()
    secret = own.derive(own.key("x"), peer.public_key().public_bytes_raw())
    assert own.read(secret, "value") == peer.exchange(agreeing)


def test_ecdh_takes_the_point_bare_wrapped_or_compressed(module, keys):
    public = keys.create_key("a", purpose="ecdh").public_key.to_cryptography()
    peer, session = ec.generate_private_key(ec.SECP256R1()), module.open()
    forms = serialization.PublicFormat.UncompressedPoint, serialization.PublicFormat.CompressedPoint
    bare, short = (peer.public_key().public_bytes(serialization.Encoding.X962, f) for f in forms)
    for point in (bare, b"\x04\x41" + bare, short):
        secret = session.derive(session.key("a"), point)
        assert session.read(secret, "value") == peer.exchange(ec.ECDH(), public)
    other = module.open()
    assert session.CloseSession() == 0
    with pytest.raises(Refusal, match="OBJECT_HANDLE_INVALID"):
        other.read(secret, "value")


@pytest.mark.parametrize("name", ["a", "a" * 100])
def test_an_object_stays_with_its_version(module, keys, name):
    first = keys.create_key(name).public_key.to_cryptography()
    session = module.open()
    held = session.key(name)
    identifier = session.read(held, "id")
    second = keys.rotate_key(name, promote=True).public_key.to_cryptography()
    assert session.find(kind=ck.PRIVATE_KEY, id=identifier) == [held] == [session.key(f"{name}@1")]
    for handle, public in ((held, first), (session.key(name), second)):
        signature = session.sign(handle, hashlib.sha256(MESSAGE).digest())
        public.verify(der(signature), MESSAGE, ec.ECDSA(hashes.SHA256()))
    keys.disable_key(name, 1)
    with pytest.raises(Refusal, match="KEY_FUNCTION_NOT_PERMITTED"):
        session.sign(held, bytes(32))
    assert session.find(id=identifier) == []


def test_a_slot_shows_and_makes_only_keys_under_its_prefix(api, load, keys):
    for name in ("web/a", "web/b", "mail/a"):
        keys.create_key(name)
    session = load(url=api.url, slots="web:web/, mail:mail/*").open(2)
    assert [session.read(key, "label") for key in session.find(kind=ck.PUBLIC_KEY)] == [b"mail/a"]
    assert session.find(label=b"web/a") == []
    with pytest.raises(Refusal, match="ATTRIBUTE_VALUE_INVALID"):
        session.generate("web/c")


def test_a_list_has_every_key(module, keys):
    for number in range(260):  # More than a page.
        keys.create_key(f"key-{number}")
    assert len(set(module.open().find(kind=ck.PRIVATE_KEY))) == 260


def test_a_label_or_an_id_needs_no_list(start_server, load, tmp_path):
    grants = {"grants": {"keys": "*", "operations": ["create", "get"]}}
    api = HttpApi(start_server(HTTP_FLAG, write_policy(tmp_path / "policy", {"me": grants})))
    session = load(url=api.url).open()
    session.log_in(token_of("me"))
    public, private = session.generate("a")
    assert session.find(label=b"a") == session.find(id=b"a@1") == [private, public]
    assert session.find(label=b"absent") == session.find(label=b"\xff") == []
    with pytest.raises(Refusal, match="FUNCTION_REJECTED"):
        session.find(kind=ck.PRIVATE_KEY)


def test_a_stored_key_cannot_be_destroyed_replaced_or_made_extractable(module, keys):
    before, session = keys.create_key("a").public_key, module.open()
    assert session.DestroyObject(session.key("a")) == ck.Code.ACTION_PROHIBITED
    with pytest.raises(Refusal, match="ATTRIBUTE_VALUE_INVALID"):
        session.generate("a")
    with pytest.raises(Refusal, match="TEMPLATE_INCONSISTENT"):
        session.generate("b", extractable=True)
    assert [key.public_key for key in keys.list_keys()] == [before]
