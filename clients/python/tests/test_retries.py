"""Refusals that say when to retry, and changes to keys that are sent twice."""

import asyncio
import time

import grpc
import pytest
from harness.policy import EVERYTHING, token_of, write_policy
from proxy import Proxy

import ecsm
from ecsm import AsyncClient, Client, Failure

EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED


@pytest.fixture(scope="module")
def key(client):
    return client.generate_key("P-256").private_key


def pushing_back(milliseconds, times):
    arrivals = []

    def before(method, request, context):
        arrivals.append(time.monotonic())
        if len(arrivals) <= times:
            context.set_trailing_metadata([("grpc-retry-pushback-ms", str(milliseconds))])
            context.abort(EXHAUSTED, "over the rate limit")

    return before, arrivals


async def first_of(results):
    return await anext(results)


CALLS = {
    "call": lambda target, key: Client(target).sign(key, b""),
    "async": lambda target, key: asyncio.run(AsyncClient(target).sign(key, b"")),
    "bulk": lambda target, key: next(Client(target).sign_many(key, [b""])),
    "async bulk": lambda t, key: asyncio.run(first_of(AsyncClient(t).sign_many(key, [b""]))),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_time_to_retry_is_waited_for(server, key, call):
    before, arrivals = pushing_back(200, times=1)
    with Proxy(server.channel, before=before) as proxy:
        assert call(proxy.target, key)
    assert len(arrivals) == 2 and arrivals[1] - arrivals[0] >= 0.2


def test_it_is_waited_for_more_than_five_times(server, key):
    before, arrivals = pushing_back(1, times=7)
    with Proxy(server.channel, before=before) as proxy:
        assert Client(proxy.target).sign(key, b"")
    assert len(arrivals) == 8


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_time_past_the_deadline_is_reported_with_the_servers_words(server, key, call):
    before, arrivals = pushing_back(3_600_000, times=1)
    with (
        Proxy(server.channel, before=before) as proxy,
        pytest.raises(ecsm.OverloadedError, match="rate limit") as refusal,
    ):
        call(proxy.target, key)
    assert (refusal.value.retry_after, len(arrivals)) == (3600, 1)


def refusing_items(milliseconds, after_the_first):
    def after(method, answer, context):
        for result in answer.results[after_the_first:]:
            result.error.code, result.error.retry_after_ms = EXHAUSTED.value[0], milliseconds

    return after


def test_a_bulk_call_sends_refused_items_again_and_keeps_their_order(server, client):
    private_key, public_key = client.generate_key("P-256")
    messages = [b"%d" % i for i in range(700)]
    with Proxy(server.channel, after=refusing_items(1, after_the_first=40)) as proxy:
        signatures = list(Client(proxy.target).sign_many(private_key, messages))
    assert all(client.verify_many((public_key, *x) for x in zip(messages, signatures, strict=True)))
    assert sum(len(request.operations) for _, request in proxy.seen) < 3 * len(messages)


def test_a_bulk_item_that_cannot_wait_is_a_failure(server, key):
    with Proxy(server.channel, after=refusing_items(3_600_000, after_the_first=1)) as proxy:
        signature, failure = Client(proxy.target).sign_many(key, [b"", b""])
    assert signature and isinstance(failure, Failure) and failure.error.retry_after == 3600


@pytest.mark.parametrize("listing", ["list_keys", "list_deleted_keys", "key_history"])
def test_every_listing_is_tried_again(server, client, name, listing):
    client.create_key(name)
    with Proxy(server.channel, refuse=[grpc.StatusCode.UNAVAILABLE]) as proxy:
        found = list(getattr(Client(proxy.target), listing)(name))
    assert len(proxy.seen) == 2 and found == list(getattr(client, listing)(name))


def test_every_change_has_an_id_of_its_own_which_a_retry_repeats(server, name):
    with Proxy(server.channel, refuse=[grpc.StatusCode.UNAVAILABLE]) as proxy:
        client = Client(proxy.target)
        client.create_key(name)
        for change in ("rotate", "promote", "publish", "unpublish", "disable", "enable"):
            getattr(client, f"{change}_key")(name)
    first, *others = (request.request_id for _, request in proxy.seen)
    assert first == others[0] and len(set(others)) == len(others) == 7 and all(others)


def test_a_change_that_is_not_confirmed_is_reported_with_its_id_and_not_repeated(server, run, name):
    words = "the change is committed, but server b has not confirmed it"
    with Proxy(server.channel, refuse=[grpc.StatusCode.UNKNOWN] * 2, saying=words) as proxy:
        with pytest.raises(ecsm.UnconfirmedError, match=words) as failure:
            Client(proxy.target).rotate_key(name)
        said = run("keys disable", name, "--target", proxy.target, status=2).stderr
    ids = [request.request_id for _, request in proxy.seen]
    assert [failure.value.request_id, said.split("--request-id ")[1].strip()] == ids
    assert words in said


def test_a_change_that_reached_no_server_is_not_in_doubt(tmp_path):
    with pytest.raises(ecsm.UnavailableError, match="no server is listening") as failure:
        Client(f"unix:{tmp_path}/none", timeout=5).rotate_key("a")
    assert failure.value.request_id is None


def test_a_change_whose_answer_was_lost_is_made_once(server, client, run, name):
    def lose_the_first(method, answer, context):
        if len(proxy.seen) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "the connection broke")

    client.create_key(name)
    with Proxy(server.channel, after=lose_the_first) as proxy:
        assert list(Client(proxy.target).rotate_key(name).versions) == [1, 2]
    run("keys rotate", name, "--request-id", proxy.seen[0][1].request_id)
    assert len(proxy.seen) == 2 and list(client.get_key(name).versions) == [1, 2]


def test_calls_under_a_real_rate_limit_are_slowed_and_none_fails(start_server, tmp_path, key):
    limited = EVERYTHING | {"rate_limit": {"per_second": 400, "burst": 20}}
    server = start_server(write_policy(tmp_path / "policy", {"a": limited}))
    client = AsyncClient(server.target, token=token_of("a"), timeout=120)

    async def work():
        assert all(await asyncio.gather(*(client.sign(key, b"") for _ in range(80))))
        assert sum([bool(each) async for each in client.sign_many(key, [b""] * 150)]) == 150

    asyncio.run(work())
    assert server.metric("ecsm_refusals_total") > 0
