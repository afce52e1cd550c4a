"""Reads the small files that people save: keys, signatures, claims, tokens and certificates."""

import base64
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

from ecsm import der
from ecsm.errors import InvalidArgumentError

MAX_FILE_BYTES = 1024 * 1024

FilePath = str | os.PathLike[str]
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----((?:(?!-----).)*)-----END \1-----", re.S)
_SECRET = re.compile(r'PRIVATE KEY-----|"d"\s*:\s*"|\A\s*(0x)?[0-9a-f]{32,}\s*\Z', re.I)
NOT_A_NAME = "what should be a file's name looks like its content, and is not shown; name the file"


class Unreadable(Exception):
    """What is wrong with an input, as the rest of a sentence that starts with its name."""


@contextmanager
def called(name: object) -> Iterator[None]:
    """Turns `Unreadable` into an error about `name`."""
    try:
        yield
    except Unreadable as cause:
        raise InvalidArgumentError(f"{name} {cause}") from None


def read_small(file: BinaryIO) -> bytes:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable("is larger than 1 MiB; is it the right file?")
    return data


def may_be_secret(argument: str) -> bool:
    """Whether a key or a token seems to stand where the name of its file belongs."""
    return bool(_SECRET.search(argument))


def read_file(path: FilePath) -> bytes:
    try:
        with open(path, "rb") as file:
            return read_small(file)
    except OSError:
        if may_be_secret(os.fsdecode(path)):
            raise InvalidArgumentError(NOT_A_NAME) from None
        raise


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"is not UTF-8 (see line {line}); save it as UTF-8") from None
    if "\0" in text:
        raise Unreadable("is not UTF-8 text (it has NUL bytes, as UTF-16 has); save it as UTF-8")
    return text


def is_binary(data: bytes) -> bool:
    """Tells the bytes of a key or a signature from text, even from text that is not UTF-8.

    Text has no control characters but the NULs of UTF-16, and is UTF-8 or nearly all ASCII. Fewer
    than one in 10^8 random strings of 32 bytes is like that.
    """
    visible = data.replace(b"\0", b"")
    if data and not visible:
        return True
    unusual = len(visible) - len(visible.decode("utf-8", "ignore").encode())
    return bool(_CONTROLS.search(visible)) or unusual > max(2, len(visible) // 16)


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in members:
        if name in found:
            raise Unreadable(f"has the member {name!r} twice; keep one")
        found[name] = value
    return found


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is not JSON: {error}") from None


def from_hex_or_base64(text: str) -> bytes | None:
    """Decodes text that is nothing else. Hex may have `0x`, colons and spaces."""
    words = text.split()
    joined = "".join(words)
    with suppress(ValueError):
        if re.fullmatch(r"(0[xX])?[0-9a-fA-F:]+", joined):
            return bytes.fromhex(re.sub("^0[xX]|:", "", joined))
        # Wrapped lines are alike but for the last. A title above them could pass for base64.
        widths = [len(word) for word in words]
        if re.fullmatch(r"[-_+/A-Za-z0-9]+=*", joined) and not set(widths[:-1]) - {max(widths)}:
            return base64.urlsafe_b64decode(joined + "==")
    return None


class PemBlock(NamedTuple):
    label: str
    body: bytes  # Its lines, with any headers.

    def __bytes__(self) -> bytes:
        label = self.label.encode()
        return b"-----BEGIN %s-----\n%s\n-----END %s-----\n" % (label, self.body, label)

    def without_trust(self) -> "PemBlock":
        """Takes off the trust settings that OpenSSL can put after a certificate."""
        if self.label != "TRUSTED CERTIFICATE":
            return self
        encoded = from_hex_or_base64(self.body.decode("latin-1")) or b""
        plain = encoded.removesuffix(der.outline(encoded)[1])
        return pem_blocks(pem("CERTIFICATE", plain).encode())[0]


def pem_blocks(data: bytes) -> list[PemBlock]:
    """Finds the blocks, whatever surrounds them and however their lines were ended or indented."""
    blocks = []
    for label, body in _PEM_BLOCK.findall(data):
        lines = [line.strip() for line in re.split(rb"[\r\n]|\\[rn]", body)]
        headers = [line for line in lines if b":" in line]
        content = b"".join(b"".join(line.split()) for line in lines if b":" not in line)
        lines = [*headers, b""] if headers else []
        blocks.append(PemBlock(label.decode(), b"\n".join(lines + re.findall(b".{1,64}", content))))
    if len(blocks) < data.count(b"-----BEGIN "):
        raise Unreadable("is cut short: a BEGIN line has no matching END line")
    return blocks


def pem(label: str, encoded: bytes) -> str:
    lines = re.findall(b".{1,64}", base64.b64encode(encoded))
    return bytes(PemBlock(label, b"\n".join(lines))).decode()
