"""The group `ecsm keys`, and the commands of a key's life."""

import json
from datetime import timedelta
from typing import Any

import click

from ecsm.cli import key_import, key_inventory, ssh_wire
from ecsm.cli.durations import DURATION
from ecsm.cli.files import name_field
from ecsm.cli.key_display import show_key
from ecsm.cli.key_options import name_argument, new_key_options, request_id_option, version_option
from ecsm.cli.options import common_options, connect, curve_option
from ecsm.cli.output import printable, show
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError, NotFoundError
from ecsm.results import KeyVersion, StoredKey


def version_of(key: StoredKey, number: int | None) -> KeyVersion:
    """By default the primary."""
    if number and number not in key.versions:
        raise NotFoundError(f"{key.name} has no version {number}")
    return key.versions[number or key.primary_version]


@click.group(commands=[*key_import.COMMANDS, *key_inventory.COMMANDS])
@common_options
def keys() -> None:
    """Manage keys that stay on the server."""


@keys.command()
@name_argument
@curve_option
@new_key_options
@common_options
def create(name: str, curve: Curve, **options: Any) -> None:
    """Make a new key."""
    show_key(connect().create_key(name, curve, **options))


@keys.command()
@name_argument
@common_options
def get(name: str) -> None:
    """Show a key's state and versions."""
    show_key(connect().get_key(name))


@keys.command()
@name_argument
@version_option("By default the primary.")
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


@keys.command()
@name_argument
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
@name_argument
@version_option("By default the newest.")
@request_id_option
@common_options
def promote(name: str, version: int | None, request_id: str | None) -> None:
    """Make a version the primary."""
    show_key(connect().promote_key(name, version or 0, request_id=request_id))


@keys.command()
@name_argument
@version_option("Only this version.")
@request_id_option
@common_options
def disable(name: str, version: int | None, request_id: str | None) -> None:
    """Stop every use of a key."""
    show_key(connect().disable_key(name, version or 0, request_id=request_id))


@keys.command()
@name_argument
@version_option("Only this version.")
@request_id_option
@common_options
def enable(name: str, version: int | None, request_id: str | None) -> None:
    """Undo disable."""
    show_key(connect().enable_key(name, version or 0, request_id=request_id))


@keys.command()
@name_argument
@version_option("Only this version.")
@request_id_option
@common_options
def delete(name: str, version: int | None, request_id: str | None) -> None:
    """Delete a disabled key. Until it is purged, undelete brings it back."""
    connect().delete_key(name, version or 0, request_id=request_id)
    _show_gone("deleted", name, version)


@keys.command()
@name_argument
@version_option("This version, or the deleted key that has it.")
@request_id_option
@common_options
def undelete(name: str, version: int | None, request_id: str | None) -> None:
    """Bring back a deleted key, still disabled."""
    show_key(connect().undelete_key(name, version or 0, request_id=request_id))


@keys.command()
@name_argument
@version_option("This version, or the deleted key that has it.")
@request_id_option
@common_options
def purge(name: str, version: int | None, request_id: str | None) -> None:
    """Destroy for good what was deleted under a name."""
    connect().purge_key(name, version or 0, request_id=request_id)
    _show_gone("purged", name, version)


@keys.command()
@name_argument
@request_id_option
@common_options
def publish(name: str, request_id: str | None) -> None:
    """Serve a signing key's JWKS to anyone."""
    show_key(connect().publish_key(name, request_id=request_id))


@keys.command()
@name_argument
@request_id_option
@common_options
def unpublish(name: str, request_id: str | None) -> None:
    """Undo publish."""
    show_key(connect().unpublish_key(name, request_id=request_id))


@keys.command()
@name_argument
@click.option("--every", "period", type=DURATION, required=True, help="Add a version this often.")
@click.option(
    "--lead",
    type=DURATION,
    help="Promote it after this long. By default half of --every, from 1h to 1d.",
)
@click.option(
    "--retention",
    type=DURATION,
    help="Disable the version that it replaces after this long. By default --every.",
)
@click.option("--delete-after", type=DURATION, help="Delete that one this much later still.")
@request_id_option
@common_options
def schedule(name: str, period: timedelta, **options: Any) -> None:
    """Have the servers rotate a key by themselves. Times are like 12h or 30d."""
    for field, flag in {"period": "every", "lead": "lead", "retention": "retention"}.items():
        name_field(f"schedule.{field}_seconds", f"--{flag}")
    name_field("schedule.delete_after_seconds", "--delete-after")
    show_key(connect().schedule_key(name, period, **options))


@keys.command()
@name_argument
@request_id_option
@common_options
def unschedule(name: str, request_id: str | None) -> None:
    """Undo schedule. The versions stay as they are."""
    show_key(connect().unschedule_key(name, request_id=request_id))


@keys.command()
@name_argument
@request_id_option
@common_options
def protect(name: str, request_id: str | None) -> None:
    """Keep a key and its versions from being deleted."""
    show_key(connect().protect_key(name, request_id=request_id))


@keys.command()
@name_argument
@request_id_option
@common_options
def unprotect(name: str, request_id: str | None) -> None:
    """Undo protect."""
    show_key(connect().unprotect_key(name, request_id=request_id))
