"""Ed25519 and X25519, against `cryptography` and with inputs that only the rules decide.

Ed25519 is verified without the cofactor, by comparing the encoding of R, and S must be below L.
A public key that is not canonical or has small order is refused.
"""

from collections.abc import Iterator
from itertools import count
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from ecsm.conformance.case import Case, fresh_pair, refused, secret_is, signature_is, verdict_is
from ecsm.conformance.reference import edwards25519 as ed
from ecsm.conformance.reference.edwards25519 import L, P, little_endian
from ecsm.conformance.scalars import LIMB_BITS
from ecsm.conformance.weierstrass_keys import private_key, public_key
from ecsm.curves import Curve
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1.types_pb2 import HASH_SHA512, SIGNATURE_FORMAT_DER

_TOP_BIT = 1 << 255
_WRONG_LENGTHS = (0, 31, 33, 64)


def public_key_of(curve: Curve, scalar: bytes) -> bytes | None:
    if len(scalar) != 32:
        return None
    kind = Ed25519PrivateKey if curve is Curve.ED25519 else X25519PrivateKey
    return kind.from_private_bytes(scalar).public_key().public_bytes_raw()


def generate_key_cases(curve: Curve) -> Iterator[Case]:
    judge = fresh_pair(curve.proto, lambda scalar: public_key_of(curve, scalar))
    for i in range(20):
        yield Case(f"key #{i}", pb.GenerateKeyRequest(curve=curve.proto), judge)


def sign_cases(random: Random) -> Iterator[Case]:
    def request(seed: bytes, message: bytes) -> pb.SignRequest:
        return pb.SignRequest(private_key=private_key(Curve.ED25519, seed), message=message)

    # The lengths put each of the two hashes on either side of SHA-512's padding boundaries.
    inputs = [(random.randbytes(32), size) for size in (0, 1, 47, 48, 63, 64, 79, 80, 96, 1023)]
    for seed, size in [*inputs, (bytes(32), 5), (b"\xff" * 32, 6)]:
        message = random.randbytes(size)
        expected = Ed25519PrivateKey.from_private_bytes(seed).sign(message)
        yield Case(f"a message of {size} bytes", request(seed, message), signature_is(expected))
    for size in _WRONG_LENGTHS:
        judge = refused("private_key")
        yield Case(f"a seed of {size} bytes", request(bytes(size), b""), judge, spoiler=size == 31)
    for field, value in _ECDSA_ONLY.items():
        misused = request(random.randbytes(32), b"")
        setattr(misused, field, value)
        yield Case(f"with a {field}", misused, refused(field))


_ECDSA_ONLY = {"digest": bytes(64), "hash": HASH_SHA512, "format": SIGNATURE_FORMAT_DER}


def _bad_edwards_keys() -> dict[str, bytes]:
    found = {f"of small order #{i}": ed.encode(t) for i, t in enumerate(ed.torsion())}
    for y in (1, P - 1):
        found[f"with x = -0 and y = {y:x}"] = little_endian(y | _TOP_BIT)
    for y in range(19):
        found[f"with y = p+{y}"] = little_endian(P + y)
    found["off the curve"] = little_endian(next(y for y in count(2) if ed.lift(y) is None))
    return found | {f"of {size} bytes": b"\x09" * size for size in _WRONG_LENGTHS}


def verify_cases(random: Random) -> Iterator[Case]:
    def request(key: bytes, message: bytes, signature: bytes) -> pb.VerifyRequest:
        return pb.VerifyRequest(
            public_key=public_key(Curve.ED25519, key), message=message, signature=signature
        )

    for size in (0, 1, 47, 48, 64, 1023):
        signer, message = (
            Ed25519PrivateKey.from_private_bytes(random.randbytes(32)),
            random.randbytes(size),
        )
        key, good = signer.public_key().public_bytes_raw(), signer.sign(message)
        yield Case(f"a message of {size} bytes", request(key, message, good), verdict_is(True))
        yield Case(
            f"{size} bytes and one more", request(key, message + b"!", good), verdict_is(False)
        )

    r, s = good[:32], int.from_bytes(good[32:], "little")
    bad_signatures = {
        "S + L": r + little_endian(s + L),
        "S + 8L": r + little_endian(s + 8 * L),
        "S with its top bit set": r + little_endian(s | _TOP_BIT),
        "S = 0": r + bytes(32),
        "S = L-1": r + little_endian(L - 1),
        "S = L": r + little_endian(L),
        "R negated": r[:31] + bytes([r[31] ^ 0x80]) + good[32:],
        "R off the curve": _bad_edwards_keys()["off the curve"] + good[32:],
        "empty": b"",
        "a byte short": good[:-1],
        "a byte long": good + b"\0",
    }
    for name, bad in bad_signatures.items():
        spoiler = name == "R off the curve"
        yield Case(name, request(key, message, bad), verdict_is(False), spoiler=spoiler)
    for name, bad in _bad_edwards_keys().items():
        yield Case(f"a key {name}", request(bad, message, good), refused("public_key"))
    for field, value in _ECDSA_ONLY.items():
        misused = request(key, message, good)
        setattr(misused, field, value)
        yield Case(f"with a {field}", misused, refused(field))

    # Signatures with S = k + h*a, which a verifier that multiplies by 8 would all accept. Under
    # the key aB + iT, with R = kB + jT, ours accepts exactly those with j + h*i = 0 modulo 8.
    a, k = random.randrange(1, L), random.randrange(1, L)
    a_point, k_point, torsion = ed.mul(a, ed.BASE), ed.mul(k, ed.BASE), ed.torsion()

    def forged(key: bytes, r: bytes, k: int, message: bytes) -> pb.VerifyRequest:
        return request(key, message, r + little_endian((k + ed.challenge(r, key, message) * a) % L))

    for i in range(8):
        key = ed.encode(ed.add(a_point, torsion[i]))
        for j in range(8):
            r = ed.encode(ed.add(k_point, torsion[j]))
            verdicts = {
                (j + ed.challenge(r, key, text) * i) % 8 == 0: text
                for text in (bytes([byte]) for byte in range(32))
            }
            for valid, text in verdicts.items():
                name = f"key + {i}T, R + {j}T, {'cancelling' if valid else 'not cancelling'}"
                yield Case(name, forged(key, r, k, text), verdict_is(valid))
    key = ed.encode(a_point)
    for name, y, valid in (
        ("1", 1, True),
        ("p+1", P + 1, False),
        ("1, x = -0", 1 | _TOP_BIT, False),
    ):
        identity = forged(key, little_endian(y), 0, message)
        yield Case(f"R the identity with y = {name}", identity, verdict_is(valid))


def ecdh_cases(random: Random) -> Iterator[Case]:
    def request(scalar: bytes, u: bytes) -> pb.EcdhRequest:
        return pb.EcdhRequest(
            private_key=private_key(Curve.X25519, scalar),
            peer_public_key=public_key(Curve.X25519, u),
        )

    def case(name: str, scalar: bytes, u: bytes) -> Case:
        peer = X25519PublicKey.from_public_bytes(u)
        secret = X25519PrivateKey.from_private_bytes(scalar).exchange(peer)
        return Case(name, request(scalar, u), secret_is(secret))

    # RFC 7748 takes any 32 bytes, so half of these are on the twist and half have bit 255 set.
    for i in range(24):
        yield case(f"random #{i}", random.randbytes(32), random.randbytes(32))
    scalar, peer = random.randbytes(32), random.randbytes(32)
    edges = {
        "2": 2,
        "9": 9,
        "p-2": P - 2,
        "p+2": P + 2,
        "2^255-1": _TOP_BIT - 1,
        "2^256-1": 2**256 - 1,
    }
    for limb in LIMB_BITS:
        for i in range(limb, 255, limb):
            edges |= {f"2^{i}": 1 << i, f"2^{i}-1": (1 << i) - 1}
    for name, value in edges.items():
        yield case(f"u = {name}", scalar, little_endian(value))
        yield case(f"scalar {name}", little_endian(value), peer)
    # Clamping leaves multiples of 8 in [2^254, 2^255); these are the nearest to multiples of L.
    for multiple in range(4, 8):
        for step in (0, 8):
            near = little_endian(multiple * L // 8 * 8 + step)
            yield case(f"scalar near {multiple}L, +{step}", near, little_endian(9))
    yield case("scalar of zeros", bytes(32), peer)

    # u = (1+y)/(1-y) maps the Edwards torsion over; -1 has order 4 on the twist.
    small = {(1 + y) * pow(1 - y, -1, P) % P for _, y in ed.torsion()[1:]} | {P - 1, P, P + 1}
    for u in sorted(small | {u | _TOP_BIT for u in small}):
        asked = request(scalar, little_endian(u))
        yield Case(f"u = {u:x}, of small order", asked, refused("peer_public_key"), spoiler=u == 1)
    for size in _WRONG_LENGTHS:
        wrong = b"\x09" * size
        yield Case(f"a scalar of {size} bytes", request(wrong, peer), refused("private_key"))
        yield Case(f"a peer of {size} bytes", request(scalar, wrong), refused("peer_public_key"))
