"""Reads the files that commands are given, and writes their results."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import click

from ecsm import _text
from ecsm._key_files import is_seed_and_public_key
from ecsm.cli import signatures
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.keys import PrivateKey, PublicKey

STANDARD_INPUT = Path("-")
_SHORTEST_KEY = 16
_REQUEST = re.compile(
    rb"\s*-----BEGIN ((?:NEW )?CERTIFICATE REQUEST)-----[\w\s+/=]*-----END \1-----\s*"
)
_JUNIT = re.compile(rb"(<\?xml[^>]*>\s*)?<testsuites?[\s/>]")

T = TypeVar("T")
_Key = TypeVar("_Key", PrivateKey, PublicKey)


def open_input(path: Path) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")


def name_of(path: Path) -> str:
    """What a message calls an input."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def read(path: Path, parse: Callable[[bytes], T]) -> T:
    """Reads a small file. What `parse` finds wrong is said of that file."""
    with _text.called(name_of(path)):
        piped = path == STANDARD_INPUT
        return parse(_text.read_small(sys.stdin.buffer) if piped else _text.read_file(path))


def _first_line(data: bytes) -> bytes:
    line = re.split("[\r\n]", _text.decode(data))[0]
    if not line:
        raise _text.Unreadable("has no password on its first line")
    return line.encode()


def read_key(
    kind: type[_Key],
    path: Path,
    *,
    field: str | None = None,
    curve: Curve | None = None,
    password_file: Path | None = None,
    kid: str | None = None,
) -> _Key:
    """Reads a key. An error of the server's about the request's `field` will name the file."""

    def password() -> bytes | str:
        if password_file:
            return read(password_file, _first_line)
        if not sys.stderr.isatty():
            return ""
        return str(click.prompt(f"Password for {name_of(path)}", hide_input=True, err=True))

    field = field or ("private_key" if kind is PrivateKey else "public_key")
    _files_of_fields()[field] = name = name_of(path)
    return kind.parse(read(path, bytes), curve=curve, password=password, kid=kid, name=name)


def _files_of_fields() -> dict[str, str]:
    found: dict[str, str] = click.get_current_context().meta.setdefault("ecsm.files_of_fields", {})
    return found


def name_field(field: str, name: str) -> None:
    """An error of the server's about the request's `field` will call it `name`."""
    _files_of_fields()[field] = name


def in_users_terms(message: str) -> str:
    """Replaces the field that an error starts with by the file or the option that it came from."""
    options = ("hash", "format", "low_s", "require_low_s", "cofactor", "purpose", "request_id")
    terms = {name: "--" + name.replace("_", "-") for name in options} | _files_of_fields()
    terms |= {"stored_key": "--key", "description": "--description"}
    field, _, cause = message.partition(" ")
    if "." in field and field in terms:
        return f"{terms[field]} {cause}"
    found = re.match(r"(\w+)(\.(curve|scalar|point|der|pem|jwk|name|ciphertext))? ", message)
    if not found or found[1] not in terms:
        return message
    subject = "--curve" if found[3] == "curve" else terms[found[1]]
    rest = message[found.end() :].replace("SIGNATURE_FORMAT_RAW", "raw")
    return f"{subject} {rest}"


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


def _is_older_result(old: bytes, named_as_signature: bool) -> bool:
    """Whether a file is known to hold no key. A key can be any bytes, in any wrapping, so what
    is not recognised counts as one."""
    if len(old) < _SHORTEST_KEY or _REQUEST.fullmatch(old) or _JUNIT.match(old):
        return True
    with suppress(_text.Unreadable):
        is_json = not _text.is_binary(old) and _text.decode(old).lstrip().startswith("{")
        if not is_json and b"-----" not in old:  # Those can hold more.
            signature = signatures.decode(old)
            formats = {reading.format for reading in signatures.readings(signature)}
            # Nothing but its name tells r and s from a secret of the same length.
            raw = named_as_signature and len(signature) >= 64 and "raw" in formats
            return "der" in formats or (raw and not is_seed_and_public_key(signature))
    return False


def check_replaceable(
    path: Path,
    inputs: Iterable[Path | None],
    suffix: str = ".sig",
    also: Callable[[bytes], bool] = lambda _: False,
) -> None:
    """Refuses a path unless it is free, or holds an older signature, request or report, or what
    `also` accepts."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return
    if not stat.S_ISREG(status.st_mode):
        return
    for other in filter(None, inputs):
        with suppress(OSError):
            read_from = os.fstat(0) if other == STANDARD_INPUT else other.stat()
            if os.path.samestat(status, read_from):
                raise InvalidArgumentError(f"{path} is an input; choose another name")
    with path.open("rb") as file:
        old = file.read(_text.MAX_FILE_BYTES)
    named = f".{path.name}".lower().endswith((suffix.lower(), ".sig", ".signature"))
    if not _is_older_result(old, named) and not also(old):
        raise InvalidArgumentError(
            f"{path} exists and may hold a key, so it is left as it is; remove it, or choose "
            "another name"
        )


def write_result(
    path: Path, content: bytes, inputs: Iterable[Path | None], suffix: str = ".sig"
) -> None:
    """Writes a signature, a request or a report, over nothing but an older one."""
    check_replaceable(path, inputs, suffix)
    path.write_bytes(content)
