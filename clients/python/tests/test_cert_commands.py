"""`ecsm cert`, with OpenSSL as the judge of what it makes."""

import json
import ssl
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from harness.certificates import DAY, Party

import ecsm

NEW_KEY = "-nodes -keyout own.key -newkey"
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"


@pytest.fixture
def verify(openssl):
    """Returns OK, or what OpenSSL has against the chain."""

    def verify(file, options="", root="root.pem"):
        try:
            openssl(f"verify -x509_strict -check_ss_sig -CAfile {root} {options} {file}")
        except subprocess.CalledProcessError as error:
            return error.stderr.decode()
        return "OK"

    return verify


@pytest.fixture
def authority(run, client, name):
    """authority(options) makes a root, which is in root.pem too, and returns its key's name."""

    def make(options="", curve="P-256"):
        client.create_key(f"{name}/ca", curve)
        run(f"cert self-sign -k {name}/ca --subject CN=Root --ca --store -o root.pem {options}")
        return f"{name}/ca"

    return make


@pytest.fixture
def request_file(openssl):
    openssl(f"req -new {NEW_KEY} {P256} -subj /CN=app.example -out app.csr")


def load(path):
    return x509.load_pem_x509_certificates(path.read_bytes())


def extensions(certificate):
    return {type(one.value): one for one in certificate.extensions}


def stored(client, name, version=1):
    chain = client.get_key(name).versions[version].certificate_chain
    return list(map(x509.load_der_x509_certificate, chain))


@pytest.mark.parametrize("curve", ["P-256", "P-384", "P-521", "secp256k1", "Ed25519"])
def test_a_self_signed_certificate_serves_its_names_alone(
    run, client, verify, tmp_path, name, curve
):
    key = client.create_key(name, curve)
    run("cert self-sign --subject CN=a --san a.example,::1 --store -o root.pem -k", name)
    (made,) = load(tmp_path / "root.pem")
    assert made.public_key() == key.public_key.to_cryptography()
    assert stored(client, name) == [made]
    assert verify("root.pem", "-purpose sslserver -verify_hostname a.example") == "OK"
    assert verify("root.pem", "-verify_ip ::1") == "OK"
    assert "hostname mismatch" in verify("root.pem", "-verify_hostname b.example")
    assert "purpose" in verify("root.pem", "-purpose sslclient")
    assert not extensions(made)[x509.BasicConstraints].value.ca
    assert made.not_valid_after_utc - made.not_valid_before_utc == timedelta(90, minutes=5)


@pytest.mark.parametrize(
    ("curve", "kind"), [("P-384", "rsa:2048"), ("Ed25519", P256), ("P-521", "ed25519")]
)
def test_a_request_gets_its_names_and_nothing_else(
    run, authority, openssl, verify, tmp_path, curve, kind
):
    wishes = [
        "subjectAltName=DNS:app.example",
        "basicConstraints=CA:TRUE",
        "keyUsage=keyCertSign",
        "extendedKeyUsage=codeSigning",
        "nsComment=more",
    ]
    openssl(f"req -new {NEW_KEY} {kind} -subj /CN=a -out csr -addext " + " -addext ".join(wishes))
    told = json.loads(run("cert issue csr --json -o app.pem -k", authority(curve=curve)).stdout)
    assert verify("app.pem", "-purpose sslserver -verify_hostname app.example") == "OK"
    (made,) = load(tmp_path / "app.pem")
    found = extensions(made)
    assert len(found) == 6 and x509.UnrecognizedExtension not in found
    assert found[x509.BasicConstraints].critical and not found[x509.BasicConstraints].value.ca
    assert found[x509.KeyUsage].critical and not found[x509.KeyUsage].value.key_cert_sign
    assert list(found[x509.ExtendedKeyUsage].value) == [x509.OID_SERVER_AUTH]
    assert (told["names"], int(told["serial"], 16)) == (["DNS:app.example"], made.serial_number)


def test_the_issuer_can_replace_the_names(run, authority, request_file, verify, tmp_path):
    options = "--subject /O=Us/CN=b --san b.example --usage client --usage server --days 7"
    run(f"cert issue app.csr -o app.pem {options} -k", authority())
    assert verify("app.pem", "-purpose sslclient -verify_hostname b.example") == "OK"
    assert "hostname mismatch" in verify("app.pem", "-verify_hostname app.example")
    (made,) = load(tmp_path / "app.pem")
    assert made.subject.rfc4514_string() == "CN=b,O=Us"
    assert (made.not_valid_after_utc - datetime.now(timezone.utc)).days == 6


def test_a_chain_through_an_intermediate_completes_a_handshake(
    run, client, authority, request_file, tmp_path, name
):
    root = authority("--path-length 1 --days 30")
    client.create_key(name, "Ed25519")
    run("csr --subject CN=Middle -o middle.csr -k", name)
    run(f"cert issue middle.csr --ca -k {root} --store-with", name)
    run("cert issue app.csr -o app.pem -k", name)
    leaf, middle = load(tmp_path / "app.pem")
    assert stored(client, name) == [middle]
    assert leaf.not_valid_after_utc == load(tmp_path / "root.pem")[0].not_valid_after_utc
    assert "--path-length" in run("cert issue app.csr --ca -k", name, status=2).stderr

    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "app.pem", tmp_path / "own.key")
    asking = ssl.create_default_context(cafile=tmp_path / "root.pem")
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    near = asking.wrap_bio(back, there, server_hostname="app.example")
    for end in (near, serving.wrap_bio(there, back, server_side=True)):
        with pytest.raises(ssl.SSLWantReadError):
            end.do_handshake()
    near.do_handshake()
    assert near.getpeercert()["subjectAltName"] == (("DNS", "app.example"),)


def test_an_authority_that_openssl_made_issues_from_its_file(
    run, openssl, request_file, verify, name
):
    usage = "-addext keyUsage=critical,keyCertSign"
    openssl(f"req -x509 -nodes -keyout ca.key -newkey {P256} -subj /CN=Old {usage} -out root.pem")
    run("keys import", name, "ca.key")
    assert "--issuer-cert" in run("cert issue app.csr -k", name, status=2).stderr
    run("cert issue app.csr --issuer-cert root.pem -o app.pem -k", name)
    assert verify("app.pem") == "OK"
    run("keys rotate --promote", name)
    done = run("cert issue app.csr --issuer-cert root.pem -k", name, status=2)
    assert "root.pem is not for version 2" in done.stderr


@pytest.mark.parametrize(
    ("of_root", "options", "cause"),
    [
        ("--days 10", "--days 11", "lower --days"),
        ("--usage client", "", "does not allow the usage server"),
        ("", "--ca", "greater --path-length"),
        ("", "--path-length 1", "add --ca"),
        ("", "--subject CN=Root", "same subject"),
        ("", "--subject O=Us", "needs a host name"),
        ("", "--san app.example:443", "has a port"),
        ("", "--san IP:10.0.0.256", "not of the kind IP"),
        ("", "--san bücher.example", "ASCII"),
        ("", "--store-with {ca}", "the new certificate is for another public key"),
    ],
)
def test_what_would_not_work_is_not_issued(
    run, authority, request_file, tmp_path, of_root, options, cause
):
    ca = authority(of_root)
    done = run(f"cert issue app.csr -o app.pem {options.format(ca=ca)} -k", ca, status=2)
    assert cause in done.stderr and not (tmp_path / "app.pem").exists()


def test_only_a_valid_authority_issues(run, client, request_file, name):
    def issue_under(party):
        key = f"{name}/{party.name.rfc4514_string()[3:]}"
        client.import_key(key, ecsm.PrivateKey.parse(party.key_pem))
        client.set_certificate(key, party.pem)
        return run("cert issue app.csr -k", key, status=2).stderr

    assert "not an authority's" in issue_under(Party("leaf", Party("root")))
    assert "renew it" in issue_under(Party("old", expires=datetime.now(timezone.utc) - DAY / 2))
    client.create_key(name, "X25519")
    assert "cannot sign" in run("cert self-sign --subject a -k", name, status=2).stderr


def test_a_bad_request_is_refused_with_its_cause(run, authority, openssl, request_file, tmp_path):
    ca = authority()
    pem = (tmp_path / "app.csr").read_bytes()
    der = x509.load_pem_x509_csr(pem).public_bytes(Encoding.DER)
    openssl(f"req -new {NEW_KEY} rsa:1024 -subj /CN=a -out weak")
    party = Party("a")
    odd = x509.CertificateSigningRequestBuilder(party.name).add_extension(
        x509.SubjectAlternativeName([x509.DNSName("a.example\0.b.example")]), critical=False
    )
    for cause, content in {
        "signature that is wrong": der.replace(b"app.example", b"any.example"),
        "too weak": (tmp_path / "weak").read_bytes(),
        "more than one": pem + pem,
        "cut short": pem[:-40],
        "holds no certificate request": party.pem,
        "give the names with --san": odd.sign(party.key, hashes.SHA256()).public_bytes(
            Encoding.PEM
        ),
    }.items():
        (tmp_path / "bad").write_bytes(content)
        assert cause in run("cert issue bad -k", ca, status=2).stderr


def test_files_are_read_as_people_save_them(run, client, openssl, tmp_path, name):
    root = Party("root")
    leaf = Party("leaf", root)
    client.import_key(name, ecsm.PrivateKey.parse(leaf.key_pem))
    chain = x509.load_pem_x509_certificates(leaf.pem + root.pem)
    windows = b"\xef\xbb\xbfsubject=CN = leaf\n\n" + leaf.pem + root.pem
    for parts in (
        [windows.replace(b"\n", b"\r\n")],
        [leaf.key_pem + leaf.pem + root.pem],
        [chain[0].public_bytes(Encoding.DER), root.pem.strip()],
    ):
        for number, part in enumerate(parts):
            (tmp_path / str(number)).write_bytes(part)
        run("cert set -k", name, *range(len(parts)))
        assert run("cert get -k", name).stdout.encode() == leaf.pem + root.pem
        run("cert remove -k", name)
        assert "has no certificate" in run("cert get -k", name, status=2).stderr

    (tmp_path / "leaf").write_bytes(leaf.pem)
    for cause, content in {
        "bad is out of order": root.pem + leaf.pem,
        "bad is for another public key": root.pem,
        "bad holds no certificate": leaf.key_pem,
        "UTF-8": leaf.pem.decode().encode("utf-16"),
        "PKCS#7": openssl("crl2pkcs7 -nocrl -certfile leaf").stdout,
    }.items():
        (tmp_path / "bad").write_bytes(content)
        assert cause in run("cert set bad -k", name, status=2).stderr
    with pytest.raises(ecsm.InvalidArgumentError, match="PEM or DER, not Certificate"):
        client.set_certificate(name, chain[0])


def test_a_certificate_goes_to_the_version_that_signed_it(run, client, tmp_path, name):
    client.create_key(name)
    client.rotate_key(name)
    run("cert self-sign --subject a --key-version 2 --store -o new.pem -k", name)
    assert (stored(client, name, 1), stored(client, name, 2)) == ([], load(tmp_path / "new.pem"))
    shown = json.loads(run("keys get --json", name).stdout)["versions"]
    assert [one["certificate"] for one in shown] == ["", (tmp_path / "new.pem").read_text()]
    assert "not of version 1" in run("cert set new.pem --key-version 1 -k", name, status=2).stderr


def test_only_an_earlier_certificate_of_the_subject_is_overwritten(
    run, authority, request_file, tmp_path
):
    issue = f"cert issue app.csr -k {authority()} -o"
    run(issue, "app.pem")
    first = load(tmp_path / "app.pem")
    run(issue, "app.pem")
    assert load(tmp_path / "app.pem") != first
    both = (tmp_path / "app.pem").read_bytes() + (tmp_path / "own.key").read_bytes()
    (tmp_path / "both.pem").write_bytes(both)
    for file in ("root.pem", "own.key", "both.pem", "app.csr"):
        before = (tmp_path / file).read_bytes()
        run(issue, file, status=2)
        assert (tmp_path / file).read_bytes() == before
