"""The three ways to send operations. Each returns one result for each, in order."""

from collections.abc import Callable, Sequence

import grpc

from ecsm.client import Client
from ecsm.connection import methods
from ecsm.v1 import crypto_service_pb2 as pb

Transport = Callable[[Client, Sequence[pb.Operation]], list[pb.Result]]

_UNARY_METHODS = {"generate_key": "GenerateKey", "ecdh": "Ecdh", "sign": "Sign", "verify": "Verify"}
# These say nothing about the answer under test, so they end the run.
_BROKEN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNAUTHENTICATED)
_BATCH_OPERATIONS = 1024


def _as_result(client: Client, failure: grpc.RpcError) -> pb.Result:
    if failure.code() in _BROKEN:
        raise client.connection.explain(failure) from None
    return pb.Result(error=pb.Error(code=failure.code().value[0], message=failure.details()))


def _misdelivered(what: str, count: int) -> list[pb.Result]:
    error = pb.Error(code=grpc.StatusCode.DATA_LOSS.value[0], message=what)
    return [pb.Result(error=error)] * count


def unary(client: Client, operations: Sequence[pb.Operation]) -> list[pb.Result]:
    stubs, results = methods(client.channel), []
    for operation in operations:
        name = str(operation.WhichOneof("request"))
        call = stubs[_UNARY_METHODS[name]]
        try:
            response = call(getattr(operation, name), client.timeout, client.connection.metadata)
            results.append(pb.Result(**{name: response}))
        except grpc.RpcError as failure:
            results.append(_as_result(client, failure))
    return results


def batch(client: Client, operations: Sequence[pb.Operation]) -> list[pb.Result]:
    call = methods(client.channel)["Batch"]
    results: list[pb.Result] = []
    for start in range(0, len(operations), _BATCH_OPERATIONS):
        part = operations[start : start + _BATCH_OPERATIONS]
        request = pb.BatchRequest(operations=part)
        try:
            answers = call(request, client.timeout, client.connection.metadata).results
        except grpc.RpcError as failure:
            answers = [_as_result(client, failure)] * len(part)
        if len(answers) != len(part):
            answers = _misdelivered(f"{len(answers)} results for {len(part)} operations", len(part))
        results += answers
    return results


def stream(client: Client, operations: Sequence[pb.Operation]) -> list[pb.Result]:
    # The ids are the caller's own, so use some that a counter or a 32-bit field would not give.
    requests = [
        pb.StreamRequest(id=2**64 - 1 - i, operation=operation)
        for i, operation in enumerate(operations)
    ]
    call = methods(client.channel)["Stream"]
    try:
        responses = list(call(iter(requests), client.timeout, client.connection.metadata))
    except grpc.RpcError as failure:
        return [_as_result(client, failure)] * len(operations)
    responses.sort(key=lambda response: -response.id)
    if [response.id for response in responses] != [request.id for request in requests]:
        return _misdelivered("the stream did not answer each id once", len(operations))
    return [response.result for response in responses]


TRANSPORTS: dict[str, Transport] = {"unary": unary, "batch": batch, "stream": stream}
