"""Keys that are imported under a wrapping key. docs/keys.md does the same with openssl."""

import base64
import json
import os

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

import ecsm
from harness.key_api import Api, admin, refused

SECRET = ec.generate_private_key(ec.SECP256R1())
SCALAR = SECRET.private_numbers().private_value.to_bytes(32, "big")
KEY = ecsm.PrivateKey.from_scalar("P-256", SCALAR)
PUBLIC = ecsm.PublicKey.from_cryptography(SECRET.public_key())


def test_another_replica_takes_the_key_in_any_form_after_a_new_master_key(
    start_server, postgres_flags
):
    one, other = (ecsm.Client(start_server(*postgres_flags).target) for _ in range(2))
    wrapping = one.wrapping_key("a")
    admin("add-master-key", *postgres_flags)
    admin("rotate-master-key", *postgres_flags)
    point = PUBLIC.point
    parts = {"d": SCALAR, "x": point[1:33], "y": point[33:]}
    jwk = {name: base64.urlsafe_b64encode(v).decode().rstrip("=") for name, v in parts.items()}
    sec1 = SECRET.private_bytes(
        serialization.Encoding.DER,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    for form in (
        {"curve": "CURVE_P256", "scalar": SCALAR},
        {"der": sec1},
        {"pem": "0 days left\r\n" + KEY.to_pem()},
        {"jwk": "\ufeff " + json.dumps(jwk | {"kty": "EC", "crv": "P-256"})},
    ):
        wrapped = wrapping.wrap(ecsm.PrivateKey(type(KEY.proto)(**form)))
        assert other.import_key("a", wrapped).public_key == PUBLIC
        other.disable_key("a")
        other.delete_key("a")


def test_a_message_from_a_log_is_no_use_under_another_name_or_store(start_server, client, name):
    wrapped = client.wrapping_key(name).wrap(KEY)
    with pytest.raises(ecsm.InvalidArgumentError, match="for this name"):
        client.import_key(f"{name}/mine", wrapped)
    with pytest.raises(ecsm.InvalidArgumentError, match="for this name"):
        ecsm.Client(start_server().target).import_key(name, wrapped)
    own = ecsm.WrappedKey(client.wrapping_key(f"{name}/mine").token, wrapped.ciphertext)
    with pytest.raises(ecsm.InvalidArgumentError, match="cannot be decrypted"):
        client.import_key(f"{name}/mine", own)


def test_a_key_on_another_curve_than_the_one_named_is_refused(client, name):
    wrapping = client.wrapping_key(name)
    for curve in ("P-384", "X25519"):
        with pytest.raises(ecsm.InvalidArgumentError, match="the key, which is on P-256"):
            client.import_key(name, wrapping.wrap(ecsm.PrivateKey.parse(KEY.to_pem(), curve=curve)))
    other = client.generate_key("P-384").public_key.to_pem()
    beside = ecsm.PrivateKey(type(KEY.proto)(pem=other + KEY.to_pem()))
    assert client.import_key(name, wrapping.wrap(beside)).public_key == PUBLIC


def test_what_is_damaged_is_refused(server, client, name):
    api, wrapping = Api(server.channel), client.wrapping_key(name)
    token, good = wrapping.token, wrapping.wrap(KEY).ciphertext

    def flipped(data, at):
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    def send(token, ciphertext, **more):
        wrapped = {"token": token, "ciphertext": ciphertext}
        return api.ImportKey(name=name, purpose=1, wrapped_key=wrapped, **more)

    not_a_key = ecsm.PrivateKey(type(KEY.proto)(pem=PUBLIC.to_pem()))
    for sent, cause in [
        ((b"", good), "token is not one"),
        ((flipped(token, 100), good), "token is not one"),
        ((token, b""), "must be 384 bytes"),
        ((token, good[:-1]), "must be 384 bytes"),
        ((token, flipped(good, 100)), "cannot be decrypted"),
        ((token, flipped(good, 400)), "cannot be decrypted"),
        ((token, good + os.urandom(70_000)), "64 KiB"),
        ((token, wrapping.wrap(not_a_key).ciphertext), "public key"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            send(*sent)
    with refused("INVALID_ARGUMENT", "send one"):
        send(token, good, private_key=KEY.proto)
    assert send(token, good).key.public_key == PUBLIC.proto
