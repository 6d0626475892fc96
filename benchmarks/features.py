"""This script times each feature at a usual size and at ten times that, through the command line and the API.

python benchmarks/features.py [ROWS] [FEATURE ...]
"""

import sys
import tempfile
import time
import warnings
from contextlib import chdir
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from speed import AUC45, measure

import auc45cli

# Each training has a file and some options. The options serve as the command's flags and as the API's keywords.
TRAININGS = {
    "default": ("rows.csv", {}),
    "time": ("rows.csv", {"time": "day"}),
    "group": ("rows.csv", {"group": "customer_id"}),
    "test": ("rows.csv", {"test": "rows.parquet"}),
    "copies": ("copied.csv", {}),
    "ordinal": ("rows.csv", {"ordinal": "grade"}),
    "kept columns": ("rows.csv", {"keep": "day,customer_id"}),
    "max-fpr": ("rows.csv", {"max_fpr": 0.02}),
    "min-precision": ("rows.csv", {"min_precision": 0.4}),
    "costs": ("rows.csv", {"cost_miss": "amount", "cost_alarm": 5}),
    "rules": ("rows.csv", {"max_rules": 5}),
    "rules under costs": ("rows.csv", {"max_rules": 5, "cost_miss": "amount", "cost_alarm": 5}),
    "rules in a budget": ("rows.csv", {"max_rules": 5, "max_flagged": 0.05}),
    "from-rules": ("rows.csv", {"from_rules": "tree.txt"}),
    "scorecard": ("rows.csv", {"algorithm": "scorecard"}),
    "scorecard in a budget": ("rows.csv", {"algorithm": "scorecard", "max_fpr": 0.02, "increasing": "amount"}),
    "as typed": ("typed.csv", {}),
    "JSON Lines": ("rows.jsonl", {}),
    "zstd": ("rows.csv.zst", {}),
    "Parquet folder": ("folder", {}),
}
VARIANTS = "auc45,c45:no-prune:max-depth=6"


def write_files(n_rows):
    """Write a table of payments in each input format, and the models and rules that some features start from.

    The table has skewed amounts, categories of three sizes, dates, an identifier, missing values and 4% positives.
    """
    rng = np.random.default_rng(n_rows)
    frame = pd.DataFrame(rng.gamma(2, size=(n_rows, 6)).round(3)).add_prefix("x")
    frame = frame.mask(rng.random((n_rows, 6)) < 0.05)
    grade = rng.integers(0, 7, n_rows)
    shop = rng.zipf(1.3, n_rows) % 300
    frame = frame.assign(
        day=(pd.Timestamp("2022") + pd.to_timedelta(np.sort(rng.integers(0, 900, n_rows)), "D")).strftime("%F"),
        customer_id=rng.integers(0, n_rows // 8, n_rows),
        amount=rng.lognormal(4, 1.2, n_rows).round(2),
        grade=np.array(list("ABCDEFG"))[grade],
        shop=[f"s{number}" for number in shop],
        channel=rng.choice(["web", "till", "phone"], n_rows),
    )
    risk = np.log(frame.amount) + grade / 2 + 2 * (shop % 11 == 0) + frame.x0.fillna(3) + 2 * rng.normal(size=n_rows)
    frame["y"] = np.where(risk > risk.quantile(0.96), "bad", "good")
    frame.to_csv("rows.csv", index=False)
    frame.to_parquet("rows.parquet")
    frame.to_parquet("folder", partition_cols=["channel"])
    frame.to_json("rows.jsonl", orient="records", lines=True)
    pd.concat([frame, *[frame[frame.y == "bad"]] * 3]).to_csv("copied.csv", index=False)
    frame.assign(amount=frame.amount.map("${:,.2f}".format)).to_csv("typed.csv", index=False, na_rep="n/a")
    with pa.CompressedOutputStream("rows.csv.zst", "zstd") as stream:
        stream.write(frame.to_csv(index=False).encode())
    for name, algorithm in (("tree", "auc45"), ("scorecard", "scorecard")):
        auc45cli.train(frame.head(5000), algorithm=algorithm, estimate=False).save(f"{name}.json")
    with open("tree.txt", "w") as stream:
        stream.writelines(f"{rule.text}\n" for rule in auc45cli.load("tree.json").rules)


def features():
    """Return each feature's command-line arguments and its API call. The call is None if the API has none."""
    tree = auc45cli.load("tree.json")
    scorecard = auc45cli.load("scorecard.json")
    trainings = {}
    for name, (file, options) in TRAININGS.items():
        flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
        trainings[name] = (["train", file, *flags], partial(auc45cli.train, file, **options))
    predict = ["predict", "rows.csv", "-m"]
    return trainings | {
        "predict": ([*predict, "tree.json", "--explain"], lambda: tree.predict("rows.csv", explain=True)),
        "predict, scorecard": (
            [*predict, "scorecard.json", "--explain"],
            lambda: scorecard.predict("rows.csv", explain=True),
        ),
        "predict to JSON Lines": ([*predict, "tree.json", "-f", "jsonl"], None),
        "predict to Parquet": ([*predict, "tree.json", "-f", "parquet"], None),
        "drift": (["drift", "rows.csv", "-m", "scorecard.json"], lambda: scorecard.drift("rows.csv")),
        "rules on fresh rows": (["rules", "rows.csv", "-m", "scorecard.json"], lambda: scorecard.rules_on("rows.csv")),
        "report": (["evaluate", "rows.csv", "-m", "tree.json", "--report", "page.html"], None),
        "compare": (
            ["compare", "rows.csv", "-a", VARIANTS, "--cv", "3", "--save-folds", "folds.csv"],
            lambda: auc45cli.compare("rows.csv", VARIANTS, cv=3, save_folds="folds.csv"),
        ),
    }


def time_call(call):
    """Return the seconds that a call takes."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(rows=20_000, *chosen):
    """Print the times of the chosen features, or of all, and the factor by which ten times the rows raises them."""
    warnings.simplefilter("ignore")
    times = {}
    for n_rows in (int(rows), 10 * int(rows)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_files(n_rows)
            for name, (arguments, call) in features().items():
                if chosen and name not in chosen:
                    continue
                row = times.setdefault(name, {})
                row[f"command, {n_rows:,}"] = measure([AUC45, *arguments]).seconds
                row[f"API, {n_rows:,}"] = time_call(call) if call else np.nan
    table = pd.DataFrame(times).T
    for interface in ("command", "API"):
        table[f"{interface} grows"] = table[f"{interface}, {10 * int(rows):,}"] / table[f"{interface}, {int(rows):,}"]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
