"""Ways to write a good ECDSA signature badly. A verifier must accept none."""

from ecsm.conformance.reference.ecdsa import Signature
from ecsm.der import INTEGER, SEQUENCE, element, integer


def _content(value: int) -> bytes:
    return value.to_bytes(max(value, ~value).bit_length() // 8 + 1, "big", signed=True)


def _bad_elements(tag: int, content: bytes) -> dict[str, bytes]:
    """Every departure from DER in an element's tag or length."""
    good = element(tag, content)
    size = len(content)
    header = good[: len(good) - size]
    found = {
        f"a {width}-byte length": bytes([tag, 0x80 | width]) + size.to_bytes(width, "big") + content
        for width in (1, 2, 4, 8, 9)
    } | {
        "an indefinite length": bytes([tag, 0x80]) + content + b"\0\0",
        "a length that wraps 32 bits": bytes([tag, 0x85, 1]) + size.to_bytes(4, "big") + content,
        "a length that wraps 64 bits": bytes([tag, 0x89, 1]) + size.to_bytes(8, "big") + content,
        "the reserved length": bytes([tag, 0xFF]) + content,
        "a length one too long": header[:-1] + bytes([size + 1]) + content,
        "a length one too short": header[:-1] + bytes([size - 1]) + content,
        "no content": bytes([tag, 0]),
        "no length": bytes([tag]),
        "the next tag": element(tag + 1, content),
        "the constructed bit flipped": element(tag ^ 0x20, content),
        "a context tag": element(tag | 0x80, content),
        "a high-form tag": bytes([tag | 0x1F, tag & 0x1F]) + good[1:],
    }
    return {name: bad for name, bad in found.items() if bad != good}


def _bad_integers(value: int, n: int) -> dict[str, bytes]:
    content = _content(value)
    found = _bad_elements(INTEGER, content) | {
        "a needless zero": element(INTEGER, b"\0", content),
        "a leading ff": element(INTEGER, b"\xff", content),
        "n taken off": element(INTEGER, _content(value - n)),
        "a bit far above the order": integer(value + (1 << 640)),
    }
    if content[0] == 0:
        found["no sign byte"] = element(INTEGER, content[1:])
    return found


def non_canonical_der(signature: Signature, n: int) -> dict[str, bytes]:
    r, s, good = integer(signature.r), integer(signature.s), signature.der()
    found = {
        "nothing": b"",
        "the last byte missing": good[:-1],
        "a byte after the sequence": good + b"\0",
        "a byte before the sequence": b"\0" + good,
        "a byte after s": element(SEQUENCE, r, s, b"\0"),
        "a third integer": element(SEQUENCE, r, s, integer(1)),
        "no s": element(SEQUENCE, r),
        "no sequence": r + s,
        "a nested sequence": element(SEQUENCE, good),
    }
    for name, bad in _bad_elements(SEQUENCE, r + s).items():
        found[f"{name} in the sequence"] = bad
    for name, bad in _bad_integers(signature.r, n).items():
        found[f"{name} in r"] = element(SEQUENCE, bad, s)
    for name, bad in _bad_integers(signature.s, n).items():
        found[f"{name} in s"] = element(SEQUENCE, r, bad)
    return found
