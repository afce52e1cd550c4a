"""The module inside another program: what it brings along, its settings, and servers that fail."""

import os
import re
import signal
import subprocess

import cryptoki as ck
import pytest
from cryptoki import Code, Module, Refusal

import ecsm
from harness.certificates import AUTHORITY, STRANGER, Party, install
from harness.ecsmd import ECSMD
from harness.http_api import HTTP_FLAG, HttpApi, trusting
from harness.issuer import SUBJECT, Issuer, write_workload_policy
from harness.pkcs11 import MODULE
from harness.policy import EVERYTHING, token_of, write_policy
from harness.projected import project

DIGEST = bytes(32)
SUFFIXES = [f"-{name}" for name in os.environ.get("ECSM_PKCS11_SANITIZERS", "").split()] or [""]


@pytest.fixture
def secure(start_server, tmp_path):
    """A server with TLS and a policy, and the settings that reach it."""
    may_look = {"grants": {"keys": "*", "operations": "get"}}
    holder = EVERYTHING | {"certificates": "holder"}
    policy = write_policy(tmp_path / "policy", {"me": holder, "reader": may_look})
    (tmp_path / "ca").write_bytes(AUTHORITY.pem)

    def start(*flags):
        server = start_server(HTTP_FLAG, policy, *install(tmp_path, AUTHORITY), *flags)
        return {"url": HttpApi(server, trusting(tmp_path)).url, "ca_file": tmp_path / "ca"}

    return start


def test_it_exports_only_its_entry_points_and_needs_only_glibc_and_openssl(run):
    symbols = re.findall(r"\S+$", run("nm --dynamic --defined-only", MODULE), re.M)
    assert "C_GetFunctionList" in symbols
    assert [name for name in symbols if not name.startswith("C_")] == []
    dynamic = run("readelf --dynamic", MODULE)
    assert "RPATH" not in dynamic and "RUNPATH" not in dynamic
    needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z]+)", dynamic))
    assert {"ssl"} <= needed <= {"c", "crypto", "dl", "ld", "m", "pthread", "rt", "ssl"}


def test_it_starts_no_thread_and_connects_only_when_a_key_is_needed(api, keys, configure, run):
    keys.create_key("a")
    configure(url=api.url)
    traced = f"strace -f -e trace=clone,clone3,connect pkcs11-tool --module {MODULE}"
    assert not re.search(r"clone|connect", run(traced, "--list-slots"))
    calls = re.findall(r"^(clone|connect)", run(traced, "--list-objects"), re.M)
    assert calls == ["connect"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_threads_and_forks_get_their_own_answers(secure, load, configure, suffix):
    settings = secure() | {"login_required": "yes", "timeout": 60}
    session = load(**settings).open()
    session.log_in(token_of("me"))
    session.generate("signs")
    session.generate("agrees", derive=True)
    module = MODULE.with_name(f"libecsm-pkcs11{suffix}.so")
    program = ECSMD.with_name(f"pkcs11-stress{suffix}")
    done = subprocess.run(
        [program, module, token_of("me"), "signs", "agrees"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_it_reconnects_after_a_restart(start_server, load, tmp_path):
    flag = f"--http_listen=unix:{tmp_path}/http"
    server = start_server(flag)
    session = load(url=f"unix:{tmp_path}/http", timeout=0.5).open()
    public, private = session.generate("a")
    assert server.stop() == 0
    with pytest.raises(Refusal, match="DEVICE_ERROR"):
        session.sign(private, DIGEST)
    start_server(flag, data_dir=server.data_dir)
    session.verify(public, DIGEST, session.sign(private, DIGEST))


def halt(server, fault):
    server.process.send_signal(fault)
    os.waitid(os.P_PID, server.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_it_fails_over_and_gives_up_by_itself(start_server, postgres_flags, load, tmp_path, fault):
    first, second = (HttpApi(start_server(HTTP_FLAG, *postgres_flags)) for _ in range(2))
    with ecsm.Client(first.server.target) as client:
        client.create_key("a")
    session = load(url=f"{first.url},{second.url}", timeout=4, log=tmp_path / "log").open()
    public, private = session.key("a", ck.PUBLIC_KEY), session.key("a")
    halt(first.server, fault)
    for _ in range(3):
        session.verify(public, DIGEST, session.sign(private, DIGEST))
    assert (tmp_path / "log").read_text().count(first.url) == 1
    halt(second.server, fault)
    with pytest.raises(Refusal, match="DEVICE_ERROR"):
        session.sign(private, DIGEST)
    assert "gave up" in (tmp_path / "log").read_text()


def test_the_policy_decides_and_the_log_says_why(secure, load, tmp_path):
    (tmp_path / "token").write_text(token_of("me") + "\r\n")
    session = load(**secure(), token_file=tmp_path / "token", log=tmp_path / "log").open()
    _, private = session.generate("a")
    session.log_in("any PIN will do")
    assert session.sign(private, DIGEST)
    for name, code in {"reader": "FUNCTION_REJECTED", "nobody": "USER_NOT_LOGGED_IN"}.items():
        (tmp_path / "token").write_text(token_of(name))
        with pytest.raises(Refusal, match=code):
            session.sign(private, DIGEST)
    log = (tmp_path / "log").read_text()
    assert '"reader"' in log and token_of("") not in log


def test_an_issuers_token_serves_from_a_projected_file_or_as_the_pin(start_server, load, tmp_path):
    issuer = Issuer()
    issuers = {"cluster": issuer.in_file(tmp_path / "jwks")}
    app = EVERYTHING | {"workloads": {"issuer": "cluster", "subject": SUBJECT}}
    policy = write_workload_policy(tmp_path / "policy", issuers, {"app": app})
    url = HttpApi(start_server(HTTP_FLAG, policy)).url
    session = load(url=url, token_file=project(tmp_path / "volume", issuer.token())).open()
    _, private = session.generate("a")
    project(tmp_path / "volume", issuer.token(life=-1))
    with pytest.raises(Refusal, match="USER_NOT_LOGGED_IN"):
        session.sign(private, DIGEST)
    project(tmp_path / "volume", issuer.token(size=7168))
    assert session.sign(private, DIGEST)

    session = load(url=url, login_required="yes").open()
    session.log_in(issuer.token(size=7168))
    assert session.sign(session.key("a"), DIGEST)


def test_it_shows_its_certificate_and_checks_the_servers(secure, load, tmp_path):
    settings = secure(f"--tls_client_ca_file={tmp_path}/ca")
    holder = Party("holder", AUTHORITY)
    (tmp_path / "holder").write_bytes(holder.pem + holder.key_pem)
    settings |= {"client_cert": tmp_path / "holder", "log": tmp_path / "log"}
    assert load(**settings).open().generate("a")
    (tmp_path / "stranger").write_bytes(STRANGER.pem)
    for wrong, cause in [
        ({"ca_file": tmp_path / "stranger"}, "issuer certificate"),
        ({"server_name": "other.example.org"}, "hostname mismatch"),
    ]:
        with pytest.raises(Refusal, match="DEVICE_ERROR"):
            load(**settings | wrong).open().key("a")
        assert cause in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "url = {url}\nslots = web:web/\n",
        "\ufeff# The web servers\r\n\r\nURL={url}/\r\n  Slots = 'web:web/*'  # Ours.",
    ],
)
def test_a_file_is_read_as_people_save_it(api, keys, load, tmp_path, text):
    keys.create_key("web/a")
    keys.create_key("other")
    (tmp_path / "conf").write_bytes(text.format(url=api.url).encode())
    assert len(load(config=tmp_path / "conf").open().find(kind=ck.PRIVATE_KEY)) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"url = 127.0.0.1:8200", "expected http://HOST:PORT"),
        (b"url = http://signer.example.org", "must be https://"),
        (b"url = unix:a\nurl = unix:b", "line 2: url: is set twice"),
        (b"secret-in-the-wrong-place", "line 1: expected NAME = VALUE"),
        (b"url = unix:a\ntimeout = 0", "from 0.01 to 3600"),
        (b"url = unix:a\nslots = web", "LABEL:PREFIX"),
        (b"url = unix:a\ntoken_file = absent", "absent: No such file"),
        ("url = unix:a".encode("utf-16"), "UTF-8"),
        (b"#" * 70_000, "64 KiB"),
    ],
    ids=range(9),
)
def test_a_wrong_setting_is_named(configure, tmp_path, capfd, content, cause):
    (tmp_path / "conf").write_bytes(content)
    configure(config=tmp_path / "conf")
    assert Module(MODULE).Initialize(None) == Code.GENERAL_ERROR
    message = capfd.readouterr().err
    assert cause in message and "secret-in" not in message
