"""The headline describes the model that is saved."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, load, mixed_frame

import auc45cli
from auc45cli import DataError, UsageError
from auc45cli.learn.configure import configure
from auc45cli.learn.estimate import estimate_final
from auc45cli.learn.folds import FoldSplitter, InnerFold, Sample, TrainingPlan
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.rule_list import RuleList
from auc45cli.registry import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def noise(rows=600, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x").assign(y=rng.random(rows) < 0.1)


@pytest.mark.parametrize("algorithm", ["auc45", "c45", "auc45-paper"])
def test_noise_with_its_positives_copied_is_still_noise(algorithm):
    frame = noise()
    frame = pd.concat([frame, *[frame[frame.y]] * 8]).sample(frac=1, random_state=0)
    model = auc45cli.train(frame, positive=True, algorithm=algorithm)
    assert model.estimate.auc < 0.58
    assert auc45cli.evaluate(frame, positive=True, algorithm=algorithm, cv=5).auc < 0.58
    assert f"{len(frame) - 600} copied rows" in model.record.notes[0]


def test_copies_add_nothing_to_the_precision_of_the_intervals():
    frame = mixed_frame(gaps=0).assign(z=np.random.default_rng(0).normal(size=600))
    once, thrice = (auc45cli.train(pd.concat([frame] * n), "y").estimate.intervals["tpr"] for n in (1, 3))
    assert np.ptp(thrice) > 0.75 * np.ptp(once)


def test_natural_repeats_are_no_copies():
    rng = np.random.default_rng(0)
    few = pd.DataFrame(rng.integers(0, 3, (2000, 4)).astype(str)).add_prefix("c")
    assert load(few.assign(y=few.c0 == few.c1)).data.groups is None
    town = rng.integers(0, 300, 3000)  # Three columns that say the same thing.
    redundant = pd.DataFrame({"a": town, "b": town * 7 % 301, "c": -town, "y": rng.random(3000) < 0.3})
    assert load(redundant).data.groups is None
    mostly_zero = noise()
    mostly_zero.iloc[:300, :-1], mostly_zero.iloc[:300, -1] = 0.0, False
    assert load(mostly_zero).data.groups is None


def test_a_copy_joins_its_originals_group():
    frame = noise(100).assign(g=np.arange(100) // 2)
    groups = load(pd.concat([frame, frame.head(1).assign(g=999)]), target="y", group="g").data.groups
    assert groups[100] == groups[0] == groups[1] != groups[2]


def card_log(seed=0, rows=12000):
    """Only the amount matters, though thousands of customers could be memorised."""
    rng = np.random.default_rng(seed)
    seconds, amount = np.sort(rng.integers(0, 60 * 86400, rows)), rng.exponential(50, rows).round(2)
    return pd.DataFrame(
        {
            "when": (pd.Timestamp("2024") + pd.to_timedelta(seconds, "s")).strftime("%F %T"),
            "elapsed": seconds,
            "CUSTOMER_ID": [f"C{one}" for one in rng.integers(0, 900, rows)],
            "DeviceId": rng.integers(0, 2000, rows),
            "tenure": rng.integers(0, 3000, rows),
            "amount": amount,
            "fraud": (rng.random(rows) < np.where(amount > 200, 0.5, 0.01)).astype(int),
        }
    )


def test_identifiers_and_clocks_are_set_aside(cli, write):
    path = write(card_log().to_csv(index=False))
    found = json.loads(cli("train", path, "--json").out)
    assert {name: why.partition(":")[0] for name, why in found["ignored"].items()} == {
        "when": "dates", "elapsed": "a clock", "CUSTOMER_ID": "an identifier", "DeviceId": "an identifier",
    }  # fmt: skip
    assert [one.split(" t")[0] for one in found["suggestions"]] == ["--group CUSTOMER_ID", "--time when"]
    assert "Try      --time when" in cli("train", path).out
    assert set(load(path, keep="elapsed,DeviceId").schema.ignored) == {"when", "CUSTOMER_ID"}


@pytest.mark.parametrize("newest_first", [False, True])
def test_what_falls_with_the_date_or_is_an_age_stays(newest_first):
    frame = card_log(rows=300).assign(days_since=lambda f: 10**7 - f.elapsed, age=lambda f: 30 + f.elapsed / 3e7)
    ignored = load(frame[::-1] if newest_first else frame, target="fraud").schema.ignored
    assert ("elapsed" in ignored, {"days_since", "age", "tenure"} & set(ignored)) == (True, set())


def test_a_long_leading_number_with_no_header_is_a_key(write):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(10**6, 10**7, 600), 100)
    path = write("".join(f"{key},{rng.integers(9)},{at % 2}\n" for at, key in enumerate(keys)))
    assert list(load(path, target=3).schema.ignored) == ["column1"]


def test_a_short_list_of_ids_stays():
    assert not load(
        noise().assign(region_id=np.arange(600) % 12, paid=np.arange(600) * 7 % 200), target="y"
    ).schema.ignored


@pytest.mark.parametrize("seed", range(3))
def test_a_kept_identifier_must_earn_its_split(seed):
    model = auc45cli.train(card_log(seed), keep="CUSTOMER_ID")
    assert "CUSTOMER_ID" not in model.importance()
    assert model.estimate.fpr == pytest.approx(model.evaluate(card_log(seed + 10)).fpr, abs=0.02)


def test_in_a_file_in_date_order_a_kept_identifier_must_hold_on_later_rows():
    rng, log = np.random.default_rng(0), card_log()
    terminal = rng.integers(0, 60, len(log))
    is_compromised = terminal // 10 == np.arange(len(log)) * 6 // len(log)  # Ten at a time, for ten days each.
    is_compromised &= terminal % 10 < 2
    log = log.assign(TERMINAL_ID=[f"T{one}" for one in terminal], fraud=log.fraud | is_compromised)
    shuffled = log.sample(frac=1, random_state=0).drop(columns="elapsed")
    stumps = (auc45cli.train(rows, keep="TERMINAL_ID", target="fraud", max_depth=1) for rows in (shuffled, log))
    assert [list(stump.importance()) for stump in stumps] == [["TERMINAL_ID"], ["amount"]]


def flagging_above(threshold):
    outcomes = Outcomes(np.array([1, 0]), np.array([[0.5, 0.5], [0.9, 0.1]]), np.zeros((2, 2), int))
    return RuleList(conditions=((Condition(0, False, low=threshold),), ()), outcomes=outcomes)


@pytest.mark.parametrize(("threshold", "fp", "is_recut"), [(69.5, 200, True), (89.5, 10, True), (79.5, 100, False)])
def test_the_headline_follows_the_final_models_fpr(threshold, fp, is_recut):
    """The trial flags x above 79.5. Ten negatives have each x below 90, and one each above; all positives are above."""
    x = np.concatenate([np.repeat(np.arange(90), 10), np.arange(90, 100), np.repeat(np.arange(90, 100), 5)])
    data = load(pd.DataFrame({"x": x, "y": np.arange(len(x)) >= 910})).data
    rows, trial = np.arange(len(data)), flagging_above(79.5)
    plan = TrainingPlan(Sample(rows), [InnerFold(Sample(rows), rows, validating_folds=(0,), is_reported=True)])
    found = estimate_final(
        flagging_above(threshold), [trial], HeldOutPredictions.from_classifier(trial, data, rows), data, plan, seed=0
    )
    assert (found.predicted[found.labels == 0].sum(), found.is_adjusted) == (fp + 10 * (threshold < 80), is_recut)


@pytest.mark.parametrize(("threshold", "tp"), [(89.5, 50), (94.5, 25)])
def test_fewer_false_positives_cost_only_the_positives_that_the_final_model_loses(threshold, tp):
    x = np.concatenate([np.repeat(np.arange(90), 10), np.repeat(np.arange(90, 100), 5)])
    data = load(pd.DataFrame({"x": x, "y": x >= 90})).data
    rows, trial = np.arange(len(data)), flagging_above(79.5)
    plan = TrainingPlan(Sample(rows), [InnerFold(Sample(rows), rows, validating_folds=(0,), is_reported=True)])
    held_out = HeldOutPredictions.from_classifier(trial, data, rows)
    found = estimate_final(flagging_above(threshold), [trial], held_out, data, plan, seed=0)
    assert np.bincount(found.labels[found.predicted == 1], minlength=2).tolist() == [0, tp]


def test_the_intervals_hold_the_saved_models_figures():
    fresh, covered = mixed_frame(99, rows=20000), []
    for seed in range(30):
        model = auc45cli.train(fresh.sample(400, random_state=seed))
        truth, intervals = model.evaluate(fresh), model.estimate.intervals
        covered.append([intervals[name][0] <= truth[name] <= intervals[name][1] for name in intervals])
    assert np.mean(covered, axis=0).min() >= 0.85


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y.map({"yes": "won", "no": "lost"}),
        lambda y: (y == "yes") * 50 + np.arange(600) % 7,
        lambda y: pd.Series(3.5, y.index).where(y == "yes"),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(leak):
    frame = mixed_frame()
    frame = frame.assign(**{"the state": leak(frame.y)})
    (warning,) = auc45cli.train(frame, "y").record.warnings
    assert warning.startswith("'the state' alone gives the target away")
    assert warning.endswith("--ignore 'the state'")
    assert not any("away" in one for one in auc45cli.train(frame.head(29), "y").record.warnings)


def test_two_leaks_and_a_leak_among_many_classes():
    frame = mixed_frame(classes=3)
    assert "'code' alone" in auc45cli.train(frame.assign(code=frame.y.map(ord)), "y").record.warnings[0]
    assert "Each of 'a', 'b'" in auc45cli.train(frame.assign(a=frame.y, b=frame.y), "y").record.warnings[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_in_time_nothing_learns_from_later_rows(algorithm):
    data = load(card_log(rows=2000).sample(frac=1, random_state=0), time="when").data
    plan = FoldSplitter(data, seed=0).for_training(configure({"algorithm": algorithm}).validation, with_folds=True)
    assert [trial.validating_folds for trial in plan.inner_folds] == [tuple(range(at)) for at in range(6)]
    for trial in plan.inner_folds:
        grow, validation, held = (data.times[rows] for rows in (trial.sample.grow, trial.sample.validation, trial.held))
        assert grow.max() < validation.min(initial=np.inf)
        assert max(grow.max(), validation.max(initial=0)) < held.min()


def drifting(rows=3000):
    """The positives move from low x to high x half way through."""
    rng = np.random.default_rng(0)
    x, day = rng.random(rows), np.arange(rows) // 30
    return pd.DataFrame({"day": day, "x": x, "z": rng.random(rows), "y": np.where(day < 50, x < 0.1, x > 0.9)})


def test_each_period_is_reported(cli, write):
    path = write(drifting().to_csv(index=False))
    found = json.loads(cli("train", path, "--time", "day", "--json").out)["estimate"]
    periods = found["periods"]
    assert [(one["from"], one["to"], one["rows"]) for one in periods] == [
        (f"{at}", f"{at + 9}", 300) for at in range(50, 100, 10)
    ]
    assert [sum(one[name] for one in periods) for name in ("tp", "fp", "rows")] == [found["tp"], found["fp"], 1500]
    assert periods[0]["roc_auc"] < 0.55 < 0.8 < periods[-1]["roc_auc"]
    assert "Positives" in cli("evaluate", path, "--time", "day", "--cv", 2).out
    assert auc45cli.evaluate(path, time="day", holdout=0.5).tpr == 0
    assert auc45cli.compare(path, "c45", time="day", cv=2).train_rows.tolist() == [1500, 2250]


def test_time_with_groups_tests_only_new_groups():
    data = load(drifting().assign(g=np.arange(3000) % 2000), target="y", time="day", group="g").data
    (fold,) = FoldSplitter(data, seed=0).holdout(0.5).folds
    assert fold.held.tolist() == list(range(1500, 2000))


@pytest.mark.parametrize(
    ("day", "error", "message"),
    [
        (None, DataError, "row 1, column 'day': --time needs a time in every row"),
        ("soon", DataError, "needs dates or numbers"),
    ],
)
def test_a_bad_time(day, error, message):
    with pytest.raises(error, match=message):
        auc45cli.train(drifting().assign(day=[day, 1.0 if day is None else day] * 1500), time="day")
    with pytest.raises(UsageError, match="--repeats"):
        auc45cli.compare(drifting(), time="day", repeats=2)


def test_one_time_alone_gives_no_estimate():
    model = auc45cli.train(drifting().assign(day=1), time="day")
    assert (model.estimate, "too few times" in model.record.warnings[-1]) == (None, True)


def test_a_test_file_gives_the_headline_and_chooses_nothing(cli, write, tmp_path):
    train, test = (
        write(mixed_frame().to_csv(index=False)),
        write(mixed_frame(1, rows=200).iloc[:, ::-1].to_csv(index=False), "test.csv"),
    )
    found = json.loads(cli("train", train, "-t", 5, "--test", test, "-m", "with.json", "--json").out)["estimate"]
    cli("train", train, "-m", "without.json")
    assert (tmp_path / "with.json").read_bytes() == (tmp_path / "without.json").read_bytes()
    for arguments in ([test, "-m", "with.json"], [train, "--test", test]):
        assert json.loads(cli("evaluate", *arguments, "--json").out) == found | {"warnings": []}
    assert auc45cli.train(mixed_frame(), test=mixed_frame(1, rows=200)).estimate.tp == found["tp"]
    assert "not both" in cli("evaluate", train, "--test", test, "--cv", 3, status=2).err
    assert "other rows" in cli("train", train, "--test", train, status=2).err
    assert "also an input" in cli("train", DATASETS / "pima.csv", "--test", test, "-m", test, status=2).err
