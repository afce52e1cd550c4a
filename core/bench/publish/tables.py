"""Results as Markdown tables."""

import math
from collections.abc import Iterable, Sequence

from . import results as kinds
from .results import OPERATIONS, Kind, Results, Timing, narrowed, ours, unique
from .targets import ALL, BINARY, Target

TARGET_HEADING = ["Ours", "Against", "Curves", "Operations", "Target", "Measured", "Verdict"]


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out the columns that are empty throughout."""
    rows = list(rows)
    kept = [i for i in range(len(heading)) if any(row[i] for row in rows)]
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(line[i] for i in kept) + " |" for line in lines)


def micros(timing: Timing | None) -> str:
    if timing is None:
        return ""
    digits = f"{timing.micros:.1f}" if timing.micros < 100 else f"{timing.micros:.0f}"
    return f"{digits} (model)" if timing.modelled else digits


def times(ratio: float) -> str:
    """Rounded down, so that a miss never reads as the target."""
    return f"{math.floor(round(ratio * 100, 6)) / 100:.2f}"


def target_row(results: Results, target: Target) -> list[str]:
    cells = target.cells(results)
    missed = [
        f"{curve} {OPERATIONS[operation]} {times(ratio)}"
        for (curve, operation), ratio in cells.items()
        if ratio < target.ratio
    ]
    if not cells:
        verdict = "not measured"
    elif len(missed) == len(cells):
        verdict = "**missed**"
    else:
        verdict = "**missed** on " + ", ".join(missed) if missed else "met"
    extremes = (min(cells.values()), max(cells.values())) if cells else ()
    return [
        target.ours.name,
        target.against.name,
        "B and K from 233 bits" if target.curves == BINARY else ", ".join(target.curves),
        "all" if target.operations == ALL else ", ".join(OPERATIONS[o] for o in target.operations),
        f"{target.ratio:g}",
        " to ".join(unique(map(times, extremes))),
        verdict,
    ]


def targets_table(results: Results, targets: Iterable[Target]) -> str:
    return table(TARGET_HEADING, (target_row(results, target) for target in targets))


def whole_cpus_table(results: Results, targets: Iterable[Target]) -> str:
    """The targets for ECDH again, each curve with the number of rounds that count."""
    rows = []
    for target in targets:
        for curve in target.curves:
            whole = results.on_whole_cpus(curve)
            row = target_row(whole, target._replace(curves=[curve], operations=["ecdh"]))
            rows.append([*row, str(len(whole.timings[0].rounds) if whole.timings else 0)])
    return table([*TARGET_HEADING, "Rounds"], rows)


def times_table(results: Results, curves: Iterable[str]) -> str:
    # Below `ifma`, the usual kernels for one request are those of `adx`.
    backends = ["ifma", "adx", "portable"] if results.backend == "ifma" else ["portable"]
    columns = [kinds.ONE_THREAD, kinds.TWO_THREADS, kinds.LANES]
    columns += (narrowed(kinds.ONE_THREAD, f"`{name}`", backend=name) for name in backends)
    columns += map(kinds.library, results.peers)
    rows = []
    for curve in curves:
        for operation, name in OPERATIONS.items():
            timings = [results.fastest(kind, curve, operation) for kind in columns]
            if spreads := [timing.spread for timing in timings if timing]:
                rows.append([curve, name, *map(micros, timings), f"{max(spreads):.0%}"])
    return table(["Curve", "Operation", *(kind.name for kind in columns), "spread"], rows)


def variants_table(results: Results) -> str:
    columns = [
        (ours("verify, cached key", variant="cached_key"), "verify"),
        (ours("checked sign", variant="checked"), "sign"),
        (ours("checked sign, cached key", variant="checked_cached"), "sign"),
        (ours("checked sign, lanes", lanes=True, variant="checked"), "sign"),
    ]
    rows = (
        [curve, *(micros(results.fastest(kind, curve, operation)) for kind, operation in columns)]
        for curve in results.curves
    )
    return table(["Curve", *(kind.name for kind, _ in columns)], (r for r in rows if any(r[1:])))


def strategies_table(results: Results) -> str:
    """ECDH by each strategy for one request, over the best on one thread."""
    shapes = {
        (t.threads, t.strategy, t.modelled)
        for t in results.timings
        if (t.library, t.operation, t.batch) == ("ecsm", "ecdh", 1)
    }
    columns = [
        narrowed(
            ours("", threads),
            f"{strategy.replace('_', ' ')}, {threads}" + " (model)" * modelled,
            strategy=strategy,
        )
        for threads, strategy, modelled in sorted(shapes)
    ]
    columns.append(kinds.SIDE_BY_SIDE)

    def cell(kind: Kind, curve: str) -> str:
        ratio = results.ratio(kind, kinds.ONE_THREAD, curve, "ecdh")
        return "" if ratio is None else times(ratio)

    rows = ([curve, *(cell(kind, curve) for kind in columns)] for curve in results.curves)
    return table(["Curve", *(kind.name for kind in columns)], (r for r in rows if any(r[1:])))


def floors_table(results: Results) -> str:
    def cell(curve: str, operation: str) -> str:
        lanes, floor = (
            results.fastest(narrowed(kind, "", backend=results.backend), curve, operation)
            for kind in (kinds.LANES, kinds.FLOOR)
        )
        return f"{floor.micros:.1f} ({lanes.over(floor):.0%})" if lanes and floor else ""

    rows = ([curve, *(cell(curve, o) for o in OPERATIONS)] for curve in results.curves)
    return table(["Curve", *OPERATIONS.values()], rows)
