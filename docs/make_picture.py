"""This script draws the README's picture from a real training report. Run it as `python docs/make_picture.py`."""

import io

from rich.console import Console
from rich.text import Text

import auc45cli
from auc45cli.render.page import Page
from auc45cli.render.terminal.training import training_report

DATA = "datasets/car.csv"
WIDTH = 88  # The width of the pictured terminal, in characters.

record = auc45cli.train(DATA, positive="vgood").record
next_steps = [("Next", "auc45 predict NEW.csv -m model.json --explain")]
report = training_report(Page(WIDTH, colour=True), record, next_steps, verbose=False)

console = Console(record=True, width=WIDTH, file=io.StringIO())
console.print(Text.from_ansi(report.rstrip()))
svg = console.export_svg(title=f"auc45 train {DATA} --positive vgood -m model.json", unique_id="train")

# Rich declares web fonts, which a browser would fetch from the network. Common local fonts take their place.
before_fonts = svg[: svg.index("@font-face")]
after_fonts = svg[svg.index(".train-matrix") :]
with open("docs/train.svg", "w", encoding="utf-8") as stream:
    stream.write(before_fonts + after_fonts.replace("Fira Code,", "DejaVu Sans Mono, Menlo,"))
