"""Runs the tests of clients/go, and docs/go.md from a module of its own."""

import re
import sys

import pytest
from toolchains import environment, needs, run

from harness.ecsmd import ECSMD, ROOT

# What the page's fragments take for granted.
PRELUDE = """package main

import (
	"context"; "crypto/ecdh"; "crypto/tls"; "fmt"; "log"; "net/http"; "os"; "time"
	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"; "google.golang.org/grpc/credentials/insecure"
	"ecsm"; "ecsm/batch"; "ecsm/ecsmjwt"; ecsmv1 "ecsm/gen/ecsm/v1"; "ecsm/signer"
)

func check(err error) { if err != nil { log.Fatal(err) } }

func main() {
	ctx := context.Background()
	client, err := ecsm.Dial()
	check(err)
"""
# The certificate is issued for version 1, and version 2 is the primary.
CERTIFY = """
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example.org \
  -keyout web.key -out web.crt
"$0" -m ecsm keys import web web.key
"$0" -m ecsm keys rotate web --promote
"""


@pytest.fixture(autouse=True)
def _go():
    needs("go")


def test_the_go_tests_pass():
    racing = run("go", "env", "CGO_ENABLED").strip() == "1"  # It needs a C compiler.
    # Most of their time is spent waiting, so more run at once than there are CPUs.
    options = ["-count=1", "-vet=off", "-v", "-parallel=6", *["-race"] * racing]
    variables = environment() | {"ECSMD": str(ECSMD)}
    output = run("go", "test", *options, "./...", cwd=ROOT / "clients/go", env=variables)
    assert "--- PASS" in output and "--- SKIP" not in output, output
    if not racing:
        pytest.skip("they pass, but without cgo there is no race detector")


def test_another_module_uses_it_as_the_manual_says(start_server, tmp_path):
    (tmp_path / "ecsm").symlink_to(ROOT)
    (module := tmp_path / "service").mkdir()
    variables = environment(TARGET=start_server().target)
    page = (ROOT / "docs/go.md").read_text()
    set_up, first_run = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    program, *fragments = re.findall(r"^```go\n(.*?)^```", page, re.M | re.S)

    def shell(code):
        return run("bash", "-euc", code, sys.executable, cwd=module, env=variables)

    (module / "main.go").write_text(program)
    output = shell(set_up + first_run)
    (module / "main.go").write_text(PRELUDE + "".join(f"{{\n{f}}}\n" for f in fragments) + "}\n")
    output += shell(CERTIFY + "go mod tidy && go run .")
    promises = re.findall(r"(?:#|//) prints: (.*)", page)
    assert len(promises) > len(fragments)
    assert not [promised for promised in promises if promised not in output], output

    shell("go mod vendor")
    (tmp_path / "ecsm").unlink()
    assert "ecsm/batch" in shell("go list -deps .")
