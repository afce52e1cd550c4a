"""TLS, tokens, the ECSM_* variables, and what may cross a network in the clear."""

import asyncio
import hashlib
import json
import os
import tempfile

import grpc
import pytest

import ecsm
from ecsm import Client, Tls
from ecsm.connection import Connection


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for variable in [name for name in os.environ if name.startswith("ECSM_")]:
        monkeypatch.delenv(variable)


@pytest.fixture
def guarded(start_server, openssl, tmp_path):
    """Starts a server with TLS, and a policy that lets the token `narrow` generate keys."""
    for who in ("server", "client"):
        openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            f"-addext subjectAltName=DNS:{who}.test -keyout {who}.key -out {who}.crt"
        )
    identity = {
        "tokens": [f"sha256:{hashlib.sha256(b'narrow').hexdigest()}"],
        "certificates": ["client.test"],
        "allow": ["generate_key"],
    }
    (tmp_path / "policy").write_text(json.dumps({"identities": {"tester": identity}}))
    flags = {"tls_cert_file": "server.crt", "tls_key_file": "server.key", "policy_file": "policy"}

    def start(**more):
        server = start_server(
            *(f"--{flag}={tmp_path / file}" for flag, file in (flags | more).items())
        )
        return {"ECSM_TARGET": server.target}

    return start


TRUST = "--ca-file server.crt --server-name server.test"


def test_tls_and_tokens(run, guarded, tmp_path):
    env = guarded()
    (tmp_path / "token").write_bytes(b"narrow\r\n")
    run(f"keygen new {TRUST} --token-file token", env=env)
    run(f"status {TRUST}", env=env | {"ECSM_TOKEN": "narrow"})
    for command, cause in {
        "status": "if it uses TLS",
        "status --ca-file client.crt --server-name server.test": "untrusted certificate",
        "status --ca-file server.crt": "set the server name",
        f"status {TRUST}": "ECSM_TOKEN",
        f"keys create denied {TRUST} --token-file token": "ask for a grant",
    }.items():
        assert cause in run(command, "--target", env["ECSM_TARGET"], status=2).stderr
    assert "does not use TLS" in run(f"status {TRUST}", status=2).stderr

    done = run(f"conformance -c p256 {TRUST} --token-file token", env=env)
    assert "skipped: the policy denies them" in done.stdout


def test_mutual_tls(run, guarded):
    env = guarded(tls_client_ca_file="client.crt")
    run(f"status {TRUST} --client-cert client.crt --client-key client.key", env=env)
    assert "client certificate" in run(f"status {TRUST}", env=env, status=2).stderr
    mismatched = f"status {TRUST} --client-cert client.crt --client-key server.key"
    assert "private key" in run(mismatched, env=env, status=2).stderr


def test_a_client_reads_the_variables_that_the_command_reads(guarded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "token").write_text("narrow\r\n", "utf-8-sig")
    variables = guarded(tls_client_ca_file="client.crt") | {
        "ECSM_CA_FILE": "server.crt",
        "ECSM_SERVER_NAME": "server.test",
        "ECSM_CLIENT_CERT": "client.crt",
        "ECSM_CLIENT_KEY": "client.key",
        "ECSM_TOKEN": "wrong",
        "ECSM_TIMEOUT": "70",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ecsm.UnauthenticatedError):
        Client().generate_key("P-256")
    assert Client(token="").generate_key("P-256")  # By the certificate alone.
    monkeypatch.setenv("ECSM_TOKEN_FILE", "token")
    assert Client().generate_key("P-256") and Client().timeout == 70
    assert asyncio.run(ecsm.AsyncClient().generate_key("P-256"))
    assert Client(tls=False).connection.credentials is None


@pytest.mark.parametrize(
    ("variable", "value"), [("ECSM_TLS", "maybe"), ("ECSM_INSECURE", "2"), ("ECSM_TIMEOUT", "5s")]
)
def test_a_variable_that_makes_no_sense_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ecsm.InvalidArgumentError, match=variable):
        Client()


def test_certificates_and_keys_are_read_as_people_save_them(guarded, openssl, tmp_path):
    target = guarded(tls_client_ca_file="client.crt")["ECSM_TARGET"]
    forms = {
        "bom": lambda pem: pem.replace("\n", "\r\n").encode("utf-8-sig"),
        "titled": lambda pem: f"Müller & Söhne\n\n{pem}".encode("cp1252"),
        "indented": lambda pem: pem.replace("\n", "\n  ").encode(),
    }
    for name in ("server.crt", "client.crt", "client.key"):
        for form, save in forms.items():
            (tmp_path / f"{name}.{form}").write_bytes(save((tmp_path / name).read_text()))
        tool = "pkcs8 -topk8 -nocrypt" if "key" in name else "x509"
        openssl(f"{tool} -in {name} -outform DER -out {name}.der")
    for form in (*forms, "der"):
        paths = [tmp_path / f"{name}.{form}" for name in ("server.crt", "client.crt", "client.key")]
        with Client(target, tls=Tls(*paths, "server.test")) as client:
            assert client.capabilities(), form
    openssl("x509 -in server.crt -addtrust serverAuth -trustout -out trusted.crt")
    with Client(target, tls=Tls(tmp_path / "trusted.crt", *paths[1:], "server.test")) as client:
        assert client.capabilities()
    (tmp_path / "wide.crt").write_text((tmp_path / "server.crt").read_text(), "utf-16")
    with pytest.raises(ecsm.InvalidArgumentError, match=r"wide\.crt is not UTF-8"):
        Client(target, tls=Tls(tmp_path / "wide.crt"))


@pytest.mark.parametrize(
    ("curve", "key"), [("Ed25519", "ed25519"), ("P-521", "ec -pkeyopt ec_paramgen_curve:P-521")]
)
def test_a_server_certificate_that_grpcio_cannot_use_is_named(
    start_server, openssl, tmp_path, curve, key
):
    openssl(f"req -x509 -newkey {key} -nodes -subj /CN=server.test -keyout key -out crt")
    server = start_server(f"--tls_cert_file={tmp_path}/crt", f"--tls_key_file={tmp_path}/key")
    with (
        Client(server.target, tls=Tls(tmp_path / "crt", server_name="server.test")) as client,
        pytest.raises(ecsm.UnavailableError, match=f"server's certificate is on {curve}.*P-256"),
    ):
        client.capabilities()


@pytest.fixture
def remote(server, monkeypatch):
    """A target that is not on this machine, as far as a client knows, and leads to `server`."""
    monkeypatch.setattr(Connection, "open", lambda _: grpc.insecure_channel(server.target))
    return "ecsm.invalid:50051"


def test_no_secret_crosses_a_network_in_the_clear(remote, client, name, monkeypatch):
    private_key, public_key = client.generate_key("P-256")
    client.create_key(f"{name}.ecdh", purpose="ecdh")
    exposing = [
        lambda c: c.sign(private_key, b""),
        lambda c: c.sign(private_key, bytes(2**21)),
        lambda c: c.import_key(name, private_key),
        lambda c: c.generate_key("P-256"),
        lambda c: c.ecdh(f"{name}.ecdh", public_key),
        lambda c: next(c.sign_many(private_key, [b""])),
        lambda c: next(c.generate_keys("P-256", 1)),
        lambda c: next(c.ecdh_many(f"{name}.ecdh", [public_key])),
    ]
    for call in [
        *exposing,
        lambda _: Client(remote, token="secret"),
        lambda _: asyncio.run(ecsm.AsyncClient(remote).sign(private_key, b"")),
    ]:
        with pytest.raises(ecsm.InvalidArgumentError, match="in the clear"):
            call(Client(remote))
    monkeypatch.setenv("ECSM_INSECURE", "1")
    with Client(remote) as insecure:
        assert all(call(insecure) for call in exposing)
    with Client(remote, insecure=False) as plain:
        assert plain.verify(public_key, b"", plain.sign(name, b""))


@pytest.mark.parametrize(
    ("target", "local"),
    [
        ("unix:/run/ecsm.sock", True),
        ("[::1]:1", True),
        ("dns:///localhost:1", True),
        ("ipv4:127.0.0.1:1,127.0.0.2:1", True),
        ("ipv4:127.0.0.1:1,192.0.2.1:1", False),
        ("dns://192.0.2.1:53/localhost:1", False),
        ("localhost.invalid:1", False),
    ],
)
def test_which_targets_are_on_this_machine(target, local):
    assert Connection(target, False, None, False).may_carry_secrets is local  # Nothing is dialled.


def test_a_unix_socket_carries_keys_and_tokens(start_server, run):
    with tempfile.TemporaryDirectory(suffix=" 100%") as folder:  # A socket's path must be short.
        target = f"unix:{folder}/ecsm"
        start_server(f"--listen={target}")
        with Client(target, token="any") as client:
            client.import_key("a", client.generate_key("P-256").private_key)
        assert "P-256" in run("keys get a --target", target).stdout
