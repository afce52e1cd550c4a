"""Once a change is acknowledged no server answers from the older state, whatever befalls them."""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.ecsmd import StartError
from harness.key_api import Api, admin, code_of, jwks, refused, seconds_until
from harness.key_stores import Link, delete, dump_of, psql, serving, url_of

LONG_GRACE = "--key_cache_grace=1h"
COMMITTED = "the change is committed, but it is not confirmed by"


@pytest.fixture(params=["postgres", "sqlite"])
def shared_store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_flags")
    admin("init-master-key", f"--master_key_file={tmp_path}/master.key")
    return [f"--data_dir={tmp_path}/data", f"--master_key_file={tmp_path}/master.key"]


@pytest.fixture
def link(postgres_flags):
    with (
        tempfile.TemporaryDirectory() as folder,  # Short enough for a socket's path.
        contextlib.closing(Link(postgres_flags, folder)) as made,
    ):
        yield made


def test_no_server_answers_from_the_older_state(start_server, shared_store):
    servers = [start_server(*shared_store) for _ in range(2)]
    one, other = (Api(server.channel) for server in servers)
    for name in ("a", "b", "a"):
        first = one.create(name, publish=True).primary_version
        old = other.sign(name).signature
        second = one.RotateKey(name=name, promote=True).version
        assert other.verify(name, one.sign(name).signature).valid
        assert other.sign(name).key_version == second
        one.DisableKey(name=name, version=first)
        assert not other.verify(name, old).valid
        one.EnableKey(name=name, version=first)
        assert other.verify(name, old).valid
        one.UnpublishKey(name=name)
        assert jwks(servers[1], name)[0] == 404
        delete(one, name)
        assert code_of(other.sign, name) == "NOT_FOUND"


def test_a_signature_made_during_a_rotation_verifies_everywhere(start_server, postgres_flags):
    apis = [Api(start_server(*postgres_flags).channel) for _ in range(3)]
    apis[0].create("a")
    stop = threading.Event()

    def sign_here_and_verify_there(signer):
        versions = set()
        while not stop.is_set():
            signed = signer.sign("a")
            assert all(api.verify("a", signed.signature).valid for api in apis)
            versions.add(signed.key_version)
        return versions

    with ThreadPoolExecutor(2) as pool:
        checkers = [pool.submit(sign_here_and_verify_there, api) for api in apis[:2]]
        try:
            for _ in range(12):
                apis[0].RotateKey(name="a", promote=True)
        finally:
            stop.set()
        assert all(len(checker.result()) > 1 for checker in checkers)


def test_a_killed_replica_is_named_and_holds_up_no_new_key(start_server, postgres_flags):
    server = start_server(*postgres_flags)
    api = Api(server.channel)
    api.create("a")
    start_server(*postgres_flags, LONG_GRACE).stop()
    api.RotateKey(name="a")  # A clean stop gave up its lease.
    doomed = start_server(*postgres_flags, LONG_GRACE)
    doomed.kill()
    api.sign(api.create("new").name)
    with refused("UNKNOWN", f"(process {doomed.process.pid},"):
        api.DisableKey(name="a")
    assert code_of(api.sign, "a") == "FAILED_PRECONDITION"
    assert server.metric("ecsm_key_changes_unconfirmed_total") == 1


def test_a_change_outwaits_a_short_lease(start_server, postgres_flags):
    api = Api(start_server(*postgres_flags).channel)
    api.create("a")
    start_server(*postgres_flags, "--key_cache_grace=1s").kill()
    assert api.RotateKey(name="a", promote=True).key.primary_version == 2


def test_a_crashed_server_does_not_hold_up_the_next_on_the_embedded_store(start_server):
    crashed = start_server(LONG_GRACE)
    Api(crashed.channel).create("a")
    crashed.kill()
    Api(start_server(data_dir=crashed.data_dir).channel).DisableKey(name="a")


def test_a_frozen_replica_delays_a_promotion_and_a_retry_completes_it(start_server, postgres_flags):
    api = Api(start_server(*postgres_flags).channel)
    frozen = start_server(*postgres_flags, LONG_GRACE)
    api.create("a")
    Api(frozen.channel).sign("a")
    frozen.process.send_signal(signal.SIGSTOP)
    rotation = {"name": "a", "promote": True, "request_id": "once"}
    with refused("UNKNOWN", COMMITTED):
        api.RotateKey(**rotation)
    assert api.sign("a").key_version == 1
    assert [version.pending for version in api.GetKey(name="a").key.versions] == [False, True]
    with refused("FAILED_PRECONDITION", "until every server has confirmed"):
        api.sign("a", version=2)

    frozen.process.send_signal(signal.SIGCONT)
    key = api.RotateKey(**rotation).key
    assert (key.primary_version, len(key.versions)) == (2, 2)
    assert Api(frozen.channel).sign("a").key_version == 2


def test_a_replica_frozen_beyond_its_lease_wakes_up_to_date(start_server, shared_store):
    api = Api(start_server(*shared_store).channel)
    frozen = start_server(*shared_store, "--key_cache_grace=1s")
    api.create("a")
    Api(frozen.channel).sign("a")
    frozen.process.send_signal(signal.SIGSTOP)
    api.DisableKey(name="a")
    waiting = Api(frozen.channel).start("Sign", stored_key={"name": "a"}, message=b"")
    frozen.process.send_signal(signal.SIGCONT)
    assert waiting.code().name in ("FAILED_PRECONDITION", "UNAVAILABLE")


def test_a_replica_that_is_cut_off_signs_on_and_verifies_all(start_server, postgres_flags, link):
    api = Api(start_server(*postgres_flags).channel)
    api.create("a")
    lonely = Api(start_server(*link.flags, LONG_GRACE).channel)
    lonely.sign("a")
    link.cut = True
    with refused("UNKNOWN", COMMITTED):
        api.RotateKey(name="a", promote=True)
    assert lonely.verify("a", api.sign("a").signature).valid
    assert api.verify("a", lonely.sign("a").signature).valid

    link.cut = False  # Nobody repeats the change, and the servers finish it.
    seconds_until(lambda: api.sign("a").key_version == 2)
    assert lonely.verify("a", api.sign("a").signature).valid


def test_a_replica_cut_off_beyond_its_lease_has_stopped_by_the_answer(
    start_server, postgres_flags, link
):
    api = Api(start_server(*postgres_flags).channel)
    api.create("a")
    lonely = start_server(*link.flags, "--key_cache_grace=1s")
    Api(lonely.channel).sign("a")
    link.cut = True
    api.DisableKey(name="a")
    assert code_of(Api(lonely.channel).sign, "a") == "UNAVAILABLE"
    seconds_until(lambda: not serving(lonely))


def test_a_restored_dump_leaves_no_stale_key_and_repeats_no_number(start_server, postgres_flags):
    server = start_server(*postgres_flags)
    api = Api(server.channel)
    api.create("a")
    dump = dump_of(postgres_flags)
    later = start_server(*postgres_flags, LONG_GRACE)  # The dump has no lease for it.
    api.RotateKey(name="a")
    Api(later.channel).sign("a")
    psql(postgres_flags, f"BEGIN;\n{dump}\nCOMMIT;")
    seconds_until(lambda: code_of(api.DisableKey, name="a") == "OK")
    assert code_of(Api(later.channel).sign, "a") == "FAILED_PRECONDITION"
    api.EnableKey(name="a")
    issued = api.RotateKey(name="a").version
    assert issued > 2
    assert server.metric("ecsm_key_store_setbacks_total") >= 1

    # With no server to see it happen.
    assert server.stop() == later.stop() == 0
    psql(postgres_flags, dump)
    assert Api(start_server(*postgres_flags).channel).RotateKey(name="a").version > issued


def test_a_name_that_a_restore_lost_is_not_taken_for_new(start_server, postgres_flags, link):
    lonely = Api(start_server(*link.flags, LONG_GRACE).channel)
    api = Api(start_server(*postgres_flags).channel)
    dump = dump_of(postgres_flags)
    lonely.sign(api.create("lost").name)
    link.cut = True
    psql(postgres_flags, f"BEGIN;\n{dump}\nCOMMIT;")
    with refused("UNKNOWN", COMMITTED):
        api.create("lost")
    assert code_of(api.sign, "lost") == "FAILED_PRECONDITION"

    link.cut = False
    seconds_until(lambda: code_of(api.sign, "lost") == "OK")
    assert lonely.verify("lost", api.sign("lost").signature).valid
    unconfirmed = "SELECT unconfirmed_setback FROM ecsm_store"
    seconds_until(lambda: psql(postgres_flags, unconfirmed) == "0\n")


def test_a_standby_is_refused(start_server, postgres, postgres_flags):
    start_server(*postgres_flags).stop()
    mark = postgres.folder / "data/standby.signal"
    postgres.stop()
    mark.touch()
    try:
        postgres.start()
        for url in (postgres_flags[0], f"{postgres_flags[0]}&target_session_attrs=any"):
            with pytest.raises(StartError, match="standby"):
                start_server(url, postgres_flags[1])
    finally:
        postgres.stop()
        mark.unlink()
        postgres.start()


def test_a_new_password_in_the_url_file_is_used(start_server, postgres, postgres_flags, tmp_path):
    user = f"user{os.urandom(4).hex()}"
    rules, file = postgres.folder / "data/pg_hba.conf", tmp_path / "url"
    rules.write_text(f"local all {user} password\n{rules.read_text()}")
    psql(postgres_flags, f"CREATE ROLE {user} SUPERUSER LOGIN; SELECT pg_reload_conf();")

    def set_password(password):
        psql(postgres_flags, f"ALTER ROLE {user} PASSWORD '{password}'")
        file.write_text(url_of(postgres_flags).replace("ecsm@", f"{user}:{password}@"))

    set_password("old")
    api = Api(start_server(f"--database_url_file={file}", postgres_flags[1]).channel)
    set_password("new")
    end_all = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = '{}'"
    psql(postgres_flags, end_all.format(user))
    seconds_until(lambda: code_of(api.ListKeys) == "OK")


def test_the_master_key_rotates_once_every_server_has_it(start_server, postgres_flags, tmp_path):
    own = Path(postgres_flags[1].removeprefix("--master_key_file="))
    copy = shutil.copy(own, tmp_path / "copy.key")
    server = start_server(postgres_flags[0], f"--master_key_file={copy}")
    api = Api(server.channel)
    api.create("a", publish=True)
    admin("add-master-key", *postgres_flags)
    refusal = admin("rotate-master-key", *postgres_flags, status=1)
    assert "nothing was changed" in refusal and str(server.process.pid) in refusal
    api.RotateKey(name="a")
    shutil.copy(own, copy)
    admin("rotate-master-key", *postgres_flags)
    api.sign("a")
    assert serving(server)


def test_a_server_that_missed_a_new_master_key_says_so(start_server, postgres_flags, tmp_path):
    copy = shutil.copy(postgres_flags[1].removeprefix("--master_key_file="), tmp_path / "copy.key")
    server = start_server(postgres_flags[0], f"--master_key_file={copy}", "--key_cache_grace=1s")
    Api(server.channel).create("a", publish=True)
    server.process.send_signal(signal.SIGSTOP)
    for command in ("add-master-key", "rotate-master-key"):
        admin(command, *postgres_flags)
    server.process.send_signal(signal.SIGCONT)
    seconds_until(lambda: server.metric("ecsm_master_key_ok") == 0 and not serving(server))
    assert jwks(server, "a")[0] == 503
