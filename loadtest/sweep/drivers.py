"""One run of each of the three load tools, reduced to a common form."""

import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from server.tests.harness.ecsmd import Server

LOADTEST = Path(__file__).resolve().parents[1]
MODES = ("latency", "throughput", "auto")
LOCUST_USER_RATE = 50

Json = dict[str, Any]


@dataclass(frozen=True)
class Point:
    """What one mode did at one offered load. Rates are operations a second."""

    mode: str
    offered: float
    achieved: float
    p50_ms: float
    p99_ms: float
    failed: int
    driver_cpus: float
    strategies: dict[str, int] = field(default_factory=dict)

    @property
    def saturated(self) -> bool:
        """Past this point latency only measures how long the run was."""
        return self.failed > 0 or self.p50_ms > 50


def _run(command: list[str], seconds: float) -> tuple[str, float]:
    """Returns the command's output, and the CPUs that it kept busy."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 60)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return done.stdout, cpu / (time.monotonic() - start)


def native(server: Server, seconds: float, driver: Path | None = None, **flags: Any) -> Json:
    """ecsm-load's own report. It fails if any answer that it checked was wrong."""
    driver = driver or server.binary.with_name("ecsm-load")
    flags = {"target": server.target, "duration": f"{seconds}s", "warmup": "200ms", **flags}
    words = [f"--{name}={value}" for name, value in flags.items()]
    return dict(json.loads(_run([str(driver), *words], seconds)[0]))


def native_point(server: Server, seconds: float, mode: str, rate: float, **flags: Any) -> Point:
    run = native(server, seconds, mode=mode, rate=rate, timeout="1s", **flags)
    latency = run["latency_micros"] or {"p50": float("nan"), "p99": float("nan")}
    return Point(
        mode,
        offered=rate,
        achieved=run["rate"],
        p50_ms=latency["p50"] / 1000,
        p99_ms=latency["p99"] / 1000,
        failed=run["sent"] + run["not_sent"] - run["succeeded"],
        driver_cpus=run["driver_cpus"],
        strategies=run["strategies"],
    )


def ghz_point(server: Server, seconds: float, mode: str, rate: float) -> Point:
    scenario = json.loads((LOADTEST / "ghz/ecdh-p521.json").read_text())
    scenario["data"]["schedule"]["mode"] = f"MODE_{mode.upper()}"
    scenario |= {"host": server.target, "rps": int(rate), "duration": f"{seconds}s"}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "scenario.json")
        config.write_text(json.dumps(scenario | {"format": "json"}))
        output, cpus = _run(["ghz", f"--config={config}"], seconds)
    run = json.loads(output)
    latency = {row["percentage"]: row["latency"] / 1e6 for row in run["latencyDistribution"]}
    failed = run["count"] - run["statusCodeDistribution"].get("OK", 0)
    return Point(mode, rate, run["rps"], latency[50], latency[99], failed, cpus)


def locust_point(server: Server, seconds: float, mode: str, rate: float) -> Point:
    users = max(round(rate / LOCUST_USER_RATE), 1)
    with tempfile.TemporaryDirectory() as folder:
        times = Path(folder, "times.csv")
        options = {
            "locustfile": LOADTEST / "locustfile.py",
            "host": server.target,
            "users": users,
            "spawn-rate": users,
            "run-time": max(round(seconds), 1),
            "mode": mode,
            "user-rate": LOCUST_USER_RATE,
            "times-file": times,
        }
        words = [f"--{name}={value}" for name, value in options.items()]
        _, cpus = _run([sys.executable, "-m", "locust", "--headless", *words], seconds)
        rows = [[float(cell) for cell in row] for row in csv.reader(times.read_text().splitlines())]
    millis = sorted(duration for _, duration in rows)
    achieved = (len(rows) - 1) / (rows[-1][0] - rows[0][0])
    p50, p99 = (millis[len(millis) * percent // 100] for percent in (50, 99))
    # locust exits with an error if any call failed.
    return Point(mode, users * LOCUST_USER_RATE, achieved, p50, p99, 0, cpus)
