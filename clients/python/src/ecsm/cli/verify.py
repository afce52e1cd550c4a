"""The command verify."""

import io
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import click

from ecsm._calls import MAX_MESSAGE_BYTES, AnyPublicKey, Readable
from ecsm.cli import files, many, signatures
from ecsm.cli.options import (
    EXIT_FAILURE,
    EXIT_INVALID,
    INPUT,
    chosen_key,
    common_options,
    connect,
    key_options,
    setting,
    signed_files_options,
)
from ecsm.cli.output import printable, show
from ecsm.cli.progress import Progress, Watched
from ecsm.cli.signatures import Format, Reading
from ecsm.client import Client
from ecsm.curves import Hash
from ecsm.errors import EcsmError, InvalidArgumentError, MessageTooLargeError
from ecsm.keys import PublicKey
from ecsm.results import Verdict

_LARGEST_FOR_A_HINT = 256 * 1024 * 1024  # Each hash that is tried reads the file again.
_USUAL_HASHES = (Hash.SHA256, Hash.SHA384, Hash.SHA512, Hash.SHA224, Hash.SHA1)


class Result(NamedTuple):
    valid: bool
    reason: str
    key_version: int

    def __str__(self) -> str:
        return "valid" if self.valid else f"invalid: {self.reason}"


class _Data:
    """What was signed, to be read once for each way in which a signature is tried.

    Of a pipe, a little is kept. More is kept, in a temporary file, only if that is `needed`.
    """

    def __init__(self, file: Watched, needed: bool, closing: ExitStack) -> None:
        self._file: Watched | BinaryIO = file
        self._head, size = b"", file.size
        if not file.seekable():
            self._head = file.read(MAX_MESSAGE_BYTES + 1)
            if len(self._head) <= MAX_MESSAGE_BYTES:
                self._file, size, self._head = io.BytesIO(self._head), len(self._head), b""
            elif needed:
                copy = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                copy.writelines(iter(lambda: self.read(MAX_MESSAGE_BYTES), b""))
                self._file, size = copy, copy.tell()
                copy.seek(0)
        self._start = self._file.tell() if self._file.seekable() else None
        self.is_small = size is not None and size <= _LARGEST_FOR_A_HINT

    def read(self, count: int) -> bytes:
        head, self._head = self._head[:count], self._head[count:]
        return head or self._file.read(count)

    def from_the_start(self) -> Readable:
        if self._start is None:
            return self
        self._file.seek(self._start)
        return self._file


@dataclass
class _Checker:
    client: Client
    key: AnyPublicKey
    hash: Hash | None
    format: Format | None
    require_low_s: bool
    progress: Progress

    def _verify(self, data: _Data, reading: Reading, hash: Hash | None) -> Verdict:
        return self.client.verify(
            self.key,
            data.from_the_start(),
            reading.signature,
            hash=hash,
            # DER is ECDSA's default. To name it would be an error with an Ed25519 key.
            format="raw" if reading.format == "raw" else self.format,
            require_low_s=self.require_low_s or None,
        )

    def _hint(self, data: _Data, reading: Reading) -> str:
        for hash in _USUAL_HASHES if data.is_small else ():
            # The server refuses any hash with Ed25519, and may refuse SHA-1.
            with suppress(EcsmError):
                if hash is not self.hash and self._verify(data, reading, hash):
                    return f"; it holds under --hash {hash.name.lower()}"
        return ""

    def check(self, path: Path, signature_file: Path) -> Result:
        try:
            signature = files.read(signature_file, signatures.decode)
        except InvalidArgumentError as error:
            raise many.FileError(error.message) from None
        shapes = signatures.readings(signature)
        readings = [reading for reading in shapes if self.format in (None, reading.format)]
        # Damaged DER can have the length of a raw signature, and is invalid.
        if shapes and not readings and not (self.format == "der" and signature[:1] == b"\x30"):
            raise many.FileError(
                f"{files.name_of(signature_file)} holds a {shapes[0].format} signature, not a "
                f"{self.format} one; drop --format"
            )
        with ExitStack() as closing:
            file = Watched(closing.enter_context(files.open_input(path)), self.progress)
            data, verdicts = _Data(file, len(readings) > 1, closing), []
            for reading in readings or [Reading(signature, self.format)]:
                try:
                    verdicts.append(verdict := self._verify(data, reading, self.hash))
                except MessageTooLargeError as error:
                    raise many.too_large(path, error) from None
                if verdict:
                    return Result(True, "", verdict.key_version)
            hint = self._hint(data, readings[0]) if readings else ""
        return Result(False, verdicts[0].reason + hint, 0)


def _check_many(checker: _Checker, paths: list[Path], suffix: str) -> None:
    def check(path: Path) -> Result:
        return checker.check(path, many.beside(path, suffix))

    rows: list[dict[str, Any]] = []
    with checker.progress as progress:
        for path, result in many.each_file(check, paths, progress):
            if isinstance(result, many.FileError):
                progress.say(f"ecsm: {result}", err=True)
                rows.append({"file": str(path), "valid": False, "error": str(result)})
            else:
                rows.append({"file": str(path), **result._asdict()})
                if not setting("json"):
                    progress.say(f"{path}: {result}")
    valid, unchecked = sum(row["valid"] for row in rows), sum("error" in row for row in rows)
    invalid = len(rows) - valid - unchecked
    show(rows, f"{valid} valid, {invalid} invalid, {unchecked} not checked")
    if valid < len(rows):
        raise click.exceptions.Exit(EXIT_FAILURE if unchecked else EXIT_INVALID)


@click.command()
@key_options("A public key or a certificate.")
@click.option(
    "-s",
    "--signature",
    "signature_file",
    type=INPUT,
    help="A file of its bytes, base64 or hex. By default FILE.sig.",
)
@signed_files_options("Accept an ECDSA signature in this form only.")
@click.option("--require-low-s", is_flag=True, help="Reject an s in the upper half of the order.")
@common_options
def verify(
    paths: tuple[Path, ...],
    signature_file: Path | None,
    suffix: str | None,
    hash: Hash | None,
    format: Format | None,
    require_low_s: bool,
    **key_choice: Any,
) -> None:
    """Check the signature of each FILE, or of standard input.

    The exit status is 0 if all are valid, 2 if one could not be checked, and otherwise 1.
    """
    several = len(paths) > 1 or suffix is not None
    if several and signature_file:
        raise InvalidArgumentError("--signature is for one file; without it, each has FILE.sig")
    suffix = ".sig" if suffix is None else suffix
    chosen = many.chosen_files(paths, suffix) if several else list(paths)
    if not (several or signature_file):
        signature_file = many.beside(chosen[0], suffix)
        if chosen[0] == files.STANDARD_INPUT or not signature_file.exists():
            raise InvalidArgumentError("name the signature with --signature, or put it in FILE.sig")
    key, progress = chosen_key(PublicKey, **key_choice), Progress("Verifying", len(chosen))
    checker = _Checker(connect(), key, hash, format, require_low_s, progress)
    if signature_file is None:
        _check_many(checker, chosen, suffix)
        return
    with progress:
        result = checker.check(chosen[0], signature_file)
    show(result._asdict(), printable(str(result)))
    if not result.valid:
        raise click.exceptions.Exit(EXIT_INVALID)
