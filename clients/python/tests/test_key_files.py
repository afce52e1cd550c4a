"""Keys as people have them, made by the programs that people make them with."""

import base64
import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import serialization

import ecsm
from ecsm import Curve, PrivateKey, PublicKey


def jwk_of(files, **more):
    point = PublicKey.from_cryptography(
        serialization.load_pem_public_key((files / "key.pub").read_bytes())
    ).point
    x, y = (base64.b64encode(half).decode() for half in (point[1:33], point[33:]))
    return {"kty": "EC", "crv": "P-256", "x": x, "y": y, **more}


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def test_public_keys_in_wrappers(run, files, openssl):
    pem = (files / "key.pub").read_text()
    der = openssl("pkey -pubin -in key.pub -outform DER").stdout
    azure = jwk_of(files, kty="EC-HSM", d=None, n=None)
    openssl("req -x509 -key key -subj /CN=a -out crt")
    forms = {
        "Windows": f"Our key:\n\n{pem}".replace("\n", "\r\n").encode("utf-8-sig"),
        "a title in Latin-1": f"Clé\n{pem}".encode("latin-1"),
        "on one line": pem.replace("\n", " "),
        "a JSON string": json.dumps(pem),
        "base64 of DER": base64.encodebytes(der),
        "base64 of PEM": base64.b64encode(pem.encode()),
        "base64 of a JWK": base64.urlsafe_b64encode(json.dumps(azure).encode()),
        "hex of DER": f"0x{der.hex()}\n",
        "DER and a line end": der + b"\n",
        "null members": json.dumps(jwk_of(files, d=None, k=None)),
        "Azure": json.dumps({"attributes": {}, "key": azure}),
        "AWS": json.dumps({"KeyId": "a", "PublicKey": base64.b64encode(der).decode()}),
        "a set of one": json.dumps({"keys": [jwk_of(files)]}),
        "trusted": openssl("x509 -in crt -addtrust codeSigning -trustout").stdout,
        "PKCS#12": openssl("pkcs12 -export -inkey key -in crt -passout pass:").stdout,
    }
    for form, content in forms.items():
        (files / form).write_bytes(content.encode() if isinstance(content, str) else content)
        assert run("verify text -s sig -f", form).stdout == "valid\n"


def test_no_private_key_travels_as_a_public_one(files, openssl):
    pem, der = (files / "key").read_bytes(), openssl("pkey -in key -outform DER").stdout
    for private in (
        pem,
        der,
        base64.b64encode(der),
        openssl("ec -in key -param_enc explicit -outform DER").stdout,
        openssl("ecparam -name P-256 -genkey").stdout,
        openssl("pkcs8 -topk8 -in key -outform DER -passout pass:a").stdout,
        json.dumps({"keys": [jwk_of(files, d="AAAA")]}),
    ):
        with pytest.raises(ecsm.InvalidArgumentError, match="is a private key"):
            PublicKey.parse(private)
    certificate = openssl("req -x509 -key key -subj /CN=a").stdout
    assert PublicKey.parse(pem + certificate) == PublicKey.parse(certificate)


@pytest.mark.filterwarnings("ignore:PKCS#12 bundle could not be parsed as DER")
def test_pkcs12_of_no_stated_length(files, openssl):
    der = openssl("pkcs12 -export -inkey key -nocerts -passout pass:a").stdout
    ber = b"\x30\x80" + ecsm.der.split(der)[1] + b"\0\0"
    for form in (ber, base64.b64encode(ber)):
        assert (
            PrivateKey.parse(form, password="a").proto == PrivateKey.parse(der, password="a").proto
        )


def test_a_set_of_several_keys_needs_a_kid(run, files):
    other = jwk_of(files, kid="other", x=jwk_of(files)["y"])
    (files / "set").write_text(json.dumps({"keys": [other, jwk_of(files, kid="ours")]}))
    assert "'other', 'ours'" in run("verify text -s sig -f set", status=2).stderr
    assert "0 keys of that kid" in run("verify text -s sig -f set --kid x", status=2).stderr
    run("verify text -s sig -f set --kid ours")


def test_p256k_is_secp256k1(client):
    private_key, public_key = client.generate_key("secp256k1")
    x, y = (base64.b64encode(public_key.point[at : at + 32]).decode() for at in (1, 33))
    key = PublicKey.parse(json.dumps({"kty": "EC", "crv": "P-256K", "x": x, "y": y}))
    assert key.curve is Curve.SECP256K1
    assert client.verify(key, b"", client.sign(private_key, b""))


@pytest.mark.parametrize("curve", Curve, ids=str)
def test_raw_keys_are_read_given_their_curve(client, curve):
    private_key, public_key = client.generate_key(curve)
    scalar, point = private_key.scalar, public_key.point
    for spell in (bytes, lambda b: f"0x{b.hex()}\n", lambda b: b.hex(":"), base64.encodebytes):
        assert PrivateKey.parse(spell(scalar), curve=curve).scalar == scalar
        assert PublicKey.parse(spell(point), curve=curve) == public_key
    if curve.is_weierstrass:
        assert PublicKey.parse(point[1:].hex(), curve=curve) == public_key
    if curve is Curve.ED25519:
        assert PrivateKey.parse(scalar + point, curve=curve).scalar == scalar


def test_der_as_long_as_a_raw_key_is_not_taken_for_one(client):
    der = client.generate_key("Ed25519").private_key.to_der()
    assert len(der) == 48
    with pytest.raises(ecsm.InvalidArgumentError, match="which is on Ed25519"):
        client.sign(PrivateKey.parse(der, curve="P-384"), b"")


def test_raw_keys_on_the_command_line(run, client, files, name):
    private_key, public_key = client.generate_key("secp256k1")
    (files / "secret").write_text(private_key.scalar.hex())
    (files / "point").write_text(public_key.point.hex())
    run("sign text -f secret -c secp256k1 -o new.sig")
    run("verify text -f point -c secp256k1 -s new.sig")
    assert "secp256k1" in run("keys import", name, "secret", "--curve", "k256").stdout
    for command, cause in {
        "verify text -f point -s sig": "give the curve (--curve)",
        "verify text -f point -c p384 -s sig": "point holds 65 bytes; a raw public key on P-384",
        "verify text -f point -c p256 -s sig": "ecsm: point is not",
        "ecdh -f key -p text": "ecsm: text is not PEM",
    }.items():
        assert cause in run(command, status=2).stderr


@pytest.mark.parametrize(
    ("kind", "password"), [("ed25519", ""), ("ecdsa -b 384", ""), ("ed25519", "pässword")]
)
def test_openssh_keys_of_both_halves(run, files, kind, password):
    keygen = [need("ssh-keygen"), "-q", "-a1", "-t", *kind.split(), "-N", password, "-f", "id"]
    subprocess.run(keygen, cwd=files, check=True)
    (files / "password").write_text(f"{password}\n")
    run("sign text -f id --password-file password -o id.sig")
    run("verify text -f id.pub -s id.sig")
    line = (files / "id.pub").read_text()
    (files / "authorized").write_text(f'# Zoë\r\n\r\nfrom="10.0.0.1" {line}')
    run("verify text -f authorized -s id.sig")
    assert "id.pub is an OpenSSH public key" in run("sign text -f id.pub", status=2).stderr


@pytest.mark.parametrize(
    "encrypt",
    [
        "pkey -in key -aes256",
        "ec -in key -aes128",
        "pkcs8 -topk8 -in key -outform DER",
        "pkcs12 -export -inkey key -in crt",
    ],
)
def test_encrypted_keys(run, files, openssl, encrypt):
    openssl("req -x509 -key key -subj /CN=a -out crt")
    openssl(f"{encrypt} -passout pass:s3cret -out locked")
    (files / "password").write_text("s3cret\r\n", "utf-8-sig")
    run("sign text -f locked --password-file password -o new.sig")
    run("verify text -f key.pub -s new.sig")
    assert "locked is encrypted" in run("sign text -f locked", status=2).stderr
    assert "password is wrong" in run("sign text -f locked --password-file text", status=2).stderr
    assert PrivateKey.load(files / "locked", password="s3cret").curve is Curve.P256


def test_a_terminal_is_asked_for_the_password_and_does_not_show_it(server, files, openssl):
    openssl("pkey -in key -aes256 -passout pass:s3cret -out locked")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ecsm", "sign", "text", "-f", "locked"]
    with subprocess.Popen(
        [*command, "--target", server.target],
        cwd=files,
        stdin=theirs,
        stderr=theirs,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Away from the terminal of whoever runs the tests.
    ) as process:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b": "):
            shown += os.read(ours, 1000)
        os.write(ours, b"s3cret\n")
        shown += os.read(ours, 1000)
        signature = process.stdout.read()
    os.close(ours)
    assert process.returncode == 0 and base64.b64decode(signature)[0] == 0x30
    assert b"Password for locked" in shown and b"s3cret" not in shown


def test_a_java_key_store_is_named(run, files):
    options = "-genkeypair -keyalg EC -dname CN=a -storetype JKS -keystore store -storepass s3cret"
    subprocess.run([need("keytool"), *options.split(), "-keypass", "s3cret"], check=True, cwd=files)
    assert "store is a Java key store (JKS)" in run("sign text -f store", status=2).stderr


@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("PuTTY-User-Key-File-3: ssh-ed25519\n", "PuTTY"),
        ("-----BEGIN PGP PUBLIC KEY BLOCK-----\n", "OpenPGP"),
        ("untrusted comment: minisign public key\nRWQ", "minisign"),
        ("sk-ssh-ed25519@openssh.com AAAAGnNr", "FIDO"),
        ("-----BEGIN PUBLIC KEY-----\nMFkw", "cut short"),
        ("-----BEGIN PUBLIC KEY-----\n".encode("utf-16"), "not UTF-8"),
        ('{"name": "a"}', "no JSON Web Key"),
        ('{"kty": null}', "no JSON Web Key"),
        ('// ours\n{"kty": "EC"}', "text before its JSON"),
        ('{"keys": []}', "no keys"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_not_read_is_named(content, what):
    with pytest.raises(ecsm.InvalidArgumentError, match=f"^the key .*{what}"):
        PublicKey.parse(content)
