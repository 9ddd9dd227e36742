"""Excel and OpenDocument workbooks."""

import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError
from python_calamine import CalamineError, CalamineWorkbook

from mdml_assets.core.errors import UserError, unknown
from mdml_assets.data.reading.layout import SAMPLE_ROWS, Row, build_table, find_layout, require_size
from mdml_assets.data.reading.numbers import unmistakable
from mdml_assets.data.reading.percent_cells import with_percent_signs
from mdml_assets.data.reading.table import Recogniser, Table, fold, listed

MAX_UNPACKED_BYTES = 500_000_000
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')


def read_workbook(content: bytes, sheet: str | None, recognises: Recogniser) -> Table:
    try:
        if content.startswith(b"PK"):
            _require_modest(archive := zipfile.ZipFile(io.BytesIO(content)))
            content = with_percent_signs(archive) or content
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        if sheet is not None:
            names = [sheet] if sheet in names else [name for name in names if fold(name) == fold(sheet)]
            if not names:
                raise unknown("sheet", sheet, book.sheet_names)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, zipfile.BadZipFile, ParseError, DefusedXmlException) as error:
        raise UserError(
            f"It does not open as a workbook ({error}). Save it again, with no password."
        ) from error
    layouts = {
        name: find_layout(list(itertools.islice(_rows(one), SAMPLE_ROWS)), recognises)
        for name, one in sheets.items()
    }
    # A sheet of notes needs no --sheet to rule it out. A second sheet of numbers does.
    filled = [name for name, layout in layouts.items() if layout.width]
    with_numbers = [name for name in filled if layouts[name].numbers > 2 or layouts[name].known > 1]
    names = with_numbers or filled
    if not names:
        raise UserError("It is empty. Save or export it again.")
    if len(names) > 1:
        raise UserError(f"It has several sheets: {listed(names, 40)}. Pick one with --sheet.")
    return replace(build_table(layouts[names[0]], _rows(sheets[names[0]])), sheet=names[0])


def _require_modest(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise UserError(f"It unpacks to over the limit of {MAX_UNPACKED_BYTES / 1e6:g} MB. Save it as CSV.")
    for name in archive.namelist():
        if "worksheets/" in name and name.endswith(".xml"):
            # A sheet is held in memory as a full rectangle, out to its farthest cell.
            with archive.open(name) as stream:
                if extent := _EXTENT.search(stream.read(4096)):
                    columns = sum(26**n * (letter - 64) for n, letter in enumerate(reversed(extent[1])))
                    require_size(columns * int(extent[2]))


def _rows(sheet: Any) -> Iterator[Row]:
    if sheet.start is not None:
        for line, cells in enumerate(sheet.iter_rows(), 1):
            yield line, [unmistakable(cell) if isinstance(cell, float) else str(cell) for cell in cells]
