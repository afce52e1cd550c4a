"""Automatic batching, for tasks on an AsyncClient and for threads that share a Client."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import grpc
import pytest
from harness.policy import token_of, write_policy
from proxy import Proxy

import ecsm
from ecsm import AsyncClient, Client, _batcher


class Threads:
    """Gives a Client the face of an AsyncClient, with a thread for each call."""

    def __init__(self, client):
        self._client, self._batcher = client, client._batcher

    def with_timeout(self, timeout):
        return Threads(self._client.with_timeout(timeout))

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            pool = ThreadPoolExecutor(1)
            future = pool.submit(getattr(self._client, name), *args, **kwargs)
            pool.shutdown(wait=False)
            return await asyncio.wrap_future(future)

        return call


@pytest.fixture(params=["tasks", "threads"])
def connect(request):
    if request.param == "tasks":
        return AsyncClient
    return lambda *args, **kwargs: Threads(Client(*args, **kwargs))


@pytest.fixture
def patient(monkeypatch):
    """Calls gather until one in flight returns, however slow the machine is."""
    monkeypatch.setattr(_batcher, "PATIENCE", 600)


@pytest.fixture(scope="module")
def pair(client):
    return client.generate_key("P-256")


async def until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        await asyncio.sleep(0.002)


class Gate:
    """A proxy's `before`, which holds the calls that sign b"held"."""

    def __init__(self):
        self.held, self.open = 0, threading.Event()

    def __call__(self, method, request, context):
        if getattr(request, "message", None) == b"held":
            self.held += 1
            self.open.wait(60)


def gathered(client):
    queues = list(client._batcher._queues.values())
    return sum(len(group.tickets) for queue in queues if (group := queue.gathering))


@asynccontextmanager
async def crowded(client, gate, key):
    """Keeps two calls in flight, which makes the next ones gather."""
    held = []
    try:
        for _ in range(2):
            held.append(asyncio.create_task(client.sign(key, b"held")))
            await until(lambda: gate.held == len(held))
        yield
    finally:
        gate.open.set()
        assert all(await asyncio.gather(*held))


async def gathering(client, calls):
    before, tasks = gathered(client), [asyncio.create_task(call) for call in calls]
    await until(lambda: gathered(client) == before + len(tasks))
    return tasks


def batches(proxy):
    return [request.operations for method, request in proxy.seen if method == "Batch"]


def test_a_lone_call_is_a_plain_call(server, connect, pair):
    async def work(client):
        for _ in range(5):
            assert await client.sign(pair.private_key, b"")

    with Proxy(server.channel) as proxy:
        asyncio.run(work(connect(proxy.target)))
    assert proxy.calls == {"Sign": 5}


def test_calls_that_wait_leave_as_one_batch_and_each_gets_its_own_answer(
    server, client, connect, patient, pair
):
    key, gate, messages = pair.private_key, Gate(), [b"%d" % i for i in range(30)]

    async def work(batching):
        async with crowded(batching, gate, key):
            calls = [batching.sign(key, message) for message in messages]
            calls.append(batching.sign(key, b"too short", prehashed=True))
            tasks = await gathering(batching, calls)
        return await asyncio.gather(*tasks, return_exceptions=True)

    with Proxy(server.channel, before=gate) as proxy:
        *signatures, failure = asyncio.run(work(connect(proxy.target)))
    assert list(map(len, batches(proxy))) == [31]
    assert all(
        client.verify(pair.public_key, *each) for each in zip(messages, signatures, strict=True)
    )
    assert isinstance(failure, ecsm.InvalidArgumentError) and "digest" in failure.message


def test_batching_can_be_turned_off(server, connect, pair):
    async def work(client):
        assert all(await asyncio.gather(*(client.sign(pair.private_key, b"") for _ in range(20))))

    with Proxy(server.channel) as proxy:
        asyncio.run(work(connect(proxy.target, batching=False)))
    assert proxy.calls == {"Sign": 20}


def test_a_crowd_is_cut_into_batches_that_the_server_takes(server, pair):
    async def work():
        async with AsyncClient(server.target) as client:
            calls = (client.sign(pair.private_key, bytes(8000)) for _ in range(1200))
            return await asyncio.gather(*calls)

    assert all(asyncio.run(work()))


def test_slow_and_large_calls_do_not_share_a_queue_with_quick_ones(
    server, client, connect, patient, pair, name
):
    slow_key, gate = client.generate_key("P-521").private_key, Gate()
    client.create_key(f"{name}/slow", "P-521")
    client.create_key(f"{name}/quick")

    async def work(batching, slow, quick):
        await batching.sign(slow, b""), await batching.sign(quick, b"")
        async with crowded(batching, gate, slow):
            assert await batching.sign(quick, b"")
            assert await batching.sign(slow, bytes(100_000))
            assert await batching.sign(slow, b"", schedule=ecsm.Schedule("latency"))

    for keys in ((slow_key, pair.private_key), (f"{name}/slow", f"{name}/quick")):
        gate = Gate()
        with Proxy(server.channel, before=gate) as proxy:
            asyncio.run(work(connect(proxy.target), *keys))


def test_calls_that_are_stuck_do_not_hold_up_later_ones(server, connect, pair):
    gate = Gate()

    async def work(client):
        async with crowded(client, gate, pair.private_key):
            assert all(
                await asyncio.gather(*(client.sign(pair.private_key, b"") for _ in range(9)))
            )

    with Proxy(server.channel, before=gate) as proxy:
        asyncio.run(work(connect(proxy.target, timeout=50)))


@pytest.mark.parametrize("hasty_first", [True, False])
def test_each_call_keeps_its_deadline(server, connect, patient, pair, hasty_first):
    key, gate, batch_may_go = pair.private_key, Gate(), threading.Event()

    def before(method, request, context):
        gate(method, request, context)
        if getattr(request, "message", b"calm") == b"calm":
            batch_may_go.wait(60)

    async def work(client):
        calls = [client.with_timeout(0.5).sign(key, b"hasty"), client.sign(key, b"calm")]
        async with crowded(client, gate, key):
            tasks = [asyncio.create_task(call) for call in calls[:: 1 if hasty_first else -1]]
            await until(lambda: gathered(client) == 2 or any(task.done() for task in tasks))
        hasty, calm = tasks[:: 1 if hasty_first else -1]
        with pytest.raises(ecsm.DeadlineExceededError):
            await hasty
        batch_may_go.set()
        assert await calm

    with Proxy(server.channel, before=before) as proxy:
        asyncio.run(work(connect(proxy.target)))


def test_a_cancelled_call_is_not_sent_and_takes_no_other_with_it(server, patient, pair):
    key, gate, batch_may_go = pair.private_key, Gate(), threading.Event()

    def before(method, request, context):
        gate(method, request, context)
        if method == "Batch":
            batch_may_go.wait(60)

    async def work(client):
        async with crowded(client, gate, key):
            tasks = await gathering(client, [client.sign(key, b"%d" % i) for i in range(4)])
            tasks[0].cancel()
            await asyncio.wait(tasks[:1])
        await until(lambda: batches(proxy))
        tasks[1].cancel()
        await asyncio.wait(tasks[1:2])
        batch_may_go.set()
        assert all(await asyncio.gather(*tasks[2:]))
        assert not client._batcher._queues

    with Proxy(server.channel, before=before) as proxy:
        asyncio.run(work(AsyncClient(proxy.target)))
    assert [operation.sign.message for operation in batches(proxy)[0]] == [b"1", b"2", b"3"]


def test_a_batch_that_nobody_waits_for_is_cancelled(server, patient, pair):
    gate, ended = Gate(), threading.Event()

    def before(method, request, context):
        gate(method, request, context)
        if method == "Batch":
            if not context.add_callback(ended.set):
                ended.set()
            ended.wait(90)

    async def work(client):
        async with crowded(client, gate, pair.private_key):
            tasks = await gathering(client, [client.sign(pair.private_key, b"") for _ in range(3)])
        await until(lambda: batches(proxy))
        for task in tasks:
            task.cancel()
        await until(ended.is_set)

    with Proxy(server.channel, before=before) as proxy:
        asyncio.run(work(AsyncClient(proxy.target, timeout=300)))


def test_a_policy_denies_one_item_and_each_client_keeps_its_credential(
    start_server, connect, patient, tmp_path
):
    def policy(*keys):
        identities = {
            who: {"grants": {"keys": granted, "operations": ["create", "sign"]}}
            for who, granted in {"wide": "*", "narrow": keys}.items()
        }
        return write_policy(tmp_path / "policy", identities)

    server, gate = start_server(policy("a", "b")), Gate()

    def is_denied():
        with Client(server.target, token=token_of("narrow")) as other:
            return not next(other.sign_many("b", [b""]))

    async def work(narrow, wide):
        for key in "ab":
            await wide.create_key(key)
            await narrow.sign(key, b"")  # From now on the two keys share batches.
        policy("a")
        await until(is_denied)
        async with crowded(narrow, gate, "a"):
            tasks = await gathering(narrow, [narrow.sign(key, b"") for key in "aba"])
            assert await wide.sign("b", b"")
        return await asyncio.gather(*tasks, return_exceptions=True)

    with Proxy(server.channel, before=gate) as proxy:
        clients = (connect(proxy.target, token=token_of(who)) for who in ("narrow", "wide"))
        outcomes = asyncio.run(work(*clients))
    assert list(map(len, batches(proxy))) == [3]
    assert list(map(type, outcomes)) == [ecsm.Signature, ecsm.PermissionDeniedError, ecsm.Signature]


@pytest.mark.parametrize(
    ("code", "told_to_wait", "waits"),
    [
        ("RESOURCE_EXHAUSTED", 3600, 0),
        ("RESOURCE_EXHAUSTED", 0.2, 0.2),
        ("PERMISSION_DENIED", 0, 0),
    ],
)
def test_the_calls_of_a_batch_that_is_refused_go_alone(
    server, connect, patient, pair, code, told_to_wait, waits
):
    gate, arrivals = Gate(), []

    def before(method, request, context):
        gate(method, request, context)
        if method == "Batch" or request.message != b"held":
            arrivals.append(time.monotonic())
        if method == "Batch":
            context.set_trailing_metadata([("grpc-retry-pushback-ms", f"{told_to_wait * 1e3:.0f}")])
            context.abort(grpc.StatusCode[code], "not so many")

    async def work(client):
        async with crowded(client, gate, pair.private_key):
            tasks = await gathering(client, [client.sign(pair.private_key, b"") for _ in range(9)])
        assert all(await asyncio.gather(*tasks))

    with Proxy(server.channel, before=before) as proxy:
        asyncio.run(work(connect(proxy.target)))
    assert proxy.calls == {"Sign": gate.held + 9, "Batch": 1}
    assert arrivals[1] - arrivals[0] >= waits


def test_under_overload_each_call_gets_its_own_signature_or_a_refusal(start_server, client):
    server = start_server("--max_queue_operations=16", "--workers=1")
    private_key, public_key = client.generate_key("B-409")
    messages = [b"%d" % i for i in range(2 * _batcher.MAX_GROUP + 20)]

    async def work(busy):
        calls = (busy.sign(private_key, message) for message in messages)
        return await asyncio.gather(*calls, return_exceptions=True)

    while not server.metric("ecsm_refusals_total"):
        outcomes = asyncio.run(work(AsyncClient(server.target)))
        signed = [
            (public_key, message, outcome)
            for message, outcome in zip(messages, outcomes, strict=True)
            if not isinstance(outcome, ecsm.OverloadedError)
        ]
        assert signed and all(client.verify_many(signed))


def test_an_item_that_is_refused_is_tried_again_alone(server, connect, patient, pair):
    gate = Gate()

    def after(method, answer, context):
        if method == "Batch":
            answer.results[0].error.code = grpc.StatusCode.UNAVAILABLE.value[0]
            answer.results[1].error.code = grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]

    async def work(client):
        async with crowded(client, gate, pair.private_key):
            tasks = await gathering(client, [client.sign(pair.private_key, b"") for _ in range(3)])
        assert all(await asyncio.gather(*tasks))

    with Proxy(server.channel, before=gate, after=after) as proxy:
        asyncio.run(work(connect(proxy.target)))
    assert proxy.calls == {"Sign": gate.held + 2, "Batch": 1}


@asynccontextmanager
async def signing(client, key, callers):
    """Signs all the while, and gives the list of signatures so far. No call may fail."""
    made, stop = [], asyncio.Event()

    async def caller():
        while not stop.is_set():
            made.append(await client.sign(key, b""))

    tasks = [asyncio.create_task(caller()) for _ in range(callers)]
    try:
        yield made
    finally:
        stop.set()
        await asyncio.gather(*tasks)


def served(server):
    return server.metric("ecsm_operations_total", operation="sign")


def test_no_call_fails_when_a_replica_is_killed_and_comes_back(start_server, connect, pair):
    steady, doomed = start_server(), start_server()

    async def work(client):
        async with signing(client, pair.private_key, 12):
            await until(lambda: served(doomed) > 50)
            doomed.kill()
            back = await asyncio.to_thread(start_server, f"--listen={doomed.target}")
            await until(lambda: served(back) > 50)
            assert await asyncio.to_thread(steady.stop) == 0
            before = served(back)
            await until(lambda: served(back) > before + 50)

    asyncio.run(work(connect([steady.target, doomed.target])))


def test_a_frozen_replica_is_dropped_and_its_calls_go_to_the_other(start_server, pair):
    steady, frozen = start_server(), start_server()

    async def work(client):
        async with signing(client, pair.private_key, 4):
            await until(lambda: served(frozen) > 20)
            frozen.process.send_signal(signal.SIGSTOP)
            # Some of these are sent to the frozen one. They end only by being moved.
            for _ in range(4):
                await client.sign(pair.private_key, bytes(100_000))

    asyncio.run(work(AsyncClient([steady.target, frozen.target], timeout=40)))
