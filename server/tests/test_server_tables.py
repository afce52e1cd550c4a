"""The tables of much-used public keys change what a verification costs, and never its verdict."""

import pytest

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1 import key_service_pb2 as keys_api
from ecsm.v1 import schedule_pb2
from ecsm.v1.key_service_pb2_grpc import KeyServiceStub
from harness.server_load import generate, metric, wait_until

ENOUGH_USES = 300


def signed(server, curve="CURVE_P256", **schedule):
    pair = server.crypto.GenerateKey(generate(curve).generate_key)
    signature = server.crypto.Sign(api.SignRequest(private_key=pair.private_key, message=b"m"))
    return api.VerifyRequest(
        public_key=pair.public_key, message=b"m", signature=signature.signature, schedule=schedule
    )


def verify_all(server, requests):
    operations = [api.Operation(verify=request) for request in requests]
    return [r.verify for r in server.crypto.Batch(api.BatchRequest(operations=operations)).results]


def hits(server):
    return metric(server, "ecsm_key_table_lookups_total", result="hit")


def use_until_it_hits(server, use):
    before = hits(server)
    wait_until(lambda: use() and hits(server) > before)


@pytest.mark.parametrize("curve", ["CURVE_P256", "CURVE_P521", "CURVE_B233", "CURVE_SECP256K1"])
def test_a_key_with_a_table_gives_the_same_verdicts(start_server, curve):
    own = start_server()
    good, other = signed(own, curve), signed(own, curve)
    forged = api.VerifyRequest(public_key=good.public_key, message=b"m", signature=other.signature)
    use_until_it_hits(own, lambda: verify_all(own, [good] * ENOUGH_USES))
    before = hits(own)
    verdicts = [answer.valid for answer in verify_all(own, [good, forged, other] * 20)]
    assert verdicts == [True, False, True] * 20
    assert hits(own) == before + 40
    assert metric(own, "ecsm_key_tables") == 1
    assert own.crypto.Verify(good).execution.strategy == schedule_pb2.STRATEGY_SEQUENTIAL


def test_a_stored_keys_table_serves_its_own_version_only(start_server):
    own = start_server()
    keys, name = KeyServiceStub(own.channel), {"name": "k"}
    keys.CreateKey(keys_api.CreateKeyRequest(**name, curve="CURVE_P256", purpose=1))
    sign = api.SignRequest(stored_key=name, message=b"m", deterministic=True)
    old = own.crypto.Sign(sign).signature
    verify = api.VerifyRequest(stored_key=name, message=b"m", signature=old)
    use_until_it_hits(own, lambda: verify_all(own, [verify] * ENOUGH_USES))

    keys.RotateKey(keys_api.RotateKeyRequest(**name, promote=True))
    new = own.crypto.Sign(sign).signature
    requests = [
        api.VerifyRequest(stored_key={**name, "version": version}, message=b"m", signature=each)
        for version, each in [(0, old), (0, new), (1, new), (2, old)]
    ]
    assert [answer.key_version for answer in verify_all(own, requests * 200)] == [1, 2, 0, 0] * 200


def test_tables_stay_within_their_limit(start_server):
    limit = 400_000
    own = start_server(f"--max_table_bytes={limit}")
    requests = [signed(own) for _ in range(16)]
    for _ in range(8):
        assert all(answer.valid for answer in verify_all(own, requests * 128))
    assert 0 < metric(own, "ecsm_key_table_bytes") <= limit


@pytest.mark.parametrize(
    ("flags", "schedule"),
    [(["--max_table_bytes=0"], {}), ([], {"strategy": "STRATEGY_SEQUENTIAL"})],
    ids=["turned off", "pinned"],
)
def test_no_table_is_built_when(start_server, flags, schedule):
    own = start_server(*flags)
    assert all(answer.valid for answer in verify_all(own, [signed(own, **schedule)] * ENOUGH_USES))
    assert metric(own, "ecsm_key_tables") == 0
