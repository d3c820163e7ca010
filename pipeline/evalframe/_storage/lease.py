"""A lock in an object store: one small object, changed only by conditional writes.

The holder rewrites the object every few seconds. A waiter that sees no change for a whole term
takes the lease over. Each measures time with its own stopwatch, so clocks need not agree.

The same object records commits. A holder that was taken over therefore cannot commit: its
conditional write names a version that is gone.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from evalframe._errors import EnvironmentFailure, EvalframeError, InputError
from evalframe._notices import progress
from evalframe._storage.backend import LOCK, SECONDS_BETWEEN_NOTICES
from evalframe._storage.objects import Objects

if TYPE_CHECKING:
    from obstore import UpdateVersion

TERM_SECONDS = 60.0
RENEWAL_SECONDS = 10.0
POLL_SECONDS = 2.0
ATTEMPTS = 3


class State(msgspec.Struct, frozen=True):
    holder: str | None = None
    writes: int = 0
    """Makes each content differ from the last, since an ETag may be a hash of the content."""
    committer: str | None = None
    """The holder that made the latest commit."""
    is_pending: bool = False


def read_state(objects: Objects) -> "tuple[State, UpdateVersion | None]":
    content, version = objects.get(LOCK)
    try:
        # A store that was copied from a disk has an empty lock file.
        return msgspec.json.decode(content or b"{}", type=State), version
    except msgspec.DecodeError as error:
        raise InputError(
            f"{objects.address(LOCK)} is damaged: {error}. Delete it while no job is running."
        ) from None


@contextmanager
def leased(objects: Objects) -> Iterator["Lease"]:
    lease = Lease(objects)
    lease.acquire()
    done = threading.Event()
    keeper = threading.Thread(target=lease.keep_until, args=(done,), daemon=True)
    keeper.start()
    try:
        lease.check_conditions_are_enforced()
        yield lease
    finally:
        done.set()
        keeper.join()
        with suppress(EvalframeError):  # A lease that cannot be given back runs out.
            lease.update(holder=None)


class Lease:
    def __init__(self, objects: Objects) -> None:
        self.id = uuid.uuid4().hex
        self.state = State()
        self._objects = objects
        self._version: UpdateVersion | None = None
        self._renewed_at = 0.0
        self._is_lost = False
        self._mutex = threading.Lock()

    def acquire(self) -> None:
        watched, since = None, time.monotonic()
        next_notice = since + POLL_SECONDS
        refusals = 0
        while True:
            self.state, self._version = read_state(self._objects)
            now = time.monotonic()
            if self.state != watched:
                watched, since, refusals = self.state, now, 0
            if self.state.holder in (None, self.id) or now - since >= TERM_SECONDS:
                if self._write(holder=self.id):
                    return
                if (refusals := refusals + 1) == ATTEMPTS:
                    raise self._unsupported()  # Nobody else wrote, so there was no race to lose.
            if now >= next_notice:
                progress(f"Waiting for another evalframe to finish with {self._objects.address()}")
                next_notice = now + SECONDS_BETWEEN_NOTICES
            time.sleep(POLL_SECONDS)

    def check_conditions_are_enforced(self) -> None:
        """Some servers that imitate S3 ignore the condition, and would let every run in."""
        with self._mutex:
            if self._objects.put_if(LOCK, msgspec.json.encode(self.state), None):
                raise self._unsupported()

    def keep_until(self, done: threading.Event) -> None:
        while not done.wait(RENEWAL_SECONDS):
            # The next renewal may get through. If the lease is lost, `check` reports it.
            with suppress(EvalframeError):
                self.update()

    def check(self) -> None:
        """Raise if the lease is lost. This costs a request only when renewals are overdue."""
        if self._is_lost or time.monotonic() - self._renewed_at > TERM_SECONDS / 2:
            self.update()

    def update(self, **changes: Any) -> None:
        """Renew the lease. Success proves that nobody else has held it since it was acquired."""
        with self._mutex:
            for _ in range(ATTEMPTS):
                if self._is_lost:
                    break
                if self._write(**changes):
                    return
                # Still ours if the refusal came from a write of our own whose answer was lost.
                state, version = read_state(self._objects)
                if state.holder == self.id:
                    self.state, self._version = state, version
                else:
                    self._is_lost = True
        raise EnvironmentFailure(
            f"This run lost its lock on {self._objects.address()}, and publishes nothing more. "
            f"Another run takes the lock over after {TERM_SECONDS:.0f} seconds without a sign of "
            "life. Run again."
        )

    def _write(self, **changes: Any) -> bool:
        state = replace(self.state, writes=self.state.writes + 1, **changes)
        sent_at = time.monotonic()
        version = self._objects.put_if(LOCK, msgspec.json.encode(state), self._version)
        if version:
            self.state, self._version, self._renewed_at = state, version, sent_at
        return bool(version)

    def _unsupported(self) -> EnvironmentFailure:
        return EnvironmentFailure(
            f"The server of {self._objects.address()} does not honour conditional writes, which "
            "keep two runs apart. Upgrade it, or write somewhere else."
        )
