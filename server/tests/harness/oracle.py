"""`cryptography` as the tests' independent implementation."""

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from ecsm import Curve

PRIME_CURVES = {
    Curve.P192: ec.SECP192R1(),
    Curve.P224: ec.SECP224R1(),
    Curve.P256: ec.SECP256R1(),
    Curve.P384: ec.SECP384R1(),
    Curve.P521: ec.SECP521R1(),
    Curve.SECP256K1: ec.SECP256K1(),
}


def hash_algorithm(hash):
    return getattr(hashes, hash.name)()


def local_key(private_key):
    """Returns an ecsm.PrivateKey on a prime curve as a `cryptography` key."""
    d = int.from_bytes(private_key.scalar, "big")
    return ec.derive_private_key(d, PRIME_CURVES[private_key.curve])
