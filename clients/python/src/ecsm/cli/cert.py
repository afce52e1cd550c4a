"""The command csr, and those under `ecsm cert`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from ecsm import _text
from ecsm._certificate_files import certificates_in
from ecsm.cli import cert_names, files
from ecsm.cli.cert_profile import (
    DEFAULT_AUTHORITY_DAYS,
    DEFAULT_DAYS,
    UNPARSABLE,
    USAGES,
    Applicant,
    Authority,
    Signer,
    Terms,
    certify,
    extension_of,
    hash_for,
)
from ecsm.cli.credentials import stored_key_option, version_option
from ecsm.cli.key_display import show_key
from ecsm.cli.key_options import request_id_option
from ecsm.cli.keys import version_of
from ecsm.cli.options import INPUT, PATH, VERSION, Command, common_options, connect
from ecsm.cli.output import printable, show
from ecsm.client import Client
from ecsm.errors import EcsmError, InvalidArgumentError
from ecsm.remote_keys import RemoteX25519Key, remote_key

_ONLY_CERTIFICATES = re.compile(
    rb"(?:\s*-----BEGIN CERTIFICATE-----[\w\s+/=]*-----END CERTIFICATE-----)+\s*"
)
_SUBJECT_HELP = "Like CN=example.org,O=Example or /O=Example/CN=example.org."
_san_option = click.option(
    "--san", multiple=True, help="A host name, IP address, e-mail address or URI; may be repeated."
)
_out_option = click.option(
    "-o",
    "--out",
    type=PATH,
    callback=lambda _, __, path: None if path == files.STANDARD_INPUT else path,
    help="Write it here instead of printing it.",
)


def _terms_options(command: Command) -> Command:
    """Adds the parameters of `Terms`."""
    for option in (
        click.option(
            "--path-length",
            type=click.IntRange(0, 8),
            metavar="N",
            help="How many levels of authorities may be below this one. By default none.",
        ),
        click.option("--ca", is_flag=True, help="Make it an authority, which can issue others."),
        click.option(
            "--days",
            type=click.IntRange(1, 36500),
            metavar="N",
            help=f"By default {DEFAULT_DAYS}, or {DEFAULT_AUTHORITY_DAYS} with --ca.",
        ),
        click.option(
            "--usage",
            type=click.Choice(list(USAGES), case_sensitive=False),
            multiple=True,
            help="What it is good for; may be repeated. By default server, or with --ca anything.",
        ),
    ):
        command = option(command)
    return command


def _signer(client: Client, key: str, version: int | None) -> Signer:
    signer = remote_key(client, key, version or 0)
    if isinstance(signer, RemoteX25519Key):
        raise InvalidArgumentError(
            f"{key} is an X25519 key, which cannot sign; use Ed25519 or P-256"
        )
    return signer


def _stored_chain(client: Client, key: str, version: int | None, remedy: str) -> Sequence[bytes]:
    found = version_of(client.get_key(key), version)
    if not found.certificate_chain:
        raise InvalidArgumentError(f"version {found.version} of {key} has no certificate; {remedy}")
    return found.certificate_chain


def _subject_of(certificate: bytes) -> x509.Name | None:
    try:
        return x509.load_der_x509_certificate(certificate).subject
    except UNPARSABLE:
        return None


def _check_output(out: Path | None, chain: Sequence[bytes], inputs: Sequence[Path | None]) -> None:
    """A certificate replaces only an earlier one of its subject, and so never its issuer's."""

    def is_earlier(old: bytes) -> bool:
        if not _ONLY_CERTIFICATES.fullmatch(old):
            return False
        with _text.called(out):
            if _subject_of(certificates_in(old)[0]) != _subject_of(chain[0]):
                raise _text.Unreadable("is another subject's certificate; choose another name")
        return True

    if out:
        files.check_replaceable(out, inputs, also=is_earlier)


def _put_out(out: Path | None, chain: Sequence[bytes], **fields: object) -> None:
    pem = "".join(_text.pem("CERTIFICATE", certificate) for certificate in chain)
    if out:
        out.write_bytes(pem.encode())
    show({"certificate": pem, **fields}, None if out else pem)


def _deliver(
    client: Client,
    made: x509.Certificate,
    issuers: Sequence[bytes],
    store_with: str | None,
    out: Path | None,
    inputs: Sequence[Path | None] = (),
) -> None:
    chain = [made.public_bytes(Encoding.DER), *issuers]
    _check_output(out, chain, inputs)
    if store_with is not None:
        files.name_field("certificate_chain", "the new certificate")
        try:
            client.set_certificate(store_with, chain)
        except EcsmError as error:
            error.request_id = None  # To repeat the command makes another, which replaces it.
            raise
    subject = made.subject.rfc4514_string()
    names = list(map(cert_names.spelled, extension_of(made, x509.SubjectAlternativeName) or ()))
    serial, ends = f"{made.serial_number:040X}", made.not_valid_after_utc
    _put_out(out, chain, subject=subject, names=names, serial=serial, expires=ends.isoformat())
    whom = " and ".join(filter(None, [subject, ", ".join(names)]))
    click.echo(printable(f"Certified {whom} until {ends:%Y-%m-%d}, serial {serial}"), err=True)


@click.command()
@stored_key_option
@version_option
@click.option("--subject", required=True, help=_SUBJECT_HELP)
@_san_option
@_out_option
@common_options
def csr(
    key: str, key_version: int | None, subject: str, san: tuple[str, ...], out: Path | None
) -> None:
    """Print a certificate signing request, as PEM."""
    builder = x509.CertificateSigningRequestBuilder(cert_names.parse_subject(subject))
    if names := cert_names.parse_alternative_names(san):
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    signer = _signer(connect(), key, key_version)
    pem = builder.sign(signer, hash_for(signer)).public_bytes(Encoding.PEM).decode()
    if out:
        files.write_result(out, pem.encode(), [])
    show({"csr": pem, "key_version": signer.ref.version}, None if out else pem)


@click.group()
@common_options
def cert() -> None:
    """Make X.509 certificates with stored keys, and keep them with the keys."""


@cert.command("self-sign")
@stored_key_option
@version_option
@click.option("--subject", required=True, help=_SUBJECT_HELP)
@_san_option
@_terms_options
@click.option("--store", is_flag=True, help="Also keep it with the key, in place of any other.")
@_out_option
@common_options
def self_sign(
    key: str,
    key_version: int | None,
    subject: str,
    san: tuple[str, ...],
    store: bool,
    out: Path | None,
    **allowed: Any,
) -> None:
    """Print a certificate that a key signs for itself."""
    terms, name = Terms(**allowed), cert_names.parse_subject(subject)
    names = cert_names.parse_alternative_names(san)
    client = connect()
    signer = _signer(client, key, key_version)
    made = certify(Applicant(signer.public_key(), name, names), terms, signer, None)
    _deliver(client, made, [], key if store else None, out)


@cert.command()
@click.argument("request_file", metavar="REQUEST", type=INPUT)
@stored_key_option
@version_option
@click.option("--issuer-cert", type=INPUT, help="The key's certificate, if it is not kept with it.")
@click.option("--subject", help=f"In place of the request's. {_SUBJECT_HELP}")
@_san_option
@_terms_options
@click.option("--store-with", metavar="NAME", help="Also keep it with the key that it certifies.")
@_out_option
@common_options
def issue(
    request_file: Path,
    key: str,
    key_version: int | None,
    issuer_cert: Path | None,
    subject: str | None,
    san: tuple[str, ...],
    store_with: str | None,
    out: Path | None,
    **allowed: Any,
) -> None:
    """Print a certificate for a request, signed by --key, and then any intermediates.

    REQUEST is a file, or - for standard input. Only its public key, subject and alternative names
    are used; --subject and --san replace the last two.
    """
    terms, applicant = Terms(**allowed), files.read(request_file, Applicant.from_request)
    if subject is not None:
        applicant = replace(applicant, subject=cert_names.parse_subject(subject))
    if san:
        applicant = replace(applicant, names=cert_names.parse_alternative_names(san))
    client = connect()
    signer = _signer(client, key, key_version)
    with _text.called(files.name_of(issuer_cert) if issuer_cert else f"the certificate of {key}"):
        if issuer_cert:
            authority = files.read(issuer_cert, Authority.from_file)
        else:
            remedy = "make one with `ecsm cert self-sign --ca --store`, or give --issuer-cert"
            authority = Authority(_stored_chain(client, key, signer.ref.version, remedy))
        authority.check(signer, applicant, terms)
    made = certify(applicant, terms, signer, authority)
    _deliver(client, made, authority.intermediates, store_with, out, [request_file, issuer_cert])


@cert.command("set")
@click.argument("paths", metavar="FILE...", type=INPUT, nargs=-1, required=True)
@stored_key_option
@click.option(
    "--key-version", type=VERSION, metavar="N", help="By default the one with its public key."
)
@request_id_option
@common_options
def set_(
    paths: tuple[Path, ...], key: str, key_version: int | None, request_id: str | None
) -> None:
    """Keep a certificate with a key, in place of any other.

    The files hold the key's own certificate, and then any issuers in order, as PEM or DER.
    """
    chain = [found for path in paths for found in files.read(path, certificates_in)]
    files.name_field("certificate_chain", " with ".join(map(files.name_of, paths)))
    show_key(connect().set_certificate(key, chain, key_version or 0, request_id=request_id))


@cert.command()
@stored_key_option
@version_option
@_out_option
@common_options
def get(key: str, key_version: int | None, out: Path | None) -> None:
    """Print the certificates that are kept with a key, as PEM."""
    chain = _stored_chain(connect(), key, key_version, "`ecsm cert set` stores one")
    _check_output(out, chain, [])
    _put_out(out, chain)


@cert.command()
@stored_key_option
@version_option
@request_id_option
@common_options
def remove(key: str, key_version: int | None, request_id: str | None) -> None:
    """Remove the certificates that are kept with a key."""
    show_key(connect().remove_certificate(key, key_version or 0, request_id=request_id))
