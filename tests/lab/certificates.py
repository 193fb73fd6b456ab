"""A throwaway certificate authority, and one certificate signed by it."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass(frozen=True)
class Certificates:
    ca_file: Path
    cert_file: Path
    key_file: Path
    fingerprint: str


def make_certificates(
    folder, names=("localhost", "127.0.0.1"), expired=False, key_usage=True, issuer="Lab authority"
):
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.datetime.now(datetime.UTC)

    def build(subject, subject_key, days, *extensions):
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={issuer}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=subject_key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=30),
            not_valid_after=now + datetime.timedelta(days=days),
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(subject_key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256())

    signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
    usage = [signs_certificates] if key_usage else []
    ca = build(issuer, ca_key, 30, x509.BasicConstraints(True, None), *usage)
    alternatives = x509.SubjectAlternativeName(
        x509.IPAddress(ipaddress.ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
        for name in names
    )
    leaf = build(names[0], key, -1 if expired else 30, alternatives)

    files = [folder / name for name in ("ca.pem", "cert.pem", "key.pem")]
    pem = serialization.Encoding.PEM
    files[0].write_bytes(ca.public_bytes(pem))
    files[1].write_bytes(leaf.public_bytes(pem))
    files[2].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return Certificates(*files, leaf.fingerprint(hashes.SHA256()).hex())
