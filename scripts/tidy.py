"""Runs clang-tidy on the C++ sources of a finished build: tidy.py BUILD_DIR [FILE...].

A source that is compiled many times is checked once, with its first command. A clean result is
remembered until the source, a header that it includes, its command or the checks change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = [ROOT / ".clang-tidy", ROOT / "scripts/deps/lint.txt", ROOT / "scripts/deps/build.yml"]


def first_commands(build: Path) -> dict[Path, list[str]]:
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not source.is_relative_to(build):
            commands.setdefault(source, shlex.split(entry["command"]))
    return commands


def front_end_flags(command: list[str]) -> list[str]:
    """Keeps the flags that change how a source reads; drops tuning and precompiled headers."""
    flags = []
    words = iter(command[1:])
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-U", "-I", "-std=", "-m", "-O")):
            flags.append(word)
    return flags


@cache
def library_flags(compiler: str) -> list[str]:
    """Points clang at the compiler's C and C++ libraries, but not at its intrinsics."""
    probe = [compiler, "-E", "-v", "-x", "c++", os.devnull]
    report = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    folders = [Path(line).resolve() for line in re.findall(r"^ (/\S+)$", report, re.MULTILINE)]
    flags = ["-nostdlibinc"]
    for folder in folders:
        if not (folder / "stdarg.h").exists():
            flags += ["-isystem" if "c++" in folder.parts else "-idirafter", str(folder)]
    return flags


def fingerprint(source: Path, compiler: str, flags: list[str]) -> str:
    rule = subprocess.check_output([compiler, "-MM", *flags, source], text=True)
    inputs = [Path(name) for name in shlex.split(rule.replace("\\\n", ""))[1:]]
    digest = hashlib.sha256(shlex.join(flags).encode())
    for path in SETTINGS + inputs:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def is_clean(source: Path, command: list[str], passed: Path) -> bool:
    compiler, flags = command[0], front_end_flags(command)
    stamp = passed / fingerprint(source, compiler, flags)
    if stamp.exists():
        return True
    tidy = ["clang-tidy", "--quiet", str(source), "--", *flags, *library_flags(compiler), "-w"]
    result = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    commands = first_commands(build)
    sources = [Path(name).resolve() for name in sys.argv[2:]] or list(commands)
    passed = build / "tidy"
    passed.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda source: is_clean(source, commands[source], passed), sources))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
