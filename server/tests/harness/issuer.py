"""An OpenID Connect issuer's keys and tokens. served_issuer.py publishes them on loopback."""

import base64
import json
import secrets
import time
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from .policy import replace_file

AUDIENCE = "ecsm"
SUBJECT = "system:serviceaccount:billing:api"

Json = dict[str, Any]


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _number(value: int, size: int = 0) -> str:
    return base64url(value.to_bytes(size or (value.bit_length() + 7) // 8, "big"))


def _encoded(members: Json) -> str:
    return base64url(json.dumps({k: v for k, v in members.items() if v is not None}).encode())


class SigningKey:
    def __init__(self, algorithm: str = "ES256", rsa_bits: int = 2048) -> None:
        self.algorithm, self.kid = algorithm, secrets.token_urlsafe(32)
        self.private: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey = (
            rsa.generate_private_key(65537, rsa_bits)
            if algorithm == "RS256"
            else ec.generate_private_key(ec.SECP256R1())
        )

    def jwk(self) -> Json:
        common = {"kid": self.kid, "use": "sig", "alg": self.algorithm}
        key = self.private.public_key().public_numbers()
        if isinstance(key, rsa.RSAPublicNumbers):
            return common | {"kty": "RSA", "n": _number(key.n), "e": _number(key.e)}
        point = {"x": _number(key.x, 32), "y": _number(key.y, 32)}
        return common | {"kty": "EC", "crv": "P-256"} | point

    def sign(self, message: bytes) -> bytes:
        if isinstance(self.private, rsa.RSAPrivateKey):
            return self.private.sign(message, padding.PKCS1v15(), hashes.SHA256())
        r, s = utils.decode_dss_signature(self.private.sign(message, ec.ECDSA(hashes.SHA256())))
        return r.to_bytes(32, "big") + s.to_bytes(32, "big")


class Issuer:
    """It publishes `keys`, and signs with the last of them."""

    def __init__(self, algorithm: str = "ES256", url: str = "test-issuer") -> None:
        self.url = url
        self.keys = [SigningKey(algorithm)]

    def jwks(self) -> Json:
        return {"keys": [key.jwk() for key in self.keys]}

    def in_file(self, file: Path) -> Json:
        """Writes the keys, and returns the issuer's entry for a policy."""
        replace_file(file, json.dumps(self.jwks()))
        return {"url": self.url, "audience": AUDIENCE, "jwks_file": str(file)}

    def token(
        self,
        key: SigningKey | None = None,
        header: Json | None = None,
        *,
        life: float = 3600,
        size: int = 0,
        **claims: object,
    ) -> str:
        """A new token, padded to at most 3 bytes under `size`. None leaves a member out."""
        key = key or self.keys[-1]
        start = _encoded({"alg": key.algorithm, "kid": key.kid} | (header or {}))
        usual = {"iss": self.url, "sub": SUBJECT, "aud": [AUDIENCE], "exp": time.time() + life}
        payload = usual | {"jti": secrets.token_hex(8), "padding": ""} | claims

        def signed() -> str:
            text = f"{start}.{_encoded(payload)}"
            return f"{text}.{base64url(key.sign(text.encode()))}"

        if size:
            payload["padding"] = "x" * ((size - len(signed()) - 1) * 3 // 4)
        return signed()


def write_workload_policy(file: Path, issuers: Json, identities: Json) -> str:
    replace_file(file, json.dumps({"issuers": issuers, "identities": identities}))
    return f"--policy_file={file}"
