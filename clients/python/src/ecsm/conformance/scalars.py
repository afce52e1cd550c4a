"""Scalars that random tests never reach, by name."""

from collections.abc import Iterator

WIDTHS = range(3, 8)
LIMB_BITS = (28, 51, 52, 58, 64)


def near_the_ends(n: int) -> dict[str, int]:
    return {"1": 1, "2": 2, "3": 3, "n-1": n - 1, "n-2": n - 2, "(n-1)/2": n // 2}


def last_window_collisions(n: int) -> dict[str, int]:
    """Covers every left-to-right window of up to 7 bits, however it recodes.

    Its last step adds d*P to (k-d)*P. The two are equal when k = 2d modulo n, and no recoding has
    a digit beyond 2^7. Just below n the step before it meets the opposite point or infinity.
    """
    doubles = range(2, 2 ** (max(WIDTHS) + 1) + 1, 2)
    return {str(k): k for k in doubles} | {f"n-{k}": n - k for k in doubles}


def top_window_collisions(n: int) -> dict[str, int]:
    """Covers right-to-left windows and fixed-base tables, which add the top digit last.

    With the top digit d at bit i, the two points are equal when k = 2d * 2^i modulo n. For d to be
    the top digit of that k, it must be within a carry of n / 2^i.
    """
    found = {}
    for width in WIDTHS:
        for i in {bits // width * width for bits in (n.bit_length() - 1, n.bit_length())}:
            for d in range(max(1, (n >> i) - 1), (n >> i) + 3):
                k = (2 * d << i) % n
                found[k] = f"{2 * d}*2^{i}"
                found[n - k] = f"-{2 * d}*2^{i}"
    return {name: k for k, name in found.items()}


def limb_boundaries(n: int) -> dict[str, int]:
    """Runs of ones and zeros that end where limbs do, so that carries travel far or just stop."""
    top = n.bit_length() - 1
    found = {f"2^{top}": 1 << top, f"2^{top}-1": (1 << top) - 1}
    for limb in LIMB_BITS:
        for i in {limb, (top - 1) // limb * limb}:
            found |= {f"2^{i}": 1 << i, f"2^{i}-1": (1 << i) - 1, f"n-2^{i}": n - (1 << i)}
        found[f"alternate {limb}-bit limbs"] = sum(
            ((1 << limb) - 1) << i for i in range(0, top, 2 * limb)
        ) % (1 << top)
    return found


def extreme_digits(n: int) -> dict[str, int]:
    """The digit at which a signed recoding carries, in every one of the low windows."""
    return {
        f"{width}-bit windows of {digit}": sum(digit << i for i in range(0, 128, width))
        for width in WIDTHS
        for digit in (1 << width - 1, (1 << width - 1) + 1)
    }


def endomorphism_sums(n: int, eigenvalue: int) -> dict[str, int]:
    """Scalars a + b*lambda whose two halves are zero, equal or opposite, and powers that wrap."""
    found = {f"{a}{b:+}*lambda": a + b * eigenvalue for a in (0, 1, -1) for b in (1, -1, 2)}
    found |= {f"lambda^{i}": pow(eigenvalue, i, n) for i in (-2, -1, 5, 6)}
    # The halves are about as long as the root of n, and rounding decides their signs there.
    for bits in (n.bit_length() // 2 - 1, n.bit_length() // 2):
        found[f"(2^{bits}-1)(1+lambda)"] = ((1 << bits) - 1) * (1 + eigenvalue)
    return {name: k % n for name, k in found.items()}


def halving_edges(n: int) -> Iterator[tuple[str, int, int]]:
    """Yields a name, k and t. A method that halves t times sees the scalar k / 2^t as k."""
    bits = n.bit_length()
    for t in range(bits - max(WIDTHS), bits + 2):
        for name, k in (near_the_ends(n) | top_window_collisions(n)).items():
            yield f"({name})/2^{t}", k, t
    # A split between halving and doubling may be anywhere in the middle.
    for t in range(bits // 3, 3 * bits // 4):
        yield f"1/2^{t}", 1, t
