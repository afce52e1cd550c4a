"""Runs HashiCorp Vault's development server on loopback, with transit mounted.

`make deps-vault` installs the program. VAULT is None where it is not on PATH.
"""

import http.client
import json
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .process import PATIENCE_SECONDS, Process

VAULT = shutil.which("vault")


def call_vault_api(
    address: str, token: str, method: str, path: str, body: object
) -> tuple[int, Any]:
    with closing(http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)) as link:
        text = None if body is None else json.dumps(body)
        link.request(method, f"/v1/{path}", text, {"X-Vault-Token": token})
        response = link.getresponse()
        return response.status, json.loads(response.read() or "null")


class Vault(Process):
    """Keeps everything in memory. `token` may do everything at http://`address`."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.token = secrets.token_hex()
        command = [
            VAULT,
            "server",
            "-dev",
            "-dev-no-store-token",
            f"-dev-listen-address={self.address}",
            f"-dev-root-token-id={self.token}",
        ]
        # Not the user's environment, whose VAULT_ settings are meant for a real server.
        super().__init__(command, folder / "vault.log", {"HOME": str(folder), "PATH": os.defpath})
        self.wait_for_start("Root Token")

    def call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        """call("POST", "transit/keys/a", {...}) returns the status, and the JSON or None."""
        return call_vault_api(self.address, self.token, method, path, body)


@contextmanager
def serving_vault() -> Iterator[Vault]:
    with tempfile.TemporaryDirectory() as folder:
        vault = Vault(Path(folder))
        try:
            status, answer = vault.call("POST", "sys/mounts/transit", {"type": "transit"})
            if status != 204:
                raise RuntimeError(f"Vault did not mount transit: {answer}")
            yield vault
        finally:
            vault.kill()
