"""This script scores algorithms on the suite's fixed folds, and prints the recorded figures of other libraries.

python benchmarks/suite.py DATA auc45 'auc45 max_rules=5' 'c45 rule_list=True'
python benchmarks/suite.py DATA --ablations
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
from auc45cli.keywords import OPTIONS, check_options
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions

# Each entry undoes one of the default's modifications to the published algorithm.
ABLATIONS = {
    "the default": "",
    "threshold and column by plain ratio": (
        "growth.threshold_by='ratio' growth.column_by='ratio' growth.threshold_smoothing=0"
    ),
    "column by C4.5's ratio": "growth.column_by='filtered-ratio'",
    "no minimum leaf": "min_leaf=1 growth.min_leaf_share=0",
    "no smoothing of thresholds": "growth.threshold_smoothing=0",
    "no penalty for noise": "growth.noise_penalty=0",
    "one branch per value": "growth.multiway=True",
    "labels against the parent": "pruning.labelling='parent' validation.use_probabilities=False calibrate=False",
    "a third held out, not folds": "validation.method='holdout' pruning.shrinkages=(90,)",
    "no shrinkage": "pruning.shrinkages=(0,)",
    "pruning on labels alone": "pruning.brier_weight=0",
    "no penalty for a leaf": "validation.size_penalty=0 validation.noise_size_penalty=0",
    "one penalty for a leaf, however few the rare rows": (
        "validation.size_penalty=0.0015 validation.noise_size_penalty=0"
    ),
    "no averaging of sizes": "validation.size_averaging=0",
    "no repeats of the folds": "validation.repeats=1",
}


def learner_for(spec, **more_options):
    """Return the learner for an algorithm's name followed by name=value pairs.

    A name is a user's option, a field of the learner, or a field of one stage's settings, as in growth.multiway.
    """
    algorithm, *pairs = spec.split()
    given = {}
    for pair in pairs:
        name, value = pair.split("=")
        given[name] = ast.literal_eval(value)
    options = {name: given.pop(name) for name in list(given) if name in OPTIONS}
    learner = configure(check_options({"algorithm": algorithm, "jobs": 1, **options, **more_options}))
    for name, value in given.items():
        field, _, setting = name.partition(".")
        new_value = replace(getattr(learner, field), **{setting: value}) if setting else value
        learner = replace(learner, **{field: new_value})
    return learner


def fixed_folds(suite, repeats):
    """Yield each set's name, path and folds. A fold is a Boolean array that is True for its test rows.

    For each repeat, folds.json has a string in which each digit is the fold of one row.
    """
    for name, digits_by_repeat in json.loads((suite / "folds.json").read_text()).items():
        folds = []
        for repeat in repeats:
            fold_of_row = np.array(list(digits_by_repeat[repeat - 1]), int)
            folds += [fold_of_row == fold for fold in range(5)]
        yield name, suite / f"{name}.csv", folds


def score_set(name, path, folds, learner, args):
    """Return a learner's mean figures over the folds of one set, and the set's number of rows."""
    training = load_training(path, {"positive": "positive"})
    data = training.data
    if args.shuffle:
        data = replace(data, labels=np.random.default_rng(0).permutation(data.labels))
    rows = []
    for held in folds:
        fitted = auc45(data.take(np.flatnonzero(~held)), learner, estimate=args.estimate)
        predictions = HeldOutPredictions.from_classifier(fitted.classifier, data, np.flatnonzero(held))
        figures = Evaluation(training.schema.classes, data.positive, predictions)
        estimate = Evaluation(training.schema.classes, data.positive, fitted.held_out) if fitted.held_out else None
        is_positive = data.labels[held] == data.positive
        scores = predictions.scores[:, data.positive]
        base_rate = np.mean(data.labels[~held] == data.positive)
        rules = fitted.classifier.rules(fitted.classifier.formatter(training.schema), data.class_counts().astype(float))
        rows.append(
            {key: figures[key] for key in ("auc", "roc_auc", "tpr", "fpr", "accuracy")}
            | {
                "leaves": fitted.classifier.leaves,
                "conditions": sum(len(rule.conditions) for rule in rules),
                "estimate_minus_test": estimate.auc - figures.auc if estimate else np.nan,
                "beats_chance": float(estimate.beats_chance) if estimate else np.nan,
                "score_over_base_rate": scores.mean() / base_rate,
                # This is above 0 if the scores have a lower Brier score than the base rate alone has.
                "brier_skill": np.mean((base_rate - is_positive) ** 2) - np.mean((scores - is_positive) ** 2),
            }
        )
    return pd.DataFrame(rows).mean().rename(name), len(data)


def leaves_by_seed(path, spec):
    """Return the number of leaves that each of five seeds gives on the whole of a set."""
    data = load_training(path, {"positive": "positive"}).data
    return [auc45(data, learner_for(spec, seed=seed)).classifier.leaves for seed in range(5)]


def main():
    """Print a row of means over the sets for each algorithm or ablation."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds suite/")
    parser.add_argument("specs", nargs="*", default=["auc45"])
    parser.add_argument("--ablations", action="store_true", help="undo each of the default's modifications in turn")
    parser.add_argument("--repeat", type=int, choices=(1, 2), help="use just one repeat of the folds")
    parser.add_argument("--shuffle", action="store_true", help="shuffle the labels first")
    parser.add_argument("--estimate", action="store_true", help="also check train's own estimate")
    parser.add_argument("--seeds", action="store_true", help="also train on all of each set, with five seeds")
    parser.add_argument("--sets", action="store_true", help="also print each set's figures")
    args = parser.parse_intermixed_args()
    suite = args.data / "suite"
    if args.ablations:
        specs = {title: f"auc45 {spec}" for title, spec in ABLATIONS.items()}
    else:
        specs = {spec: spec for spec in args.specs}
    sets = list(fixed_folds(suite, [args.repeat] if args.repeat else [1, 2]))

    means = {}
    for title, spec in specs.items():
        results = Parallel(-1)(
            delayed(score_set)(name, path, folds, learner_for(spec), args) for name, path, folds in sets
        )
        table = pd.DataFrame([figures for figures, _ in results])
        is_large = [n_rows >= 1000 for _, n_rows in results]
        if args.sets:
            print(title, table.round(3).to_string(), sep="\n")
        extra = {"sets_with_brier_skill": (table.brier_skill > 0).sum(), "worst_large_fpr": table.fpr[is_large].max()}
        if args.seeds or args.ablations:
            sizes = np.array(Parallel(-1)(delayed(leaves_by_seed)(path, spec) for _, path, _ in sets))
            extra["trees_over_20_leaves"] = (sizes > 20).mean()
            extra["sets_doubled_by_seed"] = (sizes.max(axis=1) >= 2 * sizes.min(axis=1)).sum()
        means[title] = dict(table.drop(columns="brier_skill").mean()) | extra
    print(pd.DataFrame(means).T.round(4).to_string())
    peers = pd.read_csv(suite / "peers.tsv", sep="\t").groupby("peer")[["auc", "roc_auc", "leaves"]].mean()
    print("", peers.sort_values("auc").round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
