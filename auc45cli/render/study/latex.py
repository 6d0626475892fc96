r"""This module writes a comparison as LaTeX that needs no package and fits the page of a standard article.

TeX measures each name, and wraps it if it is wider than its column may be. This module only decides how many columns
and rows go into one table, by counting characters. Widths are fractions of `\linewidth`. The limits are those of a
12-point article, which holds less `\footnotesize` text than one of 10 or 11 points.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from auc45cli.experiment.study.summary import Summary
from auc45cli.render.study import tables
from auc45cli.render.study.ranks import DIAGRAM_CAPTION, Label, rank_diagram
from auc45cli.render.study.tables import Cell, Table

_CHARACTERS_PER_LINE = 70  # A line holds about 78, but wrapped text leaves the end of each line empty.
_MAX_TABLE_LINES = 40  # A page holds 45 lines, and the caption needs the rest.
_MAX_FIGURE_CHARACTERS = 60  # The figures in one row may have this many characters, counting two between columns.
_MAX_NARROW_COLUMNS = 8  # Narrower columns could not hold even a short name such as "auc45".
_MAX_WIDE_COLUMNS = 4  # Long names of algorithms get wide columns, and so does a table of only a few algorithms.
_MAX_SHORT_NAME = 16  # A name with more characters than this would be hard to read in a narrow column.
_FIGURES_WIDTH = 0.78  # The algorithms' columns may take this much of a line. The names of the sets get the rest.
_COLUMN_SPACE = 0.016  # This is the space between two columns, which is twice `\tabcolsep`.
_PAIRS_WIDTHS = [0.28, 0.11, 0.15, 0.1, 0.1, 0.18]  # These are the widths of the columns in the table of pairs.
_MAX_WAITING_FLOATS = 16  # LaTeX fails if too many tables wait for a page. The limit is 18 in old releases.

_DIAGRAM_EMS = 38  # The diagram is as wide as a line of text.
_MAX_LABEL_WIDTH = 0.32  # The labels on both sides must leave a third of the diagram for the axis.

# Each macro takes a width and a text, and wraps the text only if it is wider. TeX hyphenates a word only if it
# follows a space and does not touch a box, which is why `\hspace{0pt}` and `\nobreak` surround the text.
_MACROS = [
    r"\def\fitname#1#2{\sbox0{#2}\ifdim\wd0>#1\linewidth"
    r"\parbox[t]{#1\linewidth}{\raggedright\hspace{0pt}#2\nobreak\strut}\else#2\fi}",
    r"\def\fittitle#1#2{\sbox0{#2}\ifdim\wd0>#1\linewidth"
    r"\parbox[b]{#1\linewidth}{\raggedleft\strut\hspace{0pt}#2\nobreak\strut}\else#2\fi}",
]
# A name may wrap after punctuation, between the words of a name such as "MLPClassifier",
# or between a digit and a letter.
_BREAK_POINTS = re.compile(r"(?<=[-:_/=])(?=.)|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[A-Za-z])")
_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # LaTeX would read a bracket or a star after `\\` as an argument of that line break.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
    }
)


def comparison_latex(summary: Summary) -> str:
    """Return the tables of a comparison and its critical-difference diagram, as LaTeX floats."""
    floats = []
    for table in _algorithm_tables(summary):
        parts = [(part, _column_widths(part)) for part in _split_columns(table)]
        floats += _table_floats(parts)
    if summary.pairs:
        floats += _table_floats([(tables.pairs_table(summary), _PAIRS_WIDTHS)])
        floats.append(_diagram_float(summary))
    batches = [floats[start : start + _MAX_WAITING_FLOATS] for start in range(0, len(floats), _MAX_WAITING_FLOATS)]
    return "\n\\clearpage\n\n".join("\n".join(batch) for batch in batches)


def escape(text: str) -> str:
    """Return text with LaTeX's special characters escaped."""
    return text.translate(_ESCAPES)


def _algorithm_tables(summary: Summary) -> list[Table]:
    """Return the tables that have a column for each algorithm.

    A table with two figures in each cell becomes two tables with one, if more of its algorithms then fit side by side.
    """
    n_algorithms = len(summary.algorithms)
    chosen = []
    for combined, separate in (
        (tables.score_table(summary), tables.mean_and_deviation_tables(summary)),
        (tables.size_and_time_table(summary), tables.leaves_and_seconds_tables(summary)),
    ):
        n_fitting_separately = min(n_algorithms, *map(_max_algorithms, separate))
        chosen += separate if n_fitting_separately > _max_algorithms(combined) else [combined]
    return chosen


def _max_algorithms(table: Table) -> int:
    """Return how many of a table's algorithms fit side by side. Long names or long figures allow fewer."""
    max_length = max(_figure_length(cell) for row in table.rows for cell in row[1:])
    n_fitting = _MAX_FIGURE_CHARACTERS // (max_length + 2)
    has_long_name = max(map(len, table.column_titles)) > _MAX_SHORT_NAME
    max_columns = _MAX_WIDE_COLUMNS if has_long_name else _MAX_NARROW_COLUMNS
    return max(1, min(n_fitting, max_columns))


def _figure_length(cell: Cell) -> int:
    """Return how many characters a cell of figures prints. A sign between two figures takes three, with its spaces."""
    if isinstance(cell, tables.Score):
        return len(str(cell.mean)) + 3 + len(str(cell.deviation))
    if isinstance(cell, tables.SizeAndTime):
        return len(str(cell.leaves)) + 3 + len(str(cell.seconds))
    return len(str(cell))


def _split_columns(table: Table) -> Iterator[Table]:
    """Share the algorithms evenly among as few tables as will hold them. Each table repeats the first column."""
    n_algorithms = len(table.column_titles) - 1
    n_parts = ceil(n_algorithms / _max_algorithms(table))
    part_size = ceil(n_algorithms / n_parts)
    for start in range(1, n_algorithms + 1, part_size):
        shown = slice(start, start + part_size)
        column_titles = [table.column_titles[0], *table.column_titles[shown]]
        rows = [[row[0], *row[shown]] for row in table.rows]
        yield replace(table, column_titles=column_titles, rows=rows)


def _column_widths(table: Table) -> list[float]:
    """Return the greatest width of each column, in a table of data sets by algorithms."""
    n_algorithms = len(table.column_titles) - 1
    n_shares = max(n_algorithms, min(_max_algorithms(table), _MAX_WIDE_COLUMNS))
    share = _FIGURES_WIDTH / n_shares
    names_width = 1 - n_algorithms * share - _COLUMN_SPACE
    return [names_width] + [share - _COLUMN_SPACE] * n_algorithms


def _count_lines(text: str, width: float) -> int:
    """Return how many lines to allow for a text that wraps at this width."""
    line_length = width * _CHARACTERS_PER_LINE
    n_lines = 1
    used = 0.0  # The number of characters on the last line so far.
    for word in text.split():
        for piece in _BREAK_POINTS.split(word):
            if used and used + len(piece) > line_length:
                n_lines += 1
                used = 0
            used += len(piece)
            while used > line_length:  # TeX hyphenates a piece that is longer than a line.
                n_lines += 1
                used -= line_length
        used += 1  # A space follows the word.
    return n_lines


def _split_rows(table: Table, widths: list[float]) -> Iterator[Table]:
    """Split a table into parts that each fit the height of a page. Each part repeats the column titles."""
    title_lines = max(map(_count_lines, table.column_titles, widths))
    rows: list[list[Cell]] = []
    n_lines = title_lines
    for row in table.rows:
        row_lines = max(_count_lines(str(row[column]), widths[column]) for column in table.text_columns)
        if rows and n_lines + row_lines > _MAX_TABLE_LINES:
            yield replace(table, rows=rows)
            rows = []
            n_lines = title_lines
        rows.append(row)
        n_lines += row_lines
    yield replace(table, rows=rows)


def _table_floats(column_parts: list[tuple[Table, list[float]]]) -> list[str]:
    """Return the floats of one table. It is given as parts that are narrow enough, each with its column widths."""
    parts = [(part, widths) for table, widths in column_parts for part in _split_rows(table, widths)]
    floats = []
    for number, (part, widths) in enumerate(parts, 1):
        caption = f"{part.title}: {part.caption}."
        if len(parts) > 1:
            caption += f" Part {number} of {len(parts)}."
        floats.append(_table_float(part, widths, caption))
    return floats


def _table_float(table: Table, widths: list[float], caption: str) -> str:
    """Return a `table` environment for a table that fits one page."""
    alignments = ""
    titles = []
    for column, title in enumerate(table.column_titles):
        is_text = column in table.text_columns
        alignments += "l" if is_text else "r"
        titles.append(_fit(r"\fitname" if is_text else r"\fittitle", title, widths[column]))
    body = [
        *_MACROS,
        rf"\setlength{{\tabcolsep}}{{{_COLUMN_SPACE / 2}\linewidth}}",
        rf"\caption{{{escape(caption)}}}",
        rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}",
        r"\hline",
        " & ".join(titles) + r" \\",
        r"\hline",
    ]
    for row in table.rows:
        cells = [
            _fit(r"\fitname", str(cell), widths[column]) if column in table.text_columns else _figure_latex(cell)
            for column, cell in enumerate(row)
        ]
        body.append(" & ".join(cells) + r" \\")
    body += [r"\hline", r"\end{tabular}"]
    return _float("table", body)


def _figure_latex(cell: Cell) -> str:
    """Return a cell of figures, in bold if it holds the best mean."""
    if isinstance(cell, tables.Score):
        latex = rf"{cell.mean} $\pm$ {cell.deviation}"
    elif isinstance(cell, tables.SizeAndTime):
        latex = f"{cell.leaves} / {cell.seconds}"
    else:
        latex = str(cell)
    return rf"\textbf{{{latex}}}" if tables.is_best(cell) else latex


def _fit(macro: str, text: str, width: float) -> str:
    """Return the call of one of `_MACROS` that keeps a text within a width."""
    return rf"{macro}{{{width:.3f}}}{{{_breakable(text)}}}"


def _breakable(text: str) -> str:
    """Return escaped text with an empty space wherever TeX may wrap it."""
    return r"\hspace{0pt}".join(map(escape, _BREAK_POINTS.split(text)))


def _diagram_float(summary: Summary) -> str:
    """Return a `figure` environment that draws the critical-difference diagram, in units of one em."""
    longest_label = max((label.text for label in rank_diagram(summary).labels), key=len)
    # A few more characters are allowed for, so that a label of wide letters does not wrap unexpectedly.
    label_width = min((len(longest_label) + 4) / _CHARACTERS_PER_LINE, _MAX_LABEL_WIDTH)
    diagram = rank_diagram(summary, lines_per_label=_count_lines(longest_label, label_width))
    label_ems = label_width * _DIAGRAM_EMS
    margin = label_ems + 1  # One em separates the labels from the ends of the axis.
    axis_length = _DIAGRAM_EMS - 2 * margin

    def put(x: float, y: float, latex: str) -> str:
        """Place something at a point of the diagram. In a LaTeX picture, y runs upwards."""
        return rf"\put({margin + x * axis_length:.2f},{diagram.height - y:.2f}){{{latex}}}"

    body = [r"\setlength{\unitlength}{1em}", rf"\begin{{picture}}({_DIAGRAM_EMS},{diagram.height:.2f})"]
    for stroke in diagram.strokes:
        thickness = 0.25 if stroke.is_bar else 0.05
        width = max((stroke.right - stroke.left) * axis_length, thickness)
        height = max(stroke.bottom - stroke.top, thickness)
        body.append(put(stroke.left, stroke.bottom, rf"\rule{{{width:.2f}em}}{{{height:.2f}em}}"))
    body += [put(label.across, label.down, _label_latex(label, label_ems)) for label in diagram.labels]
    body += [r"\end{picture}", rf"\caption{{{escape(DIAGRAM_CAPTION)}}}"]
    return _float("figure", body)


def _label_latex(label: Label, max_ems: float) -> str:
    """Return a label that is aligned on the current point. The label of an algorithm wraps at `max_ems`."""
    if label.align == "center":
        return rf"\makebox(0,0){{{escape(label.text)}}}"
    anchor = "l" if label.align == "left" else "r"
    ragged = r"\raggedright" if label.align == "left" else r"\raggedleft"
    return rf"\makebox(0,0)[{anchor}]{{\parbox{{{max_ems:.2f}em}}{{{ragged}\hspace{{0pt}}{_breakable(label.text)}}}}}"


def _float(environment: str, body: list[str]) -> str:
    lines = [rf"\begin{{{environment}}}[htbp]", r"\centering\footnotesize", *body, rf"\end{{{environment}}}"]
    return "\n".join(lines) + "\n"
