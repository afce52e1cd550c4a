"""Reads and writes the files that commands are given."""

import base64
import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import click

from ecsm._calls import MAX_MESSAGE_BYTES
from ecsm.curves import Hash
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PrivateKey, PublicKey

STANDARD_INPUT = Path("-")
_PROGRESS_FROM_BYTES = 64 * 1024 * 1024
_LONGEST_SIGNATURE = 153  # DER, with r and s of 72 bytes.
_Key = TypeVar("_Key", PrivateKey, PublicKey)


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")


def name_of(path: Path) -> str:
    """What a message calls an input."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def _read_small(path: Path) -> bytes:
    with _open(path) as file:
        data = file.read(MAX_MESSAGE_BYTES + 1)
    if len(data) > MAX_MESSAGE_BYTES:
        raise InvalidArgumentError(f"{name_of(path)} is larger than 1 MiB; is it the right file?")
    return data


def read_text(path: Path) -> str:
    return _read_small(path).decode("utf-8-sig", "replace")


def read_key(kind: type[_Key], path: Path) -> _Key:
    return kind.parse(_read_small(path)) if path == STANDARD_INPUT else kind.load(path)


def _decode_signature(text: str) -> bytes | None:
    # `openssl dgst -hex` puts "ALGORITHM(file)= " first.
    words = text.rpartition(")= ")[2].split()
    # Wrapped lines are alike but for the last. A title above them could pass for base64.
    widths = [len(word) for word in words]
    if not words or set(widths[:-1]) - {max(widths)}:
        return None
    with suppress(ValueError):
        if re.fullmatch(r"[0-9a-fA-F]+", joined := "".join(words)):
            return bytes.fromhex(joined)
        if re.fullmatch(r"[-_+/A-Za-z0-9]+=*", joined):
            return base64.urlsafe_b64decode(joined + "==")
    return None


def read_signature(path: Path) -> bytes:
    """Reads a signature as bytes, hex or base64. No real signature's bytes are all text."""
    data = _read_small(path)
    text = data.decode("utf-8-sig", "surrogateescape")
    signature = _decode_signature(text) if "".join(text.split()).isprintable() else data
    # Calling the wrong file an invalid signature would send its owner after a forger.
    if signature is None or len(signature) > _LONGEST_SIGNATURE:
        raise InvalidArgumentError(
            f"{name_of(path)} is not a signature; "
            "it must hold only its bytes, or base64 or hex in UTF-8"
        )
    return signature


def read_signed_data(path: Path, choose_hash: Callable[[], Hash]) -> tuple[bytes, Hash | None]:
    """Returns a small file's content and None, or a large file's digest and its hash."""
    with _open(path) as file:
        data = file.read(MAX_MESSAGE_BYTES + 1)
        if len(data) <= MAX_MESSAGE_BYTES:
            return data, None
        hash = choose_hash()
        state = hash.new(data)
        status = os.fstat(file.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        quiet = size < _PROGRESS_FROM_BYTES or not sys.stderr.isatty()
        with click.progressbar(length=size, label="Hashing", file=sys.stderr, hidden=quiet) as bar:
            bar.update(len(data))
            while data := file.read(MAX_MESSAGE_BYTES):
                state.update(data)
                bar.update(len(data))
        return state.digest(), hash


def write_new(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Writes a file that must not exist yet. By default only its owner can read it."""
    try:
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except FileExistsError:
        raise InvalidArgumentError(
            f"{path} exists and is left as it is; choose another name"
        ) from None
    try:
        with file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_result(path: Path, content: bytes, inputs: list[Path | None]) -> None:
    """Writes a signature or a request, replacing an older one but never an input or a key."""
    if path.is_file():
        with path.open("rb") as file:
            holds_key = b"PRIVATE KEY-----" in file.read(MAX_MESSAGE_BYTES)
        if holds_key or any(other and other.exists() and path.samefile(other) for other in inputs):
            raise InvalidArgumentError(f"{path} is an input or a private key; choose another name")
    path.write_bytes(content)
