"""Signatures as people have them, many files at once, and outputs that must spare a key."""

import base64
import hashlib
import json
import os

import pytest

from ecsm import PrivateKey
from ecsm.cli import progress, signatures


def b64(data):
    return base64.b64encode(data).decode()


SPELLINGS = {
    "bytes": lambda s: s,
    "bytes and a line end": lambda s: s + b"\r\n",
    "base64": lambda s: base64.encodebytes(s).replace(b"\n", b"\r\n"),
    "base64url": lambda s: base64.urlsafe_b64encode(s).rstrip(b"="),
    "hex": lambda s: s.hex().upper().encode("utf-8-sig"),
    "0x": lambda s: f"0x{s.hex()}\n",
    "colons": lambda s: s.hex(":"),
    "openssl": lambda s: f"EC-SHA2-256(text)= {s.hex()}\n",
    "quoted": lambda s: f'"{b64(s)}"',
    "AWS": lambda s: json.dumps({"KeyId": "a", "Signature": b64(s)}),
    "Vault": lambda s: json.dumps({"data": {"signature": f"vault:v1:{b64(s)}"}}),
    "armoured": lambda s: f"-----BEGIN SIGNATURE-----\n{b64(s)}\n-----END SIGNATURE-----\n",
    "base64 twice": lambda s: b64(b64(s).encode()),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_good_signature_is_valid_however_it_is_spelled(run, client, files, spell):
    key = PrivateKey.load(files / "key")
    raw = client.sign(key, b"text", format="raw", want_recovery_id=True)
    v = raw.recovery_id
    shapes = [client.sign(key, b"text"), raw, raw + bytes([v]), raw + bytes([27 + v])]
    for signature in [*shapes, bytes([31 + v]) + raw]:
        content = spell(signature)
        (files / "sig").write_bytes(content.encode() if isinstance(content, str) else content)
        assert run("verify text -f key.pub -s sig").stdout == "valid\n"
    assert run("verify key -f key.pub -s sig", status=1).stdout.startswith("invalid: ")


def test_no_signatures_bytes_are_taken_for_text_or_for_another_format(client):
    for curve, format in [("P-256", "der"), ("P-521", "raw"), ("K-163", "raw"), ("Ed25519", "raw")]:
        key = client.generate_key(curve).private_key
        for signature in client.sign_many(key, (b"%d" % i for i in range(300)), format=format):
            assert signatures.readings(signatures.decode(signature))[0] == (signature, format)


def test_our_own_json_is_a_signature(run, files):
    for format in ("der", "raw"):
        (files / "sig").write_text(run("sign text -f key --json --format", format).stdout)
        run("verify text -f key.pub -s sig")
        run("verify text -f key.pub -s sig --format", format)
    assert "not a der one" in run("verify text -f key.pub -s sig --format der", status=2).stderr


@pytest.mark.parametrize("size", [4, 2**20 + 1])
def test_a_signature_under_another_hash_is_invalid_and_says_which(run, files, openssl, size):
    (files / "text").write_bytes(bytes(size))
    openssl("dgst -sha512 -sign key -out sig text")
    assert "holds under --hash sha512" in run("verify text -f key.pub -s sig", status=1).stdout
    assert "holds under" not in run("verify key -f key.pub -s sig", status=1).stdout


def test_a_long_pipe_is_checked_under_each_reading_of_its_signature(cli, client, files):
    data = os.urandom(2**20 + 5)
    digest = hashlib.sha256(data).digest()
    tries = client.sign_many(
        PrivateKey.load(files / "key"), [digest] * 500, prehashed=True, format="raw"
    )
    ambiguous = next(signature for signature in tries if 27 <= signature[-1] <= 42)
    (files / "sig").write_bytes(b"\x1f" + ambiguous)
    assert cli("verify -f key.pub -s sig", stdin=data).stdout == "valid\n"


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"-----BEGIN PGP SIGNATURE-----\n", "OpenPGP"),
        (b"-----BEGIN SSH SIGNATURE-----\n", "an SSH signature"),
        (b"eyJhbGciOiJFUzI1NiJ9.e30.AAAA\n", "a JSON Web Token"),
        ("MEUCIQ".encode("utf-16"), "not UTF-8"),
    ],
)
def test_another_programs_signature_is_named(run, files, content, what):
    (files / "sig").write_bytes(content)
    assert what in run("verify text -f key.pub -s sig", status=2).stderr


def keys_in_many_forms(client, files, openssl):
    (seed, public), pem = client.generate_key("Ed25519"), (files / "key").read_bytes()
    return {
        "PEM": pem,
        "DER": openssl("pkey -in key -outform DER").stdout,
        "short DER": seed.to_der(),
        "encrypted DER": openssl("pkcs8 -topk8 -in key -outform DER -passout pass:a").stdout,
        "PKCS#12": openssl("pkcs12 -export -inkey key -nocerts -passout pass:a").stdout,
        "JWK": json.dumps({"kty": "OKP", "crv": "Ed25519", "d": b64(seed.scalar)}).encode(),
        "JSON after a byte order mark.sig": json.dumps(
            {"signature": b64(os.urandom(64)), "d": b64(seed.scalar)}
        ).encode("utf-8-sig"),
        "UTF-16": pem.decode().encode("utf-16"),
        "base64 of PEM": base64.b64encode(pem),
        "raw": seed.scalar,
        "hex": seed.scalar.hex().encode(),
        "as long as a signature": os.urandom(64),
        "seed and public key.sig": seed.scalar + public.point,
        "scalar.sig": client.generate_key("P-384").private_key.scalar,
        "after a request": openssl("req -new -key key -subj /CN=a").stdout + pem,
        "public": (files / "key.pub").read_bytes(),
    }


def test_no_output_destroys_a_key_in_any_form(run, client, files, openssl, name):
    client.create_key(name)
    commands = [
        "keygen",
        "sign text -f key -o",
        "sign text -f key --format raw -o",
        "ecdh -f key -p key.pub -o",
        f"csr -k {name} --subject a -o",
        "conformance -c p256 --junit",
    ]
    for form, content in keys_in_many_forms(client, files, openssl).items():
        (files / form).write_bytes(content)
        for command in commands:
            assert "choose another name" in run(command, form, status=2).stderr
            assert (files / form).read_bytes() == content, (command, form)


def test_no_output_replaces_an_input_under_any_name(run, files):
    (files / "link").symlink_to("text")
    for out in ("text", "link"):
        assert "is an input" in run("sign text -f key -o", out, status=2).stderr
    assert (files / "text").read_bytes() == b"text"


def test_an_output_replaces_an_older_one(run, client, files, name):
    client.create_key(name)
    for command, out in {
        "sign text -f key -o": "der",
        "sign text -f key --format raw -o": "raw.sig",
        f"csr -k {name} --subject a -o": "request",
    }.items():
        run(command, out)
        older = (files / out).read_bytes()
        run(command, out)
        assert (files / out).read_bytes() != older


def test_a_raw_signature_is_replaced_whatever_its_first_byte(run, files):
    for first in range(256):
        older = bytes([first, *range(63)])
        (files / "raw.sig").write_bytes(older)
        run("sign text -f key --format raw -o raw.sig")
        assert (files / "raw.sig").read_bytes() != older


@pytest.fixture
def release(files):
    paths = [f"part {number}" for number in range(300)]
    for path in paths:
        (files / path).write_text(path)
    (files / paths[7]).write_bytes(os.urandom(2**21))
    return paths


def test_many_files_are_signed_and_verified(run, files, openssl, release):
    assert run("sign -f key", *release).stdout == "Signed 300 of 300 files\n"
    os.rename(files / "part 7", files / "large")
    os.link(files / "part 7.sig", files / "large.sig")
    openssl("dgst -sha256 -verify key.pub -signature large.sig large")
    run("verify large -f key.pub")
    os.rename(files / "large", files / "part 7")

    everything = sorted(path.name for path in files.glob("part *"))  # With the signatures.
    assert run("sign -f key", *everything).stdout == "Signed 300 of 300 files\n"
    lines = run("verify -f key.pub", *release, *everything).stdout.splitlines()
    assert lines == [*(f"{path}: valid" for path in release), "300 valid, 0 invalid, 0 not checked"]

    (files / "part 3").write_text("changed")
    assert "part 3: invalid" in run("verify -f key.pub", *release, status=1).stdout
    (files / "part 5.sig").unlink()
    done = run("verify -f key.pub --json", *release, status=2)
    assert [row["file"] for row in json.loads(done.stdout) if not row["valid"]] == release[3:6:2]
    assert done.stderr == "ecsm: part 5.sig: No such file or directory\n"


def test_one_bad_file_does_not_stop_the_rest_but_a_bad_key_does(run, files, release):
    pem = (files / "key").read_bytes()
    (files / "part 1.asc").write_bytes(pem)
    done = run("sign -f key --suffix .asc missing .", *release[:4], status=2)
    assert done.stdout == "Signed 3 of 6 files\n" and done.stderr.count("\n") == 3
    assert (files / "part 1.asc").read_bytes() == pem
    assert run("sign -k absent", *release, status=2).stderr.count("\n") == 1
    assert "--out takes one" in run("sign -f key -o out", *release, status=2).stderr


def test_many_files_show_progress(run, release, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setitem(progress._SECONDS_BETWEEN, False, 0)
    assert "Signing: 2 MiB read, 9 of 9 files\n" in run("sign -f key", *release[:9]).stderr
