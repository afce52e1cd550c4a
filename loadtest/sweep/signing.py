"""The manual's headline: signatures for each CPU second and one caller's wait, beside the peers."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.vault import VAULT, serving_vault

from .drivers import Json
from .h2load import Load
from .libraries import library_plugin, library_rate
from .rounds import Goal, Rounds
from .transit import BATCH_SIZE, transit_load
from .unary import signing_loads

VAULT_TYPES = {"P-256": "ecdsa-p256", "P-384": "ecdsa-p384", "Ed25519": "ed25519"}
LONE = "one caller"


@dataclass(frozen=True)
class Rates:
    """Signatures for each CPU second, by curve and then by contender."""

    curves: dict[str, dict[str, float]]


def _per_cpu_second(load: Load, seconds: float) -> Json:
    report = load.run(seconds)
    return report | {"rate": 1e6 / report["cpu_micros"]}


def _servers(stack: ExitStack, server: Server) -> dict[str, Server]:
    """One on the best back end, and where that is IFMA, one held to AVX2."""
    best = re.findall(r'backend="(\w+)"', server.metrics())[0]
    return {
        backend: stack.enter_context(serving(server.binary, f"--backend={backend}"))
        for backend in ([best, "avx2"] if best == "ifma" else [best])
    }


def _measure(server: Server, seconds: float, curve: str) -> Rounds:
    with ExitStack() as stack:
        loads = {
            f"ecsm {backend}, {shape}": load
            for backend, own in _servers(stack, server).items()
            for shape, load in signing_loads(own, curve).items()
        }
        if VAULT:
            vault = stack.enter_context(serving_vault())
            load = partial(transit_load, vault, vault.address, vault.token, VAULT_TYPES[curve])
            loads |= {"Vault, unary": load(), "Vault, Batch": load(BATCH_SIZE)}
            loads[f"Vault, {LONE}"] = replace(loads["Vault, unary"], connections=1)
        runs: dict[str, Callable[[], Json]] = {
            name: partial(_per_cpu_second, load, seconds) for name, load in loads.items()
        }
        for library in ("AWS-LC", "crypto_mb"):
            if library_plugin(server, library):
                runs[f"{library}, bare"] = partial(library_rate, server, library, curve, "sign")
        return Rounds(runs, lambda name: runs[name]())


def signing(server: Server, scale: float) -> Iterator[Goal | Rates]:
    if not VAULT:
        print("  skipped: Vault, which `make deps-vault` installs")
    if not library_plugin(server, "AWS-LC"):
        print("  skipped: the bare libraries, which `make bench` builds")
    rates = Rates({})
    for curve in VAULT_TYPES:
        rounds = _measure(server, 0.3 * scale, curve)
        rates.curves[curve] = {}
        for name in rounds.reports:
            if name.endswith(LONE):
                wait = median(rounds.figures(name, "median_micros"))
                yield Goal(f"{curve}, {name}: median", wait, " µs")
            else:
                rate = rates.curves[curve][name] = median(rounds.figures(name, "rate"))
                yield Goal(f"{curve}, {name}: signatures for each CPU second", rate, "")
    yield rates
