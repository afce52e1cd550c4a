"""The `ecsm` command."""

import os
import sys
from typing import Any

import click
from click.shell_completion import get_completion_class

from ecsm import _text
from ecsm.cli import (
    cert,
    conformance,
    credentials,
    files,
    keys,
    many,
    modes,
    operations,
    sign,
    ssh_agent,
    status,
    verify,
)
from ecsm.cli.options import EXIT_FAILURE, EXIT_INTERRUPTED, common_options
from ecsm.cli.output import printable
from ecsm.errors import (
    AlreadyExistsError,
    DamagedKeysError,
    DeadlineExceededError,
    EcsmError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OverloadedError,
    PermissionDeniedError,
    UnauthenticatedError,
)

_NEXT_STEPS: dict[type[EcsmError], str] = {
    AlreadyExistsError: "choose another name, or use `ecsm keys rotate`",
    DamagedKeysError: "`ecsm keys get NAME` gives the cause",
    DeadlineExceededError: "check the target, or raise --timeout",
    FailedPreconditionError: "`ecsm keys get NAME` shows the key's state and purpose",
    NotFoundError: "`ecsm keys list` shows the keys",
    OverloadedError: "try again later",
    PermissionDeniedError: "ask for a grant in the server's policy",
    UnauthenticatedError: "pass --token-file or set ECSM_TOKEN, or use --client-cert",
}


def _describe(error: Exception) -> str:
    if isinstance(error, InvalidArgumentError):
        return files.in_users_terms(error.message)
    if isinstance(error, many.FileError):
        return str(error)
    if isinstance(error, EcsmError):
        step = _NEXT_STEPS.get(type(error))
        if error.request_id:
            step = f"to be sure of the change, repeat it with --request-id {error.request_id}"
        return f"{error.message.rstrip('.')}; {step}" if step else error.message
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "ecsm"
        return f"{error.format_message().rstrip('.')}; see `{command} --help`"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; check the path and its permissions"
    if isinstance(error, UnicodeError):
        return "an argument is not valid UTF-8"
    return str(error) if isinstance(error, OSError) else f"unexpected {error!r}; please report it"


def _fail(error: Exception) -> click.exceptions.Exit:
    said = _describe(error)  # Click and the system quote the argument that they could not use.
    click.echo(
        f"ecsm: {_text.NOT_A_NAME if _text.may_be_secret(said) else printable(said)}", err=True
    )
    return click.exceptions.Exit(EXIT_FAILURE)


class _Root(click.Group):
    """Ends every failure with one line and status 2. Python and Click would often exit with 1,
    which here means that a signature is invalid."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
            raise
        except (KeyboardInterrupt, click.Abort):
            raise click.exceptions.Exit(EXIT_INTERRUPTED) from None
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise click.exceptions.Exit(EXIT_FAILURE) from None
        except Exception as error:
            raise _fail(error) from None


@click.group(
    cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="ecsm")
@common_options
def root() -> None:
    """Generate keys, sign, verify and agree on secrets with an ecsm server.

    The exit status is 0 for success, 1 for an invalid signature or a failed conformance run, and 2
    when the job could not be done.
    """


@root.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    In ~/.bashrc: eval "$(ecsm completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(root, {}, "ecsm", "_ECSM_COMPLETE").source())


for _command in (
    operations.keygen,
    sign.sign,
    verify.verify,
    operations.ecdh,
    keys.keys,
    credentials.jwt,
    cert.csr,
    cert.cert,
    ssh_agent.ssh_agent,
    status.status,
    modes.compare_modes,
    conformance.conformance,
):
    root.add_command(_command)


def main() -> None:
    # gRPC reads this with its first channel, and would add its own lines to failures we explain.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    root(prog_name="ecsm")
