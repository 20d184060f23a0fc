"""`s3://`: Amazon's or any like it, with the endpoint and credentials that the usual `AWS_*` variables name."""

import contextlib
import time
from collections.abc import Iterator
from urllib.parse import unquote

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError
from pydantic import AnyUrl

from inference.errors import BadPost, DependencyDown, SetupError
from streams.media.source import TooLarge, forbidden, not_found

_CHUNK = 64 * 1024
# These mean that our credentials are wrong, and not that one object is closed to us.
_OUR_FAULT = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken"}


def _place(url: AnyUrl) -> tuple[str, str]:
    return url.host or "", unquote(url.path or "").removeprefix("/")


@contextlib.contextmanager
def _by_kind(*, reading: bool) -> Iterator[None]:
    try:
        yield
    except NoCredentialsError:
        raise SetupError("There are no credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY") from None
    except ParamValidationError:
        raise BadPost("unsupported_media_url", "the URL names no valid S3 object") from None
    except ClientError as error:
        status, code = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"].get("Code")
        if code in _OUR_FAULT:
            raise SetupError(f"S3 answered {code}: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY") from None
        if reading and status in {400, 403, 404} and code not in {"ExpiredToken", "RequestTimeout"}:
            raise (forbidden("S3 refused access to the object") if status == 403 else not_found()) from None
        raise DependencyDown(f"S3 answered {status}") from None
    except BotoCoreError as error:
        raise DependencyDown(f"S3 failed: {type(error).__name__}") from None


class S3:
    def __init__(self, timeout: float, connections: int) -> None:
        self._timeout = timeout
        config = Config(
            connect_timeout=timeout,
            read_timeout=timeout,
            max_pool_connections=connections,
            retries={"total_max_attempts": 1},  # Delivery retries, and holds no thread while it waits.
            request_checksum_calculation="when_required",  # Many stores other than Amazon's reject the newer ones.
        )
        self._client = boto3.session.Session().client("s3", config=config)

    def read(self, url: AnyUrl, most: int) -> bytes:
        (bucket, key), deadline, data = _place(url), time.monotonic() + self._timeout, bytearray()
        with _by_kind(reading=True):
            found = self._client.get_object(Bucket=bucket, Key=key)
            with contextlib.closing(found["Body"]) as body:
                while max(len(data), found.get("ContentLength", 0)) <= most:
                    if not (chunk := body.read(_CHUNK)):
                        return bytes(data)
                    if time.monotonic() > deadline:
                        raise DependencyDown("S3 was too slow")
                    data += chunk
        raise TooLarge

    def write(self, url: AnyUrl, data: bytes, media_type: str) -> None:
        bucket, key = _place(url)
        with _by_kind(reading=False):
            self._client.put_object(Bucket=bucket, Key=key, Body=data, ContentType=media_type)

    def delete_under(self, url: AnyUrl) -> None:
        bucket, prefix = _place(url)
        with _by_kind(reading=False):
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
                for found in page.get("Contents", ()):
                    self._client.delete_object(Bucket=bucket, Key=found["Key"])
