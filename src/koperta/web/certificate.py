"""The server's certificate: the user's own, or one that is made here and kept."""

import ipaddress
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from koperta import home
from koperta.errors import KopertaError, cause_of, explaining

_LIFETIME = timedelta(days=800)  # Apple's systems refuse one that lasts over 825 days.
_RENEWAL = timedelta(days=14)


class Certificate(NamedTuple):
    context: ssl.SSLContext
    fingerprint: str


def load(certificate: Path, key: Path) -> Certificate:
    """Raises KopertaError."""

    def refuse_passphrase() -> str:
        raise KopertaError(f"{key} has a passphrase. Give a key that has none.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_cert_chain(certificate, key, refuse_passphrase)
        digest = x509.load_pem_x509_certificate(certificate.read_bytes()).fingerprint(
            hashes.SHA256()
        )
    except (ssl.SSLError, ValueError):
        raise KopertaError(
            f"{certificate} and {key} are not a certificate and its key, both in PEM and UTF-8."
        ) from None
    except OSError as error:
        raise KopertaError(f"Cannot read {certificate} and {key}: {cause_of(error)}.") from None
    return Certificate(context, digest.hex(":").upper())


def load_own(names: Iterable[str]) -> Certificate:
    """The same for the same names at each start, so that a browser asks about it only once."""
    names = sorted(names)
    path = home.state_file("certificates", *names).with_suffix(".pem")
    with suppress(OSError, ValueError, KopertaError):
        ends = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
        if ends - datetime.now(UTC) > _RENEWAL:
            return load(path, path)
    with explaining(f"Cannot keep a certificate in {path}"):
        home.save_private(path, _self_signed(names))
    return load(path, path)


def _self_signed(names: list[str]) -> str:
    """Return a new key and its certificate as PEM. It can vouch for no other certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "koperta")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (secret + certificate.public_bytes(pem)).decode()


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())
