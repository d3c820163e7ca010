"""The requests that an object store is sent, with their failures in users' words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._object_store import advice, cause_of, is_missing_bucket, open_store

if TYPE_CHECKING:
    from obstore import ObjectMeta, PutResult, UpdateVersion


class Objects:
    """The objects below one address, named relative to it."""

    def __init__(self, address: str) -> None:
        self._root = address.rstrip("/")
        self._store, key = open_store(self._root)
        self._prefix = f"{key}/" if key else ""
        if key and {"", ".", ".."} & set(key.split("/")):
            raise InputError(f"{address} has '//', '.' or '..' in its key. Choose another address.")

    def address(self, name: str = "") -> str:
        return f"{self._root}/{name}" if name else self._root

    def children(self, folder: str) -> set[str]:
        with self._explaining("list", folder):
            found = self._store.list_with_delimiter(self._prefix + folder or None)
        keys = (*found["common_prefixes"], *(meta["path"] for meta in found["objects"]))
        start = f"{self._prefix}{folder}/" if folder else self._prefix
        # Consoles mark a folder with an empty object, which is listed under the folder's own name.
        return {key.removeprefix(start) for key in keys if key.startswith(start)}

    def below(self, folder: str) -> list[str]:
        with self._explaining("list", folder):
            found = self._store.list(self._prefix + folder).collect()
        # An empty object stands for a folder, and Azure refuses to delete one that has files.
        return [meta["path"].removeprefix(self._prefix) for meta in found if meta["size"]]

    def get(self, name: str) -> "tuple[bytes, UpdateVersion] | tuple[None, None]":
        with self._explaining("read", name):
            try:
                found = self._store.get(self._prefix + name)
            except FileNotFoundError as error:
                if is_missing_bucket(error):
                    raise
                return None, None
            version = _version(found.meta)
            return bytes(found.bytes()), version

    def version(self, name: str) -> "UpdateVersion | None":
        with self._explaining("read", name):
            try:
                return _version(self._store.head(self._prefix + name))
            except FileNotFoundError:
                return None

    def put(self, name: str, content: bytes | IO[bytes]) -> None:
        with self._explaining("write", name):
            self._store.put(self._prefix + name, content)

    def put_if(
        self, name: str, content: bytes, expected: "UpdateVersion | None"
    ) -> "UpdateVersion | None":
        """Write only over the `expected` version, or with None only where there is no object.

        Returns the new version, or None if the write was refused. A refusal can also follow a
        write that worked: when the answer is lost, the client's retry meets its own object.
        """
        with self._explaining("write", name):
            try:
                key = self._prefix + name
                return _version(self._store.put(key, content, mode=expected or "create"))
            except (AlreadyExistsError, PreconditionError):
                return None

    def delete(self, names: Sequence[str]) -> None:
        """An object that is gone already counts as deleted."""
        if not names:
            return
        with self._explaining("delete", names[0]):
            try:
                self._store.delete([self._prefix + name for name in names])
            except FileNotFoundError:
                # Unlike S3, Azure and Google report a missing object, here after a retry.
                self.delete([name for name in names if self.version(name)])

    @contextmanager
    def _explaining(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            if is_missing_bucket(error):
                raise InputError(
                    f"{self._root}: there is no such bucket. Check its name and the endpoint."
                ) from None
            raise EnvironmentFailure(
                f"Could not {verb} {self.address(name)} ({cause_of(error)}). {advice(self._root)}"
            ) from None


def _version(meta: "ObjectMeta | PutResult") -> "UpdateVersion":
    """S3 and Azure compare the ETag, and Google Cloud Storage the version."""
    version: UpdateVersion = {"e_tag": meta["e_tag"]}
    if meta["version"]:  # obstore refuses None here.
        version["version"] = meta["version"]
    return version
