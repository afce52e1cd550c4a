"""Modes, batches, streams and overload, as a client sees them."""

import itertools
import queue
import signal
import time

import grpc
import pytest

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1 import schedule_pb2, types_pb2
from harness.server_load import ecdh, generate, metric, slow_batch, wait_until

INVALID_ARGUMENT = grpc.StatusCode.INVALID_ARGUMENT
RESOURCE_EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
SLOW = ("--workers=1", "--backend=portable")


def refusal(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as failure:
        call(*arguments, **options)
    return failure.value.code(), failure.value.details()


def occupy(server, batches, size=4096):
    """Returns calls in flight that hold the queue for seconds."""
    request = slow_batch(server, size)
    calls = [server.crypto.Batch.future(request) for _ in range(batches)]
    wait_until(lambda: metric(server, "ecsm_queue_operations") == batches * size)
    return calls


def test_each_item_of_a_batch_follows_its_own_mode(server):
    cases = [ecdh(server, mode=mode) for mode in ("MODE_LATENCY", "MODE_THROUGHPUT", "MODE_AUTO")]
    results = server.crypto.Batch(
        api.BatchRequest(operations=[op for op, _ in cases] * 200)
    ).results
    assert [result.ecdh.shared_secret for result in results] == [
        secret for _, secret in cases
    ] * 200
    latency, throughput, auto = ([r.ecdh.execution for r in results[i::3]] for i in range(3))
    assert {(e.mode, e.batch_size) for e in latency} == {(schedule_pb2.MODE_LATENCY, 1)}
    assert {(e.mode, e.threads) for e in throughput} == {(schedule_pb2.MODE_THROUGHPUT, 1)}
    assert schedule_pb2.MODE_THROUGHPUT in {e.mode for e in auto}
    assert schedule_pb2.MODE_AUTO not in {e.mode for e in auto}


def test_concurrent_unary_calls_reach_the_lanes(start_server):
    own = start_server("--workers=1")
    if (
        metric(own, "ecsm_build_info", backend="avx2")
        + metric(own, "ecsm_build_info", backend="ifma")
        == 0
    ):
        pytest.skip("this processor has no lanes")
    pair = own.crypto.GenerateKey(generate().generate_key)
    request = api.SignRequest(private_key=pair.private_key, message=b"m")
    signatures = []

    def some_ran_in_lanes():
        # While the server is stopped, the calls gather in its socket.
        own.process.send_signal(signal.SIGSTOP)
        try:
            calls = [own.crypto.Sign.future(request) for _ in range(64)]
            time.sleep(0.05)
        finally:
            own.process.send_signal(signal.SIGCONT)
        answers = [call.result() for call in calls]
        lanes = [a for a in answers if a.execution.strategy == schedule_pb2.STRATEGY_LANES]
        signatures[:] = [answer.signature for answer in lanes]
        return len(lanes) >= 32

    wait_until(some_ran_in_lanes)
    for signature in signatures:
        check = api.VerifyRequest(public_key=pair.public_key, message=b"m", signature=signature)
        assert own.crypto.Verify(check).valid


def test_malformed_signatures_do_not_lengthen_a_slice(start_server):
    own = start_server(*SLOW)
    pair = own.crypto.GenerateKey(generate("CURVE_B571").generate_key)
    signature = own.crypto.Sign(api.SignRequest(private_key=pair.private_key, message=b"m"))
    empty = api.VerifyRequest(public_key=pair.public_key, message=b"m")
    good = api.VerifyRequest(
        public_key=pair.public_key, message=b"m", signature=signature.signature
    )

    def largest_slice():
        batch = api.BatchRequest(operations=[api.Operation(verify=good)] * 24)
        return max(r.verify.execution.batch_size for r in own.crypto.Batch(batch).results)

    before = largest_slice()
    for _ in range(9):
        assert not own.crypto.Verify(empty).valid
    assert largest_slice() <= 2 * before < 24


def test_a_pinned_strategy_gets_its_threads_on_one_worker(start_server):
    own = start_server("--workers=1")
    operation, secret = ecdh(own, strategy="STRATEGY_PARTITION", threads=8)
    response = own.crypto.Ecdh(operation.ecdh)
    assert response.shared_secret == secret
    assert response.execution.threads == 8


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"mode": 9}, "schedule.mode has the unknown value 9"),
        ({"strategy": 99}, "schedule.strategy has the unknown value 99; available: STRATEGY_SEQ"),
        ({"strategy": "STRATEGY_FOUR_THREAD"}, "is not available for ecdh on P-384"),
        ({"threads": 2}, "schedule.threads needs schedule.strategy"),
        (
            {"strategy": "STRATEGY_SEQUENTIAL", "threads": 2**32 - 1},
            "schedule.threads is 4294967295",
        ),
        ({"strategy": "STRATEGY_PRODUCER_ADDITION", "mode": "MODE_THROUGHPUT"}, "takes no helpers"),
    ],
)
def test_an_impossible_schedule_is_refused(server, schedule, message):
    code, details = refusal(server.crypto.Ecdh, ecdh(server, **schedule)[0].ecdh)
    assert code == INVALID_ARGUMENT
    assert message in details


@pytest.mark.parametrize("size", [0, 1, 127, 128, 129, 4096])
def test_a_batch_keeps_its_order_and_bad_items_fail_alone(crypto, size):
    curves = [(types_pb2.CURVE_P256, types_pb2.CURVE_P384, 0)[i * i % 7 % 3] for i in range(size)]
    results = crypto.Batch(api.BatchRequest(operations=map(generate, curves))).results
    assert [result.generate_key.public_key.curve for result in results] == curves
    assert [result.HasField("error") for result in results] == [curve == 0 for curve in curves]


def test_a_batch_over_the_limit_is_refused(crypto):
    code, details = refusal(crypto.Batch, api.BatchRequest(operations=[api.Operation()] * 4097))
    assert code == INVALID_ARGUMENT
    assert "4096" in details


def test_a_batch_skips_unknown_fields_and_isolates_a_malformed_item(server):
    batch = server.channel.unary_unary(
        "/ecsm.v1.CryptoService/Batch", response_deserializer=api.BatchResponse.FromString
    )
    good = api.BatchRequest(operations=[generate()]).SerializeToString()
    unknown_field, malformed_item = b"\x12\x01x", b"\x0a\x01\xff"
    results = batch(good + unknown_field + malformed_item + good).results
    assert [r.WhichOneof("response") for r in results] == ["generate_key", "error", "generate_key"]
    assert refusal(batch, good[:-1])[0] == INVALID_ARGUMENT


def test_a_stream_answers_every_request_once_and_survives_bad_ones(server):
    operation, secret = ecdh(server)
    requests = (
        api.StreamRequest(id=i, operation=operation if i % 10 else None) for i in range(2000)
    )
    responses = sorted(server.crypto.Stream(requests), key=lambda response: response.id)
    assert [response.id for response in responses] == list(range(2000))
    for response in responses:
        if response.id % 10:
            assert response.result.ecdh.shared_secret == secret
        else:
            assert response.result.error.code == INVALID_ARGUMENT.value[0]


def test_an_empty_stream_ends_well(crypto):
    assert list(crypto.Stream(iter([]))) == []


def test_a_client_that_stops_reading_is_slowed(start_server):
    own = start_server()
    # Without probing, the client's own receive window stays at its initial 64 KiB.
    with grpc.insecure_channel(own.target, [("grpc.http2.bdp_probe", 0)]) as channel:
        request = api.StreamRequest(operation=generate())
        stream = type(own.crypto)(channel).Stream(itertools.repeat(request))

        def answered():
            return metric(own, "ecsm_operations_total")

        def has_stalled():
            before = answered()
            time.sleep(0.5)
            return 0 < before == answered()

        wait_until(has_stalled)
        stalled_at = int(answered())
        assert metric(own, "ecsm_queue_operations") == 0
        assert own.crypto.GenerateKey(generate().generate_key).public_key.point
        assert len(list(itertools.islice(stream, stalled_at + 100))) == stalled_at + 100
        stream.cancel()
    wait_until(lambda: metric(own, "ecsm_streams") == 0)


def test_streams_beyond_the_limit_are_refused(start_server):
    own = start_server("--max_streams=1")
    requests = queue.Queue()
    first = own.crypto.Stream(iter(requests.get, None))
    wait_until(lambda: metric(own, "ecsm_streams") == 1)
    assert refusal(list, own.crypto.Stream(iter([])))[0] == RESOURCE_EXHAUSTED
    requests.put(None)
    assert list(first) == []


@pytest.mark.parametrize(
    ("flag", "reason"),
    [("--max_queue_operations=10000", "operations"), ("--max_queue_bytes=4500000", "bytes")],
)
def test_a_full_queue_refuses_bulk_work_and_still_serves_single_calls(start_server, flag, reason):
    own = start_server(*SLOW, flag)
    third = slow_batch(own, 4096)
    calls = occupy(own, 2)
    code, details = refusal(own.crypto.Batch, third)
    assert code == RESOURCE_EXHAUSTED
    assert f"--max_queue_{reason}" in details
    assert metric(own, "ecsm_refusals_total", reason=reason) == 1
    assert own.crypto.GenerateKey(generate().generate_key).public_key.point
    assert not any(call.done() for call in calls)


def test_cancelled_work_is_dropped(start_server):
    own = start_server(*SLOW)
    for call in occupy(own, 4):
        call.cancel()
    wait_until(lambda: metric(own, "ecsm_queue_operations") == 0)
    assert metric(own, "ecsm_dropped_total", reason="cancelled") > 4096


def test_expired_work_is_dropped(start_server):
    own = start_server(*SLOW)
    request = slow_batch(own, 4096)
    others = occupy(own, 4)
    assert refusal(own.crypto.Batch, request, timeout=0.5)[0] == grpc.StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: metric(own, "ecsm_dropped_total") > 2048)
    assert not any(call.done() for call in others)
