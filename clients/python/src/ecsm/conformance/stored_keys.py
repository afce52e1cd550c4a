"""Checks keys that the server holds. Every key made here is deleted again.

Importing is also the only way to choose the scalar of a fixed-base multiplication.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ecsm.client import Client
from ecsm.conformance import curve25519_cases, scalars
from ecsm.conformance.reference import ecdsa
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.conformance.runner import Cell, Mismatch
from ecsm.curves import Curve
from ecsm.errors import (
    EcsmError,
    NotFoundError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
)
from ecsm.keys import PrivateKey, PublicKey
from ecsm.results import Purpose, StoredKey

PREFIX = "ecsm-conformance/"


def _remove(client: Client, name: str) -> None:
    for step in (client.disable_key, client.delete_key):
        with suppress(NotFoundError):
            step(name)


@contextmanager
def _imported(client: Client, key: PrivateKey, purpose: Purpose) -> Iterator[StoredKey]:
    name = PREFIX + secrets.token_hex(12)
    # Removing a key that is not there shows, before there is one, that removal is permitted.
    _remove(client, name)
    try:
        yield client.import_key(name, key, purpose=purpose)
    finally:
        _remove(client, name)
        with suppress(EcsmError):  # Without the permission, the server purges it in its own time.
            client.purge_key(name)


def _pairs(curve: Curve, random: Random) -> dict[str, tuple[bytes, bytes | None]]:
    if not curve.is_weierstrass:
        seeds = {"random": random.randbytes(32), "of zeros": bytes(32), "of ones": b"\xff" * 32}
        return {name: (s, curve25519_cases.public_key_of(curve, s)) for name, s in seeds.items()}
    group = GROUPS[curve]
    chosen = {"random": random.randrange(1, group.n)}
    chosen |= scalars.near_the_ends(group.n) | scalars.top_window_collisions(group.n)
    return {
        name: (group.scalar_to_bytes(d), group.encode(group.base(d))) for name, d in chosen.items()
    }


def _deterministic_signature(curve: Curve, scalar: bytes, message: bytes) -> bytes:
    if curve is Curve.ED25519:
        return Ed25519PrivateKey.from_private_bytes(scalar).sign(message)
    group, d, hash = GROUPS[curve], int.from_bytes(scalar, "big"), curve.default_hash
    digest = hash.new(message).digest()
    signature = ecdsa.sign(group, d, digest, ecdsa.rfc6979_nonce(group, d, digest, hash))
    return (signature.low(group) if curve is Curve.SECP256K1 else signature).der()


def _comparisons(
    client: Client, curve: Curve, random: Random
) -> Iterator[tuple[str, object, object]]:
    """Yields a name, what the server gave and what it should have."""
    pairs = _pairs(curve, random)
    for name, (scalar, point) in pairs.items():
        purpose: Purpose = "ecdh" if curve is Curve.X25519 else "sign"
        with _imported(client, PrivateKey.from_scalar(curve, scalar), purpose) as key:
            yield f"the public key of scalar {name} ({scalar.hex()})", key.public_key.point, point

    scalar, point = pairs["random"]
    private_key, message = PrivateKey.from_scalar(curve, scalar), random.randbytes(40)
    if curve is not Curve.X25519:
        expected = _deterministic_signature(curve, scalar, message)
        with _imported(client, private_key, "sign") as key:
            yield "a signature", bytes(client.sign(key.name, message, deterministic=True)), expected
            yield "a good signature", client.verify(key.name, message, expected).valid, True
            yield "another message", client.verify(key.name, message + b"!", expected).valid, False
    if curve is not Curve.ED25519:
        assert point is not None
        # Against the base point, the secret is the x of the key's own public half.
        if curve.is_weierstrass:
            group = GROUPS[curve]
            base, secret = group.encode(group.g), point[1 : 1 + group.field_bytes]
        else:
            base, secret = b"\x09" + bytes(31), point
        with _imported(client, private_key, "ecdh") as key:
            yield (
                "a secret",
                bytes(client.ecdh(key.name, PublicKey.from_point(curve, base))),
                secret,
            )


def run_stored_keys(client: Client, curve: Curve, seed: int) -> Cell:
    cell, started = Cell(curve, "stored_keys", "auto", "unary"), time.monotonic()
    try:
        for name, given, expected in _comparisons(client, curve, Random(f"{seed} {curve} stored")):
            cell.checks += 1
            if given != expected:
                shown = [v.hex() if isinstance(v, bytes) else v for v in (expected, given)]
                cell.mismatches.append(Mismatch(name, "expected {}, got {}".format(*shown)))
    except PermissionDeniedError as error:
        cell.skipped = error.message
    except (UnavailableError, UnauthenticatedError):
        raise
    except EcsmError as error:
        cell.mismatches.append(Mismatch("a stored key", f"{error.code.name}: {error}"))
    cell.seconds = time.monotonic() - started
    return cell
