"""Turns the failures of libraries into messages that name the file and hold no secret."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from obstore.exceptions import BaseError as StoreError

from evalframe._errors import EnvironmentFailure, EvalframeError, InputError
from evalframe._object_store import advice, cause_of, is_missing_bucket
from evalframe._object_store import is_remote as is_remote
from evalframe._object_store import redacted as redacted

_BAD_KEY = "Could not parse path"
_FAILURES = (
    OSError,
    EOFError,
    UnicodeDecodeError,
    zlib.error,
    StoreError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def anchored(path: str) -> str:
    """The path as a process in another working folder has to name it."""
    return path if is_remote(path) else os.path.join(os.getcwd(), path)


@contextmanager
def reading(name: str, damage: str = "cannot be read") -> Iterator[None]:
    """`damage` says what it means when the bytes arrive and make no sense."""
    try:
        yield
    except EvalframeError:
        raise
    except _FAILURES as error:
        raise _explained(error, name, damage) from None
    except (ValueError, NotImplementedError) as error:
        if not type(error).__module__.startswith("pyarrow") and _BAD_KEY not in str(error):
            raise
        raise _explained(error, name, damage) from None


def _explained(error: BaseException, name: str, damage: str) -> EvalframeError:
    said = str(error)
    detail = cause_of(error)
    if is_remote(name):
        if is_missing_bucket(error):
            return InputError(f"{name}: there is no such bucket. Check its name and the endpoint.")
        if "404 Not Found" in said:
            return InputError(f"{name}: there is no such object or folder. Check the address.")
        if _BAD_KEY in said or "empty path segment" in said:
            return InputError(f"{name}: a key with '//', '.' or '..' cannot be read. ({detail})")
        is_store = isinstance(error, StoreError)
        if is_store or re.search(
            r"object.store|Generic (S3|GCS|MicrosoftAzure)|credential", said, re.IGNORECASE
        ):
            return EnvironmentFailure(f"{name} could not be fetched ({detail}). {advice(name)}")
    if isinstance(error, FileNotFoundError):
        if isinstance(error.filename, str) and os.path.islink(error.filename):
            return InputError(
                f"{error.filename} is a symbolic link to {os.readlink(error.filename)}, which does "
                "not exist. Mend the link or remove it."
            )
        return InputError(f"{name} does not exist. Check the path.")
    if isinstance(error, OSError) and (error.errno or "os error" in said):
        return EnvironmentFailure(f"{name} could not be read: {error.strerror or detail}.")
    if "precision must be" in said:
        return InputError(f"{name} holds decimals of more than 38 digits. Store them as floats.")
    if re.search("utf-?8", said, re.IGNORECASE):
        return InputError(
            f"{name} holds text that is not UTF-8. Save it again as UTF-8 (in Excel: 'CSV UTF-8'), "
            "and any raw bytes as hexadecimal text."
        )
    if isinstance(error, NotImplementedError) or re.search("not yet (supp|impl)", said.lower()):
        return InputError(
            f"{name} uses a feature of its format that cannot be read ({detail}). "
            "Write it again with the default encodings and compression."
        )
    return InputError(f"{name} {damage}. ({detail})")
