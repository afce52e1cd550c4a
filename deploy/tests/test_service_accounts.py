"""Service-account tokens from a real Kubernetes API server."""

import json

import pytest
from cluster import api_server
from programs import needs, run

import ecsm
from harness.issuer import write_workload_policy
from harness.key_api import MESSAGE, audit_lines, check_signature
from harness.policy import EVERYTHING
from harness.projected import project
from harness.served_issuer import DIRECT

pytestmark = needs("etcd", "kube-apiserver", "kubectl", "openssl")


@pytest.mark.parametrize("algorithm", ["RS256", "ES256"])
def test_a_service_account_signs(start_server, tmp_path, algorithm):
    with api_server(tmp_path, algorithm) as env:

        def kubectl(words):
            return run("kubectl", *words.split(), env=env).strip()

        for namespace in ("billing", "reports"):
            kubectl(f"create namespace {namespace}")
            kubectl(f"create serviceaccount api -n {namespace}")
        kubectl("create serviceaccount ecsm")
        (tmp_path / "own-token").write_text(kubectl("create token ecsm"))
        issuer = {
            "url": json.loads(kubectl("get --raw /.well-known/openid-configuration"))["issuer"],
            "audience": "ecsm",
            "ca_file": "apiserver.crt",
            "token_file": "own-token",
        }
        rules = {
            "billing": {"subject": "system:serviceaccount:billing:api"},
            "reports": {"claims": {"kubernetes.io": {"namespace": "reports"}}},
        }
        identities = {
            name: EVERYTHING | {"workloads": {"issuer": "cluster"} | rule}
            for name, rule in rules.items()
        }
        policy = write_workload_policy(tmp_path / "policy", {"cluster": issuer}, identities)
        server = start_server(policy, env=DIRECT)

        def client(words):
            file = project(tmp_path / "volume", kubectl(f"create token {words}"))
            return ecsm.Client(server.target, token_file=file)

        for name in rules:
            with client(f"api -n {name} --audience ecsm") as workload:
                key = workload.create_key(name)
                check_signature(key.public_key.to_pem(), workload.sign(name, MESSAGE))
        for words, cause in {
            "api -n billing": "is for another audience",
            "ecsm --audience ecsm": "matches no identity",
        }.items():
            with client(words) as other, pytest.raises(ecsm.UnauthenticatedError, match=cause):
                other.sign("billing", MESSAGE)
        unseen = client("api -n billing --audience ecsm")

    with unseen:  # The API server has gone.
        assert unseen.sign("billing", MESSAGE)
    changes = [line for line in audit_lines(server.log) if line["event"] == "change"]
    assert [(line["identity"], line["subject"]) for line in changes] == [
        (name, f"system:serviceaccount:{name}:api") for name in rules
    ]
