"""CryptoService through the generated stubs, checked with `cryptography`.

The arithmetic's edge cases, on every curve and strategy, are in test_conformance.py.
"""

import os
import re
import shutil
from itertools import count

import grpc
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from ecsm import Client, Curve, Hash, PublicKey, Schedule
from ecsm.conformance import report, suite
from ecsm.conformance.runner import run_cases
from ecsm.v1 import crypto_service_pb2 as pb
from harness.ecsmd import StartError
from harness.oracle import PRIME_CURVES, hash_algorithm, local_key

every_prime_curve = pytest.mark.parametrize("curve", PRIME_CURVES, ids=str)
THREADS = {"producer_addition": 2, "producer_halving": 2, "double_halve": 2, "four_thread": 4}


def test_offers_every_curve(client):
    assert set(client.capabilities().curves) == set(Curve)


@pytest.mark.parametrize("curve", [curve for curve in Curve if curve.is_weierstrass], ids=str)
def test_offers_the_strategies_of_each_family(offered, curve):
    strategies = offered(curve)
    for operation in ("generate_key", "ecdh", "sign", "verify"):
        assert "sequential" in strategies[operation]
    for operation in ("generate_key", "ecdh", "sign"):
        assert "partition" in strategies[operation]
    assert {"partition", *THREADS} & set(strategies["verify"])
    if curve in (Curve.P256, Curve.P384, Curve.P521):
        assert "producer_addition" in strategies["ecdh"]
        assert "producer_addition" in strategies["verify"]
    if str(curve).startswith("B-"):
        assert {"halve_and_add", *THREADS} <= set(strategies["ecdh"])


@every_prime_curve
def test_all_four_operations_interoperate(client, offered, curve):
    offered(curve)
    private_key, public_key = client.generate_key(curve)
    ours, theirs = local_key(private_key), ec.generate_private_key(PRIME_CURVES[curve])
    their_public = PublicKey.from_cryptography(theirs.public_key())
    assert PublicKey.from_cryptography(ours.public_key()) == public_key
    assert client.ecdh(private_key, their_public) == theirs.exchange(ec.ECDH(), ours.public_key())
    for hash in Hash:
        message, algorithm = os.urandom(50), hash_algorithm(hash)
        signature = client.sign(private_key, message, hash=hash)
        ours.public_key().verify(signature, message, ec.ECDSA(algorithm))
        assert client.verify(
            their_public, message, theirs.sign(message, ec.ECDSA(algorithm)), hash=hash
        )
        expected = ours.sign(message, ec.ECDSA(algorithm, deterministic_signing=True))
        assert (
            client.sign(private_key, message, hash=hash, deterministic=True, low_s=False)
            == expected
        )


@pytest.mark.parametrize("curve", [Curve.P256, Curve.P384], ids=str)
@pytest.mark.parametrize("which", [0, 1], ids=["r", "s"])
def test_a_leading_zero_byte_is_dropped_in_der_and_kept_in_raw(client, curve, which):
    private_key, public_key = client.generate_key(curve)
    local, width = local_key(private_key), len(private_key.scalar)
    algorithm = ec.ECDSA(hash_algorithm(curve.default_hash), deterministic_signing=True)
    for message in (b"%d" % i for i in count()):
        der = local.sign(message, algorithm)
        if (rs := decode_dss_signature(der))[which].bit_length() < 8 * (width - 1):
            break
    raw = b"".join(value.to_bytes(width, "big") for value in rs)
    for format, expected in (("der", der), ("raw", raw)):
        assert client.sign(private_key, message, format=format, deterministic=True) == expected
        assert client.verify(public_key, message, expected, format=format)


def test_a_message_of_exactly_the_limit_is_signed(client):
    private_key, _ = client.generate_key("P-256")
    message = os.urandom(1024 * 1024)
    signature = client.sign(private_key, message)
    local_key(private_key).public_key().verify(
        signature, message, ec.ECDSA(hash_algorithm(Hash.SHA256))
    )


def test_a_full_batch_of_mixed_work_keeps_its_order_and_a_bad_item_fails_alone(client, crypto):
    pairs = [client.generate_key(curve) for curve in ("P-256", "P-384")]
    operations, expected = [], []
    for i in range(4096):
        private_key, public_key = pairs[i % 2]
        message = b"%d" % i
        if i % 5 == 0:
            algorithm = ec.ECDSA(hash_algorithm(private_key.curve.default_hash), True)
            sign = {"private_key": private_key.proto, "message": message, "deterministic": True}
            operations.append({"sign": sign})
            expected.append(("sign", local_key(private_key).sign(message, algorithm)))
        elif i % 5 == 1:
            operations.append({"generate_key": {"curve": private_key.proto.curve}})
            expected.append(("generate_key", len(public_key.point)))
        elif i % 5 == 2:
            operations.append(
                {"verify": {"public_key": public_key.proto, "message": message, "signature": b"?"}}
            )
            expected.append(("verify", False))
        else:
            operations.append({} if i % 5 == 3 else {"ecdh": {"private_key": private_key.proto}})
            expected.append(("error", grpc.StatusCode.INVALID_ARGUMENT.value[0]))

    def summary(result):
        kind = result.WhichOneof("response")
        return kind, {
            "sign": result.sign.signature,
            "generate_key": len(result.generate_key.public_key.point),
            "verify": result.verify.valid,
            "error": result.error.code,
        }[kind]

    results = crypto.Batch(pb.BatchRequest(operations=operations)).results
    assert [summary(result) for result in results] == expected


def test_an_empty_batch_has_no_results(crypto):
    assert not crypto.Batch(pb.BatchRequest()).results


@pytest.mark.parametrize("curve", [Curve.P384, Curve.B233], ids=str)
def test_execution_says_what_was_done(client, offered, curve):
    strategies = offered(curve)["ecdh"]
    private_key, public_key = client.generate_key(curve)

    def execution(**schedule):
        return client.ecdh(private_key, public_key, schedule=Schedule(**schedule)).execution

    for strategy in strategies:
        done = execution(strategy=strategy)
        assert (done.strategy, done.batch_size) == (strategy, 1)
        assert (
            done.threads >= 2
            if strategy == "partition"
            else done.threads == THREADS.get(strategy, 1)
        )
        assert done.compute_micros > 0
    assert execution().mode in ("latency", "throughput")
    assert execution(mode="latency").mode == "latency"
    assert (execution(mode="throughput").mode, execution(mode="throughput").threads) == (
        "throughput",
        1,
    )

    def batch_sizes(**schedule):
        secrets = client.ecdh_many(private_key, [public_key] * 200, schedule=Schedule(**schedule))
        return {secret.execution.batch_size for secret in secrets}

    assert batch_sizes(mode="latency") == {1}
    if "lanes" in strategies:
        # Left to itself, a slow host may rightly find one operation at a time the quickest.
        assert max(batch_sizes(mode="throughput", strategy="lanes")) > 1


@pytest.mark.parametrize("curve", [Curve.P256, Curve.B163, Curve.K163], ids=str)
def test_every_strategy_is_right_on_one_core_with_the_portable_back_end(
    start_server, offered, curve
):
    offered(curve)
    if not shutil.which("taskset"):
        pytest.skip("taskset is not installed")
    one_core = ("taskset", "-c", min(os.sched_getaffinity(0)))
    server = start_server("--backend=portable", "--allow_legacy", prefix=one_core)
    with Client(server.target, timeout=120) as client:
        offer = client.capabilities()
        assert (offer.backend, offer.workers) == ("portable", 1)
        cases = [case for case in suite.constructed_cases(curve, 1, True) if not case.batch_only]
        cells = list(run_cases(client, curve, offer.curves[curve], cases[::4]))
    assert cells
    assert not report.describe_mismatches(cells)


def test_health_and_reflection(server):
    health = health_pb2_grpc.HealthStub(server.channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    services = ProtoReflectionDescriptorDatabase(server.channel).get_services()
    assert {"ecsm.v1.CryptoService", "ecsm.v1.KeyService"} <= set(services)


def test_the_metrics_count_what_was_asked(start_server):
    server = start_server()
    with Client(server.target) as client:
        assert all(client.generate_keys("P-384", 7))
    assert server.crypto.Batch(pb.BatchRequest(operations=[{"sign": {}}])).results[0].error.code
    text = server.metrics()

    def total(metric, *labels):
        series = re.findall(rf"^{metric}{{(.*)}} (\S+)$", text, re.M)
        return sum(float(value) for have, value in series if all(label in have for label in labels))

    generated = ('operation="generate_key"', 'curve="P-384"')
    assert total("ecsm_operations_total", *generated, 'code="OK"') == 7
    assert total("ecsm_operations_total", 'code="INVALID_ARGUMENT"') == 1
    for stage in ("request", "queue", "compute"):
        assert total(f"ecsm_{stage}_duration_seconds_count", *generated) == 7
        bounds = re.findall(rf'^ecsm_{stage}_duration_seconds_bucket.*le="([^"]+)"', text, re.M)
        assert min(map(float, bounds)) == pytest.approx(10e-6)


def test_an_idle_server_is_small_and_exits_cleanly_on_sigterm(start_server):
    server = start_server()
    resident = re.search(r"^process_resident_memory_bytes (\S+)", server.metrics(), re.M)
    assert 0 < float(resident[1]) < 64 * 1024 * 1024
    assert server.stop() == 0


@pytest.mark.parametrize("flag", ["listen", "metrics_listen"])
def test_a_port_in_use_stops_the_server_with_one_clear_line(server, start_server, flag):
    address = server.target if flag == "listen" else server.metrics_address
    with pytest.raises(StartError) as failure:
        start_server(f"--{flag}={address}")
    assert failure.value.returncode == 1
    (line,) = [line for line in failure.value.log.splitlines() if address in line]
    assert "in use" in line
