"""ECDH followed by HKDF."""

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ecsm._calls import AnyPrivateKey
from ecsm.client import Client
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PublicKey

MAX_LENGTH = 255 * SHA256.digest_size


def hkdf(secret: bytes, *, info: bytes, length: int = 32, salt: bytes | None = None) -> bytes:
    """HKDF-SHA-256 (RFC 5869). `info` says what the key is for; both sides must use the same."""
    if not 1 <= length <= MAX_LENGTH:
        raise InvalidArgumentError(f"length must be from 1 to {MAX_LENGTH} bytes")
    return HKDF(SHA256(), length, salt, info).derive(secret)


def derive_key(
    client: Client,
    key: AnyPrivateKey,
    peer: PublicKey,
    *,
    info: bytes,
    length: int = 32,
    salt: bytes | None = None,
) -> bytes:
    """Agrees on a key with `peer`. With asyncio, pass the result of `ecdh` to `hkdf`."""
    return hkdf(client.ecdh(key, peer), info=info, length=length, salt=salt)
