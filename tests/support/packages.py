"""Makes archives and workbooks for import to read."""

import io
import tarfile
import zipfile
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa
import pyarrow.parquet as pq

SPREADSHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def lines(count, start=0):
    return "".join(f"1706709909 event {n}\n" for n in range(start, start + count)).encode()


def zstd(content):
    return pa.compress(content, codec="zstd", asbytes=True)


class Pipe(io.BytesIO):
    """A ZIP archive that is written here has each member's sizes after its data."""

    def seek(self, *_):
        raise OSError


def zipped(members, method=zipfile.ZIP_DEFLATED, *, buffer=io.BytesIO):
    """`members` is a map or a list of pairs, from a name or a `ZipInfo` to the content."""
    output = buffer()
    with zipfile.ZipFile(output, "w", method) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, content)
    return output.getvalue()


def tarred(members, mode="w", form=tarfile.PAX_FORMAT, **attributes):
    """`members` is a map or a list of pairs, from a name or a `TarInfo` to the content."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=mode, format=form) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = tar_info(name, **attributes) if isinstance(name, str) else name
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return output.getvalue()


def tar_info(name, **attributes):
    info = tarfile.TarInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


def parquet(columns, **options):
    output = io.BytesIO()
    pq.write_table(pa.table(columns), output, **options)
    return output.getvalue()


def workbook(sheets, *, from_1904=False):
    """`sheets` maps each name to its rows. A cell is text, a number, None, or a number with its
    format's code or built-in id. Bytes are the XML of a whole cell."""
    strings: dict[str, int] = {}
    styles: dict[int | str, int] = {0: 0}

    def cell(value, place):
        if isinstance(value, bytes):
            return value.decode()
        if isinstance(value, str):
            return f'<c r="{place}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
        number, code = value if isinstance(value, tuple) else (value, 0)
        return f'<c r="{place}" s="{styles.setdefault(code, len(styles))}"><v>{number}</v></c>'

    def row(values, number):
        cells = [(it, f"{chr(65 + at)}{number}") for at, it in enumerate(values) if it is not None]
        return f'<row r="{number}">{"".join(cell(*it) for it in cells)}</row>' if cells else ""

    parts = {"[Content_Types].xml": "<Types/>"}
    links = [("styles", "styles.xml"), ("sharedStrings", "/xl/sharedStrings.xml")]
    listed = ""
    for name, rows in sheets.items():
        part = f"worksheets/sheet{len(links)}.xml"
        data = "".join(row(values, number) for number, values in enumerate(rows, 1))
        parts[f"xl/{part}"] = f"<worksheet {SPREADSHEET}><sheetData>{data}</sheetData></worksheet>"
        listed += f'<sheet name={quoteattr(name)} sheetId="{len(links)}" r:id="r{len(links)}"/>'
        links.append(("worksheet", part))
    parts["xl/workbook.xml"] = (
        f'<workbook {SPREADSHEET} xmlns:r="{RELATIONS}">'
        f'<workbookPr date1904="{int(from_1904)}"/><sheets>{listed}</sheets></workbook>'
    )
    relations = "".join(
        f'<Relationship Id="r{number}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(links)
    )
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{relations}</Relationships>"
    table = "".join(f"<si><t>{escape(text)}</t></si>" for text in strings)
    parts["xl/sharedStrings.xml"] = f"<sst {SPREADSHEET}>{table}</sst>"
    ids = {code: 164 + at if isinstance(code, str) else code for code, at in styles.items()}
    custom = "".join(
        f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>'
        for code, number in ids.items()
        if isinstance(code, str)
    )
    used = "".join(f'<xf numFmtId="{number}"/>' for number in ids.values())
    parts["xl/styles.xml"] = (
        f"<styleSheet {SPREADSHEET}><numFmts>{custom}</numFmts>"
        f'<cellStyleXfs><xf numFmtId="22"/></cellStyleXfs><cellXfs>{used}</cellXfs></styleSheet>'
    )
    return zipped(parts)
