"""The commands under `ecsm keys`."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from ecsm._text import pem
from ecsm.cli import ssh_wire
from ecsm.cli.files import read_key
from ecsm.cli.options import (
    INPUT,
    VERSION,
    Command,
    common_options,
    connect,
    curve_option,
    key_file_options,
    setting,
)
from ecsm.cli.output import printable, show, table
from ecsm.curves import Curve
from ecsm.errors import DamagedKeysError, InvalidArgumentError, NotFoundError
from ecsm.keys import PrivateKey
from ecsm.results import DeletedKey, KeyVersion, Purpose, StoredKey

T = TypeVar("T")

_name_argument = click.argument("name")
request_id_option = click.option(
    "--request-id", metavar="ID", help="Of an earlier try, so that the change is not made twice."
)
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


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def _state_of(version: KeyVersion, key: StoredKey) -> str:
    if version.version == key.primary_version:
        return "primary"
    return "pending" if version.pending and version.enabled else _state(version.enabled)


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
                "pending": version.pending,
                "curve_in_nonce": version.curve_in_nonce,
                "created": version.created.isoformat(),
                "kid": version.kid,
                "public_key_pem": version.public_key.to_pem(),
                "certificate": "".join(pem("CERTIFICATE", c) for c in version.certificate_chain),
            }
            for version in key.versions.values()
        ],
    }


def show_key(key: StoredKey) -> None:
    published = ", published" if key.published else ""
    title = f"{key.name}: {key.curve}, for {key.purpose}, {_state(key.enabled)}{published}"
    rows = [
        (
            f"  version {number}",
            _state_of(version, key),
            _when(version.created),
            version.kid and f"kid {version.kid}",
            "with a certificate" if version.certificate_chain else "",
        )
        for number, version in key.versions.items()
    ]
    show(_fields(key), f"{printable(title)}\n{table(rows)}")


def version_of(key: StoredKey, number: int | None) -> KeyVersion:
    """By default the primary."""
    if number and number not in key.versions:
        raise NotFoundError(f"{key.name} has no version {number}")
    return key.versions[number or key.primary_version]


@click.group()
@common_options
def keys() -> None:
    """Manage keys that stay on the server."""


@keys.command()
@_name_argument
@curve_option
@_purpose_option
@_publish_option
@request_id_option
@common_options
def create(name: str, curve: Curve, **options: Any) -> None:
    """Make a new key."""
    show_key(connect().create_key(name, curve, **options))


@keys.command("import")
@_name_argument
@click.argument("file", type=INPUT)
@key_file_options()
@_purpose_option
@_publish_option
@request_id_option
@common_options
def import_(
    name: str,
    file: Path,
    purpose: Purpose | None,
    publish: bool,
    request_id: str | None,
    **reading: Any,
) -> None:
    """Store the private key in FILE. With -, read standard input."""
    key = read_key(PrivateKey, file, **reading)
    show_key(
        connect().import_key(name, key, purpose=purpose, publish=publish, request_id=request_id)
    )


@keys.command()
@_name_argument
@common_options
def get(name: str) -> None:
    """Show a key's state and versions."""
    show_key(connect().get_key(name))


@keys.command()
@_name_argument
@_version_option("By default the primary.")
@click.option("--jwk", is_flag=True, help="Print the primary version as a JSON Web Key.")
@click.option("--ssh", is_flag=True, help="Print it as a line of OpenSSH's authorized_keys.")
@common_options
def public(name: str, version: int | None, jwk: bool, ssh: bool) -> None:
    """Print a key's public half as PEM."""
    if jwk and ssh:
        raise click.UsageError("give --jwk or --ssh, not both")
    key = connect().get_key(name)
    chosen = version_of(key, version)
    if ssh:
        line = ssh_wire.key_line(chosen.public_key, printable(key.name))
        show({"version": chosen.version, "public_key_ssh": line}, line)
    elif not jwk:
        text = chosen.public_key.to_pem()
        show({"version": chosen.version, "public_key_pem": text}, text)
    elif key.public_key_jwk and chosen.version == key.primary_version:
        show(json.loads(key.public_key_jwk), key.public_key_jwk)
    else:
        raise InvalidArgumentError(
            "only a primary version on a curve of JOSE has a JWK; drop --jwk"
        )


def _show_all(
    found: Iterable[T],
    fields_of: Callable[[T], object],
    heading: str,
    row_of: Callable[[T], Iterable[object]],
) -> None:
    """Shows a listing, and then fails if it left out damaged keys."""
    as_json, rows, damaged = setting("json"), list[Any](), None
    try:
        for item in found:
            rows.append(fields_of(item) if as_json else row_of(item))
    except DamagedKeysError as error:
        damaged = error
    show(rows, None if as_json else table([heading.split(), *rows]))
    if damaged:
        raise damaged


def _deleted_fields(gone: DeletedKey) -> dict[str, object]:
    times = {"deleted": gone.deleted.isoformat(), "purge_due": gone.purge_due.isoformat()}
    return _fields(gone.key) | {"deleted_version": gone.version or None, **times}


def _deleted_row(gone: DeletedKey) -> tuple[object, ...]:
    what = gone.version or f"all ({', '.join(map(str, gone.key.versions))})"
    return gone.key.name, gone.key.curve, what, _when(gone.deleted), _when(gone.purge_due)


@keys.command("list")
@click.argument("prefix", default="")
@click.option("--deleted", is_flag=True, help="List what undelete can still bring back.")
@common_options
def list_(prefix: str, deleted: bool) -> None:
    """List the keys, or those whose names start with PREFIX."""
    if deleted:
        found = connect().list_deleted_keys(prefix)
        _show_all(found, _deleted_fields, "NAME CURVE VERSION DELETED PURGE-DUE", _deleted_row)
        return
    _show_all(
        connect().list_keys(prefix),
        _fields,
        "NAME CURVE PURPOSE STATE PRIMARY",
        lambda key: (key.name, key.curve, key.purpose, _state(key.enabled), key.primary_version),
    )


@keys.command()
@_name_argument
@common_options
def history(name: str) -> None:
    """Show who changed a key, and when."""
    _show_all(
        connect().key_history(name),
        lambda change: asdict(change) | {"time": change.time.isoformat()},
        "TIME OPERATION VERSION IDENTITY PEER REQUEST-ID",
        lambda change: (
            _when(change.time),
            change.operation,
            *(v or "-" for v in (change.version, change.identity, change.peer, change.request_id)),
        ),
    )


@keys.command()
@_name_argument
@click.option("--promote", is_flag=True, help="Use it at once, before verifiers can have it.")
@request_id_option
@common_options
def rotate(name: str, promote: bool, request_id: str | None) -> None:
    """Add a version, which signs once it is promoted."""
    show_key(connect().rotate_key(name, promote=promote, request_id=request_id))


def _show_gone(how: str, name: str, version: int | None) -> None:
    what = f"version {version} of {name}" if version else name
    show({how: name, "version": version}, printable(f"{how.title()} {what}"))


@keys.command()
@_name_argument
@_version_option("By default the newest.")
@request_id_option
@common_options
def promote(name: str, version: int | None, request_id: str | None) -> None:
    """Make a version the primary."""
    show_key(connect().promote_key(name, version or 0, request_id=request_id))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@request_id_option
@common_options
def disable(name: str, version: int | None, request_id: str | None) -> None:
    """Stop every use of a key."""
    show_key(connect().disable_key(name, version or 0, request_id=request_id))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@request_id_option
@common_options
def enable(name: str, version: int | None, request_id: str | None) -> None:
    """Undo disable."""
    show_key(connect().enable_key(name, version or 0, request_id=request_id))


@keys.command()
@_name_argument
@_version_option("Only this version.")
@request_id_option
@common_options
def delete(name: str, version: int | None, request_id: str | None) -> None:
    """Delete a disabled key. Until it is purged, undelete brings it back."""
    connect().delete_key(name, version or 0, request_id=request_id)
    _show_gone("deleted", name, version)


@keys.command()
@_name_argument
@_version_option("This version, or the deleted key that has it.")
@request_id_option
@common_options
def undelete(name: str, version: int | None, request_id: str | None) -> None:
    """Bring back a deleted key, still disabled."""
    show_key(connect().undelete_key(name, version or 0, request_id=request_id))


@keys.command()
@_name_argument
@_version_option("This version, or the deleted key that has it.")
@request_id_option
@common_options
def purge(name: str, version: int | None, request_id: str | None) -> None:
    """Destroy for good what was deleted under a name."""
    connect().purge_key(name, version or 0, request_id=request_id)
    _show_gone("purged", name, version)


@keys.command()
@_name_argument
@request_id_option
@common_options
def publish(name: str, request_id: str | None) -> None:
    """Serve a signing key's JWKS to anyone."""
    show_key(connect().publish_key(name, request_id=request_id))


@keys.command()
@_name_argument
@request_id_option
@common_options
def unpublish(name: str, request_id: str | None) -> None:
    """Undo publish."""
    show_key(connect().unpublish_key(name, request_id=request_id))
