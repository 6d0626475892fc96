"""Seeded tables, and an application of printed rules that shares no code with the product."""

from pathlib import Path

import numpy as np
import pandas as pd

from auc45cli.data.dataset import Dataset
from auc45cli.data.training import load_training

ROOT = Path(__file__).parents[1]
DATASETS = ROOT / "datasets"
AWKWARD = [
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

# Small enough to work by hand: 10 rows are yes and 30 are no. ID3 tests kind, then size below B.
WORKED = "kind,size,y\n" + "".join(
    f"{cells},yes\n" * yes + f"{cells},no\n" * no
    for cells, yes, no in [("A,big", 6, 2), ("B,small", 2, 1), ("B,big", 2, 27)]
)


def load(data, **options):
    return load_training(data, options)


def mixed_frame(seed=0, rows=600, gaps=0.1, classes=2, colours=("red", "green", "blue", "grey")):
    """Numbers with ties, categories and gaps, and a rare class that depends on all three."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows).round(2),
            "n": rng.integers(0, 9, rows).astype(float),
            "colour": rng.choice(colours, rows),
            "size": rng.choice(["S", "M", "L"], rows),
        }
    )
    risk = 1.5 * frame.x + 2 * frame.colour.isin(colours[:2]) + 1.5 * frame.n.between(3, 5) + rng.normal(size=rows) / 2
    frame = frame.mask(rng.random(frame.shape) < gaps)
    risk += 1.5 * frame["size"].isna()
    steps = np.searchsorted(np.quantile(risk, [0.85, 0.5, 0.2][: classes - 1][::-1]), risk)
    return frame.assign(y=np.array(["no", "yes"] if classes == 2 else ["a", "b", "c", "d"])[steps])


def random_dataset(seed, rows=80, classes=2, gaps=0.15, weighted=False, distinct=12):
    rng = np.random.default_rng(seed)
    levels = np.array([0, 0, 0, 3, 5])
    values = np.array([rng.integers(0, n or distinct, rows) for n in levels], float)
    labels = np.where(rng.random(rows) < 0.5, values[0] * classes // distinct, rng.integers(0, classes, rows)).astype(
        int
    )
    values[rng.random(values.shape) < gaps] = np.nan
    weights = rng.uniform(0.2, 3, rows) if weighted else None
    return Dataset(values, levels, labels, classes, 1 if classes == 2 else None, weights)


def holds(condition, value):
    """One condition of `rules --format json`."""
    if pd.isna(value) or value not in condition.get("order", [value]):
        return condition["missing"]
    if order := condition.get("order"):
        ranks = {key: order.index(condition[key]) for key in ("value", "low", "high") if key in condition}
        value, condition = order.index(value), condition | ranks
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


def matching(rules, row):
    return [rule for rule in rules if all(holds(one, row[one["column"]]) for one in rule["conditions"])]


def hard_rows(model, frame):
    """The frame, then rows with gaps, unseen categories, and values equal to each threshold."""
    rng = np.random.default_rng(1)
    frame = frame.drop(columns=model.schema.target.name)
    parts = [frame, frame.mask(rng.random(frame.shape) < 0.3)]
    for column in model.schema.columns:
        if column.values:
            parts.append(frame.head(40).assign(**{column.name: "never seen"}))
    bounds = {
        (one["column"], one[key])
        for rule in model.rules
        for one in rule.to_dict()["conditions"]
        for key in ("value", "low", "high")
        if key in one
    }
    parts += [frame.head(10).assign(**{name: bound}) for name, bound in sorted(bounds)]
    return pd.concat(parts, ignore_index=True).assign(key=lambda rows: range(len(rows)))
