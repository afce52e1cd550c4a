"""Keys: those that travel in a request, and references to those that the server holds."""

import base64
import json
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, x25519
from typing_extensions import Self

from ecsm import _text, der
from ecsm._key_files import KeyReader, Password
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.v1 import types_pb2

_EC_PUBLIC_KEY = der.element(der.OID, bytes.fromhex("2a8648ce3d0201"))
_Proto = TypeVar("_Proto", types_pb2.PrivateKey, types_pb2.PublicKey)


def _algorithm(curve: Curve) -> bytes:
    prefix = _EC_PUBLIC_KEY if curve.is_weierstrass else b""
    return der.element(der.SEQUENCE, prefix, der.element(der.OID, curve.oid))


def _curve_named_in(encoded: bytes) -> Curve | None:
    # Ed25519 comes last, since a certificate for another key may be signed with it.
    for curve in sorted(Curve, key=lambda curve: curve is Curve.ED25519):
        sec1_parameters = der.element(0xA0, der.element(der.OID, curve.oid))
        if _algorithm(curve) in encoded or sec1_parameters in encoded:
            return curve
    return None


class _Key(Generic[_Proto]):
    """A key in any form that the server reads. The server, not this class, validates it."""

    __slots__ = ("_curve", "proto")
    _message: type[_Proto]
    _labels: tuple[str, ...]  # How those of its PEM blocks end.
    _curve: Curve | None

    def __init__(self, proto: _Proto) -> None:
        self.proto: _Proto = proto

    @classmethod
    def parse(
        cls,
        data: bytes | str,
        *,
        curve: Curve | str | None = None,
        password: Password = None,
        kid: str | None = None,
        name: object = "the key",
    ) -> Self:
        """Takes PEM, DER, a JSON Web Key or a set of them, OpenSSH's forms, PKCS#12, or hex or
        base64 around one of those, and tells which it is.

        A raw key needs `curve`; any other is checked against it. `password` decrypts the key in
        this process. If it is a function, it is called only when one is needed. `kid` chooses a
        key from a set. `name` is what an error calls the data.
        """
        private = cls._message is types_pb2.PrivateKey
        reader = KeyReader(private, Curve.parse(curve) if curve else None, password, kid)
        with _text.called(name):
            encoded = (
                data.encode("utf-8", "surrogatepass") if isinstance(data, str) else bytes(data)
            )
            return cls(cls._message(**reader.fields(encoded)))

    @classmethod
    def load(
        cls,
        path: _text.FilePath,
        *,
        curve: Curve | str | None = None,
        password: Password = None,
        kid: str | None = None,
    ) -> Self:
        """Reads a file, as `parse` reads data."""
        with _text.called(path):
            data = _text.read_file(path)
        return cls.parse(data, curve=curve, password=password, kid=kid, name=path)

    @property
    def curve(self) -> Curve | None:
        """The curve that the key names. None for explicit parameters or another kind of key."""
        if not hasattr(self, "_curve"):
            self._curve = self._find_curve()
        return self._curve

    def _find_curve(self) -> Curve | None:
        try:
            if self.proto.curve:
                return Curve.from_proto(self.proto.curve)
            if self.proto.jwk:
                return Curve.parse(str(json.loads(self.proto.jwk)["crv"]))
            for label, body in _text.pem_blocks(self.proto.pem.encode()):
                if label.endswith(self._labels):
                    return _curve_named_in(base64.b64decode(body))
            return _curve_named_in(self.proto.der)
        except (ValueError, KeyError, TypeError, RecursionError, _text.Unreadable):
            return None

    def _raw(self, form: str) -> tuple[Curve, bytes]:
        if self.proto.WhichOneof("form") != form:
            raise InvalidArgumentError(f"only a key that was given as a {form} can be converted")
        return Curve.from_proto(self.proto.curve), getattr(self.proto, form)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.curve or 'an unnamed curve'}>"


class PrivateKey(_Key[types_pb2.PrivateKey]):
    """A private key that is sent with each request. Its `repr` shows no secret."""

    __slots__ = ()
    _message = types_pb2.PrivateKey
    _labels = ("PRIVATE KEY",)

    @classmethod
    def from_scalar(cls, curve: Curve | str, scalar: bytes) -> Self:
        """Takes a big-endian scalar as wide as the order, or the 32 bytes of RFC 8032 or 7748."""
        return cls(types_pb2.PrivateKey(curve=Curve.parse(curve).proto, scalar=scalar))

    @property
    def scalar(self) -> bytes:
        return self._raw("scalar")[1]

    def to_der(self, public_key: "PublicKey | None" = None) -> bytes:
        """Returns unencrypted PKCS#8. Some programs want the public key in it too."""
        curve, scalar = self._raw("scalar")
        inner = der.element(der.OCTET_STRING, scalar)
        if curve.is_weierstrass:
            if public_key:
                inner += der.element(0xA1, der.element(der.BIT_STRING, b"\0", public_key.point))
            inner = der.element(der.SEQUENCE, der.integer(1), inner)
        wrapped = der.element(der.OCTET_STRING, inner)
        return der.element(der.SEQUENCE, der.integer(0), _algorithm(curve), wrapped)

    def to_pem(self, public_key: "PublicKey | None" = None) -> str:
        return _text.pem("PRIVATE KEY", self.to_der(public_key))


CryptographyPublicKey = (
    ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey | x25519.X25519PublicKey
)


class PublicKey(_Key[types_pb2.PublicKey]):
    """A public key, or a certificate that holds one."""

    __slots__ = ()
    _message = types_pb2.PublicKey
    _labels = ("KEY", "CERTIFICATE")

    @classmethod
    def from_point(cls, curve: Curve | str, point: bytes) -> Self:
        """Takes a SEC 1 point, or the 32 bytes of RFC 8032 or 7748. The fastest form to send."""
        return cls(types_pb2.PublicKey(curve=Curve.parse(curve).proto, point=point))

    @classmethod
    def from_cryptography(cls, key: CryptographyPublicKey) -> Self:
        if isinstance(key, ec.EllipticCurvePublicKey):
            form = serialization.PublicFormat.UncompressedPoint
            return cls.from_point(
                key.curve.name, key.public_bytes(serialization.Encoding.X962, form)
            )
        curve = Curve.ED25519 if isinstance(key, ed25519.Ed25519PublicKey) else Curve.X25519
        return cls.from_point(curve, key.public_bytes_raw())

    @property
    def point(self) -> bytes:
        return self._raw("point")[1]

    def to_der(self) -> bytes:
        """Returns a SubjectPublicKeyInfo."""
        curve, point = self._raw("point")
        return der.element(
            der.SEQUENCE, _algorithm(curve), der.element(der.BIT_STRING, b"\0", point)
        )

    def to_pem(self) -> str:
        return _text.pem("PUBLIC KEY", self.to_der())

    def to_cryptography(self) -> CryptographyPublicKey:
        if str(self.curve).startswith(("B-", "K-")):
            raise InvalidArgumentError(f"`cryptography` has no {self.curve}; use a P curve")
        key = serialization.load_der_public_key(self.to_der())
        assert isinstance(key, CryptographyPublicKey)
        return key

    def __eq__(self, other: object) -> bool:
        """Whether the two are the same key in the same form."""
        return isinstance(other, PublicKey) and self.proto == other.proto

    def __hash__(self) -> int:
        return hash(self.proto.SerializeToString())


class KeyPair(NamedTuple):
    private_key: PrivateKey
    public_key: PublicKey


@dataclass(frozen=True)
class KeyRef:
    """One version of a stored key. A plain name means version 0: the primary, or any to verify."""

    name: str
    version: int = 0
