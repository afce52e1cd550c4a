"""The whole server beside Intel crypto_mb's bare kernels, which `make bench` builds."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from server.tests.harness.ecsmd import Server, serving

from .drivers import Json
from .goals import CELLS, NO_TABLES, SATURATING
from .rounds import Goal, Rounds, server_rate


def _kernel_rate(bench: list[str], workload: Json) -> Json:
    with tempfile.NamedTemporaryFile() as output:
        flags = [f"--curves={workload['curve']}", f"--operations={workload['operation']}"]
        flags += ["--backends=ifma", "--max_threads=1", "--rounds=5", f"--json={output.name}"]
        subprocess.run([*bench, *flags], capture_output=True, check=True)
        timings = json.load(output)["results"]
    return {"rate": 1e6 / next(t["micros"] for t in timings if t["library"] == "crypto_mb")}


def _cell(server: Server, bench: list[str], seconds: float, curve: str, operation: str) -> Goal:
    workload = {"curve": curve, "operation": operation}

    def measure(name: str) -> Json:
        if name == "crypto_mb":
            return _kernel_rate(bench, workload)
        return server_rate(server, seconds, workload | SATURATING["Batch"])

    title = f"Batch, {curve} {operation}: rate per CPU second over crypto_mb's"
    names = ("ecsmd", "crypto_mb")
    return Rounds(names, measure).goal(title, *names, at_least=0.7)


def crypto_mb(server: Server, scale: float) -> Iterator[Goal]:
    program = server.binary.with_name("ecsm-bench")
    plugin = Path(os.environ.get("ECSM_DEPS", ".deps"), "peers", "crypto_mb.so")
    if not (program.exists() and plugin.exists() and 'backend="ifma"' in server.metrics()):
        print("  skipped: this needs a CPU with AVX-512 IFMA, and `make bench` to have run")
        return
    ratios = []
    with serving(server.binary, NO_TABLES) as plain:
        for curve, operation in CELLS:
            goal = _cell(plain, [str(program), f"--peers={plugin}"], 0.3 * scale, curve, operation)
            ratios.append(goal.value)
            yield goal
    yield Goal("Batch over crypto_mb: geometric mean", geometric_mean(ratios), "x", at_least=1)
