"""The PKCS#11 module beside SoftHSM2, and nginx's handshakes beside a key in a file."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.pkcs11 import (
    MODULE,
    NGINX,
    SOFTHSM,
    SOFTHSM_PIN,
    SYSTEM_PATH,
    Nginx,
    new_softhsm,
)

from .drivers import Json
from .rounds import Goal, Rounds

THREADS = 16
WORKERS = 2
HANDSHAKES = 500  # One worker takes 512 connections.
CURVES = {"P-256": ("prime256v1", 32), "P-384": ("secp384r1", 48)}


def _run(variables: Mapping[str, str], *command: object) -> str:
    words, env = [str(word) for word in command], {"PATH": SYSTEM_PATH, **variables}
    return subprocess.run(words, env=env, capture_output=True, text=True, check=True).stdout


def _signing(bench: Path, variables: Mapping[str, str], seconds: float, curve: str) -> Goal:
    modules = {"ecsm": MODULE, "SoftHSM2": SOFTHSM}
    oid, digest_bytes = CURVES[curve]
    for module in modules.values():
        flags = ["--keypairgen", f"--key-type=EC:{oid}", f"--label={curve}", f"--pin={SOFTHSM_PIN}"]
        _run(variables, "pkcs11-tool", f"--module={module}", *flags)

    def measure(name: str) -> Json:
        load = (SOFTHSM_PIN, curve, digest_bytes, THREADS, seconds)
        return {"rate": float(_run(variables, bench, modules[name], *load))}

    title = f"PKCS#11, {curve}, {THREADS} threads: rate over SoftHSM2's"
    return Rounds(modules, measure).goal(title, *modules, at_least=5 if curve == "P-384" else None)


def _handshakes(nginx: Nginx) -> Json:
    """Each connection makes one request, and they open faster than nginx can answer."""
    load = [f"-n{HANDSHAKES}", f"-c{HANDSHAKES}", "-r100", "--rate-period=1ms"]
    url = f"https://127.0.0.1:{nginx.port}/"
    start = time.monotonic()
    printed = _run({}, "h2load", "--h1", "--connection-inactivity-timeout=30", *load, url)
    if f"status codes: {HANDSHAKES} 2xx" not in printed:
        raise RuntimeError(f"h2load's calls to nginx failed:\n{printed}")
    return {"rate": HANDSHAKES / (time.monotonic() - start)}


def _nginx(server: Server, folder: Path, variables: Mapping[str, str]) -> Goal:
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["-x509", "-newkey=ec", "-pkeyopt=ec_paramgen_curve:P-256", "-noenc", "-subj=/CN=a"]
    _run({}, "openssl", "req", *request, f"-keyout={key}", f"-out={certificate}")
    ecsm = [sys.executable, "-m", "ecsm", f"--target={server.target}"]
    _run({}, *ecsm, "keys", "import", "www", key)
    keys = {"stored": "engine:pkcs11:pkcs11:token=ecsm;object=www", "in a file": str(key)}
    with ExitStack() as stack:
        hosts: dict[str, Nginx] = {}
        for name, setting in keys.items():
            (folder / name).mkdir()
            hosts[name] = Nginx(folder / name, certificate, setting, variables, WORKERS, as_us=True)
            stack.callback(hosts[name].stop)
        rounds = Rounds(hosts, lambda name: _handshakes(hosts[name]), count=11)
    return rounds.goal("nginx, P-256: full handshakes, a stored key over one in a file", *hosts)


def pkcs11(server: Server, scale: float) -> Iterator[Goal]:
    if not (SOFTHSM.exists() and NGINX):
        print("  skipped: this needs the programs that `make deps-pkcs11` installs")
        return
    with tempfile.TemporaryDirectory() as name:
        folder, url = Path(name), f"unix:{name}/http"
        variables = new_softhsm(folder) | {"ECSM_PKCS11_URL": url}
        with serving(server.binary, f"--http_listen={url}") as own:
            for curve in CURVES:
                yield _signing(server.binary.with_name("pkcs11-bench"), variables, scale, curve)
            yield _nginx(own, folder, variables)
