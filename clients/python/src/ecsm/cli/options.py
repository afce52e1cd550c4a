"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from ecsm._environment import DEFAULT_TARGET, DEFAULT_TIMEOUT
from ecsm._token import token_in
from ecsm.cli.files import STANDARD_INPUT, read, read_key
from ecsm.client import Client
from ecsm.curves import Curve, Hash
from ecsm.errors import InvalidArgumentError
from ecsm.keys import KeyRef, PrivateKey, PublicKey
from ecsm.tls import Tls

EXIT_INVALID, EXIT_FAILURE, EXIT_INTERRUPTED = 1, 2, 130

Command = TypeVar("Command", bound=Callable[..., Any])
_Key = TypeVar("_Key", PrivateKey, PublicKey)

# Opening a file reports its own failure, in the same words everywhere.
PATH = click.Path(readable=False, path_type=Path)
PRIVATE_KEY_HELP = "A private key, which is sent to the server."
VERSION = click.IntRange(1, 2**32 - 1)


def _claim_standard_input(ctx: click.Context, param: click.Parameter) -> None:
    first = ctx.meta.setdefault("ecsm.reader_of_standard_input", param.name)
    if first != param.name and not ctx.resilient_parsing:
        raise InvalidArgumentError(
            "only one input can be standard input; name a file for the other"
        )


class _Input(click.Path):
    """A file to read, or `-`. A second reader of `-` would get nothing, and sign or verify that,
    so it is refused before the first one waits for its input."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        if path == STANDARD_INPUT and param and ctx:
            _claim_standard_input(ctx, param)
        return path


class _Named(click.types.StringParamType):
    def __init__(self, kind: type[Curve] | type[Hash]) -> None:
        self.name, self._kind = kind.__name__.lower(), kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._kind.parse(value)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = map(str, self._kind)
        return [
            CompletionItem(name) for name in names if name.lower().startswith(incomplete.lower())
        ]


INPUT = _Input()
CURVE, HASH = _Named(Curve), _Named(Hash)
curve_option = click.option("-c", "--curve", type=CURVE, default="P-256", show_default=True)


def _remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
    # These options may stand before or after a command's name. `meta` is shared by all levels.
    name = f"ecsm.{param.name}"
    if (
        name not in ctx.meta
        or ctx.get_parameter_source(str(param.name)) is ParameterSource.COMMANDLINE
    ):
        ctx.meta[name] = value


def setting(name: str) -> Any:
    return click.get_current_context().meta[f"ecsm.{name}"]


_COMMON: dict[str, dict[str, Any]] = {
    "--target": {
        "metavar": "HOST:PORT",
        "default": DEFAULT_TARGET,
        "show_default": True,
        "help": "The server, replicas separated by commas, or unix:PATH.",
    },
    "--tls": {"is_flag": True, "help": "Use TLS. The next four options imply it."},
    "--ca-file": {"type": PATH, "help": "Trust the certificates in this file."},
    "--client-cert": {"type": PATH, "help": "The certificate for mutual TLS."},
    "--client-key": {"type": PATH, "help": "Its private key."},
    "--server-name": {"help": "The name in the server's certificate, if not HOST."},
    "--token-file": {"type": INPUT, "help": "A file with the bearer token; or set ECSM_TOKEN."},
    "--insecure": {"is_flag": True, "help": "Let tokens and keys cross a network without TLS."},
    "--timeout": {
        "type": click.FloatRange(0, 86400, min_open=True),
        "default": DEFAULT_TIMEOUT,
        "metavar": "SECONDS",
        "help": "Each call's deadline.",
    },
    "--json": {"is_flag": True, "help": "Print the result as JSON."},
}


def common_options(command: Command) -> Command:
    for flag, details in reversed(_COMMON.items()):
        variable = "ECSM_" + flag[2:].replace("-", "_").upper()
        command = click.option(
            flag,
            envvar=variable,
            show_envvar=True,
            expose_value=False,
            callback=_remember,
            **details,
        )(command)
    return command


def connect() -> Client:
    """Returns a client for the common options, which is closed when the command ends."""
    tls = Tls(*map(setting, ("ca_file", "client_cert", "client_key", "server_name")))
    token, token_file = os.environ.get("ECSM_TOKEN", ""), setting("token_file")
    if token_file == STANDARD_INPUT:
        token, token_file = read(token_file, token_in), None
    client = Client(
        setting("target"),
        tls=tls if tls != Tls() else setting("tls"),
        token=token,
        token_file=token_file,
        timeout=setting("timeout"),
        insecure=setting("insecure"),
    )
    return click.get_current_context().with_resource(client)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _or_standard_input(
    ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    if not paths:
        _claim_standard_input(ctx, param)
    return paths or (STANDARD_INPUT,)


def signed_files_options(format_help: str) -> Callable[[Command], Command]:
    """Adds the parameters `paths`, `suffix`, `hash` and `format`."""
    formats = click.Choice(["der", "raw"], case_sensitive=False)
    return _together(
        click.argument(
            "paths", metavar="[FILE]...", type=INPUT, nargs=-1, callback=_or_standard_input
        ),
        click.option("--suffix", help="Of the signature beside each file; by default .sig."),
        click.option("--hash", type=HASH, help="By default, the one that suits the curve."),
        click.option("--format", type=formats, help=format_help),
    )


def key_file_options() -> Callable[[Command], Command]:
    """Adds the parameters `curve`, `password_file` and `kid`, for `read_key`."""
    return _together(
        click.option("-c", "--curve", type=CURVE, help="Of a raw key, which does not name it."),
        click.option(
            "--password-file",
            type=INPUT,
            help="Its first line decrypts the key, here. By default a terminal is asked.",
        ),
        click.option("--kid", help="Chooses a key from a JWK Set."),
    )


def key_options(file_help: str) -> Callable[[Command], Command]:
    """Adds the parameters that `chosen_key` reads."""
    return _together(
        click.option("-k", "--key", metavar="NAME", help="A key that the server holds."),
        click.option("--key-version", type=VERSION, metavar="N", help="One version of that key."),
        click.option("-f", "--key-file", type=INPUT, help=file_help),
        key_file_options(),
    )


def chosen_key(
    kind: type[_Key],
    key: str | None,
    key_version: int | None,
    key_file: Path | None,
    **reading: Any,
) -> _Key | KeyRef:
    if key is not None and key_file is None:
        if key.lower().endswith((".pem", ".pub", ".der", ".jwk", ".key")) and Path(key).is_file():
            click.echo("ecsm: note: --key names a stored key; for a file use --key-file", err=True)
        if reading["kid"]:
            raise InvalidArgumentError("--kid is for a key file; with --key use --key-version")
        return KeyRef(key, key_version or 0)
    if key_file is not None and key is None and key_version is None:
        return read_key(kind, key_file, **reading)
    raise InvalidArgumentError("name one key: --key NAME [--key-version N], or --key-file FILE")
