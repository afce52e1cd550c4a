"""Runs ghz in each mode, on any curve, and prints its times in microseconds."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf.json_format import MessageToDict

import ecsm
from ecsm import _environment
from ecsm.modes.workload import DEFAULT_CURVE, MODES, OPERATIONS, Wire, Workload

COLUMNS = "{:<12}{:>10}{:>10}{:>10}{:>12}{:>10}{:>8}"


def arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m loadtest.ghz",
        description=__doc__,
        epilog="Any other option goes to ghz, such as --rps=1000. TLS and the token come from the "
        "ECSM_* variables.",
        allow_abbrev=False,
    )
    parser.add_argument("--target", help="by default ECSM_TARGET, else 127.0.0.1:50051")
    parser.add_argument("--curve", default=str(DEFAULT_CURVE))
    parser.add_argument("--operation", type=str.lower, choices=OPERATIONS)
    parser.add_argument("--mode", type=str.lower, choices=[*MODES, "all"], default="all")
    parser.add_argument("--concurrency", type=int, default=1, help="callers; by default 1")
    parser.add_argument("--duration", default="3s", help="of each mode; by default 3s")
    return parser.parse_known_args()


def reach(wire: Wire) -> dict[str, object]:
    """Returns ghz's settings for the client's connection."""
    tls, metadata = _environment.tls(), dict(wire.connection.metadata)
    if "," in wire.connection.target:
        raise ecsm.InvalidArgumentError("ghz takes one server, not a list")
    settings = {"host": wire.connection.target, "insecure": not tls, "metadata": metadata}
    if isinstance(tls, ecsm.Tls):
        names = {"cacert": tls.ca_file, "cert": tls.cert_file, "key": tls.key_file}
        named = names | {"cname": tls.server_name}
        settings |= {name: str(value) for name, value in named.items() if value}
    return settings


def run(wire: Wire, workload: Workload, mode: str, options: list[str]) -> bool:
    """Prints one row, and returns whether every call succeeded."""
    scenario = reach(wire) | {
        "call": f"ecsm.v1.CryptoService.{workload.method}",
        "data": MessageToDict(workload.request(mode)),
        "duration-stop": "wait",
        "disable-template-data": True,
    }
    with tempfile.TemporaryDirectory() as folder:  # Only we can read it, and the token in it.
        config = Path(folder, "scenario.json")
        config.write_text(json.dumps(scenario))
        command = ["ghz", f"--config={config}", *options, "--format=json"]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    report = json.loads(done.stdout)
    micros = {
        row["percentage"]: row["latency"] / 1e3 for row in report["latencyDistribution"] or ()
    }
    failed = report["count"] - report["statusCodeDistribution"].get("OK", 0)
    figures = (
        *(micros.get(percent, 0) for percent in (50, 90, 99)),
        report["rps"],
        report["count"],
    )
    print(COLUMNS.format(mode, *(f"{figure:,.0f}" for figure in figures), failed), flush=True)
    for error, count in report["errorDistribution"].items():
        print(f"{count} times: {error}", file=sys.stderr)
    return not failed


def main() -> int:
    options, others = arguments()
    if not shutil.which("ghz"):
        sys.exit("ghz is not on PATH; `make load-tools` puts it into .deps/venv/bin")
    others += [f"--concurrency={options.concurrency}", f"--duration={options.duration}"]
    with ecsm.Client(options.target) as client:
        wire = Wire(client.connection, client.timeout)
    with wire.channel:
        workload = Workload.with_new_keys(wire, ecsm.Curve.parse(options.curve), options.operation)
    print(f"{workload} on {wire.connection.target}, {options.concurrency} at a time")
    print(COLUMNS.format("mode", "median µs", "90% µs", "99% µs", "per second", "calls", "failed"))
    modes = MODES if options.mode == "all" else [options.mode]
    outcomes = [run(wire, workload, mode, others) for mode in modes]
    return 0 if all(outcomes) else 1


try:
    sys.exit(main())
except ecsm.EcsmError as error:
    sys.exit(f"loadtest.ghz: {error.message}")
