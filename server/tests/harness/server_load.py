"""Requests and metric readings for the tests of the server's scheduling."""

import time

from ecsm.v1 import crypto_service_pb2 as api
from harness.ecsmd import Server


def generate(curve="CURVE_P256", **schedule):
    return api.Operation(generate_key={"curve": curve, "schedule": schedule})


def ecdh(server, curve="CURVE_P384", **schedule):
    """An operation with fresh keys, and its answer as the peer computes it."""
    own, peer = (server.crypto.GenerateKey(generate(curve).generate_key) for _ in range(2))
    other_side = api.EcdhRequest(private_key=peer.private_key, peer_public_key=own.public_key)
    request = api.EcdhRequest(
        private_key=own.private_key, peer_public_key=peer.public_key, schedule=schedule
    )
    return api.Operation(ecdh=request), server.crypto.Ecdh(other_side).shared_secret


def slow_batch(server, size):
    """Keeps one worker on the portable back end busy for about half a millisecond an item."""
    return api.BatchRequest(operations=[ecdh(server, mode="MODE_LATENCY")[0]] * size)


metric = Server.metric


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
