"""Tables as LaTeX, for a document that loads array, booktabs and longtable."""

from collections.abc import Sequence

from overread.reporting.blocks import Table
from overread.reporting.page import cells, figure_columns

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
        "†": r"\dag{}",
        "∞": r"$\infty$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "·": r"$\cdot$",
    }
)
# Characters of small type across a page.
_LINE = 88


def escaped(text: str) -> str:
    """Make text print as itself."""
    return text.translate(_ESCAPES)


def table_source(table: Table) -> str:
    """Give a table that fits the line's width and breaks across pages."""
    names, rows = table.frame.columns, list(cells(table.frame))
    heading = " & ".join(map(escaped, names))
    layout, size = _layout(names, rows, figure_columns(table.frame))
    note = [rf"\noindent {escaped(table.caption)}\par"] if table.caption else []
    lines = [
        r"% Needs \usepackage{array,booktabs,longtable}",
        rf"\begingroup{size}\setlength{{\tabcolsep}}{{3pt}}",
        rf"\begin{{longtable}}{{{layout}}}",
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


def _layout(names: list[str], rows: list[list[str]], figures: list[bool]) -> tuple[str, str]:
    """Let a narrow table size itself; share the line out among a wide one's columns."""
    columns = list(zip(names, *rows, strict=True))
    if sum(max(map(len, column)) + 1 for column in columns) <= _LINE:
        return "".join("r" if figure else "l" for figure in figures), r"\small"
    needs = [
        2 + max(*map(len, f"{name} .".split()), min(36, max(map(len, texts))))
        for name, *texts in columns
    ]
    layout = "".join(
        rf">{{\ragged{'left' if figure else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{0.995 * need / sum(needs):.3f}\linewidth-2\tabcolsep}}"
        for need, figure in zip(needs, figures, strict=True)
    )
    return layout, r"\footnotesize"
