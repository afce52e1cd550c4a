"""The speeds that the core aims for, as ratios within one run."""

from collections.abc import Sequence
from typing import NamedTuple

from .results import (
    AWS_LC,
    CACHED_KEY,
    CRYPTO_MB,
    FASTEST_PEER,
    LANES,
    ONE_THREAD,
    OPENSSL,
    OPERATIONS,
    TWO_THREADS,
    Kind,
    Results,
    narrowed,
)


class Target(NamedTuple):
    ours: Kind
    against: Kind
    curves: Sequence[str]
    operations: Sequence[str]
    ratio: float

    def cells(self, results: Results) -> dict[tuple[str, str], float]:
        """The ratios that were measured, by curve and operation. A model meets no target."""
        measured = narrowed(self.ours, self.ours.name, modelled=False)
        return {
            (curve, operation): ratio
            for curve in self.curves
            for operation in self.operations
            if (ratio := results.ratio(measured, self.against, curve, operation)) is not None
        }


ALL = list(OPERATIONS)
FIXED_BASE = ["generate_key", "sign"]
ANY_BASE = ["ecdh", "verify"]
NIST = ["P-256", "P-384", "P-521"]
BINARY = [f"{family}-{bits}" for family in "BK" for bits in (233, 283, 409, 571)]
OTHERS = ["secp256k1", "Ed25519", "X25519"]
PRODUCER = narrowed(TWO_THREADS, "producer/addition", strategy="producer_addition")

TWO_THREAD_TARGETS = [
    Target(PRODUCER, ONE_THREAD, ["P-384"], ["ecdh"], 1.25),
    Target(TWO_THREADS, ONE_THREAD, ["P-521"], ["ecdh"], 1.3),
    Target(TWO_THREADS, ONE_THREAD, ["B-409", "B-571"], ["ecdh"], 1.5),
    Target(TWO_THREADS, ONE_THREAD, ["K-409", "K-571"], ["ecdh"], 1.4),
    Target(TWO_THREADS, AWS_LC, ["P-384", "P-521"], ANY_BASE, 1.25),
]
TARGETS = [
    Target(ONE_THREAD, OPENSSL, ["P-256"], ALL, 0.8),
    Target(ONE_THREAD, OPENSSL, ["P-384"], ALL, 3),
    Target(ONE_THREAD, OPENSSL, BINARY, ["ecdh"], 4),
    Target(ONE_THREAD, OPENSSL, BINARY, ["sign"], 8),
    Target(ONE_THREAD, AWS_LC, ["P-256"], FIXED_BASE, 1),
    Target(ONE_THREAD, AWS_LC, ["P-384", "P-521"], FIXED_BASE, 1.5),
    Target(ONE_THREAD, AWS_LC, NIST, ANY_BASE, 0.95),
    Target(ONE_THREAD, FASTEST_PEER, OTHERS, ALL, 0.9),
    Target(CACHED_KEY, AWS_LC, NIST, ["verify"], 2.5),
    *TWO_THREAD_TARGETS,
    Target(LANES, ONE_THREAD, ["P-256", "P-384"], ["ecdh", "sign"], 2.5),
    Target(LANES, ONE_THREAD, BINARY, ["ecdh"], 2),
    Target(LANES, FASTEST_PEER, OTHERS, ALL, 2),
    Target(LANES, CRYPTO_MB, NIST, FIXED_BASE, 1.3),
    Target(LANES, CRYPTO_MB, NIST, ANY_BASE, 1),
    Target(LANES, CRYPTO_MB, ["X25519"], ["generate_key", "ecdh"], 1),
]
