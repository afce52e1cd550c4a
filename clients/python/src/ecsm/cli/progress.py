"""Shows on standard error how far a long job has come."""

import os
import stat
import sys
import threading
import time
from typing import BinaryIO

import click

from ecsm.cli.output import printable

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN = {True: 0.1, False: 5.0}  # On a terminal, and in a log.


class Progress:
    """One line that a terminal redraws. A log gets a line now and then, for many files only."""

    def __init__(self, verb: str, files: int) -> None:
        self._verb, self._files = verb, files
        self._done = self._bytes_read = 0
        self._terminal = sys.stderr.isatty()
        self._due = time.monotonic() + max(_QUIET_SECONDS, _SECONDS_BETWEEN[self._terminal])
        self._width = 0  # Of the line that is on the screen.
        self._lock = threading.RLock()
        self.stopped = False

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self.stopped = True
            self._erase()

    def _erase(self) -> None:
        if self._width:
            click.echo(f"\r{' ' * self._width}\r", err=True, nl=False)
            self._width = 0

    def say(self, line: str, *, err: bool = False) -> None:
        with self._lock:
            self._erase()
            click.echo(printable(line), err=err)

    def advance(self, *, files: int = 0, read: int = 0, part: float | None = None) -> None:
        with self._lock:
            self._done += files
            self._bytes_read += read
            shown = self._terminal or self._files > 1
            if self.stopped or not shown or time.monotonic() < self._due:
                return
            self._due = time.monotonic() + _SECONDS_BETWEEN[self._terminal]
            line = f"{self._verb}: {self._bytes_read / 2**20:,.0f} MiB read"
            if self._files > 1:
                line += f", {self._done:,} of {self._files:,} files"
            elif part is not None:
                line += f", at {part:.0%} of the file"
            if self._terminal:
                click.echo(f"\r{line:{self._width}}", err=True, nl=False)
                self._width = max(self._width, len(line))
            else:
                click.echo(line, err=True)


class Watched:
    """A file whose reading counts as progress, and ends when the job does.

    It reads the descriptor, not the buffer. One of gRPC's threads may be waiting for a pipe when
    the program ends, and Python aborts if that thread holds a buffer's lock.
    """

    def __init__(self, file: BinaryIO, progress: Progress) -> None:
        self._descriptor, self._progress = file.fileno(), progress
        self._seekable, self._ended = file.seekable(), False
        status = os.fstat(self._descriptor)
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def read(self, count: int) -> bytes:
        """Returns less than `count` only at the end."""
        parts: list[bytes] = []
        while count and not self._ended:
            if self._progress.stopped:
                raise InterruptedError("the job has ended")
            parts.append(part := os.read(self._descriptor, count))
            count, self._ended = count - len(part), not part
            share = self.tell() / self.size if self.size else None
            self._progress.advance(read=len(part), part=share)
        return b"".join(parts)

    def seekable(self) -> bool:
        return self._seekable

    def tell(self) -> int:
        return self.seek(0, os.SEEK_CUR)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._ended &= whence == os.SEEK_CUR
        return os.lseek(self._descriptor, offset, whence)
