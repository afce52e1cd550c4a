"""Measures what automatic batching gives to callers that sign one message at a time.

Uses the server at $ECSM_TARGET, where it makes and removes a P-256 key. Each contender has its
own process, and they take turns. With --beside, the package in that folder, such as the src folder
of an older release, is a contender too.
"""

import asyncio
import multiprocessing
import secrets
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

import click

_MESSAGE = bytes(200)
_Sample = tuple[list[float], bytes]  # A caller's delays, and its last signature.


def _prefer(folder: str | None) -> None:
    if folder:
        sys.path.insert(0, folder)


@cache
def _signers(options: tuple[tuple[str, Any], ...]) -> tuple[Any, Any, asyncio.AbstractEventLoop]:
    import ecsm  # Only now, after `_prefer`.

    async def made_in_the_loop() -> ecsm.AsyncClient:
        return ecsm.AsyncClient(**dict(options))

    loop = asyncio.new_event_loop()
    return ecsm.Client(**dict(options)), loop.run_until_complete(made_in_the_loop()), loop


def _turn(
    options: tuple[tuple[str, Any], ...], key: str, tasks: bool, callers: int, seconds: float
) -> tuple[float, float]:
    """Returns the signatures a second, and the median delay."""
    client, async_client, loop = _signers(options)
    clock: Callable[[], float] = time.perf_counter
    began = clock()

    def thread(_: int) -> _Sample:
        delays, signature = list[float](), b""
        while (started := clock()) < began + seconds or not delays:
            signature = client.sign(key, _MESSAGE)
            delays.append(clock() - started)
        return delays, signature

    async def task() -> _Sample:
        delays, signature = list[float](), b""
        while (started := clock()) < began + seconds or not delays:
            signature = await async_client.sign(key, _MESSAGE)
            delays.append(clock() - started)
        return delays, signature

    async def all_tasks() -> list[_Sample]:
        return await asyncio.gather(*(task() for _ in range(callers)))

    if tasks:
        samples = loop.run_until_complete(all_tasks())
    else:
        with ThreadPoolExecutor(callers) as pool:
            samples = list(pool.map(thread, range(callers)))
    elapsed = clock() - began
    if not all(client.verify_many((key, _MESSAGE, signature) for _, signature in samples)):
        raise click.ClickException("a signature is not valid")
    delays = [delay for own, _ in samples for delay in own]
    return len(delays) / elapsed, statistics.median(delays)


@click.command(help=__doc__)
@click.option("--beside", metavar="FOLDER", help="Holds another version of the package.")
@click.option("--callers", default=[1, 200], multiple=True, show_default=True, type=int)
@click.option("--rounds", default=9, show_default=True)
@click.option("--seconds", default=0.25, show_default=True, help="Of each turn.")
def main(beside: str | None, callers: tuple[int, ...], rounds: int, seconds: float) -> None:
    import ecsm

    contenders = {"batching": (None, ()), "batching=False": (None, (("batching", False),))}
    chosen = {**contenders, **({"beside": (beside, ())} if beside else {})}
    key, spawn = f"benchmark/{secrets.token_hex(8)}", multiprocessing.get_context("spawn")
    with ecsm.Client() as client, ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn, _prefer, (folder,)))
            for name, (folder, _) in chosen.items()
        }
        client.create_key(key)
        try:
            for tasks, count in ((tasks, count) for tasks in (True, False) for count in callers):
                turns: dict[str, list[tuple[float, float]]] = {name: [] for name in chosen}
                for _ in range(1 + rounds):  # The first warms up.
                    for name, (_folder, options) in chosen.items():
                        turn = pools[name].submit(_turn, options, key, tasks, count, seconds)
                        turns[name].append(turn.result())
                click.echo(
                    f"{count} {'tasks on an AsyncClient' if tasks else 'threads on a Client'}"
                )
                for name, own in turns.items():
                    pairs = list(zip(turns["batching"], own, strict=True))[1:]
                    rate, delay = (statistics.median(b[i] for _, b in pairs) for i in (0, 1))
                    gain, wait = (statistics.median(a[i] / b[i] for a, b in pairs) for i in (0, 1))
                    ratios = f"   batching has {gain:.2f} of this rate, {wait:.2f} of this delay"
                    line = f"  {name:15}{rate:7.0f}/s, median {delay * 1e6:6.0f} us"
                    click.echo(line + ratios * (name != "batching"))
        finally:
            client.disable_key(key)
            client.delete_key(key)
            with suppress(ecsm.EcsmError):
                client.purge_key(key)


if __name__ == "__main__":
    main()
