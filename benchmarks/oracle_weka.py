"""This script checks that `c45` gives the same tree and probabilities as Weka's J48, and `id3` as Weka's Id3.

python benchmarks/oracle_weka.py DATA [WEKA_JAR]
"""

import math
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from auc45cli.data.training import load_training
from auc45cli.errors import DataError
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45

JAR = "/usr/share/java/weka.jar"
THRESHOLD_TOLERANCE = 1e-6  # Weka prints thresholds to six decimals.
PROBABILITY_TOLERANCE = 0.00051  # Weka prints probabilities to three decimals.
# Each check has our options, and then Weka's class and flags. Its title starts with the name of our algorithm.
CHECKS = {
    "c45": ({}, ["J48"]),
    "c45 --no-prune": ({"no_prune": True}, ["J48", "-U"]),
    "c45 --confidence 0.1 --min-leaf 5": ({"confidence": 0.1, "min_leaf": 5}, ["J48", "-C", "0.1", "-M", "5"]),
    "c45 with weights": ({}, ["J48"]),
    "id3": ({}, ["Id3"]),
}
ROW_WEIGHTS = (0.5, 1.0, 2.0, 5.0)  # In the check with weights, each row is given one of these at random.


class Line(NamedTuple):
    """A Line is one branch of a tree, as Weka prints it."""

    depth: int
    column: int
    branch: int
    threshold: float  # This is 0 for a nominal column.
    label: int | None  # This is None unless the branch leads to a leaf that has rows.


def format_cell(value, is_nominal):
    """Return a value as it is written in the ARFF file."""
    if math.isnan(value):
        return "?"
    return f"v{int(value)}" if is_nominal else repr(value)


def write_arff(data, path):
    """Write the rows for Weka, with names that need no quoting, and with the categories and classes in our order."""
    lines = ["@relation r"]
    columns = []
    for index, (values, n_categories) in enumerate(zip(data.values, data.n_categories, strict=True)):
        categories = ",".join(f"v{code}" for code in range(n_categories))
        kind = f"{{{categories}}}" if n_categories else "numeric"
        lines.append(f"@attribute a{index} {kind}")
        columns.append([format_cell(value, n_categories > 0) for value in values.tolist()])
    classes = ",".join(f"c{label}" for label in range(max(data.n_classes, data.declared_classes)))
    lines.append(f"@attribute y {{{classes}}}")
    columns.append([f"c{label}" for label in data.labels])
    if data.weights is not None:
        columns.append([f"{{{weight}}}" for weight in data.weights.tolist()])
    rows = map(",".join, zip(*columns, strict=True))
    path.write_text("\n".join([*lines, "@data", *rows, ""]))


def our_lines(classifier):
    """Return the lines that Weka would print for our tree."""
    tree = classifier.tree
    lines = []
    stack = [(0, -1)]
    while stack:
        node, depth = stack.pop()
        if node:  # The root has no line.
            parent = tree.parent[node]
            has_rows = round(tree.weights[node].sum(), 2) > 0  # Weka prints a leaf's weight to two decimals.
            label = int(classifier.outcomes.label[node]) if tree.is_leaf[node] and has_rows else None
            branch = int(node - tree.first_child[parent])
            threshold = float(np.nan_to_num(tree.splits.threshold[parent]))
            lines.append(Line(depth, int(tree.splits.column[parent]), branch, threshold, label))
        stack += [(child, depth + 1) for child in reversed(tree.children(node))]
    return lines


def weka_lines(text):
    """Parse the tree in Weka's output, whose lines look like `|   a3 <= 2.5: c1 (12.0)` or `a0 = v2`."""
    pattern = r"(?m)^((?:\| +)*)a(\d+) (<=|>|=) v?([^\s:]+)(?:: (?:c(\d+)|null)( \(0\.0[)/])?)?"
    lines = []
    for indent, column, operator, value, label, is_empty in re.findall(pattern, text):
        if operator == "=":
            branch = int(value)
            threshold = 0
        else:
            branch = int(operator == ">")
            threshold = float(value)
        leaf_label = int(label) if label and not is_empty else None
        lines.append(Line(indent.count("|"), int(column), branch, threshold, leaf_label))
    return lines


def check_file(path, title, jar):
    """Return "same", or a description of how we differ from Weka, or None if the check cannot run on this file."""
    try:
        data = load_training(path, {}).data
    except DataError:
        return None
    if title == "id3" and (not data.n_categories.all() or np.isnan(data.values).any()):
        return None  # Weka's Id3 takes neither numeric columns nor missing values.
    if title == "c45 with weights":
        data = replace(data, weights=np.random.default_rng(0).choice(ROW_WEIGHTS, len(data)))
    result = compare_with_weka(data, title, jar)
    if result != "same":
        # A power of two scales the numeric columns without rounding them.
        scaled = replace(data, values=data.values * np.where(data.n_categories, 1, 2**20)[:, None])
        if compare_with_weka(scaled, title, jar) == "same":
            return "the same once the values are scaled up; Weka does not split between values closer than 1e-5"
    return result


def compare_with_weka(data, title, jar):
    """Train both programs, and return "same" or a description of the first difference."""
    options, (weka_class, *flags) = CHECKS[title]
    with tempfile.TemporaryDirectory() as folder:
        arff = Path(folder, "data.arff")
        write_arff(data, arff)
        command = ["java", "-cp", jar, f"weka.classifiers.trees.{weka_class}", *flags, "-t", str(arff)]
        tree_text = run([*command, "-no-cv"])
        predictions_text = run([*command, "-T", str(arff), "-p", "0", "-distribution"])
    classifier = auc45(data, configure({"algorithm": title.split()[0], "jobs": 1, **options})).classifier

    ours = our_lines(classifier)
    theirs = weka_lines(tree_text)
    for number, (our_line, their_line) in enumerate(zip(ours, theirs, strict=False), 1):
        thresholds_differ = abs(our_line.threshold - their_line.threshold) > THRESHOLD_TOLERANCE
        if thresholds_differ or our_line._replace(threshold=0) != their_line._replace(threshold=0):
            return f"line {number} of {len(theirs)}: ours {our_line}, Weka's {their_line}"
    if len(ours) != len(theirs):
        return f"{len(ours)} lines against Weka's {len(theirs)}"

    # A row's line starts with its number and ends with its probabilities, of which the largest is starred.
    row_lines = [line for line in predictions_text.splitlines() if re.match(r" *\d+ ", line)]
    probabilities = np.array([line.split()[-1].replace("*", "").split(",") for line in row_lines], float)
    difference = np.abs(probabilities[:, : data.n_classes] - classifier.predict(data.values).scores).max()
    return "same" if difference < PROBABILITY_TOLERANCE else f"probabilities differ by {difference:.3f}"


def run(command):
    """Run a command, and return its output."""
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main(folder, jar=JAR):
    """Run every check on the suite and on Weka's sample files, and list the files that differ."""
    for title in CHECKS:
        paths = sorted(Path(folder, "suite").glob("*.csv")) + sorted(Path(folder, "files/weka").glob("*.arff"))
        if title == "id3":  # Few of those files are wholly nominal, so the thesis's sets are added.
            paths += sorted(Path(folder, "thesis").glob("*.csv"))
        results = Parallel(-1)(delayed(check_file)(path, title, jar) for path in paths)
        result_by_file = {path.name: result for path, result in zip(paths, results, strict=True) if result}
        print(f"{title}: the same on {list(result_by_file.values()).count('same')} of {len(result_by_file)} files")
        for name, result in result_by_file.items():
            if result != "same":
                print(f"  {name}: {result}")


if __name__ == "__main__":
    main(*sys.argv[1:])
