"""Policies in which each identity has a token."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from .ecsmd import Server
from .key_api import Api

EVERYTHING = {"allow": "*", "grants": {"keys": "*", "operations": "*"}}


def token_of(name: str) -> str:
    return f"secret-{name}"


def hash_of(name: str) -> str:
    return f"sha256:{hashlib.sha256(token_of(name).encode()).hexdigest()}"


def replace_file(file: Path, text: str) -> None:
    file.with_suffix(".new").write_text(text)
    file.with_suffix(".new").replace(file)


def write_policy(file: Path, identities: Mapping[str, Mapping[str, object]]) -> str:
    """An identity's token is token_of its name, unless it has its own. JSON is YAML too."""
    identities = {name: {"tokens": hash_of(name), **fields} for name, fields in identities.items()}
    replace_file(file, json.dumps({"identities": identities}))
    return f"--policy_file={file}"


def as_(server: Server, name: str) -> Api:
    return Api(server.channel, token_of(name))  # type: ignore[no-untyped-call]
