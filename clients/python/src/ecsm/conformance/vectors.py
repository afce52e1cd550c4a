"""Cases from response files in NIST's CAVP layout: SigVer, ECC CDH and RFC 6979."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ecsm.conformance.case import Case, secret_is, signature_is, verdict_is
from ecsm.conformance.reference.ecdsa import Signature
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.conformance.weierstrass_keys import private_key, public_key
from ecsm.curves import Curve, Hash
from ecsm.errors import InvalidArgumentError
from ecsm.v1 import crypto_service_pb2 as pb

# The fields that make a record of each kind, in lower case.
_KINDS = {
    "sigver": {"msg", "qx", "qy", "r", "s", "result"},
    "cdh": {"qcavsx", "qcavsy", "diut", "qiutx", "qiuty", "ziut"},
    "rfc6979": {"msg", "d", "qx", "qy", "r", "s"},
}


@dataclass(frozen=True)
class Vector:
    source: str  # The file's name and the record's first line.
    kind: str
    curve: Curve
    hash: Hash | None
    fields: dict[str, str]

    def number(self, name: str) -> int:
        return int(self.fields[name], 16)

    def point(self, prefix: str) -> tuple[int, int]:
        return self.number(f"{prefix}x"), self.number(f"{prefix}y")

    @property
    def message(self) -> bytes:
        return bytes.fromhex(self.fields["msg"])

    @property
    def signature(self) -> Signature:
        return Signature(self.number("r"), self.number("s"))

    @property
    def valid(self) -> bool:
        return self.fields.get("result", "P").upper().startswith("P")


def _records(path: Path) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Yields each record's first line number, section and fields.

    A record ends where a field recurs, so blank lines do not matter.
    """
    start, section = 0, ""
    fields: dict[str, str] = {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        header = re.fullmatch(r"\s*\[(.*)\]\s*", line)
        field = re.fullmatch(r"\s*(\w+)\s*=\s*(.*?)\s*", line) if section else None
        if fields and (header or (field and field[1].lower() in fields)):
            yield start, section, fields
            fields = {}
        if header:
            section = header[1]
        elif field:
            start = start if fields else number
            fields[field[1].lower()] = field[2]
    if fields:
        yield start, section, fields


def _vector(source: str, section: str, fields: dict[str, str]) -> Vector:
    kind = next(
        (kind for kind, names in _KINDS.items() if names == fields.keys() - {"count"}), None
    )
    if kind is None:
        raise ValueError("the record's fields are not those of SigVer, ECC CDH or RFC 6979")
    curve_name, _, hash_name = section.partition(",")
    hash = None if kind == "cdh" else Hash.parse(hash_name)
    vector = Vector(source, kind, Curve.parse(curve_name), hash, fields)
    if not vector.curve.is_weierstrass:
        raise ValueError(f"{vector.curve} has no records of this kind")
    list(cases_of(vector))  # Finds a malformed number now, not in the middle of a run.
    return vector


def load(folder: Path) -> list[Vector]:
    """Reads every .rsp and .txt file in `folder`."""
    vectors = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".rsp", ".txt"):
            for line, section, fields in _records(path):
                try:
                    vectors.append(_vector(f"{path.name}:{line}", section, fields))
                except (ValueError, OverflowError) as error:
                    raise InvalidArgumentError(f"{path}:{line}: {error}") from None
    if not vectors:
        raise InvalidArgumentError(
            f"{folder} holds no test vectors; name the folder with SigVer.rsp and the like"
        )
    return vectors


def cases_of(vector: Vector) -> Iterator[Case]:
    curve, group, name = vector.curve, GROUPS[vector.curve], vector.source
    if vector.hash is None:
        key = private_key(curve, vector.number("diut"))
        peer = public_key(curve, vector.point("qcavs"))
        agreement = pb.EcdhRequest(private_key=key, peer_public_key=peer, cofactor=True)
        yield Case(name, agreement, secret_is(group.field_to_bytes(vector.number("ziut"))))
        own = pb.EcdhRequest(private_key=key, peer_public_key=public_key(curve, group.g))
        yield Case(f"{name}, own key", own, secret_is(group.field_to_bytes(vector.number("qiutx"))))
        return
    verification = pb.VerifyRequest(
        public_key=public_key(curve, vector.point("q")),
        message=vector.message,
        hash=vector.hash.proto,
        signature=vector.signature.der(),
    )
    yield Case(name, verification, verdict_is(vector.valid))
    if vector.kind == "rfc6979":
        signing = pb.SignRequest(
            private_key=private_key(curve, vector.number("d")),
            message=vector.message,
            hash=vector.hash.proto,
            deterministic=True,
            low_s=False,
        )
        yield Case(name, signing, signature_is(vector.signature.der()))
