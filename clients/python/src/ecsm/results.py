"""What calls return, and the schedule that they take."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Literal, cast

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from ecsm.curves import Curve
from ecsm.errors import EcsmError, InvalidArgumentError
from ecsm.keys import PublicKey
from ecsm.v1 import crypto_service_pb2 as pb
from ecsm.v1 import key_service_pb2 as key_pb
from ecsm.v1 import schedule_pb2

Purpose = Literal["sign", "ecdh"]


def enum_names(enum: object) -> dict[int, str]:
    """Names a proto enum's values without their prefix: STRATEGY_TWO_WAY is `two_way`."""
    values = cast(EnumTypeWrapper, enum).items()
    prefix = values[0][0].removesuffix("UNSPECIFIED")
    return {number: name.removeprefix(prefix).lower() for name, number in values if number}


def enum_value(what: str, names: dict[int, str], name: str | None) -> int:
    """Undoes `enum_names`. None is the unspecified value."""
    if name is None:
        return 0
    for number, known in names.items():
        if known == name.lower().replace("-", "_"):
            return number
    raise InvalidArgumentError(f"unknown {what} {name!r}; use {', '.join(names.values())}")


MODES = enum_names(schedule_pb2.Mode)
STRATEGIES = enum_names(schedule_pb2.Strategy)
PURPOSES = enum_names(key_pb.KeyPurpose)


class Schedule:
    """Steers the scheduler: a mode (`auto`, `latency`, `throughput`) or a pinned strategy."""

    def __init__(self, mode: str | None = None, strategy: str | None = None, threads: int = 0):
        self.proto = schedule_pb2.Schedule(
            mode=cast(schedule_pb2.Mode, enum_value("mode", MODES, mode)),
            strategy=cast(schedule_pb2.Strategy, enum_value("strategy", STRATEGIES, strategy)),
            threads=threads,
        )


@dataclass(frozen=True)
class Execution:
    """How the server really ran an operation."""

    mode: str
    strategy: str
    threads: int
    batch_size: int
    queue_micros: int
    compute_micros: int

    @classmethod
    def from_proto(cls, proto: schedule_pb2.Execution) -> "Execution":
        return cls(
            MODES.get(proto.mode, "unknown"),
            STRATEGIES.get(proto.strategy, "unknown"),
            proto.threads,
            proto.batch_size,
            proto.queue_micros,
            proto.compute_micros,
        )


class _Answer(bytes):
    key_version: int  # Of a stored key, else 0.
    _execution: schedule_pb2.Execution

    @property
    def execution(self) -> Execution:
        return Execution.from_proto(self._execution)


class Signature(_Answer):
    """A signature's bytes, with what else the server said."""

    recovery_id: int | None

    @classmethod
    def from_proto(cls, response: pb.SignResponse) -> "Signature":
        signature = cls(response.signature)
        signature.key_version = response.key_version
        signature.recovery_id = response.recovery_id if response.HasField("recovery_id") else None
        signature._execution = response.execution
        return signature


class SharedSecret(_Answer):
    """The bytes that ECDH agrees on. Pass them through a key derivation function."""

    @classmethod
    def from_proto(cls, response: pb.EcdhResponse) -> "SharedSecret":
        secret = cls(response.shared_secret)
        secret.key_version = response.key_version
        secret._execution = response.execution
        return secret

    def __repr__(self) -> str:
        return f"<SharedSecret of {len(self)} bytes>"

    __str__ = __repr__


class Verdict:
    """True if the signature is valid."""

    __slots__ = ("_response",)

    def __init__(self, response: pb.VerifyResponse) -> None:
        self._response = response

    def __bool__(self) -> bool:
        return self._response.valid

    @property
    def valid(self) -> bool:
        return self._response.valid

    @property
    def reason(self) -> str:
        """Why the signature is not valid. It is for people and may change."""
        return self._response.reason

    @property
    def key_version(self) -> int:
        """The version of a stored key that the signature is valid under, else 0."""
        return self._response.key_version

    @property
    def execution(self) -> Execution:
        return Execution.from_proto(self._response.execution)

    def __repr__(self) -> str:
        return "<valid>" if self else f"<not valid: {self.reason}>"


@dataclass(frozen=True)
class Failure:
    """Stands for one failed item of a bulk call. It is false, like an invalid signature."""

    error: EcsmError

    def __bool__(self) -> Literal[False]:
        return False

    @property
    def reason(self) -> str:
        return self.error.message


@dataclass(frozen=True)
class Capabilities:
    backend: str
    workers: int
    # For each curve and each operation that it has, the strategies that can be pinned.
    curves: dict[Curve, dict[str, list[str]]]

    @classmethod
    def from_proto(cls, response: pb.GetCapabilitiesResponse) -> "Capabilities":
        # A newer server may know curves and strategies that this client cannot name.
        known = {curve.proto: curve for curve in Curve}
        curves = {
            known[support.curve]: {
                field.name: [STRATEGIES[number] for number in numbers if number in STRATEGIES]
                for field, numbers in support.ListFields()
                if field.name != "curve"
            }
            for support in response.curves
            if support.curve in known
        }
        return cls(response.backend, response.workers, curves)


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)


@dataclass(frozen=True)
class KeyVersion:
    version: int
    enabled: bool
    public_key: PublicKey
    kid: str  # The RFC 7638 thumbprint; empty on curves that JOSE has no name for.
    created: datetime
    pending: bool = False  # It verifies, but does not sign until every server has confirmed it.
    curve_in_nonce: bool = False  # Its deterministic signatures add the curve's name to the nonce.
    certificate_chain: tuple[bytes, ...] = ()  # As DER: its own, and then its issuers'.


@dataclass(frozen=True)
class RotationSchedule:
    """How a key rotates by itself."""

    period: timedelta
    lead: timedelta
    retention: timedelta
    delete_after: timedelta | None

    @classmethod
    def from_proto(cls, proto: key_pb.RotationSchedule) -> "RotationSchedule":
        return cls(
            timedelta(seconds=proto.period_seconds),
            timedelta(seconds=proto.lead_seconds),
            timedelta(seconds=proto.retention_seconds),
            timedelta(seconds=proto.delete_after_seconds) or None,
        )


@dataclass(frozen=True)
class ScheduledStep:
    operation: str  # rotate, promote, disable or delete.
    version: int  # 0 for rotate.
    due: datetime
    waits_for: str  # What it needs first, if anything.


@dataclass(frozen=True)
class StoredKey:
    """What is public about a key that the server holds."""

    name: str
    curve: Curve
    purpose: Purpose
    enabled: bool
    published: bool
    primary_version: int
    versions: dict[int, KeyVersion]
    public_key_jwk: str  # The primary version's; empty on curves that JOSE has no name for.
    description: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    protected: bool = False  # Against deletion.
    schedule: RotationSchedule | None = None
    next_steps: tuple[ScheduledStep, ...] = ()
    # Only from `list_keys`, and only if a use is known.
    last_use: datetime | None = field(default=None, compare=False)

    @property
    def public_key(self) -> PublicKey:
        """The primary version's."""
        return self.versions[self.primary_version].public_key

    @classmethod
    def from_proto(cls, key: key_pb.Key) -> "StoredKey":
        versions = {
            version.version: KeyVersion(
                version.version,
                version.state == key_pb.KEY_STATE_ENABLED,
                PublicKey(version.public_key),
                version.kid,
                _time(version.create_time_unix),
                version.pending,
                version.curve_in_nonce,
                tuple(version.certificate_chain),
            )
            for version in key.versions
        }
        return cls(
            key.name,
            Curve.from_proto(key.curve),
            cast(Purpose, PURPOSES[key.purpose]),
            key.state == key_pb.KEY_STATE_ENABLED,
            key.published,
            key.primary_version,
            versions,
            key.public_key_jwk,
            key.description,
            dict(sorted(key.labels.items())),
            key.deletion_protected,
            RotationSchedule.from_proto(key.schedule) if key.HasField("schedule") else None,
            tuple(
                ScheduledStep(s.operation, s.version, _time(s.due_time_unix), s.waits_for)
                for s in key.next_steps
            ),
            _time(key.last_use_time_unix) if key.last_use_time_unix else None,
        )


@dataclass(frozen=True)
class DeletedKey:
    """A deleted key or version that can still be brought back."""

    key: StoredKey  # As it was. For a version deleted on its own, with that version only.
    version: int  # 0 for a whole key.
    deleted: datetime
    purge_due: datetime

    @classmethod
    def from_proto(cls, proto: key_pb.DeletedKey) -> "DeletedKey":
        times = _time(proto.delete_time_unix), _time(proto.purge_time_unix)
        return cls(StoredKey.from_proto(proto.key), proto.version, *times)


@dataclass(frozen=True)
class KeyChange:
    """One entry of a name's history."""

    time: datetime
    operation: str
    version: int  # 0 for the key as a whole.
    identity: str  # Empty for what a server or ecsm-admin did by itself.
    peer: str
    request_id: str

    @classmethod
    def from_proto(cls, proto: key_pb.KeyChange) -> "KeyChange":
        by = proto.identity, proto.peer, proto.request_id
        return cls(_time(proto.time_unix), proto.operation, proto.version, *by)


@dataclass(frozen=True)
class KeyUsage:
    """For each version, the last use by each of its 100 latest identities, the latest first."""

    versions: dict[int, dict[str, datetime]]
    known_since: datetime  # Earlier uses may be missing.

    @classmethod
    def from_proto(cls, proto: key_pb.GetKeyUsageResponse) -> "KeyUsage":
        versions = {
            usage.version: {user.identity: _time(user.last_use_time_unix) for user in usage.users}
            for usage in proto.versions
        }
        return cls(versions, _time(proto.known_since_unix))
