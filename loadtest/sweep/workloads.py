"""What an issuer's token costs, beside a static one."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from server.tests.harness.ecsmd import Server, serving
from server.tests.harness.issuer import SUBJECT, Issuer, write_workload_policy
from server.tests.harness.policy import EVERYTHING, hash_of, token_of

from .drivers import Json
from .goals import SATURATING
from .rounds import Goal, Rounds, server_rate
from .stored_keys import create_keys

TOKEN_BYTES = 1024  # About that of a Kubernetes service account.


def _against_a_static_token(
    server: Server, folder: Path, seconds: float, rpc: str, load: Json
) -> Goal:
    def measure(name: str) -> Json:
        signing = {"stored_key": "load/key", "token_file": folder / name}
        return server_rate(server, seconds, load | signing)

    title = f"{rpc}, P-256 sign: rate per CPU second, an issuer's token over a static one"
    names = ("issued", "static")
    return Rounds(names, measure, count=21).goal(title, *names, at_least=0.95)


def issued_token(server: Server, scale: float) -> Iterator[Goal]:
    with tempfile.TemporaryDirectory() as name:
        folder, issuer = Path(name), Issuer("RS256")
        (folder / "issued").write_text(issuer.token(size=TOKEN_BYTES, life=86400))
        (folder / "static").write_text(token_of("app"))
        rule = {"issuer": "cluster", "subject": SUBJECT}
        policy = write_workload_policy(
            folder / "policy",
            {"cluster": issuer.in_file(folder / "jwks")},
            {"app": {**EVERYTHING, "tokens": hash_of("app"), "workloads": rule}},
        )
        with serving(server.binary, policy) as guarded:
            create_keys(guarded, ["load/key"], token_of("app"))
            for rpc, load in {"Unary": {"rpc": "unary", "concurrency": 16}, **SATURATING}.items():
                yield _against_a_static_token(guarded, folder, 0.3 * scale, rpc, load)
