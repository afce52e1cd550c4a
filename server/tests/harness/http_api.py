"""The listener of --http_listen, and the stock programs that tests point at it."""

import base64
import http.client
import json
import os
import shutil
import ssl
import subprocess
from contextlib import closing
from unittest import mock

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.certificates import AUTHORITY
from harness.ecsmd import PATIENCE_SECONDS, dial
from harness.key_api import MESSAGE

HTTP_FLAG = "--http_listen=127.0.0.1:0"


def b64(data):
    return base64.b64encode(data).decode()


class HttpApi:
    """Each call has a connection of its own, and returns the status and the JSON."""

    def __init__(self, server, tls=None):
        self.server = server
        self.address = server.wait_for_log(r"HTTP API on (?:https?://)?(\S+)")[1]
        self.tls = tls
        port = self.address.rpartition(":")[2]
        self.url = f"https://localhost:{port}" if tls else f"http://{self.address}"

    def connect(self):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = dial(self.address)
        if self.tls:
            connection.sock = self.tls.wrap_socket(connection.sock, server_hostname="localhost")
        return connection

    def send(self, method, path, body=None, headers=None, over=None):
        """A body that is not bytes is written as JSON. `over` is a connection to use and keep."""
        if over is None:
            with closing(self.connect()) as own:
                return self.send(method, path, body, headers, own)
        text = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        over.request(method, path, text, headers or {})
        response = over.getresponse()
        self.last_headers = response.headers
        return response.status, json.loads(response.read() or "null")

    def rpc(self, method, body=None, **more):
        """`method` is such as "KeyService/GetKey"."""
        return self.send("POST", f"/ecsm.v1.{method}", body, **more)

    def kms(self, action, body=None, headers=None, **more):
        target = {"X-Amz-Target": f"TrentService.{action}"}
        return self.send("POST", "/", body, target | (headers or {}), **more)

    def call(self, method, path, body=None, **more):
        """As Vault.call."""
        return self.send(method, f"/v1/{path}", body, **more)

    def aws_variables(self, token=None):
        """With these an AWS client looks for no other host and no other credential."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_KMS": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "unused",
            "AWS_SECRET_ACCESS_KEY": "unused",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        } | ({"AWS_SESSION_TOKEN": token} if token else {})

    def vault_variables(self, token="unused"):
        return {"VAULT_ADDR": self.url, "VAULT_TOKEN": token}


def trusting(folder, client=None):
    """The TLS settings of a client of a server that has AUTHORITY's certificate."""
    context = ssl.create_default_context(cadata=AUTHORITY.pem.decode())
    context.verify_flags = ssl.VERIFY_DEFAULT
    if client:
        (folder / "client").write_bytes(client.chain + client.key_pem)
        context.load_cert_chain(folder / "client")
    return context


def need_module(name):
    return pytest.importorskip(name, reason=f"`make deps-http-clients` installs {name}")


def run_stock(folder, variables, program, *words, succeeds=True):
    """Runs a program in `folder`, with none of the user's own settings. Returns what it printed."""
    path = shutil.which(program) or pytest.skip(f"`make deps-http-clients` installs {program}")
    done = subprocess.run(
        [path, *map(str, words)],
        cwd=folder,
        env={"HOME": str(folder), "PATH": os.defpath} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE_SECONDS,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


def check_with_cryptography(public_key, signature, hash=hashes.SHA256, message=MESSAGE):
    """`public_key` is PEM as text, or DER."""
    if isinstance(public_key, str):
        key = serialization.load_pem_public_key(public_key.encode())
    else:
        key = serialization.load_der_public_key(public_key)
    ecdsa = isinstance(key, ec.EllipticCurvePublicKey)
    key.verify(signature, message, *([ec.ECDSA(hash())] if ecdsa else []))


def cosign_signs_and_verifies(folder, variables, uri, public_key_pem):
    """With no transparency log and an empty trusted root, cosign asks no other host anything."""
    (folder / "file").write_bytes(MESSAGE)
    (folder / "other").write_bytes(MESSAGE + b"!")
    root = {"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}
    (folder / "root").write_text(json.dumps(root))
    common = [f"--key={uri}", "--bundle=bundle"]
    offline = ["--use-signing-config=false", "--tlog-upload=false", "--yes"]
    run_stock(folder, variables, "cosign", "sign-blob", *common, *offline, "file")
    signature = json.loads((folder / "bundle").read_text())["messageSignature"]["signature"]
    check_with_cryptography(public_key_pem, base64.b64decode(signature))
    verify = ["verify-blob", *common, "--trusted-root=root", "--insecure-ignore-tlog"]
    run_stock(folder, variables, "cosign", *verify, "file")
    run_stock(folder, variables, "cosign", *verify, "other", succeeds=False)


def kms_client(api, token=None, authority=None):
    """boto3, reading the variables that a user would set, and no others."""
    boto3, config = need_module("boto3"), need_module("botocore.config")
    variables = api.aws_variables(token) | ({"AWS_CA_BUNDLE": str(authority)} if authority else {})
    with mock.patch.dict(os.environ, variables, clear=True):
        session = boto3.Session(region_name=variables["AWS_REGION"])
        client = session.client("kms", config=config.Config(retries={"total_max_attempts": 1}))
    assert client.meta.endpoint_url == api.url
    return client


def hvac_client(api, token="unused", authority=None, namespace=None):
    session = need_module("requests").Session()
    session.trust_env = False  # No proxy.
    session.verify = str(authority) if authority else True
    return need_module("hvac").Client(api.url, token, namespace=namespace, session=session)
