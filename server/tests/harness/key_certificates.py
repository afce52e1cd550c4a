"""Certificates for the versions of stored keys."""

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_public_key

from harness.certificates import AUTHORITY

ROOT = x509.load_pem_x509_certificate(AUTHORITY.pem)
ROOT_DER = ROOT.public_bytes(Encoding.DER)


def certify(public_key, padding=0):
    builder = x509.CertificateBuilder(
        AUTHORITY.name,
        x509.Name.from_rfc4514_string("CN=leaf"),
        public_key,
        x509.random_serial_number(),
        ROOT.not_valid_before_utc,
        ROOT.not_valid_after_utc,
    )
    filler = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.999"), bytes(padding))
    made = builder.add_extension(filler, critical=False).sign(AUTHORITY.key, hashes.SHA256())
    return made.public_bytes(Encoding.DER)


def chain_for(version, padding=0):
    return [certify(load_pem_public_key(version.public_key_pem.encode()), padding), ROOT_DER]


def give(api, name, version, **options):
    chain = chain_for(version, **options)
    assert api.SetKeyCertificate(name=name, certificate_chain=chain).version == version.version
    return chain
