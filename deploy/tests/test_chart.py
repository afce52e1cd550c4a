"""The Helm chart: what it refuses, what Kubernetes makes of it, and what ecsmd makes of it."""

import json
import re
import secrets
import subprocess
from pathlib import Path

import grpc
import pytest
import yaml
from cluster import api_server
from grpc_health.v1 import health_pb2, health_pb2_grpc
from programs import DEPLOY, eventually, needs, run

import ecsm
from harness.ecsmd import StartError
from harness.hsm import PIN, SoftToken
from harness.key_api import admin
from harness.pkcs11 import SOFTHSM
from harness.siege import predicted_mib

pytestmark = needs("helm", "kubectl", "kube-apiserver", "etcd")

CHART = DEPLOY / "helm/ecsm"
SMALLEST = [
    "image.repository=ecsm",
    "tls.secretName=tls",
    "policy.secretName=policy",
    "masterKey.secretName=master-key",
]
REPLICAS = [*SMALLEST, "database.secretName=database", "replicas=3"]
EVERYTHING = [
    *REPLICAS,
    "image.pullSecrets={registry}",
    "tls.clientCaSecretName=client-ca",
    "tls.clientCertOptional=true",
    "jwks.enabled=true",
    "http.enabled=true",
    "autoscaling.enabled=true",
    "serviceMonitor.enabled=true",
    "serviceMonitor.labels.release=prometheus",
    "networkPolicy.enabled=true",
    "networkPolicy.issuerEgress[0].ports[0].port=6443",
    "policy.mountServiceAccount=true",
    "auditKeyCounts=1m",
    "extraArgs={--audit_key_use}",
]
HSM = [
    "hsm.key=pkcs11:token=ecsm;object=wrap",
    "hsm.module=/opt/hsm/libsofthsm2.so",
    "hsm.secretName=hsm",
    "hsm.otherUris={pkcs11:object=older?module-path=/vendor/module.so}",
    "hsm.moduleImage.image=vendor",
    f"hsm.moduleImage.folder={SOFTHSM.parent}",
    "hsm.env[0].name=SOFTHSM2_CONF",
    "hsm.env[0].value=/etc/ecsm/hsm/softhsm2.conf",
    "hsm.volumes[0].name=vendor",
    "hsm.volumes[0].persistentVolumeClaim.claimName=vendor",
    "hsm.volumeMounts[0].name=vendor",
    "hsm.volumeMounts[0].mountPath=/vendor",
    "networkPolicy.hsmEgress[0].ports[0].port=1792",
]
ALWAYS = {"Deployment", "Service", "PodDisruptionBudget"}
OPTIONAL = {"HorizontalPodAutoscaler", "ServiceMonitor", "NetworkPolicy"}


def render(settings):
    output = run("helm", "template", "ecsm", CHART, "--set", ",".join(settings))
    return {item["kind"]: item for item in yaml.safe_load_all(output)}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as env:
        definition = Path(__file__).with_name("service_monitor_crd.yaml")
        run("kubectl", "apply", "-f", definition, env=env)
        run("kubectl", "wait", "--for=condition=established", "-f", definition, env=env)
        yield env


@pytest.mark.parametrize(
    ("name", "settings", "kinds"),
    [
        ("smallest", SMALLEST, ALWAYS | {"PersistentVolumeClaim"}),
        ("replicas", REPLICAS, ALWAYS),
        ("everything", EVERYTHING, ALWAYS | OPTIONAL),
        ("hsm", [*EVERYTHING, *HSM], ALWAYS | OPTIONAL),
    ],
)
def test_kubernetes_admits_the_release_as_restricted(cluster, name, settings, kinds):
    def kubectl(*words, **options):
        return run("kubectl", f"--namespace={name}", *words, env=cluster, **options)

    kubectl("create", "namespace", name)
    kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
    kubectl("create", "serviceaccount", "default")
    release = [name, CHART, f"--namespace={name}", "--set", ",".join(settings)]
    run("helm", "install", *release, env=cluster)
    run("helm", "upgrade", *release, "--set", "image.tag=next", env=cluster)

    manifest = run("helm", "get", "manifest", name, f"--namespace={name}", env=cluster)
    kubectl("apply", "--dry-run=server", "--validate=strict", "-f-", input=manifest)
    stored = json.loads(kubectl("get", "-ojson", "-f-", input=manifest))["items"]
    stored = {item["kind"]: item["spec"] for item in stored}
    assert set(stored) == kinds
    assert stored["Service"]["clusterIP"] == "None"

    # Do the Deployment controller's job, since pod security is enforced on pods alone.
    pod = {"apiVersion": "v1", "kind": "Pod", **stored["Deployment"]["template"]}
    pod["metadata"]["name"] = "pod"
    kubectl("create", "-f-", input=json.dumps(pod))
    assert pod["spec"]["containers"][0]["image"] == "ecsm:next"
    assert stored["Service"]["selector"].items() <= pod["metadata"]["labels"].items()

    run("helm", "uninstall", name, f"--namespace={name}", env=cluster)
    assert bool(kubectl("get", "pvc", "-oname")) == ("PersistentVolumeClaim" in kinds)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("replicas=2", "more than one replica needs database.secretName"),
        ("autoscaling.enabled=true", "more than one replica needs database.secretName"),
        ("tls.secretName=", "never serves without TLS"),
        ("policy.secretName=", "callers must be authenticated"),
        ("masterKey.secretName=", "masterKey.secretName is required"),
        ("image.repository=", "image.repository is required"),
        ("tls.clientCertOptional=true", "needs both"),
        ("hsm.secretName=hsm", "need hsm.key"),
        ("hsm.key=pkcs11:object=wrap", "needs hsm.module"),
        ("hsm.key=pkcs11:object=wrap?pin-value=1234", "the PIN in the Secret"),
    ],
)
def test_an_unsafe_release_is_refused(setting, message):
    command = ["helm", "template", CHART, "--set", ",".join([*SMALLEST, setting])]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert message in result.stderr


def test_an_empty_list_of_peers_admits_nobody():
    policy = render([*EVERYTHING, "networkPolicy.clients=null"])["NetworkPolicy"]["spec"]
    assert [rule["ports"] for rule in policy["ingress"]] == [[{"port": 9464}]]


def test_ecsmd_serves_with_the_charts_arguments_and_answers_its_probes(start_server, tmp_path):
    settings = [item for item in EVERYTHING if not re.match("database|replicas|autoscaling", item)]
    pod = render([*settings, "bindAddress=127.0.0.1"])["Deployment"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]

    # Lay out the volumes under tmp_path. One certificate plays the server, the client and the CA.
    for mount in container["volumeMounts"]:
        Path(f"{tmp_path}{mount['mountPath']}").mkdir(parents=True)
    etc = tmp_path / "etc/ecsm"
    cert, key = etc / "tls/tls.crt", etc / "tls/tls.key"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=ecsm"
    run(*request.split(), "-addext", "subjectAltName=DNS:ecsm", "-out", cert, "-keyout", key)
    (etc / "client-ca/ca.crt").write_bytes(cert.read_bytes())
    (etc / "master-key/master.key").write_text(secrets.token_hex(32))
    policy = {"identities": {"caller": {"certificates": ["ecsm"], "allow": "*"}}}
    (etc / "policy/policy.yaml").write_text(yaml.safe_dump(policy))
    for secret in etc.glob("*/*"):
        secret.chmod(0o440)

    arguments = [re.sub(r":\d+$", ":0", word) for word in container["args"]]
    server = start_server(*[word.replace("=/", f"={tmp_path}/") for word in arguments])
    with ecsm.Client(server.target, tls=ecsm.Tls(cert, cert, key, "ecsm")) as client:
        assert client.generate_key("P-256")

    port = container["readinessProbe"]["grpc"]["port"]
    assert f"--health_listen=127.0.0.1:{port}" in container["args"]
    with grpc.insecure_channel(server.wait_for_log(r"health probes on (\S+)")[1]) as channel:

        def passes(probe):
            service = container[f"{probe}Probe"]["grpc"].get("service")
            request = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(request)
            return answer.status == health_pb2.HealthCheckResponse.SERVING

        assert passes("startup") and passes("readiness") and passes("liveness")
        server.process.terminate()
        eventually(lambda: not passes("readiness"), "NOT_SERVING")
        assert passes("liveness")


@pytest.mark.parametrize("settings", [SMALLEST, REPLICAS], ids=["embedded", "postgres"])
def test_ecsmd_unwraps_with_the_charts_module_and_pin(start_server, tmp_path, request, settings):
    token = SoftToken(tmp_path / "token")
    release = render([*settings, *HSM, "networkPolicy.enabled=true"])
    ports = [rule["ports"][0]["port"] for rule in release["NetworkPolicy"]["spec"]["egress"]]
    assert ports == ([53, 5432, 1792] if settings is REPLICAS else [53, 1792])
    pod = release["Deployment"]["spec"]["template"]["spec"]
    (copier,), (container,) = pod["initContainers"], pod["containers"]

    # Each volume is a folder, and each mount a link to it under tmp_path.
    for volume in pod["volumes"]:
        (tmp_path / "volumes" / volume["name"]).mkdir(parents=True)
    for mount in copier["volumeMounts"] + container["volumeMounts"]:
        link = Path(f"{tmp_path}{mount['mountPath']}")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(tmp_path / "volumes" / mount["name"], target_is_directory=True)
    run(*copier["command"][:-1], f"{tmp_path}{copier['command'][-1]}")
    etc = tmp_path / "etc/ecsm"
    (etc / "hsm/softhsm2.conf").write_text(token.settings.read_text())
    (etc / "hsm/pin").write_text(PIN)
    if settings is REPLICAS:
        (etc / "database/url").write_text(request.getfixturevalue("postgres").new_database())
    env = {one["name"]: f"{tmp_path}{one['value']}" for one in container["env"]}
    of_store = (word for word in container["args"] if re.match("--(master_key|data)", word))
    flags = [word.replace("=/", f"={tmp_path}/") for word in of_store]

    request.getfixturevalue("monkeypatch").setenv("SOFTHSM2_CONF", env["SOFTHSM2_CONF"])
    admin("init-master-key", *flags)
    assert token.master_keys(etc / "master-key/master.key")
    with ecsm.Client(start_server(*flags, env=env).target) as client:
        client.create_key("a")
        assert client.sign("a", b"message")

    (etc / "hsm/pin").unlink()
    (etc / "hsm/pin").write_text("a wrong one")
    for cause in "the token refused the PIN", "was refused before":
        with pytest.raises(StartError, match=cause):
            start_server(*flags, env=env)


def test_the_memory_limit_covers_the_most_that_callers_can_take():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    limit_mib = 1024 * int(values["resources"]["limits"]["memory"].removesuffix("Gi"))
    assert predicted_mib(values["maxConnections"], tls=True) < limit_mib


def test_only_compose_passes_insecure():
    assert "insecure" not in json.dumps(render(EVERYTHING))
    assert "--insecure" not in (DEPLOY.parent / "Dockerfile").read_text()


@pytest.mark.parametrize("asked", [False, True])
def test_the_pod_can_reach_an_issuer_only_if_asked(asked):
    issuer = ["policy.mountServiceAccount=true", "networkPolicy.issuerEgress[0].ports[0].port=6443"]
    objects = render([*SMALLEST, "networkPolicy.enabled=true", *(issuer if asked else [])])
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is asked
    assert (
        {"ports": [{"port": 6443}]} in objects["NetworkPolicy"]["spec"].get("egress", [])
    ) is asked
