"""Draw the README's picture from real output: python docs/make_picture.py"""

import io

from rich.console import Console
from rich.text import Text

import auc45cli
from auc45cli.render.terminal.page import Page
from auc45cli.render.terminal.training import training_report

DATA = "datasets/car.csv"
steps = [("Next", "auc45 predict NEW.csv -m model.json --explain")]
report = training_report(Page(88, colour=True), auc45cli.train(DATA, positive="vgood").record, steps, verbose=False)
console = Console(record=True, width=88, file=io.StringIO())
console.print(Text.from_ansi(report.rstrip()))
svg = console.export_svg(title=f"auc45 train {DATA} --positive vgood -m model.json", unique_id="train")
head, _, rest = svg.partition("@font-face")  # Its web fonts would be fetched from the network.
with open("docs/train.svg", "w", encoding="utf-8") as stream:
    stream.write(head + rest[rest.index(".train-matrix") :].replace("Fira Code,", "DejaVu Sans Mono, Menlo,"))
