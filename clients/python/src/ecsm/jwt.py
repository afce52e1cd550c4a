"""Signs JSON Web Tokens with a stored key."""

import base64
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ecsm.async_client import AsyncClient
from ecsm.client import Client
from ecsm.curves import Curve
from ecsm.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from ecsm.keys import KeyRef
from ecsm.results import StoredKey

ALGORITHMS = {
    Curve.P256: "ES256",
    Curve.P384: "ES384",
    Curve.P521: "ES512",
    Curve.SECP256K1: "ES256K",
    Curve.ED25519: "EdDSA",
}
# What signing with a version gives once that version has been retired.
_RETIRED = (FailedPreconditionError, NotFoundError)


def _base64url(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def _numeric_date(value: object) -> int:
    if not isinstance(value, datetime):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return int(value.timestamp())


def _segment(fields: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(
            dict(fields), separators=(",", ":"), allow_nan=False, default=_numeric_date
        )
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"the token's fields are not JSON: {error}") from None
    return _base64url(text.encode())


@dataclass(frozen=True)
class _Primary:
    """The version that signs. Naming it in the call keeps `kid` right during a rotation."""

    ref: KeyRef
    header: dict[str, str]
    fetched: float

    @classmethod
    def of(cls, key: StoredKey) -> "_Primary":
        if key.purpose != "sign" or key.curve not in ALGORITHMS:
            raise InvalidArgumentError(
                f"{key.name} is a {key.curve} key for {key.purpose}; a JWT needs a signing key on "
                + ", ".join(map(str, ALGORITHMS))
            )
        kid = key.versions[key.primary_version].kid
        header = {"alg": ALGORITHMS[key.curve], "kid": kid}
        return cls(KeyRef(key.name, key.primary_version), header, time.monotonic())

    def is_fresh(self, seconds: float) -> bool:
        return time.monotonic() - self.fetched < seconds

    def signing_input(self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None) -> bytes:
        if headers and headers.keys() & self.header.keys():
            raise InvalidArgumentError("the headers alg and kid come from the key; leave them out")
        return _segment({"typ": "JWT", **(headers or {}), **self.header}) + b"." + _segment(claims)


def _token(signing_input: bytes, signature: bytes) -> str:
    return (signing_input + b"." + _base64url(signature)).decode()


class JwtSigner:
    """Signs with a stored key's primary version, and follows a promotion within `refresh` seconds.

    The caller needs the permissions `get` and `sign`. A `datetime` in a claim becomes seconds.
    """

    def __init__(self, client: Client, name: str, *, refresh: float = 10) -> None:
        self._client, self._name, self._refresh = client, name, refresh
        self._primary: _Primary | None = None

    def sign(self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None) -> str:
        def with_version(primary: _Primary) -> str:
            data = primary.signing_input(claims, headers)
            return _token(data, self._client.sign(primary.ref, data, format="raw"))

        if self._primary and self._primary.is_fresh(self._refresh):
            with suppress(*_RETIRED):
                return with_version(self._primary)
        self._primary = _Primary.of(self._client.get_key(self._name))
        return with_version(self._primary)


class AsyncJwtSigner:
    """`JwtSigner` for asyncio."""

    def __init__(self, client: AsyncClient, name: str, *, refresh: float = 10) -> None:
        self._client, self._name, self._refresh = client, name, refresh
        self._primary: _Primary | None = None

    async def sign(
        self, claims: Mapping[str, Any], headers: Mapping[str, Any] | None = None
    ) -> str:
        async def with_version(primary: _Primary) -> str:
            data = primary.signing_input(claims, headers)
            return _token(data, await self._client.sign(primary.ref, data, format="raw"))

        if self._primary and self._primary.is_fresh(self._refresh):
            with suppress(*_RETIRED):
                return await with_version(self._primary)
        self._primary = _Primary.of(await self._client.get_key(self._name))
        return await with_version(self._primary)
