"""ecsmd as a process: flags, ports, probes, metrics and shutdown."""

import os
import queue
import re
import signal
import subprocess
import urllib.error

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from ecsm.v1 import crypto_service_pb2 as api
from harness.ecsmd import ECSMD, StartError
from harness.server_load import generate, metric, slow_batch, wait_until

Health = health_pb2.HealthCheckResponse


def health_check(server):
    command = [ECSMD, "--health_check", f"--metrics_listen={server.metrics_address}"]
    return subprocess.run(command, capture_output=True, timeout=60).returncode


def test_a_server_that_fails_its_self_test_never_listens(start_server):
    with pytest.raises(StartError, match=r"the self-test failed on .*: a planted fault") as failure:
        start_server(binary=ECSMD.with_name("ecsmd-failing-self-test"))
    assert failure.value.returncode == 1


def test_reflection_lists_the_service(server):
    assert (
        "ecsm.v1.CryptoService" in ProtoReflectionDescriptorDatabase(server.channel).get_services()
    )


@pytest.mark.parametrize("flag", ["listen", "metrics_listen"])
def test_a_port_in_use_stops_the_server_with_one_line(server, start_server, flag):
    address = server.target if flag == "listen" else server.metrics_address
    with pytest.raises(StartError) as failure:
        start_server(f"--{flag}={address}", "--log_level=error")
    assert failure.value.returncode == 1
    (line,) = failure.value.log.splitlines()
    assert line.endswith(f"cannot listen on {address}: Address already in use")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--listen=50051", "--listen must be HOST:PORT"),
        ("--listen=127.0.0.1:65536", "--listen must be HOST:PORT"),
        ("--metrics_listen=::1:80", "--metrics_listen must be HOST:PORT"),
        ("--workers=-1", "--workers must be from 0"),
        ("--backend=quantum", "--backend must be one of: portable"),
        ("--max_queue_operations=0", "--max_queue_operations must be from 1"),
        ("--shutdown_grace=-1s", "--shutdown_grace must be from 0"),
        ("--log_level=loud", "--log_level must be one of"),
        ("serve", "takes flags only"),
    ],
)
def test_a_bad_flag_is_named(start_server, flag, message):
    with pytest.raises(StartError) as failure:
        start_server(flag)
    assert failure.value.returncode == 1
    assert message in failure.value.log


def test_backend_and_workers_follow_their_flags(start_server):
    own = start_server("--backend=Portable", "--workers=3")
    capabilities = own.crypto.GetCapabilities(api.GetCapabilitiesRequest())
    assert (capabilities.backend, capabilities.workers) == ("portable", 3)


def test_workers_follow_cpu_affinity(start_server):
    own = start_server(prefix=["taskset", "--cpu-list", min(os.sched_getaffinity(0))])
    assert own.crypto.GetCapabilities(api.GetCapabilitiesRequest()).workers == 1


def test_metrics_count_each_operation_by_its_outcome(start_server):
    own = start_server()
    batch = [generate("CURVE_P384", mode="MODE_LATENCY")] * 3 + [generate(99)]
    own.crypto.Batch(api.BatchRequest(operations=batch))
    good = {"operation": "generate_key", "curve": "P-384", "mode": "latency"}
    assert metric(own, "ecsm_operations_total", code="OK", **good) == 3
    assert metric(own, "ecsm_operations_total", code="INVALID_ARGUMENT", curve="none") == 1
    assert metric(own, "ecsm_decisions_total", **good) == 3
    for name in ("request", "queue", "compute"):
        assert metric(own, f"ecsm_{name}_duration_seconds_bucket", le="+Inf", **good) == 3
        assert metric(own, f"ecsm_{name}_duration_seconds_sum", **good) > 0
    assert float(re.findall(r'le="([^"]+)"', own.metrics())[0]) == pytest.approx(10e-6)
    wait_until(lambda: metric(own, "ecsm_queue_bytes") == 0)


def test_calls_outlive_max_connection_age(start_server):
    own = start_server("--max_connection_age=100ms")
    states = queue.Queue()
    own.channel.subscribe(states.put)
    assert own.crypto.GenerateKey(generate().generate_key).public_key.point
    while states.get(timeout=60) != grpc.ChannelConnectivity.READY:
        pass
    assert states.get(timeout=60) == grpc.ChannelConnectivity.IDLE
    assert own.crypto.GenerateKey(generate().generate_key).public_key.point


def test_sigterm_finishes_accepted_calls(start_server):
    own = start_server("--workers=1", "--backend=portable", "--shutdown_grace=5m")
    call = own.crypto.Batch.future(slow_batch(own, 1024))
    wait_until(lambda: call.done() or metric(own, "ecsm_queue_operations") > 0)
    own.process.send_signal(signal.SIGTERM)
    assert sum(result.HasField("ecdh") for result in call.result().results) == 1024
    assert own.process.wait(60) == 0


def test_sigterm_ends_idle_streams_and_health_watches(start_server):
    own = start_server("--shutdown_grace=5m")
    watch = health_pb2_grpc.HealthStub(own.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == Health.SERVING
    requests = queue.Queue()
    requests.put(api.StreamRequest(id=7, operation=generate()))
    stream = own.crypto.Stream(iter(requests.get, None))
    assert next(stream).id == 7

    own.process.send_signal(signal.SIGTERM)
    assert next(watch).status == Health.NOT_SERVING
    with pytest.raises(grpc.RpcError) as ended:
        next(stream)
    requests.put(None)
    assert ended.value.code() == grpc.StatusCode.UNAVAILABLE
    assert own.process.wait(60) == 0


def test_during_the_shutdown_delay_probes_fail_and_calls_succeed(start_server):
    own = start_server("--shutdown_delay=5m")
    assert health_check(own) == 0
    own.process.send_signal(signal.SIGTERM)
    wait_until(lambda: health_check(own) == 1)
    with pytest.raises(urllib.error.HTTPError, match="503"):
        own.http_get("/healthz")
    assert own.crypto.GenerateKey(generate().generate_key).public_key.point
