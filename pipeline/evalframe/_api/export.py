"""`evalframe.export`."""

import os

from evalframe._api.paths import path_or_address
from evalframe._errors import InputError
from evalframe._export.history import ExportedFolder, Mode
from evalframe._export.loading import load
from evalframe._export.superset.bundle import superset_bundle
from evalframe._export.targets import open_target
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._report.content import Content
from evalframe._storage.files import open_folder, open_parent
from evalframe._storage.identity import holdings, read_identity
from evalframe._storage.reading import at_rest, read_folder


def export(
    folder: str | os.PathLike[str],
    *,
    to: str | os.PathLike[str],
    schema: str | None = None,
    merge: bool = False,
    replace: bool = False,
    superset: str | os.PathLike[str] | None = None,
) -> dict[str, int]:
    """Load an output folder's tables, and the dashboard views, into a database.

    `folder` is a path, or an address in an object store.
    `to` is a `.duckdb` file or a `postgresql://` address, and `schema` defaults to the database's
    own default. It all happens in one transaction. Returns each table's number of rows loaded.

    Where the database has periods that a job's store lacks, and that were not pruned from it, the
    export is refused unless `merge` keeps them or `replace` drops them.

    `superset` names a `.zip` file to write, with a dashboard that Apache Superset imports.
    """
    if merge and replace:
        raise InputError(
            f"{option('merge', True)} keeps the periods that {option('replace', True)} drops. Give "
            "only one of them."
        )
    # Checked first: with the arguments swapped, an error about the folder would print the address.
    target = open_target(os.fspath(to), schema)
    if superset is not None:
        superset = path_or_address(superset, "the path of a .zip file to write")
        if not os.fspath(superset).lower().endswith(".zip"):
            raise InputError(f"{option('superset')} must be a file whose name ends in .zip.")
    wanted = "an output folder, as evaluate(out=...) or result.write makes"
    source = open_folder(path_or_address(folder, wanted))
    with at_rest(source) as files:
        tables = read_folder(files)
        held = holdings(files)
        if merge and not held:
            warn(
                f"{option('merge', True)} has no effect: {source} is not a job's store, so it is "
                "mirrored."
            )
        mode: Mode = "replace" if replace else "merge" if merge and held else "plain"
        output = ExportedFolder(
            source.canonical_address(), tables, held, read_identity(files) if held else None
        )
        with target as database:
            counts = load(database, output, mode)
            if superset is not None:
                # Written before the commit, so that a failure leaves the database as it was.
                content = Content(tables)
                bundle = superset_bundle(database, [*content.asked, *content.task.leading_metrics])
                parent, name = open_parent(superset)
                parent.write(name, bundle)
            return counts
