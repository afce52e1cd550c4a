"""`ecsm compare-modes` and docs/modes.md. These check counts and words, and never timings."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.certificates import AUTHORITY, install
from harness.ecsmd import ROOT
from harness.policy import EVERYTHING, token_of, write_policy

from ecsm import Client
from ecsm.modes import advice
from ecsm.modes.measure import Pressure, Saturation, Tally
from ecsm.modes.workload import MODES
from ecsm.results import Execution

PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def compare(cli, server, *more, **variables):
    variables = {"ECSM_TARGET": server.target} | variables
    return json.loads(cli("compare-modes --json --seconds 1", *more, env=variables).stdout)


def test_each_mode_is_really_asked_for_and_counted(cli, start_server):
    server = start_server()
    report = compare(cli, server, "--curve", "p384")
    for mode in ("latency", "throughput"):
        counted = sum(report[load][mode]["operations"] for load in ("one_caller", "saturation"))
        served = server.metric("ecsm_operations_total", curve="P-384", mode=mode, code="OK")
        assert 0 < counted <= served
    assert "lanes" not in report["saturation"]["latency"]["strategies"]
    assert not any("threads" in name for name in report["one_caller"]["throughput"]["strategies"])
    assert report["one_caller"]["auto"]["median_micros"] > 0
    assert report["pick"].split()[0] in MODES


def test_a_caller_with_only_a_stored_key_is_told_what_it_cannot_see(cli, start_server, tmp_path):
    signer = {"grants": {"keys": "key", "operations": ["get", "sign"]}}
    limited = signer | {"rate_limit": {"per_second": 100000, "burst": 8}}
    identities = {"root": EVERYTHING, "signer": signer, "limited": limited}
    server = start_server(write_policy(tmp_path / "policy", identities))
    with Client(server.target, token=token_of("root")) as client:
        client.create_key("key", "Ed25519")

    report = compare(cli, server, "--key", "key", ECSM_TOKEN=token_of("signer"))
    assert (report["curve"], report["operation"]) == ("Ed25519", "sign")
    assert report["one_caller"]["auto"]["compute_micros"] is None
    assert not report["saturated"] and "see_execution" in report["limit"]

    report = compare(cli, server, "--key", "key", ECSM_TOKEN=token_of("limited"))
    assert not report["saturated"] and "refused work" in report["limit"]
    assert "too little load" in report["advice"]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--curve X25519 --operation sign", "X25519 has no operation sign"),
        ("--key a --curve P-256", "leave those out"),
        ("--key missing", "does not exist"),
    ],
)
def test_a_comparison_that_cannot_run_says_why(run, options, phrase):
    assert phrase in run(f"compare-modes {options}", status=2).stderr


@pytest.mark.parametrize(
    ("operations", "client_seconds", "saturated", "phrase"),
    [
        (19000, 0.1, True, "95% busy"),
        (5000, 0.95, False, "NOT saturated: this client used 95% of a CPU"),
        (5000, 0.1, False, "NOT saturated: its workers were 25% busy"),
    ],
)
def test_only_busy_workers_count_as_saturation(operations, client_seconds, saturated, phrase):
    lanes = Execution("throughput", "lanes", 1, 8, 0, compute_micros=800)
    tally = Tally(executions=[lanes], operations=operations, seconds=1)
    tally.client_seconds = client_seconds
    verdict = advice.bottleneck(Saturation(Pressure(4, 64), True, {"auto": tally}), workers=2)
    assert verdict[0] == saturated and phrase in verdict[1]


@pytest.mark.parametrize(
    ("micros", "rates", "pick", "phrase"),
    [
        ((300, 450, 310), (10, 22, 23), "auto", "1.50 times as quick"),
        ((300, 305, 300), (10, 22, 22), "auto", "gains one caller nothing"),
        ((300, 450, 450), (10, 22, 22), "latency or auto", "2.20 times the work"),
        ((300, 450, 300), (10, 22, 12), "auto or throughput", "throughput for bulk work"),
    ],
)
def test_the_advice_follows_the_figures(micros, rates, pick, phrase):
    alone = {mode: Tally(call_micros=[figure]) for mode, figure in zip(MODES, micros, strict=True)}
    loaded = {mode: Tally(rates=[figure]) for mode, figure in zip(MODES, rates, strict=True)}
    picked, sentence = advice.choice(alone, loaded)
    assert picked == pick and phrase in sentence


@pytest.mark.parametrize(
    ("start", "program", "shorter"),
    [
        ("ecsm", "ecsm", "--seconds 1"),
        ("python", "ghz", "--duration 300ms"),
        ("locust", "locust", ""),
    ],
)
def test_the_manuals_one_liners_work_over_tls(start_server, tmp_path, start, program, shorter):
    if not shutil.which(program, path=PATH):
        pytest.skip(f"`make load-tools` installs {program}")
    policy = write_policy(tmp_path / "policy", {"caller": EVERYTHING})
    server = start_server(policy, *install(tmp_path, AUTHORITY))
    (tmp_path / "ca").write_bytes(AUTHORITY.pem)
    page = (ROOT / "docs/modes.md").read_text()
    line, promised = re.search(rf"^```sh\n({start} .*?) *# prints: (.*)", page, re.M).groups()
    variables = {k: v for k, v in os.environ.items() if not k.startswith("ECSM_")} | {
        "PATH": PATH,
        "ECSM_TARGET": server.target,
        "ECSM_CA_FILE": str(tmp_path / "ca"),
        "ECSM_SERVER_NAME": "localhost",
        "ECSM_TOKEN": token_of("caller"),
    }
    done = subprocess.run(
        ["bash", "-c", f"{line.replace('127.0.0.1:50051', server.target)} {shorter}"],
        cwd=ROOT,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0 and promised in done.stdout, done.stdout
    assert server.metric("ecsm_operations_total", operation="ecdh", curve="P-521", mode="latency")
