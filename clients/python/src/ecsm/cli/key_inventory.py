"""The commands that tell which keys there are, what they are for, and who uses them."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

import click

from ecsm.cli.durations import DURATION
from ecsm.cli.key_display import fields_of_key, labels_text, show_key, state_word, step_text, when
from ecsm.cli.key_options import labels_option, name_argument, request_id_option
from ecsm.cli.options import common_options, connect, setting
from ecsm.cli.output import show, table
from ecsm.errors import DamagedKeysError
from ecsm.results import DeletedKey, StoredKey

T = TypeVar("T")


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
    return fields_of_key(gone.key) | {"deleted_version": gone.version or None, **times}


def _deleted_row(gone: DeletedKey) -> tuple[object, ...]:
    what = gone.version or f"all ({', '.join(map(str, gone.key.versions))})"
    return gone.key.name, gone.key.curve, what, when(gone.deleted), when(gone.purge_due)


def _listed_fields(key: StoredKey) -> dict[str, object]:
    return fields_of_key(key) | {"last_use": key.last_use and key.last_use.isoformat()}


def _listed_row(key: StoredKey) -> tuple[object, ...]:
    state, last_use = state_word(key.enabled), when(key.last_use) if key.last_use else "-"
    return key.name, key.curve, key.purpose, state, key.primary_version, last_use, labels_text(key)


@click.command("list")
@click.argument("prefix", default="")
@labels_option("Only keys with this label")
@click.option("--unused-for", type=DURATION, help="Only keys not used for this long, like 90d.")
@click.option("--overdue", is_flag=True, help="Only keys whose schedule is behind, and why.")
@click.option("--deleted", is_flag=True, help="List what undelete can still bring back.")
@common_options
def list_(prefix: str, overdue: bool, deleted: bool, **filters: Any) -> None:
    """List the keys, or those whose names start with PREFIX."""
    if deleted:
        if overdue or any(filters.values()):
            raise click.UsageError("--deleted goes with no other filter than PREFIX")
        gone = connect().list_deleted_keys(prefix)
        _show_all(gone, _deleted_fields, "NAME CURVE VERSION DELETED PURGE-DUE", _deleted_row)
        return
    found = connect().list_keys(prefix, **filters)
    if overdue:
        late = datetime.now(timezone.utc) - timedelta(seconds=5)
        _show_all(
            (key for key in found if key.next_steps and key.next_steps[0].due < late),
            _listed_fields,
            "NAME STEP",
            lambda key: (key.name, step_text(key.next_steps[0])),
        )
        return
    heading = "NAME CURVE PURPOSE STATE PRIMARY LAST-USE LABELS"
    _show_all(found, _listed_fields, heading, _listed_row)


@click.command()
@name_argument
@click.option("--description", help="What the key is for. An empty one removes it.")
@labels_option("A label to add or change")
@click.option(
    "--remove-label", "remove_labels", metavar="NAME", multiple=True, help="May be repeated."
)
@request_id_option
@common_options
def update(name: str, **changes: Any) -> None:
    """Change a key's description and labels."""
    if changes["description"] is None and not (changes["labels"] or changes["remove_labels"]):
        raise click.UsageError("give --description, --label or --remove-label")
    show_key(connect().update_key(name, **changes))


@click.command()
@name_argument
@common_options
def usage(name: str) -> None:
    """Show who last used each version of a key, and when."""
    found = connect().key_usage(name)
    rows: list[Iterable[object]] = [("VERSION", "IDENTITY", "LAST-USE")]
    versions = []
    for version, users in found.versions.items():
        uses = [(version, who or "-", when(time)) for who, time in users.items()]
        rows += uses or [(version, "-", f"none since {when(found.known_since)}")]
        listed = [{"identity": who, "last_use": time.isoformat()} for who, time in users.items()]
        versions.append({"version": version, "users": listed})
    show({"versions": versions, "known_since": found.known_since.isoformat()}, table(rows))


@click.command()
@name_argument
@common_options
def history(name: str) -> None:
    """Show who changed a key, and when."""
    _show_all(
        connect().key_history(name),
        lambda change: asdict(change) | {"time": change.time.isoformat()},
        "TIME OPERATION VERSION IDENTITY PEER REQUEST-ID",
        lambda change: (
            when(change.time),
            change.operation,
            *(v or "-" for v in (change.version, change.identity, change.peer, change.request_id)),
        ),
    )


COMMANDS = [list_, update, usage, history]
