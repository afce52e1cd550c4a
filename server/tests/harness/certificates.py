"""Certificates for tests of TLS, and channels that show them."""

import datetime

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness.key_api import Api

DAY = datetime.timedelta(days=1)


class Party:
    """A key and its certificate. Without an issuer, it is an authority."""

    def __init__(self, common_name, issuer=None, names=(), *, issues=False, expires=None):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        now = datetime.datetime.now(datetime.timezone.utc)
        signer, serial = issuer or self, x509.random_serial_number()
        builder = x509.CertificateBuilder(
            signer.name, self.name, self.key.public_key(), serial, now - DAY, expires or now + DAY
        ).add_extension(x509.BasicConstraints(issues or issuer is None, None), critical=True)
        if names:
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        self.pem = builder.sign(signer.key, hashes.SHA256()).public_bytes(Encoding.PEM)
        self.key_pem = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self.chain = self.pem + issuer.chain if issuer else b""  # Up to the root, without it.


AUTHORITY, STRANGER = Party("authority"), Party("stranger")


def install(folder, authority):
    """Writes a server's files as Windows would save them, and returns their flags."""
    server = Party("server", authority, [x509.DNSName("localhost")])
    for name, pem in {"cert": server.pem, "key": server.key_pem}.items():
        (folder / name).write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    return [f"--tls_cert_file={folder}/cert", f"--tls_key_file={folder}/key"]


def connect(server, client=None, token=None, trust=AUTHORITY, options=()):
    pair = (client.key_pem, client.chain) if client else ()
    options = [
        ("grpc.ssl_target_name_override", "localhost"),
        ("grpc.use_local_subchannel_pool", 1),
        *options,
    ]
    credentials = grpc.ssl_channel_credentials(trust.pem, *pair)
    return Api(grpc.secure_channel(server.target, credentials, options), token)


def who(api):
    """The identity that a denial names, or else the status."""
    error = api.start("GetKey", name="a").exception()
    denied = error.code() == grpc.StatusCode.PERMISSION_DENIED
    return error.details().split('"')[1] if denied else error.code().name
