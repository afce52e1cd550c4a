"""A server under a hostile load, and what must still be true of it."""

import contextlib
import re
import threading

import grpc
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from harness.ecsmd import ROOT, Server
from harness.key_api import Api
from harness.neighbours import QUIET, sign_request, write_open_policy

MIB = 1 << 20
KILL_ABOVE_MIB = 1024
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_retries", 0)]


def predicted_mib(connections=0, tls=False):
    """By the formula that the manual gives operators."""
    formula = r"memory = (\d+) MiB \+ connections . \((\d+) KiB, or (\d+) KiB with TLS\)"
    found = re.search(formula, (ROOT / "docs/operations.md").read_text())
    return int(found[1]) + int(found[3 if tls else 2]) * connections / 1024


def check_answer(request, answer):
    key = ec.derive_private_key(int.from_bytes(request.private_key.scalar, "big"), ec.SECP256R1())
    key.public_key().verify(answer.signature, request.message, ec.ECDSA(hashes.SHA256()))


class Besieged(Server):
    """A server with two identities and a port for probes, which is killed if it grows too large."""

    def __init__(self, folder, *flags, policy=True, **options):
        self.tokens = policy
        flags += (write_open_policy(folder / "policy.yaml"),) if policy else ()
        super().__init__(folder, "--workers=2", "--health_listen=127.0.0.1:0", *flags, **options)
        self.probes = self.wait_for_log(r"health probes on (\S+)")[1]
        self.peak_mib = 0
        self.over = threading.Event()
        self.guard = threading.Thread(target=self.watch_memory)
        self.guard.start()

    def end(self):
        self.over.set()
        self.guard.join()
        self.kill()
        print(f"The server's memory peaked at {self.peak_mib:.0f} MiB.")

    def watch_memory(self):
        with contextlib.suppress(OSError):  # It has exited.
            while not self.over.wait(0.02):
                self.peak_mib = self.resident_mib(peak=True)
                if self.peak_mib > KILL_ABOVE_MIB:
                    self.kill()

    def serves_a_newcomer(self, sizes=(32, MIB)):
        """On a new connection, without a retry. Health must agree, in all three places."""
        with grpc.insecure_channel(self.target, OWN_CONNECTION) as channel:
            for size in sizes:
                request = sign_request(size)
                answer = Api(channel, QUIET if self.tokens else None).Sign(
                    private_key=request.private_key, message=request.message, timeout=20
                )
                check_answer(request, answer)
        for address in (self.target, self.probes):
            with grpc.insecure_channel(address, OWN_CONNECTION) as channel:
                answer = HealthStub(channel).Check(HealthCheckRequest(), timeout=20)
                assert answer.status == HealthCheckResponse.SERVING
        self.http_get("/healthz")

    def refusals(self):
        return self.metric("ecsm_refusals_total") + self.metric("ecsm_denials_total")

    def refused_clearly(self, crowd, others=()):
        """Every call that failed was told why, and was counted. `others` are no refusals."""
        failed = {end: n for end, n in crowd.ended().items() if end.code not in ("OK", *others)}
        clear = ("RESOURCE_EXHAUSTED", "UNAUTHENTICATED", "DEADLINE_EXCEEDED")
        assert [end for end in failed if end.code not in clear or not end.details] == []
        assert self.refusals() >= sum(failed.values()), failed

    def kept_its_memory(self, connections=0):
        assert self.peak_mib <= KILL_ABOVE_MIB
        assert self.resident_mib(peak=True) <= predicted_mib(connections)
