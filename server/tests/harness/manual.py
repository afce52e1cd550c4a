"""Runs a page of the manual whose examples use --http_listen."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness.ecsmd import ROOT
from harness.http_api import run_stock

PROGRAMS = r"\b(cast|cosign|curl|jq|vault|jarsigner|p11tool|pkcs11-tool) "


def run_examples(folder, text, api, variables, path=os.environ["PATH"]):
    """In one shell, so that what an example exports holds for those after it."""
    examples = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)
    script = "".join(
        code if language == "sh" else f"{shlex.join([sys.executable, '-c', code])}\n"
        for language, code in examples
    )
    assert script
    for program in set(re.findall(PROGRAMS, script)):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    variables |= {
        "ECSM_TARGET": api.server.target,
        "PATH": f"{Path(sys.executable).parent}:{path}",
        "PYTHONPATH": str(ROOT / "clients/python/src"),
    }
    script = "exec 2>&1\n" + script.replace("127.0.0.1:8200", api.address)
    printed = run_stock(folder, variables, "bash", "-euo", "pipefail", "-c", script)
    for promised in re.findall(r"# prints: (.*)", text):
        assert promised in printed
