"""Signing and verification on the NIST curves and secp256k1."""

from collections.abc import Iterator
from random import Random

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from ecsm.conformance import scalars
from ecsm.conformance.case import (
    MORE_THAN_A_VECTOR,
    Case,
    Judge,
    answered,
    refused,
    signature_is,
    verdict_is,
)
from ecsm.conformance.reference import ecdsa
from ecsm.conformance.reference.ecdsa import Signature
from ecsm.conformance.reference.groups import Affine, Group, finite
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.conformance.signature_encodings import non_canonical_der
from ecsm.conformance.weierstrass_keys import bad_points, bad_scalars, private_key, public_key
from ecsm.curves import Curve, Hash
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1.types_pb2 import SIGNATURE_FORMAT_DER as DER
from ecsm.v1.types_pb2 import SIGNATURE_FORMAT_RAW as RAW


def _edge_digests(group: Group) -> dict[str, tuple[Hash, bytes]]:
    found = {
        "of zeros": (Hash.SHA256, bytes(32)),
        "of 224 ones": (Hash.SHA224, b"\xff" * 28),
        "of 512 ones": (Hash.SHA512, b"\xff" * 64),
        "of value 1": (Hash.SHA384, bytes(47) + b"\x01"),
    }
    if (spare := 512 - group.n.bit_length()) >= 0:
        for name, e in (("n-1", group.n - 1), ("n", group.n), ("n+1", group.n + 1)):
            found[f"that reads as {name}"] = (Hash.SHA512, (e << spare).to_bytes(64, "big"))
    return found


def hedged_signature(group: Group, d: int, digest: bytes, low_s: bool) -> Judge:
    """Expects a valid DER signature, with a nonce not seen before."""
    seen: set[int] = set()

    def judge(result: pb.Result) -> str | None:
        try:
            given = Signature(*decode_dss_signature(result.sign.signature))
        except ValueError:
            return "the signature is not DER"
        if not (0 < given.r < group.n and 0 < given.s < group.n):
            return "r or s is out of range"
        if given.r in seen:
            return "the server used this nonce before"
        seen.add(given.r)
        k = ecdsa.nonce_of(group, d, digest, given)
        if k == 0 or group.base(k)[0] % group.n != given.r:
            return "the signature is not valid"
        return "expected a low s" if low_s and given != given.low(group) else None

    return answered("sign", judge)


def sign_cases(curve: Curve, random: Random, hashes: list[Hash]) -> Iterator[Case]:
    group = GROUPS[curve]
    d, message = random.randrange(1, group.n), random.randbytes(40)
    key, default = private_key(curve, d), curve.default_hash
    low_by_default = curve is Curve.SECP256K1

    def expected(digest: bytes, hash: Hash = default, d: int = d) -> Signature:
        return ecdsa.sign(group, d, digest, ecdsa.rfc6979_nonce(group, d, digest, hash))

    def deterministic(name: str, hash: Hash, digest: bytes, d: int = d) -> Case:
        signature = expected(digest, hash, d)
        request = pb.SignRequest(
            private_key=private_key(curve, d),
            digest=digest,
            hash=hash.proto,
            format=RAW,
            deterministic=True,
            low_s=False,
            want_recovery_id=True,
        )
        return Case(name, request, signature_is(signature.raw(group), signature.recovery_id))

    digest = default.new(message).digest()
    for hash in hashes:
        signature = expected(hash.new(message).digest(), hash).low(group)
        request = pb.SignRequest(
            private_key=key,
            message=message,
            hash=hash.proto,
            format=DER,
            deterministic=True,
            low_s=True,
            want_recovery_id=True,
        )
        yield Case(f"{hash}, low s", request, signature_is(signature.der(), signature.recovery_id))
    for name, text in (("defaults", message), ("an empty message", b"")):
        signature = expected(default.new(text).digest())
        signature = signature.low(group) if low_by_default else signature
        request = pb.SignRequest(private_key=key, message=text, deterministic=True)
        yield Case(name, request, signature_is(signature.der()))
    for name, (hash, edge) in _edge_digests(group).items():
        yield deterministic(f"a digest {name}", hash, edge)
    for name, edge_d in (("1", 1), ("n-1", group.n - 1)):
        yield deterministic(f"key {name}", default, digest, edge_d)

    judge = hedged_signature(group, d, digest, low_by_default)
    yield Case("hedged, a message", pb.SignRequest(private_key=key, message=message), judge)
    yield Case("hedged, a digest", pb.SignRequest(private_key=key, digest=digest), judge)
    for i in range(MORE_THAN_A_VECTOR - 2):
        request = pb.SignRequest(private_key=key, digest=digest)
        yield Case(f"hedged #{i}", request, judge, lanes_only=True)

    for name, scalar in bad_scalars(group).items():
        request = pb.SignRequest(private_key=private_key(curve, scalar), message=message)
        yield Case(f"key {name}", request, refused("private_key"), spoiler=name == "0")
    for wrong in (b"", digest[:-1], digest + b"\0"):
        request = pb.SignRequest(private_key=key, digest=wrong)
        yield Case(f"a digest of {len(wrong)} bytes", request, refused("digest"))


class _Verifications:
    """Builds verifications backwards: it fixes the values under test and solves for the key."""

    def __init__(self, curve: Curve, random: Random) -> None:
        self.curve, self.group, self.random = curve, GROUPS[curve], random
        self.n = self.group.n
        self.message = random.randbytes(40)
        self.digest = curve.default_hash.new(self.message).digest()
        self.e = ecdsa.leftmost_bits(self.group, self.digest) % self.n
        # A short nonce is as good as any here, and cheap. Take an r with its top bit set, so that
        # DER needs a sign byte, where the order allows one.
        wanted = 1 << self.n.bit_length() - 1 if self.n.bit_length() % 8 == 0 else 0
        nonces = range(start := random.getrandbits(16) + 2, start + 16)
        self.k = max(nonces, key=lambda k: self.group.base(k)[0] % self.n & wanted)
        self.r = self.group.base(self.k)[0] % self.n

    def over(self, a: int, b: int) -> int:
        return a * pow(b, -1, self.n) % self.n

    def key_for(self, s: int) -> Affine:
        """Returns the key under which (r, s) is valid."""
        return self.group.base(self.over(s * self.k - self.e, self.r))

    def request(self, q: Affine | bytes, signature: Signature | bytes) -> pb.VerifyRequest:
        return pb.VerifyRequest(
            public_key=public_key(self.curve, q),
            digest=self.digest,
            signature=signature.der() if isinstance(signature, Signature) else signature,
        )

    def both_formats(self, name: str, q: Affine, rs: Signature, valid: bool) -> Iterator[Case]:
        yield Case(name, self.request(q, rs), verdict_is(valid))
        if max(rs.r, rs.s) < 256**self.group.scalar_bytes:
            raw = self.request(q, rs.raw(self.group))
            raw.format = RAW
            yield Case(f"{name}, raw", raw, verdict_is(valid))

    def ordinary(self, hashes: list[Hash]) -> Iterator[Case]:
        group, d = self.group, self.random.randrange(1, self.n)
        q = group.base(d)
        for hash in hashes:
            signature = ecdsa.sign(group, d, hash.new(self.message).digest(), self.k)
            for text, valid in ((self.message, True), (self.message + b"!", False)):
                request = self.request(q, signature)
                request.message, request.hash = text, hash.proto
                yield Case(
                    f"{hash}, {'same' if valid else 'other'} message", request, verdict_is(valid)
                )
        for name, (hash, digest) in _edge_digests(group).items():
            request = self.request(q, ecdsa.sign(group, d, digest, self.k))
            request.digest, request.hash = digest, hash.proto
            yield Case(f"a digest {name}", request, verdict_is(True))

        good = ecdsa.sign(group, d, self.digest, self.k)
        yield Case("a compressed key", self.request(group.compress(q), good), verdict_is(True))
        negated = self.request(group.compress(group.negate(q)), good)
        yield Case("the negated key", negated, verdict_is(False))
        for name, r, s in (
            ("r = 0", 0, good.s),
            ("s = 0", good.r, 0),
            ("r = s = 0", 0, 0),
            ("r = n", self.n, good.s),
            ("s = n", good.r, self.n),
            ("r = n-1", self.n - 1, good.s),
            ("r + n", good.r + self.n, good.s),
            ("s + n", good.r, good.s + self.n),
            ("n - r", self.n - good.r, good.s),
            ("r and s swapped", good.s, good.r),
        ):
            yield from self.both_formats(name, q, Signature(r, s), False)
        for name, bad in non_canonical_der(good, self.n).items():
            yield Case(f"DER with {name}", self.request(q, bad), verdict_is(False), True)
        raw = good.raw(group)
        yield Case("raw given as DER", self.request(q, raw), verdict_is(False))
        for name, bad in (
            ("empty", b""),
            ("short", raw[:-1]),
            ("long", raw + b"\0"),
            ("padded", b"\0" + raw[: len(raw) // 2] + b"\0" + raw[len(raw) // 2 :]),
            ("DER", good.der()),
        ):
            request = self.request(q, bad)
            request.format = RAW
            yield Case(f"raw that is {name}", request, verdict_is(False))
        for name, point in bad_points(group).items():
            yield Case(f"a key {name}", self.request(point, good), refused("public_key"))

    def edges_of_s(self) -> Iterator[Case]:
        n = self.n
        for name, s in (("1", 1), ("n-1", n - 1), ("(n-1)/2", n // 2), ("(n+1)/2", n // 2 + 1)):
            q, signature = self.key_for(s), Signature(self.r, s)
            yield from self.both_formats(f"s = {name}", q, signature, True)
            request = self.request(q, signature)
            request.require_low_s = True
            yield Case(f"s = {name}, low s required", request, verdict_is(s <= n // 2))
        yield from self.both_formats("s = n+1", self.key_for(1), Signature(self.r, n + 1), False)

    def edges_of_x(self) -> Iterator[Case]:
        group, n = self.group, self.n

        def claiming(name: str, point: Affine, r: int, valid: bool) -> Iterator[Case]:
            # With s = 3r, the key 3R - (e/r)G makes the verifier arrive at R.
            q = finite(group.add(group.mul(3, point), group.base(self.over(-self.e, r))))
            yield from self.both_formats(name, q, Signature(r, 3 * r % n), valid)

        tiny, below = next(group.points_from(1)), next(group.points_from(n - 1, -1))
        above, top = (
            next(group.points_from(n + 1)),
            next(group.points_from(group.field_size - 1, -1)),
        )
        yield from claiming("a tiny r", tiny, tiny[0], True)
        yield from claiming("x just below n", below, below[0], True)
        yield from claiming("x just above n", above, above[0] - n, True)
        yield from claiming("x just above n, r not reduced", above, above[0], False)
        yield from claiming("x at the top of the field", top, top[0] % n, True)
        wrapped = (tiny[0] + group.field_size) % n
        yield from claiming("r + n equals x only modulo the field", tiny, wrapped, False)

    def partial_points(self) -> Iterator[Case]:
        """Steers u1*G and u2*Q, where u1 = e/s and u2 = r/s."""
        group, e, r = self.group, self.e, self.r
        equal = Signature(r, self.over(2 * e, self.k))
        yield from self.both_formats("equal partial points", self.key_for(equal.s), equal, True)
        opposite = self.request(group.base(self.over(-e, r)), equal)
        yield Case("opposite partial points", opposite, verdict_is(False), spoiler=True)
        for name, u in (("1", 1), ("2", 2), ("n-1", self.n - 1), ("2^64", 1 << 64)):
            for which, s in (("u1", self.over(e, u)), ("u2", self.over(r, u))):
                request = self.request(self.key_for(s), Signature(r, s))
                yield Case(f"{which} = {name}", request, verdict_is(True))

        # Under the keys G and -G, an interleaved sum meets its own table entries on the way.
        for d in (1, -1, 2):
            for k in range(1, 9):
                request = self.request(group.base(d), ecdsa.sign(group, d, self.digest, k))
                yield Case(f"key {d}G, nonce {k}", request, verdict_is(True), True)

        # With a digest of zero u1 vanishes, and any u2 can be had under one key.
        chosen = scalars.last_window_collisions(self.n) | scalars.limb_boundaries(self.n)
        if eigenvalue := group.eigenvalue():
            chosen |= scalars.endomorphism_sums(self.n, eigenvalue)
        for name, u2 in chosen.items():
            if r := group.base(u2)[0] % self.n:
                request = self.request(group.g, Signature(r, self.over(r, u2)))
                request.digest = bytes(len(self.digest))
                yield Case(f"u1 = 0, u2 = {name}", request, verdict_is(True), True)


def verify_cases(curve: Curve, random: Random, hashes: list[Hash]) -> Iterator[Case]:
    verifications = _Verifications(curve, random)
    yield from verifications.ordinary(hashes)
    yield from verifications.edges_of_s()
    yield from verifications.edges_of_x()
    yield from verifications.partial_points()
