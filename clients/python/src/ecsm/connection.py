"""How a client reaches its servers: addresses, TLS, token, balancing and retries."""

import ipaddress
import json
import re
import socket
import urllib.parse
from collections.abc import Sequence
from typing import Any

import grpc

from ecsm import _environment, errors
from ecsm._diagnosis import Diagnosis, never_connected
from ecsm._environment import DEFAULT_TARGET
from ecsm._text import FilePath
from ecsm._token import Metadata, Token
from ecsm.errors import EcsmError, InvalidArgumentError, UnavailableError
from ecsm.tls import Tls
from ecsm.v1 import crypto_service_pb2
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from ecsm.v1.key_service_pb2_grpc import KeyServiceStub

MAX_REQUEST_BYTES = 4 * 1024 * 1024

# gRPC repeats only calls that change nothing. `_retry` repeats changes, which carry a request id.
# CANCELLED is how a gRPC server refuses the calls that are on the wire as it begins to stop. A call
# that the client itself cancels is never retried.
SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [
                {"service": "ecsm.v1.CryptoService"},
                {"service": "ecsm.v1.KeyService", "method": "GetKey"},
                {"service": "ecsm.v1.KeyService", "method": "ListKeys"},
            ],
            "retryPolicy": {
                "maxAttempts": 5,
                "initialBackoff": "0.05s",
                "maxBackoff": "1s",
                "backoffMultiplier": 2.5,
                "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"],
            },
        }
    ],
}

_CRYPTO_METHODS = crypto_service_pb2.DESCRIPTOR.services_by_name["CryptoService"].methods_by_name
RETRIED_BY_GRPC = frozenset([*_CRYPTO_METHODS, "GetKey", "ListKeys"])

_GRPC_URI = re.compile(r"(dns|ipv4|ipv6|unix|unix-abstract):(?!\d+$)")
_HOST_PORT = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/\s]+)):(?P<port>\d{1,5})")


def _own_service_config() -> str:
    """The documented one, less its retries of a refusal. Those are left to `_retry`, which does
    not wait out a deadline that the server's time to retry has already passed."""
    config = json.loads(json.dumps(SERVICE_CONFIG))
    for method in config["methodConfig"]:
        if policy := method.get("retryPolicy"):
            codes = policy["retryableStatusCodes"]
            policy["retryableStatusCodes"] = [c for c in codes if c != "RESOURCE_EXHAUSTED"]
    return json.dumps(config)


_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.service_config", _own_service_config()),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.per_rpc_retry_buffer_size", 2 * MAX_REQUEST_BYTES),
    ("grpc.max_receive_message_length", 4 * MAX_REQUEST_BYTES),
    # Finds a restarted server within a second, where gRPC would wait up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # And one with a new address while the retries last, where gRPC would wait 30 seconds.
    ("grpc.dns_min_time_between_resolutions_ms", 250),
    # Drops a frozen server within 10 seconds, and sends its calls to the others. The server
    # accepts a ping every 5 seconds. gRPC's versions differ in which of the two timeouts counts.
    ("grpc.keepalive_time_ms", 6000),
    ("grpc.keepalive_timeout_ms", 4000),
    ("grpc.http2.ping_timeout_ms", 4000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    # A forked child must not find its parent's connection in a pool that channels share.
    ("grpc.use_local_subchannel_pool", 1),
]


def _split(address: str) -> tuple[str, int]:
    found = _HOST_PORT.fullmatch(address)
    if not found or not 0 < int(found["port"]) < 65536:
        raise InvalidArgumentError(
            f"the target {address!r} is not HOST:PORT, like {DEFAULT_TARGET}, or unix:PATH"
        )
    return found["ipv6"] or found["host"], int(found["port"])


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return address.is_loopback or address.is_unspecified  # To dial 0.0.0.0 is to dial this host.


def _addresses_in(uri: str) -> list[tuple[str, int]]:
    """Returns the addresses in one of gRPC's own targets, or none if they are not plain to see."""
    listed = re.sub(r"^\w+:(///)?", "", uri).split(",")
    return list(map(_split, listed)) if all(map(_HOST_PORT.fullmatch, listed)) else []


def _static_list(replicas: list[tuple[str, int]]) -> str:
    """Returns gRPC's target for a list of servers. It takes only addresses, of one family."""
    failure = None
    for family, scheme, pattern in (
        (socket.AF_INET, "ipv4", "{}:{}"),
        (socket.AF_INET6, "ipv6", "[{}]:{}"),
    ):
        try:
            found = [
                socket.getaddrinfo(*replica, family, socket.SOCK_STREAM) for replica in replicas
            ]
        except (OSError, UnicodeError) as error:
            failure = failure or error
        else:
            return f"{scheme}:" + ",".join(pattern.format(*info[0][4]) for info in found)
    raise UnavailableError(f"cannot resolve the replicas' names: {failure}")


class Connection:
    """Everything needed to open a channel and to explain its failures."""

    def __init__(
        self,
        target: str | Sequence[str] | None,
        tls: Tls | bool | None,
        token: str | None,
        insecure: bool | None,
        token_file: FilePath | None = None,
    ) -> None:
        target = target or _environment.target()
        tls = _environment.tls() if tls is None else tls
        if token is None and token_file is None:
            token, token_file = _environment.token(), _environment.token_file()
        self._token = Token(token or "", token_file)
        insecure = _environment.insecure() if insecure is None else insecure

        self.target = (target if isinstance(target, str) else ",".join(target)).strip()
        settings = tls if isinstance(tls, Tls) else Tls() if tls else None
        self.credentials = settings.credentials() if settings else None
        self.options = list(_OPTIONS)

        authority = server_name = settings.server_name if settings else None
        self.uri, replicas, local = self.target, [], False
        if not _GRPC_URI.match(self.target):
            addresses = [address.strip() for address in self.target.split(",")]
            replicas = [_split(address) for address in addresses]
            self.uri = f"dns:///{addresses[0]}"
            if len(replicas) > 1:
                self.uri, authority = _static_list(replicas), authority or addresses[0]
        elif self.target.startswith("unix"):
            self.uri = urllib.parse.quote(self.target, safe=":/", errors="surrogateescape")
            local, authority = True, authority or "localhost"
        else:
            replicas = _addresses_in(self.target)
        if replicas:
            local = all(_is_loopback(host) for host, _ in replicas)
        if authority:
            self.options.append(("grpc.default_authority", authority))
        if local:
            self.options.append(("grpc.enable_http_proxy", 0))
        first = replicas[0] if replicas else None
        self._diagnosis = Diagnosis(self.target, first, bool(settings), server_name)

        self.may_carry_secrets = bool(settings or local or insecure)
        if self.metadata:
            self.check_may_carry("the token")

    @property
    def metadata(self) -> Metadata:
        """For the next call."""
        return self._token.metadata()

    def check_may_carry(self, secret: str | None) -> None:
        if secret and not self.may_carry_secrets:
            raise InvalidArgumentError(
                f"{secret} would travel between here and {self.target} in the clear; turn on TLS, "
                "or set ECSM_INSECURE=1 if something else protects the network"
            )

    def open(self) -> grpc.Channel:
        if self.credentials:
            return grpc.secure_channel(self.uri, self.credentials, self.options)
        return grpc.insecure_channel(self.uri, self.options)

    def explain(self, failure: grpc.RpcError) -> EcsmError:
        """Returns the exception for a failed call, with gRPC's own reports put in plain words."""
        error = errors.from_rpc(failure)
        if isinstance(error, UnavailableError):
            error._was_sent = not never_connected(error.message)
            error.message = self._diagnosis.cause(error.message)
            error.args = (error.message,)
        return error


def methods(channel: grpc.Channel) -> dict[str, Any]:
    """Returns the callables of both services by name."""
    return vars(CryptoServiceStub(channel)) | vars(KeyServiceStub(channel))
