"""This module makes seeded test data, and applies printed rules with code that is independent of the product's."""

from pathlib import Path

import numpy as np
import pandas as pd

from auc45cli.data.dataset import Dataset
from auc45cli.data.training import load_training

ROOT = Path(__file__).parents[1]
DATASETS = ROOT / "datasets"
_THRESHOLD_KEYS = ("value", "low", "high")  # The keys under which a condition's JSON holds its thresholds.
# These names and values need quoting or escaping in at least one output format.
AWKWARD_TEXTS = [
    "weight [kg]",
    "rate [/min]",
    "a:b:c",
    "Cote d'Ivoire",
    "<script>",
    "50%_a",
    'say "hi"',
    "x, y",
    "=1+1",
    "é\\n",
]

# This is Quinlan's weather data, the textbook example of ID3.
WEATHER = """outlook,temperature,humidity,windy,play
sunny,hot,high,false,no
sunny,hot,high,true,no
overcast,hot,high,false,yes
rainy,mild,high,false,yes
rainy,cool,normal,false,yes
rainy,cool,normal,true,no
overcast,cool,normal,true,yes
sunny,mild,high,false,no
sunny,cool,normal,false,yes
rainy,mild,normal,false,yes
sunny,mild,normal,true,yes
overcast,mild,high,true,yes
overcast,hot,normal,false,yes
rainy,mild,high,true,no
"""

# This table is small enough to work through on paper. It has 10 rows of yes and 30 of no.
# ID3 splits on `kind`, and then on `size` where the kind is B.
WORKED_EXAMPLE = "kind,size,y\n" + "".join(
    f"{cells},yes\n" * n_yes + f"{cells},no\n" * n_no
    for cells, n_yes, n_no in [("A,big", 6, 2), ("B,small", 2, 1), ("B,big", 2, 27)]
)


def load(data, **options):
    """Read training data as `train` would, with the options as keywords."""
    return load_training(data, options)


def mixed_frame(seed=0, rows=600, missing_share=0.1, classes=2, colours=("red", "green", "blue", "grey")):
    """Return a DataFrame with tied numbers, categories and missing values, and a target `y` that depends on all three.

    `missing_share` is the share of the cells that are missing. The last class is the rarest, with 15% of the rows.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows).round(2),
            "n": rng.integers(0, 9, rows).astype(float),
            "colour": rng.choice(colours, rows),
            "size": rng.choice(["S", "M", "L"], rows),
        }
    )
    noise = rng.normal(size=rows) / 2
    risk = 1.5 * frame.x + 2 * frame.colour.isin(colours[:2]) + 1.5 * frame.n.between(3, 5) + noise
    frame = frame.mask(rng.random(frame.shape) < missing_share)
    risk += 1.5 * frame["size"].isna()
    class_boundaries = np.quantile(risk, sorted([0.85, 0.5, 0.2][: classes - 1]))
    class_names = np.array(["no", "yes"] if classes == 2 else ["a", "b", "c", "d"])
    return frame.assign(y=class_names[np.searchsorted(class_boundaries, risk)])


def random_dataset(seed, rows=80, classes=2, missing_share=0.15, weighted=False, distinct=12):
    """Return an encoded dataset of three numeric and two nominal columns. The first one decides half of the labels.

    `missing_share` is the share of the values that are missing, and each numeric column has up to `distinct` values.
    """
    rng = np.random.default_rng(seed)
    n_categories = np.array([0, 0, 0, 3, 5])  # A numeric column has 0.
    values = np.array([rng.integers(0, count or distinct, rows) for count in n_categories], float)
    follows_first_column = rng.random(rows) < 0.5
    random_labels = rng.integers(0, classes, rows)
    labels = np.where(follows_first_column, values[0] * classes // distinct, random_labels).astype(int)
    values[rng.random(values.shape) < missing_share] = np.nan
    weights = rng.uniform(0.2, 3, rows) if weighted else None
    positive = 1 if classes == 2 else None
    return Dataset(values, n_categories, labels, classes, positive, weights)


def holds(condition, value):
    """Return whether a value passes a condition, as `auc45 rules --format json` prints it."""
    order = condition.get("order")
    # An unseen value of an ordinal column counts as missing.
    if pd.isna(value) or (order and value not in order):
        return condition["missing"]
    if order:
        value = order.index(value)
        condition = condition | {key: order.index(condition[key]) for key in _THRESHOLD_KEYS if key in condition}
    return {
        "<=": lambda: value <= condition["value"],
        ">=": lambda: value >= condition["value"],
        ">": lambda: value > condition["value"],
        "between": lambda: condition["low"] < value <= condition["high"],
        "in": lambda: value in condition["values"],
        "not in": lambda: value not in condition["values"],
        "is missing": lambda: False,
        "is not missing": lambda: True,
    }[condition["operator"]]()


def matching_rules(rules, row):
    """Return the rules, as `auc45 rules --format json` prints them, whose conditions all hold for a row."""
    return [
        rule for rule in rules if all(holds(condition, row[condition["column"]]) for condition in rule["conditions"])
    ]


def edge_case_rows(model, frame):
    """Return the frame's rows, followed by edge cases: missing values, unseen categories and values on a threshold.

    The target column is dropped, and a `key` column numbers the rows.
    """
    rng = np.random.default_rng(1)
    frame = frame.drop(columns=model.schema.target.name)
    parts = [frame, frame.mask(rng.random(frame.shape) < 0.3)]
    for column in model.schema.columns:
        if column.values:
            parts.append(frame.head(40).assign(**{column.name: "never seen"}))
    thresholds = set()
    for rule in model.rules:
        for condition in rule.to_dict()["conditions"]:
            thresholds.update((condition["column"], condition[key]) for key in _THRESHOLD_KEYS if key in condition)
    parts += [frame.head(10).assign(**{name: threshold}) for name, threshold in sorted(thresholds)]
    return pd.concat(parts, ignore_index=True).assign(key=lambda rows: range(len(rows)))
