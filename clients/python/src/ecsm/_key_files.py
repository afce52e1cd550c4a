"""Turns a key, in any form that people have it, into one that the server reads.

Wrappers and passwords are dealt with here. What is inside is left to the server, which knows
curves that `cryptography` does not. But a public key may travel in the clear, so a private key that
is given for one must not get that far.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from ecsm import _other_formats, _text, der
from ecsm._text import PemBlock, Unreadable
from ecsm.curves import Curve

MAX_KEY_BYTES = 16 * 1024

Password = bytes | str | Callable[[], bytes | str] | None
_Fields = dict[str, Any]
T = TypeVar("T")

_NOT_A_KEY = "is not PEM, DER, a JSON Web Key, an OpenSSH key, PKCS#12, or hex or base64 of a key"
_IS_PRIVATE = "is a private key, but a public key or a certificate is needed"
_PKCS12_OF_NO_STATED_LENGTH = b"\x30\x80\x02\x01\x03"  # BER, as NSS and Bouncy Castle write it.
_SSH_LINE = re.compile(
    rb"(?<![!-~])((?:sk-)?(?:ssh|ecdsa)-[\w.@-]{3,60})[ \t]+(AAAA[A-Za-z0-9+/=]+)"
)
# Where Azure's and AWS's commands put the key in what they print.
_WRAPPING_MEMBERS = ("key", "PublicKey")
_DEEPEST_WRAPPING = 3


def _is_der_key(data: bytes) -> bool:
    tags, rest = der.outline(data)
    return len(tags) >= 2 and tags[0] in (der.INTEGER, der.SEQUENCE) and not rest.strip()


@dataclass
class KeyReader:
    private: bool
    curve: Curve | None
    password: Password
    kid: str | None

    def fields(self, data: bytes) -> _Fields:
        """Returns the fields of a PrivateKey or PublicKey message."""
        if len(data) > _text.MAX_FILE_BYTES:
            raise Unreadable("is larger than 1 MiB, so it is no key")
        found = self._any(data, 0)
        if max(map(len, found.values())) > MAX_KEY_BYTES:
            raise Unreadable("is larger than 16 KiB")
        return found | ({"curve": self.curve.proto} if self.curve else {})

    def _any(self, data: bytes, depth: int) -> _Fields:
        if not data.strip():
            raise Unreadable("is empty")
        if depth > _DEEPEST_WRAPPING:
            raise Unreadable(_NOT_A_KEY)
        _other_formats.refuse_if_known(data)
        if data.startswith(_PKCS12_OF_NO_STATED_LENGTH):
            return self._pkcs12(data)
        if _is_der_key(data):
            return self._der(data.removesuffix(der.outline(data)[1]))
        if b"-----BEGIN " in data:
            return self._pem(_text.pem_blocks(data))
        if lines := set(_SSH_LINE.findall(data)):
            return self._ssh_public(lines)
        if _text.is_binary(data):
            return self._raw(data)
        text = _text.decode(data).strip()
        if text.startswith(("{", "[", '"')):
            return self._json(_text.parse_json(text), depth)
        if inner := _text.from_hex_or_base64(text):
            # A raw key may happen to look like text: a small scalar is mostly NULs.
            wraps = len(inner) > 66 and not _text.is_binary(inner)
            wraps |= inner.startswith(_PKCS12_OF_NO_STATED_LENGTH)
            return self._any(inner, depth + 1) if wraps or _is_der_key(inner) else self._raw(inner)
        if '"kty"' in text:
            raise Unreadable("has text before its JSON; keep only the JSON Web Key")
        raise Unreadable(_NOT_A_KEY)

    def _der(self, data: bytes) -> _Fields:
        tags = der.outline(data)[0]
        if tags[:2] == [der.INTEGER, der.SEQUENCE] and der.OCTET_STRING not in tags:
            return self._pkcs12(data)
        # PKCS#8 and SEC 1 hold the key as octets, and PKCS#1 as many numbers.
        if not self.private and (der.OCTET_STRING in tags or tags.count(der.INTEGER) > 2):
            raise Unreadable(_IS_PRIVATE)
        if tags == [der.SEQUENCE, der.OCTET_STRING]:
            load = serialization.load_der_private_key
            return self._loaded(self._decrypt(lambda password: load(data, password)))
        return {"der": data}

    def _pem(self, blocks: list[PemBlock]) -> _Fields:
        keys = [block for block in blocks if block.label.endswith("PRIVATE KEY")]
        if self.private and len(keys) == 1:
            block, text = keys[0], bytes(keys[0])
            if block.label.startswith("OPENSSH"):
                return self._loaded(self._ssh_private(text))
            if block.label.startswith("ENCRYPTED") or b"ENCRYPTED\n" in block.body:
                load = serialization.load_pem_private_key
                return self._loaded(self._decrypt(lambda password: load(text, password)))
        if keys and not self.private:
            blocks = [block for block in blocks if not block.label.endswith("PRIVATE KEY")]
            if not any(block.label.endswith(("PUBLIC KEY", "CERTIFICATE")) for block in blocks):
                raise Unreadable(_IS_PRIVATE)
        plain = b"".join(bytes(block.without_trust()) for block in blocks)
        return {"pem": _text.decode(plain)}

    def _json(self, value: Any, depth: int) -> _Fields:
        if isinstance(value, str):
            return self._any(value.encode("utf-8", "surrogatepass"), depth + 1)
        if isinstance(value, dict) and value.get("kty") is not None:
            jwk = {name: member for name, member in value.items() if member is not None}
            if not self.private and ("d" in jwk or "k" in jwk):
                raise Unreadable(_IS_PRIVATE)
            if self.kid and jwk.get("kid", self.kid) != self.kid:
                raise Unreadable(f"has the kid {jwk['kid']!r}, not {self.kid!r}")
            if jwk["kty"] == "EC-HSM":  # Azure's word for a key that it keeps in hardware.
                jwk["kty"] = "EC"
            if jwk.get("crv") == "P-256K":
                jwk["crv"] = "secp256k1"
            for name in ("x", "y", "d"):  # Azure writes plain base64.
                if isinstance(jwk.get(name), str):
                    jwk[name] = jwk[name].replace("+", "-").replace("/", "_").rstrip("=")
            return {"jwk": json.dumps(jwk)}
        if depth < _DEEPEST_WRAPPING:
            members = value if isinstance(value, dict) else {"keys": value}
            if isinstance(members.get("keys"), list):
                return self._json(self._one_of(members["keys"]), depth + 1)
            for name in _WRAPPING_MEMBERS:
                if isinstance(members.get(name), dict | str):
                    return self._json(members[name], depth + 1)
        raise Unreadable('is JSON, but no JSON Web Key: it has neither "kty" nor "keys"')

    def _one_of(self, members: list[Any]) -> dict[str, Any]:
        keys = [key for key in members if isinstance(key, dict)]
        if not keys:
            raise Unreadable("is a JWK Set with no keys")
        chosen = [key for key in keys if not self.kid or key.get("kid") == self.kid]
        if len(chosen) == 1:
            return chosen[0]
        kids = ", ".join(repr(key.get("kid")) for key in keys[:20])
        which = f"{len(chosen)} keys of that kid" if self.kid else f"{len(keys)} keys"
        raise Unreadable(f"is a JWK Set with {which}; choose one by its kid (--kid): {kids}")

    def _raw(self, data: bytes) -> _Fields:
        if not 20 <= len(data) <= 145:  # From the smallest scalar to the largest point.
            raise Unreadable(_NOT_A_KEY)
        if self.curve is None:
            raise Unreadable(
                f"{_NOT_A_KEY} that names its curve; if its {len(data)} bytes are a raw key, give "
                "the curve (--curve)"
            )
        curve, width = self.curve, self.curve.field_bytes
        if self.private:
            if curve is Curve.ED25519 and is_seed_and_public_key(data):
                data = data[:32]
            sizes = [(curve.order_bits + 7) // 8]
        elif curve.is_weierstrass:
            sizes = [1 + width, 1 + 2 * width]
            if len(data) == 2 * width:  # As Ethereum and many devices leave out the first byte.
                data = b"\x04" + data
        else:
            sizes = [32]
        if len(data) not in sizes:
            half, wanted = "private" if self.private else "public", " or ".join(map(str, sizes))
            raise Unreadable(f"holds {len(data)} bytes; a raw {half} key on {curve} has {wanted}")
        return {"scalar" if self.private else "point": data}

    def _ssh_public(self, lines: set[tuple[bytes, bytes]]) -> _Fields:
        if self.private:
            raise Unreadable("is an OpenSSH public key; a private key is needed")
        if len(lines) > 1:
            raise Unreadable("holds more than one OpenSSH key; keep only the one to use")
        ((kind, blob),) = lines
        if kind.startswith(b"sk-"):
            raise Unreadable(
                "is the OpenSSH key of a FIDO device, which signs in a form of its own"
            )
        try:
            key = serialization.load_ssh_public_identity(kind + b" " + blob)
        except (ValueError, UnsupportedAlgorithm):
            raise Unreadable(f"is an OpenSSH {kind.decode()} key that cannot be read") from None
        return self._loaded(
            key.public_key() if isinstance(key, serialization.SSHCertificate) else key
        )

    def _ssh_private(self, text: bytes) -> object:
        try:
            return serialization.load_ssh_private_key(text, None)
        except (TypeError, ValueError, UnsupportedAlgorithm) as error:
            if "password" not in str(error).lower():
                raise Unreadable(f"is an OpenSSH key that cannot be read: {error}") from None
        return self._decrypt(lambda password: serialization.load_ssh_private_key(text, password))

    def _pkcs12(self, data: bytes) -> _Fields:
        from cryptography.hazmat.primitives.serialization import pkcs12  # It takes 30 ms.

        try:
            bundle = pkcs12.load_pkcs12(data, None)
        except (ValueError, UnsupportedAlgorithm):
            bundle = self._decrypt(lambda password: pkcs12.load_pkcs12(data, password))
        if self.private:
            if bundle.key is None:
                raise Unreadable("is PKCS#12 with no private key in it")
            return self._loaded(bundle.key)
        if bundle.key:
            return self._loaded(bundle.key.public_key())
        if len(bundle.additional_certs) != 1:
            raise Unreadable("is PKCS#12 with no key, and not just one certificate")
        return {"der": bundle.additional_certs[0].certificate.public_bytes(Encoding.DER)}

    def _decrypt(self, load: Callable[[bytes], T]) -> T:
        password = self.password() if callable(self.password) else self.password
        if not password:
            raise Unreadable("is encrypted; give its password (--password-file)")
        try:
            return load(password.encode() if isinstance(password, str) else password)
        except UnsupportedAlgorithm as error:
            raise Unreadable(
                f"cannot be decrypted here ({error}); decrypt it with `openssl pkey`"
            ) from None
        except (TypeError, ValueError):
            raise Unreadable(
                "cannot be decrypted: the password is wrong, or it is damaged"
            ) from None

    def _loaded(self, key: object) -> _Fields:
        """Returns the fields for a key of `cryptography`'s."""
        if isinstance(
            key, ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | x25519.X25519PrivateKey
        ):
            clear = serialization.NoEncryption()
            return {"der": key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, clear)}
        if isinstance(
            key, ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey | x25519.X25519PublicKey
        ):
            return {"der": key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)}
        if isinstance(key, rsa.RSAPrivateKey | rsa.RSAPublicKey):
            raise Unreadable("is an RSA key; only elliptic-curve keys are served")
        kind = re.sub("(Private|Public)Key", "", type(key).__name__)
        raise Unreadable(f"is a key for {kind}, which is not served")


def is_seed_and_public_key(data: bytes) -> bool:
    """Whether these are the 64 bytes that libsodium and Go call an Ed25519 private key."""
    if len(data) != 64:
        return False
    derived = ed25519.Ed25519PrivateKey.from_private_bytes(data[:32]).public_key()
    return derived.public_bytes_raw() == data[32:]
