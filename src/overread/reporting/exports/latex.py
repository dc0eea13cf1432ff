"""Tables as LaTeX, for a document that loads array, booktabs and longtable."""

from collections.abc import Sequence

from overread.reporting.blocks import Table
from overread.reporting.exports.layout import column_shares, set_rows
from overread.reporting.page import figure_columns

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {chr(code): " " for code in (*range(32), 127)}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's end, a bracket or a star would be read as an argument.
        "[": "{[}",
        "*": "{*}",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
        "\N{MULTIPLICATION SIGN}": r"$\times$",
        "\N{NO-BREAK SPACE}": "~",
        "†": r"\dag{}",
        "∞": r"$\infty$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "·": r"$\cdot$",
    }
)
# Characters of small type across a page.
_LINE = 120


def escaped(text: str) -> str:
    """Make text print as itself."""
    # Two hyphens, as in an option's name, would be set as a dash.
    return "-{}-".join(part.translate(_ESCAPES) for part in text.split("--"))


def table_source(table: Table) -> str:
    """Give a table that fits the line's width and breaks across pages."""
    names, rows = table.frame.columns, set_rows(table)
    heading = " & ".join(map(escaped, names))
    note = [rf"\noindent {escaped(table.caption)}\par"] if table.caption else []
    lines = [
        r"% Needs \usepackage{array,booktabs,longtable}",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\LTcapwidth}{\linewidth}",
        r"\renewcommand{\arraystretch}{1.3}\setlength{\LTpre}{18pt}\setlength{\LTpost}{4pt}",
        rf"\begin{{longtable}}{{{_layout(table)}}}",
        rf"\caption{{{escaped(table.title)}}}\label{{tab:{table.name}}}\\",
        rf"\toprule {heading} \\ \midrule \endfirsthead",
        rf"\toprule {heading} \\ \midrule \endhead",
        r"\bottomrule \endfoot",
        *(" & ".join(map(escaped, row)) + r" \\" for row in rows),
        r"\end{longtable}",
        *note,
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


def main_source(tables: Sequence[Table]) -> str:
    """Give a document that sets every table, to try them out."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[a4paper,landscape,margin=2cm]{geometry}",
        r"\usepackage{array,booktabs,longtable}",
        r"\begin{document}",
        *(rf"\input{{tables/{table.name}}}" for table in tables),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _layout(table: Table) -> str:
    """Fix every column's width, so that one pass of LaTeX lines the table up."""
    return "".join(
        rf">{{\ragged{'left' if figure else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{0.995 * share:.3f}\linewidth-2\tabcolsep}}"
        for share, figure in zip(
            column_shares(table, _LINE), figure_columns(table.frame), strict=True
        )
    )
