"""Encrypts a private key for one import, by PKCS#11's CKM_RSA_AES_KEY_WRAP."""

import base64
import os
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes, keywrap, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from ecsm import _text
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PrivateKey

_TOKEN_LABEL = "ECSM IMPORT TOKEN"


@dataclass(frozen=True)
class WrappedKey:
    """A private key that only the server can read. `import_key` takes it."""

    token: bytes
    ciphertext: bytes
    curve: Curve | None = None  # If known, the server checks it, and it sets the default purpose.


@dataclass(frozen=True)
class WrappingKey:
    """A public key of the server's, good for imports under one name and for a day."""

    public_key_pem: str
    token: bytes

    def wrap(self, key: PrivateKey) -> WrappedKey:
        public = serialization.load_pem_public_key(self.public_key_pem.encode())
        if not isinstance(public, rsa.RSAPublicKey):
            raise InvalidArgumentError("the wrapping key is not an RSA key")
        sent = key.proto
        file = key.to_der() if sent.scalar else sent.der or (sent.pem or sent.jwk).encode()
        aes_key = os.urandom(32)
        oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
        parts = public.encrypt(aes_key, oaep), keywrap.aes_key_wrap_with_padding(aes_key, file)
        return WrappedKey(self.token, b"".join(parts), key.curve)

    def to_pem(self) -> str:
        """The public key, and then the token in a block that `openssl` passes over."""
        return self.public_key_pem + _text.pem(_TOKEN_LABEL, self.token)

    @classmethod
    def from_pem(cls, data: bytes) -> "WrappingKey":
        blocks = {block.label: block for block in _text.pem_blocks(data)}
        if not {"PUBLIC KEY", _TOKEN_LABEL} <= blocks.keys():
            raise _text.Unreadable("is not what `ecsm keys wrapping-key` prints")
        try:
            token = base64.b64decode(blocks[_TOKEN_LABEL].body)
        except ValueError:
            raise _text.Unreadable("has a token that is not base64") from None
        return cls(bytes(blocks["PUBLIC KEY"]).decode("latin-1"), token)
