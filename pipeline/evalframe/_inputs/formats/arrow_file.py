"""Arrow IPC files (Feather 2), in the file format or the stream format."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from evalframe._inputs.arrow import ArrowTable, arrow_scans
from evalframe._inputs.faults import reading
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import CELL_BYTES, Fragment, Scan

_FILE_FORMAT = b"ARROW1"


class ArrowFile(ArrowTable):
    damage = "is empty, cut off or not an Arrow IPC (Feather 2) file. Write or copy it again"

    def __init__(self, name: str, file: StoredFile) -> None:
        self.name = name
        self._file = file
        with reading(name, self.damage), file.open() as opened:
            self.schema = _reader(opened, []).schema

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        fields = [self.columns.index(column) for column in columns] or [0]
        # Rows are not counted ahead. The size is enough to let small files share a batch.
        share = self._file.size / (batch_rows * CELL_BYTES)
        return [Fragment(partial(_read, self._file, fields, columns, batch_rows), share)]


def _reader(opened: io.RawIOBase, fields: list[int]) -> Any:
    """Reads the columns at the given places, or all of them if none is given."""
    from pyarrow import ipc

    is_file = opened.read(len(_FILE_FORMAT)) == _FILE_FORMAT
    opened.seek(0)
    options = ipc.IpcReadOptions(included_fields=fields, use_threads=False)
    return (ipc.open_file if is_file else ipc.open_stream)(opened, options=options)


def _read(
    file: StoredFile, fields: list[int], columns: Sequence[str], batch_rows: int
) -> Iterator[Scan]:
    with file.open() as opened:
        batches = _reader(opened, fields)
        if hasattr(batches, "get_batch"):
            batches = map(batches.get_batch, range(batches.num_record_batches))
        yield from arrow_scans(batches, columns, batch_rows)
