"""Models ARM64's speed without the processor: cycles.py ECSM_TRACE PLUGIN.

qemu lists the instructions that an operation executes, ours and then the plug-in's. llvm-mca runs
evenly spaced pieces of that list through its model of a core.
"""

import argparse
import re
import subprocess
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

# What qemu pretends to be for each of llvm-mca's cores. AWS-LC chooses its code by the MIDR.
CORES = {
    "neoverse-v2": "max,sve=off,sme=off,pauth=off,midr=0x410fd4f0",
    "neoverse-n1": "neoverse-n1",
}
JOBS = {
    "P-256": ("generate_key", "sign", "verify", "ecdh"),
    "P-384": ("generate_key", "sign", "verify", "ecdh"),
    "Ed25519": ("generate_key", "sign", "verify"),
    "X25519": ("generate_key", "ecdh"),
}
PIECES, PIECE_LENGTH = 101, 1000


class Trace(NamedTuple):
    words: list[int]  # The instructions, in the order of their execution.
    calls: int


class Cost(NamedTuple):
    instructions: float
    cycles: float


def read_traces(log: Iterable[str]) -> Iterator[Trace]:
    """What ran between ecsm-trace's marks, from qemu's `-d in_asm,exec,nochain`."""
    blocks: dict[int, list[int]] = {}  # By their addresses.
    translated: list[int] = []
    words: list[int] = []
    calls = 0
    for line in log:
        if line.startswith("Trace 0:"):  # The main thread.
            if line.endswith(" EcsmTraceNext\n"):
                calls += 1
            elif calls and line.endswith(" EcsmTraceEnd\n"):
                yield Trace(words, calls)
                words, calls = [], 0
            elif calls:
                words += blocks[int(line.split("/")[1], 16)]
        elif line.startswith("IN:"):
            translated = []
        elif line.startswith("0x"):
            address, word = line.split()[:2]
            if not translated:
                blocks[int(address.rstrip(":"), 16)] = translated
            translated.append(int(word, 16))


def cycles_per_instruction(words: list[int], core: str) -> float:
    starts = (len(words) * i // PIECES for i in range(PIECES))
    sample = [word for start in starts for word in words[start : start + PIECE_LENGTH]]
    code = "\n".join(" ".join(map(hex, word.to_bytes(4, "little"))) for word in sample)
    disassemble = ["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+all"]
    text = subprocess.check_output(disassemble, input=code, text=True)
    # The callee follows in the list, so a call is only a jump: llvm-mca would charge 100 cycles.
    # It has no figures for the few atomic instructions.
    text = re.sub(r"^\t(blr?|ret|svc|(ldadd|swp|cas)\w*)\b.*", "\tb #4", text, flags=re.MULTILINE)
    mca = ["llvm-mca-19", "-mtriple=aarch64", "-mattr=+all", f"-mcpu={core}", "-iterations=1"]
    mca += ["-all-views=false", "-summary-view"]
    report = subprocess.check_output(mca, input=text, text=True)
    summary = dict(re.findall(r"(.+): +(\S+)", report))
    return int(summary["Total Cycles"]) / int(summary["Instructions"])


def costs(command: list[str], core: str) -> list[Cost]:
    qemu = ["qemu-aarch64", "-cpu", CORES[core], "-d", "in_asm,exec,nochain", "-D", "/dev/stdout"]
    found = []
    with subprocess.Popen(qemu + command, stdout=subprocess.PIPE, text=True) as process:
        for words, calls in read_traces(process.stdout or ()):
            instructions = len(words) / calls
            found.append(Cost(instructions, instructions * cycles_per_instruction(words, core)))
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("plugin")
    parser.add_argument("--backend", default="arm64")
    parser.add_argument("--cores", nargs="+", choices=CORES, default=list(CORES))
    parser.add_argument("--curves", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()
    print("| Core | Curve | Operation | Instructions | Peer's | Cycles | Peer's | Speed |")
    print("|---" * 8 + "|")
    jobs = [(curve, operation) for curve in args.curves for operation in JOBS[curve]]
    for core in args.cores:
        our_costs, peer_costs = (
            costs([args.program, args.backend, library, *chain.from_iterable(jobs)], core)
            for library in ("ecsm", args.plugin)
        )
        for job, ours, peer in zip(jobs, our_costs, peer_costs, strict=True):
            figures = ours.instructions, peer.instructions, ours.cycles, peer.cycles
            cells = [core, *job, *(f"{figure:,.0f}" for figure in figures)]
            print(f"| {' | '.join(cells)} | {peer.cycles / ours.cycles:.2f} |", flush=True)


if __name__ == "__main__":
    main()
