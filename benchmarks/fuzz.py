"""Fuzz the ARFF reader or the model loader. Anything but one of our own errors is a finding. Needs atheris.

python benchmarks/fuzz.py arff|model -max_total_time=600 -timeout=5 -rss_limit_mb=2000
"""

import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["auc45cli"]):
    from auc45cli.data.formats.arff import open_arff
    from auc45cli.data.source import ReadRequest
    from auc45cli.data.streams.text import blocks
    from auc45cli.errors import Auc45Error
    from auc45cli.model.saving import parse_model

ARFF = b"""% c\n@relation 'r s'\n@attribute a real[0,1]\n@attribute "b c" {x,'y\\'z\\u00e9'} % c
@attribute d date "yyyy-MM"\n@attribute s string\n@inputs a, d\n@outputs s\n@data\n1,x,2020-01,?,{2}\n{0 1, 3 'q'}\n"""


def arff(content):
    source = open_arff("fuzz", blocks(io.BytesIO(content), "fuzz", None, print))
    for parse in source.chunks(ReadRequest(range(len(source.fields)))):
        parse()


def model(content):
    loaded = parse_model(content, "fuzz")
    rows = np.tile([0, 1, 50, np.nan], (len(loaded.schema.columns), 1))
    loaded.classifier.predict(rows)
    return [rule.to_dict() for rule in loaded.all_rules]


def attempt(content):
    with suppress(Auc45Error):
        globals()[sys.argv[1]](content)


if __name__ == "__main__":
    models = [path.read_bytes() for path in (Path(__file__).parents[1] / "tests" / "model" / "released").glob("*.json")]
    corpus = tempfile.mkdtemp()
    for at, seed in enumerate([ARFF] if sys.argv[1] == "arff" else models):
        Path(corpus, str(at)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], attempt)
    atheris.Fuzz()
