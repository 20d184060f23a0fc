"""The same TLS and SASL settings, for each of the two Kafka clients."""

import ssl
from typing import Any

import faust

from inference.errors import SetupError
from streams.settings import StreamSettings


def librdkafka_config(settings: StreamSettings) -> dict[str, Any]:
    password, key_password = settings.kafka_password, settings.kafka_key_password
    config = {
        "bootstrap.servers": ",".join(settings.broker_list),
        "log_level": 0,  # It would write its own lines to stderr.
        "security.protocol": settings.kafka_security,
        "sasl.mechanism": settings.kafka_sasl_mechanism if password else None,
        "sasl.username": settings.kafka_username,
        "sasl.password": password and password.get_secret_value(),
        # The wheel's OpenSSL does not know where this system keeps its certificates.
        "ssl.ca.location": str(settings.kafka_ca_file or "probe") if settings.uses_tls else None,
        "ssl.certificate.location": settings.kafka_cert_file and str(settings.kafka_cert_file),
        "ssl.key.location": settings.kafka_key_file and str(settings.kafka_key_file),
        "ssl.key.password": key_password and key_password.get_secret_value(),
    }
    return {name: value for name, value in config.items() if value is not None}


def faust_credentials(settings: StreamSettings) -> Any:
    context = tls_context(settings)
    if settings.kafka_password:
        return faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password.get_secret_value(),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


def tls_context(settings: StreamSettings) -> ssl.SSLContext | None:
    if not settings.uses_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
    except OSError as error:
        raise SetupError(f"Cannot load MEMEDETOX_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE as PEM: {error}") from None
    return context
