"""The checked-in stubs are those of proto/."""

import subprocess
import sys

from harness.ecsmd import ROOT

PACKAGE = ROOT / "clients/python"


def message_modules(root):
    # These hold the services too, and unlike the *_grpc.py files they do not change with comments.
    return {path.name: path.read_text() for path in root.glob("ecsm/v1/*_pb2.py*")}


def test_stubs_match_the_proto_files(tmp_path):
    subprocess.run([sys.executable, PACKAGE / "tools/generate_stubs.py", tmp_path], check=True)
    fresh = message_modules(tmp_path)
    assert fresh
    assert message_modules(PACKAGE / "src") == fresh, "run clients/python/tools/generate_stubs.py"
