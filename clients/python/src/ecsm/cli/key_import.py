"""The commands that bring a key in from outside."""

from pathlib import Path
from typing import Any

import click

from ecsm.cli import files
from ecsm.cli.key_display import show_key
from ecsm.cli.key_options import name_argument, new_key_options
from ecsm.cli.options import INPUT, common_options, connect, key_file_options
from ecsm.cli.output import show
from ecsm.keys import PrivateKey
from ecsm.wrapping import WrappedKey, WrappingKey


@click.command("import")
@name_argument
@click.argument("file", type=INPUT)
@key_file_options()
@click.option(
    "--wrapped-to",
    type=INPUT,
    metavar="FILE",
    help="FILE is already encrypted, to this output of `keys wrapping-key`.",
)
@new_key_options
@common_options
def import_(name: str, file: Path, wrapped_to: Path | None, **options: Any) -> None:
    """Store the private key in FILE, which travels encrypted. With -, read standard input."""
    reading = {option: options.pop(option) for option in ("curve", "password_file", "kid")}
    client = connect()
    if wrapped_to:
        token = files.read(wrapped_to, WrappingKey.from_pem).token
        wrapped = WrappedKey(token, files.read(file, bytes), reading["curve"])
        files.name_field("wrapped_key", files.name_of(file))
        files.name_field("wrapped_key.token", f"the token in {files.name_of(wrapped_to)}")
    else:
        key = files.read_key(PrivateKey, file, field="wrapped_key", **reading)
        wrapped = client.wrapping_key(name).wrap(key)
    show_key(client.import_key(name, wrapped, **options))


@click.command("wrapping-key")
@name_argument
@common_options
def wrapping_key(name: str) -> None:
    """Print an RSA key to which the key for NAME can be encrypted elsewhere. It lasts a day."""
    text = connect().wrapping_key(name).to_pem()
    show({"wrapping_key_pem": text}, text)


COMMANDS = [import_, wrapping_key]
