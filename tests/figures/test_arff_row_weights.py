"""`predict` writes each ARFF row with the weight that it had in the input."""

import gzip
import re
from pathlib import Path

import arff
import pytest

HEADER = "@relation r\n@attribute x numeric\n@attribute y {no,yes}\n@data\n"
N_ROWS = 120
# A row with a weight of None is written without one, which ARFF takes as 1.
WEIGHTS = {
    "every row": [0.25 + row / 7 for row in range(N_ROWS)],
    "some rows": [None, 2, 0, 1e-7, 12345678.5, None] * (N_ROWS // 6),
    "the first row": [3] + [None] * (N_ROWS - 1),
    "the last row": [None] * (N_ROWS - 1) + [3],
    "no row": [None] * N_ROWS,
}
ROW_LAYOUTS = {"dense": "{x},{y}", "sparse": "{{0 {x}, 1 {y}}}"}
WEIGHT_PATTERN = re.compile(r"(?m),\s*\{([^{}]*)\}$")


@pytest.fixture
def model(cli, write):
    cli("train", write("x,y\n" + "0,no\n119,yes\n" * 5), "-a", "id3", "-m", "model.json")
    return "model.json"


def arff_text(weights, layout="dense"):
    lines = []
    for row, weight in enumerate(weights):
        cells = ROW_LAYOUTS[layout].format(x=row, y="yes" if row >= N_ROWS / 2 else "no")
        lines.append(cells if weight is None else f"{cells},{{{weight}}}")
    return HEADER + "\n".join(lines) + "\n"


def assert_rows_keep_weights(written, weights):
    """Check the weights by hand, and the rest of each row with liac-arff, which cannot read weights."""
    header, body = written.split("@data\n")
    matches = [WEIGHT_PATTERN.search(line) for line in body.splitlines()]
    expected = [1 if weight is None else weight for weight in weights]
    assert [float(match[1]) if match else 1 for match in matches] == expected
    rows = arff.loads(f"{header}@data\n{WEIGHT_PATTERN.sub('', body)}")["data"]
    assert [row[0] for row in rows] == list(range(N_ROWS))


@pytest.mark.parametrize("layout", ROW_LAYOUTS)
@pytest.mark.parametrize("weighted", WEIGHTS)
def test_each_row_keeps_its_weight(cli, write, model, block_size, weighted, layout):
    cli("predict", write(arff_text(WEIGHTS[weighted], layout), "new.arff"), "-m", model, "-o", "scored.arff")
    assert_rows_keep_weights(Path("scored.arff").read_text(), WEIGHTS[weighted])


def test_weights_pass_through_pipes_reasons_and_compression(cli, model):
    weights = WEIGHTS["some rows"]
    piped = arff_text(weights).encode()
    assert_rows_keep_weights(cli("predict", "-m", model, "--format", "arff", "--explain", stdin=piped).out, weights)
    cli("predict", "-m", model, "-o", "scored.arff.gz", stdin=piped)
    assert_rows_keep_weights(gzip.decompress(Path("scored.arff.gz").read_bytes()).decode(), weights)
