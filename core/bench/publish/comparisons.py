"""Which contenders are compared, as ratios within one run."""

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


class Comparison(NamedTuple):
    ours: Kind
    against: Kind
    curves: Sequence[str]
    operations: Sequence[str]

    def cells(self, results: Results) -> dict[tuple[str, str], float]:
        """The ratios that were measured, by curve and operation. A model is left out."""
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

TWO_THREAD_COMPARISONS = [
    Comparison(PRODUCER, ONE_THREAD, ["P-384"], ["ecdh"]),
    Comparison(TWO_THREADS, ONE_THREAD, ["P-521"], ["ecdh"]),
    Comparison(TWO_THREADS, ONE_THREAD, ["B-409", "B-571"], ["ecdh"]),
    Comparison(TWO_THREADS, ONE_THREAD, ["K-409", "K-571"], ["ecdh"]),
    Comparison(TWO_THREADS, AWS_LC, ["P-384", "P-521"], ANY_BASE),
]
COMPARISONS = [
    Comparison(ONE_THREAD, OPENSSL, ["P-256"], ALL),
    Comparison(ONE_THREAD, OPENSSL, ["P-384"], ALL),
    Comparison(ONE_THREAD, OPENSSL, BINARY, ["ecdh"]),
    Comparison(ONE_THREAD, OPENSSL, BINARY, ["sign"]),
    Comparison(ONE_THREAD, AWS_LC, ["P-256"], FIXED_BASE),
    Comparison(ONE_THREAD, AWS_LC, ["P-384", "P-521"], FIXED_BASE),
    Comparison(ONE_THREAD, AWS_LC, NIST, ANY_BASE),
    Comparison(ONE_THREAD, FASTEST_PEER, OTHERS, ALL),
    Comparison(CACHED_KEY, AWS_LC, NIST, ["verify"]),
    *TWO_THREAD_COMPARISONS,
    Comparison(TWO_THREADS, ONE_THREAD, ["P-384", "P-521"], ["verify"]),
    Comparison(LANES, ONE_THREAD, ["P-256", "P-384"], ["ecdh", "sign"]),
    Comparison(LANES, ONE_THREAD, BINARY, ["ecdh"]),
    Comparison(LANES, FASTEST_PEER, OTHERS, ALL),
    Comparison(LANES, CRYPTO_MB, NIST, FIXED_BASE),
    Comparison(LANES, CRYPTO_MB, NIST, ANY_BASE),
    Comparison(LANES, CRYPTO_MB, ["X25519"], ["generate_key", "ecdh"]),
]
