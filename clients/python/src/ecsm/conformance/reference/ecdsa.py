"""ECDSA as FIPS 186-5 has it, with the nonces of RFC 6979."""

import hmac
from typing import NamedTuple

from ecsm import der
from ecsm.conformance.reference.groups import Affine, Group
from ecsm.curves import Hash


class Signature(NamedTuple):
    r: int
    s: int
    recovery_id: int = 0

    def der(self) -> bytes:
        return der.element(der.SEQUENCE, der.integer(self.r), der.integer(self.s))

    def raw(self, group: Group) -> bytes:
        return group.scalar_to_bytes(self.r) + group.scalar_to_bytes(self.s)

    def negated(self, group: Group) -> "Signature":
        return Signature(self.r, group.n - self.s, self.recovery_id ^ 1)

    def low(self, group: Group) -> "Signature":
        return self.negated(group) if self.s > group.n // 2 else self


def leftmost_bits(group: Group, data: bytes) -> int:
    """Returns as many leading bits of `data` as the order has: RFC 6979's bits2int."""
    return int.from_bytes(data, "big") >> max(0, 8 * len(data) - group.n.bit_length())


def rfc6979_nonce(group: Group, d: int, digest: bytes, hash: Hash) -> int:
    """Section 3.2."""

    def mac(key: bytes, data: bytes) -> bytes:
        return hmac.digest(key, data, hash.name)

    seed = group.scalar_to_bytes(d) + group.scalar_to_bytes(leftmost_bits(group, digest) % group.n)
    v, key = b"\x01" * len(digest), bytes(len(digest))
    for separator in (b"\x00", b"\x01"):
        key = mac(key, v + separator + seed)
        v = mac(key, v)
    while True:
        t = b""
        while 8 * len(t) < group.n.bit_length():
            v = mac(key, v)
            t += v
        if 0 < (k := leftmost_bits(group, t)) < group.n:
            return k
        key = mac(key, v + b"\x00")
        v = mac(key, v)


def sign(group: Group, d: int, digest: bytes, k: int) -> Signature:
    point = group.base(k)
    wraps, r = divmod(point[0], group.n)
    s = (leftmost_bits(group, digest) + r * d) * pow(k, -1, group.n) % group.n
    return Signature(r, s, 2 * wraps + group.y_bit(point))


def nonce_of(group: Group, d: int, digest: bytes, signature: Signature) -> int:
    """Returns the only nonce with which key d could have made this signature."""
    e = leftmost_bits(group, digest)
    return (e + signature.r * d) * pow(signature.s, -1, group.n) % group.n


def verify(group: Group, q: Affine, digest: bytes, signature: Signature) -> bool:
    r, s, n = signature.r, signature.s, group.n
    if not (0 < r < n and 0 < s < n):
        return False
    u1, u2 = (value * pow(s, -1, n) % n for value in (leftmost_bits(group, digest), r))
    point = group.add(group.base(u1) if u1 else None, group.mul(u2, q))
    return point is not None and point[0] % n == r
