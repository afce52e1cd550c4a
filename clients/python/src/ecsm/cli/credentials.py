"""The commands jwt and csr."""

import ipaddress
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from ecsm import _text
from ecsm.cli import files
from ecsm.cli.options import INPUT, PATH, VERSION, common_options, connect
from ecsm.cli.output import show
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.jwt import JwtSigner, check_claims
from ecsm.keys import KeyRef
from ecsm.remote_keys import RemoteEcKey, RemoteX25519Key, remote_key

_key_option = click.option(
    "-k", "--key", metavar="NAME", required=True, help="A key that the server holds."
)
_version_option = click.option(
    "--key-version", type=VERSION, metavar="N", help="By default the primary."
)
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(duration: str) -> int:
    found = re.fullmatch(r"([1-9]\d{0,9}) ?([smhd]?)", duration.strip().lower())
    if not found:
        raise InvalidArgumentError(
            f"--expires-in {duration!r} is not like 90s, 15m, 12h, 7d or never"
        )
    return int(found[1]) * _UNIT_SECONDS[found[2]]


def _parse_claims(data: bytes) -> dict[str, Any]:
    claims = _text.parse_json(_text.decode(data))
    if not isinstance(claims, dict):
        raise _text.Unreadable('must hold one JSON object, like {"sub": "alice"}')
    return claims


@click.command()
@click.argument("claims_file", metavar="[CLAIMS]", type=INPUT, required=False)
@_key_option
@_version_option
@click.option("--kid", help="The header kid; by default the key's thumbprint.")
@click.option("--issuer", help="The claim iss.")
@click.option("--subject", help="The claim sub.")
@click.option("--audience", multiple=True, help="The claim aud; may be repeated.")
@click.option(
    "--expires-in",
    metavar="TIME",
    help="Like 90s, 15m, 7d or never. By default the exp in CLAIMS, or 1h.",
)
@common_options
def jwt(
    claims_file: Path | None,
    key: str,
    key_version: int | None,
    kid: str | None,
    issuer: str | None,
    subject: str | None,
    audience: tuple[str, ...],
    expires_in: str | None,
) -> None:
    """Print a signed JSON Web Token.

    CLAIMS is a JSON file, or - for standard input. The options replace its claims, and iat is
    added if it has none.
    """
    now = int(time.time())
    claims: dict[str, Any] = {"iat": now, "exp": now + 3600}
    claims |= files.read(claims_file, _parse_claims) if claims_file else {}
    given = {"iss": issuer, "sub": subject, "aud": audience[0] if len(audience) == 1 else audience}
    claims |= {name: value for name, value in given.items() if value}
    if expires_in is not None and expires_in.lower() == "never":
        del claims["exp"]
    elif expires_in is not None:
        claims["exp"] = now + _seconds(expires_in)
    if claims_file:
        try:
            check_claims(claims)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"in {files.name_of(claims_file)}, {error}") from None
    token = JwtSigner(connect(), KeyRef(key, key_version or 0), kid=kid).sign(claims)
    show({"token": token, "claims": claims}, token)


def _subject(text: str) -> x509.Name:
    """Reads OpenSSL's `/O=Example/CN=host`, RFC 4514's `CN=host,O=Example`, or a common name."""
    if "=" not in text:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
    if text.startswith("/"):
        parts = [part.replace("\\/", "/") for part in re.split(r"(?<!\\)/", text) if part][::-1]
        parts = [re.sub(r'(?<!\\)([,+;<>"])', r"\\\1", part) for part in parts]
    else:
        parts = re.split(r"(?<!\\),", text)
    pairs = (part.partition("=") for part in parts)
    tidy = ",".join(f"{name.strip().upper()}={value.strip()}" for name, _, value in pairs)
    return x509.Name.from_rfc4514_string(tidy, {"EMAILADDRESS": x509.NameOID.EMAIL_ADDRESS})


def _alternative_name(text: str) -> x509.GeneralName:
    text = re.sub(r"^(dns|ip|email|uri):", "", text.strip(), flags=re.IGNORECASE)
    with suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(text))
    if ":" in text:
        return x509.UniformResourceIdentifier(text)
    if "@" in text:
        return x509.RFC822Name(text)
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", text, re.ASCII):
        raise ValueError(f"{text!r} is not an ASCII host name, IP address, e-mail address or URI")
    return x509.DNSName(text)


@click.command()
@_key_option
@_version_option
@click.option(
    "--subject", required=True, help="Like CN=example.org,O=Example or /O=Example/CN=example.org."
)
@click.option(
    "--san", multiple=True, help="A host name, IP address, e-mail address or URI; may be repeated."
)
@click.option("-o", "--out", type=PATH, help="Write the request here instead of printing it.")
@common_options
def csr(
    key: str, key_version: int | None, subject: str, san: tuple[str, ...], out: Path | None
) -> None:
    """Print a certificate signing request, as PEM."""
    try:
        builder = x509.CertificateSigningRequestBuilder().subject_name(_subject(subject))
    except ValueError as error:
        cause = str(error) or "it is not like CN=example.org,O=Example"
        raise InvalidArgumentError(f"--subject: {cause}") from None
    try:
        if names := [_alternative_name(name) for given in san for name in given.split(",")]:
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    except ValueError as error:
        raise InvalidArgumentError(f"--san: {error}") from None

    signer = remote_key(connect(), key, key_version or 0)
    if isinstance(signer, RemoteX25519Key):
        raise InvalidArgumentError(
            f"{key} is an X25519 key, which cannot sign; use Ed25519 or P-256"
        )
    algorithm = None
    if isinstance(signer, RemoteEcKey):
        algorithm = getattr(hashes, Curve.parse(signer.curve.name).default_hash.name)()
    pem = builder.sign(signer, algorithm).public_bytes(serialization.Encoding.PEM).decode()
    to_file = out is not None and out != files.STANDARD_INPUT
    if out and to_file:
        files.write_result(out, pem.encode(), [])
    show({"csr": pem, "key_version": signer.ref.version}, None if to_file else pem)
