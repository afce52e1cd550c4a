"""secp256k1 against libsecp256k1, and the 25519 curves against libsodium, under every strategy."""

import os

import nacl.bindings
import nacl.signing
import pytest

from ecsm import Curve, PublicKey, Schedule

COUNT = 20  # More than two vectors of lanes.


def schedules(offered, curve, operation):
    return [Schedule(strategy=strategy) for strategy in offered(curve)[operation]]


def messages():
    return [os.urandom(size) for size in range(COUNT)]


def test_secp256k1_agrees_with_libsecp256k1(client, offered):
    coincurve = pytest.importorskip("coincurve", reason="coincurve has no wheel for this Python")
    curve = Curve.SECP256K1
    for schedule in schedules(offered, curve, "generate_key"):
        pairs = list(client.generate_keys(curve, COUNT, schedule=schedule))
        for private_key, public_key in pairs:
            theirs = coincurve.PrivateKey(private_key.scalar)
            assert theirs.public_key.format(compressed=False) == public_key.point

    texts = messages()
    for schedule in schedules(offered, curve, "sign"):
        options = {"format": "raw", "want_recovery_id": True, "schedule": schedule}
        signed = client.sign_many(private_key, texts, deterministic=True, **options)
        assert [s + bytes([s.recovery_id]) for s in signed] == list(
            map(theirs.sign_recoverable, texts)
        )
        # libsecp256k1 accepts only a low s, which must be the default.
        for text, signature in zip(
            texts, client.sign_many(private_key, texts, schedule=schedule), strict=True
        ):
            assert theirs.public_key.verify(bytes(signature), text)
        for text, s in zip(texts, client.sign_many(private_key, texts, **options), strict=True):
            recovered = coincurve.PublicKey.from_signature_and_message(
                s + bytes([s.recovery_id]), text
            )
            assert recovered == theirs.public_key

    for schedule in schedules(offered, curve, "verify"):
        items = [
            (public_key, text + extra, theirs.sign(text)) for text in texts for extra in (b"", b"!")
        ]
        assert [v.valid for v in client.verify_many(items, schedule=schedule)] == [
            True,
            False,
        ] * COUNT

    peers = [pair.public_key for pair in pairs]
    expected = [
        coincurve.PublicKey(p.point).multiply(private_key.scalar).format()[1:] for p in peers
    ]
    for schedule in schedules(offered, curve, "ecdh"):
        assert list(client.ecdh_many(private_key, peers, schedule=schedule)) == expected


def test_ed25519_agrees_with_libsodium(client, offered):
    curve = Curve.ED25519
    for schedule in schedules(offered, curve, "generate_key"):
        for private_key, public_key in client.generate_keys(curve, COUNT, schedule=schedule):
            theirs = nacl.signing.SigningKey(private_key.scalar)
            assert bytes(theirs.verify_key) == public_key.point

    signed = {text: theirs.sign(text).signature for text in messages()}
    for schedule in schedules(offered, curve, "sign"):
        assert list(client.sign_many(private_key, signed, schedule=schedule)) == list(
            signed.values()
        )
    for schedule in schedules(offered, curve, "verify"):
        items = [
            (public_key, text + extra, signed[text]) for text in signed for extra in (b"", b"!")
        ]
        assert [v.valid for v in client.verify_many(items, schedule=schedule)] == [
            True,
            False,
        ] * COUNT


def test_x25519_agrees_with_libsodium(client, offered):
    curve = Curve.X25519
    for schedule in schedules(offered, curve, "generate_key"):
        for private_key, public_key in client.generate_keys(curve, COUNT, schedule=schedule):
            assert nacl.bindings.crypto_scalarmult_base(private_key.scalar) == public_key.point

    peers = [PublicKey.from_point(curve, os.urandom(32)) for _ in range(COUNT)]
    expected = [nacl.bindings.crypto_scalarmult(private_key.scalar, peer.point) for peer in peers]
    for schedule in schedules(offered, curve, "ecdh"):
        assert list(client.ecdh_many(private_key, peers, schedule=schedule)) == expected
