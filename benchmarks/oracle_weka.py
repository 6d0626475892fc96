"""Check `c45` against Weka's J48, and `id3` against its Id3: the same tree, and the same probabilities.

python benchmarks/oracle_weka.py DATA [WEKA_JAR]
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from auc45cli.data.training import load_training
from auc45cli.errors import DataError
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45

JAR = "/usr/share/java/weka.jar"
# What to check: our settings, and Weka's class and options.
CHECKS = {
    "c45": ({}, ["J48"]),
    "c45 --no-prune": ({"no_prune": True}, ["J48", "-U"]),
    "c45 --confidence 0.1 --min-leaf 5": ({"confidence": 0.1, "min_leaf": 5}, ["J48", "-C", "0.1", "-M", "5"]),
    "id3": ({}, ["Id3"]),
}


def write_arff(data, path):
    """With names that need no quoting, and the categories and classes in our order."""
    kinds = ["{" + ",".join(f"v{v}" for v in range(n)) + "}" if n else "numeric" for n in data.n_categories]
    classes = ",".join(f"c{label}" for label in range(max(data.n_classes, data.declared_classes)))
    cells = [
        ["?" if x != x else f"v{int(x)}" if n else repr(x) for x in values.tolist()]
        for values, n in zip(data.values, data.n_categories, strict=True)
    ]
    lines = [
        "@relation r",
        *(f"@attribute a{at} {kind}" for at, kind in enumerate(kinds)),
        f"@attribute y {{{classes}}}",
    ]
    rows = map(",".join, zip(*cells, (f"c{label}" for label in data.labels), strict=True))
    path.write_text("\n".join([*lines, "@data", *rows, ""]))


def our_lines(classifier):
    """(depth, column, branch, threshold, the leaf's label) for each line that Weka would print."""
    tree, lines, stack = classifier.tree, [], [(0, -1)]
    while stack:
        node, depth = stack.pop()
        if node:
            parent = tree.parent[node]
            label = int(classifier.outcomes.label[node]) if tree.is_leaf[node] and tree.weights[node].any() else None
            branch = node - tree.first_child[parent]
            lines.append(
                (depth, tree.splits.column[parent], branch, np.nan_to_num(tree.splits.threshold[parent]), label)
            )
        stack += [(child, depth + 1) for child in reversed(tree.children(node))]
    return lines


def weka_lines(text):
    pattern = r"(?m)^((?:\| +)*)a(\d+) (<=|>|=) v?([^\s:]+)(?:: (?:c(\d+)|null)( \(0\.0\))?)?"
    return [
        (
            bars.count("|"),
            int(column),
            int(value) if sign == "=" else int(sign == ">"),
            0 if sign == "=" else float(value),
            int(label) if label and not empty else None,
        )
        for bars, column, sign, value, label, empty in re.findall(pattern, text)
    ]


def check(path, title, jar):
    try:
        data = load_training(path, {}).data
    except DataError:
        return None
    if title == "id3" and (not data.n_categories.all() or np.isnan(data.values).any()):
        return None
    verdict = difference(data, title, jar)
    magnified = replace(data, values=data.values * np.where(data.n_categories, 1, 2**20)[:, None])
    if verdict != "same" and difference(magnified, title, jar) == "same":
        return "Weka's least gap of 1e-5 between values; the same once the values are scaled up"
    return verdict


def difference(data, title, jar):
    options, (learner, *flags) = CHECKS[title]
    with tempfile.TemporaryDirectory() as folder:
        write_arff(data, arff := Path(folder, "data.arff"))
        command = ["java", "-cp", jar, f"weka.classifiers.trees.{learner}", *flags, "-t", str(arff)]
        tree, answers = (
            subprocess.run([*command, *more], capture_output=True, text=True, check=True).stdout
            for more in (["-no-cv"], ["-T", str(arff), "-p", "0", "-distribution"])
        )
    classifier = auc45(data, configure({"algorithm": title.split()[0], "jobs": 1, **options})).classifier
    ours, theirs = our_lines(classifier), weka_lines(tree)
    for at, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one[:3] + one[4:] != other[:3] + other[4:] or abs(one[3] - other[3]) > 1e-6:
            return f"line {at + 1} of {len(theirs)}: ours {tuple(map(str, one))}, Weka's {other}"
    if len(ours) != len(theirs):
        return f"{len(ours)} lines against Weka's {len(theirs)}"
    rows = [line.split()[-1].replace("*", "").split(",") for line in answers.splitlines() if re.match(r" *\d+ ", line)]
    gap = np.abs(np.array(rows, float)[:, : data.n_classes] - classifier.predict(data.values).scores).max()
    return "same" if gap < 0.00051 else f"probabilities differ by {gap:.3f}"  # Weka prints three decimals.


def main(folder, jar=JAR):
    paths = sorted(Path(folder, "suite").glob("*.csv")) + sorted(Path(folder, "files/weka").glob("*.arff"))
    for title in CHECKS:
        more = sorted(Path(folder, "thesis").glob("*.csv")) if title == "id3" else []
        verdicts = Parallel(-1)(delayed(check)(path, title, jar) for path in paths + more)
        ran = {path.name: verdict for path, verdict in zip(paths + more, verdicts, strict=True) if verdict}
        print(f"{title}: the same on {list(ran.values()).count('same')} of {len(ran)} files")
        print(*(f"  {name}: {verdict}\n" for name, verdict in ran.items() if verdict != "same"), sep="", end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
