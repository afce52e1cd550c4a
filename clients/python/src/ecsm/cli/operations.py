"""The commands keygen and ecdh."""

import os
from pathlib import Path
from typing import Any

import click

from ecsm import kdf
from ecsm.cli import files
from ecsm.cli.options import (
    INPUT,
    PATH,
    PRIVATE_KEY_HELP,
    chosen_key,
    common_options,
    connect,
    curve_option,
    key_options,
)
from ecsm.cli.output import printable, show
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PrivateKey, PublicKey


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
@key_options(PRIVATE_KEY_HELP)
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
    # A set of keys is the peer's.
    key = chosen_key(PrivateKey, **(key_choice | {"kid": None}))
    reading = {name: key_choice[name] for name in ("curve", "password_file", "kid")}
    peer_key = files.read_key(PublicKey, peer, field="peer_public_key", **reading)
    agreed = connect().ecdh(key, peer_key, cofactor=cofactor)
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
