# mypy: allow-untyped-calls
"""A gRPC user for locust: ECDH with a key pair of its own, every answer checked.

locust -f loadtest/locustfile.py --host 127.0.0.1:50051 --curve P521 --mode latency
"""

import argparse
import random
import time
from pathlib import Path

import gevent
import grpc
import grpc.experimental.gevent
from locust import User, events, task
from locust.env import Environment

from ecsm.v1 import crypto_service_pb2 as api
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from ecsm.v1.schedule_pb2 import Schedule

grpc.experimental.gevent.init_gevent()

TIMEOUT_SECONDS = 10


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--curve", default="P521", help="such as P256 or B571")
    parser.add_argument("--mode", default="auto", choices=["auto", "latency", "throughput"])
    parser.add_argument("--user-rate", type=float, default=50, help="calls a second, per user")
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
        lambda start_time, response_time, **_: rows.append(f"{start_time},{response_time}\n")
    )
    environment.events.quitting.add_listener(lambda **_: Path(path).write_text("".join(rows)))


events.init_command_line_parser.add_listener(add_options)
events.init.add_listener(keep_times)


class EcdhUser(User):
    host = "127.0.0.1:50051"

    def on_start(self) -> None:
        options = self.environment.parsed_options
        self.interval = 1 / options.user_rate
        self.channel = grpc.insecure_channel(self.host)
        self.stub = CryptoServiceStub(self.channel)
        curve = "CURVE_" + options.curve.upper().replace("-", "")
        own, peer = (
            self.stub.GenerateKey(api.GenerateKeyRequest(curve=curve), timeout=TIMEOUT_SECONDS)
            for _ in range(2)
        )
        self.request = api.EcdhRequest(
            private_key=own.private_key,
            peer_public_key=peer.public_key,
            schedule=Schedule(mode="MODE_" + options.mode.upper()),
        )
        other_side = api.EcdhRequest(private_key=peer.private_key, peer_public_key=own.public_key)
        self.expected = self.stub.Ecdh(other_side, timeout=TIMEOUT_SECONDS).shared_secret
        # Users start together, and would otherwise call together.
        self.due = time.perf_counter() + random.uniform(0, self.interval)

    def on_stop(self) -> None:
        self.channel.close()

    @task
    def ecdh(self) -> None:
        gevent.sleep(max(self.due - time.perf_counter(), 0))
        self.due += self.interval
        failure: Exception | None = None
        start = time.perf_counter()
        try:
            if self.stub.Ecdh(self.request, timeout=TIMEOUT_SECONDS).shared_secret != self.expected:
                failure = ValueError("the two sides' secrets differ")
        except grpc.RpcError as error:
            failure = error
        self.environment.events.request.fire(
            request_type="gRPC",
            name="Ecdh",
            start_time=start,
            response_time=(time.perf_counter() - start) * 1000,
            response_length=0,
            exception=failure,
        )
