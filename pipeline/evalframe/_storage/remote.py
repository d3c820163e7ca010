"""The back end for a folder in an object store: a lease, and conditional writes for renames."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, TypeVar

from evalframe._errors import EnvironmentFailure
from evalframe._storage.backend import LOCK, PLAN, STAGING, Commit, Folder, Journal, Step
from evalframe._storage.lease import ATTEMPTS, Lease, leased, read_state
from evalframe._storage.objects import Objects

REQUESTS_AT_ONCE = 8
T = TypeVar("T")


class RemoteFolder(Folder):
    has_cheap_reads = False

    def __init__(self, address: str) -> None:
        self._objects = Objects(address)

    def address(self, name: str = "") -> str:
        return self._objects.address(name)

    def canonical_address(self) -> str:
        return self.address()

    def exists(self) -> bool:
        return bool(self.names())

    def check(self, subfolder: str = "") -> None:
        """Any key can have others below it."""

    def names(self, subfolder: str = "") -> set[str]:
        return self._objects.children(subfolder)

    def open(self, name: str) -> IO[bytes] | None:
        content, _ = self._objects.get(name)
        return None if content is None else io.BytesIO(content)

    def write(self, name: str, content: bytes | IO[bytes]) -> None:
        self._objects.put(name, content)

    @contextmanager
    def locked(self) -> Iterator[Journal]:
        with leased(self._objects) as lease:
            yield _RemoteJournal(self._objects, lease)

    def last_commit(self) -> Commit:
        state, _ = read_state(self._objects)
        return Commit(state.committer, state.is_pending)


class _RemoteJournal:
    """Each holder stages in a folder of its own, so a stalled one cannot spoil its successor's.

    A holder can stall at any point and wake after another has taken over. To make that harmless,
    every change takes three steps: look, renew the lease, and then change only what was seen.
    The renewal proves that what was seen is not a successor's work.
    """

    def __init__(self, objects: Objects, lease: Lease) -> None:
        self._objects, self._lease = objects, lease
        self._count = 0

    def stage(self, name: str, content: bytes) -> str:
        self._lease.check()
        staged = f"{self._lease.id}/{self._count}.staged"
        self._count += 1
        self._objects.put(f"{STAGING}/{staged}", content)
        return staged

    def commit(self, plan: bytes) -> None:
        self._objects.put(f"{STAGING}/{self._lease.id}/{PLAN}", plan)
        self._lease.update(committer=self._lease.id, is_pending=True)

    def pending_plan(self) -> bytes | None:
        state = self._lease.state
        return self._staged(f"{state.committer}/{PLAN}") if state.is_pending else None

    def apply(self, steps: Sequence[Step]) -> None:
        left = dict(steps)
        for _ in range(ATTEMPTS):
            if not (left := self._try_to_apply(left)):
                return
        self._lease.update()
        raise EnvironmentFailure(
            f"Another program keeps changing {self._objects.address(next(iter(left)))}. "
            "Stop it, and run again."
        )

    def clear(self) -> None:
        staged = self._objects.below(STAGING)
        if staged or self._lease.state.is_pending:
            self._lease.update(is_pending=False)
            self._objects.delete(staged)

    def _try_to_apply(self, steps: dict[str, str | None]) -> dict[str, str | None]:
        """Returns the steps whose file changed between the look and the write."""
        seen = dict(zip(steps, in_parallel(self._objects.version, steps), strict=True))
        self._lease.update()
        # A delete cannot carry a condition, so it follows the renewal as closely as it can.
        self._objects.delete([name for name in steps if steps[name] is None and seen[name]])

        def is_refused(name: str) -> bool:
            if (staged := steps[name]) is None:
                return False
            content = self._staged(staged)
            self._lease.check()
            return not self._objects.put_if(name, content, seen[name])

        refused = zip(steps, in_parallel(is_refused, steps), strict=True)
        return {name: steps[name] for name, was_refused in refused if was_refused}

    def _staged(self, staged: str) -> bytes:
        name = f"{STAGING}/{staged}"
        content, _ = self._objects.get(name)
        if content is None:
            self._lease.update()  # The usual cause is a successor that has finished our work.
            raise EnvironmentFailure(
                f"An interrupted run cannot be finished, since {self._objects.address(name)} was "
                f"deleted. Delete {self._objects.address(LOCK)}, and repeat that run."
            )
        return content


def in_parallel(request: Callable[[str], T], names: Iterable[str]) -> list[T]:
    """The first failure cancels the requests that have not begun."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(request, names))
