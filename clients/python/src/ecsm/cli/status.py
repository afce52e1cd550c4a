"""The command status."""

import click

from ecsm.cli.options import common_options, connect
from ecsm.cli.output import printable, show, table


@click.command()
@click.option("--strategies", is_flag=True, help="List what can be pinned for each operation.")
@common_options
def status(strategies: bool) -> None:
    """Check that the server answers, and show what it offers."""
    client = connect()
    offer, target = client.capabilities(), client.connection.target
    fields = {
        "target": target,
        "backend": offer.backend,
        "workers": offer.workers,
        "curves": {str(curve): operations for curve, operations in offer.curves.items()},
    }
    title = printable(f"{target} is serving: {offer.workers} workers, back end {offer.backend}")
    if strategies:
        details = table(
            (curve, operation, " ".join(names))
            for curve, operations in offer.curves.items()
            for operation, names in operations.items()
        )
    else:
        details = f"Curves: {' '.join(map(str, offer.curves))}"
    show(fields, f"{title}\n{details}")
