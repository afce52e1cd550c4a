"""The dashboard and the alert rules, against a real Prometheus that scrapes a loaded server."""

import json
import math
import re
from urllib.parse import urlencode

import pytest
import yaml
from programs import DEPLOY, eventually, free_port, http_get, needs, run, running
from traffic import repeating

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1 import schedule_pb2, types_pb2
from harness.ecsmd import ROOT, Server
from harness.issuer import SUBJECT, Issuer, write_workload_policy

pytestmark = needs("prometheus", "promtool")

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/ecsm.json").read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
ISSUER = Issuer()
RULES_FILE = DEPLOY / "prometheus/alerts.yml"
RULES = {
    rule["alert"]: rule["expr"]
    for group in yaml.safe_load(RULES_FILE.read_text())["groups"]
    for rule in group["rules"]
}


def mixed_batch():
    """Lanes, single requests and a mistake: something for every panel."""

    def generate(curve, **schedule):
        return api.Operation(generate_key=api.GenerateKeyRequest(curve=curve, schedule=schedule))

    return api.BatchRequest(
        operations=[
            *[generate(types_pb2.CURVE_P256, mode=schedule_pb2.MODE_THROUGHPUT)] * 30,
            generate(types_pb2.CURVE_P384, mode=schedule_pb2.MODE_LATENCY),
            generate(types_pb2.CURVE_UNSPECIFIED),
        ]
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ecsmd")
    issuers = {"cluster": ISSUER.in_file(folder / "jwks")}
    workload = {"workloads": [{"issuer": "cluster", "subject": SUBJECT}], "allow": "*"}
    own = Server(folder, write_workload_policy(folder / "policy", issuers, {"app": workload}))
    yield own
    own.stop()


@pytest.fixture(scope="module")
def query(server, tmp_path_factory):
    """query(expression) gives its series, from a Prometheus that keeps scraping a busy server."""
    folder = tmp_path_factory.mktemp("prometheus")
    address = f"127.0.0.1:{free_port()}"
    job = {"job_name": "ecsm", "static_configs": [{"targets": [server.metrics_address]}]}
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}
    (folder / "config.yml").write_text(yaml.safe_dump(config))

    credential = [("authorization", f"Bearer {ISSUER.token()}")]

    def ask(expression):
        answer = http_get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        return json.loads(answer)["data"]["result"]

    with (
        running(
            folder / "log",
            "prometheus",
            f"--config.file={folder}/config.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address={address}",
        ),
        repeating(lambda: server.crypto.Batch(mixed_batch(), metadata=credential)),
    ):
        eventually(lambda: ask("count_over_time(ecsm_operations_total[1m]) > 3"), "four scrapes")
        yield ask


@pytest.mark.parametrize("name", QUERIES)
def test_every_dashboard_query_returns_data(query, server, name):
    if name.startswith("Lane fill") and 'strategy="lanes"' not in server.metrics():
        pytest.skip("the server uses no lanes on this processor")
    expression = QUERIES[name]
    for variable, value in {"$job": "ecsm", "$instance": ".+", "$__rate_interval": "1m"}.items():
        expression = expression.replace(variable, value)
    assert any(math.isfinite(float(series["value"][1])) for series in query(expression))


def test_dashboard_variables_have_values(query):
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert query(selector.replace("$job", "ecsm"))[0]["metric"][label]


@pytest.mark.parametrize("alert", RULES)
def test_every_alert_reads_real_metrics_and_is_silent_when_all_is_well(query, alert):
    for metric in re.findall(r"\b(?:ecsm_\w+|up)\b", RULES[alert]):
        assert query(metric), f"the server exports no {metric}"
    assert query(RULES[alert]) == []


def test_alerts_fire_when_they_should():
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts_test.yml")


def test_the_compose_configuration_is_valid():
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")


@pytest.mark.parametrize("alert", RULES)
def test_every_alert_is_tested_and_explained(alert):
    assert f"alertname: {alert}\n" in (DEPLOY / "prometheus/alerts_test.yml").read_text()
    assert f"`{alert}`" in (ROOT / "docs/operations.md").read_text()
