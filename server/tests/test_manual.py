"""Runs the manual's examples as a reader would: each page in order, against a new server.

A comment `# prints: TEXT` in an example is checked against its output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import ecsm
from ecsm.cli import root
from ecsm.v1 import crypto_service_pb2, key_service_pb2
from harness.ecsmd import ECSMD, ROOT
from harness.openssh import need_program

PAGES = ["README.md", "docs/how-to.md", "docs/python.md", "docs/api.md", "docs/conformance.md"]
PAGES += ["docs/keys.md", "docs/security.md", "docs/certificates.md", "docs/ssh.md"]
PAGES += ["docs/workload-identity.md"]
PAGES += ["docs/rotation.md", "docs/inventory.md"]
NEEDED = {"docs/ssh.md": ["ssh-keygen", "git"]}
# `make test` has done these already, and test_packaging.py covers pip.
SET_UP = re.compile(r"^(make|pip) .*", re.M)
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def read(page):
    return (ROOT / page).read_text()


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_work(start_server, tmp_path, page):
    for program in NEEDED.get(page, []):
        need_program(program)
    server = start_server(data_dir=tmp_path / "ecsm")
    shutil.copy(ROOT / "README.md", tmp_path)
    (tmp_path / "clients").symlink_to(ROOT / "clients")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ECSM_")} | {
        "ECSM_TARGET": server.target,
        "PATH": f"{Path(sys.executable).parent}:{ECSMD.parent}:{os.environ['PATH']}",
        "XDG_DATA_HOME": str(tmp_path),
        "no_proxy": "127.0.0.1",
    }
    examples = re.findall(r"^```(sh|python)\n(.*?)^```", read(page), re.M | re.S)
    assert examples
    missing = set()
    for language, code in examples:
        needed = re.findall(r"^(go|grpcurl) ", code, re.M)
        if absent := {program for program in needed if not shutil.which(program)}:
            missing |= absent
            continue
        code = SET_UP.sub("", code).replace("127.0.0.1:50051", server.target)
        done = subprocess.run(
            [*INTERPRETERS[language], code.replace("127.0.0.1:9464", server.metrics_address)],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}"
        for promised in re.findall(r"# prints: (.*)", code):
            assert promised in done.stdout, f"{code}\n{done.stdout}"
    if missing:
        pytest.skip(f"the other examples work, but {'/'.join(sorted(missing))} is not installed")


def test_the_readme_links_every_page():
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert pages == set(re.findall(r"\((docs/[\w-]+\.md)\)", read("README.md")))


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


def in_first_cells(page, pattern):
    return set(re.findall(pattern, " ".join(re.findall(r"^\| (.*?) \|", read(page), re.M))))


def test_the_reference_lists_the_flags_of_the_binary_and_no_others():
    usage = subprocess.run([ECSMD, "--help"], capture_output=True, text=True).stdout
    assert ".cc" not in usage
    flags = set(re.findall(r"^ {4}--(\w+) \(", usage, re.M))
    assert flags == in_first_cells("docs/server.md", r"`--(\w+)`") - {"version"}


def test_the_reference_lists_the_metrics_of_the_binary_and_no_others(start_server):
    server = start_server("--max_queue_operations=64")
    with ecsm.Client(server.target) as client:
        client.create_key("used")
        client.sign("used", b"message")
    # Some families appear only once they have something to count.
    many = [{"generate_key": {"curve": "CURVE_P256"}}] * 64
    server.crypto.Batch(crypto_service_pb2.BatchRequest(operations=many))
    served = set(re.findall(r"^# TYPE (\w+)", server.metrics(), re.M))
    listed = in_first_cells("docs/server.md", r"`((?:ecsm|process)_\w+)`")
    assert served <= listed
    binary = ECSMD.read_bytes()
    assert [name for name in listed - served if name.encode() not in binary] == []


def test_the_references_name_every_command_method_and_call():
    def commands(group, prefix=""):
        for name, command in group.commands.items():
            if isinstance(command, click.Group):
                yield from commands(command, f"{name} ")
            else:
                yield prefix + name

    services = (
        *crypto_service_pb2.DESCRIPTOR.services_by_name.values(),
        *key_service_pb2.DESCRIPTOR.services_by_name.values(),
    )
    for page, names in {
        "docs/cli.md": commands(root),
        "docs/python.md": (name for name in vars(ecsm.Client) if name[0] != "_"),
        "docs/api.md": (method.name for service in services for method in service.methods),
    }.items():
        assert not [name for name in names if not re.search(rf"[`.]{name}\b", read(page))]
