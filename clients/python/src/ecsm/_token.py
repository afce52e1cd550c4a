"""A client's bearer token: one that was given, or that of a file, which may be replaced."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from ecsm import _text
from ecsm.errors import InvalidArgumentError

Metadata = tuple[tuple[str, str], ...]

_ONE_WORD = re.compile(r"[!-~]+")
_REREAD_SECONDS = 1.0


def token_in(data: bytes) -> str:
    """Reads a token's file. What is wrong with it is said without quoting it."""
    token = _text.decode(data).strip()
    if not token:
        raise _text.Unreadable("is empty; it must hold the token")
    if not _ONE_WORD.fullmatch(token):
        raise _text.Unreadable("must hold only the token, which is one word of printable ASCII")
    return token


def _metadata(token: str) -> Metadata:
    return (("authorization", f"Bearer {token}"),) if token else ()


class Token:
    """Threads may share it."""

    def __init__(self, token: str, file: _text.FilePath | None) -> None:
        self._file = None
        if file:
            with _text.called(os.fspath(file)):
                token = token_in(_text.read_file(file))
            if os.path.isfile(file):  # A pipe can be read only once.
                self._file = Path(file).absolute()
        elif token and not _ONE_WORD.fullmatch(token := token.strip()):
            raise InvalidArgumentError("the token must be one word of printable ASCII")
        self._metadata, self._read_at = _metadata(token), time.monotonic()

    def metadata(self) -> Metadata:
        if self._file and time.monotonic() - self._read_at > _REREAD_SECONDS:
            # A file that is being replaced leaves the last token in use.
            with suppress(OSError, InvalidArgumentError, _text.Unreadable):
                self._metadata = _metadata(token_in(_text.read_file(self._file)))
            # Only now, or another thread could send a token that expired during a long pause.
            self._read_at = time.monotonic()
        return self._metadata
