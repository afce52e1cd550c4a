"""Runs cases under every schedule and transport, and judges what comes back."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message

from ecsm.client import Client
from ecsm.conformance.case import Case
from ecsm.conformance.transports import TRANSPORTS
from ecsm.curves import Curve
from ecsm.results import STRATEGIES, Schedule
from ecsm.v1 import crypto_service_pb2 as pb

# Two vectors of the widest back end.
_LANE_POSITIONS = 16
# Beyond its default of two, which is all that it takes on the other curves.
_NIST_PARTITION_THREADS = range(3, 9)


def _json(message: Message) -> str:
    return json_format.MessageToJson(message, indent=None)


@dataclass(frozen=True)
class Mismatch:
    case: str
    problem: str
    request: str = ""  # JSON, as grpcurl takes it.
    result: str = ""

    def __str__(self) -> str:
        exchange = f"\n  sent: {self.request}\n  got:  {self.result}" if self.request else ""
        return f"{self.case}: {self.problem}{exchange}"


@dataclass
class Cell:
    """The outcome for one curve, operation, schedule and transport."""

    curve: Curve
    operation: str
    schedule: str
    transport: str
    checks: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    skipped: str = ""  # The reason.
    seconds: float = 0

    def __str__(self) -> str:
        return f"{self.curve} {self.operation} {self.schedule} {self.transport}"


def _execution_problem(operation: str, schedule: Schedule, result: pb.Result) -> str | None:
    # An error or a malformed signature may be answered without computing.
    if not result.HasField(operation) or (operation == "verify" and not result.verify.valid):
        return None
    pinned, execution = schedule.proto, getattr(result, operation).execution
    if pinned.strategy and execution.strategy != pinned.strategy:
        return f"expected the strategy {STRATEGIES[pinned.strategy]}"
    if pinned.threads and execution.threads != pinned.threads:
        return f"expected {pinned.threads} threads"
    return None


def _run_cell(client: Client, cell: Cell, schedule: Schedule, cases: Sequence[Case]) -> Cell:
    started = time.monotonic()
    operations = [pb.Operation(**{cell.operation: case.request}) for case in cases]  # type: ignore[arg-type]
    for operation in operations:
        getattr(operation, cell.operation).schedule.CopyFrom(schedule.proto)
    results = TRANSPORTS[cell.transport](client, operations)
    if all(result.error.code == grpc.StatusCode.PERMISSION_DENIED.value[0] for result in results):
        cell.skipped = results[0].error.message
        return cell
    for case, operation, result in zip(cases, operations, results, strict=True):
        if problem := case.judge(result) or _execution_problem(cell.operation, schedule, result):
            sent = _json(getattr(operation, cell.operation))
            cell.mismatches.append(Mismatch(case.name, problem, sent, _json(result)))
    cell.checks, cell.seconds = len(cases), time.monotonic() - started
    return cell


def _with_spoilers(cases: Sequence[Case]) -> list[Case]:
    """Puts each spoiler at every position of a group, among cases that differ from each other."""
    # An operation that has spoilers starts with ordinary cases whose answers are fixed.
    good = list(islice(cycle(cases[:7]), _LANE_POSITIONS - 1))
    return [
        case
        for spoiler in cases
        if spoiler.spoiler
        for position in range(_LANE_POSITIONS)
        for case in (*good[:position], spoiler, *good[position:])
    ]


def run_cases(
    client: Client, curve: Curve, strategies: dict[str, list[str]], all_cases: Iterable[Case]
) -> Iterator[Cell]:
    """`strategies` is the curve's entry in the server's capabilities."""
    by_operation: dict[str, list[Case]] = {}
    for case in all_cases:
        by_operation.setdefault(case.operation, []).append(case)

    for operation, cases in by_operation.items():
        listed = strategies.get(operation, [])
        batched = [case for case in cases if not case.lanes_only]
        common = [case for case in batched if not case.batch_only]
        plan: list[tuple[str, Schedule, str, Sequence[Case]]] = []
        for name in ("auto", *listed):
            schedule = Schedule() if name == "auto" else Schedule(strategy=name)
            batch = [*_with_spoilers(cases), *cases] if name in ("auto", "lanes") else batched
            plan += [
                (name, schedule, "unary", common),
                (name, schedule, "batch", batch),
                (name, schedule, "stream", common),
            ]
        plan += [(mode, Schedule(mode), "batch", common) for mode in ("latency", "throughput")]
        if "partition" in listed and curve.is_nist:
            for threads in _NIST_PARTITION_THREADS:
                schedule = Schedule(strategy="partition", threads=threads)
                plan.append((f"partition/{threads}", schedule, "batch", common))
        for name, schedule, transport, chosen in plan:
            yield _run_cell(client, Cell(curve, operation, name, transport), schedule, chosen)
