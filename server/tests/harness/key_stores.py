"""Key stores seen from outside: their tables, stores of format 1, and a link that can be cut."""

import contextlib
import hashlib
import hmac
import os
import select
import socket
import sqlite3
import struct
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from ecsm.v1.types_pb2 import Curve
from harness.key_api import MESSAGE, signing

CURVES = {"P256": ec.SECP256R1(), "SECP256K1": ec.SECP256K1()}


def sql(data_dir, statement, *arguments):
    with contextlib.closing(sqlite3.connect(data_dir / "keys.db")) as database, database:
        return database.execute(statement, arguments).fetchall()


def url_of(flags):
    return flags[0].removeprefix("--database_url=")


def psql(flags, script):
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url_of(flags)]
    return subprocess.run(command, input=script, text=True, check=True, capture_output=True).stdout


@contextlib.contextmanager
def session(flags, statements, answer):
    """A psql that stays connected once it has given this answer to the statements."""
    command = ["psql", "-XAtq", url_of(flags)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as own:
        print(statements, file=own.stdin, flush=True)
        assert own.stdout.readline().startswith(answer)
        yield


def keys_locked(flags):
    return session(flags, "BEGIN; LOCK TABLE ecsm_keys; SELECT 'locked';", "locked")


def waiting_for_locks(flags):
    return int(psql(flags, "SELECT count(*) FROM pg_locks WHERE NOT granted"))


def dump_of(flags):
    command = ["pg_dump", "--clean", url_of(flags)]
    return subprocess.run(command, text=True, check=True, capture_output=True).stdout


def serving(server):
    answer = HealthStub(server.channel).Check(HealthCheckRequest(), timeout=60)
    return answer.status == HealthCheckResponse.SERVING


def delete(api, name, version=0):
    api.DisableKey(name=name, version=version)
    api.DeleteKey(name=name, version=version)


def import_scalar(api, name, curve, scalar):
    key = {"curve": f"CURVE_{curve}", "scalar": scalar}
    return api.ImportKey(name=name, private_key=key, purpose="KEY_PURPOSE_SIGN").key


def private_key(curve, scalar):
    return ec.derive_private_key(int.from_bytes(scalar, "big"), CURVES[curve])


def deterministic(api, name, version=0):
    return api.Sign(**signing(name, version), deterministic=True, low_s=False).signature


def uses_plain_nonces(api, name, curve, scalar):
    """Whether its deterministic signature, which must be valid, has the r of plain RFC 6979."""
    signature = deterministic(api, name)
    assert signature == deterministic(api, name)
    key = private_key(curve, scalar)
    key.public_key().verify(signature, MESSAGE, ec.ECDSA(hashes.SHA256()))
    plain = key.sign(MESSAGE, ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    return utils.decode_dss_signature(signature)[0] == utils.decode_dss_signature(plain)[0]


class Format1Store:
    """The rows that the first release wrote, for keys on P-256 and secp256k1."""

    TABLES = """
        CREATE TABLE ecsm_store (format BIGINT NOT NULL, master_key_id TEXT NOT NULL,
            revision BIGINT NOT NULL);
        CREATE TABLE ecsm_keys (name TEXT {order} PRIMARY KEY, deleted BIGINT NOT NULL,
            master_key_id TEXT NOT NULL, sealed BYTEA NOT NULL, revision BIGINT NOT NULL);
        CREATE INDEX ecsm_keys_by_revision ON ecsm_keys (revision);
        INSERT INTO ecsm_store VALUES (1, '{id}', {revision});"""

    def __init__(self, master_key=None):
        self.master_key = master_key or os.urandom(32)
        self.id = hmac.digest(self.master_key, b"ecsm master key id", hashlib.sha256)[:8].hex()
        self.rows = []

    def add(self, name, curve, scalar, number=1, later=(), **state):
        """With no scalar, the key was deleted.

        `later` has a scalar, and whether it is enabled, for each further version. The last version
        is the primary. `state` may set purpose, enabled, published and created.
        """
        state = {"purpose": 1, "enabled": bool(scalar), "published": False, "created": 1} | state
        last = number + len(later)
        record = bytes([1, Curve.Value(f"CURVE_{curve}"), state["purpose"]])
        record += struct.pack(">2?2I", state["enabled"], state["published"], last, last)
        for at, (own, enabled) in enumerate([(scalar, True), *later] if scalar else [], number):
            form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
            point = private_key(curve, own).public_key().public_bytes(*form)
            record += struct.pack(">I?qB32sB65s", at, enabled, state["created"], 32, own, 65, point)
        nonce, context = os.urandom(12), f"ecsm {'' if scalar else 'deleted '}key:{name}"
        sealed = nonce + AESGCM(self.master_key).encrypt(nonce, record, context.encode())
        self.rows.append((name, int(not scalar), self.id, sealed, len(self.rows) + 1))

    def write_sqlite(self, data_dir):
        data_dir.mkdir(exist_ok=True)
        (data_dir / "master.key").write_text(self.master_key.hex())
        with contextlib.closing(sqlite3.connect(data_dir / "keys.db")) as database, database:
            database.executescript("PRAGMA journal_mode = WAL;" + self._tables(""))
            database.executemany("INSERT INTO ecsm_keys VALUES (?, ?, ?, ?, ?)", self.rows)
        return data_dir

    def write_postgres(self, flags):
        rows = "".join(f"{a}\t{b}\t{c}\t\\\\x{d.hex()}\t{e}\n" for a, b, c, d, e in self.rows)
        psql(flags, self._tables('COLLATE "C"') + f"COPY ecsm_keys FROM STDIN;\n{rows}\\.\n")
        with open(flags[1].removeprefix("--master_key_file="), "w") as file:
            file.write(self.master_key.hex())

    def _tables(self, order):
        return self.TABLES.format(order=order, id=self.id, revision=len(self.rows))


class Link:
    """Carries one server's connections to the tests' PostgreSQL. While cut, it is silent."""

    def __init__(self, flags, folder):
        behind = parse_qs(urlsplit(url_of(flags)).query)["host"][0]
        self.flags = [flags[0].replace(behind, str(folder)), flags[1]]
        self._target = f"{behind}/.s.PGSQL.5432"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{folder}/.s.PGSQL.5432")
        self._listener.listen()
        self._closed = threading.Event()
        self.cut = False
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    def _carry(self):
        other_end = {}
        while not self._closed.wait(0.02 if self.cut else 0):
            watched = [] if self.cut else [self._listener, *other_end]
            for ready in select.select(watched, [], [], 0.02)[0]:
                if ready is self._listener:
                    near, far = ready.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(self._target)
                    other_end |= {near: far, far: near}
                elif ready in other_end:
                    with contextlib.suppress(OSError):
                        if data := ready.recv(65536):
                            other_end[ready].sendall(data)
                            continue
                    for end in (ready, other_end[ready]):
                        del other_end[end]
                        end.close()
        for end in (self._listener, *other_end):
            end.close()
