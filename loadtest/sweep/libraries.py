"""The whole server beside the bare libraries that `make bench` builds."""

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


def library_plugin(server: Server, library: str) -> Path | None:
    """Its plug-in for ecsm-bench, if both are built and it runs on this CPU."""
    name = library.lower().replace("-", "_")
    plugin = Path(os.environ.get("ECSM_DEPS", ".deps"), "peers", f"{name}.so")
    runs = library != "crypto_mb" or 'backend="ifma"' in server.metrics()
    built = plugin.exists() and server.binary.with_name("ecsm-bench").exists()
    return plugin if built and runs else None


def library_rate(server: Server, library: str, curve: str, operation: str) -> Json:
    """Operations a second on one thread."""
    with tempfile.NamedTemporaryFile() as output:
        flags = [f"--peers={library_plugin(server, library)}", f"--curves={curve}"]
        flags += [f"--operations={operation}", "--max_threads=1", "--rounds=5"]
        bench = server.binary.with_name("ecsm-bench")
        subprocess.run([bench, *flags, f"--json={output.name}"], capture_output=True, check=True)
        timings = json.load(output)["results"]
    return {"rate": 1e6 / min(t["micros"] for t in timings if t["library"] == library)}


def _cell(server: Server, seconds: float, curve: str, operation: str) -> Goal:
    def measure(name: str) -> Json:
        if name == "crypto_mb":
            return library_rate(server, name, curve, operation)
        workload = {"curve": curve, "operation": operation}
        return server_rate(server, seconds, workload | SATURATING["Batch"])

    title = f"Batch, {curve} {operation}: rate per CPU second over crypto_mb's"
    names = ("ecsmd", "crypto_mb")
    return Rounds(names, measure).goal(title, *names, at_least=0.7)


def crypto_mb(server: Server, scale: float) -> Iterator[Goal]:
    if not library_plugin(server, "crypto_mb"):
        print("  skipped: this needs a CPU with AVX-512 IFMA, and `make bench` to have run")
        return
    ratios = []
    with serving(server.binary, NO_TABLES) as plain:
        for curve, operation in CELLS:
            goal = _cell(plain, 0.3 * scale, curve, operation)
            ratios.append(goal.value)
            yield goal
    yield Goal("Batch over crypto_mb: geometric mean", geometric_mean(ratios), "x", at_least=1)
