"""A workbook stores a cell that shows 2% as 0.02, and calamine does not report formats."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator, Mapping

from defusedxml import ElementTree

from mdml_assets.data.reading.numbers import unmistakable

_BUILT_IN = {9: "0%", 10: "0.00%"}
_NUMBER = rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)"
_EXCEL_CELL = re.compile(
    rb'<c ([^<>]*?\bs="(\d+)"[^<>]*(?<!/))>(?:<f\b[^<>]*/>|<f\b[^<>]*>[^<]*</f>)?<v>' + _NUMBER + rb"</v>"
)
_OPEN_CELL = re.compile(rb'office:value-type="percentage"([^<>]*?) office:value="' + _NUMBER + rb'"')
# The records of .xlsb, by their numbers in Microsoft's [MS-XLSB].
_SHORT_NUMBER, _REAL, _TEXT, _FORMULA, _FORMAT, _STYLE, _CELL_STYLES = 2, 5, 6, 9, 44, 47, 617
_RECORD_HEAD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")


def with_percent_signs(archive: zipfile.ZipFile) -> bytes | None:
    """A copy in which those cells hold the text 2%, as they would in a CSV file. None if there are none."""
    styles = _percent_styles(archive)

    def in_excel(cell: re.Match[bytes]) -> bytes:
        attributes = cell[1].replace(b' t="n"', b"")
        if int(cell[2]) not in styles or re.search(rb"\bt=", attributes):
            return cell[0]
        return b'<c %b t="str"><v>%b</v>' % (attributes, _shown(cell[3]).encode())

    def in_open_document(cell: re.Match[bytes]) -> bytes:
        shown = _shown(cell[2]).encode()
        return b'office:value-type="string"%b office:string-value="%b"' % (cell[1], shown)

    def in_binary(kind: int, head: bytes, body: bytes) -> bytes:
        if kind not in (_SHORT_NUMBER, _REAL, _FORMULA) or int.from_bytes(body[4:7], "little") not in styles:
            return head + body
        shown = _shown(_short_number(body) if kind == _SHORT_NUMBER else struct.unpack_from("<d", body, 8)[0])
        body = body[:8] + struct.pack("<I", len(shown)) + shown.encode("utf-16-le")
        return bytes([_TEXT, len(body)]) + body

    changed = {}
    for name in archive.namelist():
        if name == "content.xml" and b'"percentage"' in (content := archive.read(name)):
            changed[name] = _OPEN_CELL.sub(in_open_document, content)
        elif styles and name.startswith("xl/worksheets/") and name.endswith(".xml"):
            changed[name] = _EXCEL_CELL.sub(in_excel, archive.read(name))
        elif styles and re.fullmatch(r"xl/worksheets/sheet\d+\.bin", name):
            changed[name] = b"".join(in_binary(*record) for record in _records(archive.read(name)))
    if not changed:
        return None
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, changed.get(name) or archive.read(name))
    return stream.getvalue()


def percent_cells_of_xls(content: bytes, sheets: list[str]) -> dict[str, dict[tuple[int, int], str]]:
    """The texts of those cells by sheet, then row and column, for the format that is no archive."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
    codes = {key: one.format_str or "" for key, one in book.format_map.items()}
    if not (styles := _showing_percent([style.format_key for style in book.xf_list], codes)):
        return {}
    return {
        name: {
            (row, column): _shown(cell.value)
            for row, cells in enumerate(book.sheet_by_name(name).get_rows())
            for column, cell in enumerate(cells)
            if cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in styles
        }
        for name in sheets
    }


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    formats: list[int] = []
    codes: dict[int, str] = {}
    if "xl/styles.xml" in archive.namelist():
        root = ElementTree.fromstring(archive.read("xl/styles.xml"))
        formats = [int(one.get("numFmtId", 0)) for one in root.iterfind("{*}cellXfs/*")]
        codes = {
            int(one.get("numFmtId", 0)): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")
        }
    elif "xl/styles.bin" in archive.namelist():
        for kind, _, body in _records(archive.read("xl/styles.bin")):
            if kind == _FORMAT:
                codes[int.from_bytes(body[:2], "little")] = body[6:].decode("utf-16-le")
            elif kind == _CELL_STYLES:
                formats.clear()  # those so far were named styles, to which no cell refers
            elif kind == _STYLE:
                formats.append(int.from_bytes(body[2:4], "little"))
    return _showing_percent(formats, codes)


def _showing_percent(formats: list[int], codes: Mapping[int, str]) -> set[int]:
    # A % in quotes, or after a backslash or a padding mark, is only a letter.
    keys = {
        key for key, code in {**_BUILT_IN, **codes}.items() if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)
    }
    return {index for index, key in enumerate(formats) if key in keys}


def _records(part: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    end = 0
    while head := _RECORD_HEAD.match(part, end):
        kind, size = (sum((byte & 127) << 7 * n for n, byte in enumerate(one)) for one in head.groups())
        end = head.end() + size
        yield kind, head[0], part[head.end() : end]


def _short_number(cell: bytes) -> float:
    """Thirty bits of an integer or a double. Two flags say which, and whether it counts hundredths."""
    [bits] = struct.unpack_from("<i", cell, 8)
    number = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<4xi", bits & ~3))[0]
    return number / 100 if bits & 1 else number


def _shown(stored: bytes | float) -> str:
    return f"{unmistakable(float(f'{100 * float(stored):.15g}'))}%"
