"""The commands under `ecsm keys`."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from ecsm.cli.files import read_key
from ecsm.cli.options import INPUT, VERSION, Command, common_options, connect, curve_option, setting
from ecsm.cli.output import printable, show, table
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError, NotFoundError
from ecsm.keys import PrivateKey
from ecsm.results import Purpose, StoredKey

_name_argument = click.argument("name")
_purpose_option = click.option(
    "--purpose",
    type=click.Choice(["sign", "ecdh"], case_sensitive=False),
    help="By default sign, but ecdh on X25519.",
)
_publish_option = click.option("--publish", is_flag=True, help="Serve its JWKS to anyone.")


def _version_option(help: str) -> Callable[[Command], Command]:
    return click.option("--version", type=VERSION, metavar="N", help=help)


def _state(enabled: bool) -> str:
    return "enabled" if enabled else "disabled"


def _fields(key: StoredKey) -> dict[str, object]:
    return {
        "name": key.name,
        "curve": str(key.curve),
        "purpose": key.purpose,
        "enabled": key.enabled,
        "published": key.published,
        "primary_version": key.primary_version,
        "versions": [
            {
                "version": version.version,
                "enabled": version.enabled,
                "created": version.created.isoformat(),
                "kid": version.kid,
                "public_key_pem": version.public_key.to_pem(),
            }
            for version in key.versions.values()
        ],
    }


def _show_key(key: StoredKey) -> None:
    published = ", published" if key.published else ""
    title = f"{key.name}: {key.curve}, for {key.purpose}, {_state(key.enabled)}{published}"
    rows = [
        (
            f"  version {number}",
            "primary" if number == key.primary_version else _state(version.enabled),
            f"{version.created:%Y-%m-%d %H:%M:%S} UTC",
            version.kid and f"kid {version.kid}",
        )
        for number, version in key.versions.items()
    ]
    show(_fields(key), f"{printable(title)}\n{table(rows)}")


@click.group()
@common_options
def keys() -> None:
    """Manage keys that stay on the server."""


@keys.command()
@_name_argument
@curve_option
@_purpose_option
@_publish_option
@common_options
def create(name: str, curve: Curve, purpose: Purpose | None, publish: bool) -> None:
    """Make a new key."""
    _show_key(connect().create_key(name, curve, purpose=purpose, publish=publish))


@keys.command("import")
@_name_argument
@click.argument("file", type=INPUT)
@_purpose_option
@_publish_option
@common_options
def import_(name: str, file: Path, purpose: Purpose | None, publish: bool) -> None:
    """Store the private key in FILE: PEM, DER or JWK. With -, read standard input."""
    _show_key(
        connect().import_key(name, read_key(PrivateKey, file), purpose=purpose, publish=publish)
    )


@keys.command()
@_name_argument
@common_options
def get(name: str) -> None:
    """Show a key's state and versions."""
    _show_key(connect().get_key(name))


@keys.command()
@_name_argument
@_version_option("By default the primary.")
@click.option("--jwk", is_flag=True, help="Print the primary version as a JSON Web Key.")
@common_options
def public(name: str, version: int | None, jwk: bool) -> None:
    """Print a key's public half as PEM."""
    key = connect().get_key(name)
    version = version or key.primary_version
    if version not in key.versions:
        raise NotFoundError(f"{name} has no version {version}")
    if not jwk:
        pem = key.versions[version].public_key.to_pem()
        show({"version": version, "public_key_pem": pem}, pem)
    elif key.public_key_jwk and version == key.primary_version:
        show(json.loads(key.public_key_jwk), key.public_key_jwk)
    else:
        raise InvalidArgumentError(
            "only a primary version on a curve of JOSE has a JWK; drop --jwk"
        )


@keys.command("list")
@click.argument("prefix", default="")
@common_options
def list_(prefix: str) -> None:
    """List the keys, or those whose names start with PREFIX."""
    found = connect().list_keys(prefix)
    if setting("json"):
        show([_fields(key) for key in found], None)
        return
    rows = [
        (key.name, key.curve, key.purpose, _state(key.enabled), key.primary_version)
        for key in found
    ]
    click.echo(table([("NAME", "CURVE", "PURPOSE", "STATE", "PRIMARY"), *rows]))


@keys.command()
@_name_argument
@click.option("--promote", is_flag=True, help="Use it at once, before verifiers can have it.")
@common_options
def rotate(name: str, promote: bool) -> None:
    """Add a version, which signs once it is promoted."""
    _show_key(connect().rotate_key(name, promote=promote))


@keys.command()
@_name_argument
@_version_option("By default the newest.")
@common_options
def promote(name: str, version: int | None) -> None:
    """Make a version the primary."""
    _show_key(connect().promote_key(name, version or 0))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@common_options
def disable(name: str, version: int | None) -> None:
    """Stop every use of a key."""
    _show_key(connect().disable_key(name, version or 0))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@common_options
def enable(name: str, version: int | None) -> None:
    """Undo disable."""
    _show_key(connect().enable_key(name, version or 0))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@common_options
def delete(name: str, version: int | None) -> None:
    """Destroy a disabled key for good."""
    connect().delete_key(name, version or 0)
    what = f"version {version} of {name}" if version else name
    show({"deleted": name, "version": version}, printable(f"Deleted {what}"))


@keys.command()
@_name_argument
@common_options
def publish(name: str) -> None:
    """Serve a signing key's JWKS to anyone."""
    _show_key(connect().publish_key(name))


@keys.command()
@_name_argument
@common_options
def unpublish(name: str) -> None:
    """Undo publish."""
    _show_key(connect().unpublish_key(name))
