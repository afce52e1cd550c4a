"""Options that the commands under `ecsm keys` share."""

from collections.abc import Callable

import click

from ecsm.cli.options import VERSION, Command

name_argument = click.argument("name")
request_id_option = click.option(
    "--request-id", metavar="ID", help="Of an earlier try, so that the change is not made twice."
)


def version_option(help: str) -> Callable[[Command], Command]:
    return click.option("--version", type=VERSION, metavar="N", help=help)


def _read_labels(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    labels: dict[str, str] = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        if labels.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values")
    return labels


def labels_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "-l",
        "--label",
        "labels",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_read_labels,
        help=f"{help}; may be repeated.",
    )


def new_key_options(command: Command) -> Command:
    """Adds the keyword arguments that `create_key` and `import_key` share."""
    purposes = click.Choice(["sign", "ecdh"], case_sensitive=False)
    for option in (
        request_id_option,
        labels_option("A label to find it by"),
        click.option("--description", default="", help="What the key is for."),
        click.option("--publish", is_flag=True, help="Serve its JWKS to anyone."),
        click.option("--purpose", type=purposes, help="By default sign, but ecdh on X25519."),
    ):
        command = option(command)
    return command
