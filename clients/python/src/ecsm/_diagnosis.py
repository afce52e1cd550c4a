"""Puts gRPC's reports of a connection that failed into plain words."""

import re
import socket
import ssl
import time
from contextlib import suppress

from ecsm.curves import Curve
from ecsm.keys import PublicKey

# The wording depends on gRPC's version and on which of its balancers reports.
_NEVER_CONNECTED = re.compile(r"failed to connect to all addresses|connections to all backends")
_UNRESOLVED = re.compile(r"errors resolving|DNS resolution failed|address lookup failed")
_USABLE = "grpcio's TLS needs P-256, P-384 or RSA"
_LOOK_SECONDS = 1
_REMEMBER_SECONDS = 10


def never_connected(detail: str) -> bool:
    return bool(_NEVER_CONNECTED.match(detail) or _UNRESOLVED.search(detail))


def _curve_of_certificate(address: tuple[str, int], server_name: str | None) -> Curve | None:
    """Shakes hands through Python's own TLS, only to see the certificate. Nothing is trusted."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    with (
        suppress(OSError, ValueError),
        socket.create_connection(address, _LOOK_SECONDS) as plain,
        context.wrap_socket(plain, server_hostname=server_name or address[0]) as secured,
    ):
        return PublicKey.parse(secured.getpeercert(binary_form=True) or b"").curve
    return None


class Diagnosis:
    def __init__(
        self, target: str, address: tuple[str, int] | None, tls: bool, server_name: str | None
    ) -> None:
        self._target, self._address, self._tls = target, address, tls
        self._server_name = server_name
        self._seen: tuple[float, Curve | None] = (-_REMEMBER_SECONDS, None)

    def _handshake(self) -> str:
        # A server with no signature algorithm in common with us just hangs up, as does one that
        # dislikes our certificate.
        if self._address and time.monotonic() - self._seen[0] > _REMEMBER_SECONDS:
            curve = _curve_of_certificate(self._address, self._server_name)
            self._seen = (time.monotonic(), curve)
        failed = f"the TLS handshake with {self._target} failed"
        if self._seen[1] not in (None, Curve.P256, Curve.P384):
            return f"{failed}: the server's certificate is on {self._seen[1]}, and {_USABLE}"
        return f"{failed}; check the client certificate"

    def cause(self, detail: str) -> str:
        """Explains the details of an UNAVAILABLE."""
        where = self._target
        if _UNRESOLVED.search(detail):
            return f"cannot resolve {where}; check the target's host name"
        if re.search(r"(keepalive|ping) (watchdog )?timeout", detail, re.I):
            return f"{where} stopped answering"
        if not _NEVER_CONNECTED.match(detail):
            # The server's own words, which may well be about its connection to the key store.
            return detail
        if re.search(r"Connection refused|No such file", detail):
            return f"no server is listening at {where}; start ecsmd or check the target"
        if not self._tls and re.search(r"closed|reset|EOF|end of", detail, re.I):
            return f"{where} hung up; if it uses TLS, turn that on and name its CA"
        if "WRONG_VERSION_NUMBER" in detail:
            return f"the TLS handshake failed because {where} does not use TLS; turn it off"
        if "CERTIFICATE_VERIFY_FAILED" in detail:
            return f"the TLS handshake failed: {where} has an untrusted certificate; name its CA"
        if re.search(r"Hostname Verification|not in peer certificate", detail):
            return (
                f"the TLS handshake failed: the certificate is not for {where}; set the server name"
            )
        if "NO_COMMON_SIGNATURE_ALGORITHMS" in detail:
            return f"the TLS handshake failed on the client certificate's kind of key; {_USABLE}"
        if self._tls and re.search(r"closed|reset|EOF|alert|handshake|unwrap|pipe", detail, re.I):
            return self._handshake()
        return f"cannot reach {where} ({detail.rpartition('last error: ')[2]}); check the target"
