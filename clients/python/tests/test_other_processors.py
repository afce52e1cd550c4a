"""The shipped binary on emulated processors that lack this one's instructions."""

import platform
import shutil

import pytest
from test_conformance import SEED, assert_all_right

from ecsm import Client, Curve
from ecsm.conformance import suite
from ecsm.conformance.runner import run_cases

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs qemu-user on x86-64; `make verify CHECKS=x86` installs it",
)


@pytest.mark.parametrize(
    ("processor", "backend"),
    [
        ("qemu64", "portable"),  # No SSE4, AVX or PCLMULQDQ
        ("Haswell", "portable"),  # AVX2, but no ADX
        ("Broadwell", "avx2"),  # AVX2 and ADX, but no VPCLMULQDQ or AVX-512
    ],
)
def test_the_server_runs_what_the_processor_has(start_server, processor, backend):
    # Before it serves, it has checked known answers on every curve.
    # Without LD_BIND_NOW it would start itself again, outside the emulator.
    emulator = ["qemu-x86_64", "-cpu", processor, "-E", "LD_BIND_NOW=1"]
    server = start_server("--allow_legacy", prefix=emulator)
    with Client(server.target, timeout=300) as client:
        capabilities = client.capabilities()
        assert capabilities.backend == backend
        for curve in (Curve.P192, Curve.B163, Curve.ED25519):
            cases = suite.constructed_cases(curve, SEED, True)
            assert_all_right(list(run_cases(client, curve, capabilities.curves[curve], cases)))
    assert server.stop() == 0
