"""The report's figures."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .drivers import MODES
from .signing import Rates
from .sweeps import Sweep

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"latency": "#D55E00", "throughput": "#0072B2", "auto": "#009E73"}
MARKERS = {"latency": "s", "throughput": "^", "auto": "o"}
CEILING_MS = 30


def _plain(value: float, _position: object = None) -> str:
    return f"{value / 1000:g}k" if value >= 1000 else f"{value:g}"


def _style(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)


def latency_figure(sweep: Sweep) -> Figure:
    figure = Figure(figsize=(9.5, 3.9), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, field, title in zip(
        panels, ("p50_ms", "p99_ms"), ("Median", "99th percentile"), strict=True
    ):
        for mode in MODES:
            points = sweep.of(mode)
            axes.loglog(
                [point.offered for point in points],
                [getattr(point, field) for point in points],
                label=f"{mode} mode",
                color=COLOURS[mode],
                marker=MARKERS[mode],
                markersize=4.5,
                linewidth=2.2 if mode == "auto" else 1.3,
            )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter(FuncFormatter(_plain))
            axis.set_minor_formatter(NullFormatter())
        axes.set(title=title, xlabel="Offered load, operations a second")
        axes.grid(color="#e6e6e6")
        _style(axes)
    lowest = min(point.p50_ms for point in sweep.points)
    highest = max(point.p99_ms for point in sweep.points)
    panels[0].set(
        ylabel="Latency at the client, ms", ylim=(lowest / 1.3, min(highest * 1.3, CEILING_MS))
    )
    panels[0].legend(frameon=False, loc="upper left")
    figure.suptitle(sweep.title)
    return figure


def strategy_figure(sweep: Sweep) -> Figure:
    figure = Figure(figsize=(9.5, 2.8), layout="constrained")
    names = sorted({name for point in sweep.points for name in point.strategies})
    panels = figure.subplots(1, len(MODES), sharey=True)
    for axes, mode in zip(panels, MODES, strict=True):
        points = [point for point in sweep.of(mode) if point.strategies]
        loads = [_plain(point.offered) for point in points]
        below = [0.0] * len(points)
        for name in names:
            shares = [100 * p.strategies.get(name, 0) / sum(p.strategies.values()) for p in points]
            axes.bar(loads, shares, bottom=below, label=name.replace("_", " "))
            below = [sum(pair) for pair in zip(below, shares, strict=True)]
        axes.set(title=f"{mode} mode", xlabel="Offered load")
        axes.tick_params(axis="x", labelrotation=60, labelsize=8)
        _style(axes)
    panels[0].set_ylabel("Operations, %")
    panels[-1].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def rates_figure(rates: Rates) -> Figure:
    figure = Figure(figsize=(9.5, 3.4), layout="constrained")
    names = list(dict.fromkeys(name for bars in rates.curves.values() for name in bars))
    colours = [COLOURS["auto"] if name.startswith("ecsm") else "#999999" for name in names]
    panels = figure.subplots(1, len(rates.curves), sharey=True)
    for axes, (curve, bars) in zip(panels, rates.curves.items(), strict=True):
        thousands = [bars.get(name, 0) / 1000 for name in names]
        drawn = axes.barh(names, thousands, color=colours)
        axes.bar_label(drawn, [f"{rate:.3g}" if rate else "" for rate in thousands], padding=3)
        axes.set(title=curve, xlim=(0, 1.2 * max(thousands)), xticks=[])
        _style(axes)
        axes.spines["bottom"].set_visible(False)
    panels[0].invert_yaxis()
    figure.suptitle("Thousands of signatures for each CPU second")
    return figure


def to_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()
