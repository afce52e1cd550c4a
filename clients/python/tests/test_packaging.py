"""The package installs into an empty environment outside the checkout, with no compiler."""

import os
import subprocess
import sys

import pytest
from harness.ecsmd import ROOT
from harness.openssh import need_program


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE, **options
    ).stdout


def from_a_wheel(folder):
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        "-w",
        folder,
        ROOT / "clients/python",
    )
    (wheel,) = folder.glob("ecsm-*-py3-none-any.whl")
    return wheel


def from_git(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    need_program("git")
    return f"git+{ROOT.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_installs_and_signs_and_verifies(server, tmp_path, source):
    requirement, bin = source(tmp_path), tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = (sys.executable, "-m", "pip", "--python", bin / "python")
    run(*pip, "install", "-q", "--no-compile", "--only-binary=:all:", requirement)
    (tmp_path / "text").write_text("text")
    bare = {"cwd": tmp_path, "env": {"PATH": os.fspath(bin), "ECSM_TARGET": server.target}}
    run("ecsm", "keygen", "key", **bare)
    run("ecsm", "sign", "text", "-f", "key", "-o", "sig", **bare)
    assert run("ecsm", "verify", "text", "-f", "key.pub", "-s", "sig", **bare) == "valid\n"
    assert list(tmp_path.glob("venv/lib/*/site-packages/ecsm/py.typed"))
