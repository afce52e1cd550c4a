"""The command sign."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ecsm.cli import files, many
from ecsm.cli.options import (
    EXIT_FAILURE,
    PATH,
    PRIVATE_KEY_HELP,
    chosen_key,
    common_options,
    connect,
    key_options,
    signed_files_options,
)
from ecsm.cli.output import show
from ecsm.cli.progress import Progress, Watched
from ecsm.cli.signatures import Format
from ecsm.curves import Hash
from ecsm.errors import InvalidArgumentError, MessageTooLargeError
from ecsm.keys import PrivateKey
from ecsm.results import Signature


def _fields(signature: Signature) -> dict[str, Any]:
    return {
        "signature": base64.b64encode(signature).decode(),
        "key_version": signature.key_version,
        "execution": asdict(signature.execution),
    }


@click.command()
@key_options(PRIVATE_KEY_HELP)
@click.option(
    "-o", "--out", type=PATH, help="Write the signature's bytes here, instead of printing base64."
)
@signed_files_options("Of an ECDSA signature; by default der, as OpenSSL has it.")
@click.option("--deterministic", is_flag=True, help="Use the nonce of RFC 6979.")
@click.option("--low-s/--no-low-s", default=None, help="By default, on for secp256k1 only.")
@common_options
def sign(
    paths: tuple[Path, ...],
    out: Path | None,
    suffix: str | None,
    hash: Hash | None,
    format: Format | None,
    deterministic: bool,
    low_s: bool | None,
    **key_choice: Any,
) -> None:
    """Sign FILE, or standard input.

    With several files, or with --suffix, each signature is written beside its file as FILE.sig.
    """
    several = len(paths) > 1 or suffix is not None
    if several and out:
        raise InvalidArgumentError("--out takes one signature; without it, each goes to FILE.sig")
    suffix = ".sig" if suffix is None else suffix
    chosen = many.chosen_files(paths, suffix) if several else list(paths)
    key, client = chosen_key(PrivateKey, **key_choice), connect()
    inputs = [key_choice["key_file"], key_choice["password_file"]]
    progress = Progress("Signing", len(chosen))

    def signed(path: Path, out: Path | None) -> Signature:
        if out:
            try:
                files.check_replaceable(out, [path, *inputs], suffix)  # Before the work, too.
            except InvalidArgumentError as error:
                raise many.FileError(error.message) from None
        with files.open_input(path) as file:
            try:
                signature = client.sign(
                    key,
                    Watched(file, progress),
                    hash=hash,
                    format=format,
                    deterministic=deterministic,
                    low_s=low_s,
                )
            except MessageTooLargeError as error:
                raise many.too_large(path, error) from None
        if out:
            files.write_result(out, signature, [], suffix)
        return signature

    if not several:
        with progress:
            signature = signed(chosen[0], None if out == files.STANDARD_INPUT else out)
        if out == files.STANDARD_INPUT:
            click.echo(bytes(signature), nl=False)
        else:
            fields = _fields(signature)
            show(fields, None if out else fields["signature"])
        return

    rows: list[dict[str, Any]] = []
    with progress:
        results = many.each_file(lambda p: signed(p, many.beside(p, suffix)), chosen, progress)
        for path, result in results:
            if isinstance(result, many.FileError):
                progress.say(f"ecsm: {result}", err=True)
                rows.append({"file": str(path), "error": str(result)})
            else:
                written = str(many.beside(path, suffix))
                rows.append({"file": str(path), "signature_file": written, **_fields(result)})
    good = sum("error" not in row for row in rows)
    show(rows, f"Signed {good} of {len(rows)} files")
    if good < len(rows):
        raise click.exceptions.Exit(EXIT_FAILURE)
