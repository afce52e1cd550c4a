"""Tokens of OpenID Connect issuers, and tokens that expire."""

import datetime
import hmac
import json
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harness.certificates import STRANGER
from harness.ecsmd import PATIENCE_SECONDS, dial
from harness.http_api import (
    HTTP_FLAG,
    HttpApi,
    b64,
    check_with_cryptography,
    hvac_client,
    kms_client,
)
from harness.issuer import SUBJECT, Issuer, SigningKey, base64url, write_workload_policy
from harness.key_api import (
    MESSAGE,
    Api,
    admin,
    audit_lines,
    check_signature,
    code_of,
    refused,
    signing,
)
from harness.policy import EVERYTHING, as_, hash_of, token_of, write_policy
from harness.served_issuer import DIRECT, DISCOVERY, KEYS, ServedIssuer
from harness.server_load import wait_until

LONGEST = 7168
IDENTITIES = {
    "billing": EVERYTHING | {"workloads": {"issuer": "cluster", "subject": SUBJECT}},
    "static": EVERYTHING | {"tokens": hash_of("static")},
}
SIGN_PATH = "/ecsm.v1.CryptoService/Sign"


@pytest.fixture
def issuer(tmp_path):
    with ServedIssuer(tmp_path) as served:
        yield served


@pytest.fixture
def trusting(start_server, tmp_path):
    """trusting(entry) starts a server that has the key "k", and has tried to fetch the issuer's."""

    def start(entry, wait=True, env=None):
        policy = write_workload_policy(tmp_path / "policy", {"cluster": entry}, IDENTITIES)
        server = start_server(policy, HTTP_FLAG, env=DIRECT | (env or {}))
        server.public_key = as_(server, "static").create("k").versions[0].public_key_pem
        if wait:
            wait_until(lambda: is_up(server) or server.metric("ecsm_issuer_fetch_failures_total"))
        return server

    return start


def is_up(server):
    return server.metric("ecsm_issuer_up", issuer="cluster") == 1


def checks(server, outcome):
    return server.metric("ecsm_token_checks_total", outcome=outcome)


def sign(server, token):
    return code_of(Api(server.channel, token).sign, "k")


def start_signing(server, token):
    return Api(server.channel, token).start("Sign", **signing("k"))


def reload(server, tmp_path, issuers, identities):
    before = server.log.count("reloaded the policy")
    write_workload_policy(tmp_path / "policy", issuers, identities)
    wait_until(lambda: server.log.count("reloaded the policy") > before)


class OpenStream:
    def __init__(self, server, token):
        self._requests = queue.SimpleQueue()
        self._answers = Api(server.channel, token).stream(iter(self._requests.get, None))

    def signs(self):
        self._requests.put({"sign": signing("k")})
        return bool(next(self._answers).result.sign.signature)

    def ends_by_itself(self, cause):
        with refused("UNAUTHENTICATED", cause):
            next(self._answers)
        self._requests.put(None)


@pytest.mark.parametrize("algorithm", ["RS256", "ES256"])
def test_a_token_signs_is_verified_once_and_its_subject_is_audited(trusting, tmp_path, algorithm):
    with ServedIssuer(tmp_path, algorithm) as issuer:
        server, token = trusting(issuer.entry()), issuer.token()
    for call in [start_signing(server, token) for _ in range(50)]:
        check_signature(server.public_key, call.result().signature)
    assert checks(server, "accepted") == 1
    Api(server.channel, token).RotateKey(name="k")
    change = [line for line in audit_lines(server.log) if line["event"] == "change"][-1]
    assert (change["identity"], change["subject"]) == ("billing", SUBJECT)
    assert server.stop() == 0


def test_each_refusal_has_its_cause_in_the_audit_log_and_no_token_is_there(trusting, issuer):
    rsa, weak, curve = SigningKey("RS256"), SigningKey("RS256", 1024), issuer.keys[0]
    issuer.keys = [rsa, weak, curve]
    server, good = trusting(issuer.entry()), issuer.token()
    assert sign(server, good) == "OK"
    header, payload, signature = good.split(".")
    # The public key as the secret of an HMAC.
    pem = rsa.private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    confused = issuer.token(rsa, {"alg": "HS256"}).rpartition(".")[0]
    confused += "." + base64url(hmac.digest(pem, confused.encode(), "sha256"))
    impostor = SigningKey()
    cases = [
        (issuer.token(life=-1), "the token expired at"),
        (issuer.token(exp=None), "has no `exp`"),
        (issuer.token(nbf=time.time() + 3600), "is not valid until"),
        (issuer.token(aud="vault"), "is for another audience"),
        (issuer.token(aud=None), "is for another audience"),
        (issuer.token(iss=issuer.url + "/"), "is from another issuer"),
        (issuer.token(sub=SUBJECT + "2"), f'of "{SUBJECT}2" from the issuer "cluster" matches no'),
        (issuer.token(header={"alg": "none"}).rpartition(".")[0] + ".", "is unsigned"),
        (issuer.token(header={"alg": "nOnE"}), "is unsigned"),
        (f"{header}.{payload}.", "is unsigned"),
        (confused, "wrong kind of key: its `alg` is neither"),
        (issuer.token(curve, {"kid": rsa.kid}), "wrong kind of key: it says ES256"),
        (issuer.token(rsa, {"kid": curve.kid}), "wrong kind of key: it says RS256"),
        (issuer.token(rsa, {"alg": "ES256"}), "wrong kind of key: it says ES256"),
        (issuer.token(weak), "wrong kind of key: the key with its `kid` is not an RSA key of 2048"),
        (issuer.token(impostor), "has no key with its `kid`"),
        (issuer.token(impostor, {"kid": curve.kid}), "signature is wrong"),
        (issuer.token(impostor, {"kid": None, "jwk": impostor.jwk()}), "none of its issuer's keys"),
        (issuer.token(impostor, {"jku": issuer.url + "/other"}), "has no key with its `kid`"),
        (f"{header}.{issuer.token().split('.')[1]}.{signature}", "signature is wrong"),
        (good + "==", "signature is not base64url"),
        (issuer.token(header={"crit": ["b64"]}), "`crit`"),
        (issuer.token(size=LONGEST + 4), f"longer than {LONGEST} bytes"),
        ("not.a.token", "header is not a JSON object"),
        (good[-55:], "the token is not known"),
    ]
    errors = [call.exception() for call in [start_signing(server, token) for token, _ in cases]]
    for error, (_, cause) in zip(errors, cases, strict=True):
        assert error.code() == grpc.StatusCode.UNAUTHENTICATED and cause in error.details()
    assert checks(server, "refused") == len(cases)
    assert sign(server, good) == "OK"
    assert server.stop() == 0
    reasons = [line["reason"] for line in audit_lines(server.log) if line["event"] == "denied"]
    assert sorted(reasons) == sorted(error.details() for error in errors)
    parts = {part for token, _ in cases for part in token.split(".") if len(part) > 8}
    assert [part for part in parts if part in server.log] == []
    assert {path for path, _ in issuer.requests} == {DISCOVERY, KEYS}


def test_tokens_may_differ_as_issuers_do(trusting, issuer):
    issuer.keys.insert(0, SigningKey())
    server = trusting(issuer.entry())
    for token in [
        issuer.token(aud="ecsm"),
        issuer.token(aud=["vault", "ecsm"]),
        issuer.token(header={"kid": None, "typ": "JWT"}),
        issuer.token(nbf=int(time.time()) + 50),  # Its clock is ahead.
        issuer.token(exp=10**30),
    ]:
        assert sign(server, token) == "OK"


def test_every_door_takes_the_longest_token(trusting, issuer):
    server = trusting(issuer.entry())
    api = HttpApi(server)

    def new():
        token = issuer.token(size=LONGEST)
        assert LONGEST - 3 <= len(token) <= LONGEST
        return token

    assert sign(server, new()) == "OK"
    assert OpenStream(server, new()).signs()
    body = {"storedKey": {"name": "k"}, "message": b64(MESSAGE)}
    for token, status in [(new(), 200), (issuer.token(life=-1), 401)]:
        assert api.send("POST", SIGN_PATH, body, {"Authorization": f"Bearer {token}"})[0] == status
    signed = kms_client(api, new()).sign(
        KeyId="alias/k", Message=MESSAGE, SigningAlgorithm="ECDSA_SHA_256"
    )
    check_with_cryptography(server.public_key, signed["Signature"])
    answer = hvac_client(api, new()).secrets.transit.sign_data("k", b64(MESSAGE))
    assert answer["data"]["signature"].startswith("vault:v1:")


def test_a_token_under_a_new_key_waits_for_it_and_holds_up_no_other_call(trusting, issuer):
    server, old = trusting(issuer.entry(refresh="24h")), issuer.keys[0]
    api, body = HttpApi(server), {"storedKey": {"name": "k"}, "message": b64(bytes(200_000))}
    issuer.answering.clear()
    issuer.keys = [old, SigningKey("RS256")]
    header, asked = {"Authorization": f"Bearer {issuer.token()}"}, len(issuer.requests)
    with ThreadPoolExecutor() as pool:
        over_http = pool.submit(api.send, "POST", SIGN_PATH, body, header)
        wait_until(lambda: len(issuer.requests) > asked)
        over_grpc = start_signing(server, issuer.token())
        assert sign(server, issuer.token(old)) == sign(server, token_of("static")) == "OK"
        assert not over_grpc.done() and not over_http.done()
        issuer.answering.set()
        assert over_grpc.result().signature and over_http.result()[0] == 200


def test_no_call_fails_while_the_issuer_rotates_its_keys(trusting, issuer):
    server = trusting(issuer.entry(refresh="24h"))
    for keeps_kid in (False, True, False):
        before, new = issuer.token(), SigningKey()
        new.kid = issuer.keys[-1].kid if keeps_kid else new.kid
        issuer.keys = [issuer.keys[-1], new]
        calls = [start_signing(server, token) for token in [issuer.token(), before] * 20]
        assert [call.exception() for call in calls] == [None] * 40


def test_a_fetch_that_began_before_a_key_was_added_does_not_refuse_its_token(trusting, issuer):
    issuer.answering.clear()
    server = trusting(issuer.entry(jwks_url=issuer.url + KEYS, refresh="24h"), wait=False)
    wait_until(issuer.fetches)
    issuer.keys.append(SigningKey())
    call = start_signing(server, issuer.token())
    assert sign(server, "behind-it-in-the-queue") == "UNAUTHENTICATED"
    issuer.answering.set()
    assert call.result().signature
    assert {path for path, _ in issuer.requests} == {KEYS}


def test_keys_outlast_an_outage_and_a_new_policy(trusting, issuer, tmp_path):
    server = trusting(issuer.entry(refresh="1s"))
    wait_until(lambda: is_up(server))
    issuer.fail()
    wait_until(lambda: not is_up(server))
    assert sign(server, issuer.token()) == "OK"
    reload(server, tmp_path, {"cluster": issuer.entry(refresh="2s")}, IDENTITIES | {"more": {}})
    assert sign(server, issuer.token()) == "OK"
    assert sign(server, issuer.token(SigningKey())) == "UNAVAILABLE"
    assert server.metric("ecsm_issuer_keys") == 1
    assert server.metric("ecsm_issuer_keys_age_seconds") > 1
    assert server.log.count("cannot refresh the keys of the issuer cluster") == 1
    issuer.answers = {}
    wait_until(lambda: is_up(server))


def test_a_server_starts_while_its_issuer_is_down(trusting, issuer):
    issuer.fail()
    server, token = trusting(issuer.entry()), issuer.token()
    with refused("UNAVAILABLE", 'the keys of the issuer "cluster" cannot be fetched'):
        Api(server.channel, token).sign("k")
    assert sign(server, token_of("static")) == "OK"
    issuer.answers = {}
    assert sign(server, token) == "OK"


def test_saved_keys_serve_after_a_restart_only_while_their_issuer_is_down(
    trusting, issuer, tmp_path
):
    entry, withdrawn = issuer.entry(cache_file="saved"), issuer.token()
    assert sign(trusting(entry), withdrawn) == "OK"
    issuer.keys = [SigningKey()]
    assert sign(trusting(entry), withdrawn) == "UNAUTHENTICATED"
    issuer.fail()
    assert sign(trusting(entry), issuer.token()) == "OK"
    other = entry | {"url": issuer.url + "/other"}
    assert sign(trusting(other), issuer.token(iss=other["url"])) == "UNAVAILABLE"
    assert (tmp_path / "saved").read_text().startswith(issuer.url + "\n")


def test_an_issuer_that_never_answers_is_given_up_on(trusting, issuer):
    issuer.answering.clear()
    server = trusting(issuer.entry())
    server.wait_for_log(r"cannot refresh the keys .* timed out")
    assert server.stop() == 0


def test_callers_who_leave_while_their_token_waits_do_no_harm(trusting, issuer):
    server = trusting(issuer.entry())
    issuer.answering.clear()
    issuer.keys.append(SigningKey())
    asked = len(issuer.requests)
    with closing(dial(HttpApi(server).address)) as connection:
        request = f"POST {SIGN_PATH} HTTP/1.1\r\nAuthorization: Bearer {issuer.token()}\r\n"
        connection.sendall(f"{request}Content-Length: 9\r\n\r\n".encode())
        wait_until(lambda: len(issuer.requests) > asked)
        connection.shutdown(socket.SHUT_RDWR)
    call = start_signing(server, issuer.token())
    assert sign(server, "unknown") == "UNAUTHENTICATED"
    call.cancel()
    server.process.terminate()
    server.wait_for_log("stopping")
    issuer.answering.set()
    assert server.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize(
    ("path", "status", "body", "cause"),
    [
        (DISCOVERY, 200, {"issuer": "other"}, "has an `issuer` that is not exactly"),
        (DISCOVERY, 200, None, "no `jwks_uri` that starts with https://"),
        (DISCOVERY, 302, b"", "discovery document: the answer has status 302"),
        (KEYS, 200, b"<html>", "its key set is not a JSON object"),
        (KEYS, 200, {"error": "busy"}, "its key set is not a JWK Set"),
        (KEYS, 200, {"keys": [{}] * 129}, "has more than 128 keys"),
        (KEYS, 200, b" " * 300_000, "the answer is larger than 256 KiB"),
    ],
    ids=["issuer", "plaintext", "moved", "html", "no set", "many", "large"],
)
def test_a_bad_answer_leaves_the_keys_in_force(trusting, issuer, path, status, body, cause):
    server = trusting(issuer.entry(refresh="1s"))
    wait_until(lambda: is_up(server))
    plaintext = {"issuer": issuer.url, "jwks_uri": issuer.url.replace("https", "http") + KEYS}
    issuer.answers = {path: (status, plaintext if body is None else body)}
    wait_until(lambda: any(cause in line.get("reason", "") for line in audit_lines(server.log)))
    assert sign(server, issuer.token()) == "OK"
    assert {path for path, _ in issuer.requests} == {DISCOVERY, KEYS}


def test_the_issuers_certificate_is_checked(trusting, issuer, tmp_path):
    (tmp_path / "stranger").write_bytes(STRANGER.pem)
    ours = {"SSL_CERT_FILE": str(issuer.ca_file)}
    by_name = issuer.url.replace("127.0.0.1", "localhost") + KEYS
    for entry in [issuer.entry(ca_file="stranger"), issuer.entry(jwks_url=by_name)]:
        trusting(entry, env=ours).wait_for_log("cannot refresh the keys .*certificate")
    assert issuer.requests == []
    assert sign(trusting({"url": issuer.url, "audience": "ecsm"}, env=ours), issuer.token()) == "OK"


def test_the_token_for_discovery_is_read_for_each_fetch(trusting, issuer, tmp_path):
    (tmp_path / "own").write_text("first\r\n")
    server = trusting(issuer.entry(token_file="own", refresh="1s"))
    assert issuer.requests[:2] == [(DISCOVERY, "Bearer first"), (KEYS, "Bearer first")]
    (tmp_path / "own").write_text("renewed-token")
    wait_until(lambda: (KEYS, "Bearer renewed-token") in issuer.requests)
    assert "renewed-token" not in server.log


def test_a_file_of_keys_is_followed(trusting, tmp_path):
    issuer, file = Issuer(), tmp_path / "jwks"
    entry = issuer.in_file(file)
    unusable = [{"kty": "OKP", "crv": "Ed25519", "x": "AA"}, {"kty": "oct", "k": "AA"}, 7]
    text = json.dumps({"keys": unusable + issuer.jwks()["keys"]}, indent=1)
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    server = trusting(entry | {"jwks_file": "jwks"})
    stream = OpenStream(server, issuer.token())
    assert stream.signs() and server.metric("ecsm_issuer_keys") == 1
    issuer.keys = [SigningKey()]
    issuer.in_file(file)
    stream.ends_by_itself("has withdrawn the key")
    assert sign(server, issuer.token()) == "OK"


@pytest.mark.parametrize("removed", ["issuer", "rule", "key"])
def test_a_remembered_token_ends_with_what_admitted_it(trusting, issuer, tmp_path, removed):
    entry, token = issuer.entry(refresh="1s"), issuer.token()
    server = trusting(entry)
    stream = OpenStream(server, token)
    assert stream.signs()
    reload(server, tmp_path, {"cluster": entry}, IDENTITIES | {"more": {}})
    assert stream.signs() and sign(server, token) == "OK" and checks(server, "accepted") == 1
    if removed == "key":
        issuer.keys = []
    else:
        issuers = {"cluster": entry} if removed == "rule" else {}
        reload(server, tmp_path, issuers, {"billing": EVERYTHING})
    causes = {"issuer": "another issuer", "rule": "matches no identity", "key": "withdrawn the key"}
    stream.ends_by_itself(causes[removed])
    assert sign(server, token) == "UNAUTHENTICATED"


def test_expiry_ends_a_token_and_its_streams(trusting, issuer):
    server = trusting(issuer.entry())
    # A slow machine may need a longer life to see the token work at all.
    for life in (2, 8, 32):
        token = issuer.token(life=life)
        stream = OpenStream(server, token)
        if code_of(stream.signs) == "OK":
            break
    assert checks(server, "accepted") >= 1
    stream.ends_by_itself("expired at")
    assert sign(server, token) == "UNAUTHENTICATED"


def test_a_static_token_expires_and_ends_its_streams(start_server, tmp_path):
    def expiring(seconds):
        when = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
        token = {"hash": hash_of("app"), "expires": when.isoformat()}
        return write_policy(tmp_path / "policy", {"app": EVERYTHING | {"tokens": [token]}})

    server = start_server(expiring(3600))
    as_(server, "app").create("k")
    stream = OpenStream(server, token_of("app"))
    assert stream.signs()
    expiring(3)
    stream.ends_by_itself('the token of "app" expired at')
    assert sign(server, token_of("app")) == "UNAUTHENTICATED"


def test_ecsm_admin_prints_an_expiry_that_the_policy_takes(start_server, tmp_path):
    token, *entry = admin("new-token", "--expires=90d").splitlines()
    expires = datetime.datetime.strptime(entry[1], "expires: %Y-%m-%dT%H:%M:%S%z")
    assert 89.9 < (expires.timestamp() - time.time()) / 86400 <= 90
    (tmp_path / "policy").write_text("identities:\n a:\n  tokens:\n   - " + "\n     ".join(entry))
    server = start_server(f"--policy_file={tmp_path}/policy")
    Api(server.channel, token.removeprefix("token: ")).GetCapabilities()
    assert admin("new-token", "--expires=2999-01-31").endswith("expires: 2999-01-31T00:00:00Z\n")
    for wrong in ("2001-01-31", "0d", "-1d", "d", "90", "99999d"):
        assert "must lie ahead" in admin("new-token", f"--expires={wrong}", status=1)


def test_unknown_keys_cause_at_most_one_fetch_a_second_and_take_no_memory(trusting, issuer):
    start = time.monotonic()
    server, stranger = trusting(issuer.entry()), SigningKey()
    junk = [issuer.token(stranger, {"kid": str(number)}) for number in range(500)]
    calls = [start_signing(server, token) for token in junk]
    assert {call.exception().code() for call in calls} == {grpc.StatusCode.UNAUTHENTICATED}
    assert 2 <= issuer.fetches() <= 1 + (time.monotonic() - start)
    assert server.metric("ecsm_remembered_token_bytes") == 0


def test_remembered_tokens_are_bounded_and_a_forgotten_one_still_works(trusting, issuer):
    server = trusting(issuer.entry())
    tokens = [issuer.token(size=LONGEST) for _ in range(2600)]
    stream = OpenStream(server, tokens[0])
    for batch in [tokens[start : start + 200] for start in [*range(0, len(tokens), 200), 0]]:
        assert not any(call.exception() for call in [start_signing(server, t) for t in batch])
    assert 15 << 20 < server.metric("ecsm_remembered_token_bytes") <= 16 << 20
    assert checks(server, "accepted") > len(tokens)
    assert stream.signs()
