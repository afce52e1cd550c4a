"""The system's own programs use stored keys through the module."""

import socket
import ssl
from contextlib import ExitStack
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import ecsm
from harness.ecsmd import PATIENCE_SECONDS, ROOT
from harness.http_api import HTTP_FLAG, HttpApi
from harness.key_api import MESSAGE
from harness.manual import run_examples
from harness.openssh import own_sshd
from harness.pkcs11 import MODULE, NGINX, SYSTEM_PATH, Nginx
from harness.policy import EVERYTHING, token_of, write_policy

VERSIONS = (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3)
needs_nginx = pytest.mark.skipif(not NGINX, reason="`make deps-pkcs11` installs nginx")
needs_engine = pytest.mark.skipif(
    not any(Path("/usr/lib").glob("*/engines-3/pkcs11.so")),
    reason="`make deps-pkcs11` installs libp11's engine",
)


@pytest.fixture(autouse=True)
def _point_the_module_at_the_server(api, configure):
    configure(url=api.url)


def answering_worker(nginx, certificate, version):
    context = ssl.create_default_context(cafile=certificate)
    context.minimum_version = context.maximum_version = version
    plain = socket.create_connection(("127.0.0.1", nginx.port), PATIENCE_SECONDS)
    with context.wrap_socket(plain, server_hostname="localhost") as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        with connection.makefile("rb") as answer:
            return int(answer.read().split()[-1])


@needs_nginx
def test_nginx_serves_across_a_rotation_its_reload_and_a_restart(start_server, cli, tmp_path):
    policy = write_policy(tmp_path / "policy", {"me": EVERYTHING})
    api = HttpApi(start_server(HTTP_FLAG, policy))
    ours = {"ECSM_TARGET": api.server.target, "ECSM_TOKEN": token_of("me")}
    cli("keys create www", env=ours)
    cli("cert self-sign --key www --subject CN=localhost --out www.pem", env=ours)
    certificate, token = tmp_path / "www.pem", tmp_path / "token"
    token.write_text(token_of("me"))
    token.chmod(0o600)  # Workers that give up root cannot read it.
    variables = {"ECSM_PKCS11_URL": api.url, "ECSM_PKCS11_TOKEN_FILE": str(token)}
    key = "engine:pkcs11:pkcs11:token=ecsm;id=www@1;type=private"

    def workers_that_answer():
        """The kernel spreads connections by their ports."""
        return {answering_worker(nginx, certificate, each) for each in VERSIONS * 30}

    with ExitStack() as stack:
        nginx = Nginx(tmp_path, certificate, key, variables, workers=3)
        stack.callback(nginx.stop)
        first = workers_that_answer()
        with ecsm.Client(api.server.target, token=token_of("me")) as client:
            client.rotate_key("www", promote=True)
        assert len(first) == 3 and workers_that_answer() == first
        nginx.reload()
        second = workers_that_answer()
        assert len(second - first) == 3
        assert api.server.stop() == 0
        start_server(f"--http_listen={api.address}", policy, data_dir=api.server.data_dir)
        assert workers_that_answer() == second


@needs_engine
def test_openssl_signs_and_derives_beside_an_ed25519_key(keys, run, tmp_path):
    keys.create_key("0-first", "Ed25519")
    signs = keys.create_key("signs", "P-384").public_key.to_cryptography()
    agrees = keys.create_key("agrees", purpose="ecdh").public_key.to_cryptography()
    (tmp_path / "file").write_bytes(MESSAGE)
    engine, found = "-engine pkcs11 -keyform engine", {"PKCS11_MODULE_PATH": str(MODULE)}
    uri = "pkcs11:token=ecsm;type=private;object="
    run(f"openssl dgst -sha256 {engine} -sign {uri}signs -out signature file", env=found)
    signs.verify((tmp_path / "signature").read_bytes(), MESSAGE, ec.ECDSA(hashes.SHA256()))
    peer = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    (tmp_path / "peer").write_bytes(peer.public_key().public_bytes(*form))
    run(f"openssl pkeyutl -derive {engine} -inkey {uri}agrees -peerkey peer -out secret", env=found)
    assert (tmp_path / "secret").read_bytes() == peer.exchange(ec.ECDH(), agrees)


def test_pkcs11_tool_generates_lists_and_signs(keys, run, tmp_path):
    (tmp_path / "file").write_bytes(MESSAGE)
    tool = f"pkcs11-tool --module {MODULE}"
    sign = "--sign --input-file file --output-file signature"
    run(f"{tool} --keypairgen --key-type EC:secp521r1 --label made")
    assert "made" in run(f"{tool} --list-objects")
    run(f"{tool} {sign} --label made --mechanism ECDSA-SHA512 --signature-format openssl")
    public = keys.get_key("made").public_key.to_cryptography()
    public.verify((tmp_path / "signature").read_bytes(), MESSAGE, ec.ECDSA(hashes.SHA512()))

    tool += " --token-label ecsm-25519"
    run(f"{tool} --keypairgen --key-type EC:edwards25519 --label edwards")
    run(f"{tool} {sign} --label edwards --mechanism EDDSA")
    public = keys.get_key("edwards").public_key.to_cryptography()
    public.verify((tmp_path / "signature").read_bytes(), MESSAGE)


def test_p11tool_generates_lists_and_signs(keys, run):
    tool = f"p11tool --provider {MODULE}"
    for token, kind in {"ecsm": "ecdsa", "ecsm-25519": "ed25519"}.items():
        run(f"{tool} --generate-privkey {kind} --label {kind} pkcs11:token={token}")
        assert f"Label: {kind}" in run(f"{tool} --list-privkeys pkcs11:token={token}")
        uri = f"pkcs11:token={token};object={kind}"
        assert "Verifying against public key in the token... ok" in run(
            f"{tool} --test-sign --hash SHA512 {uri}"
        )
        assert keys.get_key(kind).public_key.to_pem() in run(f"{tool} --export-pubkey {uri}")


def test_ssh_logs_in_and_ssh_keygen_certifies_through_the_module(api, keys, run, tmp_path):
    keys.create_key("me")
    line = run("ssh-keygen -D", MODULE)
    provider = f"PKCS11Provider={MODULE}"
    variables = {"ECSM_PKCS11_URL": api.url}
    (tmp_path / "ca.pub").write_text(line)
    run("ssh-keygen -t ed25519 -f own -N", "")
    with own_sshd() as sshd:
        assert not sshd.log_in(provider, env=variables)
        sshd.authorized_keys.write_text(line)
        assert sshd.log_in(provider, env=variables), sshd.log
        run(f"ssh-keygen -s ca.pub -D {MODULE} -I test -n {sshd.user} own.pub")
        assert not sshd.log_in(f"IdentityFile={tmp_path}/own")
        sshd.authorities.write_text(line)
        assert sshd.log_in(f"IdentityFile={tmp_path}/own"), sshd.log


@needs_nginx
def test_the_recipes_of_the_manual_work(api, tmp_path):
    (tmp_path / "build").symlink_to(MODULE.parents[1])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    text = (ROOT / "docs/pkcs11.md").read_text().replace("8443", port)
    run_examples(tmp_path, text, api, {"TMPDIR": str(tmp_path)}, path=SYSTEM_PATH)
