"""The command conformance."""

import secrets
import signal
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import click

from ecsm.cli import files
from ecsm.cli.options import CURVE, EXIT_INVALID, PATH, common_options, connect
from ecsm.cli.output import show, table
from ecsm.conformance import report, suite, vectors
from ecsm.conformance.runner import Cell, run_cases
from ecsm.conformance.stored_keys import run_stored_keys
from ecsm.curves import Curve
from ecsm.errors import InvalidArgumentError, PermissionDeniedError


@click.command()
@click.option(
    "--vectors", "folder", type=PATH, metavar="DIR", help="Also run the NIST and RFC files in DIR."
)
@click.option(
    "-c", "--curve", "curves", type=CURVE, multiple=True, help="Only this curve; may be repeated."
)
@click.option("--seed", type=int, help="Repeat the cases of an earlier run.")
@click.option("--junit", type=PATH, help="Write JUnit XML to this file.")
@click.option(
    "--stored-keys/--no-stored-keys",
    default=True,
    help="Import, use and delete keys under ecsm-conformance/. On by default.",
)
@common_options
def conformance(
    folder: Path | None,
    curves: tuple[Curve, ...],
    seed: int | None,
    junit: Path | None,
    stored_keys: bool,
) -> None:
    """Check every curve, operation, strategy and transport of a server.

    Its answers are compared with an independent implementation's, on random inputs and on
    constructed edge cases. The exit status is 1 on any mismatch.
    """
    seed = secrets.randbits(32) if seed is None else seed
    published = vectors.load(folder) if folder else []
    client = connect()
    client.connection.may_carry_secrets = (
        True  # Its keys are made for the run, and protect nothing.
    )
    offered = client.capabilities().curves
    if missing := [str(curve) for curve in curves if curve not in offered]:
        raise InvalidArgumentError(
            f"the server has no {missing[0]}; `ecsm status` lists its curves"
        )
    if junit:
        # Fails now, not after the run, and leaves no older verdict behind.
        files.write_result(junit, b"", [])
    # Unwinds like Ctrl-C, so that the key in use is deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    legacy = Curve.P192 in offered
    chosen = list(dict.fromkeys(curves or offered))
    cells: list[Cell] = []
    vectors_run = 0
    click.echo(f"Seed {seed}", err=True)
    for number, curve in enumerate(chosen, 1):
        click.echo(f"[{number}/{len(chosen)}] {curve} ", nl=False, err=True)
        usable = suite.usable(published, curve, legacy)
        vectors_run += len(usable)
        cases = chain(suite.constructed_cases(curve, seed, legacy), suite.published_cases(usable))
        for cell in run_cases(client, curve, offered[curve], cases):
            cells.append(cell)
            if cell.transport == "unary" or cell.mismatches:
                click.echo("X" if cell.mismatches else ".", nl=False, err=True)
        if stored_keys:
            cells.append(run_stored_keys(client, curve, seed))
        click.echo(err=True)

    if junit:
        junit.write_bytes(report.junit(cells, seed))
    checks = sum(cell.checks for cell in cells)
    wrong = sum(len(cell.mismatches) for cell in cells)
    skipped = sum(bool(cell.skipped) for cell in cells)
    if not checks and not wrong:
        raise PermissionDeniedError("no check could be run")
    lines = [table(report.matrix(cells)), report.LEGEND, report.describe_mismatches(cells)]
    if folder:
        lines.append(
            f"{vectors_run} of the {len(published)} records in {folder} apply to this run."
        )
    if skipped:
        lines.append(
            f"{skipped} of {len(cells)} combinations were skipped: the policy denies them."
        )
    lines.append(f"{'FAILED' if wrong else 'Passed'}: {checks} checks, {wrong} wrong. Seed {seed}.")
    fields = {
        "passed": not wrong,
        "seed": seed,
        "checks": checks,
        "vectors": vectors_run,
        "cells": [asdict(cell) | {"curve": str(cell.curve)} for cell in cells],
    }
    show(fields, "\n".join(filter(None, lines)))
    if wrong:
        raise click.exceptions.Exit(EXIT_INVALID)
