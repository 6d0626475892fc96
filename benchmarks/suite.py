"""Score algorithms on the suite's fixed folds, beside the peers.

python benchmarks/suite.py DATA auc45 'auc45 max_rules=5' 'c45 rule_list=True'
python benchmarks/suite.py DATA --mends
"""

import argparse
import ast
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from auc45cli.data.training import load_training
from auc45cli.experiment.resampling import evaluate_predictions
from auc45cli.keywords import OPTIONS, check_options
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.fit import auc45
from auc45cli.learn.settings import configure

# The default with one mend undone.
MENDS = {
    "the default": "",
    "threshold and column by plain ratio": "cut_by='ratio' column_by='ratio' smoothing=0",
    "column by C4.5's ratio": "column_by='filtered-ratio'",
    "no minimum leaf": "min_leaf=1 min_leaf_share=0",
    "no smoothing of thresholds": "smoothing=0",
    "no charge for chance": "chance_penalty=0",
    "one branch per value": "multiway=True",
    "labels against the parent": "labelling='parent' judge_scores=False calibrate=False",
    "a third held out, not folds": "validation='holdout' shrinkages=(90,)",
    "no shrinkage": "shrinkages=(0,)",
    "pruning on labels alone": "brier_weight=0",
    "no cost for a leaf": "leaf_cost=0 noise_cost=0",
    "one cost for a leaf, however few the rare rows": "leaf_cost=0.0015 noise_cost=0",
    "no vote on the size": "size_vote=0",
    "one deal of the folds": "fold_repeats=1",
}


def settings_of(spec):
    """An algorithm's name, then name=value for any user setting or field of Settings."""
    algorithm, *pairs = spec.split()
    given = {name: ast.literal_eval(value) for name, value in (pair.split("=") for pair in pairs)}
    own = {name: given.pop(name) for name in list(given) if name in OPTIONS}
    return replace(configure(check_options({"algorithm": algorithm, "jobs": 1, **own})), **given)


def fixed_folds(suite, repeats):
    """(name, path, for each fold the flags of its test rows)"""
    for name, strings in json.loads((suite / "folds.json").read_text()).items():
        digits = [np.array(list(strings[repeat - 1]), int) for repeat in repeats]
        yield name, suite / f"{name}.csv", [fold == at for fold in digits for at in range(5)]


def score_set(name, path, folds, settings, args):
    training = load_training(path, {"positive": "positive"})
    data, rows = training.data, []
    if args.shuffle:
        data = replace(data, labels=np.random.default_rng(0).permutation(data.labels))
    for held in folds:
        fitted = auc45(data.take(np.flatnonzero(~held)), settings, estimate=args.estimate)
        answers = HeldOut.of(fitted.classifier, data, np.flatnonzero(held))
        figures = evaluate_predictions(answers, training.schema)
        estimate = evaluate_predictions(fitted.held_out, training.schema) if fitted.held_out else None
        truth, score = data.labels[held] == data.positive, answers.scores[:, data.positive]
        base_rate = np.mean(data.labels[~held] == data.positive)
        rules = fitted.classifier.rules(fitted.classifier.formatter(training.schema), data.class_counts())
        rows.append(
            {key: figures[key] for key in ("auc", "roc_auc", "tpr", "fpr", "accuracy")}
            | {
                "leaves": fitted.classifier.leaves,
                "conditions": sum(len(rule.conditions) for rule in rules),
                "estimate_minus_test": estimate.auc - figures.auc if estimate else np.nan,
                "beats_chance": float(estimate.beats_chance) if estimate else np.nan,
                "score_over_base_rate": score.mean() / base_rate,
                "brier_skill": np.mean((base_rate - truth) ** 2) - np.mean((score - truth) ** 2),
            }
        )
    return pd.DataFrame(rows).mean().rename(name), len(data)


def sizes_by_seed(path, settings):
    data = load_training(path, {"positive": "positive"}).data
    return [auc45(data, replace(settings, seed=seed)).classifier.leaves for seed in range(5)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds suite/")
    parser.add_argument("specs", nargs="*", default=["auc45"])
    parser.add_argument("--mends", action="store_true", help="undo each of the default's mends in turn")
    parser.add_argument("--repeat", type=int, choices=(1, 2), help="use just one repeat of the folds")
    parser.add_argument("--shuffle", action="store_true", help="shuffle the labels first")
    parser.add_argument("--estimate", action="store_true", help="also check train's own estimate")
    parser.add_argument("--seeds", action="store_true", help="also train on all of each set, with five seeds")
    parser.add_argument("--sets", action="store_true", help="also print each set's figures")
    args = parser.parse_intermixed_args()
    suite = args.data / "suite"
    specs = {title: f"auc45 {spec}" for title, spec in MENDS.items()} if args.mends else {s: s for s in args.specs}
    sets = list(fixed_folds(suite, [args.repeat] if args.repeat else [1, 2]))

    means = {}
    for title, spec in specs.items():
        found = Parallel(-1)(delayed(score_set)(*one, settings_of(spec), args) for one in sets)
        table, large = pd.DataFrame([row for row, _ in found]), [rows >= 1000 for _, rows in found]
        if args.sets:
            print(title, table.round(3).to_string(), sep="\n")
        extra = {"sets_with_brier_skill": (table.brier_skill > 0).sum(), "worst_large_fpr": table.fpr[large].max()}
        if args.seeds or args.mends:
            sizes = np.array(Parallel(-1)(delayed(sizes_by_seed)(path, settings_of(spec)) for _, path, _ in sets))
            extra["trees_over_20_leaves"] = (sizes > 20).mean()
            extra["sets_doubled_by_seed"] = (sizes.max(axis=1) >= 2 * sizes.min(axis=1)).sum()
        means[title] = dict(table.drop(columns="brier_skill").mean()) | extra
    print(pd.DataFrame(means).T.round(4).to_string())
    peers = pd.read_csv(suite / "peers.tsv", sep="\t").groupby("peer")[["auc", "roc_auc", "leaves"]].mean()
    print("", peers.sort_values("auc").round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
