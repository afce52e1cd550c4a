"""Our speed over the fastest peer, as bars."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .comparisons import NIST, OTHERS
from .results import FASTEST_PEER, LANES, ONE_THREAD, OPERATIONS, TWO_THREADS, Results

BARS = [(ONE_THREAD, "#56B4E9"), (TWO_THREADS, "#E69F00"), (LANES, "#0072B2")]
WIDTH = 0.28


def write_plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    for axes, curve in zip(figure.subplots(2, 3).flat, NIST + OTHERS, strict=True):
        offered = [o for o in OPERATIONS if results.fastest(ONE_THREAD, curve, o)]
        for slot, (kind, colour) in enumerate(BARS, start=-1):
            ratios = {
                place + slot * WIDTH: ratio
                for place, operation in enumerate(offered)
                if (ratio := results.ratio(kind, FASTEST_PEER, curve, operation))
            }
            axes.bar(list(ratios), list(ratios.values()), WIDTH, color=colour, label=kind.name)
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set_xticks(range(len(offered)), [OPERATIONS[o] for o in offered])
        axes.set_title(curve)
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(BARS), frameon=False)
    figure.supylabel("Speed over the fastest peer for one request", fontsize="medium")
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ecsm"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
