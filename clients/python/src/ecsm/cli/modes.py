"""The command compare-modes."""

import textwrap
from typing import Any

import click

from ecsm.cli.options import CURVE, common_options, connect, setting
from ecsm.cli.output import printable, show, table
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError
from ecsm.modes import advice, measure
from ecsm.modes.workload import DEFAULT_CURVE, OPERATIONS, Wire, Workload


def _figures(tally: measure.Tally) -> dict[str, Any]:
    return {
        "median_micros": round(tally.median_micros),
        "p99_micros": round(measure.percentile(tally.call_micros, 99)),
        "compute_micros": tally.compute_micros and round(tally.compute_micros, 1),
        "per_second": round(tally.rate),
        "operations": tally.operations,
        "strategies": tally.strategies,
    }


def _section(title: str, tallies: dict[str, measure.Tally]) -> dict[str, Any]:
    """Prints a table as soon as it is measured, and returns its figures."""
    figures = {mode: _figures(tally) for mode, tally in tallies.items()}
    rows = [["mode", "median µs", "99% µs", "compute µs", "per second", "strategies"]]
    for mode, row in figures.items():
        *numbers, _, shares = row.values()
        cells = ("hidden" if number is None else f"{number:,}" for number in numbers)
        mix = ", ".join(f"{name} {part:.0%}" for name, part in shares.items() if part >= 0.01)
        rows.append([mode, *map(str.rjust, cells, map(len, rows[0][1:])), mix])
    _say(f"\n{title}\n{table(rows)}")
    return figures


def _say(text: str) -> None:
    if not setting("json"):
        click.echo(text)


@click.command("compare-modes")
@click.option("-c", "--curve", type=CURVE, help=f"By default {DEFAULT_CURVE}.")
@click.option(
    "--operation",
    type=click.Choice(OPERATIONS, case_sensitive=False),
    help="By default ecdh, or sign on Ed25519.",
)
@click.option("-k", "--key", metavar="NAME", help="Use this stored key, not throwaway ones.")
@click.option(
    "--seconds", type=click.FloatRange(1, 3600), default=20, show_default=True, help="In all."
)
@common_options
def compare_modes(
    curve: Curve | None, operation: str | None, key: str | None, seconds: float
) -> None:
    """Time the scheduler's modes, and say which to pick. This saturates the server."""
    if key is not None and (curve or operation):
        raise InvalidArgumentError("a stored key has its own curve and operation; leave those out")
    client = connect()
    offer, wire = client.capabilities(), Wire(client.connection, client.timeout)
    with wire.channel:
        if key is None:
            workload = Workload.with_new_keys(wire, curve or DEFAULT_CURVE, operation)
        else:
            workload = Workload.with_stored_key(wire, key)
        server = f"{client.connection.target}: {offer.workers} workers, back end {offer.backend}"
        _say(printable(f"{workload} on {server}. This takes about {seconds:g} seconds."))
        measure.one_caller(wire, workload, seconds / 20)  # The server times a curve at first use.
        alone = measure.one_caller(wire, workload, seconds * 5 / 20)
        one_caller = _section("One caller, one call at a time", alone)
        run = measure.saturate(wire, workload, offer.workers, seconds * 14 / 20)

    load = f"{run.pressure.calls} calls in flight, each a batch of {run.pressure.batch}"
    saturation = _section(f"Saturation, with {load}", run.tallies)
    saturated, limit = advice.bottleneck(run, offer.workers)
    limit = f"{limit} {advice.unsteadiness(run)}".strip()
    pick, reason = advice.choice(alone, run.tallies)
    fields = {
        "curve": str(workload.curve),
        "operation": workload.operation,
        "one_caller": one_caller,
        "saturation": saturation,
        "saturated": saturated,
        "limit": limit,
        "pick": pick,
        "advice": reason,
    }
    show(fields, "".join(f"\n{textwrap.fill(printable(text), 100)}\n" for text in (limit, reason)))
