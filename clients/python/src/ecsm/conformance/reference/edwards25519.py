"""The curve of RFC 8032 in affine coordinates, to build inputs that no honest signer makes."""

import hashlib
from functools import cache
from itertools import count

from ecsm.conformance.reference.groups import Affine, finite, sqrt_mod

P = 2**255 - 19
L = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
IDENTITY = (0, 1)


def add(p: Affine, q: Affine) -> Affine:
    (x1, y1), (x2, y2) = p, q
    t = D * x1 * x2 * y1 * y2
    return (
        (x1 * y2 + x2 * y1) * pow(1 + t, -1, P) % P,
        (y1 * y2 + x1 * x2) * pow(1 - t, -1, P) % P,
    )


def mul(k: int, p: Affine) -> Affine:
    result = IDENTITY
    for bit in f"{k:b}":
        result = add(result, result)
        if bit == "1":
            result = add(result, p)
    return result


def lift(y: int) -> Affine | None:
    """Returns the point with this y and an even x, if there is one."""
    x = sqrt_mod((y * y - 1) * pow(D * y * y + 1, -1, P), P)
    return None if x is None else (P - x if x & 1 else x, y)


BASE = finite(lift(4 * pow(5, -1, P) % P))


@cache
def torsion() -> list[Affine]:
    """Returns 0T to 7T for a point T of order 8."""
    candidates = (mul(L, p) for y in count(2) if (p := lift(y)))
    t = next(p for p in candidates if mul(4, p) != IDENTITY)
    return [mul(i, t) for i in range(8)]


def little_endian(value: int) -> bytes:
    return value.to_bytes(32, "little")


def encode(p: Affine) -> bytes:
    return little_endian(p[1] | (p[0] & 1) << 255)


def challenge(r: bytes, public_key: bytes, message: bytes) -> int:
    return int.from_bytes(hashlib.sha512(r + public_key + message).digest(), "little") % L
