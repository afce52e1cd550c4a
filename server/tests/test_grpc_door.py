"""What the gRPC door does for itself: compression, reflection, unknown methods and idle time."""

import gzip
import zlib

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from ecsm.v1 import crypto_service_pb2 as api
from harness.key_api import Api, code_of
from harness.raw_grpc import Crowd, Request, framed
from harness.server_load import wait_until

MIB = 1 << 20
SIGN = "/ecsm.v1.CryptoService/Sign"


def signing(size):
    key = {"curve": "CURVE_P256", "scalar": bytes(31) + b"\2"}
    return api.SignRequest(private_key=key, message=bytes(size), deterministic=True)


def ending(server, request):
    with Crowd() as crowd:
        crowd.connect(server.target, [request])
        wait_until(crowd.ended)
        (end,) = crowd.ended()
        return end


def compressed(body, encoding="gzip", path=SIGN):
    return Request(path, framed(body, compressed=True), None, (("grpc-encoding", encoding),))


@pytest.mark.parametrize("size", [500, 8100, 8200, MIB])
@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_compressed_request_gets_the_answer_of_a_plain_one(server, size, compression):
    request, crypto = signing(size), server.crypto
    expected = crypto.Sign(request).signature
    assert crypto.Sign(request, compression=compression).signature == expected
    batch = api.BatchRequest(operations=[{"sign": request}] * 3)
    results = list(crypto.Batch(batch, compression=compression).results)
    items = [api.StreamRequest(operation={"sign": request})] * 3
    results += [answer.result for answer in crypto.Stream(iter(items), compression=compression)]
    assert [result.sign.signature for result in results] == [expected] * 6


@pytest.mark.parametrize("size", [500, MIB])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda good: good[:-1],
        lambda good: good + b"\0",
        lambda good: good[:-5] + bytes([good[-5] ^ 1]) + good[-4:],
        lambda good: zlib.compress(gzip.decompress(good)),
    ],
    ids=["cut short", "with more after it", "a wrong checksum", "another encoding"],
)
def test_a_badly_compressed_request_is_refused(server, size, spoil):
    good = gzip.compress(signing(size).SerializeToString())
    assert ending(server, compressed(good)).code == "OK"
    end = ending(server, compressed(spoil(good)))
    assert (end.code, "grpc-encoding" in end.details) == ("INVALID_ARGUMENT", True)


def test_the_limit_on_a_request_holds_once_it_is_inflated(server):
    overhead = signing(4 * MIB - 100).ByteSize() - (4 * MIB - 100)
    for excess, code in ((0, "INVALID_ARGUMENT"), (1, "RESOURCE_EXHAUSTED")):
        body = signing(4 * MIB - overhead + excess).SerializeToString()
        assert ending(server, compressed(gzip.compress(body))).code == code


def test_a_health_request_may_be_compressed(server):
    request = compressed(gzip.compress(b""), path="/grpc.health.v1.Health/Check")
    assert ending(server, request).code == "OK"


def test_a_call_without_a_request_is_refused(server):
    assert ending(server, Request(SIGN, b"")).code == "INVALID_ARGUMENT"


def test_an_unknown_method_is_called_unimplemented(server):
    call = server.channel.unary_unary("/ecsm.v1.CryptoService/Encrypt").future(b"")
    assert call.code() == grpc.StatusCode.UNIMPLEMENTED


def test_reflection_describes_every_service_that_it_lists(server):
    database = ProtoReflectionDescriptorDatabase(server.channel)
    pool = DescriptorPool(database)
    services = [pool.FindServiceByName(name) for name in database.get_services()]
    assert all(service.methods for service in services)
    sign = pool.FindServiceByName("ecsm.v1.CryptoService").methods_by_name["Sign"]
    assert sign.input_type.fields_by_name["stored_key"].message_type.full_name == "ecsm.v1.KeyRef"


@pytest.mark.parametrize("package", ["v1", "v1alpha"])
def test_reflection_goes_on_after_an_unknown_name(server, package):
    ask = server.channel.stream_stream(
        f"/grpc.reflection.{package}.ServerReflection/ServerReflectionInfo",
        reflection_pb2.ServerReflectionRequest.SerializeToString,
        reflection_pb2.ServerReflectionResponse.FromString,
    )
    names = ["no.Such", "ecsm.v1.CryptoService.Sign"]
    requests = [reflection_pb2.ServerReflectionRequest(file_containing_symbol=n) for n in names]
    unknown, known = ask(iter(requests))
    assert unknown.error_response.error_code == grpc.StatusCode.NOT_FOUND.value[0]
    assert known.file_descriptor_response.file_descriptor_proto


def test_the_port_for_probes_serves_health_and_nothing_else(start_server):
    own = start_server("--health_listen=127.0.0.1:0", "--insecure")
    with grpc.insecure_channel(own.wait_for_log(r"health probes on (\S+)")[1]) as probes:
        assert code_of(HealthStub(probes).Check, HealthCheckRequest(service="liveness")) == "OK"
        assert code_of(Api(probes).create, "a") == "UNIMPLEMENTED"
        assert code_of(ProtoReflectionDescriptorDatabase(probes).get_services) == "UNIMPLEMENTED"


def test_an_idle_connection_is_closed_and_its_client_comes_back(start_server):
    own = start_server("--max_connection_idle=200ms")
    states = []
    own.channel.subscribe(states.append)
    Api(own.channel).GetCapabilities()
    wait_until(lambda: states[-1] == grpc.ChannelConnectivity.IDLE and len(states) > 1)
    assert code_of(Api(own.channel).GetCapabilities) == "OK"
