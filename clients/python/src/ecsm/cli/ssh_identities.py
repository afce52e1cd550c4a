"""What an SSH agent answers, after draft-miller-ssh-agent. It lists and signs, and nothing else."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ecsm.cli import ssh_wire
from ecsm.client import Client
from ecsm.curves import Curve
from ecsm.errors import EcsmError, FailedPreconditionError, InvalidArgumentError
from ecsm.keys import KeyRef

_FAILURE = b"\x05"
_REQUEST_IDENTITIES, _IDENTITIES_ANSWER = b"\x0b", b"\x0c"
_SIGN_REQUEST, _SIGN_RESPONSE = b"\x0d", b"\x0e"


class _Identity(NamedTuple):
    ref: KeyRef
    curve: Curve


class Identities:
    """The usable versions of the chosen keys. Threads may share it."""

    def __init__(self, client: Client, names: Sequence[str], warn: Callable[[str], None]) -> None:
        """Raises if a key cannot serve now. Later failures go to `warn`."""
        self._client, self._warn = client, warn
        # For each key, its versions by their SSH form. The server judges each signature afresh.
        self._by_name = {name: self._fetch(name) for name in names}

    def _fetch(self, name: str) -> dict[bytes, _Identity]:
        key = self._client.get_key(name)
        if key.purpose != "sign":
            raise FailedPreconditionError(f"{name} is for ECDH, and SSH needs a signing key")
        if not key.enabled:
            raise FailedPreconditionError(f"{name} is disabled")
        # A server allows few tries, so the likeliest go first.
        order = sorted(key.versions, key=lambda number: (number != key.primary_version, -number))
        return {
            ssh_wire.key_blob(version.public_key): _Identity(KeyRef(name, number), key.curve)
            for number in order
            if (version := key.versions[number]).enabled and not version.pending
        }

    def _refresh(self) -> dict[bytes, _Identity]:
        found: dict[bytes, _Identity] = {}
        for name in list(self._by_name):
            try:
                self._by_name[name] = versions = self._fetch(name)
            except EcsmError as error:
                self._warn(f"{name} is left out: {error.message}")
            else:
                found |= versions
        return found

    def _list(self) -> bytes:
        found = self._refresh()
        entries = (
            ssh_wire.strings(blob, f"{ref.name} version {ref.version}".encode())
            for blob, (ref, _) in found.items()
        )
        return _IDENTITIES_ANSWER + ssh_wire.uint32(len(found)) + b"".join(entries)

    def _sign(self, request: bytes) -> bytes:
        blob, rest = ssh_wire.take_string(request)
        data, _ = ssh_wire.take_string(rest)  # The flags that follow are about RSA.
        known = (versions[blob] for versions in self._by_name.values() if blob in versions)
        identity = next(known, None) or self._refresh().get(blob)
        if identity is None:
            raise InvalidArgumentError("the key is not one of this agent's")
        # Each curve's default hash is the one that SSH uses with it.
        raw = self._client.sign(identity.ref, data, format="raw")
        return _SIGN_RESPONSE + ssh_wire.strings(ssh_wire.signature_blob(identity.curve, raw))

    def answer(self, message: bytes) -> bytes:
        kind, request = message[:1], message[1:]
        if kind == _REQUEST_IDENTITIES:
            return self._list()
        if kind == _SIGN_REQUEST:
            try:
                return self._sign(request)
            except EcsmError as error:
                self._warn(f"nothing was signed: {error.message}")
        return _FAILURE
