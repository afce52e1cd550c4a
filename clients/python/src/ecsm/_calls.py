"""Each call's arguments, request and result, written once for the blocking and asyncio clients."""

import inspect
import io
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, Literal, Protocol, TypedDict, TypeVar, cast

from google.protobuf.message import Message
from typing_extensions import Unpack

from ecsm.curves import Curve, Hash
from ecsm.errors import InvalidArgumentError
from ecsm.keys import KeyPair, KeyRef, PrivateKey, PublicKey
from ecsm.results import (
    Capabilities,
    Schedule,
    SharedSecret,
    Signature,
    Verdict,
    enum_names,
    enum_value,
)
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import types_pb2

MAX_MESSAGE_BYTES = 1024 * 1024
MAX_BATCHED_BYTES = 8 * 1024  # A larger request goes alone, since hashing it is most of its cost.
FORMAT_DER = types_pb2.SIGNATURE_FORMAT_DER
PRIVATE_KEY, SHARED_SECRET = "the private key", "the shared secret"

T = TypeVar("T")
AnyPrivateKey = PrivateKey | KeyRef | str
AnyPublicKey = PublicKey | KeyRef | str
_STORED = (str, KeyRef)
_FORMATS = enum_names(types_pb2.SignatureFormat)


class Readable(Protocol):
    """A file that is open in binary mode."""

    def read(self, count: int, /) -> bytes: ...


@dataclass(slots=True)
class Call(Generic[T]):
    method: str
    request: Message
    read: Callable[[Any], T]
    secret: str | None = None  # What the request or its answer would show to the network.
    request_id: str | None = None  # Of a change to a key.
    in_doubt: bool = False  # Whether an earlier try may have made that change.
    operation: str = ""  # Its field in an Operation.
    kind: Hashable = None  # Calls of one kind cost alike, and may share a batch. None goes alone.
    stored: bool = False  # Whether the kind names a stored key.


@dataclass(slots=True)
class Large(Generic[T]):
    """A signature to make or check, of a message that may not fit in a request."""

    key: AnyPrivateKey | AnyPublicKey
    file: Readable
    hash: Hash | None
    describe: Callable[[bytes, Any], Call[T]]  # The call for some data, with further options.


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
    if not options:
        return {}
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


def checked_name(name: str) -> str:
    # A name reaches the audit log, so a key passed by mistake must not leave the process.
    if "-----BEGIN" in name or name.lstrip().startswith("{"):
        raise InvalidArgumentError(
            "a string names a stored key; for a key's text use PrivateKey.parse or PublicKey.parse"
        )
    return name


@lru_cache(maxsize=1024)
def _stored_key(key: KeyRef | str) -> types_pb2.KeyRef:
    name, version = (key, 0) if isinstance(key, str) else (key.name, key.version)
    if not 0 <= version < 2**32:
        raise InvalidArgumentError("the key's version is out of range")
    return types_pb2.KeyRef(name=checked_name(name), version=version)


def key_field(
    key: AnyPrivateKey | AnyPublicKey, kind: type[PrivateKey | PublicKey]
) -> dict[str, Any]:
    """Returns the request's field for a stored key or for a key of class `kind`."""
    if isinstance(key, _STORED):
        return {"stored_key": _stored_key(key)}
    if isinstance(key, kind):
        return {"private_key" if kind is PrivateKey else "public_key": key.proto}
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


def _operation(call: Call[T], name: str, key: AnyPrivateKey | AnyPublicKey | Curve) -> Call[T]:
    """Says how `call` may be batched. One with a schedule has asked for its own treatment."""
    call.operation = name
    if isinstance(key, PrivateKey):
        call.secret = PRIVATE_KEY
    if call.request.HasField("schedule") or call.request.ByteSize() > MAX_BATCHED_BYTES:
        return call
    if isinstance(key, _STORED):
        call.kind, call.stored = (name, key), True
    else:
        call.kind = (name, key if isinstance(key, Curve) else key.curve)
    return call


def _large(
    key: AnyPrivateKey | AnyPublicKey,
    data: bytes | Readable,
    options: _SignatureOptions,
    describe: Callable[[bytes, Any], Call[T]],
) -> Call[T] | Large[T]:
    is_bytes = isinstance(data, bytes | bytearray | memoryview)
    if options.get("prehashed") or not (is_bytes or hasattr(data, "read")):
        return describe(cast(bytes, data), {})  # Which says what is wrong with it, if anything.
    if isinstance(data, bytes | bytearray | memoryview):
        if memoryview(data).nbytes <= MAX_MESSAGE_BYTES:
            return describe(data, {})
        data = io.BytesIO(data)
    hash = options.get("hash")
    return Large(key, data, Hash.parse(hash) if hash else None, describe)


def _sign(key: AnyPrivateKey, data: bytes, options: SignOptions) -> Call[Signature]:
    name, fields = data_field(options), option_fields(options, SignOptions)
    fields[name] = checked_bytes(name, data)
    request = pb.SignRequest(**fields, **key_field(key, PrivateKey))
    return _operation(Call("Sign", request, Signature.from_proto), "sign", key)


def _verify(
    key: AnyPublicKey, data: bytes, signature: bytes, options: VerifyOptions
) -> Call[Verdict]:
    name, fields = data_field(options), option_fields(options, VerifyOptions)
    fields[name] = checked_bytes(name, data)
    fields["signature"] = checked_bytes("signature", signature)
    request = pb.VerifyRequest(**fields, **key_field(key, PublicKey))
    return _operation(Call("Verify", request, Verdict), "verify", key)


def generate_key(curve: Curve | str, *, schedule: Schedule | None = None) -> Call[KeyPair]:
    """Returns a new pair, which the server does not keep. `create_key` makes one that it does."""
    curve = Curve.parse(curve)
    request = pb.GenerateKeyRequest(
        curve=curve.proto, schedule=schedule.proto if schedule else None
    )
    return _operation(Call("GenerateKey", request, read_pair, PRIVATE_KEY), "generate_key", curve)


def sign(
    key: AnyPrivateKey, data: bytes | Readable, **options: Unpack[SignOptions]
) -> Call[Signature] | Large[Signature]:
    """Signs bytes, the rest of a binary file or, with `prehashed=True`, a digest.

    More than 1 MiB is hashed here for ECDSA. For Ed25519 it is streamed, up to 4 GiB.
    """
    if isinstance(data, bytes) and len(data) <= MAX_MESSAGE_BYTES:
        return _sign(key, data, options)
    return _large(key, data, options, lambda data, more: _sign(key, data, options | more))


def verify(
    key: AnyPublicKey, data: bytes | Readable, signature: bytes, **options: Unpack[VerifyOptions]
) -> Call[Verdict] | Large[Verdict]:
    """Returns a verdict that is false for a wrong or malformed signature. A bad key raises.

    `data` is as for `sign`.
    """
    if isinstance(data, bytes) and len(data) <= MAX_MESSAGE_BYTES:
        return _verify(key, data, signature, options)
    return _large(
        key, data, options, lambda data, more: _verify(key, data, signature, options | more)
    )


def ecdh(key: AnyPrivateKey, peer: PublicKey, **options: Unpack[EcdhOptions]) -> Call[SharedSecret]:
    """Returns the raw shared secret. `ecsm.derive_key` makes a key of it."""
    fields = option_fields(options, EcdhOptions) | key_field(key, PrivateKey)
    request = pb.EcdhRequest(peer_public_key=peer_field(peer), **fields)
    return _operation(Call("Ecdh", request, SharedSecret.from_proto, SHARED_SECRET), "ecdh", key)


def capabilities() -> Call[Capabilities]:
    """Returns the server's curves, strategies, back end and number of workers."""
    return Call("GetCapabilities", pb.GetCapabilitiesRequest(), Capabilities.from_proto)
