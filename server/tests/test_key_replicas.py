"""Servers that share one PostgreSQL, and what they do when it is slow or down."""

import os

import pytest

from harness.ecsmd import StartError
from harness.key_api import Api, check_signature, code_of, jwks, refused, seconds_until, signing
from harness.key_stores import keys_locked, serving, waiting_for_locks
from harness.server_load import metric, wait_until


def test_bad_signatures_put_no_load_on_the_store(start_server, postgres_flags):
    Api(start_server(*postgres_flags).channel).create("a")
    server = start_server(*postgres_flags)
    api = Api(server.channel)
    of_another_message = api.Sign(stored_key={"name": "a"}, message=b"other").signature
    assert not any(api.verify("a", of_another_message).valid for _ in range(20))
    assert metric(server, "ecsm_key_loads_total") == 1


def test_racing_replicas_neither_share_a_name_nor_lose_a_version(start_server, postgres_flags):
    replicas = [Api(start_server(*postgres_flags).channel) for _ in range(2)] * 7
    creates = [api.start("CreateKey", name="a", curve=3, purpose=1) for api in replicas]
    assert sorted(call.code().name for call in creates) == ["ALREADY_EXISTS"] * 13 + ["OK"]
    rotations = [api.start("RotateKey", name="a") for api in replicas]
    assert sorted(call.result().version for call in rotations) == list(range(2, 16))
    assert len(replicas[0].GetKey(name="a").key.versions) == 15


def test_a_replica_with_another_master_key_does_not_start(start_server, postgres_flags, tmp_path):
    start_server(*postgres_flags)
    (tmp_path / "other").write_text(os.urandom(32).hex())
    with pytest.raises(StartError, match="wrong master key"):
        start_server(*postgres_flags, f"--master_key_file={tmp_path}/other")
    with pytest.raises(StartError, match="needs --master_key_file"):
        start_server(postgres_flags[0])


def test_cached_keys_outlast_an_outage_for_the_grace_period(start_server, postgres, postgres_flags):
    patient, strict = (
        start_server(*postgres_flags, f"--key_cache_grace={grace}") for grace in ("1h", "1s")
    )
    api, strict_api = Api(patient.channel), Api(strict.channel)
    api.create("cached", publish=True)
    api.create("cold")
    api.sign("cached")
    strict_api.sign("cached")
    postgres.stop()
    try:
        patient.wait_for_log("lost the key store")
        assert "ecsm_key_store_up 0" in patient.metrics()
        seconds_until(lambda: code_of(strict_api.sign, "cached") == "UNAVAILABLE")
        check_signature(api.GetKey(name="cached").key.public_key_pem, api.sign("cached").signature)
        assert [jwks(patient, name)[0] for name in ("cached", "cold", "none")] == [200, 503, 503]
        assert serving(patient)
        for call in (api.sign, api.create, lambda name: api.DisableKey(name=name)):
            with refused("UNAVAILABLE"):
                call("cold")
    finally:
        postgres.start()
    for server in (patient, strict):
        server.wait_for_log("the key store is back")
        Api(server.channel).sign("cold")
        Api(server.channel).RotateKey(name="cached")


def test_reads_that_time_out_leave_no_backend_behind(start_server, postgres_flags):
    api = Api(start_server(*postgres_flags).channel)
    with keys_locked(postgres_flags):
        reads = [api.start("Sign", **signing(f"cold{i}")) for i in range(4)]
        assert {read.code().name for read in reads} == {"UNAVAILABLE"}
        seconds_until(lambda: waiting_for_locks(postgres_flags) == 0)


def test_a_slow_store_holds_up_only_those_who_need_it(start_server, postgres_flags):
    earlier = start_server(*postgres_flags)
    for name in ("cached", *(f"cold{i}" for i in range(8))):
        Api(earlier.channel).create(name)
    api = Api(start_server(*postgres_flags, "--workers=1").channel)
    api.sign("cached")
    with keys_locked(postgres_flags):
        stuck = [api.start("Sign", stored_key={"name": f"cold{i}"}, message=b"") for i in range(8)]
        stuck.append(api.start("RotateKey", name="cold0"))
        abandoned = api.start("CreateKey", timeout=0.1, name="abandoned", curve=3, purpose=1)
        for _ in range(20):
            api.sign("cached")
            api.GenerateKey(curve="CURVE_P256")
        assert abandoned.code().name == "DEADLINE_EXCEEDED"
        assert not any(call.done() for call in stuck)
    assert {call.code().name for call in stuck} == {"OK"}
    api.create("abandoned")


@pytest.mark.parametrize("limit", ["--max_queue_operations=16", "--max_queue_bytes=400000"])
def test_calls_that_wait_for_the_store_leave_half_of_the_queue(start_server, postgres_flags, limit):
    Api(start_server(*postgres_flags).channel).create("cached")
    server = start_server(*postgres_flags, limit)
    api = Api(server.channel)
    api.sign("cached")
    for _ in range(2):  # The share is given back.
        with keys_locked(postgres_flags):
            waiting = [api.start("Sign", **signing(f"cold{i}")) for i in range(8)]
            wait_until(lambda: metric(server, "ecsm_queue_operations") == 8)
            with refused("RESOURCE_EXHAUSTED", "waiting for the key store"):
                api.sign("cold")
            batch = api.Batch(operations=[{"sign": signing(name)} for name in ("cold", "cached")])
            assert [result.WhichOneof("response") for result in batch.results] == ["error", "sign"]
            (streamed,) = api.stream([{"sign": signing("cold")}])
            assert "waiting for the key store" in streamed.result.error.message
            waiting.append(api.start("DisableKey", name="cold"))
        assert {call.code().name for call in waiting} == {"NOT_FOUND"}
    assert metric(server, "ecsm_refusals_total", reason="key_store") == 6


def test_a_slow_store_is_not_read_for_a_call_that_has_ended(start_server, postgres_flags):
    server = start_server(*postgres_flags)
    operations = [{"sign": signing(f"cold{i}")} for i in range(100)]
    with keys_locked(postgres_flags):
        call = Api(server.channel).start("Batch", operations=operations)
        wait_until(lambda: metric(server, "ecsm_key_loads_total") > 0)
        call.cancel()
        wait_until(lambda: metric(server, "ecsm_queue_operations") == 0)
    assert metric(server, "ecsm_key_loads_total") < 100
    assert metric(server, "ecsm_dropped_total", reason="cancelled") > 0


def test_an_unknown_parameter_of_the_url_is_named(start_server, postgres_flags):
    with pytest.raises(StartError, match='unknown parameter "ssl_mode"'):
        start_server(f"{postgres_flags[0]}&ssl_mode=require", postgres_flags[1])


def test_no_log_repeats_the_database_password(start_server, postgres_flags, tmp_path):
    url = postgres_flags[0].removeprefix("--database_url=").replace("ecsm@", "ecsm:hunter2@")
    file = tmp_path / "url"
    flags = [f"--database_url_file={file}", postgres_flags[1]]
    file.write_text(f"\ufeff{url}\r\n")
    assert "hunter2" not in start_server(*flags).log
    for broken in (url.replace("/test", "/missing"), url.replace("hunter2", "hunter2%")):
        file.write_text(broken)
        with pytest.raises(StartError) as caught:
            start_server(*flags)
        assert "hunter2" not in caught.value.log
