"""How a table's cells are set on a printed line, in Word and LaTeX alike."""

from overread.reporting.blocks import Table
from overread.reporting.page import cells, figure_columns

_UNBROKEN = "\N{NO-BREAK SPACE}"
_WIDEST = 48


def set_rows(table: Table) -> list[list[str]]:
    """Give the cells, with each interval held together so that a line can break only before it."""

    def held(cell: str) -> str:
        value, bracket, rest = cell.partition(" (")
        return value + bracket + rest.replace(" ", _UNBROKEN)

    figures = figure_columns(table.frame)
    return [
        [held(cell) if figure else cell for cell, figure in zip(row, figures, strict=True)]
        for row in cells(table.frame)
    ]


def column_shares(table: Table, line: int) -> list[float]:
    """Share out a line of `line` characters: first each column's longest word, then its text."""
    columns = list(zip(table.frame.columns, *set_rows(table), strict=True))
    words = [max(len(word) for cell in column for word in cell.split(" ")) for column in columns]
    least = [3 + min(word, _WIDEST) for word in words]
    wishes = [
        max(1, 3 + min(_WIDEST, max(map(len, column[1:]))) - need)
        for column, need in zip(columns, least, strict=True)
    ]
    spare = max(0, min(line - sum(least), sum(wishes)))
    widths = [need + spare * wish / sum(wishes) for need, wish in zip(least, wishes, strict=True)]
    return [width / sum(widths) for width in widths]
