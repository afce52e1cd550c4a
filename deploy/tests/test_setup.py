"""What `make` says on a system whose packages are too old, before it installs any."""

import os
import shutil
import subprocess

import pytest

from harness.ecsmd import ROOT


@pytest.mark.parametrize(
    ("system", "version", "installs"),
    [
        ("ubuntu", "22.04", False),
        ("debian", "11", False),
        ("ubuntu", "24.04", True),
        ("debian", "12", True),
        ("debian", "", True),
    ],
)
def test_an_old_system_is_refused_before_anything_is_installed(tmp_path, system, version, installs):
    if not shutil.which("dpkg"):
        pytest.skip("this is no Debian or Ubuntu")
    # Stand-ins, so that the machine's own packages are neither asked for nor changed.
    for program, script in {
        "dpkg-query": "exit 1",
        "apt-get": f"touch {tmp_path}/installed",
        "sudo": 'exec "$@"',
    }.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    release = tmp_path / "os-release"
    release.write_text(f'ID={system}\nVERSION_ID="{version}"\n')
    done = subprocess.run(
        [ROOT / "scripts/setup.sh", "apt", "build"],
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "ECSM_OS_RELEASE": release},
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == (tmp_path / "installed").exists() == installs
    assert installs or "micromamba" in done.stderr
