"""The `ecsm` command, beside the `openssl` command."""

import base64
import json
import os
import socket
import traceback

import jwt
import pytest
from cryptography import x509

from ecsm import Curve, PrivateKey


@pytest.mark.parametrize(
    ("curve", "hash", "size"),
    [("prime256v1", "sha256", 0), ("p384", "sha384", 2**20 + 1), ("B-409", "sha512", 5 * 2**20)],
)
def test_signatures_and_secrets_interoperate_with_openssl(
    run, openssl, offered, tmp_path, curve, hash, size
):
    offered(Curve.parse(curve))
    (tmp_path / "file").write_bytes(os.urandom(size))
    run("keygen ours --curve", curve)
    assert (tmp_path / "ours").stat().st_mode & 0o777 == 0o600
    openssl("pkey -in ours -check")
    run("sign file -f ours -o ours.sig")
    assert b"OK" in openssl(f"dgst -{hash} -verify ours.pub -signature ours.sig file").stdout

    openssl(f"ecparam -genkey -name {Curve.parse(curve)} -out theirs")
    openssl("pkey -in theirs -pubout -outform DER -out theirs.der")
    openssl(f"dgst -{hash} -sign theirs -out theirs.sig file")
    assert run("verify file -f theirs.der -s theirs.sig").stdout == "valid\n"

    secret = openssl("pkeyutl -derive -inkey ours -peerkey theirs.der -peerform DER").stdout
    assert run("ecdh -f theirs --peer ours.pub").stdout == f"{secret.hex()}\n"


def test_ed25519_interoperates_with_openssl(run, openssl, offered, files):
    offered(Curve.ED25519)
    run("keygen ed -c ed25519")
    expected = openssl("pkeyutl -sign -rawin -inkey ed -in text").stdout
    assert base64.b64decode(run("sign text -f ed").stdout) == expected


def test_a_derived_key_is_the_hkdf_of_openssl_and_is_written_privately(run, openssl, files):
    secret = openssl("pkeyutl -derive -inkey key -peerkey key.pub").stdout.hex()
    options = f"-kdfopt digest:SHA256 -kdfopt hexkey:{secret} -kdfopt info:chat -kdfopt salt:s"
    expected = openssl(f"kdf -binary -keylen 16 {options} HKDF").stdout
    run("ecdh -f key -p key.pub --info chat --salt s --length 16 -o derived")
    assert (files / "derived").read_bytes() == expected
    assert (files / "derived").stat().st_mode & 0o777 == 0o600


def test_an_invalid_signature_exits_with_1(cli, run, files):
    assert cli("verify -f key.pub -s sig", stdin=b"other", status=1).stdout.startswith("invalid: ")
    good = (files / "sig").read_bytes()
    for damaged in (good[:-3], base64.b64encode(good[:-3]), bytes(64)):
        (files / "sig").write_bytes(damaged)
        assert (
            json.loads(run("verify text -f key.pub -s sig --json", status=1).stdout)["valid"]
            is False
        )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"",
        lambda text: f"Signed\n{text}\n".encode(),
        lambda text: json.dumps({"comment": text}).encode(),
        lambda text: f"{text.rstrip('=')}\nsigned".encode(),
        lambda text: b"5VERv8NMvzbJMEkV8xnrLkEaWRtSz9CosKDYjCJjBRnb" * 2,
    ],
    ids=["empty", "titled", "json", "a word after it", "base58"],
)
def test_a_signature_file_that_cannot_be_read_is_not_called_invalid(run, files, save):
    (files / "sig").write_bytes(save(base64.b64encode((files / "sig").read_bytes()).decode()))
    assert "sig is not a signature" in run("verify text -f key.pub -s sig", status=2).stderr


def test_keygen_leaves_nothing_when_the_public_file_is_in_the_way(run, files):
    (files / "key").unlink()
    run("keygen key", status=2)
    assert not (files / "key").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("verify missing -f key.pub -s sig", "missing: No such file"),
        ("verify . -f key.pub -s sig", "Is a directory"),
        ("verify text -f key.pub", "--signature"),
        ("verify -f key.pub -s -", "only one input can be standard input"),
        ("sign -f -", "only one input can be standard input"),
        ("ecdh -f - -p -", "only one input can be standard input"),
        ("--token-file - jwt - -k absent", "only one input can be standard input"),
        ("verify text -f key.pub -s -", "standard input is not a signature"),
        ("verify text -f key -s sig", "ecsm: key is a private key"),
        ("sign text -f key.pub", "ecsm: key.pub is a public key"),
        ("sign text -f /dev/null", "/dev/null is empty"),
        ("sign text -f text", "text is not PEM, DER"),
        ("sign text", "--key NAME"),
        ("sign text -k absent", "ecsm keys list"),
        ("sign text -f key --hash md5", "SHA-256"),
        ("keygen new -c p255", "P-256"),
        ("ecdh -f key -p key.pub --info x --length 0", "length"),
        ("jwt text -k absent", "not JSON"),
        ("jwt -k absent --expires-in soon", "15m"),
        ("csr -k absent --subject XX=1", "--subject"),
        ("status --target nowhere", "HOST:PORT"),
        ("status --ca-file text", "no PEM certificate"),
        ("conformance --vectors absent", "absent: No such file"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(run, files, command, cause):
    said = run(command, status=2).stderr
    assert cause in said and said.startswith("ecsm: ") and said.count("\n") == 1


@pytest.mark.parametrize(
    "command",
    [
        "sign text -f",
        "keys import a",
        "status --token-file",
        "status --client-cert crt --client-key",
    ],
)
def test_a_secret_in_the_place_of_its_files_name_is_not_shown(run, files, openssl, command):
    openssl("req -x509 -key key -subj /CN=a -out crt")
    pem, digits = (files / "key").read_text(), os.urandom(32).hex()
    for text, secret in {
        pem: pem.splitlines()[1][-20:],
        f"0x{digits}": digits,
        json.dumps({"d": digits}): digits,
    }.items():
        said = run(command, text, status=2).stderr
        assert secret not in said and "is not shown" in said
        with pytest.raises(ValueError, match="is not shown") as failure:
            PrivateKey.load(text)
        assert secret not in "".join(traceback.format_exception(failure.value))


def test_an_rsa_key_is_named_as_such(run, openssl, files):
    openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:1024 -out rsa")
    assert "RSA" in run("sign text -f rsa", status=2).stderr


def test_no_server_is_a_failure_to_check_not_an_invalid_signature(cli, files):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{reserved.getsockname()[1]}"
        failure = cli(
            "--target", target, *["verify", "text", "-f", "key.pub", "-s", "sig"], status=2
        )
    assert f"no server is listening at {target}; start ecsmd" in failure.stderr


def test_managing_a_stored_key(cli, run, files, name):
    def keys(words, *more):
        return json.loads(run(f"keys {words} {name} --json", *more).stdout)

    assert keys("import", "key")["curve"] == "P-256"
    assert run("keys public", name).stdout == (files / "key.pub").read_text()
    assert keys("public --jwk")["crv"] == "P-256"
    assert len(keys("rotate")["versions"]) == 2
    assert keys("promote")["primary_version"] == 2
    assert json.loads(run("verify text -s sig --json -k", name).stdout)["key_version"] == 1
    large = bytes(2**21)
    (files / "large.sig").write_text(cli("sign -k", name, stdin=large).stdout)
    cli("verify -s large.sig --key-version 2 -k", name, stdin=large)
    assert keys("publish")["published"]
    assert name in run("keys list", name).stdout
    assert not keys("disable")["enabled"]
    assert "disabled" in run("sign text -k", name, status=2).stderr
    keys("delete")
    assert keys("list") == []


@pytest.mark.parametrize(
    ("curve", "subject"),
    [
        (Curve.P256, r"CN=example.org,O=Example\, Inc.,C=US"),
        (Curve.P384, "/C=US/O=Example, Inc./CN=example.org"),
        (Curve.ED25519, r"cn = example.org, o = Example\, Inc., c = US"),
    ],
)
def test_openssl_accepts_our_csr(run, openssl, client, offered, tmp_path, name, curve, subject):
    offered(curve)
    key = client.create_key(name, curve)
    run(
        "csr -o csr --san *.example.org,::1 --san spiffe://example.org/a -k",
        name,
        "--subject",
        subject,
    )
    checked = openssl("req -in csr -verify -noout -pubkey")
    assert b"verify OK" in checked.stdout + checked.stderr
    assert key.public_key.to_pem().encode() in checked.stdout
    request = x509.load_pem_x509_csr((tmp_path / "csr").read_bytes())
    assert request.subject.rfc4514_string() == r"CN=example.org,O=Example\, Inc.,C=US"
    kinds = [type(name) for name in request.extensions[0].value]
    assert kinds == [x509.DNSName, x509.IPAddress, x509.UniformResourceIdentifier]


def test_jwt(cli, run, client, name):
    pem = client.create_key(name).public_key.to_pem()
    token = cli(
        "jwt - --audience api --expires-in 15m -k", name, stdin=b'{"sub": "a"}'
    ).stdout.strip()
    claims = jwt.decode(token, pem, ["ES256"], audience="api")
    assert (claims["sub"], claims["exp"] - claims["iat"]) == ("a", 900)
    client.create_key(f"{name}.ecdh", purpose="ecdh")
    assert "needs a signing key" in run("jwt -k", f"{name}.ecdh", status=2).stderr


def test_status(run, client):
    assert json.loads(run("status --json").stdout)["workers"] == client.capabilities().workers
    assert "sequential" in run("status --strategies").stdout


def test_shell_completion(cli):
    assert "_ECSM_COMPLETE=bash_complete" in cli("completion bash").stdout
    asking = {
        "_ECSM_COMPLETE": "bash_complete",
        "COMP_WORDS": "ecsm keygen -c p-3",
        "COMP_CWORD": "3",
    }
    assert cli("", env=asking).stdout == "plain,P-384\n"
