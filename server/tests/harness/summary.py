"""Ends a run with what was skipped, in a line for each remedy.

A skip's reason names its remedy as a `make` command in backquotes, or ends "X is not installed"
or "X/Y is not installed".
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import pytest


def summarize(reasons: Iterable[str]) -> Iterator[str]:
    remedies: Counter[str] = Counter()
    programs: Counter[str] = Counter()
    for reason in reasons:
        if command := re.search(r"`([^`]*\bmake [^`]*)`", reason):
            rerun = ", then `make test`" if re.match("make (deps-|load-)", command[1]) else ""
            remedies[f"run {command[0]}{rerun}"] += 1
        elif missing := re.search(r"(\S+) is not installed$", reason):
            programs[missing[1]] += 1
        else:
            remedies[reason] += 1
    if programs:
        names = sorted({name for group in programs for name in group.split("/")})
        remedies[f"install {', '.join(names)}, then `make test`"] = programs.total()
    return (f"{count:4}  {remedy}" for remedy, count in remedies.most_common())


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reasons = [
        report.longrepr[2].removeprefix("Skipped: ")
        for report in terminalreporter.stats.get("skipped", [])
        if isinstance(report.longrepr, tuple)
    ]
    if reasons:
        terminalreporter.section("not run")
    for line in summarize(reasons):
        terminalreporter.line(line)
