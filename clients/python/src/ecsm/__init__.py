"""Client for the ecsm elliptic-curve service.

with ecsm.Client("127.0.0.1:50051") as client:
    private_key, public_key = client.generate_key("P-256")
    signature = client.sign(private_key, b"hello")
    assert client.verify(public_key, b"hello", signature)
"""

from ecsm.async_client import AsyncClient
from ecsm.client import Client
from ecsm.curves import Curve, Hash
from ecsm.errors import (
    AlreadyExistsError,
    DamagedKeysError,
    DeadlineExceededError,
    EcsmError,
    FailedPreconditionError,
    InvalidArgumentError,
    MessageTooLargeError,
    NotFoundError,
    OverloadedError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
    UnconfirmedError,
)
from ecsm.jwt import AsyncJwtSigner, JwtSigner
from ecsm.kdf import derive_key, hkdf
from ecsm.keys import KeyPair, KeyRef, PrivateKey, PublicKey
from ecsm.remote_keys import remote_key
from ecsm.results import (
    Capabilities,
    DeletedKey,
    Execution,
    Failure,
    KeyChange,
    KeyUsage,
    KeyVersion,
    RotationSchedule,
    Schedule,
    ScheduledStep,
    SharedSecret,
    Signature,
    StoredKey,
    Verdict,
)
from ecsm.tls import Tls
from ecsm.wrapping import WrappedKey, WrappingKey

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "AsyncJwtSigner",
    "Capabilities",
    "Client",
    "Curve",
    "DamagedKeysError",
    "DeadlineExceededError",
    "DeletedKey",
    "EcsmError",
    "Execution",
    "FailedPreconditionError",
    "Failure",
    "Hash",
    "InvalidArgumentError",
    "JwtSigner",
    "KeyChange",
    "KeyPair",
    "KeyRef",
    "KeyUsage",
    "KeyVersion",
    "MessageTooLargeError",
    "NotFoundError",
    "OverloadedError",
    "PermissionDeniedError",
    "PrivateKey",
    "PublicKey",
    "RotationSchedule",
    "Schedule",
    "ScheduledStep",
    "SharedSecret",
    "Signature",
    "StoredKey",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "UnconfirmedError",
    "Verdict",
    "WrappedKey",
    "WrappingKey",
    "derive_key",
    "hkdf",
    "remote_key",
]
