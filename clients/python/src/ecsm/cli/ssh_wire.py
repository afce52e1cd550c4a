"""Keys and signatures as SSH encodes them: RFC 4251 section 5, RFC 5656 section 3, and RFC 8709."""

import base64

from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PublicKey

_ALGORITHMS = {
    Curve.P256: b"ecdsa-sha2-nistp256",
    Curve.P384: b"ecdsa-sha2-nistp384",
    Curve.P521: b"ecdsa-sha2-nistp521",
    Curve.ED25519: b"ssh-ed25519",
}


def uint32(value: int) -> bytes:
    return value.to_bytes(4, "big")


def strings(*values: bytes) -> bytes:
    return b"".join(uint32(len(value)) + value for value in values)


def take_string(data: bytes) -> tuple[bytes, bytes]:
    """Returns the string that `data` starts with, and the rest."""
    end = 4 + int.from_bytes(data[:4], "big")
    if end > len(data):
        raise InvalidArgumentError("a message is cut short")
    return data[4:end], data[end:]


def _mpint(unsigned: bytes) -> bytes:
    value = int.from_bytes(unsigned, "big")  # Never zero in a signature.
    return value.to_bytes(value.bit_length() // 8 + 1, "big")


def _algorithm(curve: Curve | None) -> bytes:
    if curve not in _ALGORITHMS:
        raise InvalidArgumentError(f"SSH has no {curve} keys; use Ed25519, P-256, P-384 or P-521")
    return _ALGORITHMS[curve]


def key_blob(key: PublicKey) -> bytes:
    algorithm = _algorithm(key.curve)
    if key.curve is Curve.ED25519:
        return strings(algorithm, key.point)
    return strings(algorithm, algorithm.removeprefix(b"ecdsa-sha2-"), key.point)


def key_line(key: PublicKey, comment: str) -> str:
    """As in a `.pub` or `authorized_keys` file."""
    return f"{_algorithm(key.curve).decode()} {base64.b64encode(key_blob(key)).decode()} {comment}"


def signature_blob(curve: Curve, raw: bytes) -> bytes:
    """`raw` is r and then s, or Ed25519's 64 bytes."""
    if curve is not Curve.ED25519:
        half = len(raw) // 2
        raw = strings(_mpint(raw[:half]), _mpint(raw[half:]))
    return strings(_algorithm(curve), raw)
