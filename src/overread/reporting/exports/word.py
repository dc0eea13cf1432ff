"""Tables and the methods as Word documents."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Length, Mm, Pt, RGBColor

from overread.reporting.blocks import Table
from overread.reporting.exports.layout import column_shares, set_rows
from overread.reporting.page import figure_columns

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_A4 = (Mm(210), Mm(297))
_MARGIN = Mm(20)
_CHARACTER_POINTS = 4.8


def tables_document(tables: Sequence[Table], created: datetime) -> bytes:
    """Give numbered tables on landscape pages, ruled as journals rule them."""
    document = _document(created, landscape=True)
    for place, table in enumerate(tables, 1):
        _add_table(document, f"Table {place}. {table.title}", table)
    return _saved(document)


def methods_document(
    draft: Sequence[str], cited: Sequence[str], items: Table, created: datetime
) -> bytes:
    """Give the draft of the methods, its references and the reporting items."""
    document = _document(created, landscape=False)
    document.add_heading("Statistical methods (draft)", 2)
    for text in draft:
        document.add_paragraph(_clean(text))
    if cited:
        document.add_heading("References", 2)
    for reference in cited:
        document.add_paragraph(_clean(reference))
    _add_table(document, items.title, items)
    return _saved(document)


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _document(created: datetime, *, landscape: bool) -> Document:
    document = docx.Document()
    properties = document.core_properties
    properties.author, properties.comments = "Overread", ""
    properties.created = properties.modified = created
    page = document.sections[0]
    page.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = _A4[::-1] if landscape else _A4
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    document.styles["Normal"].font.name = "Arial"
    document.styles["Normal"].font.size = Pt(10)
    heading = document.styles["Heading 2"]
    heading.font.color.rgb, heading.paragraph_format.space_after = RGBColor(0, 0, 0), Pt(6)
    return document


def _saved(document: Document) -> bytes:
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _add_table(document: Document, title: str, table: Table) -> None:
    """Write the table's XML in one piece; python-docx takes a millisecond for each cell."""
    document.add_heading(_clean(title), 2)
    note = document.add_paragraph()
    note.add_run(_clean(table.caption)).font.size = Pt(8.5)
    figures = figure_columns(table.frame)
    rows = set_rows(table)
    page = document.sections[0]
    room = Length((page.page_width or 0) - 2 * _MARGIN)
    shares = column_shares(table, round(room.pt / _CHARACTER_POINTS))
    grid = "".join(f'<w:gridCol w:w="{round(room.twips * share)}"/>' for share in shares)
    rules = "".join(f'<w:{side} w:val="single" w:sz="8"/>' for side in ("top", "bottom"))
    look = f'<w:tblW w:w="5000" w:type="pct"/><w:tblBorders>{rules}</w:tblBorders>'
    body = _row(table.frame.columns, figures, heading=True) + "".join(
        _row(r, figures) for r in rows
    )
    head = f"<w:tblPr>{look}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
    note._p.addprevious(parse_xml(f"<w:tbl {nsdecls('w')}>{head}{body}</w:tbl>"))


def _row(texts: Sequence[str], figures: Sequence[bool], *, heading: bool = False) -> str:
    rule = '<w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders></w:tcPr>'
    parts = (
        f'<w:tc>{rule * heading}<w:p><w:pPr><w:spacing w:before="30" w:after="30" w:line="240" '
        f'w:lineRule="auto"/><w:jc w:val="{"right" if figure else "left"}"/></w:pPr>'
        f'<w:r><w:rPr>{"<w:b/>" * heading}<w:sz w:val="18"/></w:rPr>'
        f"<w:t>{escape(_clean(text))}</w:t></w:r></w:p></w:tc>"
        for text, figure in zip(texts, figures, strict=True)
    )
    repeat = "<w:tblHeader/>" * heading
    return f"<w:tr><w:trPr><w:cantSplit/>{repeat}</w:trPr>{''.join(parts)}</w:tr>"
