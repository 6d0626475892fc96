"""This script fuzzes the ARFF reader or the model loader. Any exception but an Auc45Error is a bug. It needs atheris.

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

# The fuzzer starts from this file, which uses most of ARFF's syntax.
SEED_ARFF = b"""% c\n@relation 'r s'\n@attribute a real[0,1]\n@attribute "b c" {x,'y\\'z\\u00e9'} % c
@attribute d date "yyyy-MM"\n@attribute s string\n@inputs a, d\n@outputs s\n@data\n1,x,2020-01,?,{2}\n{0 1, 3 'q'}\n"""


def read_arff(content):
    """Parse the header and all the rows of an ARFF file."""
    source = open_arff("fuzz", blocks(io.BytesIO(content), "fuzz", None, print))
    for parse in source.chunks(ReadRequest(range(len(source.fields)))):
        parse()


def use_model(content):
    """Load a model file, predict a few rows with it, and list its rules."""
    loaded = parse_model(content, "fuzz")
    rows = np.tile([0, 1, 50, np.nan], (len(loaded.schema.columns), 1))
    loaded.classifier.predict(rows)
    return [rule.to_dict() for rule in loaded.all_rules]


def main(target, *fuzzer_flags):
    """Write the starting corpus for a target, and fuzz it."""
    run_target = {"arff": read_arff, "model": use_model}[target]
    if target == "arff":
        seeds = [SEED_ARFF]
    else:
        released_models = Path(__file__).parents[1] / "tests" / "model" / "released"
        seeds = [path.read_bytes() for path in released_models.glob("*.json")]
    corpus = tempfile.mkdtemp()
    for index, seed in enumerate(seeds):
        Path(corpus, str(index)).write_bytes(seed)

    def test_one_input(content):
        with suppress(Auc45Error):
            run_target(content)

    atheris.Setup([sys.argv[0], corpus, *fuzzer_flags], test_one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
