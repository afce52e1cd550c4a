"""The examples on the pages of --http_listen, and the way that they give to move keys over."""

import pytest

from harness.ecsmd import ROOT
from harness.http_api import HTTP_FLAG, HttpApi, b64, need_module
from harness.key_api import MESSAGE
from harness.manual import run_examples

MOVING = "## Moving keys over"


@pytest.mark.parametrize("page", ["http.md", "aws-kms.md", "vault.md"])
def test_the_examples_work(start_server, tmp_path, page):
    text = (ROOT / "docs" / page).read_text().partition(MOVING)[0]
    if "import boto3" in text:
        need_module("boto3")
    api = HttpApi(start_server(HTTP_FLAG))
    (tmp_path / "file").write_bytes(MESSAGE)
    # A client that ignores the page's variables fails at our own metrics port, and goes no further.
    elsewhere = f"http://{api.server.metrics_address}"
    variables = {"AWS_ENDPOINT_URL": elsewhere, "AWS_EC2_METADATA_DISABLED": "true"}
    run_examples(tmp_path, text, api, variables | {"VAULT_ADDR": elsewhere})


@pytest.mark.parametrize(("kind", "curve"), [("ecdsa-p256", "P-256"), ("ed25519", "Ed25519")])
def test_a_key_moved_from_vault_verifies_its_old_signatures(vault, http_api, tmp_path, kind, curve):
    name, message = f"moved-{kind}", {"input": b64(MESSAGE)}
    vault.call("POST", f"transit/keys/{name}", {"type": kind})
    signature = vault.call("POST", f"transit/sign/{name}", message)[1]["data"]["signature"]
    text = (ROOT / "docs/vault.md").read_text().partition(MOVING)[2]
    variables = {"VAULT_ADDR": f"http://{vault.address}", "VAULT_TOKEN": vault.token}
    run_examples(
        tmp_path, text.replace("release", name).replace("P-256", curve), http_api, variables
    )

    ours = http_api.call("POST", f"transit/sign/{name}", message)[1]["data"]["signature"]
    for verifier, made in [(http_api, signature), (vault, ours)]:
        answer = verifier.call("POST", f"transit/verify/{name}", message | {"signature": made})
        assert answer[1]["data"] == {"valid": True}
