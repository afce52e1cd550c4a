"""One HTML page that needs no other file."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from .plots import latency_figure, rates_figure, strategy_figure, to_png
from .rounds import Goal
from .signing import Rates
from .sweeps import Sweep

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
img { width: 100% }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem .6rem; border-bottom: 1px solid #ddd }
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<table>{row('th', header)}{''.join(row('td', cells) for cells in rows)}</table>"


def _image(figure: Figure, description: str) -> str:
    data = base64.b64encode(to_png(figure)).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def _sweep(sweep: Sweep) -> str:
    busiest = max(point.driver_cpus for point in sweep.points)
    parts = [
        f"<h2>{escape(sweep.title)}</h2>",
        f"<p>{escape(sweep.note)} The driver itself used up to {busiest:.2f} CPUs.</p>",
        _image(latency_figure(sweep), "Latency against offered load, by mode"),
    ]
    if any(point.strategies for point in sweep.points):
        parts.append(_image(strategy_figure(sweep), "The strategies that ran, by mode and load"))
    table = _table(
        ["Mode", "Offered/s", "Done/s", "p50, ms", "p99, ms", "Failed", "Driver's CPUs"],
        (
            [
                point.mode,
                f"{point.offered:,.0f}",
                f"{point.achieved:,.0f}",
                f"{point.p50_ms:.2f}",
                f"{point.p99_ms:.2f}",
                f"{point.failed:,}",
                f"{point.driver_cpus:.2f}",
            ]
            for point in sweep.points
        ),
    )
    return "\n".join([*parts, f"<details><summary>The figures</summary>{table}</details>"])


def _goals(goals: Sequence[Goal]) -> str:
    table = _table(
        ["Goal", "Measured", "Target", "Result", "Detail"],
        ([g.name, g.measured, g.target, g.verdict, g.detail] for g in goals),
    )
    return f"<h2>Goals</h2><p>Contenders take turns in rounds; medians are shown.</p>{table}"


def _rates(rates: Rates) -> str:
    return "<h2>Signing</h2>" + _image(rates_figure(rates), "Signatures for each CPU second")


def _render(setting: str, goals: Sequence[Goal], drawn: Sequence[Sweep | Rates]) -> str:
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>ecsm load test</title>',
            f"<style>{STYLE}</style><h1>ecsm load test</h1><p>{escape(setting)}</p>",
            *([_goals(goals)] if goals else []),
            *(_sweep(each) if isinstance(each, Sweep) else _rates(each) for each in drawn),
            "</html>\n",
        ]
    )


def write(
    folder: Path, setting: str, goals: Sequence[Goal], drawn: Sequence[Sweep | Rates]
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if sweeps := [each for each in drawn if isinstance(each, Sweep)]:
        (folder / "modes.png").write_bytes(to_png(latency_figure(sweeps[0])))
    if rates := [each for each in drawn if isinstance(each, Rates)]:
        (folder / "signing.png").write_bytes(to_png(rates_figure(rates[0])))
    report = folder / "report.html"
    report.write_text(_render(setting, goals, drawn), encoding="utf-8")
    return report
