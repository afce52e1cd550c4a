"""The commands keygen, sign, verify and ecdh."""

import base64
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import click

from ecsm import kdf
from ecsm.cli import files
from ecsm.cli.options import (
    EXIT_INVALID,
    HASH,
    INPUT,
    PATH,
    chosen_key,
    common_options,
    connect,
    curve_option,
    key_options,
)
from ecsm.cli.output import printable, show
from ecsm.client import Client
from ecsm.curves import Curve, Hash
from ecsm.errors import InvalidArgumentError, PermissionDeniedError
from ecsm.keys import KeyRef, PrivateKey, PublicKey

_Format = Literal["der", "raw"]
_PRIVATE_KEY_HELP = "A private key in PEM, DER or JWK, which is sent to the server."

_file_argument = click.argument("file", type=INPUT, default="-")
_hash_option = click.option("--hash", type=HASH, help="By default, the one that suits the curve.")
_format_option = click.option(
    "--format",
    type=click.Choice(["der", "raw"], case_sensitive=False),
    help="Of an ECDSA signature; by default der, as OpenSSL has it.",
)


def _signed_data(
    client: Client, key: PrivateKey | PublicKey | KeyRef, file: Path, hash: Hash | None
) -> tuple[bytes, dict[str, Any]]:
    """Returns the data to send for `file`, and the options that describe it."""

    def choose_hash() -> Hash:
        if hash:
            return hash
        try:
            curve = client.get_key(key.name).curve if isinstance(key, KeyRef) else key.curve
        except PermissionDeniedError:
            curve = None
        if curve is None:
            raise InvalidArgumentError(
                "a file over 1 MiB is hashed here, but the key's curve is not known; pass --hash"
            )
        if curve is Curve.ED25519:
            raise InvalidArgumentError(
                "Ed25519 takes at most 1 MiB; sign a checksum file, or use a key on P-256"
            )
        return curve.default_hash

    data, hashed_with = files.read_signed_data(file, choose_hash)
    return data, {"hash": hashed_with or hash, "prehashed": hashed_with is not None}


@click.command()
@click.argument("file", type=PATH)
@curve_option
@common_options
def keygen(file: Path, curve: Curve) -> None:
    """Write a new private key to FILE and its public key to FILE.pub.

    Both are PEM, and neither may exist yet. The server keeps nothing; `ecsm keys create` makes a
    key that it keeps.
    """
    if file == files.STANDARD_INPUT:
        raise InvalidArgumentError("a private key is written only to a file; name one")
    private_key, public_key = connect().generate_key(curve)
    public_file = Path(f"{file}.pub")
    files.write_new(file, private_key.to_pem(public_key).encode())
    try:
        files.write_new(public_file, public_key.to_pem().encode(), 0o644)
    except BaseException:
        file.unlink()
        raise
    fields = {
        "curve": str(curve),
        "private_key_file": str(file),
        "public_key_file": str(public_file),
        "public_key_pem": public_key.to_pem(),
    }
    show(fields, printable(f"Wrote the {curve} private key {file} and public key {public_file}"))


@click.command()
@_file_argument
@key_options(_PRIVATE_KEY_HELP)
@click.option(
    "-o", "--out", type=PATH, help="Write the signature's bytes here, instead of printing base64."
)
@_hash_option
@_format_option
@click.option("--deterministic", is_flag=True, help="Use the nonce of RFC 6979.")
@click.option("--low-s/--no-low-s", default=None, help="By default, on for secp256k1 only.")
@common_options
def sign(
    file: Path,
    out: Path | None,
    hash: Hash | None,
    format: _Format | None,
    deterministic: bool,
    low_s: bool | None,
    **key_choice: Any,
) -> None:
    """Sign FILE, or standard input. More than 1 MiB is hashed locally."""
    key, client = chosen_key(PrivateKey, **key_choice), connect()
    data, options = _signed_data(client, key, file, hash)
    signature = client.sign(
        key, data, format=format, deterministic=deterministic, low_s=low_s, **options
    )
    if out == files.STANDARD_INPUT:
        click.echo(bytes(signature), nl=False)
        return
    if out:
        files.write_result(out, signature, [file, key_choice["key_file"]])
    text = base64.b64encode(signature).decode()
    fields = {
        "signature": text,
        "key_version": signature.key_version,
        "execution": asdict(signature.execution),
    }
    show(fields, None if out else text)


@click.command()
@_file_argument
@key_options("A public key or a certificate, in PEM, DER or JWK.")
@click.option(
    "-s",
    "--signature",
    "signature_file",
    type=INPUT,
    required=True,
    help="A file of its bytes, base64 or hex.",
)
@_hash_option
@_format_option
@click.option("--require-low-s", is_flag=True, help="Reject an s in the upper half of the order.")
@common_options
def verify(
    file: Path,
    signature_file: Path,
    hash: Hash | None,
    format: _Format | None,
    require_low_s: bool,
    **key_choice: Any,
) -> None:
    """Check a signature of FILE, or of standard input.

    The exit status is 0 if it is valid, 1 if it is not, and 2 if it could not be checked.
    """
    key, client = chosen_key(PublicKey, **key_choice), connect()
    signature = files.read_signature(signature_file)
    data, options = _signed_data(client, key, file, hash)
    verdict = client.verify(
        key, data, signature, format=format, require_low_s=require_low_s or None, **options
    )
    fields = {"valid": verdict.valid, "reason": verdict.reason, "key_version": verdict.key_version}
    show(fields, "valid" if verdict else f"invalid: {printable(verdict.reason)}")
    if not verdict:
        raise click.exceptions.Exit(EXIT_INVALID)


@click.command()
@key_options(_PRIVATE_KEY_HELP)
@click.option(
    "-p", "--peer", type=INPUT, required=True, help="The other side's public key or certificate."
)
@click.option("--info", help="Derive a key with HKDF-SHA-256; the text says what it is for.")
@click.option("--length", type=int, help="Of the derived key, in bytes; by default 32.")
@click.option("--salt", help="For HKDF.")
@click.option("--cofactor", is_flag=True, help="Multiply by the cofactor, as SP 800-56A does.")
@click.option(
    "-o", "--out", type=PATH, help="Write the bytes to this new file, instead of printing hex."
)
@common_options
def ecdh(
    peer: Path,
    info: str | None,
    length: int | None,
    salt: str | None,
    cofactor: bool,
    out: Path | None,
    **key_choice: Any,
) -> None:
    """Compute the secret shared with a peer, or with --info a key derived from it."""
    if info is None and (length is not None or salt is not None):
        raise InvalidArgumentError("--length and --salt are for a derived key; pass --info too")
    key = chosen_key(PrivateKey, **key_choice)
    agreed = connect().ecdh(key, files.read_key(PublicKey, peer), cofactor=cofactor)
    secret = bytes(agreed)
    if info is not None:
        length = 32 if length is None else length
        secret = kdf.hkdf(
            secret, info=os.fsencode(info), length=length, salt=os.fsencode(salt or "")
        )
    if out == files.STANDARD_INPUT:
        click.echo(secret, nl=False)
    elif out:
        files.write_new(out, secret)
        show({"secret_file": str(out), "key_version": agreed.key_version}, None)
    else:
        show({"secret": secret.hex(), "key_version": agreed.key_version}, secret.hex())
