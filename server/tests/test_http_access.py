"""Who is served on --http_listen. The rules are those of gRPC, in each of the three dialects."""

import base64
import json
import os
import signal
import tempfile
from contextlib import ExitStack, closing, suppress

import pytest
from cryptography import x509

from harness.certificates import AUTHORITY, STRANGER, Party, connect, install
from harness.ecsmd import StartError, dial
from harness.http_api import (
    HTTP_FLAG,
    HttpApi,
    b64,
    check_with_cryptography,
    cosign_signs_and_verifies,
    hvac_client,
    kms_client,
    trusting,
)
from harness.key_api import MESSAGE, Api, audit_lines, seconds_until
from harness.policy import EVERYTHING, replace_file, token_of, write_policy

INPUT = b64(MESSAGE)
SERVED = [200, 200, 200]
UNAUTHENTICATED = [401, "UnrecognizedClientException", 403]
DENIED = [403, "AccessDeniedException", 403]
SIGNER = {"grants": {"keys": "a", "operations": ["sign", "verify", "get"]}}


def sign_in_each(api, name="a", token=None, headers=None, **more):
    """The status from our own API, AWS KMS (or its error's name) and Vault transit."""

    def with_token(header, value):
        return {"headers": (headers or {}) | ({header: value} if token else {})} | more

    own = {"storedKey": {"name": name}, "message": INPUT}
    kms = {"KeyId": f"alias/{name}", "Message": INPUT, "SigningAlgorithm": "ECDSA_SHA_256"}
    answers = [
        api.rpc("CryptoService/Sign", own, **with_token("Authorization", f"Bearer {token}")),
        api.kms("Sign", kms, **with_token("X-Amz-Security-Token", token)),
        api.call(
            "PUT", f"transit/sign/{name}", {"input": INPUT}, **with_token("X-Vault-Token", token)
        ),
    ]
    return [answer.get("__type", status) for status, answer in answers]


def test_it_is_off_unless_given_and_needs_protection_beyond_loopback(
    server, start_server, tmp_path
):
    assert "HTTP API" not in server.log
    for flags in ([], install(tmp_path, AUTHORITY), [write_policy(tmp_path / "p", {"a": SIGNER})]):
        with pytest.raises(StartError, match=r"--http_listen=0\.0\.0\.0:0 is not loopback"):
            start_server("--http_listen=0.0.0.0:0", *flags)


def test_a_web_page_cannot_use_a_key(http_api):
    Api(http_api.server.channel).create("page")
    assert sign_in_each(http_api, "page", token="ignored without a policy") == SERVED
    for origin in ("https://page.example", "null", http_api.url):
        assert sign_in_each(http_api, "page", headers={"Origin": origin}) == DENIED
    rebound = sign_in_each(http_api, "page", headers={"Host": "page.example"})
    assert rebound == [421, "AccessDeniedException", 421]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
@pytest.mark.parametrize("kind", ["tcp", "unix"])
def test_without_a_policy_only_the_servers_own_user_has_its_keys(start_server, kind):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        api = HttpApi(
            start_server(HTTP_FLAG if kind == "tcp" else f"--http_listen=unix:{folder}/s")
        )
        Api(api.server.channel).create("a")
        assert sign_in_each(api) == SERVED
        os.seteuid(4242)
        try:
            connection = api.connect()
        finally:
            os.seteuid(0)
        with closing(connection):
            assert sign_in_each(api, over=connection) == DENIED


def test_the_policy_its_reloads_and_the_audit_log_apply(start_server, tmp_path):
    identities = {"root": EVERYTHING, "app": SIGNER}
    flags = write_policy(tmp_path / "policy", identities), f"--audit_file={tmp_path}/audit"
    api = HttpApi(start_server(HTTP_FLAG, "--audit_key_use", *flags))
    for name in "ab":
        Api(api.server.channel, token_of("root")).create(name)
    app = token_of("app")
    assert sign_in_each(api) == sign_in_each(api, token="wrong") == UNAUTHENTICATED
    assert sign_in_each(api, "b", app) == sign_in_each(api, "missing", app) == DENIED
    batch, bearer = {"batch_input": [{"input": INPUT}] * 3}, {"Authorization": f"Bearer {app}"}
    assert api.call("POST", "transit/sign/a", batch, headers=bearer)[0] == 200
    assert api.call("POST", "transit/sign/b", batch, headers=bearer)[0] == 403
    assert api.call("POST", "transit/keys/a/rotate", headers=bearer)[0] == 403
    assert api.call("GET", "sys/health")[0] == 200

    with closing(api.connect()) as kept:
        assert sign_in_each(api, token=app, over=kept) == SERVED
        peer = f"ipv4:127.0.0.1:{kept.sock.getsockname()[1]}"
        write_policy(tmp_path / "policy", {"root": EVERYTHING})
        api.server.wait_for_log("reloaded the policy")
        assert sign_in_each(api, token=app, over=kept) == UNAUTHENTICATED
    assert api.server.stop() == 0
    audit = (tmp_path / "audit").read_text()
    uses = [
        line for line in audit_lines(audit) if (line["event"], line.get("peer")) == ("use", peer)
    ]
    assert [line["identity"] for line in uses] == ["app"] * 3
    assert app not in audit + api.server.log


def test_a_rate_limit_is_worded_so_that_each_client_retries(start_server, tmp_path):
    slow = EVERYTHING | {"rate_limit": {"per_second": 0.001, "burst": 3}}
    api = HttpApi(start_server(HTTP_FLAG, write_policy(tmp_path / "policy", {"app": slow})))
    Api(api.server.channel, token_of("app")).create("a")
    assert sign_in_each(api, token=token_of("app")) == SERVED
    assert sign_in_each(api, token=token_of("app")) == [429, "ThrottlingException", 429]
    assert 900 < int(api.last_headers["Retry-After"]) <= 1000
    for code in ("OK", "RESOURCE_EXHAUSTED"):
        assert api.server.metric("ecsm_operations_total", operation="sign", code=code) == 3


def test_a_refused_batch_is_counted_as_on_grpc(start_server, tmp_path):
    slow = EVERYTHING | {"rate_limit": {"per_second": 0.001, "burst": 5}}
    api = HttpApi(start_server(HTTP_FLAG, write_policy(tmp_path / "policy", {"app": slow})))
    Api(api.server.channel, token_of("app")).create("a")
    batch, token = {"batch_input": [{"input": INPUT}] * 4}, {"X-Vault-Token": token_of("app")}
    for status in (200, 429):
        assert api.call("POST", "transit/sign/a", batch, headers=token)[0] == status
    assert api.server.metric("ecsm_operations_total", code="RESOURCE_EXHAUSTED") == 4
    assert api.rpc("CryptoService/Batch", {})[0] == 401
    assert api.server.metric("ecsm_operations_total", code="UNAUTHENTICATED") == 1


def test_stock_clients_with_tls_and_a_policy(start_server, tmp_path):
    policy = write_policy(tmp_path / "policy", {"root": EVERYTHING, "app": SIGNER})
    api = HttpApi(
        start_server(HTTP_FLAG, policy, *install(tmp_path, AUTHORITY)), trusting(tmp_path)
    )
    pem = connect(api.server, token=token_of("root")).create("a").public_key_pem
    authority, token = tmp_path / "authority", token_of("app")
    authority.write_bytes(AUTHORITY.pem)

    asked = {"KeyId": "alias/a", "Message": MESSAGE, "SigningAlgorithm": "ECDSA_SHA_256"}
    check_with_cryptography(pem, kms_client(api, token, authority).sign(**asked)["Signature"])
    with pytest.raises(Exception, match=r"UnrecognizedClientException.*AWS_SESSION_TOKEN"):
        kms_client(api, None, authority).sign(**asked)

    vault = hvac_client(api, token, authority)
    assert vault.auth.token.lookup_self()["data"]["display_name"] == "app"
    signature = vault.secrets.transit.sign_data("a", INPUT)["data"]["signature"]
    check_with_cryptography(pem, base64.b64decode(signature.removeprefix("vault:v1:")))
    assert not hvac_client(api, "wrong", authority).is_authenticated()

    variables = api.aws_variables(token) | api.vault_variables(token)
    variables |= {"AWS_CA_BUNDLE": str(authority), "VAULT_CACERT": str(authority)}
    for uri in ("awskms:///alias/a", "hashivault://a"):
        cosign_signs_and_verifies(tmp_path, variables, uri, pem)


def test_client_certificates_hold_only_while_their_authority_does(start_server, tmp_path):
    (tmp_path / "ca").write_bytes(AUTHORITY.pem)
    policy = write_policy(tmp_path / "policy", {"app": EVERYTHING | {"certificates": "app.test"}})
    flags = [*install(tmp_path, AUTHORITY), f"--tls_client_ca_file={tmp_path}/ca", policy]
    server = start_server(HTTP_FLAG, *flags)
    names = [x509.DNSName("app.test")]
    client = Party("app", Party("middle", AUTHORITY, issues=True), names)
    stranger = Party("app", STRANGER, names)
    connect(server, client).create("a")
    for refused in (None, stranger):
        with pytest.raises(OSError):
            sign_in_each(HttpApi(server, trusting(tmp_path, refused)), token=token_of("app"))
    assert server.metric("ecsm_http_refusals_total", listener="api", reason="tls") == 2

    api = HttpApi(server, trusting(tmp_path, client))
    with closing(api.connect()) as kept:
        assert sign_in_each(api, over=kept) == SERVED
        large = {"input": b64(bytes(1 << 20))}
        assert api.call("POST", "transit/sign/a", large, over=kept)[0] == 200
        replace_file(tmp_path / "ca", STRANGER.pem.decode())
        server.wait_for_log("reloaded the certificates")
        assert sign_in_each(api, over=kept) == UNAUTHENTICATED
    assert sign_in_each(HttpApi(server, trusting(tmp_path, stranger))) == SERVED


def test_stalled_uploads_take_bounded_memory_and_only_from_their_own_share(start_server, tmp_path):
    policy = write_policy(tmp_path / "policy", {"noisy": EVERYTHING, "quiet": EVERYTHING})
    api = HttpApi(start_server(HTTP_FLAG, policy))
    Api(api.server.channel, token_of("quiet")).create("a")
    before, body = api.server.resident_mib(), b" " * ((4 << 20) - 1)
    with ExitStack() as stack:
        for token in [token_of("noisy"), "wrong"] * 30:
            stalled = stack.enter_context(dial(api.address))
            head = f"PUT /v1/transit/sign/a HTTP/1.1\r\nX-Vault-Token: {token}\r\n"
            with suppress(OSError):
                stalled.sendall(f"{head}Content-Length: {4 << 20}\r\n\r\n".encode() + body)
        quiet = {"X-Vault-Token": token_of("quiet")}
        large = {"input": b64(bytes(1 << 20))}
        assert api.call("PUT", "transit/sign/a", large, headers=quiet)[0] == 200
        assert api.server.resident_mib() < before + 64 + 32
        assert api.server.metric("ecsm_identity_refusals_total", identity="noisy") >= 14
    seconds_until(lambda: api.server.metric("ecsm_queue_bytes") == 0)


def test_a_request_that_was_accepted_is_answered_before_the_server_stops(start_server):
    api = HttpApi(start_server(HTTP_FLAG))
    Api(api.server.channel).create("a", "B571")
    with closing(api.connect()) as idle, closing(api.connect()) as busy:
        busy.request(
            "PUT", "/v1/transit/sign/a", json.dumps({"batch_input": [{"input": ""}] * 999})
        )
        seconds_until(lambda: api.server.metric("ecsm_operations_total") > 0)
        api.server.process.send_signal(signal.SIGTERM)
        results = json.load(busy.getresponse())["data"]["batch_results"]
        assert sum("signature" in result for result in results) == 999
        assert api.server.stop() == 0
        assert idle.sock.recv(1) == b""
