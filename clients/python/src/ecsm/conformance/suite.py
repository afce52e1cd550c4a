"""Gathers the cases of one curve."""

from collections.abc import Iterator, Sequence
from random import Random

from ecsm.conformance import curve25519_cases, ecdsa_cases, vectors, weierstrass_keys
from ecsm.conformance.case import Case
from ecsm.curves import Curve, Hash


def constructed_cases(curve: Curve, seed: int, legacy: bool) -> Iterator[Case]:
    """The same seed gives the same cases, whichever other curves are run."""
    random = Random(f"{seed} {curve}")
    if curve.is_weierstrass:
        hashes = [hash for hash in Hash if legacy or hash is not Hash.SHA1]
        yield from weierstrass_keys.generate_key_cases(curve)
        yield from weierstrass_keys.ecdh_cases(curve, random)
        yield from ecdsa_cases.sign_cases(curve, random, hashes)
        yield from ecdsa_cases.verify_cases(curve, random, hashes)
        return
    yield from curve25519_cases.generate_key_cases(curve)
    if curve is Curve.ED25519:
        yield from curve25519_cases.sign_cases(random)
        yield from curve25519_cases.verify_cases(random)
    else:
        yield from curve25519_cases.ecdh_cases(random)


def usable(published: Sequence[vectors.Vector], curve: Curve, legacy: bool) -> list[vectors.Vector]:
    return [v for v in published if v.curve is curve and (legacy or v.hash is not Hash.SHA1)]


def published_cases(published: Sequence[vectors.Vector]) -> Iterator[Case]:
    for vector in published:
        yield from vectors.cases_of(vector)
