"""Messages over 1 MiB: hashed here for ECDSA, and streamed for Ed25519."""

import asyncio
import base64
import io
import os
import subprocess
import sys
import threading
import tracemalloc

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness.policy import token_of, write_policy

import ecsm

MESSAGE = os.urandom(3 * 2**20 + 17)


class Pipe(io.RawIOBase):
    """Gives a little at a time, once."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, count):
        return self._data.read(min(count, 65536))


def after_a_header(data):
    file = io.BytesIO(b"header" + data)
    file.seek(6)
    return file


SOURCES = [bytes, bytearray, after_a_header, Pipe]


@pytest.fixture(scope="module")
def ed25519(client):
    return client.generate_key("Ed25519")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("size", [0, 2**20, 2**20 + 1, len(MESSAGE)])
def test_ed25519_gives_the_signature_of_openssl(client, ed25519, source, size):
    message = MESSAGE[:size]
    expected = Ed25519PrivateKey.from_private_bytes(ed25519.private_key.scalar).sign(message)
    assert client.sign(ed25519.private_key, source(message)) == expected
    assert client.verify(ed25519.public_key, source(message), expected)
    assert not client.verify(ed25519.public_key, source(message + b"!"), expected)


@pytest.mark.parametrize("source", SOURCES)
def test_ecdsa_is_hashed_here_with_the_curves_hash(client, name, source):
    public_key = client.create_key(name, "P-384").public_key
    signature = client.sign(name, source(MESSAGE))
    public_key.to_cryptography().verify(signature, MESSAGE, ec.ECDSA(hashes.SHA384()))
    assert client.verify(public_key, source(MESSAGE), signature)


def test_a_caller_who_may_only_sign_needs_no_more_for_ed25519(start_server, tmp_path):
    grants = {"grants": {"keys": "*", "operations": ["create", "sign", "verify"]}}
    server = start_server(write_policy(tmp_path / "policy", {"a": grants}))
    with ecsm.Client(server.target, token=token_of("a")) as client:
        client.create_key("ed", "Ed25519")
        client.create_key("ec")
        assert client.verify("ed", MESSAGE, client.sign("ed", MESSAGE)).key_version == 1
        with pytest.raises(ecsm.InvalidArgumentError, match="hash must be given"):
            client.sign("ec", MESSAGE)
        assert client.sign("ec", MESSAGE, hash="sha256")


def test_the_asyncio_client_streams_and_stops_reading_when_cancelled(server, ed25519):
    begun, reads = threading.Event(), []

    class Endless:
        def read(self, count):
            reads.append(count)
            if len(reads) > 5:
                begun.set()
            return bytes(count)

    async def work(client):
        signature = await client.sign(ed25519.private_key, MESSAGE)
        assert await client.verify(ed25519.public_key, io.BytesIO(MESSAGE), signature)
        task = asyncio.create_task(client.verify(ed25519.public_key, Endless(), signature))
        await asyncio.to_thread(begun.wait, 60)
        task.cancel()

    asyncio.run(work(ecsm.AsyncClient(server.target)))  # This waits for the reading thread.
    assert sum(reads) < 2**32


def test_a_file_that_changes_between_the_passes_is_not_signed(client, ed25519):
    class Changing(io.BytesIO):
        def read(self, count):
            chunk = super().read(count)
            if not chunk:
                self.getbuffer()[-1] ^= 1
            return chunk

    with pytest.raises(ecsm.InvalidArgumentError, match="pass"):
        client.sign(ed25519.private_key, Changing(MESSAGE))


def test_a_file_that_fails_is_not_verified_as_far_as_it_went(client, ed25519):
    class Failing(Pipe):
        def read(self, count):
            return super().read(count) or os.read(-1, 1)

    signature = client.sign(ed25519.private_key, MESSAGE)
    with pytest.raises(OSError, match="descriptor"):
        client.verify(ed25519.public_key, Failing(MESSAGE), signature)


def test_memory_does_not_grow_with_the_file(client, ed25519, tmp_path):
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(48 * 2**20)
        tracemalloc.start()
        try:
            client.sign(ed25519.private_key, file)
            assert tracemalloc.get_traced_memory()[1] < 12 * 2**20
        finally:
            tracemalloc.stop()


def test_the_command_takes_files_and_pipes_up_to_the_limit(cli, run, openssl, tmp_path):
    run("keygen key -c ed25519")
    (tmp_path / "file").write_bytes(MESSAGE)
    expected = openssl("pkeyutl -sign -rawin -inkey key -in file").stdout
    assert base64.b64decode(cli("sign -f key", stdin=MESSAGE).stdout) == expected
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(2**32 + 1)
    done = run("sign huge file -f key", status=2)
    assert done.stderr.startswith("ecsm: huge is larger than the 4 GiB")
    assert (tmp_path / "file.sig").read_bytes() == expected
    cli("verify -f key.pub -s file.sig", stdin=MESSAGE)
    run("verify file -f key.pub")


def test_a_refusal_ends_the_command_while_its_pipe_is_still_open(server, files):
    (files / "sig").write_bytes(bytes(64))
    (files / "bad").write_bytes(b"\xee" + b"\xff" * 30 + b"\x7f")  # Its y is not below p.
    words = f"verify -f bad -c ed25519 -s sig --target {server.target}".split()
    command = [sys.executable, "-m", "ecsm", *words]
    with subprocess.Popen(command, cwd=files, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(bytes(2**20 + 1))
        assert process.wait(60) == 2
