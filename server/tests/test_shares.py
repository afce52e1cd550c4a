"""Weights, rate limits, the metrics for each identity, and a policy of thousands."""

import json
import queue
import re
import time

import pytest

from harness.key_api import CODES, Api, audit_lines, code_of, refused, signing
from harness.policy import EVERYTHING, as_, hash_of, replace_file, token_of, write_policy
from harness.server_load import ecdh, wait_until

GENERATE = {"generate_key": {"curve": "CURVE_P256"}}


def limited(per_second, burst):
    return EVERYTHING | {"rate_limit": {"per_second": per_second, "burst": burst}}


def wait_for_reloads(server, count):
    wait_until(lambda: server.log.count("reloaded the policy") >= count)


def named(server):
    return set(re.findall(r'^ecsm_identity_\w+\{identity="(.*?)"', server.metrics(), re.M))


def test_a_rate_limit_holds_on_every_path_and_across_reloads(start_server, tmp_path):
    file, identities = tmp_path / "policy", {"slow": limited(0.001, 10), "free": EVERYTHING}
    server = start_server(write_policy(file, identities))
    slow = as_(server, "slow")
    oversize = slow.start("Batch", operations=[GENERATE] * 11).exception()
    assert oversize.code().name == "RESOURCE_EXHAUSTED"
    assert "burst of 10" in oversize.details() and "smaller batches" in oversize.details()
    assert int(dict(oversize.trailing_metadata()).get("grpc-retry-pushback-ms", -1)) < 0

    slow.Batch(operations=[GENERATE] * 7)
    with refused("RESOURCE_EXHAUSTED", "rate_limit"):
        slow.Batch(operations=[GENERATE] * 4)
    slow.GenerateKey(curve="CURVE_P256")
    answers = sorted(slow.stream([GENERATE] * 3), key=lambda answer: answer.id)
    errors = [answer.result.error for answer in answers]
    assert [CODES[error.code] for error in errors] == ["OK", "OK", "RESOURCE_EXHAUSTED"]
    assert 0 < errors[2].retry_after_ms <= 1_000_000

    slow.create("a")  # A key can be managed, and so disabled, whatever the rate.
    as_(server, "free").Batch(operations=[GENERATE] * 100)
    write_policy(file, identities | {"new": {}})
    wait_for_reloads(server, 1)
    assert code_of(slow.sign, "a") == "RESOURCE_EXHAUSTED"
    write_policy(file, {"slow": EVERYTHING})
    wait_for_reloads(server, 2)
    slow.sign("a")

    assert server.metric("ecsm_refusals_total", reason="rate") == 4
    assert server.metric("ecsm_identity_refusals_total", identity="slow", reason="rate") == 4
    assert server.metric("ecsm_identity_operations_total", identity="slow") == 11
    assert server.metric("ecsm_identity_operations_total", identity="free") == 100


def test_a_refused_call_succeeds_after_the_time_that_it_was_told(start_server, tmp_path):
    api = as_(start_server(write_policy(tmp_path / "policy", {"app": limited(20, 20)})), "app")
    batch = {"operations": [GENERATE] * 20}
    refusal = next(filter(None, (api.start("Batch", **batch).exception() for _ in range(50))))
    wait = int(dict(refusal.trailing_metadata())["grpc-retry-pushback-ms"])
    assert 0 < wait <= 1000
    time.sleep(wait / 1000)
    api.Batch(**batch)


def test_worker_time_goes_by_weight(start_server, tmp_path):
    identities = {"heavy": EVERYTHING | {"weight": 3}, "light": EVERYTHING}
    flags = "--workers=1", "--backend=portable", write_policy(tmp_path / "policy", identities)
    server = start_server(*flags)
    operations = [ecdh(start_server(), "CURVE_P521", mode="MODE_LATENCY")[0]] * 4096
    # The light one has more calls in flight, which must gain it nothing.
    callers = ["light"] * 6 + ["heavy"] * 3
    calls = [as_(server, name).start("Batch", operations=operations) for name in callers]
    wait_until(lambda: server.metric("ecsm_queue_operations") == len(calls) * len(operations))

    def seconds():
        found = re.findall(r'worker_seconds_total\{identity="(\w+)"\} (\S+)', server.metrics())
        return {name: float(value) for name, value in found}

    before = seconds()
    wait_until(lambda: time.sleep(0.05) or sum(seconds().values()) > sum(before.values()) + 2)
    used = {name: value - before[name] for name, value in seconds().items()}
    assert not all(call.done() for call in calls[-3:])
    assert 2.2 < used["heavy"] / used["light"] < 4


def test_no_label_comes_from_a_caller(start_server, tmp_path):
    odd = 'a"b\\c'
    server = start_server(write_policy(tmp_path / "policy", {odd: EVERYTHING, "idle": {}}))
    as_(server, odd).GenerateKey(curve="CURVE_P256")
    code_of(as_(server, odd).sign, "needle")
    code_of(Api(server.channel, "needle").sign, "needle")
    assert r'ecsm_identity_operations_total{identity="a\"b\\c"}' in server.metrics()
    assert "needle" not in server.metrics() and "idle" not in named(server)


def large_policy(style, operation):
    """20,000 identities, in about 3.7 MiB."""
    names = [f"team-{i:05}" for i in range(20_000)]
    if style == "json":
        grants = {
            name: [{"keys": [f"{name}/*", "all/teams/*"], "operations": [operation]}]
            for name in names
        }
        identities = {
            name: {"tokens": [hash_of(name)], "allow": ["generate_key"], "grants": grants[name]}
            for name in names
        }
        return json.dumps({"identities": identities}, separators=(",", ":"))
    return "identities:\n" + "".join(
        f" {name}:\n  tokens: [{hash_of(name)}]\n  allow: [generate_key]\n"
        f'  grants:\n  - keys: ["{name}/*", "all/teams/*"]\n    operations: [{operation}]\n'
        for name in names
    )


@pytest.mark.parametrize("style", ["yaml", "json"])
def test_a_large_policy_stays_small_and_its_heavy_caller_is_named(start_server, tmp_path, style):
    file = tmp_path / "policy"
    file.write_text(large_policy(style, "get"))
    assert file.stat().st_size >= 3.7 * 2**20
    server = start_server(f"--policy_file={file}")
    for reloads, operation in enumerate(["sign", "list", "get"], 1):
        replace_file(file, large_policy(style, operation))
        wait_for_reloads(server, reloads)
        outcome = code_of(as_(server, "team-19999").GetKey, name="team-19999/a")
        assert outcome == ("NOT_FOUND" if operation == "get" else "PERMISSION_DENIED")
    assert server.resident_mib(peak=True) < 128

    for i in range(150):
        as_(server, f"team-{i:05}").GenerateKey(curve="CURVE_P256")
    assert len(named(server)) == 101
    as_(server, "team-17171").Batch(operations=[GENERATE] * 1000)
    assert server.metric("ecsm_identity_operations_total", identity="team-17171") == 1000
    assert len(named(server)) == 101 and "(others)" in named(server)


def test_an_audit_line_names_the_identity_of_the_policy_in_force(start_server, tmp_path):
    file, token = tmp_path / "policy", {"tokens": hash_of("app")}
    server = start_server(write_policy(file, {"before": EVERYTHING | token}), "--audit_key_use")
    api, requests = Api(server.channel, token_of("app")), queue.SimpleQueue()
    api.create("a")
    answers = api.stream(iter(requests.get, None))

    def sign(name):
        requests.put({"sign": signing(name)})
        return CODES[next(answers).result.error.code]

    # The stream is kept busy, so that it has no pause in which to notice the reload. Only the new
    # identity may sign with this key, so any use of it under the old name is false.
    write_policy(file, {"before": token | {"grants": {"keys": "b", "operations": "sign"}}})
    wait_until(lambda: sign("a") == "PERMISSION_DENIED")
    write_policy(file, {"after": EVERYTHING | token})
    wait_until(lambda: sign("a") == "OK")
    requests.put(None)
    server.stop()
    lines = [line for line in audit_lines(server.log) if line["event"] in ("use", "denied")]
    assert [(line["event"], line["identity"]) for line in lines[-2:]] == [
        ("denied", "before"),
        ("use", "after"),
    ]
