"""Shows a stored key, as text or as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime

from ecsm._text import pem
from ecsm.cli.durations import spelled
from ecsm.cli.output import printable, show, table
from ecsm.results import KeyVersion, ScheduledStep, StoredKey


def state_word(enabled: bool) -> str:
    return "enabled" if enabled else "disabled"


def when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def _state_of(version: KeyVersion, key: StoredKey) -> str:
    if version.version == key.primary_version:
        return "primary"
    return "pending" if version.pending and version.enabled else state_word(version.enabled)


def labels_text(key: StoredKey) -> str:
    return ", ".join(f"{name}={value}" for name, value in key.labels.items())


def step_text(step: ScheduledStep) -> str:
    version = f" version {step.version}" if step.version else ""
    waiting = f", waits for {step.waits_for}" if step.waits_for else ""
    return f"{step.operation}{version} at {when(step.due)}{waiting}"


def _notes(key: StoredKey) -> Iterator[str]:
    if key.description:
        yield key.description
    if key.labels:
        yield f"labels: {labels_text(key)}"
    if plan := key.schedule:
        deletion = f", deleted {spelled(plan.delete_after)} later" if plan.delete_after else ""
        times = f"lead {spelled(plan.lead)}, retention {spelled(plan.retention)}{deletion}"
        yield f"rotates every {spelled(plan.period)}: {times}"
    for step in key.next_steps:
        yield f"next: {step_text(step)}"


def _schedule_fields(key: StoredKey) -> dict[str, int | None] | None:
    if not key.schedule:
        return None
    times = asdict(key.schedule).items()
    return {f"{what}_seconds": time and int(time.total_seconds()) for what, time in times}


def fields_of_key(key: StoredKey) -> dict[str, object]:
    return {
        "name": key.name,
        "curve": str(key.curve),
        "purpose": key.purpose,
        "enabled": key.enabled,
        "published": key.published,
        "primary_version": key.primary_version,
        "description": key.description,
        "labels": key.labels,
        "protected": key.protected,
        "schedule": _schedule_fields(key),
        "next_steps": [asdict(step) | {"due": step.due.isoformat()} for step in key.next_steps],
        "versions": [
            {
                "version": version.version,
                "enabled": version.enabled,
                "pending": version.pending,
                "curve_in_nonce": version.curve_in_nonce,
                "created": version.created.isoformat(),
                "kid": version.kid,
                "public_key_pem": version.public_key.to_pem(),
                "certificate": "".join(pem("CERTIFICATE", c) for c in version.certificate_chain),
            }
            for version in key.versions.values()
        ],
    }


def show_key(key: StoredKey) -> None:
    marks = ", published" * key.published + ", protected" * key.protected
    title = f"{key.name}: {key.curve}, for {key.purpose}, {state_word(key.enabled)}{marks}"
    rows = [
        (
            f"  version {number}",
            _state_of(version, key),
            when(version.created),
            version.kid and f"kid {version.kid}",
            "with a certificate" if version.certificate_chain else "",
        )
        for number, version in key.versions.items()
    ]
    lines = [printable(title), table(rows), *(f"  {printable(note)}" for note in _notes(key))]
    show(fields_of_key(key), "\n".join(lines))
