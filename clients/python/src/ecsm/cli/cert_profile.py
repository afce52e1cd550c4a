"""What goes into a certificate, after RFC 5280, and what an authority may sign."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import CertificateIssuerPublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID

from ecsm._certificate_files import certificates_in, request_in
from ecsm._text import Unreadable
from ecsm.cli import cert_names
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.remote_keys import RemoteEcKey, RemoteEd25519Key

Signer = RemoteEcKey | RemoteEd25519Key

USAGES = {
    "server": ExtendedKeyUsageOID.SERVER_AUTH,
    "client": ExtendedKeyUsageOID.CLIENT_AUTH,
    "code": ExtendedKeyUsageOID.CODE_SIGNING,
    "email": ExtendedKeyUsageOID.EMAIL_PROTECTION,
}
DEFAULT_DAYS, DEFAULT_AUTHORITY_DAYS = 90, 3650
_CLOCK_SKEW = timedelta(minutes=5)
_SHORTEST_RSA_BITS, _SHORTEST_EC_BITS = 2048, 224
# `cryptography` reads the parts of a certificate or a request only when they are asked for.
UNPARSABLE = (
    ValueError,
    TypeError,
    UnsupportedAlgorithm,
    x509.DuplicateExtension,
    x509.InvalidVersion,
    x509.UnsupportedGeneralNameType,
)

_Extension = TypeVar("_Extension", bound=x509.ExtensionType)


def extension_of(
    holder: x509.Certificate | x509.CertificateSigningRequest, kind: type[_Extension]
) -> _Extension | None:
    return next((e.value for e in holder.extensions if isinstance(e.value, kind)), None)


def hash_for(signer: Signer) -> hashes.SHA256 | hashes.SHA384 | hashes.SHA512 | None:
    if isinstance(signer, RemoteEd25519Key):
        return None
    kinds = hashes.SHA256(), hashes.SHA384(), hashes.SHA512()
    wanted = Curve.parse(signer.curve.name).default_hash.name
    return next(kind for kind in kinds if kind.name.upper() == wanted)


@dataclass(frozen=True)
class Applicant:
    """Whom a certificate is about. Nothing else is ever taken from a request."""

    public_key: CertificateIssuerPublicKeyTypes
    subject: x509.Name
    names: Sequence[x509.GeneralName]

    @classmethod
    def from_request(cls, data: bytes) -> "Applicant":
        try:
            request = x509.load_der_x509_csr(request_in(data))
            key, subject = request.public_key(), request.subject
            names = list(extension_of(request, x509.SubjectAlternativeName) or ())
        except UNPARSABLE:
            raise Unreadable(
                "is not a certificate request, is damaged, or has a key on a B or K curve"
            ) from None
        if not isinstance(
            key,
            ec.EllipticCurvePublicKey
            | ed25519.Ed25519PublicKey
            | ed448.Ed448PublicKey
            | rsa.RSAPublicKey,
        ):
            raise Unreadable("has a key that is not ECDSA, EdDSA or RSA")
        if (isinstance(key, rsa.RSAPublicKey) and key.key_size < _SHORTEST_RSA_BITS) or (
            isinstance(key, ec.EllipticCurvePublicKey) and key.key_size < _SHORTEST_EC_BITS
        ):
            raise Unreadable(f"has a key of {key.key_size} bits, which is too weak to certify")
        if not request.is_signature_valid:
            raise Unreadable("has a signature that is wrong, or that uses SHA-1; ask for a new one")
        return cls(key, subject, names)


@dataclass(frozen=True)
class Terms:
    """What the one who signs allows."""

    ca: bool
    path_length: int | None
    usage: Sequence[str]
    days: int | None

    def __post_init__(self) -> None:
        if self.path_length is not None and not self.ca:
            raise InvalidArgumentError("--path-length is for an authority; add --ca")

    @property
    def usages(self) -> Sequence[str]:
        return list(dict.fromkeys(self.usage or (() if self.ca else ("server",))))


class Authority:
    """The certificate of the key that signs, and those above it."""

    def __init__(self, chain: Sequence[bytes]) -> None:
        try:
            self._chain = [x509.load_der_x509_certificate(one) for one in chain]
            own = self._chain[0]
            self.name, self.public_key = own.subject, own.public_key()
            self.key_id = extension_of(own, x509.SubjectKeyIdentifier)
            self._constraints = [extension_of(one, x509.BasicConstraints) for one in self._chain]
            self._usage = extension_of(own, x509.KeyUsage)
            self._purposes = [extension_of(one, x509.ExtendedKeyUsage) for one in self._chain]
            # A root is for verifiers to have already.
            self.intermediates = [
                encoded
                for encoded, one in zip(chain, self._chain, strict=True)
                if one.subject != one.issuer
            ]
        except UNPARSABLE:
            raise Unreadable("is damaged, or is not a certificate") from None
        self.starts = max(one.not_valid_before_utc for one in self._chain)
        self.ends = min(one.not_valid_after_utc for one in self._chain)

    @classmethod
    def from_file(cls, data: bytes) -> "Authority":
        return cls(certificates_in(data))

    def check(self, signer: Signer, applicant: Applicant, terms: Terms) -> None:
        """Refuses to sign what verifiers would reject because of these certificates."""
        own, now = self._constraints[0], datetime.now(timezone.utc)
        if self.public_key != signer.public_key():
            raise Unreadable(f"is not for version {signer.ref.version} of {signer.ref.name}")
        if not own or not own.ca or (self._usage and not self._usage.key_cert_sign):
            raise Unreadable("is not an authority's; make one with --ca")
        if not self.starts <= now < self.ends:
            raise Unreadable(f"is valid only from {self.starts} to {self.ends}; renew it")
        if terms.days and now + timedelta(terms.days) > self.ends:
            raise Unreadable(f"expires in {(self.ends - now).days} days; lower --days")
        if applicant.subject == self.name:
            raise Unreadable("has the same subject as the request; give another --subject")
        for allowed in filter(None, self._purposes):
            for usage in terms.usages:
                if {USAGES[usage], ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE}.isdisjoint(allowed):
                    raise Unreadable(f"does not allow the usage {usage}; give another --usage")
        below = 1 + (terms.path_length or 0) if terms.ca else 0
        for depth, constraints in enumerate(self._constraints):
            limit = constraints.path_length if constraints else None
            if limit is not None and depth + below > limit:
                raise Unreadable(
                    f"allows {max(limit - depth, 0)} levels of authorities below it, and this "
                    f"needs {below}; it takes a greater --path-length"
                )


def _alternative_names(applicant: Applicant, terms: Terms) -> Sequence[x509.GeneralName]:
    names = applicant.names
    if strange := [name for name in names if not cert_names.is_plain(name)]:
        raise InvalidArgumentError(
            f"{cert_names.spelled(strange[0])!r} is not a host name, IP address, e-mail address or "
            "URI; give the names with --san"
        )
    if "server" in terms.usages and not terms.ca and not names:
        names = cert_names.hosts_in(applicant.subject)
        if not names:
            raise InvalidArgumentError(
                "a server's certificate needs a host name; give --san, or another --usage"
            )
    if not applicant.subject and (terms.ca or not names):
        raise InvalidArgumentError("the subject is empty; give --subject")
    return names


def _key_usage(applicant: Applicant, terms: Terms) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not terms.ca,
        key_encipherment=not terms.ca and isinstance(applicant.public_key, rsa.RSAPublicKey),
        key_cert_sign=terms.ca,
        crl_sign=terms.ca,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def certify(
    applicant: Applicant, terms: Terms, signer: Signer, authority: Authority | None
) -> x509.Certificate:
    """Signs a certificate. Without an authority it is self-signed."""
    now = datetime.now(timezone.utc)
    days = terms.days or (DEFAULT_AUTHORITY_DAYS if terms.ca else DEFAULT_DAYS)
    starts, ends = now - _CLOCK_SKEW, now + timedelta(days)
    issuer, issuer_id = (
        applicant.subject,
        x509.SubjectKeyIdentifier.from_public_key(signer.public_key()),
    )
    if authority:
        starts, ends = max(starts, authority.starts), min(ends, authority.ends)
        issuer, issuer_id = authority.name, authority.key_id or issuer_id

    path_length = (terms.path_length or 0) if terms.ca else None
    extensions: list[tuple[x509.ExtensionType, bool]] = [  # Each with whether it is critical.
        (x509.BasicConstraints(terms.ca, path_length), True),
        (_key_usage(applicant, terms), True),
        (x509.SubjectKeyIdentifier.from_public_key(applicant.public_key), False),
        (x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(issuer_id), False),
    ]
    if terms.usages:
        extensions.append((x509.ExtendedKeyUsage(USAGES[name] for name in terms.usages), False))
    if names := _alternative_names(applicant, terms):
        extensions.append((x509.SubjectAlternativeName(names), not applicant.subject))

    builder = x509.CertificateBuilder(
        issuer, applicant.subject, applicant.public_key, x509.random_serial_number()
    )
    builder = builder.not_valid_before(starts).not_valid_after(ends)
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    return builder.sign(signer, hash_for(signer))
