"""Starts a server on loopback, loads it, and prints what it measured."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import grpc

from server.tests.harness.ecsmd import Server, serving

from . import (
    goals,
    libraries,
    pkcs11,
    sharing,
    signing,
    soak,
    stored_keys,
    sweeps,
    transit,
    unary,
    workloads,
)
from .drivers import LOADTEST
from .rounds import Goal
from .signing import Rates
from .sweeps import Sweep

PARTS: dict[str, Callable[[Server, float], Iterator[Goal | Sweep | Rates]]] = {
    part.__name__: part
    for part in (
        sweeps.polling_stream,
        sweeps.stream,
        sweeps.calls,
        sweeps.ghz,
        sweeps.locust,
        signing.signing,
        unary.unary,
        unary.dedicated,
        transit.transit,
        pkcs11.pkcs11,
        goals.one_caller,
        goals.saturation,
        goals.efficiency,
        goals.batch_cost,
        libraries.crypto_mb,
        goals.key_tables,
        goals.fairness,
        sharing.neighbours,
        sharing.sharing_cost,
        goals.overload,
        goals.idle,
        stored_keys.stored_key,
        stored_keys.many_keys,
        workloads.issued_token,
        soak.soak,
    )
}
NEED_H2LOAD = {"signing", "unary", "dedicated", "transit", "pkcs11"}


def parse_arguments() -> argparse.Namespace:
    build = LOADTEST.parent / "build"
    parser = argparse.ArgumentParser(prog="python -m loadtest.sweep", description=__doc__)
    parser.add_argument(
        "--bin-dir", type=Path, default=build / "bin", help="holds ecsmd and ecsm-load"
    )
    parser.add_argument("--beside", type=Path, help="another ecsmd to compare with")
    parser.add_argument("--soak-pause", type=float, default=0, help="seconds between its cycles")
    parser.add_argument("--out", type=Path, help="a folder for report.html and the manual's plots")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the length of every run")
    arguments = parser.parse_args()
    if not 0.05 <= arguments.scale <= 50:
        parser.error("--scale must be from 0.05 to 50")
    if not 0 <= arguments.soak_pause <= 60:
        parser.error("--soak-pause must be from 0 to 60")
    if "ghz" in arguments.only and not shutil.which("ghz"):
        parser.error("ghz is not on PATH; `make loadtest` installs it, or leave it out with --only")
    if NEED_H2LOAD & set(arguments.only) and not shutil.which("h2load"):
        parser.error("h2load is not on PATH; `make loadtest` installs it")
    return arguments


def describe(server: Server) -> str:
    build = dict(re.findall(r'(version|backend|compiler|grpc)="([^"]*)"', server.metrics()))
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"ecsmd {build['version']}, {server.metric('ecsm_workers'):.0f} workers, "
        f"{build['backend']} back end, compiler {build['compiler']}, gRPC {build['grpc']}. "
        f"{len(os.sched_getaffinity(0))} CPUs ({models[0] if models else platform.machine()}), "
        "shared by the server and the load drivers, on loopback without TLS."
    )


def main() -> None:
    arguments = parse_arguments()
    parts = PARTS | {
        "unary": partial(unary.unary, beside=arguments.beside),
        "sharing_cost": partial(sharing.sharing_cost, beside=arguments.beside),
        "soak": partial(soak.soak, pause=arguments.soak_pause),
    }
    measured: list[Goal] = []
    drawn: list[Sweep | Rates] = []
    with serving(arguments.bin_dir / "ecsmd") as server:
        setting = describe(server)
        print(setting)
        for number, name in enumerate(arguments.only, 1):
            print(f"\n[{number}/{len(arguments.only)}] {name}", flush=True)
            for result in parts[name](server, arguments.scale):
                if not isinstance(result, Goal):
                    drawn.append(result)
                    continue
                measured.append(result)
                target = result.target and f" ({result.target})"
                line = f"{result.verdict:<6} {result.name}: {result.measured}{target}"
                print(f"  {line} {result.detail}", flush=True)
    if arguments.out:
        from .report import write  # Only the report needs matplotlib.

        print(f"\nWrote {write(arguments.out, setting, measured, drawn)}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, subprocess.SubprocessError, grpc.RpcError) as error:
        sys.exit(f"loadtest: {error}")
