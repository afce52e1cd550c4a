"""Curves and hashes: their names as people type them, their sizes and their identifiers."""

import enum
import hashlib
import re
from typing import Protocol, cast

from ecsm.errors import InvalidArgumentError
from ecsm.v1 import types_pb2


class HashState(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def digest(self) -> bytes: ...


def _squeeze(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


class Hash(enum.Enum):
    """A hash function. Wherever one is asked for, its name will do."""

    SHA1 = "SHA-1"
    SHA224 = "SHA-224"
    SHA256 = "SHA-256"
    SHA384 = "SHA-384"
    SHA512 = "SHA-512"

    def __str__(self) -> str:
        return self.value

    @classmethod
    def parse(cls, name: "Hash | str") -> "Hash":
        """Accepts `SHA-256`, `sha256`, `SHA2-256` and the like."""
        if isinstance(name, Hash):
            return name
        squeezed = re.sub(r"^sha2(?=\d{3}$)", "sha", _squeeze(name))
        if squeezed.upper() not in cls.__members__:
            raise InvalidArgumentError(f"unknown hash {name!r}; use {', '.join(map(str, cls))}")
        return cls[squeezed.upper()]

    @property
    def proto(self) -> types_pb2.Hash:
        return cast(types_pb2.Hash, getattr(types_pb2, f"HASH_{self.name}"))

    def new(self, data: bytes = b"") -> HashState:
        """Returns a `hashlib` object."""
        return hashlib.new(self.name.lower(), data)


class Curve(enum.Enum):
    """An elliptic curve. Wherever one is asked for, any of its usual names will do."""

    # The name, the bits of the order, the object identifier's content octets, and other names.
    P192 = "P-192", 192, "2a8648ce3d030101", "prime192v1", "secp192r1"
    P224 = "P-224", 224, "2b81040021", "secp224r1"
    P256 = "P-256", 256, "2a8648ce3d030107", "prime256v1", "secp256r1"
    P384 = "P-384", 384, "2b81040022", "secp384r1"
    P521 = "P-521", 521, "2b81040023", "secp521r1"
    B163 = "B-163", 163, "2b8104000f", "sect163r2"
    B233 = "B-233", 233, "2b8104001b", "sect233r1"
    B283 = "B-283", 282, "2b81040011", "sect283r1"
    B409 = "B-409", 409, "2b81040025", "sect409r1"
    B571 = "B-571", 570, "2b81040027", "sect571r1"
    K163 = "K-163", 163, "2b81040001", "sect163k1"
    K233 = "K-233", 232, "2b8104001a", "sect233k1"
    K283 = "K-283", 281, "2b81040010", "sect283k1"
    K409 = "K-409", 407, "2b81040024", "sect409k1"
    K571 = "K-571", 570, "2b81040026", "sect571k1"
    SECP256K1 = "secp256k1", 256, "2b8104000a", "k256", "P-256K"
    ED25519 = "Ed25519", 253, "2b6570"
    X25519 = "X25519", 253, "2b656e", "curve25519"

    def __init__(self, label: str, order_bits: int, oid: str, *aliases: str) -> None:
        self._label = label
        self._names = {_squeeze(name) for name in (label, *aliases)}
        self.order_bits = order_bits
        self.oid = bytes.fromhex(oid)

    def __str__(self) -> str:
        return self._label

    def __repr__(self) -> str:
        return f"Curve.{self.name}"

    @classmethod
    def parse(cls, name: "Curve | str") -> "Curve":
        """Accepts `P-256`, `p256`, `prime256v1`, `secp256r1`, `nistp256` and the like."""
        if isinstance(name, Curve):
            return name
        squeezed = re.sub(r"^(nist|curve(?=\D))", "", _squeeze(name))
        for curve in cls:
            if squeezed in curve._names:
                return curve
        raise InvalidArgumentError(f"unknown curve {name!r}; use {', '.join(map(str, cls))}")

    @classmethod
    def from_proto(cls, number: int) -> "Curve":
        return cls[types_pb2.Curve.Name(number).removeprefix("CURVE_")]

    @property
    def proto(self) -> types_pb2.Curve:
        return cast(types_pb2.Curve, getattr(types_pb2, f"CURVE_{self.name}"))

    @property
    def field_bytes(self) -> int:
        """The width of a coordinate. A NIST curve is named for the bits of its field."""
        return (int(self._label[2:]) + 7) // 8 if self.is_nist else 32

    @property
    def is_weierstrass(self) -> bool:
        """Whether keys are SEC 1 scalars and points, and signatures ECDSA."""
        return self not in (Curve.ED25519, Curve.X25519)

    @property
    def is_nist(self) -> bool:
        """Whether it is one of the fifteen P, B and K curves."""
        return self.is_weierstrass and self is not Curve.SECP256K1

    @property
    def default_hash(self) -> Hash:
        """The hash that the server uses for ECDSA when none is named."""
        if self.order_bits <= 256:
            return Hash.SHA256
        return Hash.SHA384 if self.order_bits <= 384 else Hash.SHA512
