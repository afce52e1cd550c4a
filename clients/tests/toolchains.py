"""Runs the other languages' programs for a test."""

import os
import shutil
import subprocess

import pytest


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def environment(**variables):
    """Ours, with these ECSM_* variables and no others."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ECSM_")}
    return inherited | {f"ECSM_{name}": str(value) for name, value in variables.items()}


def run(*command, cwd=None, env=None, succeeds=True):
    """Returns all that the command printed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=env or environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout
