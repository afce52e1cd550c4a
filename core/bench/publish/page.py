"""The page has one section for each back end, so that one machine's run leaves another's alone."""

import re
import textwrap

from . import tables
from .comparisons import COMPARISONS, TWO_THREAD_COMPARISONS
from .results import FLOOR, Results


def plot_name(results: Results) -> str:
    return f"performance-{results.backend}.svg"


def section(results: Results) -> str:
    binary = [curve for curve in results.curves if curve.startswith(("B-", "K-"))]
    peers = ", ".join(f"{name} {version}" for name, version in results.peers.items())
    parts = [
        f"## Back end `{results.backend}`",
        textwrap.fill(
            f"{results.processor}, {results.cpus} CPUs; compiler {results.compiler}; {peers}. "
            f"{len(results.timings[0].rounds)} rounds.",
            100,
        ),
        "### Speed ratios",
        tables.ratios_table(results, COMPARISONS),
        "### Two threads, counting only the rounds with two whole CPUs",
        tables.whole_cpus_table(results, TWO_THREAD_COMPARISONS),
        "### Prime curves, in microseconds",
        tables.times_table(results, (curve for curve in results.curves if curve not in binary)),
        "### Binary curves, in microseconds",
        tables.times_table(results, binary),
        "### Cached keys and checked signatures, in microseconds",
        tables.variants_table(results),
        "### ECDH by strategy and threads, as speed over our best on one thread",
        tables.strategies_table(results),
    ]
    if any(map(FLOOR.includes, results.timings)):
        parts += [
            "### Floors of the lanes (a model), in microseconds and as a share of the real time",
            tables.floors_table(results),
        ]
    return "\n\n".join(parts)


def with_section(page: str, backend: str, text: str) -> str:
    """Replaces the back end's section, or adds it at the end."""
    start, end = f"<!-- make bench: {backend} -->", f"<!-- end: {backend} -->"
    marked = f"{start}\n{text}\n{end}"
    if start not in page and end not in page:
        return f"{page}\n{marked}\n"
    page, found = re.subn(f"{start}.*{end}", lambda _: marked, page, flags=re.DOTALL)
    if not found:
        raise ValueError(f"the page needs {start} and, after it, {end}")
    return page
