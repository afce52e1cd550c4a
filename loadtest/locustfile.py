# mypy: allow-untyped-calls
"""A gRPC user for locust, which repeats one operation with keys of its own.

locust -f loadtest/locustfile.py --host 127.0.0.1:50051 --curve P-521 --mode latency

Times are given to locust in microseconds, since its tables and charts round to whole units. TLS and
the token come from the ECSM_* variables.
"""

import argparse
import itertools
import random
import time
from pathlib import Path

import gevent
import grpc.experimental.gevent
from locust import User, events, task
from locust.env import Environment
from locust.exception import StopUser

import ecsm
from ecsm import _environment
from ecsm.connection import Connection
from ecsm.modes.workload import DEFAULT_CURVE, MODES, OPERATIONS, Wire, Workload

grpc.experimental.gevent.init_gevent()

TIMEOUT_SECONDS = 10


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--curve", default=str(DEFAULT_CURVE), help="such as P-256 or B-571")
    parser.add_argument(
        "--operation", default="", choices=["", *OPERATIONS], help="by default ecdh"
    )
    parser.add_argument(
        "--mode",
        default="auto",
        type=str.lower,
        choices=[*MODES, "all"],
        help="all takes them in turn, with a row for each",
    )
    parser.add_argument(
        "--user-rate", type=float, default=50, help="calls a second, per user; 0 is no pause"
    )
    parser.add_argument(
        "--times-file",
        help="writes each call's start and milliseconds, which locust's own tables round",
    )


def keep_times(environment: Environment, **_: object) -> None:
    path = environment.parsed_options and environment.parsed_options.times_file
    if not path:
        return
    rows: list[str] = []
    environment.events.request.add_listener(
        lambda start_time, response_time, **_: rows.append(f"{start_time},{response_time / 1e3}\n")
    )
    environment.events.quitting.add_listener(lambda **_: Path(path).write_text("".join(rows)))


events.init_command_line_parser.add_listener(add_options)
events.init.add_listener(keep_times)
# gevent's clock stood still while the modules loaded, and that time would count towards --run-time.
events.init.add_listener(lambda **_: gevent.get_hub().loop.update_now())


class EcdhUser(User):
    host: str = _environment.target()
    wire: Wire | None = None

    def on_start(self) -> None:
        options, start = self.environment.parsed_options, time.perf_counter()
        try:
            wire = Wire(Connection(self.host, None, None, None), TIMEOUT_SECONDS)
            curve = ecsm.Curve.parse(options.curve)
            self.workload = Workload.with_new_keys(wire, curve, options.operation)
        except ecsm.EcsmError as error:
            self.report("making keys", start, error)
            return
        self.wire = wire
        modes = MODES if options.mode == "all" else [options.mode]
        self.turns = itertools.cycle([(mode, self.workload.request(mode)) for mode in modes])
        self.interval = options.user_rate and 1 / options.user_rate
        # Users start together, and would otherwise call together.
        self.due = time.perf_counter() + random.uniform(0, self.interval)

    def on_stop(self) -> None:
        if self.wire:
            self.wire.channel.close()

    @task
    def call(self) -> None:
        if not self.wire:
            raise StopUser
        gevent.sleep(max(self.due - time.perf_counter(), 0))
        self.due += self.interval
        mode, request = next(self.turns)
        failure, start = None, time.perf_counter()
        try:
            self.workload.check(self.wire.call(self.workload.method, request))
        except ecsm.EcsmError as error:
            failure = error
        self.report(f"{self.workload}, {mode} mode", start, failure)

    def report(self, name: str, start: float, failure: Exception | None) -> None:
        self.environment.events.request.fire(
            request_type="gRPC",
            name=f"{name} (times in µs)",
            start_time=start,
            response_time=(time.perf_counter() - start) * 1e6,
            response_length=0,
            exception=failure,
        )
