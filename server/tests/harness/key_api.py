"""Both services without the client library in between, for tests of stored keys and access."""
# mypy: ignore-errors

import contextlib
import json
import subprocess
import time
import urllib.error
import urllib.request

import grpc
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ecsm.connection import methods
from ecsm.v1 import crypto_service_pb2, key_service_pb2

from .ecsmd import ECSMD, PATIENCE_SECONDS

MESSAGE = b"message"
CODES = {code.value[0]: code.name for code in grpc.StatusCode}


class Api:
    """api.GetKey(name="a") builds the request and makes the call."""

    def __init__(self, channel, token=None):
        self.channel = channel
        self.methods = methods(channel)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, rpc):
        return lambda **fields: self.start(rpc, **fields).result()

    def start(self, rpc, timeout=PATIENCE_SECONDS, **fields):
        kind = (vars(key_service_pb2) | vars(crypto_service_pb2))[f"{rpc}Request"]
        return self.methods[rpc].future(kind(**fields), timeout, self.metadata)

    def stream(self, operations):
        requests = (
            crypto_service_pb2.StreamRequest(id=id, operation=operation)
            for id, operation in enumerate(operations)
        )
        return self.methods["Stream"](requests, PATIENCE_SECONDS, self.metadata)

    def create(self, name, curve="P256", purpose="SIGN", **more):
        fields = {"curve": f"CURVE_{curve}", "purpose": f"KEY_PURPOSE_{purpose}"}
        return self.CreateKey(name=name, **fields, **more).key

    def sign(self, name, version=0):
        return self.Sign(**signing(name, version))

    def verify(self, name, signature, version=0):
        return self.Verify(**signing(name, version), signature=signature)


def signing(name, version=0):
    return {"stored_key": {"name": name, "version": version}, "message": MESSAGE}


def code_of(call, *arguments, **fields):
    try:
        call(*arguments, **fields)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


@contextlib.contextmanager
def refused(code, part=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code, caught.value.details()
    assert part in caught.value.details()


def check_signature(public_key_pem, signature):
    """By another implementation. For P-256."""
    key = serialization.load_pem_public_key(public_key_pem.encode())
    key.verify(signature, MESSAGE, ec.ECDSA(hashes.SHA256()))


def seconds_until(condition):
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < PATIENCE_SECONDS
        time.sleep(0.02)
    return time.monotonic() - start


def admin(*words, status=0, stdin=""):
    """Runs ecsm-admin, and returns all that it printed."""
    command = [ECSMD.with_name("ecsm-admin"), *map(str, words)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def fetch(url, tls=None):
    """Returns the status and the body."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    try:
        response = urllib.request.build_opener(*handlers).open(url, timeout=PATIENCE_SECONDS)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def jwks(server, name):
    return fetch(f"http://{server.metrics_address}/v1/keys/{name}/jwks.json")


def audit_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def need_namespaces(*options):
    """The prefix that runs a command in new namespaces."""
    prefix = ["unshare", "--map-root-user", *options]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine does not allow user namespaces")
    return prefix
