"""Rotation by schedule, on real servers. The rules are in keys/tests/rotation_test.cc."""

import time
from collections import Counter

import jwt
import pytest

import ecsm
from harness.key_api import Api, admin, audit_lines, jwks, refused, seconds_until
from harness.key_certificates import give
from harness.key_stores import sql


def schedule(api, name, **seconds):
    fields = {f"{what}_seconds": value for what, value in seconds.items()}
    return api.SetKeySchedule(name=name, schedule=fields).key


def scheduled_steps(api, name):
    changes = api.GetKeyHistory(name=name).changes
    return [(change.operation, change.version) for change in changes if change.peer == "schedule"]


def primary(api, name):
    return api.GetKey(name=name).key.primary_version


class CachingVerifier:
    """Keeps a key set for a fixed time and, like Envoy, does not fetch again for an unknown kid."""

    def __init__(self, server, name, seconds):
        self.server, self.name, self.seconds, self.expires = server, name, seconds, 0

    def key_set(self):
        if (now := time.monotonic()) >= self.expires:
            self.keys = jwt.PyJWKSet.from_json(jwks(self.server, self.name)[1])
            self.expires = now + self.seconds
        return self.keys


def test_three_replicas_rotate_once_each_while_one_is_killed(start_server, postgres_flags):
    servers = [start_server(*postgres_flags, "--key_cache_grace=2s") for _ in range(3)]
    api = Api(servers[0].channel)
    api.create("tokens", publish=True)
    schedule(api, "tokens", period=3, lead=2, retention=36)
    verifier = CachingVerifier(servers[0], "tokens", seconds=1.5)
    kids, victim = set(), servers[2]

    def sign_and_verify():
        with ecsm.Client(servers[len(kids) % 2].target) as client:
            token = ecsm.JwtSigner(client, "tokens").sign({"sub": "alice"})
        kid = jwt.get_unverified_header(token)["kid"]
        assert jwt.decode(token, verifier.key_set()[kid], ["ES256"])["sub"] == "alice"
        kids.add(kid)

    for versions in range(2, 6):
        seconds_until(lambda: sign_and_verify() or len(kids) >= versions)  # noqa: B023
        if versions == 2:
            victim.kill()
    schedule(api, "tokens", period=3600, lead=2, retention=1)
    seconds_until(lambda: ("disable", 4) in scheduled_steps(api, "tokens"))
    api.SetKeySchedule(name="tokens")

    steps = scheduled_steps(api, "tokens")
    assert max(Counter(steps).values()) == 1
    adding = [step for step in steps if step[0] != "disable"]
    assert adding[:8] == [(step, v) for v in range(2, 6) for step in ("rotate", "promote")]
    assert [version for step, version in steps if step == "disable"][:4] == [1, 2, 3, 4]
    assert "checked 1 key" in admin("check-store", *postgres_flags)


def test_downtime_does_not_shorten_the_lead(start_server):
    first = start_server()
    api = Api(first.channel)
    api.create("a")
    schedule(api, "a", period=3600, lead=4)
    began = time.monotonic()
    api.RotateKey(name="a")
    first.stop()
    served = time.monotonic() - began
    time.sleep(4.5)

    began = time.monotonic()
    api = Api(start_server(data_dir=first.data_dir).channel)
    seconds_until(lambda: primary(api, "a") == 2)
    assert served + time.monotonic() - began >= 4


def test_no_lead_runs_while_health_fails_for_a_lost_master_key(start_server):
    server = start_server()
    api, file = Api(server.channel), server.data_dir / "master.key"
    right = file.read_text()
    api.create("a")
    schedule(api, "a", period=3600, lead=6)
    began = time.monotonic()
    api.RotateKey(name="a")
    time.sleep(1.5)  # The lead has begun.
    file.unlink()
    seconds_until(lambda: server.metric("ecsm_master_key_ok") == 0)
    served = time.monotonic() - began
    time.sleep(6)

    began = time.monotonic()
    file.write_text(right)
    seconds_until(lambda: primary(api, "a") == 2)
    assert served + time.monotonic() - began >= 5.5  # The server looks twice a second.


def test_a_promotion_waits_for_a_certificate_and_is_reported_overdue(start_server):
    server = start_server()
    api = Api(server.channel)
    give(api, "www", api.create("www").versions[0])
    schedule(api, "www", period=3600, lead=1)
    assert server.metric("ecsm_rotation_overdue_seconds") == 0
    new = api.RotateKey(name="www").key.versions[1]
    seconds_until(lambda: server.metric("ecsm_rotation_overdue_seconds") >= 3)
    (step,) = (key := api.GetKey(name="www").key).next_steps
    assert (key.primary_version, step.operation, step.waits_for) == (1, "promote", "a certificate")

    give(api, "www", new)
    seconds_until(lambda: server.metric("ecsm_rotation_steps_total", step="promote") == 1)
    assert primary(api, "www") == 2
    seconds_until(lambda: server.metric("ecsm_rotation_overdue_seconds") == 0)
    server.wait_for_log('"peer":"schedule"')
    (line,) = [line for line in audit_lines(server.log) if line.get("peer") == "schedule"]
    assert (line["operation"], line["key"], line["version"]) == ("promote", "www", 2)


def test_old_versions_are_deleted_if_asked_and_a_damaged_key_holds_up_no_other(start_server):
    first = start_server()
    api = Api(first.channel)
    for name in ("bad", "good"):
        api.create(name)
        schedule(api, name, period=2, lead=1, retention=1, delete_after=1)
    first.stop()
    sql(first.data_dir, "UPDATE ecsm_keys SET sealed = substr(sealed, 2) WHERE name = 'bad'")
    server = start_server(data_dir=first.data_dir)
    api = Api(server.channel)
    seconds_until(lambda: ("delete", 1) in scheduled_steps(api, "good"))
    assert 1 in [v.version for v in api.UndeleteKey(name="good", version=1).key.versions]
    server.wait_for_log('a scheduled step failed.*"bad" is damaged')
    assert server.metric("ecsm_rotation_overdue_seconds") > 0


def test_check_store_names_a_key_whose_schedule_would_never_run(start_server):
    server = start_server()
    api = Api(server.channel)
    api.create("a")
    schedule(api, "a", period=86400)
    sql(server.data_dir, "DELETE FROM ecsm_index")
    assert 'key "a" has lost' in admin("check-store", f"--data_dir={server.data_dir}", status=1)
    api.UpdateKey(name="a")
    admin("check-store", f"--data_dir={server.data_dir}")


@pytest.mark.parametrize(
    ("seconds", "cause"),
    [
        ({"lead": 5}, "period_seconds is missing"),
        ({"period": -1}, "period_seconds must be neither"),
        ({"period": 86400, "delete_after": 2**62}, "delete_after_seconds must be neither"),
        ({"period": 60, "lead": 60}, "must be shorter than the period"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(server, name, seconds, cause):
    api = Api(server.channel)
    api.create(name)
    with refused("INVALID_ARGUMENT", cause):
        schedule(api, name, **seconds)


def test_a_new_key_does_not_inherit_the_settings_of_a_deleted_one(server, name):
    api = Api(server.channel)
    api.create(name, labels={"a": "b"}, description="old")
    schedule(api, name, period=86400)
    before = api.DisableKey(name=name).key
    api.DeleteKey(name=name)
    new = api.create(name)
    assert not (new.labels or new.description or new.HasField("schedule"))
    api.DisableKey(name=name)
    api.DeleteKey(name=name)
    assert api.UndeleteKey(name=name, version=1).key == before
