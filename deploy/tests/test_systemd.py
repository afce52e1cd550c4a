"""The systemd unit, and the file of flags that it relies on."""

import re
import shutil
import subprocess

import pytest

from harness.ecsmd import ECSMD, ROOT

UNIT = (ROOT / "deploy/systemd/ecsmd.service").read_text()


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    unit = tmp_path / "ecsmd.service"
    unit.write_text(UNIT.replace("/usr/local/bin/ecsmd", str(ECSMD)))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "ecsmd.service" not in verified.stderr, verified.stderr
    subprocess.run(
        ["systemd-analyze", "security", "--offline=1", "--threshold=25", unit], check=True
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_units_command_takes_flags_from_its_file(start_server, tmp_path, line_end):
    lines = ["# Tuning", "", "--workers=3", "  --max_streams=5", ""]
    (tmp_path / "flags").write_bytes(line_end.join(lines).encode())
    words = re.search(r"^ExecStart=\S+ (.*)", UNIT, re.M)[1]
    words = re.sub(r"/(etc|var/lib)/ecsm", str(tmp_path), words)
    assert start_server(*words.split()).metric("ecsm_workers") == 3
    assert (tmp_path / "keys.db").exists()


def test_flags_can_come_from_the_environment(start_server):
    server = start_server("--tryfromenv=workers,backend", env={"FLAGS_workers": "3"})
    assert server.metric("ecsm_workers") == 3


def test_help_names_the_flags_and_no_source_file():
    text = subprocess.run([ECSMD, "--help"], capture_output=True, text=True).stdout
    assert all(flag in text for flag in ("--listen", "--data_dir", "--flagfile"))
    assert not re.search(r"\.(cc|h)\b", text)
