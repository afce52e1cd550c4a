"""Searches the memory of a server that a test started, for secrets that the test knows."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from .process import Process

PAGE = 4096
WORD = 8
IN_MEMORY_OR_SWAP = 3 << 62


@dataclass(frozen=True)
class Finding:
    name: str
    spelling: str
    address: int
    mapping: str  # Its file or name, if any.
    flags: frozenset[str]  # The VmFlags of /proc: "lo" is locked, and "dd" left out of core dumps.

    @property
    def is_locked(self) -> bool:
        return {"lo", "dd"} <= self.flags


def used_memory(server: Process) -> Iterator[tuple[int, bytes, str, frozenset[str]]]:
    """Each run of writable pages that are in use, with its address and its mapping."""
    proc = Path(f"/proc/{server.process.pid}")
    try:
        maps = (proc / "smaps").read_text()
        memory, pages = (proc / "mem").open("rb", 0), (proc / "pagemap").open("rb", 0)
    except PermissionError:
        pytest.skip("the server forbids tracing, so reading its memory needs root")
    if re.search(r"^7fff8000-|/libasan", maps, re.MULTILINE):
        pytest.skip("a sanitizer's heap is not wiped")
    pattern = r"^(\w+)-(\w+) rw.. \S+ \S+ \S+ *(.*)\n(?:.*\n)*?VmFlags: (.*)"
    with memory, pages:
        for first, last, mapping, flags in re.findall(pattern, maps, re.MULTILINE):
            start, end = int(first, 16), int(last, 16)
            pages.seek(start // PAGE * WORD)
            entries = memoryview(pages.read((end - start) // PAGE * WORD)).cast("Q")
            used = bytes(bool(entry & IN_MEMORY_OR_SWAP) for entry in entries)
            for run in re.finditer(b"\1+", used):
                address = start + run.start() * PAGE
                memory.seek(address)
                try:
                    contents = memory.read(len(run[0]) * PAGE)
                except OSError:  # Unmapped since.
                    continue
                yield address, contents, mapping, frozenset(flags.split())


class Secrets:
    """Finds any 15 bytes of a secret, or 23 characters of it as hexadecimal or base64."""

    def __init__(self) -> None:
        self.names: list[str] = []
        # Each word at any offset of a spelling: whose it is, which spelling, and the text if any.
        self.words: dict[int, tuple[str, str, bytes | None]] = {}

    def add(self, kind: str, secret: bytes) -> str:
        """Returns the name under which it is found."""
        name = f"{kind} #{len(self.names)}"
        self.names.append(name)
        self.add_spelling(name, "raw", secret)
        self.add_spelling(name, "little-endian", secret[::-1])
        halves = (secret[at : at + 4][::-1] for at in range(0, len(secret), 4))
        self.add_spelling(name, "as SHA-256 loads it", b"".join(halves))
        for text in secret.hex(), secret.hex().upper():
            self.add_spelling(name, "hex", text.encode(), is_text=True)
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            for shift in range(3):
                self.add_spelling(name, "base64", encode(secret[shift:]), is_text=True)
        return name

    def add_spelling(self, name: str, spelling: str, data: bytes, is_text: bool = False) -> None:
        for at in range(len(data) - WORD + 1):
            word = memoryview(data[at : at + WORD]).cast("Q")[0]
            self.words[word] = name, spelling, data if is_text else None

    def find(self, server: Process) -> list[Finding]:
        """One finding for each word."""
        findings = []
        for address, contents, mapping, flags in used_memory(server):
            words = memoryview(contents).cast("Q")
            if self.words.keys().isdisjoint(words):
                continue
            for index, word in enumerate(words):
                if word not in self.words:
                    continue
                name, spelling, text = self.words[word]
                at = index * WORD
                # Eight characters alone could be chance.
                if text is None or contents[at : at + 2 * WORD].ljust(2 * WORD) in text:
                    findings.append(Finding(name, spelling, address + at, mapping, flags))
        return findings
