"""`ecsm ssh-agent`, with OpenSSH and git as its clients and judges."""

import os
import signal
import socket
import stat
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from harness.ecsmd import PATIENCE_SECONDS, ROOT, dial
from harness.openssh import need_program, own_sshd, run_program

import ecsm
from ecsm.cli import ssh_wire

CURVES = ["Ed25519", "P-256", "P-384", "P-521"]
FAILURE = b"\x05"


class Agent:
    def __init__(self, target, folder, *names):
        self.folder, self.path = folder, folder / "agent"
        self.env = {"SSH_AUTH_SOCK": str(self.path)}
        keys = [f"--key={name}" for name in names]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ecsm", "ssh-agent", "--socket=agent", *keys],
            cwd=folder,
            env={"ECSM_TARGET": target, "PYTHONPATH": str(ROOT / "clients/python/src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            umask=0,
        )
        assert self.process.stdout.readline() == f"export SSH_AUTH_SOCK={self.path}\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def run(self, words, *more, succeeds=True, stdin=""):
        done = run_program(self.folder, *words.split(), *more, env=self.env, stdin=stdin)
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout


@pytest.fixture(scope="module")
def agent(server, client, tmp_path_factory):
    """It has a key on each curve, whose public line is in the file CURVE.pub."""
    folder, prefix = tmp_path_factory.mktemp("ssh"), f"test/{os.urandom(8).hex()}"
    for curve in CURVES:
        (folder / f"{curve}.pub").write_text(line_of(client.create_key(f"{prefix}/{curve}", curve)))
    with Agent(server.target, folder, *(f"{prefix}/{curve}" for curve in CURVES)) as shared:
        yield shared


@pytest.fixture
def sshd():
    with own_sshd() as made:
        yield made


def line_of(holder):
    """By another implementation."""
    form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return holder.public_key.to_cryptography().public_bytes(*form).decode()


def exchange(connection, message):
    connection.sendall(struct.pack(">I", len(message)) + message)
    with connection.makefile("rb") as incoming:
        return incoming.read(*struct.unpack(">I", incoming.read(4)))


@pytest.mark.parametrize("curve", CURVES)
def test_the_public_line_is_opensshs(run, client, name, curve):
    client.create_key(name, curve)
    versions = client.rotate_key(name).versions
    assert run("keys public --ssh", name).stdout == f"{line_of(versions[1])} {name}\n"
    assert run("keys public --ssh --version 2", name).stdout == f"{line_of(versions[2])} {name}\n"


@pytest.mark.parametrize("curve", CURVES)
def test_ssh_logs_in(agent, sshd, curve):
    assert not sshd.log_in(env=agent.env)
    sshd.authorized_keys.write_text((agent.folder / f"{curve}.pub").read_text())
    assert sshd.log_in(env=agent.env), sshd.log


@pytest.mark.parametrize(("issuer", "holder"), [("Ed25519", "P-256"), ("P-384", "Ed25519")])
def test_sshd_accepts_a_certificate_that_ssh_keygen_signed(agent, sshd, issuer, holder):
    agent.run(f"ssh-keygen -s {issuer}.pub -U -I test -n {sshd.user} -V +1h {holder}.pub")
    certificate = f"CertificateFile={agent.folder}/{holder}-cert.pub"
    assert not sshd.log_in(certificate, env=agent.env)
    sshd.authorities.write_text((agent.folder / f"{issuer}.pub").read_text())
    assert sshd.log_in(certificate, env=agent.env), sshd.log


@pytest.mark.parametrize("curve", CURVES)
def test_git_verifies_a_signed_commit(agent, tmp_path, curve):
    need_program("ssh-keygen")
    public, allowed = agent.folder / f"{curve}.pub", tmp_path / "allowed"
    git = f"git -C {tmp_path} -c gpg.format=ssh -c gpg.ssh.allowedSignersFile={allowed}"
    agent.run(f"{git} init")
    author = f"-c user.name=Me -c user.email=me@example.org -c user.signingKey={public}"
    agent.run(f"{git} {author} commit -S --allow-empty -m Signed")
    allowed.write_text("")
    agent.run(f"{git} verify-commit HEAD", succeeds=False)
    allowed.write_text(f"me@example.org {public.read_text()}\n")
    assert 'Good "git" signature for me@example.org' in agent.run(f"{git} verify-commit HEAD")


@pytest.mark.parametrize("r", [1, 0x7F << 240, 0x80 << 240, 0x7F << 248, 0x80 << 248])
def test_the_numbers_of_a_signature_are_as_short_as_their_sign_allows(r):
    number = encode_dss_signature(r, 1)[4:-3]  # DER has the same rule.
    blob = ssh_wire.signature_blob(ecsm.Curve.P256, r.to_bytes(32, "big") * 2)
    assert blob.endswith((struct.pack(">I", len(number)) + number) * 2)


def test_many_clients_sign_while_one_is_stuck(agent):
    with dial(f"unix:{agent.path}") as stuck, ThreadPoolExecutor(8) as pool:
        stuck.sendall(b"\0\0")
        list(pool.map(lambda curve: agent.run(f"ssh-add -T {curve}.pub"), CURVES * 4))


def test_it_only_lists_and_signs_with_the_chosen_keys(agent, client, name, tmp_path):
    listed = agent.run("ssh-add -L")
    assert [line.rsplit(" ", 3)[0] for line in listed.splitlines()] == [
        (agent.folder / f"{curve}.pub").read_text() for curve in CURVES
    ]
    (tmp_path / "other.pub").write_text(line_of(client.create_key(name)))
    agent.run("ssh-add -T", tmp_path / "other.pub", succeeds=False)
    agent.run("ssh-keygen -t ed25519 -f", tmp_path / "own", "-N", "")
    agent.run("ssh-add", tmp_path / "own", succeeds=False)
    agent.run("ssh-add -D", succeeds=False)
    with dial(f"unix:{agent.path}") as connection:
        for message in (b"", b"\xff", b"\x0d", b"\x0d\xff\xff\xff\xff", b"\x0d\0\0\0\x01a"):
            assert exchange(connection, message) == FAILURE
        connection.sendall(struct.pack(">I", (256 << 10) + 1))
        assert connection.recv(1) == b""
    assert agent.run("ssh-add -L") == listed


def test_it_follows_the_keys_state_and_outlasts_the_server(start_server, tmp_path):
    flag = f"--listen=unix:{tmp_path}/ecsmd"
    server = start_server(flag)
    with ecsm.Client(server.target) as client:
        (tmp_path / "1").write_text(line_of(client.create_key("me", "Ed25519")))
        with Agent(server.target, tmp_path, "me") as agent:
            (tmp_path / "2").write_text(line_of(client.rotate_key("me", promote=True)))
            agent.run("ssh-add -T 2 1")
            assert [line.split()[4] for line in agent.run("ssh-add -l").splitlines()] == ["2", "1"]
            client.disable_key("me", 1)
            agent.run("ssh-add -T 1", succeeds=False)
            assert "version 1 disabled" in agent.process.stderr.readline()
            client.disable_key("me")
            assert "no identities" in agent.run("ssh-add -l", succeeds=False)
            client.enable_key("me")
            assert server.stop() == 0
            start_server(flag, data_dir=server.data_dir)
            agent.run("ssh-add -T 2")


def test_its_socket_is_private_and_goes_with_it(server, client, cli, tmp_path, name):
    client.create_key(name)
    with Agent(server.target, tmp_path, name) as killed:
        assert stat.S_IMODE(killed.path.stat().st_mode) == 0o600
        assert "in use" in cli("ssh-agent -a agent -k", name, status=2).stderr
    assert killed.path.is_socket()
    with Agent(server.target, tmp_path, name) as agent, socket.socket(socket.AF_UNIX) as idle:
        idle.connect(str(agent.path))
        agent.process.send_signal(signal.SIGTERM)
        assert agent.process.wait(PATIENCE_SECONDS) == 0 and not agent.path.exists()
    agent.path.write_text("mine")
    assert "left as it is" in cli("ssh-agent -a agent -k", name, status=2).stderr
    assert agent.path.read_text() == "mine"


def test_a_command_gets_a_socket_of_its_own_and_gives_the_status(cli, client, name):
    client.create_key(name)
    script = 'test -S "$SSH_AUTH_SOCK" && dirname "$SSH_AUTH_SOCK" && exit 7'
    folder = cli("ssh-agent -k", name, "sh", "-c", script, status=7).stdout.strip()
    assert folder and not os.path.exists(folder)
    cli("ssh-agent -k", name, "sh", "-c", "kill $PPID; exec sleep 60", status=128 + signal.SIGTERM)
    assert "absent: No such file" in cli("ssh-agent -k", name, "./absent", status=2).stderr


def test_a_key_that_ssh_cannot_use_is_refused_at_the_start(run, client, name):
    client.create_key(f"{name}/k1", "secp256k1")
    client.create_key(f"{name}/ecdh", purpose="ecdh")
    for key, cause in {"k1": "SSH has no", "ecdh": "for ECDH", "absent": "not exist"}.items():
        assert cause in run(f"ssh-agent -k {name}/{key} true", status=2).stderr
    assert "SSH has no" in run(f"keys public --ssh {name}/k1", status=2).stderr
    assert "--socket" in run("ssh-agent -k", name, status=2).stderr
