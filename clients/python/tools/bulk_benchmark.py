"""Compares `Client.verify_many` with verifying locally in `cryptography`, in one Python process.

Uses the server at $ECSM_TARGET. The contenders take turns, and every signature has its own key
unless --keys says otherwise. Parsing keys is outside the local timing but inside the server's.
"""

import statistics
import time
from collections.abc import Callable
from itertools import cycle, islice

import click
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

import ecsm


@click.command(help=__doc__)
@click.option("--count", default=10_000, show_default=True, help="Signatures in a round.")
@click.option("--keys", default=10_000, show_default=True, help="Different keys among them.")
@click.option("--rounds", default=5, show_default=True)
def main(count: int, keys: int, rounds: int) -> None:
    algorithm = ec.ECDSA(hashes.SHA384())
    signers = [ec.generate_private_key(ec.SECP384R1()) for _ in range(keys)]
    local = [
        (signer.public_key(), b"%d" % i, signer.sign(b"%d" % i, algorithm))
        for i, signer in enumerate(islice(cycle(signers), count))
    ]
    remote = [(ecsm.PublicKey.from_cryptography(key), text, sig) for key, text, sig in local]

    def verify_locally() -> None:
        for key, message, signature in local:
            key.verify(signature, message, algorithm)

    def verify_remotely() -> None:
        if sum(map(bool, client.verify_many(remote))) != count:
            raise click.ClickException("the server rejected a good signature")

    def rate(work: Callable[[], None]) -> float:
        started = time.perf_counter()
        work()
        return count / (time.perf_counter() - started)

    with ecsm.Client() as client:
        offer = client.capabilities()
        click.echo(f"P-384, {keys} keys; {offer.workers} workers, back end {offer.backend}")
        ratios = []
        for _ in range(rounds):
            theirs, ours = rate(verify_locally), rate(verify_remotely)
            ratios.append(ours / theirs)
            click.echo(
                f"cryptography {theirs:6.0f}/s   verify_many {ours:6.0f}/s   {ratios[-1]:.2f}x"
            )
    click.echo(f"median {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main()
