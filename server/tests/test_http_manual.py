"""The examples on the pages of --http_listen, and the way that they give to move keys over."""

import base64
import re
import shutil

import pytest

from harness.ecsmd import ROOT
from harness.http_api import HTTP_FLAG, HttpApi, b64, run_stock
from harness.key_api import MESSAGE, Api


@pytest.mark.parametrize(("page", "program"), [("http.md", "curl"), ("vault.md", "vault")])
def test_the_examples_work(start_server, tmp_path, page, program):
    found = shutil.which(program) or pytest.skip(f"{program} is not installed")
    (tmp_path / program).symlink_to(found)
    api = HttpApi(start_server(HTTP_FLAG))
    (code,) = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    script = code.replace("127.0.0.1:8200", api.address)
    printed = run_stock(tmp_path, {"PATH": f"{tmp_path}:/usr/bin:/bin"}, "bash", "-ec", script)
    for promised in re.findall(r"# prints: (.*)", code):
        assert promised in printed


@pytest.mark.parametrize("kind", ["ecdsa-p256", "ed25519"])
def test_a_key_exported_from_vault_verifies_its_old_signatures(vault, http_api, kind):
    name, message = f"moved-{kind}", {"input": b64(MESSAGE)}
    vault.call("POST", f"transit/keys/{name}", {"type": kind})
    signature = vault.call("POST", f"transit/sign/{name}", message)[1]["data"]["signature"]
    vault.call("POST", f"transit/keys/{name}/config", {"exportable": True})
    exported = vault.call("GET", f"transit/export/signing-key/{name}/latest")[1]["data"]["keys"][
        "1"
    ]
    if kind == "ed25519":
        key = {"curve": "CURVE_ED25519", "scalar": base64.b64decode(exported)[:32]}
    else:
        key = {"pem": exported}
    Api(http_api.server.channel).ImportKey(name=name, private_key=key, purpose="KEY_PURPOSE_SIGN")

    ours = http_api.call("POST", f"transit/sign/{name}", message)[1]["data"]["signature"]
    for verifier, made in [(http_api, signature), (vault, ours)]:
        answer = verifier.call("POST", f"transit/verify/{name}", message | {"signature": made})
        assert answer[1]["data"] == {"valid": True}
