"""A workbook stores a cell that shows 2% as 0.02, and calamine does not report formats."""

import io
import re
import zipfile

from defusedxml import ElementTree

from mdml_assets.data.reading.numbers import unmistakable

_BUILT_IN = {"9", "10"}  # Excel's formats 0% and 0.00%
_NUMBER = rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)"
_EXCEL_CELL = re.compile(
    rb'<c ([^<>]*?\bs="(\d+)"[^<>]*(?<!/))>(?:<f\b[^<>]*/>|<f\b[^<>]*>[^<]*</f>)?<v>' + _NUMBER + rb"</v>"
)
_OPEN_CELL = re.compile(rb'office:value-type="percentage"([^<>]*?) office:value="' + _NUMBER + rb'"')


def with_percent_signs(archive: zipfile.ZipFile) -> bytes | None:
    """A copy in which those cells hold the text 2%, as they would in a CSV file. None if there are none."""
    styles = _percent_styles(archive.read("xl/styles.xml")) if "xl/styles.xml" in archive.namelist() else ()

    def in_excel(cell: re.Match[bytes]) -> bytes:
        attributes = cell[1].replace(b' t="n"', b"")
        if int(cell[2]) not in styles or re.search(rb"\bt=", attributes):
            return cell[0]
        return b'<c %b t="str"><v>%b</v>' % (attributes, _shown(cell[3]))

    def in_open_document(cell: re.Match[bytes]) -> bytes:
        return b'office:value-type="string"%b office:string-value="%b"' % (cell[1], _shown(cell[2]))

    changed = {}
    for name in archive.namelist():
        if name == "content.xml" and b'"percentage"' in (content := archive.read(name)):
            changed[name] = _OPEN_CELL.sub(in_open_document, content)
        elif styles and name.startswith("xl/worksheets/") and name.endswith(".xml"):
            changed[name] = _EXCEL_CELL.sub(in_excel, archive.read(name))
    if not changed:
        return None
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, changed.get(name) or archive.read(name))
    return stream.getvalue()


def _percent_styles(styles: bytes) -> set[int]:
    root = ElementTree.fromstring(styles)
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in root.iterfind("{*}numFmts/*")}
    # A % in quotes, or after a backslash or a padding mark, is only a letter.
    own = {key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)}
    formats = [one.get("numFmtId") for one in root.iterfind("{*}cellXfs/*")]
    return {index for index, key in enumerate(formats) if key in _BUILT_IN | own}


def _shown(stored: bytes) -> bytes:
    return f"{unmistakable(float(f'{100 * float(stored):.15g}'))}%".encode()
