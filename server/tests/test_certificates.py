"""Whose a client certificate is, and that it stops working on connections that are open."""

import datetime
import ipaddress
import queue
import ssl
import time

import grpc
import pytest
from cryptography import x509
from grpc.experimental import session_cache

from harness.certificates import AUTHORITY, STRANGER, Party, connect, install, who
from harness.ecsmd import dial
from harness.http_api import HTTP_FLAG, HttpApi, trusting
from harness.key_api import CODES, code_of, signing
from harness.policy import EVERYTHING, replace_file, token_of, write_policy

DNS, URI, EMAIL = x509.DNSName, x509.UniformResourceIdentifier, x509.RFC822Name
APP = [DNS("app.test")]


@pytest.fixture
def start_mutual(start_server, tmp_path):
    """start_mutual(identities) trusts AUTHORITY and STRANGER. With None it has no policy."""

    def start(identities, *more_flags):
        (tmp_path / "ca").write_bytes(AUTHORITY.pem + STRANGER.pem)
        flags = [*install(tmp_path, AUTHORITY), f"--tls_client_ca_file={tmp_path}/ca"]
        if identities:
            flags.append(write_policy(tmp_path / "policy", identities))
        return start_server(*flags, *more_flags)

    return start


class Session:
    """A connection with a stream that stays open."""

    def __init__(self, *arguments, **options):
        self.api = connect(*arguments, **options)
        self.requests = queue.SimpleQueue()
        self.answers = self.api.stream(iter(self.requests.get, None))

    def on_the_stream(self):
        self.requests.put({"sign": signing("a")})
        try:
            return CODES[next(self.answers).result.error.code]
        except grpc.RpcError as error:
            return error.code().name

    def outcomes(self):
        return {
            self.on_the_stream(),
            code_of(self.api.sign, "a"),
            code_of(self.api.Batch, operations=[{"sign": signing("a")}]),
            code_of(self.api.GetKey, name="a"),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.requests.put(None)
        self.api.channel.close()


def test_a_name_matches_only_its_own_type_and_only_hosts_ignore_case(start_mutual):
    entries = {
        "host": "operator.example.org",
        "mail": "Alice@example.org",
        "uri": "spiffe://example.org/App",
        "ip": ["10.0.0.1", "2001:DB8:0::1"],
    }
    server = start_mutual({name: {"certificates": entry} for name, entry in entries.items()})
    expected = {
        DNS("Operator.Example.org"): "host",
        URI("operator.example.org"): "UNAUTHENTICATED",
        EMAIL("operator.example.org"): "UNAUTHENTICATED",
        EMAIL("Alice@EXAMPLE.org"): "mail",
        EMAIL("aLICE@example.org"): "UNAUTHENTICATED",
        DNS("Alice@example.org"): "UNAUTHENTICATED",
        URI("spiffe://EXAMPLE.org/App"): "uri",
        URI("spiffe://example.org/app"): "UNAUTHENTICATED",
        DNS("spiffe://example.org/App"): "UNAUTHENTICATED",
        x509.IPAddress(ipaddress.ip_address("10.0.0.1")): "ip",
        x509.IPAddress(ipaddress.ip_address("2001:db8::1")): "ip",
        DNS("10.0.0.1"): "UNAUTHENTICATED",
    }
    found = {name: who(connect(server, Party("x", AUTHORITY, [name]))) for name in expected}
    assert found == expected


def test_open_connections_and_streams_stop_when_any_certificate_expires(start_mutual):
    server = start_mutual({"app": EVERYTHING | {"certificates": "app.test"}})
    lasting = connect(server, Party("x", AUTHORITY, APP))
    lasting.create("a")
    for life in (3, 12, 48):  # Longer, if a busy machine used one up before the first calls.
        end = datetime.datetime.fromtimestamp(int(time.time()) + life, datetime.timezone.utc)
        leaf = Party("x", AUTHORITY, APP, expires=end)
        under_brief_issuer = Party("x", Party("issuer", AUTHORITY, issues=True, expires=end), APP)
        with (
            Session(server, leaf) as plain,
            Session(server, leaf, token_of("app")) as with_token,
            Session(server, under_brief_issuer) as chained,
        ):
            sessions = plain, with_token, chained
            before = [session.outcomes() for session in sessions]
            if time.time() >= end.timestamp():
                continue
            assert before == [{"OK"}] * 3
            time.sleep(max(0, end.timestamp() + 0.05 - time.time()))
            assert [session.outcomes() for session in sessions] == [{"UNAUTHENTICATED"}] * 3
            lasting.sign("a")
            return
    pytest.fail("the first calls never ended in time")


@pytest.mark.parametrize("identities", [None, {"app": EVERYTHING | {"certificates": "app.test"}}])
def test_open_connections_and_streams_stop_with_their_authority(start_mutual, tmp_path, identities):
    server = start_mutual(identities)
    with (
        Session(server, Party("x", Party("issuer", AUTHORITY, issues=True), APP)) as kept,
        Session(server, Party("x", Party("issuer", STRANGER, issues=True), APP)) as removed,
    ):
        kept.api.create("a")
        assert kept.outcomes() == removed.outcomes() == {"OK"}
        replace_file(tmp_path / "ca", AUTHORITY.pem.decode())
        server.wait_for_log("reloaded the certificates")
        assert removed.outcomes() == {"UNAUTHENTICATED"}
        assert kept.outcomes() == {"OK"}


def test_a_client_that_tries_to_resume_works_until_its_authority_goes(start_mutual, tmp_path):
    server = start_mutual({"app": {"certificates": "app.test"}})
    client = Party("x", Party("issuer", STRANGER, issues=True), APP)
    options = [("grpc.ssl_session_cache", session_cache.ssl_session_cache_lru(1))]
    connections = []
    for _ in range(3):
        connections.append(connect(server, client, options=options))
        assert who(connections[-1]) == "app"
    replace_file(tmp_path / "ca", AUTHORITY.pem.decode())
    server.wait_for_log("reloaded the certificates")
    assert {who(api) for api in connections} == {"UNAUTHENTICATED"}


def resumes(address, context):
    """Whether a second connection takes up the session of the first."""
    session = None
    for _ in range(2):
        with context.wrap_socket(
            dial(address), server_hostname="localhost", session=session
        ) as tls:
            tls.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            assert tls.recv(1)  # In TLS 1.3 the tickets come before this.
            session, resumed = tls.session, tls.session_reused
    return resumed


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_only_mutual_tls_resumes_no_session(start_server, start_mutual, tmp_path, version):
    context = trusting(tmp_path, Party("x", AUTHORITY, APP))
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    context.set_alpn_protocols(["h2", "http/1.1"])
    assert resumes(start_server(*install(tmp_path, AUTHORITY)).target, context)

    server = start_mutual(None, HTTP_FLAG)
    assert not resumes(server.target, context)
    assert not resumes(HttpApi(server).address, context)
    replace_file(tmp_path / "ca", AUTHORITY.pem.decode())
    server.wait_for_log("reloaded the certificates")
    assert not resumes(server.target, context)


def test_an_authority_need_not_be_a_root(start_server, tmp_path):
    issuer = Party("issuer", STRANGER, issues=True)
    (tmp_path / "ca").write_bytes(issuer.pem)
    flags = [*install(tmp_path, AUTHORITY), f"--tls_client_ca_file={tmp_path}/ca", HTTP_FLAG]
    server = start_server(*flags)
    client, sibling = Party("x", issuer, APP), Party("x", STRANGER, APP)
    connect(server, client).create("a")
    assert HttpApi(server, trusting(tmp_path, client)).rpc("KeyService/ListKeys")[0] == 200
    assert code_of(connect(server, sibling).ListKeys) == "UNAVAILABLE"
    with pytest.raises(OSError):
        HttpApi(server, trusting(tmp_path, sibling)).rpc("KeyService/ListKeys")
