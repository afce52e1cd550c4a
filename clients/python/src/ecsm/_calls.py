"""Each call's arguments, request and result, written once for the blocking and asyncio clients."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar, cast

from google.protobuf.message import Message
from typing_extensions import Unpack

from ecsm.curves import Curve, Hash
from ecsm.errors import InvalidArgumentError
from ecsm.keys import KeyPair, KeyRef, PrivateKey, PublicKey
from ecsm.results import (
    PURPOSES,
    Capabilities,
    Purpose,
    Schedule,
    SharedSecret,
    Signature,
    StoredKey,
    Verdict,
    enum_names,
    enum_value,
)
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import key_service_pb2 as key_pb
from ecsm.v1 import types_pb2

MAX_MESSAGE_BYTES = 1024 * 1024

T = TypeVar("T")
AnyPrivateKey = PrivateKey | KeyRef | str
AnyPublicKey = PublicKey | KeyRef | str
_FORMATS = enum_names(types_pb2.SignatureFormat)


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    request: Message
    read: Callable[[Any], T]


def documented_as(describe: Callable[..., object], method: T) -> T:
    """Makes `help` show a client's method with the name, arguments and text of `describe`."""
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([this, *inspect.signature(describe).parameters.values()])
    setattr(method, "__signature__", signature)  # noqa: B010
    for name in ("__name__", "__qualname__", "__doc__"):
        setattr(method, name, getattr(describe, name))
    return method


class _SignatureOptions(TypedDict, total=False):
    prehashed: bool  # The data is a digest made with `hash`.
    hash: Hash | str | None
    format: Literal["der", "raw"] | None
    schedule: Schedule | None


class SignOptions(_SignatureOptions, total=False):
    deterministic: bool
    low_s: bool | None
    want_recovery_id: bool


class VerifyOptions(_SignatureOptions, total=False):
    require_low_s: bool | None


class EcdhOptions(TypedDict, total=False):
    cofactor: bool
    schedule: Schedule | None


def option_fields(options: SignOptions | VerifyOptions | EcdhOptions, kind: type) -> dict[str, Any]:
    """Returns the request's fields for `options`, whose type is `kind`."""
    if unknown := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    fields: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    fields.pop("prehashed", None)
    if "hash" in fields:
        fields["hash"] = Hash.parse(fields["hash"]).proto
    if "format" in fields:
        fields["format"] = enum_value("format", _FORMATS, fields["format"])
    if "schedule" in fields:
        fields["schedule"] = fields["schedule"].proto
    return fields


def _name(name: str) -> str:
    # A name reaches the audit log, so a key passed by mistake must not leave the process.
    if "-----BEGIN" in name or name.lstrip().startswith("{"):
        raise InvalidArgumentError(
            "a string names a stored key; for a key's text use PrivateKey.parse or PublicKey.parse"
        )
    return name


def key_field(
    key: AnyPrivateKey | AnyPublicKey, kind: type[PrivateKey | PublicKey]
) -> dict[str, Any]:
    """Returns the request's field for a stored key or for a key of class `kind`."""
    if isinstance(key, kind):
        return {"private_key" if kind is PrivateKey else "public_key": key.proto}
    if isinstance(key, str):
        key = KeyRef(key)
    if isinstance(key, KeyRef):
        if not 0 <= key.version < 2**32:
            raise InvalidArgumentError("the key's version is out of range")
        return {"stored_key": types_pb2.KeyRef(name=_name(key.name), version=key.version)}
    raise InvalidArgumentError(
        f"the key must be an ecsm.{kind.__name__} or a stored key's name, not {type(key).__name__}"
    )


def checked_bytes(field: str, data: bytes) -> bytes:
    if not isinstance(data, bytes):
        if not isinstance(data, bytearray | memoryview):
            raise InvalidArgumentError(f"{field} must be bytes, not {type(data).__name__}")
        data = bytes(data)
    if len(data) > MAX_MESSAGE_BYTES:
        advice = "; hash it and pass prehashed=True" if field == "message" else ""
        raise InvalidArgumentError(f"{field} is larger than 1 MiB{advice}")
    return data


def data_field(options: _SignatureOptions) -> str:
    return "digest" if options.get("prehashed") else "message"


def peer_field(peer: PublicKey) -> types_pb2.PublicKey:
    if not isinstance(peer, PublicKey):
        raise InvalidArgumentError(f"the peer must be an ecsm.PublicKey, not {type(peer).__name__}")
    return peer.proto


def read_pair(response: pb.GenerateKeyResponse) -> KeyPair:
    return KeyPair(PrivateKey(response.private_key), PublicKey(response.public_key))


def generate_key(curve: Curve | str, *, schedule: Schedule | None = None) -> Call[KeyPair]:
    """Returns a new pair, which the server does not keep. `create_key` makes one that it does."""
    request = pb.GenerateKeyRequest(
        curve=Curve.parse(curve).proto, schedule=schedule.proto if schedule else None
    )
    return Call("GenerateKey", request, read_pair)


def sign(key: AnyPrivateKey, data: bytes, **options: Unpack[SignOptions]) -> Call[Signature]:
    """Signs a message of at most 1 MiB or, with `prehashed=True`, a digest."""
    fields = option_fields(options, SignOptions) | key_field(key, PrivateKey)
    fields[data_field(options)] = checked_bytes(data_field(options), data)
    return Call("Sign", pb.SignRequest(**fields), Signature.from_proto)


def verify(
    key: AnyPublicKey, data: bytes, signature: bytes, **options: Unpack[VerifyOptions]
) -> Call[Verdict]:
    """Returns a verdict that is false for a wrong or malformed signature. A bad key raises."""
    fields = option_fields(options, VerifyOptions) | key_field(key, PublicKey)
    fields[data_field(options)] = checked_bytes(data_field(options), data)
    request = pb.VerifyRequest(signature=checked_bytes("signature", signature), **fields)
    return Call("Verify", request, Verdict)


def ecdh(key: AnyPrivateKey, peer: PublicKey, **options: Unpack[EcdhOptions]) -> Call[SharedSecret]:
    """Returns the raw shared secret. `ecsm.derive_key` makes a key of it."""
    fields = option_fields(options, EcdhOptions) | key_field(key, PrivateKey)
    request = pb.EcdhRequest(peer_public_key=peer_field(peer), **fields)
    return Call("Ecdh", request, SharedSecret.from_proto)


def capabilities() -> Call[Capabilities]:
    """Returns the server's curves, strategies, back end and number of workers."""
    return Call("GetCapabilities", pb.GetCapabilitiesRequest(), Capabilities.from_proto)


def _key_call(request: Message) -> Call[StoredKey]:
    method = request.DESCRIPTOR.name.removesuffix("Request")
    return Call(method, request, lambda response: StoredKey.from_proto(response.key))


def _purpose(purpose: Purpose | None, curve: Curve | None) -> key_pb.KeyPurpose:
    default = "ecdh" if curve is Curve.X25519 else "sign"
    return cast(key_pb.KeyPurpose, enum_value("purpose", PURPOSES, purpose or default))


def create_key(
    name: str,
    curve: Curve | str = Curve.P256,
    *,
    purpose: Purpose | None = None,
    publish: bool = False,
) -> Call[StoredKey]:
    """Makes a key that never leaves the server. The purpose is `sign`, but `ecdh` on X25519."""
    curve = Curve.parse(curve)
    return _key_call(
        key_pb.CreateKeyRequest(
            name=_name(name), curve=curve.proto, purpose=_purpose(purpose, curve), publish=publish
        )
    )


def import_key(
    name: str, key: PrivateKey, *, purpose: Purpose | None = None, publish: bool = False
) -> Call[StoredKey]:
    """Stores a key that the caller has. The purpose is `sign`, but `ecdh` on X25519."""
    return _key_call(
        key_pb.ImportKeyRequest(
            name=_name(name),
            private_key=key.proto,
            purpose=_purpose(purpose, key.curve),
            publish=publish,
        )
    )


def get_key(name: str) -> Call[StoredKey]:
    """Returns a key's state and public halves."""
    return _key_call(key_pb.GetKeyRequest(name=_name(name)))


def list_keys(prefix: str, page_token: str) -> Call[tuple[list[StoredKey], str]]:
    return Call(
        "ListKeys",
        key_pb.ListKeysRequest(prefix=prefix, page_token=page_token),
        lambda page: ([StoredKey.from_proto(key) for key in page.keys], page.next_page_token),
    )


def rotate_key(name: str, *, promote: bool = False) -> Call[StoredKey]:
    """Adds a version, the last of `versions`. It verifies at once, and signs once promoted."""
    return _key_call(key_pb.RotateKeyRequest(name=_name(name), promote=promote))


def promote_key(name: str, version: int = 0) -> Call[StoredKey]:
    """Makes a version the primary; by default the newest."""
    return _key_call(key_pb.PromoteKeyRequest(name=_name(name), version=version))


def disable_key(name: str, version: int = 0) -> Call[StoredKey]:
    """Stops every use of a version; by default, of the whole key."""
    return _key_call(key_pb.DisableKeyRequest(name=_name(name), version=version))


def enable_key(name: str, version: int = 0) -> Call[StoredKey]:
    """Undoes `disable_key`."""
    return _key_call(key_pb.EnableKeyRequest(name=_name(name), version=version))


def delete_key(name: str, version: int = 0) -> Call[None]:
    """Destroys a disabled version; by default, the whole disabled key."""
    request = key_pb.DeleteKeyRequest(name=_name(name), version=version)
    return Call("DeleteKey", request, lambda _: None)


def publish_key(name: str) -> Call[StoredKey]:
    """Serves a signing key's JWKS to anyone."""
    return _key_call(key_pb.PublishKeyRequest(name=_name(name)))


def unpublish_key(name: str) -> Call[StoredKey]:
    """Undoes `publish_key`."""
    return _key_call(key_pb.UnpublishKeyRequest(name=_name(name)))
