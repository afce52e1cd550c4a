"""Regenerates src/ecsm/v1 from proto/. Needs the package's `test` extra.

The stubs are checked in, so that installing the package needs no protoc.
"""

import sys
from pathlib import Path

import grpc_tools
from grpc_tools import protoc

PACKAGE = Path(__file__).resolve().parents[1]
PROTO = PACKAGE.parents[1] / "proto"


def generate(out: Path) -> None:
    """Writes the modules of every .proto file under `out`."""
    includes = [f"-I{PROTO}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
    for source in sorted(PROTO.glob("ecsm/v1/*.proto")):
        outputs = ["python", "pyi"] + ["grpc_python"] * source.stem.endswith("_service")
        flags = [f"--{output}_out={out}" for output in outputs]
        if protoc.main(["protoc", *includes, *flags, str(source)]) != 0:
            sys.exit(f"protoc refused {source}")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE / "src")
