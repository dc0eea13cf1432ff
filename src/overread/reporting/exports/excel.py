"""Tables as one Excel workbook."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from overread.reporting.blocks import Table
from overread.reporting.page import cells, figure_columns

_SHEET_NAME = 27
_HEADING_ROW = 3
_MOST_ROWS = 1_048_576 - _HEADING_ROW - 1
_PLAIN = re.compile(r"(-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+))(\.\d+)?(%?)")


def workbook(tables: Sequence[Table], created: datetime) -> bytes:
    """Give a sheet for each table, after a sheet of contents."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": created})
        contents = book.add_worksheet("Contents")
        contents.set_column(0, 0, 34)
        contents.set_column(1, 1, 90)
        for place, table in enumerate(tables):
            name = f"{place + 1} {table.name[:_SHEET_NAME]}"
            contents.write_url(place, 0, f"internal:'{name}'!A1", string=name)
            contents.write_string(place, 1, table.title)
            _fill(book, book.add_worksheet(name), table)
    return buffer.getvalue()


def _fill(book: Any, sheet: Any, table: Table) -> None:
    """Write with `write_string`, under which nothing becomes a formula or a link."""
    rows = list(cells(table.frame[:_MOST_ROWS]))
    cut = " Excel has no room for the remaining rows." * (table.frame.height > _MOST_ROWS)
    sheet.write_string(0, 0, table.title, book.add_format({"bold": True, "font_size": 13}))
    sheet.write_string(1, 0, table.caption + cut, book.add_format({"font_color": "#5b6775"}))
    sheet.freeze_panes(_HEADING_ROW + 1, 0)
    sheet.autofilter(_HEADING_ROW, 0, _HEADING_ROW + len(rows), table.frame.width - 1)
    numbers: dict[str, Any] = {}
    for column, figures in enumerate(figure_columns(table.frame)):
        name = table.frame.columns[column]
        # A heading stands over its figures, and the indent keeps both clear of the filter's button.
        place = {"align": "right", "indent": 2} if figures else {}
        text = book.add_format(place)
        heading = book.add_format({"bold": True, "bottom": 1, **place})
        sheet.write_string(_HEADING_ROW, column, name, heading)
        widest = max(len(name), *(len(row[column]) for row in rows[:200]))
        sheet.set_column(column, column, min(widest + 5, 70))
        for line, row in enumerate(rows, _HEADING_ROW + 1):
            if figures and (plain := _PLAIN.fullmatch(row[column])):
                whole, decimals, sign = plain.groups("")
                pattern = "#,##0" + re.sub(r"\d", "0", decimals) + sign
                if pattern not in numbers:
                    numbers[pattern] = book.add_format({"num_format": pattern, **place})
                value = float(whole.replace(",", "") + decimals) / (100 if sign else 1)
                sheet.write_number(line, column, value, numbers[pattern])
            elif row[column]:
                sheet.write_string(line, column, row[column], text)
