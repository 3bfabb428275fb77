"""Tables as LaTeX, for pdflatex with the packages booktabs and graphicx."""

import re
import unicodedata

from llpbench.report.table import Table

WIDTH, HEIGHT = 175, 48  # characters and rows that stay readable on one page
LONGEST_NOTE = 400

_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
"""
_GREEK = re.findall(r"\w+", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu")
_SPELLED = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{chr(0x3B1 + j): f"$\\{name}$" for j, name in enumerate(_GREEK)},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # these would be read as part of a line break
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': "''",
    "∝": r"$\propto$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "×": r"$\times$",
    "–": "--",
    "—": "---",
    "\N{GREEK SMALL LETTER SIGMA}": r"$\sigma$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "æ": r"\ae{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def escape(text: str) -> str:
    """ASCII that typesets as the text. What pdflatex has no glyph for becomes its code point."""

    def spelled(char: str) -> str:
        letter, *marks = list(unicodedata.normalize("NFD", char))
        if char in _SPELLED or " " <= char <= "~":
            return _SPELLED.get(char, char)
        if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
        return f"(U+{ord(char):04X})"

    plain = "".join(map(spelled, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<=, )-(?=\d)", "$-$", plain)


def latex(title: str, tables: list[Table], standalone: bool) -> str:
    pieces = [
        _table(f"{title}. {table.title}", piece, number, "!ht" if standalone else "tp")
        for table in tables
        for number, piece in enumerate(table.pieces(WIDTH, HEIGHT))
    ]
    if standalone:  # LaTeX can hold only so many tables that wait for a page
        body = "".join(
            piece + ("\\clearpage\n" if j % 10 == 9 else "") for j, piece in enumerate(pieces)
        )
        return _PREAMBLE + body + "\\end{document}\n"
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(pieces)


def _table(caption: str, table: Table, number: int, placement: str) -> str:
    labels, lines = len(table.label_names), [r"\toprule"]
    if table.groups:
        heads, rules, first = [""] * labels, "", labels + 1
        for name, span in table.groups:
            heads.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(name)}}}")
            rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if name else ""
            first += span
        lines += [_row(heads), rules]
    lines.append(_row([*map(escape, [*table.label_names, *(c.name for c in table.columns)])]))
    for block in table.blocks:
        lines.append(r"\midrule")
        for names, cells in block:
            values = [
                rf"\textbf{{{escape(text)}}}" if bold else escape(text) for text, bold in cells
            ]
            lines.append(_row([*map(escape, names), *values]))
    notes = " ".join(note[:LONGEST_NOTE] for note in table.notes)
    return "\n".join(
        [
            rf"\begin{{table}}[{placement}]",
            rf"\centering\small\setlength{{\tabcolsep}}{{{2 if len(table.columns) > 15 else 4}pt}}"
            + (r"\addtocounter{table}{-1}" if number else ""),
            rf"\caption{{{escape(caption)}{' (continued)' if number else ''}.}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * labels}{'r' * len(table.columns)}}}",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape(notes)}}}",
            "\\end{table}\n",
        ]
    )


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
