"""One table of requests, sent to a real Vault and to ecsm. docs/vault.md lists each difference."""

import hashlib
import re

from harness.ecsmd import ROOT
from harness.http_api import HTTP_FLAG, HttpApi, b64

IN = {"input": b64(b"message")}
DIGEST = {"input": b64(hashlib.sha256(b"message").digest()), "prehashed": True}
JWS = {"marshaling_algorithm": "jws"}
PKCS1 = {"signature_algorithm": "pkcs1v15"}
BAD = {"input": "!"}

# "$ec", "$ed" and "$jws" stand for signatures of IN that the same server has made.
SAME = [
    ("GET", "sys/health", None),
    ("GET", "sys/health?activecode=299&standbyok=true", None),
    ("GET", "sys/health?activecode=204", None),
    ("GET", "sys/init", None),
    ("GET", "sys/seal-status", None),
    ("POST", "auth/token/lookup-self", None),
    ("DELETE", "auth/token/lookup-self", None),
    ("POST", "auth/token/renew-self", None),
    ("POST", "auth/approle/login", {}),
    ("GET", "auth/token/lookup-self", None),
    ("LIST", "transit/keys", None),
    ("GET", "transit/keys?list=true", None),
    ("GET", "transit/keys", None),
    ("GET", "transit/keys/table-ec", None),
    ("GET", "transit/keys/none", None),
    ("GET", "transit/keys/table-ec/other", None),
    ("GET", "transit/other", None),
    ("GET", "secrets/data/a", None),
    ("POST", "transit/keys/table-384", {"type": "ecdsa-p384"}),
    ("PUT", "transit/keys/table-521", {"type": "ecdsa-p521", "exportable": "false"}),
    ("POST", "transit/keys/table-ec", {"type": "ecdsa-p256"}),
    ("POST", "transit/keys/table-other", {"type": "other"}),
    ("POST", "transit/keys/table-other", {"type": "ed25519", "convergent_encryption": True}),
    ("POST", "transit/keys/table-ec/set-certificate", {}),
    ("POST", "transit/keys/-a", {"type": "ed25519"}),
    ("POST", "transit/keys/table-rotated/rotate", None),
    ("POST", "transit/keys/none/rotate", None),
    ("DELETE", "transit/keys/table-ec", None),
    ("POST", "transit/encrypt/table-ec", {"plaintext": IN["input"]}),
    ("GET", "transit/export/signing-key/table-ec", None),
    ("GET", "transit/sign/table-ec", None),
    ("POST", "transit/sign/none", IN),
    ("POST", "transit/sign/none", {"batch_input": [IN]}),
    ("POST", "transit/sign/table-ec/sha2-512", IN),
    ("POST", "transit/sign/table-ec/md5", IN),
    *(
        ("PUT", "transit/sign/table-ec", body)
        for body in [
            IN,
            IN | JWS,
            DIGEST,
            DIGEST | {"hash_algorithm": "sha3-256"},
            {"input": ""},
            {"input": None},
            {"input": 5},
            BAD,
            *({"input": text} for text in ["aGk", "aGk.", "not yet encoded", "aG\r\nk=\n", "-_-_"]),
            [IN],
            IN | {"key_version": "0", "prehashed": "false", "signature_algorithm": "pkcs1v15"},
            IN | {"key_version": "", "prehashed": "", "hash_algorithm": "", "batch_input": None},
            IN | {"key_version": 1, "context": IN["input"]},
            IN | {"key_version": "x"},
            IN | {"prehashed": "x"},
            IN | {"hash_algorithm": "none"},
            IN | {"marshaling_algorithm": "x"},
            IN | {"unknown": 1},
            {"batch_input": []},
            {"batch_input": [BAD]},
            {"batch_input": [IN | {"reference": "r"}, BAD, {}]},
            {"batch_input": [IN], "key_version": 9},
        ]
    ),
    *(
        ("POST", "transit/sign/table-ed", body)
        for body in [
            IN,
            IN | JWS,
            IN | {"hash_algorithm": "sha2-256"},
            IN | {"hash_algorithm": "sha2-512"},
            IN | {"signature_context": IN["input"]},
            DIGEST,
            {"batch_input": [IN, BAD]},
            {"batch_input": [IN], "prehashed": True},
        ]
    ),
    ("POST", "transit/verify/none", IN | {"signature": "$ec"}),
    ("POST", "transit/verify/table-ed", IN | {"signature": "$ed"}),
    ("POST", "transit/verify/table-ed", IN | {"signature": "vault:v1:aGk="}),
    ("POST", "transit/verify/table-ec/sha2-384", IN | {"signature": "$ec"}),
    *(
        ("POST", "transit/verify/table-ec", body)
        for body in [
            IN | {"signature": "$ec"},
            DIGEST | {"signature": "$ec"},
            {"input": "", "signature": "$ec"},
            IN | JWS | {"signature": "$jws"},
            IN | JWS | {"signature": "vault:v1:aGk"},
            IN | {"signature": "$jws"},
            IN,
            *(
                IN | {"signature": text}
                for text in ["", "x", "vault:v1", "vault:v1:", "vault:v1:!"]
            ),
            *(IN | {"signature": f"vault:v{version}:aGk="} for version in "019x"),
            {"batch_input": [IN | {"signature": text} for text in ["$ec", "x", "vault:v1:aGk="]]},
            {"batch_input": [IN | {"signature": "vault:v9:aGk="}]},
        ]
    ),
]

# With Vault's status and ours, and the words by which the manual names the difference.
DIFFERENT = [
    ("POST", "transit/sign/table-ec", IN | {"prehashed": True}, 200, 400, "prehashed"),
    ("POST", "transit/sign/table-ec", {}, 200, 400, "No `input`"),
    ("POST", "transit/sign/table-ec/none", DIGEST | PKCS1, 200, 400, "`none`"),
    ("POST", "transit/sign/table-ec", {"batch_input": [None]}, 200, 400, "`null`"),
    ("POST", "transit/keys/_table", {"type": "ed25519"}, 200, 404, "starts with `_`"),
    ("GET", "sys/mounts", None, 200, 404, "`sys/mounts`"),
    ("POST", "transit/sign/table-ec/sha1", IN, 200, 400, "`sha1`"),
    ("POST", "transit/sign/table-ec/sha3-256", IN, 200, 400, "`sha3-256`"),
    ("POST", "transit/sign/table-ec", IN | {"key_version": 9}, 500, 400, "`key_version`"),
    ("POST", "transit/sign/table-ec", {"batch_input": "x"}, 500, 400, "`batch_input`"),
    (
        "POST",
        "transit/verify/table-ec",
        {"batch_input": [IN | {"signature": "x"}, IN]},
        400,
        200,
        "no `signature`",
    ),
    ("POST", "transit/keys/table-aes", {}, 200, 400, "AES"),
    (
        "POST",
        "transit/keys/table-out",
        {"type": "ed25519", "exportable": True},
        200,
        400,
        "`exportable`",
    ),
    ("POST", "transit/keys/table-k1", {"type": "ecdsa-secp256k1"}, 400, 200, "`ecdsa-secp256k1`"),
    ("POST", "transit/keys/table-ec/config", {}, 200, 400, "`config`"),
    ("GET", "transit/export/public-key/table-ec", None, 200, 400, "`export`"),
    ("POST", "table/keys/a", {"type": "ed25519"}, 404, 200, "mount that was never enabled"),
]

# What Vault says of its cluster, its build and the making of a token.
ONLY_VAULTS = re.compile(r"cluster_.*|.*_ms|build_date|path|issue_time")
# The values that must be equal too.
EXACT = {"valid", "reference", "key_version", "latest_version", "type", "name", "sealed", "ttl"}


def shape(value, name=None, exact=EXACT):
    if isinstance(value, dict):
        skipped = {"creation_time"} if "policies" in value else set()
        exact = exact - {"type"} if "storage_type" in value else exact
        return {
            key: shape(inner, key, exact)
            for key, inner in value.items()
            if not ONLY_VAULTS.fullmatch(key) and key not in skipped
        }
    if isinstance(value, list):
        shapes = [shape(inner) for inner in value]
        return shapes[:1] if name == "keys" else shapes
    return value if name in exact else type(value).__name__


class Side:
    def __init__(self, server):
        self.server = server
        for name, kind in [("ec", "ecdsa-p256"), ("rotated", "ecdsa-p256"), ("ed", "ed25519")]:
            assert server.call("POST", f"transit/keys/table-{name}", {"type": kind})[0] == 200
        self.signatures = {
            word: server.call("POST", f"transit/sign/table-{name}", body)[1]["data"]["signature"]
            for word, name, body in [("$ec", "ec", IN), ("$ed", "ed", IN), ("$jws", "ec", IN | JWS)]
        }

    def filled(self, body):
        if isinstance(body, dict):
            return {key: self.filled(value) for key, value in body.items()}
        if isinstance(body, list):
            return [self.filled(value) for value in body]
        return self.signatures.get(body, body)

    def ask(self, method, path, body):
        status, answer = self.server.call(method, path, self.filled(body))
        return status, shape(answer)


def test_vault_and_ecsm_agree_but_where_the_manual_says(vault, start_server):
    sides = Side(vault), Side(HttpApi(start_server(HTTP_FLAG)))
    disagreements = []
    for request in SAME:
        theirs, ours = (side.ask(*request) for side in sides)
        if theirs != ours:
            disagreements.append(f"{request}\n  Vault: {theirs}\n  ecsm:  {ours}")
    manual = (ROOT / "docs/vault.md").read_text().partition("## Differences from Vault")[2]
    for *request, theirs, ours, words in DIFFERENT:
        statuses = [side.ask(*request)[0] for side in sides]
        if statuses != [theirs, ours] or words not in manual:
            disagreements.append(f"{request}: {statuses}; in the manual: {words in manual}")
    assert not disagreements, "\n".join(disagreements)


def test_only_vault_rotates_past_sixteen_enabled_versions(vault, http_api):
    for server, last in [(vault, 200), (http_api, 400)]:
        server.call("POST", "transit/keys/table-often", {"type": "ed25519"})
        statuses = [server.call("POST", "transit/keys/table-often/rotate")[0] for _ in range(16)]
        assert statuses == [200] * 15 + [last]
