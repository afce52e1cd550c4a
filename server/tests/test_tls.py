"""TLS, mutual TLS, and what a server demands before it listens beyond loopback."""

import json
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography import x509

from harness.certificates import AUTHORITY, STRANGER, Party, connect, install, who
from harness.ecsmd import StartError
from harness.key_api import Api, admin, audit_lines, code_of, fetch, need_namespaces


@pytest.fixture
def tls(tmp_path):
    return install(tmp_path, AUTHORITY)


@pytest.fixture
def mutual(tls, tmp_path):
    (tmp_path / "ca").write_bytes(AUTHORITY.pem)
    return [*tls, f"--tls_client_ca_file={tmp_path}/ca"]


@pytest.fixture
def policy(tmp_path):
    identities = {
        "by-token": {"tokens": admin("hash-token", stdin="secret").strip()},
        "by-host": {"certificates": "app.test"},
        "by-uri": {"certificates": "spiffe://test/app"},
    }
    (tmp_path / "policy").write_text(json.dumps({"identities": identities}))
    return f"--policy_file={tmp_path}/policy"


def test_mutual_tls_alone_admits_the_authoritys_clients(start_server, mutual):
    server = start_server(*mutual)
    assert "any client with a trusted certificate can use every key" in server.log
    api = connect(server, Party("app", AUTHORITY))
    api.create("a")
    api.sign("a")
    assert audit_lines(server.log)[0]["identity"] == "app"
    for outsider in (Api(server.channel), connect(server), connect(server, Party("app", STRANGER))):
        assert code_of(outsider.sign, "a") == "UNAVAILABLE"


def test_the_policy_knows_callers_by_certificate_or_token(start_server, mutual, policy):
    server = start_server(*mutual, policy, "--tls_client_cert_optional")
    host = Party("x", AUTHORITY, [x509.DNSName("App.Test")])
    uri = Party("x", AUTHORITY, [x509.UniformResourceIdentifier("spiffe://test/app")])
    assert who(connect(server, host)) == "by-host"
    assert who(connect(server, uri)) == "by-uri"
    assert who(connect(server, Party("app.test", AUTHORITY))) == "by-host"
    assert who(connect(server, token="secret")) == "by-token"
    assert who(connect(server, host, "secret")) == "by-token"
    assert who(connect(server, host, "wrong")) == "UNAUTHENTICATED"
    assert who(connect(server)) == "UNAUTHENTICATED"
    other = Party("app.test", AUTHORITY, [x509.DNSName("other.test")])
    assert who(connect(server, other)) == "UNAUTHENTICATED"
    assert who(connect(server, Party("app.test", STRANGER))) in ("UNAVAILABLE", "UNAUTHENTICATED")


def test_without_an_authority_a_certificate_proves_nothing(start_server, tls, policy):
    server = start_server(*tls, policy)
    assert "no effect without --tls_client_ca_file" in server.log
    assert who(connect(server, Party("app.test", AUTHORITY))) == "UNAUTHENTICATED"


def test_certificates_reload_and_a_broken_file_changes_nothing(start_server, mutual, tmp_path):
    server = start_server(*mutual, "--jwks_listen=127.0.0.1:0")
    port = server.wait_for_log(r"published keys on https://127.0.0.1:(\d+)")[1]

    def check(authority):
        api = connect(server, Party("app", authority), trust=authority)
        api.sign("a")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=authority.pem.decode())
        status, body = fetch(f"https://localhost:{port}/v1/keys/a/jwks.json", context)
        assert (status, json.loads(body)["keys"][0]["kid"]) == (200, key.versions[0].kid)
        assert fetch(f"https://localhost:{port}/metrics", context)[0] == 404

    early = connect(server, Party("app", AUTHORITY))
    key = early.create("a", publish=True)
    check(AUTHORITY)
    (tmp_path / "key").write_bytes(STRANGER.key_pem)
    server.wait_for_log("kept the old certificates: --tls_key_file is not the key")
    check(AUTHORITY)

    (tmp_path / "ca").write_bytes(STRANGER.pem)
    install(tmp_path, STRANGER)
    server.wait_for_log("reloaded the certificates")
    check(STRANGER)
    assert code_of(early.sign, "a") == "UNAUTHENTICATED"
    retired = connect(server, Party("app", AUTHORITY), trust=STRANGER)
    assert code_of(retired.sign, "a") == "UNAVAILABLE"


def test_flags_that_do_not_go_together_stop_start_up(start_server, mutual, tmp_path):
    cert, key, ca = mutual
    for flags, cause in [
        ([cert], "go together"),
        ([ca], "needs --tls_cert_file"),
        ([*mutual, "--tls_client_cert_optional"], "needs --tls_client_ca_file and --policy_file"),
        ([cert, f"--tls_key_file={tmp_path}/cert"], "--tls_key_file has no PRIVATE KEY"),
        ([key, f"--tls_cert_file={tmp_path}/missing"], "missing"),
    ]:
        with pytest.raises(StartError, match=cause):
            start_server(*flags)


# The servers below listen on every address of a network namespace that has no way out.


def test_beyond_loopback_it_needs_tls_and_authentication(start_server, tls, mutual, policy):
    def start(*flags):
        everywhere = "--listen=0.0.0.0:0", "--metrics_listen=0.0.0.0:0"
        return start_server(*everywhere, *flags, prefix=need_namespaces("--net"))

    for flags in ([], tls, [policy], ["--listen=[::]:0"], ["--listen=:0"]):
        with pytest.raises(StartError, match="is not loopback, so it needs TLS"):
            start(*flags)
    with pytest.raises(StartError, match=r"--jwks_listen=0\.0\.0\.0:0 is not loopback"):
        start("--listen=127.0.0.1:0", "--jwks_listen=0.0.0.0:0")
    start(*tls, policy)
    start(*mutual)
    assert "anyone who can reach this port can use every key" in start("--insecure").log


JWKS_BESIDE_METRICS = """
import fcntl, pathlib, socket, struct, sys
from harness.ecsmd import Server
from harness.key_api import Api, jwks

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
server = Server(pathlib.Path(sys.argv[1]), "--metrics_listen=0.0.0.0:0", *sys.argv[2:])
try:
    Api(server.channel).create("a", publish=True)
    print(jwks(server, "a")[0])
finally:
    server.kill()
"""


@pytest.mark.parametrize(("flags", "status"), [([], "404"), (["--insecure"], "200")])
def test_a_plain_metrics_port_beyond_loopback_has_no_jwks(tmp_path, flags, status):
    command = [*need_namespaces("--net"), sys.executable, "-c", JWKS_BESIDE_METRICS, tmp_path]
    printed = subprocess.check_output([*command, *flags], cwd=Path(__file__).parent, text=True)
    assert printed.strip() == status
