"""Key generation and ECDH on the NIST curves and secp256k1, and keys that must be refused."""

from collections.abc import Iterator
from itertools import count
from random import Random

from ecsm.conformance import scalars
from ecsm.conformance.case import MORE_THAN_A_VECTOR, Case, fresh_pair, refused, secret_is
from ecsm.conformance.reference.groups import Affine, BinaryGroup, Group, Multiples, finite
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.curves import Curve
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1.types_pb2 import PrivateKey, PublicKey


def private_key(curve: Curve, d: int | bytes) -> PrivateKey:
    scalar = d if isinstance(d, bytes) else GROUPS[curve].scalar_to_bytes(d)
    return PrivateKey(curve=curve.proto, scalar=scalar)


def public_key(curve: Curve, q: Affine | bytes) -> PublicKey:
    point = q if isinstance(q, bytes) else GROUPS[curve].encode(q)
    return PublicKey(curve=curve.proto, point=point)


def bad_scalars(group: Group) -> dict[str, bytes]:
    one = group.scalar_to_bytes(1)
    return {
        "0": group.scalar_to_bytes(0),
        "n": group.scalar_to_bytes(group.n),
        "n+1": group.scalar_to_bytes(group.n + 1),
        "all ones": b"\xff" * group.scalar_bytes,
        "empty": b"",
        "a byte short": one[1:],
        "a byte long": b"\0" + one,
    }


def bad_points(group: Group) -> dict[str, bytes]:
    (x, y), good = group.g, group.encode(group.g)
    twist_x = next(x for x in count(2) if group.lift(x) is None)
    found = {
        "off the curve": group.encode((x, y ^ 1)),
        "with x and y swapped": group.encode((y, x)),
        "at infinity": b"\0",
        "of zeros": group.encode((0, 0)),
        "of ones": b"\x04" + b"\xff" * 2 * group.field_bytes,
        "on the twist, compressed": b"\x02" + group.field_to_bytes(twist_x),
        "on the twist": group.encode((twist_x, y)),
        "that is empty": b"",
        "without its prefix": good[1:],
        "a byte short": good[:-1],
        "a byte long": good + b"\0",
        "with prefix 02 and both coordinates": b"\x02" + good[1:],
        "with prefix 04 and one coordinate": good[: 1 + group.field_bytes],
        "with prefix 05": b"\x05" + good[1:],
        "in hybrid form": bytes([6 + group.y_bit(group.g)]) + good[1:],
    }
    # These are good points to a parser that reduces or masks a coordinate.
    small = next(group.points_from(1))
    if (wrapped := small[0] + group.field_size) < 256**group.field_bytes:
        found["with x outside the field"] = group.encode((wrapped, small[1]))
        found["with x outside the field, compressed"] = b"\x02" + group.field_to_bytes(wrapped)
    if y + group.field_size < 256**group.field_bytes:
        found["with y outside the field"] = group.encode((x, y + group.field_size))
    for i, t in enumerate(group.small_order_points()):
        for name, p in (("of small order", t), ("of mixed order", finite(group.add(group.g, t)))):
            found[f"{name} #{i}"] = group.encode(p)
            found[f"{name} #{i}, compressed"] = group.compress(p)
    return found


def generate_key_cases(curve: Curve) -> Iterator[Case]:
    group = GROUPS[curve]

    def public_key_of(scalar: bytes) -> bytes | None:
        d = int.from_bytes(scalar, "big")
        in_range = len(scalar) == group.scalar_bytes and 0 < d < group.n
        return group.encode(group.base(d)) if in_range else None

    judge = fresh_pair(curve.proto, public_key_of)
    for i in range(MORE_THAN_A_VECTOR):
        yield Case(f"key #{i}", pb.GenerateKeyRequest(curve=curve.proto), judge, lanes_only=i > 1)


def ecdh_cases(curve: Curve, random: Random) -> Iterator[Case]:
    group = GROUPS[curve]
    n = group.n
    peer_d = random.randrange(1, n)
    peer = group.base(peer_d)
    times_peer = Multiples(group, peer)

    def request(d: int | bytes, q: Affine | bytes, cofactor: bool = False) -> pb.EcdhRequest:
        return pb.EcdhRequest(
            private_key=private_key(curve, d),
            peer_public_key=public_key(curve, q),
            cofactor=cofactor,
        )

    def case(
        name: str, asked: pb.EcdhRequest, product: Affine, *, batch_only: bool = False
    ) -> Case:
        return Case(name, asked, secret_is(group.field_to_bytes(product[0])), batch_only)

    for i in range(3):
        d = random.randrange(1, n)
        yield case(f"random scalar #{i}", request(d, peer), times_peer(d))
    yield case("with the cofactor", request(d, peer, True), times_peer(d * group.cofactor))
    for q in (peer, group.negate(peer)):
        yield case(
            f"compressed, bit {group.y_bit(q)}", request(d, group.compress(q)), times_peer(d)
        )
    yield case("the base point", request(peer_d, group.g), peer)

    for name, k in scalars.near_the_ends(n).items():
        yield case(f"scalar {name}", request(k, peer), times_peer(k))
        with_cofactor = times_peer(k * group.cofactor)
        yield case(f"scalar {name}, with the cofactor", request(k, peer, True), with_cofactor)
    for family in (
        scalars.last_window_collisions,
        scalars.top_window_collisions,
        scalars.limb_boundaries,
        scalars.extreme_digits,
    ):
        for name, k in family(n).items():
            yield case(f"scalar {name}", request(k, peer), times_peer(k), batch_only=True)
    if eigenvalue := group.eigenvalue():
        for name, k in scalars.endomorphism_sums(n, eigenvalue).items():
            yield case(f"scalar {name}", request(k, peer), times_peer(k), batch_only=True)
    elif isinstance(group, BinaryGroup):
        for name, k, t in scalars.halving_edges(n):
            asked = request(k * pow(2, -t, n) % n, times_peer.doubling(t))
            yield case(f"scalar {name}", asked, times_peer(k), batch_only=True)

    # Coordinates of nearly all zeros or all ones stress the field's carries. As results, they
    # also have leading zero bytes to keep.
    starts = {"0": (0, 1), "the top of the field": (group.field_size - 1, -1)}
    for limb in scalars.LIMB_BITS:
        bits = (group.field_size.bit_length() - 2) // limb * limb
        starts[f"2^{bits}"] = ((1 << bits) - 1, -1)
    for name, start in starts.items():
        q = next(group.points_from(*start))
        yield case(f"x near {name}, negated", request(n - 1, group.compress(q)), q)
        yield case(f"x near {name}, times 45", request(45, q), finite(group.mul(45, q)))

    for name, scalar in bad_scalars(group).items():
        yield Case(f"scalar {name}", request(scalar, peer), refused("private_key"))
    for name, point in bad_points(group).items():
        judge = refused("peer_public_key")
        yield Case(f"a point {name}", request(d, point), judge, spoiler=name == "off the curve")
        yield Case(f"a point {name}, with the cofactor", request(d, point, True), judge, True)
