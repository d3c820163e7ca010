"""Opens an object store's bucket with the credentials that the environment offers.

Polars fetches the rows of an input with a client of its own, so this module has to find the same
credentials, region and endpoint that Polars does.
"""

import os
from configparser import Error as ConfigError
from configparser import RawConfigParser
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from obstore.store import ObjectStore, S3Store

from evalframe._errors import EnvironmentFailure

RETRIES = 3
# boto3 hands out temporary credentials that have at least this long to live.
CREDENTIAL_LIFETIME = timedelta(minutes=10)
_ENDPOINTS = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_KEYS = ("access_key_id", "secret_access_key", "session_token")


def open_store(url: str) -> tuple[ObjectStore, str]:
    """The bucket of `s3://bucket/key`, and the key.

    The key is taken as typed, not as part of a URL: `%`, `#` and `?` are ordinary characters.
    """
    bucket, _, key = url.removeprefix("s3://").partition("/")
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _s3(bucket, settings), key


@lru_cache(maxsize=16)
def _s3(bucket: str, settings: frozenset[tuple[str, str]]) -> S3Store:
    """obstore reads the AWS_* variables itself. They are an argument so that a change is seen."""
    environment = dict(settings)
    config = _from_boto3() if find_spec("boto3") else _from_aws_files(environment)
    if region := environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION"):
        config["region"] = region
    if not any(map(config.get, ("region", "endpoint"))) and not environment.keys() & _ENDPOINTS:
        from pyarrow.fs import resolve_s3_region

        try:
            config["region"] = resolve_s3_region(bucket)
        except OSError as error:
            raise EnvironmentFailure(
                f"The region of s3://{bucket} could not be found ({error}). Check the bucket's "
                "name and the network, or set AWS_REGION."
            ) from None
    return S3Store(
        bucket,
        client_options={"allow_http": True},
        retry_config={"max_retries": RETRIES},
        **{name: value for name, value in config.items() if value},
    )


def _from_boto3() -> dict[str, Any]:
    """boto3 adds profiles, single sign-on and credential programs to what obstore knows."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        session = Session()
        profile = session.get_scoped_config()
        config = {"region": profile.get("region"), "endpoint": profile.get("endpoint_url")}
        if session.get_credentials():
            provider = Boto3CredentialProvider(session, ttl=CREDENTIAL_LIFETIME)
            provider()  # An expired login is reported here, in boto3's words.
            config["credential_provider"] = provider
    except (BotoCoreError, ClientError) as error:
        raise EnvironmentFailure(f"The AWS credentials could not be loaded: {error}") from None
    return config


def _from_aws_files(environment: dict[str, str]) -> dict[str, Any]:
    """Without boto3, Polars takes each setting from the first profile that has it."""
    files = RawConfigParser(strict=False)
    with suppress(ConfigError):  # Its message would quote a line, which may hold a key.
        files.read(os.path.expanduser(f"~/.aws/{name}") for name in ("credentials", "config"))
    found = {name: value for part in reversed([*files.values()]) for name, value in part.items()}
    keys = () if "AWS_ACCESS_KEY_ID" in environment else _KEYS
    return {"region": found.get("region")} | {key: found.get(f"aws_{key}") for key in keys}
