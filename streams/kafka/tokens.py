"""Bearer tokens for SASL OAUTHBEARER, from an OAuth server or from AWS's signer."""

import base64
import http.client
import json
import logging
import re
import ssl
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

import structlog

from inference.errors import SetupError
from streams.settings import StreamSettings

_TIMEOUT = 8
_PAUSE_AFTER_FAILURE = 2
_UNSTATED_LIFETIME = 60

# Unconfigured, as it is in the commands, structlog would print among their results.
log = structlog.wrap_logger(logging.getLogger("streams.kafka"))


@dataclass(frozen=True)
class AccessToken:
    value: str = field(repr=False)
    expires_at: float
    """In seconds since 1970."""


class AccessTokens:
    """Keeps a token, and replaces it halfway through its life. May be called from many threads."""

    def __init__(self, settings: StreamSettings) -> None:
        is_aws = settings.kafka_sasl_mechanism == "AWS_MSK_IAM"
        self._fetch = _aws_signer(settings) if is_aws else _client_credentials(settings)
        self._lock = threading.Lock()
        self._token, self._renew_at = self._fetch_timed()
        self._failure = "The token for Kafka had expired when it came: check this machine's clock"

    def current(self) -> AccessToken:
        """Return a valid token.

        While no new one can be had, the old one serves until it expires. Then raises `SetupError`.
        """
        with self._lock:
            if time.time() >= self._renew_at:
                try:
                    self._token, self._renew_at = self._fetch_timed()
                except SetupError as error:
                    self._failure, self._renew_at = str(error), time.time() + _PAUSE_AFTER_FAILURE
                    log.warning("kafka_token_not_renewed", cause=self._failure)
            if time.time() >= self._token.expires_at:
                raise SetupError(self._failure)
            return self._token

    def _fetch_timed(self) -> tuple[AccessToken, float]:
        token = self._fetch()
        return token, (time.time() + token.expires_at) / 2


def _client_credentials(settings: StreamSettings) -> Callable[[], AccessToken]:
    """Return a function that gets a token by the grant of RFC 6749, section 4.4."""
    secret = settings.kafka_password.get_secret_value() if settings.kafka_password else ""
    login = base64.b64encode(f"{quote_plus(settings.kafka_username or '')}:{quote_plus(secret)}".encode()).decode()
    scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
    form = urlencode({"grant_type": "client_credentials"} | scope).encode()
    tls = ssl.create_default_context()
    if settings.kafka_ca_file:
        tls.load_verify_locations(settings.kafka_ca_file)

    def fetch() -> AccessToken:
        request = urllib.request.Request(str(settings.kafka_oauth_url), form, {"Accept": "application/json"})
        request.add_unredirected_header("Authorization", f"Basic {login}")
        asked_at = time.time()
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT, context=tls) as response:
                answer = json.load(response)
            return AccessToken(
                answer["access_token"].strip(), asked_at + float(answer.get("expires_in") or _UNSTATED_LIFETIME)
            )
        except urllib.error.HTTPError as error:
            advice = ": check it, MEMEDETOX_KAFKA_USERNAME, _PASSWORD and _OAUTH_SCOPE" if error.code < 500 else ""
            cause = f"answered {error.code}{_oauth_error(error)}{advice}"
        except (OSError, http.client.HTTPException) as error:
            cause = f"cannot be reached: {getattr(error, 'reason', type(error).__name__)}"
        except (ValueError, KeyError, TypeError, AttributeError):
            cause = "answered with no access token: it must be the token endpoint"
        raise SetupError(f"The server at MEMEDETOX_KAFKA_OAUTH_URL {cause}")

    return fetch


def _oauth_error(answer: urllib.error.HTTPError) -> str:
    """Return the error's code alone, such as `invalid_client`, since its description may quote the secret."""
    try:
        found = re.search(rb'"error"\s*:\s*"([a-z_]+)"', answer.read(4096))
    except (OSError, http.client.HTTPException):
        return ""
    return f" ({found[1].decode()})" if found else ""


def _aws_signer(settings: StreamSettings) -> Callable[[], AccessToken]:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token_from_credentials_provider
    except ImportError:
        raise SetupError("AWS_MSK_IAM needs AWS's signer: pip install 'memedetox[msk]'") from None
    from botocore.credentials import CredentialProvider, Credentials
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from botocore.session import Session

    # One session for all tokens. A new one would assume its role under a new name, and a broker does not let a
    # connection change its principal.
    session = Session()

    class Chain(CredentialProvider):
        def load(self) -> Credentials:
            if (credentials := session.get_credentials()) is None:
                raise NoCredentialsError
            keys = credentials.get_frozen_credentials()
            return Credentials(keys.access_key or "", keys.secret_key or "", keys.token)

    def fetch() -> AccessToken:
        try:
            value, expires_at_ms = generate_auth_token_from_credentials_provider(settings.kafka_aws_region, Chain())
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:
            raise SetupError(
                f"Cannot get AWS credentials for Kafka: check the role, or AWS_ACCESS_KEY_ID. {error}"
            ) from None
        return AccessToken(value, expires_at_ms / 1000)

    return fetch
