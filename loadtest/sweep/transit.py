"""Vault's transit API: the same client sends the same requests to Vault and to ecsm."""

import base64
import hashlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.process import Process
from server.tests.harness.vault import VAULT, call_vault_api, serving_vault

from .h2load import Load
from .rounds import Goal, Rounds

MESSAGE = b"a message of thirty-two bytes..."
BATCH_SIZE = 256

# A title, the key's type, the signatures in a request, and the least ratio of CPU.
CASES = [
    ("P-256, singly", "ecdsa-p256", 1, 8),
    (f"P-256, in batches of {BATCH_SIZE}", "ecdsa-p256", BATCH_SIZE, 8),
    (f"Ed25519, in batches of {BATCH_SIZE}", "ed25519", BATCH_SIZE, 3),
]


def verify_signature(public_key: str, signature: bytes) -> None:
    """Of MESSAGE. The key is in PEM, or is Ed25519 in base64 as Vault gives it."""
    key = (
        serialization.load_pem_public_key(public_key.encode())
        if public_key.startswith("-")
        else ed25519.Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
    )
    if isinstance(key, ec.EllipticCurvePublicKey):
        key.verify(signature, MESSAGE, ec.ECDSA(hashes.SHA256()))
    else:
        assert isinstance(key, ed25519.Ed25519PublicKey)
        key.verify(signature, MESSAGE)


def transit_load(server: Process, address: str, token: str, kind: str, size: int = 1) -> Load:
    created = call_vault_api(address, token, "POST", f"transit/keys/{kind}", {"type": kind})[1]
    public_key = created["data"]["keys"]["1"]["public_key"]
    path, item = f"transit/sign/{kind}", {"input": base64.b64encode(MESSAGE).decode()}
    request = item if size == 1 else {"batch_input": [item] * size}

    def check() -> None:
        data = call_vault_api(address, token, "POST", path, request)[1]["data"]
        signatures = [result["signature"] for result in data.get("batch_results", [data])]
        verify_signature(public_key, base64.b64decode(signatures[size - 1].split(":")[2]))

    # Without TLS Vault speaks only HTTP/1.1, so each call in flight has a connection.
    options = ["--h1", f"--header=X-Vault-Token: {token}"]
    url, body = f"http://{address}/v1/{path}", json.dumps(request).encode()
    return Load(server, url, body, options, check, 64 if size == 1 else 8, 1, size)


def _compare(title: str, loads: dict[str, Load], seconds: float, at_least: float) -> Goal:
    rounds = Rounds(loads, lambda name: loads[name].run(seconds), count=7)
    title = f"Transit API, {title}: Vault's CPU for a signature over ours"
    return rounds.goal(title, "Vault", "ecsm", figure="cpu_micros", at_least=at_least)


def transit(server: Server, scale: float) -> Iterator[Goal]:
    if not VAULT:
        print("  skipped: it needs Vault, which `make deps-vault` installs")
        return
    with serving_vault() as vault, tempfile.TemporaryDirectory() as folder:
        # Both servers check the same token.
        digest = hashlib.sha256(vault.token.encode()).hexdigest()
        identity = {"tokens": f"sha256:{digest}", "grants": {"keys": "*", "operations": "*"}}
        policy = Path(folder, "policy")
        policy.write_text(json.dumps({"identities": {"load": identity}}))
        with serving(server.binary, "--http_listen=127.0.0.1:0", f"--policy_file={policy}") as ours:
            address = ours.wait_for_log(r"HTTP API on http://(\S+)")[1]
            for title, kind, size, at_least in CASES:
                loads = {
                    "Vault": transit_load(vault, vault.address, vault.token, kind, size),
                    "ecsm": transit_load(ours, address, vault.token, kind, size),
                }
                yield _compare(title, loads, 0.6 * scale, at_least)
            # A batch is a 200 even if its items fail.
            total = "ecsm_operations_total"
            if failed := ours.metric(total) - ours.metric(total, code="OK"):
                raise RuntimeError(f"{failed:.0f} of ecsm's signatures failed")
