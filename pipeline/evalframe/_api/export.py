"""`evalframe.export`."""

import os

from evalframe._api.paths import local_path
from evalframe._export.loading import load
from evalframe._export.targets import open_target
from evalframe._storage.reading import read_folder
from evalframe._storage.transaction import at_rest


def export(
    folder: str | os.PathLike[str], *, to: str | os.PathLike[str], schema: str | None = None
) -> dict[str, int]:
    """Load an output folder's tables, and the dashboard views, into a database.

    `to` is a `.duckdb` file or a `postgresql://` address, and `schema` defaults to the database's
    own default. It all happens in one transaction. Returns the number of rows in each table.
    """
    # Checked first: with the arguments swapped, an error about the folder would print the address.
    target = open_target(os.fspath(to), schema)
    folder = local_path(folder, "an output folder, as evaluate(out=...) or result.write makes")
    with at_rest(folder):
        tables = read_folder(folder)
        with target as database:
            return load(database, folder.resolve(), tables)
