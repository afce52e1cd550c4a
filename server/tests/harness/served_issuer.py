"""An issuer that answers discovery over HTTPS on loopback."""

import ipaddress
import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509

from harness.certificates import AUTHORITY, Party
from harness.issuer import AUDIENCE, Issuer

DISCOVERY, KEYS = "/.well-known/openid-configuration", "/keys"
# The environment of a server that fetches from it, whatever proxy the user has.
DIRECT = {"no_proxy": "*"}


class ServedIssuer(Issuer):
    """For a `with` block. It holds each answer back while `answering` is clear."""

    def __init__(self, folder, algorithm="ES256"):
        self.answering = threading.Event()
        self.answering.set()
        self.answers = {}  # By path, a status and a body in place of the usual ones.
        self.requests = []  # The path and the Authorization header of each.
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def handle(self):
                with suppress(OSError):
                    super().handle()

            def do_GET(self):
                status, body = issuer.answer(self.path)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                issuer.requests.append((self.path, self.headers["Authorization"]))
                issuer.answering.wait()
                self.send_response(status)
                self.send_header("Location", issuer.url + "/elsewhere")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        super().__init__(algorithm, f"https://127.0.0.1:{self._server.server_port}")
        party = Party("issuer", AUTHORITY, [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        (folder / "issuer.pem").write_bytes(party.pem + party.key_pem)
        self.ca_file = folder / "issuer-ca.pem"
        self.ca_file.write_bytes(AUTHORITY.pem)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "issuer.pem")
        self._server.socket = tls.wrap_socket(
            self._server.socket, server_side=True, do_handshake_on_connect=False
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def entry(self, **more):
        """For a policy."""
        return {"url": self.url, "audience": AUDIENCE, "ca_file": str(self.ca_file)} | more

    def answer(self, path):
        usual = {
            DISCOVERY: (200, {"issuer": self.url, "jwks_uri": self.url + KEYS}),
            KEYS: (200, self.jwks()),
        }
        return (usual | self.answers).get(path, (404, b""))

    def fail(self):
        """Until `answers` is cleared."""
        self.answers = dict.fromkeys([DISCOVERY, KEYS], (503, b""))

    def fetches(self):
        """How often the keys have been asked for."""
        return sum(path == KEYS for path, _ in self.requests)
