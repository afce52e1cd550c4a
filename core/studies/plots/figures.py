"""The plots. Black is a paper's figure, and a hollow marker is a model."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .output import Output, Timeline, modelled, value

SKY, ORANGE, BLUE = "#56B4E9", "#E69F00", "#0072B2"
GREEN, RED, PINK = "#009E73", "#D55E00", "#CC79A7"
ACTIVITIES = {
    "D": ("doubling", BLUE),
    "H": ("halving", SKY),
    "A": ("adding", ORANGE),
    "r": ("recoding", PINK),
    "R": ("rescue", RED),
    "F": ("finishing", GREEN),
    ".": ("waiting", "#DDDDDD"),
}
TIMELINE_STEPS = 88  # In the longest of a curve's timelines: kColumns in robert/study.cc.

PAPER = Line2D([], [], color="black", marker="D", markersize=4, linestyle="", label="paper")


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and the same output gives the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ecsm"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def add_legend(figure: Figure, handles: Sequence[Line2D | Patch]) -> None:
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)


def draw_line(axes: Axes, cells: Sequence[str], colour: str, label: str) -> Line2D:
    """Cell i goes at x = i."""
    axes.plot([value(cell) for cell in cells], color=colour, linewidth=1)
    for x, cell in enumerate(cells):
        fill = "white" if modelled(cell) else colour
        axes.plot(x, value(cell), "o", color=colour, markerfacecolor=fill, markersize=5)
    return Line2D([], [], color=colour, marker="o", markersize=5, label=label)


def hollow() -> Line2D:
    return Line2D(
        [], [], color="grey", marker="o", markerfacecolor="white", linestyle="", label="model"
    )


def draw_timelines(axes: Axes, timelines: Sequence[Timeline]) -> None:
    step = max(timeline.micros for timeline in timelines) / TIMELINE_STEPS
    y = 0.0
    middles = []
    for timeline in timelines:
        middles.append(y + len(timeline.threads) / 2)
        for letters in timeline.threads:
            x = 0.0
            for letter, run in groupby(letters):
                width = step * len(list(run))
                if letter in ACTIVITIES:
                    axes.broken_barh([(x, width)], (y, 0.9), facecolor=ACTIVITIES[letter][1])
                x += width
            y += 1
        y += 0.7
    axes.set_yticks(middles, [timeline.name for timeline in timelines])
    axes.invert_yaxis()
    axes.set_xlim(left=0)
    axes.set_title(timelines[0].curve)


def robert_timeline(output: Output) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    curves = [list(run) for _, run in groupby(output.timelines(), lambda t: t.curve)]
    for place, timelines in enumerate(curves, start=1):
        draw_timelines(figure.add_subplot(len(curves), 1, place), timelines)
    figure.axes[-1].set_xlabel("Microseconds")
    add_legend(figure, [Patch(color=colour, label=name) for name, colour in ACTIVITIES.values()])
    return figure


def arruda(output: Output) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    rows = output.table("Where threads pay")
    sizes = [heading for heading in rows[0] if heading.isdigit()]
    panels = figure.subplots(1, 3, sharey=True)
    for axes, ours, theirs in zip(panels, rows[::2], rows[1::2], strict=True):
        here = draw_line(axes, [ours[size] for size in sizes], BLUE, "here")
        axes.plot([value(theirs[size]) for size in sizes if theirs[size]], "kD", markersize=4)
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set_xticks(range(len(sizes)), sizes, rotation=90)
        axes.set_xlabel("Bits")
        axes.set_title(f"{ours['Threads']} threads")
    panels[0].set_ylabel("Speed-up over one thread")
    add_legend(figure, [here, hollow(), PAPER])
    return figure


def gunner(output: Output) -> Figure:
    figure = Figure(figsize=(9, 6), layout="constrained")
    colours = {"hypercube": BLUE, "chain": ORANGE, "tree": PINK, "independent": GREEN}
    tables = {
        "Speed-up of one multiplication": output.table("Speed-up of one multiplication on threads"),
        "Pipelined throughput": output.table("Throughput with pipelining on threads"),
    }
    ranks = {
        "2 threads": {"2"},
        "4 threads (tree: 3)": {"3", "4"},
        "8 threads (tree: 7)": {"7", "8"},
    }
    handles = {}
    panels = figure.subplots(len(tables), len(ranks), sharex=True, sharey="row")
    for row_of_panels, (label, rows) in zip(panels, tables.items(), strict=True):
        curves = list(rows[0])[2:]
        for axes, (title, counts) in zip(row_of_panels, ranks.items(), strict=True):
            for row in rows:
                if row["Ranks"] in counts:
                    layout = row["Layout"]
                    cells = [row[curve] for curve in curves]
                    handles[layout] = draw_line(axes, cells, colours[layout], layout)
            axes.axhline(1, color="black", linewidth=0.8)
            axes.set_xticks(range(len(curves)), curves, rotation=90)
            axes.set_title(title)
        row_of_panels[0].set_ylabel(label)
    add_legend(figure, [*handles.values(), hollow()])
    return figure


def wu(output: Output) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes = figure.subplots()
    rows = [row for row in output.table("Table 1, on P-256") if row["Paper"]]
    here = draw_line(axes, [row["Speed-up"] for row in rows], BLUE, "here")
    axes.plot([value(row["Paper"]) for row in rows], "kD", markersize=4)
    axes.set_xticks(range(len(rows)), [row["Processors"] for row in rows])
    axes.set_xlabel("Processors")
    axes.set_ylabel("Speed-up over double-and-add")
    add_legend(figure, [here, hollow(), PAPER])
    return figure


FIGURES = {
    "studies-robert": robert_timeline,
    "studies-arruda": arruda,
    "studies-gunner": gunner,
    "studies-wu": wu,
}
