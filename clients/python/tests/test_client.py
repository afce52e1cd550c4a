"""The blocking and asyncio clients."""

import asyncio
import socket
from itertools import count, islice

import grpc
import pytest
from cryptography.hazmat.primitives import serialization
from proxy import Proxy

import ecsm
from ecsm import AsyncClient, Client, Curve, Failure, Hash, KeyRef, PrivateKey, PublicKey, _bulk
from ecsm.connection import Connection

UNAVAILABLE, EXHAUSTED = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED
READ_AHEAD = _bulk.BATCH_OPERATIONS * _bulk.BATCHES_IN_FLIGHT


@pytest.fixture(scope="module")
def pair(client):
    return client.generate_key("P-256")


@pytest.mark.parametrize(
    ("curve", "names"),
    [
        (Curve.P256, "P-256 p256 prime256v1 secp256r1 nistp256 NIST_P-256 CURVE_P256"),
        (Curve.K233, "K-233 sect233k1 k233"),
        (Curve.SECP256K1, "secp256k1 SECP256K1 CURVE_SECP256K1"),
        (Curve.X25519, "x25519 Curve25519 CURVE_X25519"),
    ],
)
def test_curve_names_as_people_type_them(curve, names):
    assert {Curve.parse(name) for name in names.split()} == {curve}


def test_hash_names_as_people_type_them():
    assert {Hash.parse(name) for name in ("SHA-256", "sha256", "SHA2-256")} == {Hash.SHA256}
    assert Hash.parse("sha224") is Hash.SHA224
    with pytest.raises(ecsm.InvalidArgumentError, match="SHA-256"):
        Hash.parse("sha3-256")


@pytest.mark.parametrize("curve", Curve, ids=str)
def test_keys_written_as_pem_name_their_curve_and_work(client, offered, curve):
    offered(curve)
    private_key, public_key = client.generate_key(curve)
    pem, der = (
        PrivateKey.parse(private_key.to_pem(public_key)),
        PublicKey.parse(public_key.to_der()),
    )
    assert pem.curve is der.curve is curve
    if curve is Curve.X25519:
        assert client.ecdh(pem, der) == client.ecdh(private_key, public_key)
    else:
        assert client.verify(der, b"text", client.sign(pem, b"text"))


def test_secrets_stay_out_of_reprs(client, pair):
    assert (
        repr(pair) == "KeyPair(private_key=<PrivateKey on P-256>, public_key=<PublicKey on P-256>)"
    )
    assert f"{client.ecdh(*pair)}" == "<SharedSecret of 32 bytes>"


def test_a_key_given_in_place_of_a_name_is_never_sent(server, pair):
    with Proxy(server.channel) as proxy, Client(proxy.target) as client:
        with pytest.raises(ecsm.InvalidArgumentError, match=r"PrivateKey\.parse"):
            client.sign(pair.private_key.to_pem(), b"")
        with pytest.raises(ecsm.InvalidArgumentError, match="not PrivateKey"):
            client.verify(pair.private_key, b"", b"")
        assert not proxy.calls


def test_a_misspelt_option_is_an_error(client, pair):
    with pytest.raises(TypeError, match="require_lows"):
        client.verify(pair.public_key, b"", b"", require_lows=True)


def test_the_life_of_a_stored_key(client, name):
    key = client.create_key(name, "P-384")
    assert (key.curve, key.purpose, key.enabled) == (Curve.P384, "sign", True)
    with pytest.raises(ecsm.AlreadyExistsError):
        client.create_key(name)
    old = client.sign(name, b"text")
    assert client.verify(key.public_key, b"text", old)

    assert list(client.rotate_key(name).versions) == [1, 2]
    assert client.sign(name, b"text").key_version == 1
    assert client.promote_key(name).primary_version == 2
    assert client.verify(name, b"text", old).key_version == 1
    assert not client.verify(KeyRef(name, 2), b"text", old)
    assert not client.disable_key(name, 1).versions[1].enabled
    assert not client.verify(name, b"text", old)
    assert client.enable_key(name, 1).versions[1].enabled
    assert client.publish_key(name).published
    assert not client.unpublish_key(name).published

    with pytest.raises(ecsm.FailedPreconditionError) as failure:
        client.delete_key(name)
    assert failure.value.code == grpc.StatusCode.FAILED_PRECONDITION
    client.disable_key(name)
    client.delete_key(name)
    with pytest.raises(ecsm.NotFoundError):
        client.get_key(name)


def test_listing_follows_the_pages(client, server, name):
    names = [client.create_key(f"{name}/{i:03}").name for i in range(105)]
    assert [key.name for key in client.list_keys(name)] == names

    async def listed():
        async with AsyncClient(server.target) as other:
            return [key.name async for key in other.list_keys(name)]

    assert asyncio.run(listed()) == names


def test_bulk_results_keep_their_order_and_each_failure_its_place(client, pair):
    messages = [b"%d" % i for i in range(READ_AHEAD + 700)]
    signatures = client.sign_many(pair.private_key, iter(messages))
    items = [(pair.public_key, m, s) for m, s in zip(messages, signatures, strict=True)]
    items[5] = (pair.public_key, b"forged", items[5][2])
    failures = {
        0: (PublicKey.from_point("P-256", b"\0"), b"", b""),
        511: ("no-such-key", b"", b""),
        512: (pair.public_key, "text", b""),
        513: (pair.public_key, bytes(2**20 + 1), b""),
        len(items) - 1: None,
    }
    results = list(client.verify_many(failures.get(i, item) for i, item in enumerate(items)))
    assert {i for i, result in enumerate(results) if not result} == {5, *failures}
    assert {i for i, result in enumerate(results) if isinstance(result, Failure)} == set(failures)
    assert isinstance(results[511].error, ecsm.NotFoundError)
    assert "prehashed" in results[513].reason


def test_bulk_calls_split_large_items_to_fit_the_request_limit(client, pair):
    messages = [bytes([i]) * (2**20 - i % 2 * 999) for i in range(9)]
    signatures = client.sign_many(pair.private_key, messages)
    items = [(pair.public_key, m, s) for m, s in zip(messages, signatures, strict=True)]
    assert [verdict.valid for verdict in client.verify_many(items)] == [True] * 9


def test_bulk_calls_read_only_a_little_ahead(client, pair):
    numbers = count()
    signatures = client.sign_many(pair.private_key, (b"%d" % i for i in numbers))
    assert all(islice(signatures, 3000))
    signatures.close()
    assert 3000 < next(numbers) <= 3000 + READ_AHEAD


def test_the_asyncio_client(server, pair, name):
    async def messages():
        for i in range(READ_AHEAD + 1):
            yield b"%d" % i

    async def work():
        async with AsyncClient(server.target) as client:
            key = await client.create_key(name)
            signatures = [signature async for signature in client.sign_many(name, messages())]
            items = [(key.public_key, b"%d" % i, s) for i, s in enumerate(signatures)]
            assert [bool(v) async for v in client.verify_many([*items, ()])] == [True] * len(
                items
            ) + [False]
            assert all(await asyncio.gather(*(client.verify(*item) for item in items[:20])))
            with pytest.raises(ecsm.FailedPreconditionError):
                await client.ecdh(name, pair.public_key)

    asyncio.run(work())


def test_both_clients_have_the_same_methods():
    assert {n for n in vars(Client) if n[0] != "_"} == {n for n in vars(AsyncClient) if n[0] != "_"}


def test_calls_that_change_nothing_are_retried(server, pair):
    with (
        Proxy(server.channel, refuse=[UNAVAILABLE, EXHAUSTED]) as proxy,
        Client(proxy.target) as client,
    ):
        assert all(client.sign_many(pair.private_key, [bytes(500_000)]))
        assert proxy.calls == {"Batch": 3}


def test_a_key_store_that_is_down_is_not_mistaken_for_a_missing_server(server, name):
    words = 'key store: connection to server at "db", port 5432 failed: Connection refused'
    with (
        Proxy(server.channel, refuse=[UNAVAILABLE] * 5, saying=words) as proxy,
        Client(proxy.target) as client,
        pytest.raises(ecsm.UnavailableError, match=words),
    ):
        client.with_timeout(10).rotate_key(name)


def test_calls_spread_over_replicas_and_outlive_one(server, start_server):
    doomed = start_server()
    with Proxy(server.channel) as proxy, Client([proxy.target, doomed.target]) as client:
        for _ in range(200):
            client.generate_key("P-256")
        assert 50 < proxy.calls["GenerateKey"] < 150
        doomed.kill()
        assert all(client.generate_key("P-256") for _ in range(50))


def test_a_silent_server_meets_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(f"127.0.0.1:{silent.getsockname()[1]}")
        with client, pytest.raises(ecsm.DeadlineExceededError):
            client.with_timeout(0.2).capabilities()
    assert client.timeout == 30


@pytest.mark.parametrize("target", ["localhost", "http://localhost:1", "localhost:0", "a:1,", ":1"])
def test_a_malformed_target_is_refused(target):
    with pytest.raises(ecsm.InvalidArgumentError, match="HOST:PORT"):
        Connection(target, tls=False, token=None, insecure=False)


def test_a_cryptography_key_converts_both_ways(pair):
    local = serialization.load_pem_private_key(pair.private_key.to_pem().encode(), None)
    assert PublicKey.from_cryptography(local.public_key()) == pair.public_key
    assert pair.public_key.to_cryptography() == local.public_key()
