"""Results as Markdown tables."""

import math
from collections.abc import Iterable, Sequence

from . import results as kinds
from .comparisons import ALL, BINARY, Comparison
from .results import OPERATIONS, Kind, Results, Timing, narrowed, ours, unique

RATIO_HEADING = ["Ours", "Against", "Curves", "Operations", "Times as fast"]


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
    """Rounded down, so that a lead is never overstated."""
    return f"{math.floor(round(ratio * 100, 6)) / 100:.2f}"


def ratio_row(results: Results, comparison: Comparison) -> list[str]:
    cells = comparison.cells(results)
    extremes = (min(cells.values()), max(cells.values())) if cells else ()
    return [
        comparison.ours.name,
        comparison.against.name,
        "B and K from 233 bits" if comparison.curves == BINARY else ", ".join(comparison.curves),
        "all"
        if comparison.operations == ALL
        else ", ".join(OPERATIONS[o] for o in comparison.operations),
        " to ".join(unique(map(times, extremes))) or "not measured",
    ]


def ratios_table(results: Results, comparisons: Iterable[Comparison]) -> str:
    return table(RATIO_HEADING, (ratio_row(results, comparison) for comparison in comparisons))


def whole_cpus_table(results: Results, comparisons: Iterable[Comparison]) -> str:
    """The comparisons for ECDH again, each curve with the number of rounds that count."""
    rows = []
    for comparison in comparisons:
        for curve in comparison.curves:
            whole = results.on_whole_cpus(curve)
            row = ratio_row(whole, comparison._replace(curves=[curve], operations=["ecdh"]))
            rows.append([*row, str(len(whole.timings[0].rounds) if whole.timings else 0)])
    return table([*RATIO_HEADING, "Rounds"], rows)


def times_table(results: Results, curves: Iterable[str]) -> str:
    # A back end with lanes spreads some lone requests across them, which `adx` does not.
    spreading = [results.backend, "adx"] if results.backend in ("avx2", "ifma") else []
    backends = [*spreading, "portable"]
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
        (ours("verify, cached key, lanes", lanes=True, variant="cached_key"), "verify"),
        (ours("unchecked sign", variant="deterministic"), "sign"),
        (ours("checked sign", variant="checked"), "sign"),
        (ours("unchecked sign, lanes", lanes=True, variant="deterministic"), "sign"),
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
