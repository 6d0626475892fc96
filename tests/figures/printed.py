"""This module reads figures back from reports, with code that is independent of the product's."""

import html
import io
import re
import sys
from math import floor, log10
from pathlib import Path

import pandas as pd

from auc45cli.cli.main import run

_STYLE = re.compile(r"\x1b\[[\d;]*m")
_BOLD_TEXT = re.compile(r"\x1b\[1(?:;\d+)?m(.*?)\x1b\[0m")


def rounded(value, decimals=3):
    """Return a rate as reports print it: with these decimals, or with more if two significant digits need them."""
    if pd.isna(value):
        return "-"
    if 0 < abs(value) < 1:
        decimals = max(decimals, 1 - floor(log10(abs(float(f"{value:.2g}")))))
    return f"{value:.{decimals}f}"


def lines_of(report):
    """Return the lines of a report without their styles, and with single spaces between their words."""
    return [" ".join(line.split()) for line in _STYLE.sub("", report).splitlines()]


def table_in(report, titles):
    """Return the cells in each line of the table that has these titles, which are given as one string."""
    lines = _STYLE.sub("", report).splitlines()
    rows = []
    for line in lines[lines_of(report).index(titles) + 2 :]:  # A rule is drawn below the titles.
        if "  " not in line:
            break
        rows.append(re.split(r"  +", line.strip()))
    return rows


def bold_in(report, start):
    """Return the bold texts of the first line that starts with these words."""
    position = next(index for index, line in enumerate(lines_of(report)) if line.startswith(start))
    return [text.strip() for text in _BOLD_TEXT.findall(report.splitlines()[position]) if text.strip()]


def use_terminal(monkeypatch, width=100):
    """Make the commands print as they do to a colour terminal of this width."""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


def in_ascii(monkeypatch, *arguments):
    """Return what a command prints in a locale that has only ASCII."""
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert run([str(argument) for argument in arguments]) == 0
        return sys.stdout.buffer.getvalue().decode()


def html_text(markup):
    """Return the words of some HTML, with single spaces between them."""
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def html_tables(path):
    """Return each table of an HTML report as rows of cells, with its titles first."""
    return [
        [
            [html_text(cell) for cell in re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row, re.DOTALL)]
            for row in re.findall(r"<tr.*?</tr>", table, re.DOTALL)
        ]
        for table in re.findall(r"<table.*?</table>", Path(path).read_text("utf-8"), re.DOTALL)
    ]


def diagram_of(model):
    """Return the text of each box in a model's DOT diagram, and the parent of each box but the first."""
    dot = model.export("dot")
    boxes = dict(re.findall(r'n(\d+) \[label="(.*?)", fillcolor', dot))
    numbers = list(boxes)
    parents = {child: numbers.index(parent) for parent, child in re.findall(r"n(\d+) -> n(\d+)", dot)}
    texts = [" ".join(text.replace(r"\l", " ").split()) for text in boxes.values()]
    return texts, [parents[number] for number in numbers[1:]]


def svg_columns(model):
    """Return the column in which a model's SVG diagram draws each box, counting from the left."""
    lefts = [float(left) for left in re.findall(r'<rect x="([\d.]+)"', model.export("svg"))]
    return [sorted(set(lefts)).index(left) for left in lefts]
