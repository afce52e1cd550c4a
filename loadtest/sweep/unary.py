"""Ordinary calls of one operation each: what they cost, beside Vault and beside another build."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1.key_service_pb2 import CreateKeyRequest
from ecsm.v1.key_service_pb2_grpc import KeyServiceStub
from ecsm.v1.types_pb2 import HASH_SHA256
from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.vault import VAULT, serving_vault

from .h2load import GrpcLoad, Load
from .rounds import Goal, Rounds
from .transit import BATCH_SIZE, MESSAGE, transit_load, verify_signature


def _enum(curve: str) -> str:
    return f"CURVE_{curve.replace('-', '').upper()}"


def signing_loads(server: Server, curve: str = "P-256") -> dict[str, Load]:
    keys = KeyServiceStub(server.channel)  # type: ignore[no-untyped-call]
    create = CreateKeyRequest(name="load/unary", curve=_enum(curve), purpose="KEY_PURPOSE_SIGN")
    pem = keys.CreateKey(create).key.public_key_pem
    sign = api.SignRequest(stored_key={"name": create.name}, message=MESSAGE)
    if curve != "Ed25519":
        sign.hash = HASH_SHA256  # Vault's default on every curve.
    batch = api.BatchRequest(operations=[api.Operation(sign=sign)] * BATCH_SIZE)

    def check_one(answer: bytes) -> None:
        verify_signature(pem, api.SignResponse.FromString(answer).signature)

    def check_batch(answer: bytes) -> None:
        verify_signature(pem, api.BatchResponse.FromString(answer).results[-1].sign.signature)

    return {
        "unary": GrpcLoad(server, "Sign", sign, check_one, 4, 16),
        "one caller": GrpcLoad(server, "Sign", sign, check_one, 1, 1),
        "Batch": GrpcLoad(server, "Batch", batch, check_batch, 4, 2, BATCH_SIZE),
    }


def unary(server: Server, scale: float, beside: Path | None = None) -> Iterator[Goal]:
    with ExitStack() as stack:
        loads = signing_loads(server)
        loads["empty"] = GrpcLoad(server, "Batch", api.BatchRequest(), lambda _: None, 4, 16, 0)
        if beside:
            others = signing_loads(stack.enter_context(serving(beside)))
            loads |= {f"other {name}": load for name, load in others.items()}
        if VAULT:
            vault = stack.enter_context(serving_vault())
            loads["Vault"] = transit_load(vault, vault.address, vault.token, "ecdsa-p256")
        rounds = Rounds(loads, lambda name: loads[name].run(0.6 * scale), count=7)

    name = "Unary P-256 signatures, 4 connections of 16 calls"
    in_lanes = median(rounds.figures("unary", "lanes_percent"))
    yield Goal(f"{name}: share in lanes", in_lanes, "%", at_least=80)
    title = f"{name}: server CPU over an empty call's"
    yield rounds.goal(title, "unary", "empty", figure="cpu_micros", at_most=1.5)
    title = f"{name}: server CPU over that in batches of {BATCH_SIZE}"
    yield rounds.goal(title, "unary", "Batch", figure="cpu_micros")
    if VAULT:
        title = f"{name}: Vault transit's CPU over ours"
        yield rounds.goal(title, "Vault", "unary", figure="cpu_micros", at_least=7)
    else:
        print("  skipped: the comparison with Vault, which `make deps-vault` installs")
    if not beside:
        print("  skipped: the comparison with another build, which --beside names")
        return
    yield rounds.goal(f"{name}: rate over the other build's", "unary", "other unary", at_least=1.5)
    title = f"Batches of {BATCH_SIZE}: rate over the other build's"
    yield rounds.goal(title, "Batch", "other Batch", at_least=1)
    title = "One caller: median over the other build's"
    yield rounds.goal(title, "one caller", "other one caller", figure="median_micros", at_most=1)


def _lone_ecdh(server: Server, curve: str, mode: str) -> Load:
    generate = api.GenerateKeyRequest(curve=_enum(curve))
    own, peer = server.crypto.GenerateKey(generate), server.crypto.GenerateKey(generate)
    mirror = api.EcdhRequest(private_key=peer.private_key, peer_public_key=own.public_key)
    secret = server.crypto.Ecdh(mirror).shared_secret
    request = api.EcdhRequest(
        private_key=own.private_key,
        peer_public_key=peer.public_key,
        schedule={"mode": f"MODE_{mode.upper()}"},
    )

    def check(answer: bytes) -> None:
        if api.EcdhResponse.FromString(answer).shared_secret != secret:
            raise RuntimeError(f"the two sides of a {curve} ECDH disagree")

    return GrpcLoad(server, "Ecdh", request, check, 1, 1)


def _gain(server: Server, seconds: float, curve: str, setting: str, at_least: float | None) -> Goal:
    loads = {mode: _lone_ecdh(server, curve, mode) for mode in ("throughput", "latency")}
    rounds = Rounds(loads, lambda mode: loads[mode].run(seconds), count=7)
    title = f"One caller, {curve} ECDH, {setting}: median, throughput mode over latency mode"
    return rounds.goal(title, *loads, figure="median_micros", at_least=at_least)


def dedicated(server: Server, scale: float) -> Iterator[Goal]:
    for curve, at_least in (("P-521", 1.15), ("B-571", 1.35)):
        yield _gain(server, 0.3 * scale, curve, "default flags", None)
        with serving(server.binary, "--dedicated_cores") as polling:
            yield _gain(polling, 0.3 * scale, curve, "--dedicated_cores", at_least)
