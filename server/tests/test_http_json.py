"""Our own API as JSON. Protobuf's Python library is the judge of the mapping."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from google.protobuf import json_format

from harness.ecsmd import ROOT
from harness.http_api import b64, check_with_cryptography
from harness.key_api import MESSAGE, Api, code_of

SIGN = "CryptoService/Sign"


def signing(name, message=MESSAGE):
    return {"storedKey": {"name": name}, "message": b64(message)}


def local_key(private_key):
    scalar = int.from_bytes(base64.b64decode(private_key["scalar"]), "big")
    return ec.derive_private_key(scalar, ec.SECP256R1())


@pytest.fixture
def key(http_api, name):
    asked = {"name": name, "curve": "CURVE_P256", "purpose": "KEY_PURPOSE_SIGN"}
    return http_api.rpc("KeyService/CreateKey", asked)[1]["key"]


def test_a_key_signs_and_verifies_and_reads_as_over_grpc(http_api, key):
    over_grpc = Api(http_api.server.channel).GetKey(name=key["name"])
    assert key == json_format.MessageToDict(over_grpc)["key"]
    signature = http_api.rpc(SIGN, signing(key["name"]))[1]["signature"]
    assert http_api.last_headers["Content-Type"] == "application/json"
    check_with_cryptography(key["publicKeyPem"], base64.b64decode(signature))
    for message, valid in [(MESSAGE, True), (b"other", None)]:
        asked = signing(key["name"], message) | {"signature": signature}
        assert http_api.rpc("CryptoService/Verify", asked)[1].get("valid") is valid


def test_every_unary_rpc_is_served_and_no_stream_is(http_api):
    files = [import_module(f"ecsm.v1.{p.stem}_pb2") for p in ROOT.glob("proto/ecsm/v1/*.proto")]
    services = [service for file in files for service in file.DESCRIPTOR.services_by_name.values()]
    assert len(services) >= 2
    for method in (method for service in services for method in service.methods):
        path = f"/{method.containing_service.full_name}/{method.name}"
        status, answer = http_api.send("POST", path, {})
        if method.client_streaming or method.server_streaming:
            assert (status, answer["code"]) == (404, "unimplemented")
        else:
            over_grpc = code_of(http_api.server.channel.unary_unary(path), b"").lower()
            assert answer.get("code", "ok") == over_grpc != "unimplemented", path


def test_secrets_come_out_each_in_its_own_place(http_api):
    generate = {"generateKey": {"curve": "CURVE_P256"}}
    results = http_api.rpc("CryptoService/Batch", {"operations": [generate] * 300})[1]["results"]
    pairs = [result["generateKey"] for result in results]
    peer = pairs[0]["publicKey"]
    operations = [{"ecdh": {"privateKey": p["privateKey"], "peerPublicKey": peer}} for p in pairs]
    operations.insert(1, {"sign": {}})
    results = http_api.rpc("CryptoService/Batch", {"operations": operations})[1]["results"]
    assert results.pop(1)["error"]["code"] == 3
    point = base64.b64decode(peer["point"])
    public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    assert local_key(pairs[0]["privateKey"]).public_key() == public
    expected = [b64(local_key(pair["privateKey"]).exchange(ec.ECDH(), public)) for pair in pairs]
    assert [result["ecdh"]["sharedSecret"] for result in results] == expected


def test_a_private_key_is_read_however_json_writes_it(http_api):
    scalar = bytes.fromhex("7bfbffbf") * 8  # Its base64 has both + and /.
    own = ec.derive_private_key(int.from_bytes(scalar, "big"), ec.SECP256R1())
    pem = own.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    der = own.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    url_safe = base64.urlsafe_b64encode(scalar).decode().rstrip("=")
    escaped = b64(scalar).replace("/", "\\/").replace("+", "\\u002B")
    assert "-" in url_safe and "_" in url_safe
    for form in [
        f'"scalar" :\n"{b64(scalar)}"',
        f'"scalar":"{url_safe}"',
        f'"\\u0073calar":"{escaped}"',
        f'"der":"{b64(der)}"',
        f'"pem":{json.dumps(pem)}',
    ]:
        body = f'\ufeff{{"private_key":{{"curve":3,{form}}},"message":"{b64(MESSAGE)}"}}\r\n'
        signature = base64.b64decode(http_api.rpc(SIGN, body.encode())[1]["signature"])
        own.public_key().verify(signature, MESSAGE, ec.ECDSA(hashes.SHA256()))


@pytest.mark.parametrize(
    ("body", "status", "code", "part"),
    [
        (b"{", 400, "invalid_argument", "SignRequest"),
        (b"\xff\xfe", 400, "invalid_argument", "SignRequest"),
        ({"storedKye": {}}, 400, "invalid_argument", "storedKye"),
        ({"privateKey": {"curve": 3, "scalar": "SECRET!"}}, 400, "invalid_argument", "base64"),
        ({"privateKey": {"scalar": "SECRET", "x": 1}}, 400, "invalid_argument", "SignRequest"),
        (b"[" * 100_000, 400, "invalid_argument", "nested"),
        (b"[" + b"{}," * 1_000_000, 400, "invalid_argument", "values"),
        (b" " * (4 << 20) + b"{}", 413, "resource_exhausted", "4194304 bytes"),
        (signing("none"), 404, "not_found", "none"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_in_the_shape_of_connect(http_api, body, status, code, part):
    got, answer = http_api.rpc(SIGN, body)
    assert (got, answer["code"], set(answer)) == (status, code, {"code", "message"})
    assert part in answer["message"] and "SECRET" not in answer["message"]
    assert "  " not in answer["message"]


def test_the_method_the_type_and_the_timeout_are_read(http_api, key):
    def ask(headers):
        status, answer = http_api.rpc(SIGN, signing(key["name"]), headers=headers)
        return status, answer.get("code")

    assert http_api.send("GET", f"/ecsm.v1.{SIGN}")[0] == 405
    assert ask({"Content-Type": "application/proto"})[0] == 415
    assert ask({"Content-Encoding": "gzip"})[0] == 415
    assert ask({"Connect-Timeout-Ms": "0"}) == (504, "deadline_exceeded")
    assert ask({"Connect-Timeout-Ms": "9999999999"}) == (200, None)


def test_callers_at_once_each_get_their_own_answers(http_api, key):
    def sign_many(caller):
        with closing(http_api.connect()) as connection:
            for turn in range(10):
                message = f"{caller} {turn}".encode() * (4000 if turn == 5 else 1)
                answer = http_api.rpc(SIGN, signing(key["name"], message), over=connection)[1]
                signature = base64.b64decode(answer["signature"])
                check_with_cryptography(key["publicKeyPem"], signature, message=message)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(sign_many, range(16)))
