"""Malformed requests get INVALID_ARGUMENT, naming the field. Bad points and scalars on each curve
are among the conformance cases."""

import grpc
import pytest
from google.protobuf.wrappers_pb2 import BytesValue

from ecsm import Client, Curve, InvalidArgumentError, Schedule
from ecsm.conformance.reference.parameters import GROUPS
from ecsm.conformance.transports import TRANSPORTS
from ecsm.conformance.weierstrass_keys import private_key, public_key
from ecsm.v1 import crypto_service_pb2 as pb
from harness.key_api import refused

SECRET = bytes.fromhex("5ec2e75ec2e75ec2" * 4)
KEY = private_key(Curve.P256, SECRET)
PUBLIC = public_key(Curve.P256, GROUPS[Curve.P256].g)
OTHER_PUBLIC = public_key(Curve.P384, GROUPS[Curve.P384].g)
TOO_LONG = bytes(1024 * 1024 + 1)
GOOD = {
    "generate_key": {"curve": "CURVE_P256"},
    "ecdh": {"private_key": KEY, "peer_public_key": PUBLIC},
    "sign": {"private_key": KEY, "message": b"text"},
    "verify": {"public_key": PUBLIC, "message": b"text", "signature": b"0"},
}

# The operation, the fields that replace good ones, and a word that the message must hold.
BAD = {
    "no curve": ("generate_key", {"curve": None}, "curve"),
    "unknown curve": ("generate_key", {"curve": 99}, "curve"),
    "negative curve": ("generate_key", {"curve": -1}, "curve"),
    "curve that wraps a byte": ("generate_key", {"curve": 256 + 3}, "curve"),
    "ecdh without a key": ("ecdh", {"private_key": None}, "private_key"),
    "ecdh without a peer": ("ecdh", {"peer_public_key": None}, "peer_public_key"),
    "mismatched curves": ("ecdh", {"peer_public_key": OTHER_PUBLIC}, "curve"),
    "a point without a curve": ("ecdh", {"peer_public_key": {"point": PUBLIC.point}}, "curve"),
    "sign without a key": ("sign", {"private_key": None}, "private_key"),
    "a key without a form": ("sign", {"private_key": {"curve": "CURVE_P256"}}, "private_key"),
    "a scalar without a curve": ("sign", {"private_key": {"scalar": SECRET}}, "curve"),
    "a scalar on an unknown curve": (
        "sign",
        {"private_key": {"curve": 99, "scalar": SECRET}},
        "curve",
    ),
    "a scalar of another curve": (
        "sign",
        {"private_key": private_key(Curve.P384, SECRET)},
        "private_key",
    ),
    "a key over the limit": ("sign", {"private_key": {"pem": "A" * 16385}}, "private_key"),
    "verify without a key": ("verify", {"public_key": None}, "public_key"),
    "a public key over the limit": ("verify", {"public_key": {"der": bytes(16385)}}, "public_key"),
}
for operation in ("sign", "verify"):
    for name, (fields, word) in {
        "nothing to sign": ({"message": None}, "message"),
        "a message over the limit": ({"message": TOO_LONG}, "message"),
        "a short digest": ({"message": None, "digest": bytes(31)}, "digest"),
        "another hash's digest": (
            {"message": None, "digest": bytes(32), "hash": "HASH_SHA384"},
            "digest",
        ),
        "unknown hash": ({"hash": 99}, "hash"),
        "hash that wraps a byte": ({"hash": 256 + 3}, "hash"),
        "unknown format": ({"format": 99}, "format"),
    }.items():
        BAD[f"{operation}: {name}"] = (operation, fields, word)
for operation in GOOD:
    for name, (schedule, word) in {
        "unknown mode": ({"mode": 99}, "mode"),
        "unknown strategy": ({"strategy": 99}, "strategy"),
        "a strategy of other curves": ({"strategy": "STRATEGY_FOUR_THREAD"}, "sequential"),
        "threads without a strategy": ({"threads": 2}, "threads"),
        "nine threads": ({"strategy": "STRATEGY_PARTITION", "threads": 9}, "schedule"),
        "sequential on two threads": ({"strategy": "STRATEGY_SEQUENTIAL", "threads": 2}, "threads"),
        "lanes for latency": ({"mode": "MODE_LATENCY", "strategy": "STRATEGY_LANES"}, "schedule"),
        "threads for throughput": (
            {"mode": "MODE_THROUGHPUT", "strategy": "STRATEGY_PARTITION"},
            "schedule",
        ),
    }.items():
        BAD[f"{operation}: {name}"] = (operation, {"schedule": schedule}, word)


@pytest.mark.parametrize(("operation", "fields", "word"), BAD.values(), ids=BAD)
def test_is_refused_alone_and_alike_on_every_transport(client, operation, fields, word):
    good = pb.Operation(**{operation: GOOD[operation]})
    kept = {name: value for name, value in (GOOD[operation] | fields).items() if value is not None}
    messages = set()
    for send in TRANSPORTS.values():
        before, refusal, after = send(client, [good, pb.Operation(**{operation: kept}), good])
        assert before.HasField(operation) and after.HasField(operation)
        assert refusal.error.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
        messages.add(refusal.error.message)
    (message,) = messages
    assert word in message.lower()
    assert SECRET.hex()[:12] not in message.lower()


def test_a_batch_over_the_limit_is_refused(crypto):
    with pytest.raises(grpc.RpcError) as failure:
        crypto.Batch(pb.BatchRequest(operations=[{"generate_key": GOOD["generate_key"]}] * 4097))
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "operations" in failure.value.details()


def nested(number, body):
    """`body` as the field of that number."""
    return bytes([number << 3 | 2]) + BytesValue(value=body).SerializeToString()[1:]


UNKNOWN_FIELD = b"\x72\x00"
PADDINGS = {
    "unknown fields": UNKNOWN_FIELD * 10_000,
    "in a known message": nested(15, UNKNOWN_FIELD * 10_000),
    "in an unknown group": b"\x73" + UNKNOWN_FIELD * 10_000 + b"\x74",
    "a oneof that keeps changing": b"\x0a\x00\x12\x00" * 5_000,
}


@pytest.mark.parametrize("padding", PADDINGS.values(), ids=PADDINGS)
def test_a_request_that_would_swell_when_parsed_is_refused(server, padding):
    request = padding + pb.SignRequest(**GOOD["sign"]).SerializeToString()
    operation, service = nested(3, request), "/ecsm.v1.CryptoService"
    with refused("INVALID_ARGUMENT", "64 fields"):
        server.channel.unary_unary(f"{service}/Sign")(request)
    with refused("INVALID_ARGUMENT", "64 fields"):
        list(server.channel.stream_stream(f"{service}/Stream")(iter([nested(2, operation)])))
    answer = server.channel.unary_unary(f"{service}/Batch")(nested(1, operation))
    assert "64 fields" in pb.BatchResponse.FromString(answer).results[0].error.message


def test_a_newer_clients_fields_are_passed_over_up_to_the_limit(server):
    get_key = server.channel.unary_unary("/ecsm.v1.KeyService/GetKey")
    name, group = nested(1, b"no-such-key"), b"\x73\x08\x01\x74"
    with refused("NOT_FOUND"):
        get_key(name + group + UNKNOWN_FIELD * 253)
    with refused("INVALID_ARGUMENT", "256 fields"):
        get_key(name + group + UNKNOWN_FIELD * 254)


def test_grpc_refuses_a_request_over_4_mib(crypto):
    with pytest.raises(grpc.RpcError) as failure:
        crypto.Sign(pb.SignRequest(private_key=KEY, message=bytes(4 * 1024 * 1024)))
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_legacy_choices_need_the_flag_and_the_refusal_names_others(start_server, client, offered):
    with Client(start_server().target) as strict:
        for curve in (Curve.P192, Curve.B163, Curve.K163):
            offered(curve)
            assert curve not in strict.capabilities().curves
            private, public = client.generate_key(curve)
            for call, arguments in (
                (strict.generate_key, (curve,)),
                (strict.sign, (private, b"")),
                (strict.verify, (public, b"", b"")),
                (strict.ecdh, (private, public)),
            ):
                with pytest.raises(InvalidArgumentError, match="allow_legacy") as refusal:
                    call(*arguments)
                assert "P-256" in str(refusal.value).replace("CURVE_P256", "P-256")
        private, public = strict.generate_key("P-256")
        with pytest.raises(InvalidArgumentError, match="allow_legacy"):
            strict.sign(private, b"", hash="SHA-1")
        with pytest.raises(InvalidArgumentError, match="allow_legacy"):
            strict.verify(public, b"", b"", hash="SHA-1")


def test_a_strategy_that_the_back_end_lacks_is_refused_with_those_it_has(start_server):
    with Client(start_server("--backend=portable").target) as portable:
        assert "two_way" not in portable.capabilities().curves[Curve.P384]["generate_key"]
        with pytest.raises(InvalidArgumentError, match=r"(?i)sequential"):
            portable.generate_key("P-384", schedule=Schedule(strategy="two_way"))


def test_a_25519_key_of_the_wrong_kind_is_refused_with_the_right_one(client, offered):
    offered(Curve.ED25519), offered(Curve.X25519)
    edwards, montgomery = client.generate_key("Ed25519"), client.generate_key("X25519")
    with pytest.raises(InvalidArgumentError, match=r"(?i)Ed25519"):
        client.sign(montgomery.private_key, b"")
    with pytest.raises(InvalidArgumentError, match=r"(?i)Ed25519"):
        client.verify(montgomery.public_key, b"", bytes(64))
    with pytest.raises(InvalidArgumentError, match=r"(?i)X25519"):
        client.ecdh(*edwards)
