"""The command ssh-agent: its socket, and how long it lives."""

import errno
import math
import os
import shlex
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from ecsm.cli import ssh_wire
from ecsm.cli.options import PATH, common_options, connect
from ecsm.cli.output import printable, show
from ecsm.cli.ssh_identities import Identities
from ecsm.errors import InvalidArgumentError

MAX_MESSAGE_BYTES = 256 * 1024  # As OpenSSH's own agent.
MAX_CONNECTIONS = 200  # Others wait to be accepted. It is below every system's limit on files.
STOPS = (signal.SIGTERM, signal.SIGHUP)


def _warn(message: str) -> None:
    with suppress(OSError):
        click.echo(f"ecsm: {printable(message)}", err=True)


def _converse(connection: socket.socket, identities: Identities) -> None:
    with suppress(OSError), connection, connection.makefile("rb") as incoming:
        while len(head := incoming.read(4)) == 4:
            length = int.from_bytes(head, "big")
            if length > MAX_MESSAGE_BYTES:
                return _warn("a message is over the limit of 256 KiB; its connection is closed")
            if len(message := incoming.read(length)) < length:
                return
            connection.sendall(ssh_wire.strings(identities.answer(message)))


def _accept(listener: socket.socket, identities: Identities) -> None:
    room = threading.Semaphore(MAX_CONNECTIONS)

    def serve(connection: socket.socket) -> None:
        try:
            _converse(connection, identities)
        finally:
            room.release()

    while room.acquire():
        try:
            connection = listener.accept()[0]
        except OSError as error:
            if listener.fileno() < 0:
                return
            _warn(f"a connection could not be accepted: {error.strerror}")
            threading.Timer(1, room.release).start()
        else:
            threading.Thread(target=serve, args=[connection], daemon=True).start()


def _remove_if_dead(path: Path) -> None:
    """Clears away the socket of an agent that was killed, and refuses anything else."""
    try:
        is_socket = stat.S_ISSOCK(path.lstat().st_mode)
    except FileNotFoundError:
        return
    if not is_socket:
        raise InvalidArgumentError(f"{path} exists and is left as it is; choose another --socket")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(str(path)) != errno.ECONNREFUSED:
            raise InvalidArgumentError(f"{path} is in use; choose another --socket")
    path.unlink()


@contextmanager
def _private_socket(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        _remove_if_dead(path)
        mask = os.umask(0o177)
        try:
            listener.bind(str(path))
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        finally:
            os.umask(mask)
        ours = path.lstat()
        try:
            listener.listen(socket.SOMAXCONN)
            yield listener
        finally:
            with suppress(FileNotFoundError):
                if os.path.samestat(path.lstat(), ours):
                    path.unlink()


def _on(numbers: Sequence[int], act: Callable[[int], object]) -> None:
    for number in numbers:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As SIGHUP is under nohup.
            signal.signal(number, lambda number, _: act(number))


def _run(command: Sequence[str], path: Path) -> int:
    early: list[int] = []  # What comes while the child starts.
    _on(STOPS, early.append)
    _on((signal.SIGINT, signal.SIGQUIT), lambda _: None)  # A terminal sends these to the child too.
    child = subprocess.Popen(command, env=os.environ | {"SSH_AUTH_SOCK": str(path)})
    _on(STOPS, child.send_signal)
    for number in early:
        child.send_signal(number)
    status = child.wait(math.inf)  # With a timeout it polls, and so runs our handlers.
    return status if status >= 0 else 128 - status


@click.command("ssh-agent", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1)
@click.option(
    "-k",
    "--key",
    "names",
    metavar="NAME",
    multiple=True,
    required=True,
    help="A key that the server holds; may be repeated.",
)
@click.option("-a", "--socket", "path", type=PATH, help="Listen here. Only you can connect.")
@common_options
def ssh_agent(command: tuple[str, ...], names: tuple[str, ...], path: Path | None) -> None:
    """Let ssh, ssh-keygen and git sign with stored keys.

    With a COMMAND, it runs that with SSH_AUTH_SOCK set, and ends with its status. Without one, it
    serves --socket until it is stopped.
    """
    if not command and not path:
        raise click.UsageError("give a command to run, such as your shell, or --socket PATH")
    context = click.get_current_context()
    identities = Identities(connect(), names, _warn)
    _on(STOPS, lambda _: sys.exit(0))
    if path is None:
        folder = context.with_resource(tempfile.TemporaryDirectory(prefix="ecsm-"))
        path = Path(folder, "agent")
    path = path.absolute()
    listener = context.with_resource(_private_socket(path))
    threading.Thread(target=_accept, args=[listener, identities], daemon=True).start()
    if command:
        context.exit(_run(command, path))
    show({"socket": str(path)}, f"export SSH_AUTH_SOCK={shlex.quote(str(path))}")
    while True:  # A signal that comes just before a wait, or to another thread, does not end it.
        time.sleep(0.2)
