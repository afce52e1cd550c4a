"""What is left of a secret in the server's memory, and where the keys that stay are kept."""

import base64
import hashlib
import json
import os
import queue
import time
from contextlib import closing
from functools import partial

import grpc
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, x25519
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from google.protobuf import json_format

from ecsm import PrivateKey, WrappingKey
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import key_service_pb2, types_pb2
from harness.certificates import AUTHORITY, install
from harness.ecsmd import PATIENCE_SECONDS, Server
from harness.http_api import HTTP_FLAG, HttpApi, b64, trusting
from harness.key_api import Api, code_of, seconds_until
from harness.memory import Secrets
from harness.policy import EVERYTHING, write_policy

FORMS = ["scalar", "der", "pem", "jwk"]
CALLS = {"generate_key": "GenerateKey", "ecdh": "Ecdh", "sign": "Sign"}
# gRPC compresses only what gets smaller.
MESSAGE = b"message " * 40


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def new_key(secrets, curve="P256", form="scalar"):
    """The fields of a PrivateKey, which `secrets` then knows."""
    if curve == "P256":
        key = ec.generate_private_key(ec.SECP256R1())
        scalar = key.private_numbers().private_value.to_bytes(32, "big")
        point = key.public_key().public_numbers()
        jwk = {"kty": "EC", "crv": "P-256"}
        jwk |= {c: base64url(getattr(point, c).to_bytes(32, "big")) for c in "xy"}
    else:
        kind = ed25519.Ed25519PrivateKey if curve == "ED25519" else x25519.X25519PrivateKey
        key = kind.generate()
        scalar = key.private_bytes_raw()
        jwk = {"kty": "OKP", "crv": curve.title()}
        jwk["x"] = base64url(key.public_key().public_bytes_raw())
    name = secrets.add(f"{curve} key sent as {form}", scalar)
    if curve == "ED25519":
        secrets.add_spelling(name, "expanded", hashlib.sha512(scalar).digest())
    forms = {
        "scalar": scalar,
        "der": key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
        "pem": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
        "jwk": json.dumps(jwk | {"d": base64url(scalar)}),
    }
    return {"curve": f"CURVE_{curve}", form: forms[form]}


def operations(secrets, api):
    """Each way for a secret to come in or go out, as (kind, fields)."""
    for curve in "P256", "ED25519":
        yield "generate_key", {"curve": f"CURVE_{curve}"}
        for form in FORMS:
            yield "sign", {"private_key": new_key(secrets, curve, form), "message": MESSAGE}
    for curve in "P256", "X25519":
        pair = api.GenerateKey(curve=f"CURVE_{curve}")
        learn(secrets, pair)
        for form in FORMS:
            key = new_key(secrets, curve, form)
            yield "ecdh", {"private_key": key, "peer_public_key": pair.public_key}


def learn(secrets, response):
    if isinstance(response, pb.Result):
        assert not response.HasField("error"), response
        response = getattr(response, response.WhichOneof("response"))
    if isinstance(response, pb.GenerateKeyResponse):
        secrets.add("generated key", response.private_key.scalar)
    if isinstance(response, pb.EcdhResponse):
        secrets.add("shared secret", response.shared_secret)


def assert_gone(server, secrets, but_locked=False):
    """The server may answer first and wipe just after."""
    deadline = time.monotonic() + 5
    while True:
        found = [one for one in secrets.find(server) if not (but_locked and one.is_locked)]
        if not found or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    left = {one.name: f"{one.spelling} at {one.address:x} {one.mapping}" for one in found}
    assert not left, f"{len(left)} of {len(secrets.names)} secrets are left: {left}"


def serving(tmp_path_factory, transport, *flags):
    folder = tmp_path_factory.mktemp("ecsmd")
    server = Server(folder, *flags, *(install(folder, AUTHORITY) if transport == "tls" else []))
    server.has_tls = transport == "tls"
    yield server
    assert server.stop() == 0, server.log


@pytest.fixture(scope="module", params=["plain", "tls"])
def searched(request, tmp_path_factory):
    yield from serving(tmp_path_factory, request.param)


@pytest.fixture(scope="module", params=["plain", "tls"])
def searched_http(request, tmp_path_factory):
    yield from serving(tmp_path_factory, request.param, HTTP_FLAG)


def connect(server, compression=None):
    options = [
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.ssl_target_name_override", "localhost"),
    ]
    if not server.has_tls:
        return grpc.insecure_channel(server.target, options, compression)
    trust = grpc.ssl_channel_credentials(AUTHORITY.pem)
    return grpc.secure_channel(server.target, trust, options, compression)


@pytest.fixture
def api(searched):
    """Its connection stays open while the server is searched."""
    with connect(searched) as channel:
        yield Api(channel)


@pytest.fixture
def secrets():
    return Secrets()


@pytest.mark.parametrize("compression", [None, grpc.Compression.Deflate], ids=["as-is", "deflate"])
def test_no_secret_outlives_a_unary_call(searched, secrets, compression):
    with connect(searched, compression) as channel:
        api = Api(channel)
        for kind, fields in operations(secrets, api):
            learn(secrets, getattr(api, CALLS[kind])(**fields))
        assert_gone(searched, secrets)


@pytest.mark.parametrize("times", [1, 20], ids=["small", "many-frames"])
def test_no_secret_outlives_a_batch(searched, api, secrets, times):
    batch = [{kind: fields} for _ in range(times) for kind, fields in operations(secrets, api)]
    batch += [{"generate_key": {"curve": "CURVE_P256"}}] * (10 * times)
    for result in api.Batch(operations=batch).results:
        learn(secrets, result)
    assert_gone(searched, secrets)


def test_no_secret_stays_with_an_open_stream(searched, api, secrets):
    requests = queue.SimpleQueue()
    stream = api.methods["Stream"](iter(requests.get, None), PATIENCE_SECONDS)
    try:
        for kind, fields in list(operations(secrets, api)):
            requests.put(pb.StreamRequest(operation={kind: fields}))
            learn(secrets, next(stream).result)
        assert_gone(searched, secrets)
    finally:
        requests.put(None)


def test_no_key_outlives_the_signing_of_a_large_message(searched, api, secrets):
    for form in FORMS:
        start = {"start": {"private_key": new_key(secrets, "ED25519", form)}}
        parts = start, {"first_pass": MESSAGE}, {"second_pass": MESSAGE}
        requests = (pb.SignLargeRequest(**part) for part in parts)
        assert api.methods["SignLarge"](requests, PATIENCE_SECONDS).signature
    assert_gone(searched, secrets)


def test_no_key_outlives_a_refusal(searched, api, secrets):
    for form in FORMS:
        key = new_key(secrets, form=form)
        assert code_of(api.Sign, private_key=key, digest=MESSAGE) == "INVALID_ARGUMENT"
        key = new_key(secrets, form=form)
        assert code_of(api.ImportKey, name="?" * 99, private_key=key) == "INVALID_ARGUMENT"
    assert_gone(searched, secrets)


def new_token(secrets):
    bits = os.urandom(32)
    secrets.add("token", bits)
    return f"ecsm_{base64url(bits)}"


@pytest.fixture(params=["plain", "tls"])
def start_with_tokens(request, start_server, tmp_path):
    def start(tokens, *flags):
        hashes = [f"sha256:{hashlib.sha256(token.encode()).hexdigest()}" for token in tokens]
        policy = write_policy(tmp_path / "policy", {"app": EVERYTHING | {"tokens": hashes}})
        tls = install(tmp_path, AUTHORITY) if request.param == "tls" else []
        server = start_server(policy, *tls, *flags)
        server.has_tls = bool(tls)
        return server

    return start


def test_tokens_and_unread_requests_go_with_their_grpc_connection(start_with_tokens, secrets):
    known = [new_token(secrets) for _ in FORMS]
    server = start_with_tokens(known)
    with connect(server) as channel:
        for token, form in zip(known, FORMS, strict=True):
            Api(channel, token).GetCapabilities()
            fields = {"private_key": new_key(secrets, form=form), "message": MESSAGE}
            assert code_of(Api(channel, new_token(secrets)).Sign, **fields) == "UNAUTHENTICATED"
    assert_gone(server, secrets)


def import_and_use(server, api, secrets, prefix):
    """Returns the keys' names, once the search finds each of them in the cache."""
    names = []
    for curve in "P256", "ED25519":
        for form in FORMS:
            names.append(f"{prefix}/{curve}/{form}")
            key = new_key(secrets, curve, form)
            api.ImportKey(name=names[-1], private_key=key, purpose="KEY_PURPOSE_SIGN")

    def all_are_cached():
        for name in names:
            api.sign(name)
        return {one.name for one in secrets.find(server)} == set(secrets.names)

    seconds_until(all_are_cached)
    return names


def test_a_stored_key_is_only_in_locked_memory(searched, api, secrets, name):
    import_and_use(searched, api, secrets, name)
    api.ListKeys(prefix=name)
    assert_gone(searched, secrets, but_locked=True)


def test_a_wrapped_import_leaves_no_copy(searched, api, secrets, name):
    answer = api.GetWrappingKey(name=name)
    wrapping = WrappingKey(answer.public_key_pem, answer.token)
    for form in FORMS:
        sent = wrapping.wrap(PrivateKey(types_pb2.PrivateKey(**new_key(secrets, form=form))))
        wrapped = {"token": sent.token, "ciphertext": sent.ciphertext}
        code = code_of(api.ImportKey, name=name, wrapped_key=wrapped, purpose="KEY_PURPOSE_SIGN")
        assert code == ("OK" if form == FORMS[0] else "ALREADY_EXISTS")
    assert_gone(searched, secrets)


def test_a_deleted_import_is_gone(searched, api, secrets, name):
    names = import_and_use(searched, api, secrets, name)
    for one in names:
        api.DisableKey(name=one)
        api.DeleteKey(name=one)
    assert_gone(searched, secrets)
    assert len(api.ListDeletedKeys(prefix=name).keys) == len(names)
    for one in names:
        api.PurgeKey(name=one)
    assert_gone(searched, secrets)


class OverHttp:
    """As Api, in JSON, on one connection that stays open."""

    def __init__(self, http):
        self.http, self.over = http, http.connect()

    def __getattr__(self, rpc):
        module, service = (
            (pb, "Crypto") if hasattr(pb, f"{rpc}Request") else (key_service_pb2, "Key")
        )

        def call(**fields):
            body = json_format.MessageToDict(getattr(module, f"{rpc}Request")(**fields))
            status, answer = self.http.rpc(f"{service}Service/{rpc}", body, over=self.over)
            assert status == 200, answer
            return json_format.ParseDict(answer, getattr(module, f"{rpc}Response")())

        return call

    def sign(self, name):
        return self.Sign(stored_key={"name": name}, message=MESSAGE)


def http_of(server):
    return HttpApi(server, trusting(None) if server.has_tls else None)


@pytest.fixture
def in_json(searched_http):
    api = OverHttp(http_of(searched_http))
    with closing(api.over):
        yield api


def test_no_secret_outlives_a_call_in_json(searched_http, in_json, secrets):
    for kind, fields in operations(secrets, in_json):
        learn(secrets, getattr(in_json, CALLS[kind])(**fields))
    assert_gone(searched_http, secrets)
    batch = [{kind: fields} for _ in range(8) for kind, fields in operations(secrets, in_json)]
    for result in in_json.Batch(operations=batch).results:
        learn(secrets, result)
    assert_gone(searched_http, secrets)


def test_an_import_in_json_is_gone_once_deleted(searched_http, in_json, secrets, name):
    names = import_and_use(searched_http, in_json, secrets, name)
    assert_gone(searched_http, secrets, but_locked=True)
    for one in names:
        in_json.DisableKey(name=one)
        in_json.DeleteKey(name=one)
    assert_gone(searched_http, secrets)


def test_no_shared_secret_outlives_a_call_of_aws_kms(searched_http, in_json, secrets, name):
    in_json.CreateKey(name=name, curve="CURVE_P256", purpose="KEY_PURPOSE_ECDH")
    for _ in range(8):
        peer = ec.generate_private_key(ec.SECP256R1()).public_key()
        body = {"KeyId": f"alias/{name}", "KeyAgreementAlgorithm": "ECDH"}
        body["PublicKey"] = b64(peer.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
        status, answer = in_json.http.kms("DeriveSharedSecret", body, over=in_json.over)
        assert status == 200, answer
        secrets.add("shared secret", base64.b64decode(answer["SharedSecret"]))
    assert_gone(searched_http, secrets)


def test_no_key_outlives_a_refusal_over_http(searched_http, in_json, secrets):
    """Vault transit takes no key in and gives none out, so this is all that it can hold."""
    for path, body in [
        ("/v1/transit/keys/a/import", lambda key: {"ciphertext": key}),
        ("/ecsm.v1.CryptoService/Sign", lambda key: {"privateKey": {"pem": key}, "unknown": 1}),
        ("/ecsm.v1.CryptoService/Sign", lambda key: {"privateKey": {"pem": key}}),
    ]:
        pem = new_key(secrets, form="pem")["pem"]
        assert in_json.http.send("POST", path, body(pem), over=in_json.over)[0] == 400
        assert_gone(searched_http, secrets)


def test_no_token_or_refused_key_outlives_a_call_over_http(start_with_tokens, secrets):
    known = new_token(secrets)
    server = start_with_tokens([known], HTTP_FLAG)
    http = http_of(server)
    with closing(http.connect()) as over:
        for token, accepted in (known, True), (new_token(secrets), False):
            sign = {"privateKey": new_key(secrets, form="pem"), "message": b64(MESSAGE)}
            bearer = {"Authorization": f"Bearer {token}"}
            vault = {"X-Vault-Token": token}
            for send in (
                partial(http.rpc, "CryptoService/Sign", sign, headers=bearer),
                partial(http.kms, "ListKeys", {}, {"X-Amz-Security-Token": token}),
                partial(http.call, "GET", "auth/token/lookup-self", headers=vault),
            ):
                status, answer = send(over=over)
                assert (status == 200) == accepted, answer
                assert_gone(server, secrets)


def test_the_master_key_is_only_in_locked_memory(start_server, tmp_path, secrets):
    master_key = os.urandom(32)
    (tmp_path / "master").write_text(master_key.hex())
    server = start_server(f"--master_key_file={tmp_path}/master")
    api = Api(server.channel)
    api.create("a")
    api.sign("a")
    secrets.add("master key", master_key)
    assert secrets.find(server)
    assert_gone(server, secrets, but_locked=True)


def test_beyond_the_limit_on_locked_memory_keys_work_and_a_metric_says_so(start_server):
    # Root is held to the limit only without this capability.
    prefix = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    server = start_server(prefix=[*prefix, "prlimit", "--memlock=8192"])
    api = Api(server.channel)
    for number in range(80):
        api.create(f"key/{number}")
        api.sign(f"key/{number}")
    assert 0 < server.metric("ecsm_key_memory_locked_bytes") <= 8192
    assert 0 < server.metric("ecsm_key_memory_unlocked_bytes") <= 80 * 128


def test_memory_goes_back_after_a_burst(start_server):
    server = start_server()
    api = Api(server.channel)
    if b"libmimalloc.so.2" in server.binary.read_bytes():
        pytest.skip("mimalloc 2 keeps each thread's last segment for reuse")
    idle = server.resident_mib()
    fields = {"private_key": new_key(Secrets()), "message": bytes(1 << 20)}
    for call in [api.start("Batch", operations=[{"sign": fields}] * 3) for _ in range(40)]:
        call.exception()
    server.channel.close()  # gRPC keeps read buffers for a connection that was fast.
    if server.resident_mib(peak=True) < idle + 30:
        pytest.skip("the server kept up, so there was no burst")
    seconds_until(lambda: server.resident_mib() < idle + 20)
