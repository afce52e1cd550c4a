"""Lengths of time, as people type and read them."""

import re
from datetime import timedelta
from typing import Any

import click

_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def seconds_in(text: str) -> int | None:
    """Of a time like 90s, 15m, 12h or 7d. A number alone is seconds."""
    found = re.fullmatch(r"([1-9]\d{0,9}) ?([smhd]?)", text.strip().lower())
    return int(found[1]) * _UNIT_SECONDS[found[2] or "s"] if found else None


def spelled(time: timedelta) -> str:
    seconds = int(time.total_seconds())
    return next(f"{seconds // size}{u}" for u, size in _UNIT_SECONDS.items() if seconds % size == 0)


class _Duration(click.types.StringParamType):
    """Needs its unit, since whoever types 90 for a key's age means days."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = None if value.strip().isdigit() else seconds_in(value)
        if seconds is None or seconds > timedelta.max.total_seconds():
            self.fail(f"{value!r} is not like 90s, 15m, 12h or 30d", param, ctx)
        return timedelta(seconds=seconds)


DURATION = _Duration()
