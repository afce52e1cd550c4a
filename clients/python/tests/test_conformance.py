"""The conformance cases against a real server, and proof that the command can fail."""

import json
import os
import re
import secrets
from xml.etree import ElementTree

import pytest
from proxy import Proxy

from ecsm import Client, Curve
from ecsm.conformance import report, suite
from ecsm.conformance.reference.ecdsa import Signature
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.conformance.runner import run_cases
from ecsm.conformance.signature_encodings import non_canonical_der
from ecsm.conformance.stored_keys import PREFIX, run_stored_keys

SEED = int(os.environ.get("ECSM_SEED") or secrets.randbits(32))
NIST_CURVES = [curve for curve in Curve if curve.is_nist]


def assert_all_right(cells):
    assert not (wrong := report.describe_mismatches(cells)), f"ECSM_SEED={SEED}\n{wrong}"
    assert all(cell.checks and not cell.skipped for cell in cells)


def pinned(cells):
    return {(cell.operation, cell.schedule, cell.transport) for cell in cells}


def every_combination(strategies, operations):
    return {
        (operation, strategy, transport)
        for operation in operations
        for strategy in strategies[operation]
        for transport in ("unary", "batch", "stream")
    }


@pytest.mark.parametrize("curve", Curve, ids=str)
def test_constructed_cases(client, offered, curve):
    strategies = offered(curve)
    cells = list(run_cases(client, curve, strategies, suite.constructed_cases(curve, SEED, True)))
    assert_all_right(cells)
    assert pinned(cells) >= every_combination(strategies, strategies)
    widest = {operation for operation, schedule, _ in pinned(cells) if schedule == "partition/8"}
    assert widest == (set(strategies) if curve.is_nist else set())


@pytest.mark.parametrize("curve", NIST_CURVES, ids=str)
def test_every_published_vector_under_every_strategy(client, offered, published, curve):
    strategies, usable = offered(curve), suite.usable(published, curve, legacy=True)
    assert len(usable) >= 75 + 25 + 10
    cells = list(run_cases(client, curve, strategies, suite.published_cases(usable)))
    assert_all_right(cells)
    assert pinned(cells) >= every_combination(strategies, ("ecdh", "sign", "verify"))


@pytest.mark.parametrize("curve", Curve, ids=str)
def test_stored_keys(client, offered, curve):
    offered(curve)
    assert_all_right([run_stored_keys(client, curve, SEED)])
    assert not list(client.list_keys(PREFIX))


def test_the_command_passes_through_an_honest_proxy(server, cli, tmp_path):
    with Proxy(server.channel) as proxy:
        run = cli(
            "conformance -c p256 --seed 7 --junit out.xml --no-stored-keys --target", proxy.target
        )
    assert "Passed" in run.stdout
    assert "Seed 7" in run.stdout
    assert re.search(r"P-256 +verify +\d+ +ubs +ubs", run.stdout)
    xml = ElementTree.parse(tmp_path / "out.xml")
    assert len(xml.findall(".//testcase")) > 20
    assert not xml.findall(".//failure")


def test_the_command_fails_when_one_answer_in_a_hundred_is_corrupt(server, client, cli, tmp_path):
    with Proxy(server.channel, corrupt_every=100) as proxy:
        run = cli("conformance -c p256 --seed 7 --junit out.xml --target", proxy.target, status=1)
    assert f"{proxy.corrupted} wrong. Seed 7." in run.stdout
    assert proxy.corrupted > 20
    assert "sent: {" in run.stdout
    assert ElementTree.parse(tmp_path / "out.xml").findall(".//failure")
    assert not list(client.list_keys(PREFIX))


@pytest.mark.parametrize("curve", [Curve.P256, Curve.K163, Curve.ED25519, Curve.X25519], ids=str)
def test_no_case_accepts_a_corrupt_answer(server, offered, curve):
    offered(curve)
    with Proxy(server.channel, corrupt_every=1) as proxy, Client(proxy.target) as client:
        cells = list(run_cases(client, curve, {}, suite.constructed_cases(curve, SEED, True)))
    assert sum(len(cell.mismatches) for cell in cells) == sum(cell.checks for cell in cells) > 0


def test_the_command_leaves_out_legacy_vectors_on_a_default_server(start_server, cli, vectors_dir):
    target = start_server().target
    run = cli("conformance --json -c P-256 --target", target, "--vectors", vectors_dir)
    outcome = json.loads(run.stdout)
    assert outcome["passed"]
    assert outcome["vectors"] == 60 + 25 + 8


@pytest.mark.parametrize("curve", [Curve.K163, Curve.P256, Curve.P521], ids=str)
def test_a_signature_of_any_length_can_be_written_badly(curve):
    n = GROUPS[curve].n
    for value in [*(1 << bit for bit in range(n.bit_length() - 1)), n - 1]:
        good = Signature(value, n - value)
        found = non_canonical_der(good, n)
        assert good.der() not in found.values()
        encoded = found["n taken off in r"]
        start = 5 if encoded[1] > 127 else 4
        r = encoded[start : start + encoded[start - 1]]
        assert int.from_bytes(r, "big", signed=True) == value - n
