"""GF(2^m) in a polynomial basis. Bit i of an integer is the coefficient of z^i."""


class BinaryField:
    def __init__(self, m: int, *lower_exponents: int) -> None:
        self.m = m
        self._lower_exponents = lower_exponents
        self._modulus = sum(1 << exponent for exponent in (m, *lower_exponents))

    def _reduce(self, a: int) -> int:
        while high := a >> self.m:
            a ^= high << self.m
            for exponent in self._lower_exponents:
                a ^= high << exponent
        return a

    def mul(self, a: int, b: int) -> int:
        multiples = [0]
        for bit in range(4):
            multiples += [multiple ^ (a << bit) for multiple in multiples]
        product = 0
        for byte in b.to_bytes((self.m + 7) // 8, "big"):
            product = product << 8 ^ multiples[byte >> 4] << 4 ^ multiples[byte & 15]
        return self._reduce(product)

    def square(self, a: int) -> int:
        # Reading the bits as base-4 digits puts a zero between each two.
        return self._reduce(int(f"{a:b}", 4))

    def div(self, a: int, b: int) -> int:
        """Returns a / b, by the extended Euclidean algorithm."""
        if b == 0:
            raise ZeroDivisionError
        u, v, g, h = b, self._modulus, a, 0
        while u != 1:
            shift = u.bit_length() - v.bit_length()
            if shift < 0:
                u, v, g, h, shift = v, u, h, g, -shift
            u ^= v << shift
            g ^= h << shift
        return self._reduce(g)

    def sqrt(self, a: int) -> int:
        for _ in range(self.m - 1):
            a = self.square(a)
        return a

    def solve(self, c: int) -> int | None:
        """Returns a z with z^2 + z = c, if there is one. It is the half-trace, as m is odd."""
        z = c
        for _ in range(self.m // 2):
            z = self.square(self.square(z)) ^ c
        return z if self.square(z) ^ z == c else None
