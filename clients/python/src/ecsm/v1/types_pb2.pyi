from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Curve(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CURVE_UNSPECIFIED: _ClassVar[Curve]
    CURVE_P192: _ClassVar[Curve]
    CURVE_P224: _ClassVar[Curve]
    CURVE_P256: _ClassVar[Curve]
    CURVE_P384: _ClassVar[Curve]
    CURVE_P521: _ClassVar[Curve]
    CURVE_B163: _ClassVar[Curve]
    CURVE_B233: _ClassVar[Curve]
    CURVE_B283: _ClassVar[Curve]
    CURVE_B409: _ClassVar[Curve]
    CURVE_B571: _ClassVar[Curve]
    CURVE_K163: _ClassVar[Curve]
    CURVE_K233: _ClassVar[Curve]
    CURVE_K283: _ClassVar[Curve]
    CURVE_K409: _ClassVar[Curve]
    CURVE_K571: _ClassVar[Curve]
    CURVE_SECP256K1: _ClassVar[Curve]
    CURVE_ED25519: _ClassVar[Curve]
    CURVE_X25519: _ClassVar[Curve]

class Hash(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HASH_UNSPECIFIED: _ClassVar[Hash]
    HASH_SHA1: _ClassVar[Hash]
    HASH_SHA224: _ClassVar[Hash]
    HASH_SHA256: _ClassVar[Hash]
    HASH_SHA384: _ClassVar[Hash]
    HASH_SHA512: _ClassVar[Hash]

class SignatureFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SIGNATURE_FORMAT_UNSPECIFIED: _ClassVar[SignatureFormat]
    SIGNATURE_FORMAT_DER: _ClassVar[SignatureFormat]
    SIGNATURE_FORMAT_RAW: _ClassVar[SignatureFormat]
CURVE_UNSPECIFIED: Curve
CURVE_P192: Curve
CURVE_P224: Curve
CURVE_P256: Curve
CURVE_P384: Curve
CURVE_P521: Curve
CURVE_B163: Curve
CURVE_B233: Curve
CURVE_B283: Curve
CURVE_B409: Curve
CURVE_B571: Curve
CURVE_K163: Curve
CURVE_K233: Curve
CURVE_K283: Curve
CURVE_K409: Curve
CURVE_K571: Curve
CURVE_SECP256K1: Curve
CURVE_ED25519: Curve
CURVE_X25519: Curve
HASH_UNSPECIFIED: Hash
HASH_SHA1: Hash
HASH_SHA224: Hash
HASH_SHA256: Hash
HASH_SHA384: Hash
HASH_SHA512: Hash
SIGNATURE_FORMAT_UNSPECIFIED: SignatureFormat
SIGNATURE_FORMAT_DER: SignatureFormat
SIGNATURE_FORMAT_RAW: SignatureFormat

class PrivateKey(_message.Message):
    __slots__ = ("curve", "scalar", "der", "pem", "jwk")
    CURVE_FIELD_NUMBER: _ClassVar[int]
    SCALAR_FIELD_NUMBER: _ClassVar[int]
    DER_FIELD_NUMBER: _ClassVar[int]
    PEM_FIELD_NUMBER: _ClassVar[int]
    JWK_FIELD_NUMBER: _ClassVar[int]
    curve: Curve
    scalar: bytes
    der: bytes
    pem: str
    jwk: str
    def __init__(self, curve: _Optional[_Union[Curve, str]] = ..., scalar: _Optional[bytes] = ..., der: _Optional[bytes] = ..., pem: _Optional[str] = ..., jwk: _Optional[str] = ...) -> None: ...

class PublicKey(_message.Message):
    __slots__ = ("curve", "point", "der", "pem", "jwk")
    CURVE_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    DER_FIELD_NUMBER: _ClassVar[int]
    PEM_FIELD_NUMBER: _ClassVar[int]
    JWK_FIELD_NUMBER: _ClassVar[int]
    curve: Curve
    point: bytes
    der: bytes
    pem: str
    jwk: str
    def __init__(self, curve: _Optional[_Union[Curve, str]] = ..., point: _Optional[bytes] = ..., der: _Optional[bytes] = ..., pem: _Optional[str] = ..., jwk: _Optional[str] = ...) -> None: ...

class KeyRef(_message.Message):
    __slots__ = ("name", "version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...
