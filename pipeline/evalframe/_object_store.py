"""Opens an object store's bucket with the credentials that the environment offers.

Polars fetches the rows of an input with a client of its own, so this module has to find the same
credentials, region and endpoint that Polars does.
"""

import os
import re
from configparser import Error as ConfigError
from configparser import RawConfigParser
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from obstore.exceptions import BaseError as StoreError
from obstore.store import AzureStore, GCSStore, ObjectStore, S3Store

from evalframe._errors import EnvironmentFailure, InputError

RETRIES = 3
# boto3 hands out temporary credentials that have at least this long to live.
CREDENTIAL_LIFETIME = timedelta(minutes=10)
_ENDPOINTS = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_KEYS = ("access_key_id", "secret_access_key", "session_token")
# For each scheme: the start of its variables' names, and the settings that a message points to.
_PROVIDERS = {
    "s3": ("AWS_", "the AWS settings: credentials, AWS_REGION and AWS_ENDPOINT_URL"),
    "gs": ("GOOGLE_", "the Google Cloud credentials, such as GOOGLE_APPLICATION_CREDENTIALS"),
    "az": ("AZURE_", "the Azure settings: AZURE_STORAGE_ACCOUNT_NAME and the credentials"),
}
_SECRET_SETTING = re.compile(r"(AWS|GOOGLE|AZURE)_.*(KEY|KEY_ID|TOKEN|SECRET)")
_HOSTS = r"(?:\[[^\s\]]*\]|[^\s/?:@\[]|:\d+(?=[,/?]))*"
_ADDRESS_AND_QUERY = re.compile(rf"(://(?:[^\s/?]*@)?{_HOSTS}(?:/[^\s?]*)?)\?\S*=\S*")
_SHORTEST_SECRET = 6
_LONGEST_CAUSE = 300


def is_remote(path: str) -> bool:
    scheme, found, _ = path.partition("://")
    return bool(found) and scheme in _PROVIDERS


def checked_address(given: str) -> str:
    """An address as the user typed it, in the form that `open_store` takes."""
    scheme, _, rest = given.partition("://")
    scheme = "s3" if scheme.lower() == "s3a" else scheme.lower()
    if scheme not in _PROVIDERS:
        raise InputError(
            f"{redacted(given)} cannot be used. Give a path, or an s3://, gs:// or az:// address."
        )
    bucket = rest.split("/")[0]
    if re.search(r"[:@]", bucket) or re.search(r"\?.*(Amz|Key|Signature|token|sig=)", rest):
        raise InputError(
            f"An address must not carry credentials. Write {scheme}://bucket/key, and put them in "
            f"the environment's {_PROVIDERS[scheme][0]}* variables."
        )
    if not bucket:
        raise InputError(f"{given} names no bucket. Write {scheme}://bucket/key.")
    return f"{scheme}://{rest}"


def redacted(text: str) -> str:
    for name, secret in os.environ.items():
        if _SECRET_SETTING.fullmatch(name) and len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    # A query is cut first, since an @ in it would pass for the end of a password.
    text = _ADDRESS_AND_QUERY.sub(r"\1", text)
    text = re.sub(r"://\S*:\S*@", "://", text)
    return re.sub(r"(://[^\s?]*)\?\S*=\S*", r"\1", text)


def cause_of(error: BaseException) -> str:
    """What a library said, with the server's error code, and without secrets."""
    said = str(error).strip()
    # What follows the first line or an XML body may echo the request and its credentials.
    line = re.split(r"\n|<\?xml|<Error", said)[0]
    cause = redacted(re.sub(r"Error performing [A-Z]+ \S+ in [^\s,]+", "", line))[:_LONGEST_CAUSE]
    cause = re.sub(r": +[-,] ", ": ", cause)
    code = re.search(r"(?<=<Code>)\w+|Connection refused|dns error", said)
    return f"{cause.rstrip(': ')}: {code[0]}" if code and code[0] not in cause else cause


def is_missing_bucket(error: BaseException) -> bool:
    return bool(re.search("NoSuchBucket|ContainerNotFound", str(error)))


def advice(address: str) -> str:
    return f"Check the network and {_PROVIDERS[address.partition('://')[0]][1]}."


def open_store(url: str) -> tuple[ObjectStore, str]:
    """The bucket of `scheme://bucket/key`, and the key.

    The key is taken as typed, not as part of a URL: `%`, `#` and `?` are ordinary characters.
    """
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    start = _PROVIDERS[scheme][0]
    settings = frozenset(item for item in os.environ.items() if item[0].startswith(start))
    try:
        return _client(scheme, bucket, settings), key
    except StoreError as error:
        raise EnvironmentFailure(
            f"{scheme}://{bucket} could not be opened ({cause_of(error)}). {advice(url)}"
        ) from None


@lru_cache(maxsize=16)
def _client(scheme: str, bucket: str, settings: frozenset[tuple[str, str]]) -> ObjectStore:
    """`settings` keys the cache, so that changed environment variables give a new client."""
    common: dict[str, Any] = {
        "client_options": {"allow_http": True},
        "retry_config": {"max_retries": RETRIES},
    }
    if scheme == "s3":
        return S3Store(bucket, **common, **_s3_config(bucket, dict(settings)))
    return GCSStore(bucket, **common) if scheme == "gs" else AzureStore(bucket, **common)


def _s3_config(bucket: str, environment: dict[str, str]) -> dict[str, Any]:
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
    return {name: value for name, value in config.items() if value}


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
