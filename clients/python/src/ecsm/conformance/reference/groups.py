"""The affine group laws of SEC 1, section 2.2, and its encodings of points and scalars."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

from ecsm.conformance.reference.binary_field import BinaryField

Affine = tuple[int, int]
Point = Affine | None  # None is the point at infinity.


class Group(ABC):
    """A curve with a base point G of prime order n."""

    def __init__(self, field_size: int, cofactor: int, n: int, gx: int, gy: int) -> None:
        self.field_size = field_size
        self.cofactor = cofactor
        self.n = n
        self.g = (gx, gy)
        self.field_bytes = ((field_size - 1).bit_length() + 7) // 8
        self.scalar_bytes = (n.bit_length() + 7) // 8
        self.base = Multiples(self, self.g)

    @abstractmethod
    def add(self, p: Point, q: Point) -> Point: ...

    @abstractmethod
    def negate(self, p: Affine) -> Affine: ...

    @abstractmethod
    def lift(self, x: int) -> Affine | None:
        """Returns one of the curve's points with this x, if there is one."""

    @abstractmethod
    def y_bit(self, p: Affine) -> int:
        """Returns the bit that stands for y in a compressed point."""

    @abstractmethod
    def in_subgroup(self, p: Affine) -> bool:
        """Whether a point of the curve has order n."""

    @abstractmethod
    def small_order_points(self) -> list[Affine]: ...

    @abstractmethod
    def eigenvalue(self) -> int | None:
        """If the curve has a cheap endomorphism, returns the scalar that it multiplies by."""

    def mul(self, k: int, p: Point) -> Point:
        """Returns k * p for k >= 0 and a point of any order."""
        result = None
        for bit in f"{k:b}":
            result = self.add(result, result)
            if bit == "1":
                result = self.add(result, p)
        return result

    def points_from(self, x: int, step: int = 1) -> Iterator[Affine]:
        """Yields points of order n, walking from x."""
        lifted = (self.lift(candidate) for candidate in count(x, step))
        return (p for p in lifted if p is not None and self.in_subgroup(p))

    def field_to_bytes(self, x: int) -> bytes:
        return x.to_bytes(self.field_bytes, "big")

    def scalar_to_bytes(self, k: int) -> bytes:
        return k.to_bytes(self.scalar_bytes, "big")

    def encode(self, p: Affine) -> bytes:
        return b"\x04" + self.field_to_bytes(p[0]) + self.field_to_bytes(p[1])

    def compress(self, p: Affine) -> bytes:
        return bytes([2 + self.y_bit(p)]) + self.field_to_bytes(p[0])


class Multiples:
    """Multiplies one point of order n. Keeps its doublings, so that sparse scalars cost little."""

    def __init__(self, group: Group, point: Affine) -> None:
        self._group = group
        self._doublings = [point]
        self._known: dict[int, Affine] = {}

    def doubling(self, i: int) -> Affine:
        """Returns 2^i times the point."""
        while len(self._doublings) <= i:
            self._doublings.append(finite(self._group.add(*self._doublings[-1:] * 2)))
        return self._doublings[i]

    def __call__(self, k: int) -> Affine:
        """Returns k times the point; k is not a multiple of n."""
        n = self._group.n
        k %= n
        if k not in self._known:
            sum_ = None
            for i, sign in min((_naf(k + j * n) for j in (0, -1, 1, -2)), key=len):
                term = self.doubling(i)
                sum_ = self._group.add(sum_, term if sign > 0 else self._group.negate(term))
            self._known[k] = finite(sum_)
        return self._known[k]


def _naf(k: int) -> list[tuple[int, int]]:
    """Returns the positions and signs of the non-adjacent form's non-zero digits."""
    digits, position = [], 0
    while k:
        zeros = (k & -k).bit_length() - 1
        k >>= zeros
        position += zeros
        digits.append((position, 2 - k % 4))
        k -= 2 - k % 4
    return digits


def finite(p: Point) -> Affine:
    if p is None:
        raise ValueError("the point is at infinity")
    return p


def sqrt_mod(a: int, p: int) -> int | None:
    """Returns a square root modulo an odd prime, if there is one, by Cipolla's method."""
    a %= p
    if pow(a, p // 2, p) != 1:
        return None if a else 0
    t = next(t for t in count() if pow(t * t - a, p // 2, p) == p - 1)
    w = t * t - a
    u, v = 1, 0  # u + v * sqrt(w)
    for bit in f"{(p + 1) // 2:b}":
        u, v = (u * u + v * v * w) % p, 2 * u * v % p
        if bit == "1":
            u, v = (u * t + v * w) % p, (u + v * t) % p
    return u


class PrimeGroup(Group):
    """y^2 = x^3 + ax + b modulo p, of prime order."""

    def __init__(self, p: int, a: int, b: int, n: int, gx: int, gy: int) -> None:
        super().__init__(p, 1, n, gx, gy)
        self.p, self.a, self.b = p, a, b

    def add(self, p: Point, q: Point) -> Point:
        if p is None or q is None:
            return p or q
        (x1, y1), (x2, y2) = p, q
        if q == self.negate(p):
            return None
        if p == q:
            slope = (3 * x1 * x1 + self.a) * pow(2 * y1, -1, self.p) % self.p
        else:
            slope = (y2 - y1) * pow(x2 - x1, -1, self.p) % self.p
        x3 = (slope * slope - x1 - x2) % self.p
        return x3, (slope * (x1 - x3) - y1) % self.p

    def negate(self, p: Affine) -> Affine:
        return p[0], -p[1] % self.p

    def lift(self, x: int) -> Affine | None:
        y = sqrt_mod(x**3 + self.a * x + self.b, self.p)
        return None if y is None else (x, y)

    def y_bit(self, p: Affine) -> int:
        return p[1] & 1

    def in_subgroup(self, p: Affine) -> bool:
        return True

    def small_order_points(self) -> list[Affine]:
        return []

    def eigenvalue(self) -> int | None:
        # With a = 0, multiplying x by a cube root of 1 multiplies the point by one.
        root = None if self.a else sqrt_mod(-3, self.n)
        return None if root is None else (root - 1) * pow(2, -1, self.n) % self.n


class BinaryGroup(Group):
    """y^2 + xy = x^3 + ax^2 + b over GF(2^m), with cofactor 2 or 4."""

    def __init__(
        self, field: BinaryField, cofactor: int, a: int, b: int, n: int, gx: int, gy: int
    ) -> None:
        super().__init__(1 << field.m, cofactor, n, gx, gy)
        self.field, self.a, self.b = field, a, b

    def add(self, p: Point, q: Point) -> Point:
        if p is None or q is None:
            return p or q
        (x1, y1), (x2, y2), f = p, q, self.field
        if q == self.negate(p):
            return None
        slope = x1 ^ f.div(y1, x1) if p == q else f.div(y1 ^ y2, x1 ^ x2)
        x3 = f.square(slope) ^ slope ^ x1 ^ x2 ^ self.a
        return x3, f.mul(slope, x1 ^ x3) ^ x3 ^ y1

    def negate(self, p: Affine) -> Affine:
        return p[0], p[0] ^ p[1]

    def lift(self, x: int) -> Affine | None:
        f = self.field
        if x == 0:
            return 0, f.sqrt(self.b)
        z = f.solve(x ^ self.a ^ f.div(self.b, f.square(x)))
        return None if z is None else (x, f.mul(x, z))

    def y_bit(self, p: Affine) -> int:
        return self.field.div(p[1], p[0]) & 1 if p[0] else 0

    def _halve(self, p: Affine) -> Affine | None:
        """Returns a point whose double is p, if there is one: the doubling formulas, backwards."""
        (x, y), f = p, self.field
        slope = f.solve(x ^ self.a)
        if slope is None:
            return None
        half_x = f.sqrt(y ^ f.mul(x, slope ^ 1))
        return half_x, f.mul(half_x, slope ^ half_x)

    def in_subgroup(self, p: Affine) -> bool:
        # The group is cyclic, so the points of order n are the multiples of the cofactor.
        half = self._halve(p)
        return half is not None and (self.cofactor == 2 or self._halve(half) is not None)

    def small_order_points(self) -> list[Affine]:
        order_two = finite(self.lift(0))
        order_four = self._halve(order_two)
        return [order_two, *([order_four, self.negate(order_four)] if order_four else [])]

    def eigenvalue(self) -> int | None:
        # On a Koblitz curve, squaring both coordinates is a root of t^2 - mu*t + 2.
        root = sqrt_mod(-7, self.n) if self.b == 1 else None
        if root is None:
            return None
        mu = 1 if self.a else -1
        t = (mu + root) * pow(2, -1, self.n) % self.n
        return t if self.base(t)[0] == self.field.square(self.g[0]) else (mu - t) % self.n
