"""The calls that manage stored keys, written once for the blocking and asyncio clients."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Generic, TypeVar, cast

from ecsm import _text
from ecsm._calls import PRIVATE_KEY, Call, checked_name
from ecsm._certificate_files import certificates_in
from ecsm.curves import Curve
from ecsm.errors import DamagedKeysError, InvalidArgumentError
from ecsm.keys import PrivateKey
from ecsm.results import PURPOSES, DeletedKey, KeyChange, KeyUsage, Purpose, StoredKey, enum_value
from ecsm.v1 import key_service_pb2 as pb
from ecsm.wrapping import WrappedKey, WrappingKey

T = TypeVar("T")


@dataclass
class Listing(Generic[T]):
    """Walks through the pages of an answer."""

    method: str
    request: Any
    items_of: Callable[[Any], list[T]]
    more: bool = True
    damaged: list[str] = field(default_factory=list)

    def _read(self, page: Any) -> list[T]:
        self.request.page_token, self.more = page.next_page_token, bool(page.next_page_token)
        self.damaged += getattr(page, "unreadable", ())
        return self.items_of(page)

    def next_page(self) -> Call[list[T]]:
        return Call(self.method, self.request, self._read)

    def finish(self) -> None:
        if self.damaged:
            raise DamagedKeysError.of(self.damaged)


def _read_key(response: Any) -> StoredKey:
    return StoredKey.from_proto(response.key)


def _change(
    method: str, read: Callable[[Any], T], name: str, request_id: str | None, **fields: Any
) -> Call[T]:
    """The server makes a change only once for each id, so it can be sent again."""
    request_id = request_id or str(uuid.uuid4())
    kind = getattr(pb, f"{method}Request")
    request = kind(name=checked_name(name), request_id=request_id, **fields)
    secret = PRIVATE_KEY if fields.keys() & {"private_key", "wrapped_key"} else None
    return Call(method, request, read, secret, request_id)


def _purpose(purpose: Purpose | None, curve: Curve | None) -> pb.KeyPurpose:
    default = "ecdh" if curve is Curve.X25519 else "sign"
    return cast(pb.KeyPurpose, enum_value("purpose", PURPOSES, purpose or default))


def _seconds(what: str, time: timedelta | None) -> int:
    """0 stands for None, so a time of zero cannot be sent."""
    if time is None:
        return 0
    if not isinstance(time, timedelta) or time <= timedelta():
        raise InvalidArgumentError(f"{what} must be a timedelta above zero")
    return math.ceil(time.total_seconds())


def create_key(
    name: str,
    curve: Curve | str = Curve.P256,
    *,
    purpose: Purpose | None = None,
    publish: bool = False,
    description: str = "",
    labels: Mapping[str, str] | None = None,
    request_id: str | None = None,
) -> Call[StoredKey]:
    """Makes a key that never leaves the server. The purpose is `sign`, but `ecdh` on X25519."""
    curve = Curve.parse(curve)
    fields: dict[str, object] = {
        "curve": curve.proto,
        "purpose": _purpose(purpose, curve),
        "publish": publish,
    }
    fields |= {"description": description, "labels": labels}
    return _change("CreateKey", _read_key, name, request_id, **fields)


def import_key(
    name: str,
    key: PrivateKey | WrappedKey,
    *,
    purpose: Purpose | None = None,
    publish: bool = False,
    description: str = "",
    labels: Mapping[str, str] | None = None,
    request_id: str | None = None,
) -> Call[StoredKey]:
    """Stores a key that the caller has. The purpose is `sign`, but `ecdh` on X25519."""
    fields: dict[str, object] = {"publish": publish, "description": description, "labels": labels}
    if isinstance(key, WrappedKey):
        curve = key.curve.proto if key.curve else None
        fields["wrapped_key"] = pb.WrappedKey(
            token=key.token, ciphertext=key.ciphertext, curve=curve
        )
    elif isinstance(key, PrivateKey):
        fields["private_key"] = key.proto
    else:
        raise InvalidArgumentError(f"the key must be an ecsm.PrivateKey, not {type(key).__name__}")
    fields["purpose"] = _purpose(purpose, key.curve)
    return _change("ImportKey", _read_key, name, request_id, **fields)


def wrapping_key(name: str) -> Call[WrappingKey]:
    """Returns a new key whose `wrap` hides a private key on its way to `import_key(name, ...)`."""
    request = pb.GetWrappingKeyRequest(name=checked_name(name))
    # Whoever could replace it on the way could read what is wrapped with it.
    return Call(
        "GetWrappingKey", request, lambda r: WrappingKey(r.public_key_pem, r.token), PRIVATE_KEY
    )


def get_key(name: str) -> Call[StoredKey]:
    """Returns a key's state and public halves."""
    return Call("GetKey", pb.GetKeyRequest(name=checked_name(name)), _read_key)


def list_keys(
    prefix: str = "",
    *,
    labels: Mapping[str, str] | None = None,
    unused_for: timedelta | None = None,
) -> Listing[StoredKey]:
    """Yields the keys whose names start with `prefix`, fetching a page at a time. Each has all of
    `labels`, and is older than `unused_for` and has not been used for as long.

    If some are damaged in the store, `DamagedKeysError` follows the last of the others.
    """
    request = pb.ListKeysRequest(
        prefix=prefix,
        page_size=1000 if labels or unused_for else 0,
        labels=labels,
        unused_for_seconds=_seconds("unused_for", unused_for),
        with_last_use=True,
    )
    return Listing("ListKeys", request, lambda page: list(map(StoredKey.from_proto, page.keys)))


def list_deleted_keys(prefix: str = "") -> Listing[DeletedKey]:
    """As `list_keys`, for the keys and versions that `undelete_key` can still bring back."""
    request = pb.ListDeletedKeysRequest(prefix=prefix)
    return Listing(
        "ListDeletedKeys", request, lambda page: list(map(DeletedKey.from_proto, page.keys))
    )


def key_history(name: str) -> Listing[KeyChange]:
    """Yields the changes made under a name, oldest first. They outlast its keys."""
    request = pb.GetKeyHistoryRequest(name=checked_name(name))
    return Listing(
        "GetKeyHistory", request, lambda page: list(map(KeyChange.from_proto, page.changes))
    )


def rotate_key(
    name: str, *, promote: bool = False, request_id: str | None = None
) -> Call[StoredKey]:
    """Adds a version, the last of `versions`. It verifies at once, and signs once promoted."""
    return _change("RotateKey", _read_key, name, request_id, promote=promote)


def promote_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[StoredKey]:
    """Makes a version the primary; by default the newest."""
    return _change("PromoteKey", _read_key, name, request_id, version=version)


def disable_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[StoredKey]:
    """Stops every use of a version; by default, of the whole key."""
    return _change("DisableKey", _read_key, name, request_id, version=version)


def enable_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[StoredKey]:
    """Undoes `disable_key`."""
    return _change("EnableKey", _read_key, name, request_id, version=version)


def delete_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[None]:
    """Deletes a disabled version; by default, the whole disabled key. The name is free at once."""
    return _change("DeleteKey", lambda _: None, name, request_id, version=version)


def undelete_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[StoredKey]:
    """Brings back a deleted version, still disabled; by default, the key that was deleted last."""
    return _change("UndeleteKey", _read_key, name, request_id, version=version)


def purge_key(name: str, version: int = 0, *, request_id: str | None = None) -> Call[None]:
    """Destroys a deleted version for good; by default, all that was deleted under the name."""
    return _change("PurgeKey", lambda _: None, name, request_id, version=version)


def publish_key(name: str, *, request_id: str | None = None) -> Call[StoredKey]:
    """Serves a signing key's JWKS to anyone."""
    return _change("PublishKey", _read_key, name, request_id)


def unpublish_key(name: str, *, request_id: str | None = None) -> Call[StoredKey]:
    """Undoes `publish_key`."""
    return _change("UnpublishKey", _read_key, name, request_id)


def set_certificate(
    name: str,
    chain: bytes | str | Sequence[bytes | str],
    version: int = 0,
    *,
    request_id: str | None = None,
) -> Call[StoredKey]:
    """Keeps a certificate with a version; by default, with the one that has its public key.

    `chain` is PEM or DER, or a list of them: the key's own certificate, and then any issuers in
    order. Other PEM blocks are not sent.
    """
    found: list[bytes] = []
    for part in chain if isinstance(chain, list | tuple) else [chain]:
        if not isinstance(part, bytes | str):
            raise InvalidArgumentError(f"a certificate is PEM or DER, not {type(part).__name__}")
        with _text.called("the chain"):
            found += certificates_in(part.encode() if isinstance(part, str) else part)
    return _change(
        "SetKeyCertificate", _read_key, name, request_id, version=version, certificate_chain=found
    )


def remove_certificate(
    name: str, version: int = 0, *, request_id: str | None = None
) -> Call[StoredKey]:
    """Removes a version's certificates; by default, the primary's."""
    return _change("RemoveKeyCertificate", _read_key, name, request_id, version=version)


def update_key(
    name: str,
    *,
    description: str | None = None,
    labels: Mapping[str, str] | None = None,
    remove_labels: Sequence[str] = (),
    request_id: str | None = None,
) -> Call[StoredKey]:
    """Sets the description, and adds or removes labels. What is not named stays."""
    removed = [remove_labels] if isinstance(remove_labels, str) else remove_labels
    fields = {"description": description, "labels": labels, "remove_labels": removed}
    return _change("UpdateKey", _read_key, name, request_id, **fields)


def protect_key(name: str, *, request_id: str | None = None) -> Call[StoredKey]:
    """Keeps the key and its versions from being deleted."""
    return _change("ProtectKey", _read_key, name, request_id)


def unprotect_key(name: str, *, request_id: str | None = None) -> Call[StoredKey]:
    """Undoes `protect_key`."""
    return _change("UnprotectKey", _read_key, name, request_id)


def schedule_key(
    name: str,
    period: timedelta,
    *,
    lead: timedelta | None = None,
    retention: timedelta | None = None,
    delete_after: timedelta | None = None,
    request_id: str | None = None,
) -> Call[StoredKey]:
    """Has the servers add a version each `period`, promote it after `lead`, and disable the one
    that it replaces after `retention`. That one is deleted only if `delete_after` is given."""
    times = {"period": period, "lead": lead, "retention": retention, "delete_after": delete_after}
    schedule = {f"{what}_seconds": _seconds(what, time) for what, time in times.items()}
    return _change("SetKeySchedule", _read_key, name, request_id, schedule=schedule)


def unschedule_key(name: str, *, request_id: str | None = None) -> Call[StoredKey]:
    """Undoes `schedule_key`. The versions stay as they are."""
    return _change("SetKeySchedule", _read_key, name, request_id)


def key_usage(name: str) -> Call[KeyUsage]:
    """Returns who last used each version, and when."""
    return Call("GetKeyUsage", pb.GetKeyUsageRequest(name=checked_name(name)), KeyUsage.from_proto)
