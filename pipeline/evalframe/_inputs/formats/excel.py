"""A sheet of an Excel workbook. Its cells may be of any type, so they are read as text."""

import io
from datetime import date

from evalframe._errors import InputError, require_extra
from evalframe._inputs.faults import reading
from evalframe._inputs.formats.database import choose
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import Table
from evalframe._inputs.text import Grid
from evalframe._object_store import cause_of


def open_sheet(path: str, file: StoredFile, sheet: str | None, decimal: str | None) -> Table:
    calamine = require_extra("python_calamine", "excel")
    with reading(path), file.open() as opened:
        content = io.BytesIO(opened.read(file.size) or b"")
    try:
        book = calamine.load_workbook(content)
        worksheet = calamine.SheetTypeEnum.WorkSheet
        names = [each.name for each in book.sheets_metadata if each.typ == worksheet]
        is_plain = sheet is None and len(names) == 1
        name = names[0] if is_plain else choose(path, "sheet", names, sheet)
        # With the empty rows at the top, a message's line number is the sheet's row number.
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is damaged, locked with a password or not a workbook. Save it again as .xlsx. "
            f"({cause_of(error)})"
        ) from None
    return Grid(f"{path} ({name})", ([_spelt(cell, decimal) for cell in row] for row in rows))


def _spelt(cell: object, decimal: str | None) -> str:
    """The stored value with all its digits, whatever format the sheet shows it in."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return cell.isoformat() if isinstance(cell, date) else str(cell)
