"""Runs clang-tidy on the C++ sources of a configured build: tidy.py BUILD_DIR [FILE...].

Each FILE, a source or a header, is checked through the first unit that reads it. A clean result is
remembered until the unit, a header that it includes, its command or the checks change.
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
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CHECKS = ROOT / ".clang-tidy"
SETTINGS = [CHECKS, ROOT / "scripts/deps/lint.txt", ROOT / "scripts/deps/build.yml"]


class Unit(NamedTuple):
    source: Path
    compiler: str
    flags: tuple[str, ...]


def traits(source: Path, build: Path) -> set[tuple[str, ...]]:
    """What a unit shows to clang-tidy. One that shows nothing new is not checked."""
    if not source.is_relative_to(build):
        return {(str(source),)}
    # A written unit gathers sources of ours, as unity files and kernels do, or is protoc's.
    text = source.read_text() if source.exists() else ""
    ours = [
        name
        for name in re.findall(r'#include "(.+\.cc)"', text)
        if not Path(name).is_relative_to(build)
    ]
    # A kernel's source is compiled for every curve and instruction set. One unit stands for each
    # instruction set, and one for each family of curves, told by the first letter.
    variants = re.findall(r"#define (ECSM_TARGET \w+|ECSM_CURVE \w)", text) or [""]
    return {(name, variant) for name in ours for variant in variants}


def all_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = []
    for entry in entries:
        command = shlex.split(entry["command"])
        units.append(Unit(Path(entry["file"]), command[0], tuple(front_end_flags(command))))
    return units


def representatives(units: list[Unit], build: Path) -> list[Unit]:
    chosen = []
    seen: set[tuple[str, ...]] = set()
    for unit in units:
        if new := traits(unit.source, build) - seen:
            seen |= new
            chosen.append(unit)
    return chosen


def front_end_flags(command: list[str]) -> list[str]:
    """Keeps the flags that change how a source reads; drops tuning and precompiled headers."""
    flags = []
    words = iter(command[1:])
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-U", "-I", "-idirafter", "-std=", "-m", "-O")):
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


@cache
def inputs(unit: Unit) -> list[Path]:
    """The unit's source, and the headers of ours that it includes."""
    rule = subprocess.check_output([unit.compiler, "-MM", *unit.flags, unit.source], text=True)
    return [Path(name).resolve() for name in shlex.split(rule.replace("\\\n", ""))[1:]]


def first_reader(units: list[Unit], file: Path) -> Unit:
    for unit in sorted(units, key=lambda unit: unit.source.stem != file.stem):
        if file in inputs(unit):
            return unit
    sys.exit(f"no unit of the build reads {file}")


def is_clean(unit: Unit, passed: Path) -> bool:
    digest = hashlib.sha256(shlex.join(unit.flags).encode())
    for path in SETTINGS + inputs(unit):
        digest.update(path.read_bytes())
    stamp = passed / digest.hexdigest()
    if stamp.exists():
        return True
    tidy = ["clang-tidy", "--quiet", f"--config-file={CHECKS}", str(unit.source), "--"]
    tidy += [*library_flags(unit.compiler), *unit.flags, "-Wno-everything", "-Wthread-safety"]
    result = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    units = all_units(build)
    named = {first_reader(units, Path(name).resolve()) for name in sys.argv[2:]}
    passed = build / "tidy"
    passed.mkdir(exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or os.cpu_count() or 1)) as pool:
        chosen = named or representatives(units, build)
        clean = list(pool.map(lambda unit: is_clean(unit, passed), chosen))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} units are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
