from ecsm.v1 import schedule_pb2 as _schedule_pb2
from ecsm.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateKeyRequest(_message.Message):
    __slots__ = ("curve", "schedule")
    CURVE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    curve: _types_pb2.Curve
    schedule: _schedule_pb2.Schedule
    def __init__(self, curve: _Optional[_Union[_types_pb2.Curve, str]] = ..., schedule: _Optional[_Union[_schedule_pb2.Schedule, _Mapping]] = ...) -> None: ...

class GenerateKeyResponse(_message.Message):
    __slots__ = ("private_key", "public_key", "execution")
    PRIVATE_KEY_FIELD_NUMBER: _ClassVar[int]
    PUBLIC_KEY_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_FIELD_NUMBER: _ClassVar[int]
    private_key: _types_pb2.PrivateKey
    public_key: _types_pb2.PublicKey
    execution: _schedule_pb2.Execution
    def __init__(self, private_key: _Optional[_Union[_types_pb2.PrivateKey, _Mapping]] = ..., public_key: _Optional[_Union[_types_pb2.PublicKey, _Mapping]] = ..., execution: _Optional[_Union[_schedule_pb2.Execution, _Mapping]] = ...) -> None: ...

class EcdhRequest(_message.Message):
    __slots__ = ("private_key", "stored_key", "peer_public_key", "cofactor", "schedule")
    PRIVATE_KEY_FIELD_NUMBER: _ClassVar[int]
    STORED_KEY_FIELD_NUMBER: _ClassVar[int]
    PEER_PUBLIC_KEY_FIELD_NUMBER: _ClassVar[int]
    COFACTOR_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    private_key: _types_pb2.PrivateKey
    stored_key: _types_pb2.KeyRef
    peer_public_key: _types_pb2.PublicKey
    cofactor: bool
    schedule: _schedule_pb2.Schedule
    def __init__(self, private_key: _Optional[_Union[_types_pb2.PrivateKey, _Mapping]] = ..., stored_key: _Optional[_Union[_types_pb2.KeyRef, _Mapping]] = ..., peer_public_key: _Optional[_Union[_types_pb2.PublicKey, _Mapping]] = ..., cofactor: bool = ..., schedule: _Optional[_Union[_schedule_pb2.Schedule, _Mapping]] = ...) -> None: ...

class EcdhResponse(_message.Message):
    __slots__ = ("shared_secret", "key_version", "execution")
    SHARED_SECRET_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_FIELD_NUMBER: _ClassVar[int]
    shared_secret: bytes
    key_version: int
    execution: _schedule_pb2.Execution
    def __init__(self, shared_secret: _Optional[bytes] = ..., key_version: _Optional[int] = ..., execution: _Optional[_Union[_schedule_pb2.Execution, _Mapping]] = ...) -> None: ...

class SignRequest(_message.Message):
    __slots__ = ("private_key", "stored_key", "message", "digest", "hash", "format", "deterministic", "low_s", "want_recovery_id", "schedule")
    PRIVATE_KEY_FIELD_NUMBER: _ClassVar[int]
    STORED_KEY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    DETERMINISTIC_FIELD_NUMBER: _ClassVar[int]
    LOW_S_FIELD_NUMBER: _ClassVar[int]
    WANT_RECOVERY_ID_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    private_key: _types_pb2.PrivateKey
    stored_key: _types_pb2.KeyRef
    message: bytes
    digest: bytes
    hash: _types_pb2.Hash
    format: _types_pb2.SignatureFormat
    deterministic: bool
    low_s: bool
    want_recovery_id: bool
    schedule: _schedule_pb2.Schedule
    def __init__(self, private_key: _Optional[_Union[_types_pb2.PrivateKey, _Mapping]] = ..., stored_key: _Optional[_Union[_types_pb2.KeyRef, _Mapping]] = ..., message: _Optional[bytes] = ..., digest: _Optional[bytes] = ..., hash: _Optional[_Union[_types_pb2.Hash, str]] = ..., format: _Optional[_Union[_types_pb2.SignatureFormat, str]] = ..., deterministic: bool = ..., low_s: bool = ..., want_recovery_id: bool = ..., schedule: _Optional[_Union[_schedule_pb2.Schedule, _Mapping]] = ...) -> None: ...

class SignResponse(_message.Message):
    __slots__ = ("signature", "key_version", "recovery_id", "execution")
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    RECOVERY_ID_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_FIELD_NUMBER: _ClassVar[int]
    signature: bytes
    key_version: int
    recovery_id: int
    execution: _schedule_pb2.Execution
    def __init__(self, signature: _Optional[bytes] = ..., key_version: _Optional[int] = ..., recovery_id: _Optional[int] = ..., execution: _Optional[_Union[_schedule_pb2.Execution, _Mapping]] = ...) -> None: ...

class VerifyRequest(_message.Message):
    __slots__ = ("public_key", "stored_key", "message", "digest", "hash", "format", "signature", "require_low_s", "schedule")
    PUBLIC_KEY_FIELD_NUMBER: _ClassVar[int]
    STORED_KEY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_LOW_S_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    public_key: _types_pb2.PublicKey
    stored_key: _types_pb2.KeyRef
    message: bytes
    digest: bytes
    hash: _types_pb2.Hash
    format: _types_pb2.SignatureFormat
    signature: bytes
    require_low_s: bool
    schedule: _schedule_pb2.Schedule
    def __init__(self, public_key: _Optional[_Union[_types_pb2.PublicKey, _Mapping]] = ..., stored_key: _Optional[_Union[_types_pb2.KeyRef, _Mapping]] = ..., message: _Optional[bytes] = ..., digest: _Optional[bytes] = ..., hash: _Optional[_Union[_types_pb2.Hash, str]] = ..., format: _Optional[_Union[_types_pb2.SignatureFormat, str]] = ..., signature: _Optional[bytes] = ..., require_low_s: bool = ..., schedule: _Optional[_Union[_schedule_pb2.Schedule, _Mapping]] = ...) -> None: ...

class VerifyResponse(_message.Message):
    __slots__ = ("valid", "reason", "key_version", "execution")
    VALID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_FIELD_NUMBER: _ClassVar[int]
    valid: bool
    reason: str
    key_version: int
    execution: _schedule_pb2.Execution
    def __init__(self, valid: bool = ..., reason: _Optional[str] = ..., key_version: _Optional[int] = ..., execution: _Optional[_Union[_schedule_pb2.Execution, _Mapping]] = ...) -> None: ...

class SignLargeRequest(_message.Message):
    __slots__ = ("start", "first_pass", "second_pass")
    class Start(_message.Message):
        __slots__ = ("private_key", "stored_key", "message_bytes")
        PRIVATE_KEY_FIELD_NUMBER: _ClassVar[int]
        STORED_KEY_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
        private_key: _types_pb2.PrivateKey
        stored_key: _types_pb2.KeyRef
        message_bytes: int
        def __init__(self, private_key: _Optional[_Union[_types_pb2.PrivateKey, _Mapping]] = ..., stored_key: _Optional[_Union[_types_pb2.KeyRef, _Mapping]] = ..., message_bytes: _Optional[int] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    FIRST_PASS_FIELD_NUMBER: _ClassVar[int]
    SECOND_PASS_FIELD_NUMBER: _ClassVar[int]
    start: SignLargeRequest.Start
    first_pass: bytes
    second_pass: bytes
    def __init__(self, start: _Optional[_Union[SignLargeRequest.Start, _Mapping]] = ..., first_pass: _Optional[bytes] = ..., second_pass: _Optional[bytes] = ...) -> None: ...

class SignLargeResponse(_message.Message):
    __slots__ = ("signature", "key_version")
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    signature: bytes
    key_version: int
    def __init__(self, signature: _Optional[bytes] = ..., key_version: _Optional[int] = ...) -> None: ...

class VerifyLargeRequest(_message.Message):
    __slots__ = ("start", "chunk")
    class Start(_message.Message):
        __slots__ = ("public_key", "stored_key", "message_bytes", "signature")
        PUBLIC_KEY_FIELD_NUMBER: _ClassVar[int]
        STORED_KEY_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
        SIGNATURE_FIELD_NUMBER: _ClassVar[int]
        public_key: _types_pb2.PublicKey
        stored_key: _types_pb2.KeyRef
        message_bytes: int
        signature: bytes
        def __init__(self, public_key: _Optional[_Union[_types_pb2.PublicKey, _Mapping]] = ..., stored_key: _Optional[_Union[_types_pb2.KeyRef, _Mapping]] = ..., message_bytes: _Optional[int] = ..., signature: _Optional[bytes] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    start: VerifyLargeRequest.Start
    chunk: bytes
    def __init__(self, start: _Optional[_Union[VerifyLargeRequest.Start, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class VerifyLargeResponse(_message.Message):
    __slots__ = ("valid", "reason", "key_version")
    VALID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    valid: bool
    reason: str
    key_version: int
    def __init__(self, valid: bool = ..., reason: _Optional[str] = ..., key_version: _Optional[int] = ...) -> None: ...

class Operation(_message.Message):
    __slots__ = ("generate_key", "ecdh", "sign", "verify")
    GENERATE_KEY_FIELD_NUMBER: _ClassVar[int]
    ECDH_FIELD_NUMBER: _ClassVar[int]
    SIGN_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    generate_key: GenerateKeyRequest
    ecdh: EcdhRequest
    sign: SignRequest
    verify: VerifyRequest
    def __init__(self, generate_key: _Optional[_Union[GenerateKeyRequest, _Mapping]] = ..., ecdh: _Optional[_Union[EcdhRequest, _Mapping]] = ..., sign: _Optional[_Union[SignRequest, _Mapping]] = ..., verify: _Optional[_Union[VerifyRequest, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message", "retry_after_ms")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    retry_after_ms: int
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., retry_after_ms: _Optional[int] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("generate_key", "ecdh", "sign", "verify", "error")
    GENERATE_KEY_FIELD_NUMBER: _ClassVar[int]
    ECDH_FIELD_NUMBER: _ClassVar[int]
    SIGN_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    generate_key: GenerateKeyResponse
    ecdh: EcdhResponse
    sign: SignResponse
    verify: VerifyResponse
    error: Error
    def __init__(self, generate_key: _Optional[_Union[GenerateKeyResponse, _Mapping]] = ..., ecdh: _Optional[_Union[EcdhResponse, _Mapping]] = ..., sign: _Optional[_Union[SignResponse, _Mapping]] = ..., verify: _Optional[_Union[VerifyResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class BatchRequest(_message.Message):
    __slots__ = ("operations",)
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    operations: _containers.RepeatedCompositeFieldContainer[Operation]
    def __init__(self, operations: _Optional[_Iterable[_Union[Operation, _Mapping]]] = ...) -> None: ...

class BatchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[Result]
    def __init__(self, results: _Optional[_Iterable[_Union[Result, _Mapping]]] = ...) -> None: ...

class StreamRequest(_message.Message):
    __slots__ = ("id", "operation")
    ID_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    id: int
    operation: Operation
    def __init__(self, id: _Optional[int] = ..., operation: _Optional[_Union[Operation, _Mapping]] = ...) -> None: ...

class StreamResponse(_message.Message):
    __slots__ = ("id", "result")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    id: int
    result: Result
    def __init__(self, id: _Optional[int] = ..., result: _Optional[_Union[Result, _Mapping]] = ...) -> None: ...

class GetCapabilitiesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CurveSupport(_message.Message):
    __slots__ = ("curve", "generate_key", "ecdh", "sign", "verify")
    CURVE_FIELD_NUMBER: _ClassVar[int]
    GENERATE_KEY_FIELD_NUMBER: _ClassVar[int]
    ECDH_FIELD_NUMBER: _ClassVar[int]
    SIGN_FIELD_NUMBER: _ClassVar[int]
    VERIFY_FIELD_NUMBER: _ClassVar[int]
    curve: _types_pb2.Curve
    generate_key: _containers.RepeatedScalarFieldContainer[_schedule_pb2.Strategy]
    ecdh: _containers.RepeatedScalarFieldContainer[_schedule_pb2.Strategy]
    sign: _containers.RepeatedScalarFieldContainer[_schedule_pb2.Strategy]
    verify: _containers.RepeatedScalarFieldContainer[_schedule_pb2.Strategy]
    def __init__(self, curve: _Optional[_Union[_types_pb2.Curve, str]] = ..., generate_key: _Optional[_Iterable[_Union[_schedule_pb2.Strategy, str]]] = ..., ecdh: _Optional[_Iterable[_Union[_schedule_pb2.Strategy, str]]] = ..., sign: _Optional[_Iterable[_Union[_schedule_pb2.Strategy, str]]] = ..., verify: _Optional[_Iterable[_Union[_schedule_pb2.Strategy, str]]] = ...) -> None: ...

class GetCapabilitiesResponse(_message.Message):
    __slots__ = ("curves", "backend", "workers")
    CURVES_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    curves: _containers.RepeatedCompositeFieldContainer[CurveSupport]
    backend: str
    workers: int
    def __init__(self, curves: _Optional[_Iterable[_Union[CurveSupport, _Mapping]]] = ..., backend: _Optional[str] = ..., workers: _Optional[int] = ...) -> None: ...
