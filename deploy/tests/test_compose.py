"""The image and compose.yaml. `make test-compose` builds the image and runs the stack."""

import json
import os
import re
import shlex
import subprocess
import urllib.request

import pytest
import yaml
from programs import eventually, http_get, run

import ecsm
from harness.ecsmd import ROOT

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
DOCKER = shlex.split(os.environ.get("ECSM_DOCKER", "docker"))
PROJECT = "ecsm-test"
COMPOSE = [*shlex.split(os.environ.get("ECSM_COMPOSE", "")), f"--project-name={PROJECT}"]
COMPOSE += [f"--file={ROOT / 'compose.yaml'}"]


def test_every_port_is_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == []


def test_grafana_is_given_the_dashboard_and_the_data_source_that_it_names():
    grafana = SERVICES["grafana"]
    mounts = [volume.split(":")[:2] for volume in grafana["volumes"]]

    def mounted(path):
        (source,) = (path.replace(to, here, 1) for here, to in mounts if path.startswith(to))
        return ROOT / source

    def provisioned(kind):
        (file,) = mounted(f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_text())

    home = mounted(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    (provider,) = provisioned("dashboards")["providers"]
    assert mounted(provider["options"]["path"]) == home.parent
    (source,) = provisioned("datasources")["datasources"]
    assert source["url"] == "http://prometheus:" + SERVICES["prometheus"]["ports"][0].split(":")[-1]
    variables = json.loads(home.read_text())["templating"]["list"]
    assert [v["query"] for v in variables if v["type"] == "datasource"] == [source["type"]]


@pytest.fixture(scope="module")
def compose():
    """compose(*words) drives a project of its own, so a developer's keys are left alone."""
    if not os.environ.get("ECSM_COMPOSE"):
        pytest.skip("needs Docker; run `make test-compose`")

    def drive(*words):
        return run(*COMPOSE, *words, cwd=ROOT)

    try:
        drive("up", "--detach", "--no-build")
        yield drive
    finally:
        drive("--profile=replicas", "--profile=locust", "down", "--volumes")


def connect():
    eventually(lambda: http_get("http://127.0.0.1:9464/healthz"), "the published port")
    return ecsm.Client("127.0.0.1:50051")


def ask_prometheus(path):
    return json.loads(http_get(f"http://127.0.0.1:9090/api/v1/{path}"))["data"]


def wait_for_scrapes(servers):
    def scraped():
        return len(ask_prometheus("query?query=ecsm_workers")["result"])

    eventually(lambda: scraped() >= servers, f"scrapes of {servers} servers")


def test_prometheus_scrapes_the_server_and_has_the_rules(compose):
    wait_for_scrapes(1)
    assert [group["name"] for group in ask_prometheus("rules")["groups"]] == ["ecsm"]


def test_a_key_survives_down_and_up(compose):
    with connect() as client:
        public_key = client.create_key("survivor").public_key
    compose("down")
    compose("up", "--detach", "--no-build")
    with connect() as client:
        signature = client.sign("survivor", b"message")
        assert client.verify(public_key, b"message", signature)
        assert not client.verify(public_key, b"another", signature)


def follow_the_manual(script, home):
    """Runs the script on the test's project, with the manual's `{backup}` and `{restore}` in it.

    Returns all that it printed, since `compose run` on Podman does not pass on an exit status.
    """
    section = (ROOT / "docs/operations.md").read_text().split("## Backup and restore")[1]
    backup, restore = re.findall(r"```sh\n(.*?)```", section, re.S)[:2]
    script = script.format(backup=backup, restore=restore, names=backup.splitlines()[0])
    script = script.replace("docker run", shlex.join([*DOCKER, "run"]))
    script = script.replace("docker compose", shlex.join(COMPOSE))
    script = script.replace("ecsm_keys:", f"{PROJECT}_keys:").replace("~/", f"{home}/")
    done = subprocess.run(["bash", "-ec", script], input="", capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_manuals_backup_restores_into_a_new_volume_and_spares_one_in_use(compose, tmp_path):
    def start_and_create(name):
        compose("up", "--detach", "--no-build")
        with connect() as client:
            return client.create_key(name).public_key

    def restart_and_check(name, public_key):
        compose("down")
        compose("up", "--detach", "--no-build")
        with connect() as client:
            assert client.verify(public_key, b"message", client.sign(name, b"message"))

    saved = start_and_create("saved")
    assert "saved" in follow_the_manual("{backup}", tmp_path)
    compose("down", "--volumes")
    newer = start_and_create("newer")
    assert "wrong master key" in follow_the_manual("{names}\n{restore}", tmp_path)
    restart_and_check("newer", newer)

    compose("down", "--volumes")
    assert "restored" in follow_the_manual("{names}\n{restore}", tmp_path)
    restart_and_check("saved", saved)


def test_the_image_is_small_and_not_root_and_its_health_check_passes(compose):
    (image,) = json.loads(run(*DOCKER, "image", "inspect", SERVICES["ecsmd"]["image"]))
    assert image["Size"] < 200e6
    assert image["Config"]["User"] == "65532:65532"
    connect().close()
    (container,) = json.loads(run(*DOCKER, "inspect", compose("ps", "--quiet", "ecsmd").strip()))
    kind, *check = container["Config"]["Healthcheck"]["Test"]
    assert kind == "CMD"
    compose("exec", "-T", "ecsmd", *check)


def test_one_cpu_gives_one_worker(compose):
    image = SERVICES["ecsmd"]["image"]
    options = ["--detach", "--rm", "--cpus=1", "--publish=127.0.0.1:50071:50051"]
    options += ["--publish=127.0.0.1:9471:9464"]
    container = run(*DOCKER, "run", *options, image, "--insecure").strip()
    try:
        eventually(lambda: http_get("http://127.0.0.1:9471/healthz"), "the server")
        with ecsm.Client("127.0.0.1:50071") as client:
            assert client.capabilities().workers == 1
    finally:
        run(*DOCKER, "stop", container)


def test_the_image_refuses_to_serve_unprotected(compose):
    with pytest.raises(AssertionError, match="--insecure"):
        run(*DOCKER, "run", "--rm", SERVICES["ecsmd"]["image"])


@pytest.mark.parametrize("scenario", sorted(p.stem for p in ROOT.glob("loadtest/ghz/*.json")))
def test_the_ghz_profile_loads_the_server(compose, scenario, monkeypatch):
    monkeypatch.setenv("GHZ_SCENARIO", scenario)
    services = json.loads(compose("--profile=ghz", "config", "--format=json"))["services"]
    command = [
        re.sub("--duration=.*", "--duration=1s", word) for word in services["ghz"]["command"]
    ]
    report = json.loads(compose("run", "--rm", "-T", "ghz", "--format=json", *command))
    assert report["options"]["call"] == read_scenario(scenario)["call"]
    assert report["statusCodeDistribution"] == {"OK": report["count"]}


def read_scenario(name):
    return json.loads((ROOT / f"loadtest/ghz/{name}.json").read_text())


def test_the_locust_profile_loads_the_server_from_its_page(compose):
    def totals():
        return json.loads(http_get(f"{page}/stats/requests"))["stats"][-1]

    page = "http://127.0.0.1:8089"
    compose("--profile=locust", "up", "--detach", "--no-build")
    eventually(lambda: http_get(page), "locust's page")
    http_get(urllib.request.Request(f"{page}/swarm", b"user_count=4&spawn_rate=4"))
    eventually(lambda: totals()["num_requests"] >= 100, "locust's calls")
    assert totals()["num_failures"] == 0
    compose("stop", "locust")


def test_the_replicas_share_their_keys_and_keep_them(compose):
    def start():
        compose("--profile=replicas", "up", "--detach", "--no-build")
        wait_for_scrapes(4)

    targets = [f"127.0.0.1:{port}" for port in (50061, 50062, 50063)]
    start()
    with ecsm.Client(targets[0]) as client:
        public_key = client.create_key("shared").public_key
    compose("--profile=replicas", "down")
    start()
    for target in targets:
        with ecsm.Client(target) as client:
            assert client.verify(public_key, b"message", client.sign("shared", b"message"))
