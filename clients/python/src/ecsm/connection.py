"""How a client reaches its servers: addresses, TLS, token, balancing and retries."""

import ipaddress
import json
import os
import re
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from ecsm import errors
from ecsm.errors import EcsmError, InvalidArgumentError, UnavailableError
from ecsm.v1.crypto_service_pb2_grpc import CryptoServiceStub
from ecsm.v1.key_service_pb2_grpc import KeyServiceStub

DEFAULT_TARGET = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 30.0
MAX_REQUEST_BYTES = 4 * 1024 * 1024

# Only calls that change nothing are repeated. A second RotateKey would make a second version.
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

_FilePath = str | os.PathLike[str]
_GRPC_URI = re.compile(r"(dns|ipv4|ipv6|unix|unix-abstract):(?!\d+$)")
_HOST_PORT = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/\s]+)):(?P<port>\d{1,5})")
# The wording depends on gRPC's version and on which of its balancers reports.
_NEVER_CONNECTED = re.compile(r"failed to connect to all addresses|connections to all backends")


@dataclass(frozen=True)
class Tls:
    """PEM files for TLS. With no `ca_file`, gRPC's default roots are trusted."""

    ca_file: _FilePath | None = None
    cert_file: _FilePath | None = None  # With `key_file`, for mutual TLS.
    key_file: _FilePath | None = None
    server_name: str | None = None  # What the certificate names, if not the target's host.

    def credentials(self) -> grpc.ChannelCredentials:
        if (self.cert_file is None) != (self.key_file is None):
            raise InvalidArgumentError("mutual TLS needs both a certificate and its private key")
        paths = (self.ca_file, self.key_file, self.cert_file)
        roots, key, chain = (None if path is None else Path(path).read_bytes() for path in paths)
        # gRPC would report each of these only as a channel that never connects.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.ca_file is not None:
                context.load_verify_locations(self.ca_file)
        except ssl.SSLError:
            raise InvalidArgumentError(f"{self.ca_file} holds no PEM certificate") from None
        try:
            if self.cert_file is not None:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except ssl.SSLError:
            raise InvalidArgumentError(
                f"{self.cert_file} and {self.key_file} are not a PEM certificate and its "
                "unencrypted private key"
            ) from None
        return grpc.ssl_channel_credentials(roots, key, chain)


def _split(address: str) -> tuple[str, int]:
    found = _HOST_PORT.fullmatch(address)
    if not found or not 0 < int(found["port"]) < 65536:
        raise InvalidArgumentError(
            f"the target {address!r} is not HOST:PORT, like {DEFAULT_TARGET}"
        )
    return found["ipv6"] or found["host"], int(found["port"])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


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
        self, target: str | Sequence[str] | None, tls: Tls | bool, token: str | None, insecure: bool
    ) -> None:
        target = target or os.environ.get("ECSM_TARGET") or DEFAULT_TARGET
        self.target = (target if isinstance(target, str) else ",".join(target)).strip()
        settings = tls if isinstance(tls, Tls) else Tls() if tls else None
        self.credentials = settings.credentials() if settings else None
        self.options: list[tuple[str, Any]] = [
            ("grpc.service_config", json.dumps(SERVICE_CONFIG)),
            ("grpc.service_config_disable_resolution", 1),
            ("grpc.per_rpc_retry_buffer_size", 2 * MAX_REQUEST_BYTES),
            ("grpc.max_receive_message_length", 4 * MAX_REQUEST_BYTES),
            # Finds a restarted server within a second, where gRPC would wait up to two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # And one with a new address while the retries last, where gRPC would wait 30 seconds.
            ("grpc.dns_min_time_between_resolutions_ms", 250),
        ]

        authority = settings.server_name if settings else None
        if _GRPC_URI.match(self.target):
            self.uri, local = self.target, self.target.startswith("unix")
        else:
            addresses = [address.strip() for address in self.target.split(",")]
            replicas = [_split(address) for address in addresses]
            local = all(_is_loopback(host) for host, _ in replicas)
            self.uri = f"dns:///{addresses[0]}"
            if len(replicas) > 1:
                self.uri, authority = _static_list(replicas), authority or addresses[0]
        if authority:
            self.options.append(("grpc.default_authority", authority))
        if local:
            self.options.append(("grpc.enable_http_proxy", 0))

        self.metadata: tuple[tuple[str, str], ...] = ()
        if token is not None:
            if not re.fullmatch(r"[!-~]+", token := token.strip()):
                raise InvalidArgumentError("the token must be one word of printable ASCII")
            if not (settings or local or insecure):
                raise InvalidArgumentError(
                    f"the token would travel to {self.target} in the clear; turn on TLS"
                )
            self.metadata = (("authorization", f"Bearer {token}"),)

    def open(self) -> grpc.Channel:
        if self.credentials:
            return grpc.secure_channel(self.uri, self.credentials, self.options)
        return grpc.insecure_channel(self.uri, self.options)

    def open_async(self) -> grpc.aio.Channel:
        if self.credentials:
            return grpc.aio.secure_channel(self.uri, self.credentials, self.options)
        return grpc.aio.insecure_channel(self.uri, self.options)

    def explain(self, failure: grpc.RpcError) -> EcsmError:
        """Returns the exception for a failed call, with gRPC's own reports put in plain words."""
        error = errors.from_rpc(failure)
        if not isinstance(error, UnavailableError):
            return error
        detail, where = error.message, self.target
        if re.search(r"errors resolving|DNS resolution failed|address lookup failed", detail):
            cause = f"cannot resolve {where}; check the target's host name"
        elif not _NEVER_CONNECTED.match(detail):
            # The server's own words, which may well be about its connection to the key store.
            return error
        elif re.search(r"Connection refused|No such file", detail):
            cause = f"no server is listening at {where}; start ecsmd or check the target"
        elif not self.credentials and re.search(r"closed|reset|EOF|end of", detail, re.I):
            cause = f"{where} hung up; if it uses TLS, turn that on and name its CA"
        elif "WRONG_VERSION_NUMBER" in detail:
            cause = f"the TLS handshake failed because {where} does not use TLS; turn it off"
        elif "CERTIFICATE_VERIFY_FAILED" in detail:
            cause = f"the TLS handshake failed: {where} has an untrusted certificate; name its CA"
        elif re.search(r"Hostname Verification|not in peer certificate", detail):
            cause = (
                f"the TLS handshake failed: the certificate is not for {where}; set the server name"
            )
        elif self.credentials and re.search(
            r"closed|reset|EOF|alert|handshake|unwrap|pipe", detail, re.I
        ):
            cause = f"the TLS handshake with {where} failed; check the client certificate"
        else:
            cause = (
                f"cannot reach {where} ({detail.rpartition('last error: ')[2]}); check the target"
            )
        return UnavailableError(cause)


def methods(channel: grpc.Channel | grpc.aio.Channel) -> dict[str, Any]:
    """Returns the callables of both services by name."""
    return vars(CryptoServiceStub(channel)) | vars(KeyServiceStub(channel))
