"""gRPC health, on the main port and on --health_listen."""

import signal
from pathlib import Path

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub


@pytest.fixture
def own(start_server):
    return start_server("--health_listen=127.0.0.1:0", "--shutdown_delay=1s")


@pytest.fixture(params=[r"listening on (\S+)", r"health probes on (\S+)"], ids=["main", "probes"])
def channel(request, own):
    with grpc.insecure_channel(own.wait_for_log(request.param)[1]) as opened:
        yield opened


@pytest.mark.parametrize("service", ["", "ecsm.v1.CryptoService", "ecsm.v1.KeyService"])
def test_each_service_is_serving(server, service):
    answer = HealthStub(server.channel).Check(HealthCheckRequest(service=service))
    assert answer.status == HealthCheckResponse.SERVING


def test_an_unknown_service_is_called_unknown(channel):
    request = HealthCheckRequest(service="another.Service")
    assert HealthStub(channel).Check.future(request).code() == grpc.StatusCode.NOT_FOUND
    assert next(HealthStub(channel).Watch(request)).status == HealthCheckResponse.SERVICE_UNKNOWN


@pytest.mark.parametrize("method", ["Check", "Watch"])
def test_a_malformed_request_is_refused(channel, method):
    call = channel.unary_unary(f"/grpc.health.v1.Health/{method}").future(b"\xff")
    assert call.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_many_watches_all_hear_of_the_stop_and_do_not_hold_it_up(own, channel):
    health = HealthStub(channel)
    watches = [health.Watch(HealthCheckRequest()) for _ in range(200)]
    for abandoned in watches[::2]:
        abandoned.cancel()
    assert {next(watch).status for watch in watches[1::2]} == {HealthCheckResponse.SERVING}
    assert health.Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING

    own.process.send_signal(signal.SIGTERM)
    assert {next(watch).status for watch in watches[1::2]} == {HealthCheckResponse.NOT_SERVING}
    assert own.process.wait(60) == 0


def test_no_thread_of_the_callback_api_competes_for_the_sockets(own):
    threads = Path(f"/proc/{own.process.pid}/task").glob("*/comm")
    names = {thread.read_text().strip() for thread in threads}
    assert "ecsm-network" in names
    assert "nexting_thread" not in names
