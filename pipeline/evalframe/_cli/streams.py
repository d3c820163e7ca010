"""Standard output and error that report a failed write, but ignore a closed pipe."""

import io
import os
import sys
from typing import Any, TextIO


class _Outlet(io.FileIO):
    """Drops what follows a failed write, so that Python's last flush cannot fail again."""

    _has_failed = False

    def write(self, data: Any, /) -> int:
        if not self._has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self._has_failed = True
                # A reader such as `head` has seen enough, which must not change the exit code.
                if not isinstance(error, BrokenPipeError):
                    raise OSError(f"The output is incomplete: {error.strerror}.") from error
        return len(data)


def replace_streams() -> None:
    sys.stdout, sys.stderr = _replacement(sys.stdout), _replacement(sys.stderr)


def _replacement(stream: TextIO | None) -> TextIO:
    if stream is None:  # The caller closed it.
        return open(os.devnull, "w", encoding="utf-8")
    if stream.isatty():
        return stream
    # A buffer finishes a partial write. Under PYTHONUNBUFFERED, Python would drop the rest.
    buffer = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
