"""The life of a stored key, on both stores."""

import base64
import hashlib
import json

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ecsm.curves import Curve
from ecsm.v1 import types_pb2
from harness.key_api import CODES, MESSAGE, Api, check_signature, jwks, refused, signing


@pytest.fixture(params=["sqlite", "postgres"])
def own(request, start_server):
    if request.param == "sqlite":
        return start_server()
    return start_server(*request.getfixturevalue("postgres_flags"))


@pytest.fixture
def api(server):
    return Api(server.channel)


def test_rotation_is_staged(own):
    api = Api(own.channel)
    first = api.create("a/b", publish=True)
    old = api.sign("a/b")
    check_signature(first.public_key_pem, old.signature)

    def published():
        return [key["kid"] for key in json.loads(jwks(own, "a/b")[1])["keys"]]

    rotated = api.RotateKey(name="a/b")
    kids = [version.kid for version in rotated.key.versions]
    assert (rotated.version, rotated.key.primary_version) == (2, 1)
    assert published() == kids
    assert api.sign("a/b").key_version == 1

    second = api.PromoteKey(name="a/b").key
    new = api.sign("a/b")
    check_signature(second.public_key_pem, new.signature)
    assert [api.verify("a/b", s.signature).key_version for s in (old, new)] == [1, 2]
    assert not api.verify("a/b", old.signature, version=2).valid

    with refused("FAILED_PRECONDITION", "primary"):
        api.DisableKey(name="a/b", version=2)
    api.DisableKey(name="a/b", version=1)
    assert not api.verify("a/b", old.signature).valid
    assert published() == kids[1:]
    with refused("FAILED_PRECONDITION", "disabled"):
        api.sign("a/b", version=1)
    api.EnableKey(name="a/b", version=1)
    assert api.verify("a/b", old.signature).valid

    api.RotateKey(name="a/b", promote=True)
    assert api.sign("a/b").key_version == 3
    api.DisableKey(name="a/b")
    assert published() == []


def test_only_a_disabled_key_is_deleted_and_its_numbers_never_recur(own):
    api = Api(own.channel)
    api.create("a")
    api.RotateKey(name="a")
    with refused("ALREADY_EXISTS"):
        api.create("a")
    with refused("FAILED_PRECONDITION", "disable it first"):
        api.DeleteKey(name="a")
    api.DisableKey(name="a")
    with refused("FAILED_PRECONDITION", "is disabled"):
        api.sign("a")
    api.DeleteKey(name="a")
    for rpc in ("Get", "Rotate", "Promote", "Disable", "Enable", "Delete", "Publish", "Unpublish"):
        with refused("NOT_FOUND"):
            getattr(api, f"{rpc}Key")(name="a")
    assert api.create("a").primary_version == 3
    with refused("NOT_FOUND", "no version 1"):
        api.sign("a", version=1)


def test_lists_in_pages_by_prefix(own):
    api = Api(own.channel)
    wanted = ["a_/B", "a_/a", "a_/a-1", "a_/a.1", "a_/b"]
    for name in ["ab/c", "A_/a", *reversed(wanted)]:
        api.create(name)
    pages, token = [], ""
    while token or not pages:
        page = api.ListKeys(prefix="a_/", page_size=2, page_token=token)
        pages.append([key.name for key in page.keys])
        token = page.next_page_token
    assert pages == [wanted[:2], wanted[2:4], wanted[4:]]
    assert len(api.ListKeys().keys) == 7
    with refused("INVALID_ARGUMENT", "prefix"):
        api.ListKeys(prefix="a*")
    with refused("INVALID_ARGUMENT", "page_token"):
        api.ListKeys(page_token="' OR 1=1")


@pytest.mark.parametrize("curve", Curve, ids=str)
def test_every_curve_can_be_stored(api, offered, name, curve):
    operations = offered(curve)
    if "sign" in operations:
        key = api.CreateKey(name=name, curve=curve.proto, purpose="KEY_PURPOSE_SIGN").key
        signature = api.sign(name).signature
        assert api.verify(name, signature).valid
        forms = [{"pem": key.public_key_pem}, key.public_key]
        for form in forms + [{"jwk": key.public_key_jwk}] * bool(key.public_key_jwk):
            assert api.Verify(public_key=form, message=MESSAGE, signature=signature).valid
    if "ecdh" in operations:
        name += "/ecdh"
        ours, peer = (api.GenerateKey(curve=curve.proto) for _ in range(2))
        key = api.ImportKey(name=name, private_key=ours.private_key, purpose="KEY_PURPOSE_ECDH").key
        assert key.public_key == ours.public_key
        here = api.Ecdh(stored_key={"name": name}, peer_public_key=peer.public_key)
        there = api.Ecdh(private_key=peer.private_key, peer_public_key={"pem": key.public_key_pem})
        assert here.shared_secret == there.shared_secret


@pytest.mark.parametrize(
    ("curve", "purpose", "advice"), [("X25519", "SIGN", "Ed25519"), ("ED25519", "ECDH", "X25519")]
)
def test_a_curve_that_cannot_serve_the_purpose_names_one_that_can(
    api, offered, name, curve, purpose, advice
):
    offered(Curve.parse(curve))
    with refused("INVALID_ARGUMENT", f"use {advice}"):
        api.create(name, curve, purpose)


def test_a_key_has_one_purpose(api, name):
    peer = api.create(name).public_key
    api.create(f"{name}/ecdh", purpose="ECDH")
    with refused("FAILED_PRECONDITION", "is for signing"):
        api.Ecdh(stored_key={"name": name}, peer_public_key=peer)
    with refused("FAILED_PRECONDITION", "is for ECDH"):
        api.sign(f"{name}/ecdh")
    with refused("FAILED_PRECONDITION", "only signing keys"):
        api.PublishKey(name=f"{name}/ecdh")
    with refused("INVALID_ARGUMENT", "purpose"):
        api.create(f"{name}/none", purpose="UNSPECIFIED")
    with refused("FAILED_PRECONDITION", "JOSE"):
        api.create(f"{name}/none", "K283", publish=True)
    with refused("NOT_FOUND"):
        api.GetKey(name=f"{name}/none")


def test_each_item_of_a_batch_or_stream_finds_its_own_key(api, name):
    keys = [api.create(f"{name}/{i}") for i in range(3)]
    api.DisableKey(name=keys[1].name)
    names = [*(key.name for key in keys), f"{name}/missing", "a b"] * 20
    operations = [{"sign": signing(name)} for name in names]
    streamed = [answer.result for answer in sorted(api.stream(operations), key=lambda a: a.id)]
    for results in (api.Batch(operations=operations).results, streamed):
        codes = [CODES[result.error.code] for result in results]
        assert codes == ["OK", "FAILED_PRECONDITION", "OK", "NOT_FOUND", "INVALID_ARGUMENT"] * 20
        for i in (0, 2):
            for result in results[i::5]:
                check_signature(keys[i].public_key_pem, result.sign.signature)


@pytest.mark.parametrize("bad", ["", "a b", "a\nb", "../a", "a/", "a//b", "é", "a'--", "a" * 129])
def test_a_bad_name_is_refused_with_the_rule(api, bad):
    for call in (api.create, api.sign):
        with refused("INVALID_ARGUMENT", "name must be 1 to 128"):
            call(bad)


def test_an_ordinary_pem_imports_and_nothing_gives_it_back(server, api, name):
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
    request = {"name": name, "purpose": "KEY_PURPOSE_SIGN"}
    saved = "\ufeffmy key\r\n" + pem.replace("\n", "\r\n")
    with refused("INVALID_ARGUMENT", "private_key.curve does not match the key, which is on P-256"):
        api.ImportKey(private_key={"pem": saved, "curve": "CURVE_P384"}, **request)
    imported = api.ImportKey(private_key={"pem": saved}, **request)
    with refused("INVALID_ARGUMENT", "private_key.pem is a public key"):
        api.ImportKey(private_key={"pem": imported.key.public_key_pem}, **request)
    assert (
        serialization.load_pem_public_key(imported.key.public_key_pem.encode()) == key.public_key()
    )
    check_signature(imported.key.public_key_pem, api.sign(name).signature)

    scalar = key.private_numbers().private_value.to_bytes(32, "big")
    answers = imported, api.GetKey(name=name), api.ListKeys(prefix=name), api.RotateKey(name=name)
    seen = [answer.SerializeToString() for answer in answers]
    seen += [file.read_bytes() for file in server.data_dir.iterdir()]
    seen += [server.log.encode(), server.metrics().encode()]
    for secret in (scalar, scalar.hex().encode(), pem.splitlines()[1].encode()):
        assert not any(secret in place for place in seen)


def test_legacy_curves_need_their_flag_in_every_form(start_server):
    lenient = start_server("--allow_legacy")
    old = Api(lenient.channel).create("old", "P192")
    lenient.stop()
    api = Api(start_server(data_dir=lenient.data_dir).channel)
    for call in (
        lambda: api.create("new", "P192"),
        lambda: api.RotateKey(name="old"),
        lambda: api.sign("old"),
        lambda: api.Verify(public_key={"pem": old.public_key_pem}, message=MESSAGE),
    ):
        with refused("INVALID_ARGUMENT", "--allow_legacy"):
            call()
    api.DisableKey(name="old")
    api.DeleteKey(name="old")


@pytest.mark.parametrize("curve", ["P256", "P384", "P521", "SECP256K1", "ED25519"])
def test_pyjwt_verifies_with_the_jwks(server, api, offered, name, curve):
    offered(Curve.parse(curve))
    api.create(name, curve, publish=True)
    (member,) = json.loads(jwks(server, name)[1])["keys"]
    required = {field: member[field] for field in ("crv", "kty", "x", "y") if field in member}
    digest = hashlib.sha256(json.dumps(required, separators=(",", ":")).encode()).digest()
    assert member["kid"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert member.keys() - required.keys() == {"kid", "use", "alg"}
    key = jwt.PyJWK(member)
    signature = api.Sign(**signing(name), format=types_pb2.SIGNATURE_FORMAT_RAW).signature
    assert key.Algorithm.verify(MESSAGE, key.key, signature)


def test_an_unpublished_key_looks_like_a_missing_one(server, api, name):
    missing = jwks(server, name)
    assert missing[0] == 404
    api.create(name)
    assert jwks(server, name) == missing
    api.PublishKey(name=name)
    assert jwks(server, name)[0] == 200
    assert [jwks(server, other)[0] for other in ("", "*", "test", "a" * 4000)] == [404] * 4
    api.UnpublishKey(name=name)
    assert jwks(server, name) == missing
