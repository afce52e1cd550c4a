"""The Vault transit dialect, with hvac, the vault command and cosign."""

import base64
import hashlib
import json
import os
import signal
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ed25519, utils

from harness.http_api import (
    HTTP_FLAG,
    HttpApi,
    b64,
    check_with_cryptography,
    cosign_signs_and_verifies,
    hvac_client,
    run_stock,
)
from harness.key_api import MESSAGE, Api, seconds_until

INPUT = b64(MESSAGE)


@pytest.fixture
def mount():
    """A prefix that no other test uses."""
    return f"test/{os.urandom(8).hex()}"


def check(key, signature, hash=hashes.SHA256, jws=False, message=MESSAGE):
    """`key` is the data of keys/NAME."""
    _, version, text = signature.split(":")
    public = key["keys"][version.removeprefix("v")]["public_key"]
    raw = base64.urlsafe_b64decode(text + "==") if jws else base64.b64decode(text, validate=True)
    if key["type"] == "ed25519":
        ed25519.Ed25519PublicKey.from_public_bytes(base64.b64decode(public)).verify(raw, message)
        return
    if jws:
        halves = raw[: len(raw) // 2], raw[len(raw) // 2 :]
        raw = utils.encode_dss_signature(*(int.from_bytes(half, "big") for half in halves))
    check_with_cryptography(public, raw, hash, message)


@pytest.mark.parametrize("kind", ["ecdsa-p256", "ecdsa-p384", "ecdsa-p521", "ed25519"])
def test_hvac_creates_rotates_signs_and_verifies(http_api, mount, kind):
    client = hvac_client(http_api)
    assert client.is_authenticated() and client.sys.is_initialized() and not client.sys.is_sealed()
    transit, at = client.secrets.transit, {"name": "k", "mount_point": mount}
    transit.create_key(key_type=kind, **at)
    first = transit.sign_data(hash_input=INPUT, **at)["data"]["signature"]
    transit.rotate_key(**at)
    key = transit.read_key(**at)["data"]
    assert (key["name"], key["type"], key["latest_version"]) == ("k", kind, 2)
    assert transit.list_keys(mount_point=mount)["data"]["keys"] == ["k"]
    assert first.startswith("vault:v1:")
    check(key, first)

    ways = [({}, hashes.SHA256), ({"marshaling_algorithm": "jws"}, hashes.SHA256)]
    if kind != "ed25519":
        digest = {"hash_input": b64(hashlib.sha384(MESSAGE).digest()), "prehashed": True}
        ways += [({"hash_algorithm": "sha2-512"}, hashes.SHA512)]
        ways += [({"hash_algorithm": "sha2-384"} | digest, hashes.SHA384)]
    for way, hash in ways:
        asked = {"hash_input": INPUT} | way | at
        signature = transit.sign_data(**asked)["data"]["signature"]
        assert signature.startswith("vault:v2:")
        check(key, signature, hash, jws="marshaling_algorithm" in way)
        assert transit.verify_signed_data(signature=signature, **asked)["data"]["valid"] is True
        older = signature.replace(":v2:", ":v1:")
        assert transit.verify_signed_data(signature=older, **asked)["data"]["valid"] is False


def test_the_vault_command_creates_rotates_signs_and_verifies(http_api, tmp_path):
    def vault(command, *words, **more):
        words = [command, "-format=json", *words]
        printed = run_stock(tmp_path, http_api.vault_variables(), "vault", *words, **more)
        return printed if more else json.loads(printed)

    assert vault("status")["sealed"] is False
    assert vault("login", "-no-store", "token=any")["auth"]["client_token"] == "any"
    vault("write", "transit/keys/command", "type=ecdsa-p256")
    key = vault("write", "-f", "transit/keys/command/rotate")["data"]
    signed = vault("write", "transit/sign/command", f"input={INPUT}", "prehashed=false")["data"]
    assert signed["key_version"] == 2
    check(key, signed["signature"])
    words = ["transit/verify/command", f"input={INPUT}", f"signature={signed['signature']}"]
    assert vault("write", *words)["data"] == {"valid": True}
    assert "command" in vault("list", "transit/keys")
    assert "ecdsa-p256" in vault("write", "transit/keys/rsa", "type=rsa-2048", succeeds=False)


def test_cosign_signs_and_verifies_a_file(http_api, mount, tmp_path):
    pem = Api(http_api.server.channel).create(f"{mount}/release").public_key_pem
    variables = http_api.vault_variables() | {"TRANSIT_SECRET_ENGINE_PATH": mount}
    cosign_signs_and_verifies(tmp_path, variables, "hashivault://release", pem)


@pytest.mark.parametrize("kind", ["ecdsa-secp256k1", "ed25519"])
def test_a_batch_keeps_its_order_and_a_bad_item_fails_alone(http_api, mount, kind):
    key = http_api.call("POST", f"{mount}/keys/k", {"type": kind})[1]["data"]
    items = [{"input": b64(b"%d" % i), "reference": f'"{i}\n'} for i in range(700)]
    items[65]["input"] = "!"
    results = http_api.call("POST", f"{mount}/sign/k", {"batch_input": items})[1]["data"]
    results = results["batch_results"]
    assert [result["reference"] for result in results] == [item["reference"] for item in items]
    assert [i for i, result in enumerate(results) if "error" in result] == [65]
    for i in (0, 63, 64, 66, 699):
        check(key, results[i]["signature"], message=b"%d" % i)

    for item, result in zip(items, results, strict=True):
        item["signature"] = result.get("signature")
    items[3]["signature"] = items[4]["signature"]
    verified = http_api.call("POST", f"{mount}/verify/k", {"batch_input": items})[1]["data"]
    assert [i for i, one in enumerate(verified["batch_results"]) if not one["valid"]] == [3, 65]


def test_a_mount_is_a_prefix_and_shows_what_ecsm_would_use(http_api, mount):
    api = Api(http_api.server.channel)
    for name in ("a", "deeper/b"):
        api.create(f"{mount}/{name}")
    for path in (mount, f"transit/{mount}", f"{mount}/transit"):
        assert http_api.call("LIST", f"{path}/keys")[1]["data"]["keys"] == ["a"]
    assert http_api.call("GET", f"{mount}/deeper/keys/?list=true")[1]["data"]["keys"] == ["b"]

    for path in (f"keys/{mount}/a", "keys/deeper/b", "sign/deeper/b"):
        assert "at the mount" in http_api.call("POST", f"transit/{path}")[1]["errors"][0]

    def shown():
        key = http_api.call("GET", f"{mount}/keys/a")[1]["data"]
        return key["latest_version"], sorted(key["keys"])

    api.RotateKey(name=f"{mount}/a")
    assert shown() == (1, ["1", "2"])
    api.PromoteKey(name=f"{mount}/a")
    api.DisableKey(name=f"{mount}/a", version=1)
    assert shown() == (2, ["2"])
    api.DisableKey(name=f"{mount}/a")
    for body in ({"input": INPUT}, {"batch_input": [{"input": INPUT}]}):
        status, answer = http_api.call("POST", f"{mount}/sign/a", body)
        assert status == 400 and "disabled" in answer["errors"][0]


def test_two_namespaces_do_not_share_a_key(http_api, mount):
    for namespace in (f"{mount}/one", f"root/{mount}/two/"):
        transit = hvac_client(http_api, namespace=namespace).secrets.transit
        transit.create_key("k", key_type="ecdsa-p256")
        assert transit.list_keys()["data"]["keys"] == ["k"]
    one, two = (http_api.call("GET", f"{mount}/{n}/keys/k")[1]["data"] for n in ("one", "two"))
    assert one["keys"]["1"]["public_key"] != two["keys"]["1"]["public_key"]
    check(two, transit.sign_data("k", INPUT)["data"]["signature"])


def test_a_server_that_is_not_serving_calls_itself_sealed(start_server):
    api = HttpApi(start_server(HTTP_FLAG, "--shutdown_delay=60s"))
    with closing(api.connect()) as kept:
        # A body after a 204 would be taken for the next answer.
        kept.sock.sendall(b"GET /v1/sys/health?activecode=204 HTTP/1.1\r\n\r\n")
        assert kept.sock.recv(4096).endswith(b"\r\n\r\n")
    api.server.process.send_signal(signal.SIGTERM)
    seconds_until(lambda: api.call("GET", "sys/health")[0] == 503)
    for path, status in [("sys/health?sealedcode=299", 299), ("sys/seal-status", 200)]:
        got, answer = api.call("GET", path)
        assert (got, answer["sealed"]) == (status, True)


@pytest.mark.parametrize(
    ("body", "status", "part"),
    [
        (b'{"input":', 400, "not valid JSON"),
        (b'{"a":' * 100_000, 400, "nested"),
        ({str(i): 0 for i in range(65)}, 400, "64 fields"),
        ({"batch_input": [{}] * 4097}, 400, "4096 items"),
        (b'{"batch_input":[{}],"batch_input":[]}', 400, "twice"),
        (b" " * (5 << 20), 413, "limit"),
    ],
    ids=range(6),
)
def test_a_body_past_a_limit_is_refused_in_vaults_shape(http_api, body, status, part):
    got, answer = http_api.call("POST", "transit/sign/any", body)
    assert got == status and part in answer["errors"][0]
