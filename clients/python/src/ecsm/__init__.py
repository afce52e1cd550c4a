"""Client for the ecsm elliptic-curve service.

with ecsm.Client("127.0.0.1:50051") as client:
    private_key, public_key = client.generate_key("P-256")
    signature = client.sign(private_key, b"hello")
    assert client.verify(public_key, b"hello", signature)
"""

from ecsm.async_client import AsyncClient
from ecsm.client import Client
from ecsm.connection import Tls
from ecsm.curves import Curve, Hash
from ecsm.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    EcsmError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OverloadedError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
)
from ecsm.jwt import AsyncJwtSigner, JwtSigner
from ecsm.kdf import derive_key, hkdf
from ecsm.keys import KeyPair, KeyRef, PrivateKey, PublicKey
from ecsm.remote_keys import remote_key
from ecsm.results import (
    Capabilities,
    Execution,
    Failure,
    KeyVersion,
    Schedule,
    SharedSecret,
    Signature,
    StoredKey,
    Verdict,
)

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "AsyncJwtSigner",
    "Capabilities",
    "Client",
    "Curve",
    "DeadlineExceededError",
    "EcsmError",
    "Execution",
    "FailedPreconditionError",
    "Failure",
    "Hash",
    "InvalidArgumentError",
    "JwtSigner",
    "KeyPair",
    "KeyRef",
    "KeyVersion",
    "NotFoundError",
    "OverloadedError",
    "PermissionDeniedError",
    "PrivateKey",
    "PublicKey",
    "Schedule",
    "SharedSecret",
    "Signature",
    "StoredKey",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "Verdict",
    "derive_key",
    "hkdf",
    "remote_key",
]
