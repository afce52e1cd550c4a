"""A gRPC proxy in front of a real server, which can count, hold, refuse and corrupt."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc

from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import key_service_pb2 as key_pb


def flip(data):
    return data[:-1] + bytes([data[-1] ^ 1])


class Proxy(grpc.GenericRpcHandler):
    """Spoils every `corrupt_every`th answer, and fails the first calls with `refuse`'s codes.

    `before(method, request, context)` may wait or abort. `after(method, answer, context)` may too,
    or change the answer. `seen` has each call's method and request.
    """

    def __init__(
        self,
        upstream,
        *,
        corrupt_every=0,
        refuse=(),
        saying="refused by the proxy",
        before=None,
        after=None,
    ):
        self.calls, self.seen = Counter(), []
        self._before, self._after = before, after
        self.corrupted = 0
        self._upstream, self._corrupt_every, self._refuse = upstream, corrupt_every, list(refuse)
        self._saying, self._answers = saying, 0
        self._lock = threading.Lock()
        self._server = grpc.server(ThreadPoolExecutor(32), [self])
        self.target = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop(None).wait()

    def _due(self):
        with self._lock:
            self._answers += 1
            due = bool(self._corrupt_every) and self._answers % self._corrupt_every == 0
            self.corrupted += due
            return due

    def _spoil(self, answer):
        if isinstance(answer, pb.BatchResponse):
            for result in answer.results:
                self._spoil(getattr(result, result.WhichOneof("response")))
        elif isinstance(answer, pb.StreamResponse):
            self._spoil(getattr(answer.result, answer.result.WhichOneof("response")))
        elif not self._due():
            pass
        elif isinstance(answer, pb.GenerateKeyResponse):
            answer.public_key.point = flip(answer.public_key.point)
        elif isinstance(answer, pb.EcdhResponse):
            answer.shared_secret = flip(answer.shared_secret)
        elif isinstance(answer, pb.SignResponse):
            answer.signature = flip(answer.signature)
        elif isinstance(answer, pb.VerifyResponse):
            answer.valid, answer.reason = not answer.valid, "corrupted"
        else:
            answer.code = grpc.StatusCode.INTERNAL.value[0]
        return answer

    def service(self, details):
        name = details.method.rpartition("/")[2]
        computes = name in ("GenerateKey", "Ecdh", "Sign", "Verify", "Batch", "Stream")

        def relayed(response):
            if not computes:
                return response
            return self._spoil(
                getattr(pb, f"{name}Response").FromString(response)
            ).SerializeToString()

        def unary(request, context):
            messages = pb if hasattr(pb, f"{name}Request") else key_pb
            parsed = getattr(messages, f"{name}Request").FromString(request)
            with self._lock:
                self.calls[name] += 1
                self.seen.append((name, parsed))
                refusal = self._refuse.pop(0) if self._refuse else None
            if refusal:
                context.abort(refusal, self._saying)
            if self._before:
                self._before(name, parsed, context)
            credential = [
                pair for pair in details.invocation_metadata if pair[0] == "authorization"
            ]
            try:
                response = self._upstream.unary_unary(details.method)(request, metadata=credential)
            except grpc.RpcError as error:
                code = grpc.StatusCode.INTERNAL if computes and self._due() else error.code()
                context.abort(code, error.details())
            if self._after:
                answer = getattr(messages, f"{name}Response").FromString(response)
                self._after(name, answer, context)
                response = answer.SerializeToString()
            return relayed(response)

        def stream(requests, context):
            return map(relayed, self._upstream.stream_stream(details.method)(requests))

        if name == "Stream":
            return grpc.stream_stream_rpc_method_handler(stream)
        return grpc.unary_unary_rpc_method_handler(unary)
