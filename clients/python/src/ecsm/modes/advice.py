"""Turns the measurements into sentences: what limited the rate, and which mode to pick."""

import statistics
from collections.abc import Mapping

from ecsm.modes.measure import Saturation, Tally, percentile

# Smaller differences do not repeat from run to run.
_NOISE = 1.05
_AS_GOOD = 1.1
_BUSY = 0.8
_NO_HELPERS = ", where the scheduler finds that a second thread does not pay"


def bottleneck(run: Saturation, workers: int) -> tuple[bool, str]:
    """Returns whether the server was saturated in every mode, and how we know."""
    tallies = run.tallies.values()
    if refusal := next((tally.refusal for tally in tallies if tally.refused), None):
        return False, f"The server refused work, so these rates show a limit: {refusal}."
    client = max(tally.client_seconds / tally.seconds for tally in tallies)
    used = f"this client used {client:.0%} of a CPU"
    shown = [busy for tally in tallies if (busy := tally.busy_workers) is not None]
    busy = min(shown) / workers if shown else None
    if busy is not None and busy >= _BUSY:
        return True, f"The server was saturated: its workers were {min(busy, 1):.0%} busy, {used}."
    if client >= _BUSY:
        return False, (
            f"The server was NOT saturated: {used}, which is all that it can. "
            "Try a slower curve, or ecsm-load."
        )
    if busy is not None:
        return False, (
            f"The server was NOT saturated: its workers were {busy:.0%} busy with this load, and "
            f"{used}. The limit is the network, the server's network threads, a rate limit, or "
            "other work on either machine."
        )
    hidden = "The server hides its timings from this caller, who lacks see_execution"
    if run.levelled_off:
        return False, f"{hidden}. More load did not raise the rate, so it is probably saturated."
    return False, f"{hidden}, and the rate had not levelled off, so it may NOT be saturated."


def unsteadiness(run: Saturation) -> str:
    """Returns a warning if the turns of one mode were far apart, and else nothing."""
    for tally in run.tallies.values():
        if percentile(tally.rates, 75) > 1.25 * percentile(tally.rates, 25):
            return "The rates varied from turn to turn, as on a busy machine, so they are rough."
    return ""


def choice(alone: Mapping[str, Tally], loaded: Mapping[str, Tally]) -> tuple[str, str]:
    """Returns the mode to pick, and why."""
    micros = {mode: tally.median_micros for mode, tally in alone.items()}
    rates = {mode: tally.rate for mode, tally in loaded.items()}
    if not all(rates.values()):
        return "auto", "Keep auto, the default: the server took too little load to compare them."
    sooner = micros["throughput"] / micros["latency"]
    more = rates["throughput"] / rates["latency"]
    helped = any(run.threads > 1 for run in alone["latency"].executions)
    facts = (
        f"for one caller, latency mode is {sooner:.2f} times as quick as throughput mode"
        if sooner >= _NOISE
        else "latency mode gains one caller nothing here" + ("" if helped else _NO_HELPERS)
    ) + (
        f"; under load, throughput mode does {more:.2f} times the work of latency mode"
        if more >= _NOISE
        else "; under load, throughput mode gains nothing here"
    )
    slow_alone = micros["auto"] > _AS_GOOD * min(micros.values())
    # Another program can spoil a few turns, so auto must lose nearly all of them.
    turns = zip(loaded["auto"].rates, loaded[max(rates, key=rates.__getitem__)].rates, strict=True)
    slow_loaded = statistics.fmean(_AS_GOOD * auto < best for auto, best in turns) >= 0.75
    if not (slow_alone or slow_loaded):
        return (
            "auto",
            f"Pick auto, the default, which kept up with the better mode in both: {facts}.",
        )
    for_one = min(micros, key=micros.__getitem__) if slow_alone else "auto"
    for_load = max(rates, key=rates.__getitem__) if slow_loaded else "auto"
    if for_one == for_load:
        return for_one, f"Pick {for_one}, which beat auto in both: {facts}."
    return (
        f"{for_one} or {for_load}",
        f"Pick {for_one} for lone calls and {for_load} for bulk work: {facts}.",
    )
