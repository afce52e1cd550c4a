"""Times each mode for one caller and at saturation. The modes take turns throughout."""

import itertools
import statistics
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import grpc

from ecsm import errors
from ecsm.modes.workload import MODES, Wire, Workload
from ecsm.results import Execution
from ecsm.v1 import crypto_service_pb2 as pb

_CALLS_A_TURN = 20
_ROUNDS = 9
_SAMPLES_A_BATCH = 8
_MAX_BATCH = 512
_MAX_IN_FLIGHT = 32768  # Half of a server's default queue.
_WORTH_DOUBLING = 1.1


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[len(values) * percent // 100] if values else 0.0


@dataclass
class Tally:
    """What one mode did under one load."""

    call_micros: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)  # Operations a second, in each turn.
    executions: list[Execution] = field(default_factory=list)  # A sample, if in batches.
    operations: int = 0
    seconds: float = 0
    client_seconds: float = 0  # This process's CPU time.
    refused: int = 0
    refusal: str = ""

    @property
    def median_micros(self) -> float:
        return percentile(self.call_micros, 50)

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def compute_micros(self) -> float | None:
        """The median for an operation, or None if the server hides its timings."""
        shown = [run.compute_micros / run.batch_size for run in self.executions if run.batch_size]
        return statistics.median(shown) if shown else None

    @property
    def busy_workers(self) -> float | None:
        """How many threads computed for us on average, or None if the server hides its timings."""
        shown = [
            run.compute_micros * run.threads / run.batch_size
            for run in self.executions
            if run.batch_size
        ]
        return statistics.fmean(shown) * self.operations / self.seconds / 1e6 if shown else None

    @property
    def strategies(self) -> dict[str, float]:
        """Each strategy's share of the operations, the largest first."""
        counts = Counter(
            run.strategy + (f" on {run.threads} threads" if run.threads > 1 else "")
            for run in self.executions
        )
        return {name: count / len(self.executions) for name, count in counts.most_common()}

    def end_turn(self, operations: int, start: float, cpu: float) -> None:
        seconds = time.perf_counter() - start
        self.rates.append(operations / seconds)
        self.operations += operations
        self.seconds += seconds
        self.client_seconds += time.process_time() - cpu


def one_caller(wire: Wire, workload: Workload, seconds: float) -> dict[str, Tally]:
    tallies = {mode: Tally() for mode in MODES}
    end = time.perf_counter() + seconds
    for turn, mode in enumerate(itertools.cycle(MODES)):
        if turn >= len(MODES) and time.perf_counter() > end:
            break
        tally, request = tallies[mode], workload.request(mode)
        responses: list[Any] = []
        start, cpu = time.perf_counter(), time.process_time()
        while len(responses) < _CALLS_A_TURN and (not responses or time.perf_counter() < end):
            sent = time.perf_counter()
            responses.append(wire.call(workload.method, request))
            tally.call_micros.append((time.perf_counter() - sent) * 1e6)
        tally.end_turn(len(responses), start, cpu)
        for response in responses:
            workload.check(response)
            tally.executions.append(Execution.from_proto(response.execution))
    return tallies


@dataclass(frozen=True)
class Pressure:
    """Batches that are kept in flight. Each is encoded once, so the client has little to do."""

    calls: int
    batch: int

    def doubled(self) -> "Pressure":
        if self.batch < _MAX_BATCH:
            return Pressure(self.calls, 2 * self.batch)
        return Pressure(2 * self.calls, self.batch)

    def apply(
        self, wire: Wire, workload: Workload, mode: str, seconds: float, tally: Tally
    ) -> None:
        send: Any = wire.channel.unary_unary(
            "/ecsm.v1.CryptoService/Batch", response_deserializer=pb.BatchResponse.FromString
        )
        item = pb.Operation(**{workload.operation: workload.request(mode)})
        encoded = pb.BatchRequest(operations=[item] * self.batch).SerializeToString()
        in_flight: deque[tuple[float, Any]] = deque()
        start, cpu, done = time.perf_counter(), time.process_time(), 0

        def launch() -> None:
            future = send.future(encoded, wire.timeout, wire.connection.metadata)
            in_flight.append((time.perf_counter(), future))

        try:
            for _ in range(self.calls):
                launch()
            while in_flight:
                sent, future = in_flight.popleft()
                failure = future.exception()
                tally.call_micros.append((time.perf_counter() - sent) * 1e6)
                if time.perf_counter() < start + seconds:
                    launch()
                if isinstance(failure, grpc.RpcError):
                    _refused(tally, wire.connection.explain(failure), self.batch)
                else:
                    done += _count(future.result().results, workload, tally)
        finally:
            for _, future in in_flight:
                future.cancel()
        tally.end_turn(done, start, cpu)


def _refused(tally: Tally, error: errors.EcsmError, operations: int) -> None:
    if not isinstance(error, errors.OverloadedError):
        raise error
    tally.refused += operations
    tally.refusal = error.message


def _count(results: Sequence[pb.Result], workload: Workload, tally: Tally) -> int:
    """Returns how many succeeded. A sample of those is checked and kept."""
    answered = [result for result in results if not result.HasField("error")]
    if len(answered) < len(results):
        failed = next(result.error for result in results if result.HasField("error"))
        _refused(
            tally, errors.from_status(failed.code, failed.message), len(results) - len(answered)
        )
    for result in answered[:: max(len(results) // _SAMPLES_A_BATCH, 1)]:
        response = getattr(result, workload.operation)
        workload.check(response)
        tally.executions.append(Execution.from_proto(response.execution))
    return len(answered)


@dataclass(frozen=True)
class Saturation:
    pressure: Pressure
    levelled_off: bool  # Half this pressure gave nearly the same rate.
    tallies: dict[str, Tally]


def _find_pressure(
    wire: Wire, workload: Workload, workers: int, seconds: float
) -> tuple[Pressure, bool]:
    """Doubles the operations in flight for as long as that raises the rate."""
    pressure, rate = Pressure(max(2 * workers, 4), 32), 0.0
    last, end = pressure, time.perf_counter() + seconds
    while time.perf_counter() < end and pressure.calls * pressure.batch <= _MAX_IN_FLIGHT:
        pressure.apply(wire, workload, "throughput", seconds / 8, trial := Tally())
        if trial.refused:
            break
        if trial.rate < _WORTH_DOUBLING * rate:
            return pressure, True
        last, pressure, rate = pressure, pressure.doubled(), trial.rate
    return last, False


def saturate(wire: Wire, workload: Workload, workers: int, seconds: float) -> Saturation:
    end = time.perf_counter() + seconds
    pressure, levelled_off = _find_pressure(wire, workload, workers, seconds / 4)
    tallies = {mode: Tally() for mode in MODES}
    turn = max(end - time.perf_counter(), 0) / (_ROUNDS * len(MODES))
    for _ in range(_ROUNDS):
        for mode in MODES:
            pressure.apply(wire, workload, mode, turn, tallies[mode])
        if time.perf_counter() > end:
            break
    return Saturation(pressure, levelled_off, tallies)
