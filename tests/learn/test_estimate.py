"""These tests check that the estimate which `train` reports describes the saved model, and that nothing leaks."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, load, mixed_frame

import auc45cli
from auc45cli import DataError, UsageError
from auc45cli.learn import fit
from auc45cli.learn.configure import configure
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.plan import plan_training
from auc45cli.registry import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def noise(rows=600, columns=6, seed=0):
    """Return a table whose class is unrelated to its columns."""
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


def test_copied_rows_do_not_narrow_the_intervals():
    frame = mixed_frame(missing_share=0).assign(z=np.random.default_rng(0).normal(size=600))
    once = auc45cli.train(frame, "y").estimate.intervals["tpr"]
    thrice = auc45cli.train(pd.concat([frame] * 3), "y").estimate.intervals["tpr"]
    assert np.ptp(thrice) > 0.75 * np.ptp(once)


def test_rows_that_are_equal_by_chance_are_not_grouped_as_copies():
    rng = np.random.default_rng(0)
    few_values = pd.DataFrame(rng.integers(0, 3, (2000, 4)).astype(str)).add_prefix("c")
    assert load(few_values.assign(y=few_values.c0 == few_values.c1)).data.groups is None
    town = rng.integers(0, 300, 3000)  # All three columns are functions of the town.
    redundant = pd.DataFrame({"a": town, "b": town * 7 % 301, "c": -town, "y": rng.random(3000) < 0.3})
    assert load(redundant).data.groups is None
    mostly_zero = noise()
    mostly_zero.iloc[:300, :-1] = 0.0
    mostly_zero.iloc[:300, -1] = False
    assert load(mostly_zero).data.groups is None


def test_a_copy_joins_its_originals_group():
    frame = noise(100).assign(g=np.arange(100) // 2)
    groups = load(pd.concat([frame, frame.head(1).assign(g=999)]), target="y", group="g").data.groups
    assert groups[100] == groups[0] == groups[1] != groups[2]


def payment_log(seed=0, rows=12000):
    """Return payments in date order. Only the amount matters, though the many identifiers could be memorised."""
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(0, 60 * 86400, rows))
    amount = rng.exponential(50, rows).round(2)
    return pd.DataFrame(
        {
            "when": (pd.Timestamp("2024") + pd.to_timedelta(seconds, "s")).strftime("%F %T"),
            "elapsed": seconds,
            "CUSTOMER_ID": [f"C{number}" for number in rng.integers(0, 900, rows)],
            "DeviceId": rng.integers(0, 2000, rows),
            "tenure": rng.integers(0, 3000, rows),
            "amount": amount,
            "fraud": (rng.random(rows) < np.where(amount > 200, 0.5, 0.01)).astype(int),
        }
    )


def test_identifiers_and_clocks_are_ignored(cli, write):
    path = write(payment_log().to_csv(index=False))
    result = json.loads(cli("train", path, "--json").out)
    assert {name: reason.partition(":")[0] for name, reason in result["ignored"].items()} == {
        "when": "dates", "elapsed": "a clock", "CUSTOMER_ID": "an identifier", "DeviceId": "an identifier",
    }  # fmt: skip
    assert [suggestion.split(" t")[0] for suggestion in result["suggestions"]] == ["--group CUSTOMER_ID", "--time when"]
    assert "Try      --time when" in cli("train", path).out
    assert set(load(path, keep="elapsed,DeviceId").schema.ignored) == {"when", "CUSTOMER_ID"}


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_column_that_falls_with_the_date_or_is_an_age_is_kept(newest_first):
    frame = payment_log(rows=300)
    frame = frame.assign(days_since=10**7 - frame.elapsed, age=30 + frame.elapsed / 3e7)
    ignored = load(frame[::-1] if newest_first else frame, target="fraud").schema.ignored
    assert "elapsed" in ignored
    assert {"days_since", "age", "tenure"}.isdisjoint(ignored)


def test_a_numeric_date_is_ignored_unless_its_name_marks_a_running_total():
    frame = noise().assign(last_photo_date=20240101 + np.arange(600) % 28, paid_to_date=20240101 + np.arange(600) % 28)
    assert list(load(frame, target="y").schema.ignored) == ["last_photo_date"]


def test_a_long_leading_number_with_no_header_is_a_key(write):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(10**6, 10**7, 600), 100)
    path = write("".join(f"{key},{rng.integers(9)},{row % 2}\n" for row, key in enumerate(keys)))
    assert list(load(path, target=3).schema.ignored) == ["column1"]


def test_an_id_with_few_values_and_a_name_that_merely_ends_in_id_are_kept():
    frame = noise().assign(region_id=np.arange(600) % 12, paid=np.arange(600) * 7 % 200)
    assert not load(frame, target="y").schema.ignored


@pytest.mark.parametrize("seed", range(3))
def test_a_kept_identifier_that_predicts_nothing_is_not_used(seed):
    model = auc45cli.train(payment_log(seed), keep="CUSTOMER_ID")
    assert "CUSTOMER_ID" not in model.importance()
    assert model.estimate.fpr == pytest.approx(model.evaluate(payment_log(seed + 10)).fpr, abs=0.02)


def test_in_a_file_in_date_order_a_kept_identifier_must_hold_on_later_rows():
    rng = np.random.default_rng(0)
    log = payment_log()
    terminal = rng.integers(0, 60, len(log))
    # In each period of ten days, two terminals of a different group of ten are compromised.
    period = np.arange(len(log)) * 6 // len(log)
    is_compromised = (terminal // 10 == period) & (terminal % 10 < 2)
    log = log.assign(TERMINAL_ID=[f"T{number}" for number in terminal], fraud=log.fraud | is_compromised)
    shuffled = log.sample(frac=1, random_state=0).drop(columns="elapsed")
    stumps = (auc45cli.train(rows, keep="TERMINAL_ID", target="fraud", max_depth=1) for rows in (shuffled, log))
    assert [list(stump.importance()) for stump in stumps] == [["TERMINAL_ID"], ["amount"]]


def test_the_intervals_cover_the_saved_models_figures():
    fresh = mixed_frame(99, rows=20000)
    covered = []
    for seed in range(30):
        model = auc45cli.train(fresh.sample(400, random_state=seed))
        truth = model.evaluate(fresh)
        covered.append([low <= truth[name] <= high for name, (low, high) in model.estimate.intervals.items()])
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
    assert not any("away" in message for message in auc45cli.train(frame.head(29), "y").record.warnings)


def test_two_leaks_and_a_leak_among_many_classes():
    frame = mixed_frame(classes=3)
    assert "'code' alone" in auc45cli.train(frame.assign(code=frame.y.map(ord)), "y").record.warnings[0]
    assert "Each of 'a', 'b'" in auc45cli.train(frame.assign(a=frame.y, b=frame.y), "y").record.warnings[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_with_a_time_column_nothing_learns_from_later_rows(algorithm):
    data = load(payment_log(rows=2000).sample(frac=1, random_state=0), time="when").data
    plan = plan_training(data, configure({"algorithm": algorithm}).validation, seed=0, with_folds=True)
    assert [fold.validating_folds for fold in plan.inner_folds] == [tuple(range(index)) for index in range(6)]
    for fold in plan.inner_folds:
        grow = data.times[fold.sample.train]
        validation = data.times[fold.sample.validation]
        held = data.times[fold.test]
        assert grow.max() < validation.min(initial=np.inf)
        assert max(grow.max(), validation.max(initial=0)) < held.min()


def drifting(rows=3000):
    """Return a table in which the positives move from low x to high x half way through."""
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    day = np.arange(rows) // 30
    return pd.DataFrame({"day": day, "x": x, "z": rng.random(rows), "y": np.where(day < 50, x < 0.1, x > 0.9)})


def test_each_period_is_reported(cli, write):
    path = write(drifting().to_csv(index=False))
    result = json.loads(cli("train", path, "--time", "day", "--json").out)["estimate"]
    periods = result["periods"]
    assert [(period["from"], period["to"], period["rows"]) for period in periods] == [
        (f"{day}", f"{day + 9}", 300) for day in range(50, 100, 10)
    ]
    assert [sum(period[name] for period in periods) for name in ("tp", "fp", "rows")] == [
        result["tp"],
        result["fp"],
        1500,
    ]
    assert periods[0]["roc_auc"] < 0.55 < 0.8 < periods[-1]["roc_auc"]
    assert "Positives" in cli("evaluate", path, "--time", "day", "--cv", 2).out
    assert auc45cli.evaluate(path, time="day", holdout=0.5).tpr == 0
    assert auc45cli.compare(path, "c45", time="day", cv=2).train_rows.tolist() == [1500, 2250]


def test_time_with_groups_tests_only_new_groups():
    data = load(drifting().assign(g=np.arange(3000) % 2000), target="y", time="day", group="g").data
    (fold,) = FoldSplitter(data, seed=0).holdout(0.5).folds
    assert fold.test.tolist() == list(range(1500, 2000))


@pytest.mark.parametrize(
    ("day", "error", "message"),
    [
        (None, DataError, "row 1, column 'day': --time needs a time in every row"),
        ("soon", DataError, "needs dates or numbers"),
    ],
)
def test_a_bad_time_column_and_repeats_over_time_are_refused(day, error, message):
    with pytest.raises(error, match=message):
        auc45cli.train(drifting().assign(day=[day, 1.0 if day is None else day] * 1500), time="day")
    with pytest.raises(UsageError, match="--repeats"):
        auc45cli.compare(drifting(), time="day", repeats=2)


def test_one_time_alone_gives_no_estimate():
    model = auc45cli.train(drifting().assign(day=1), time="day")
    assert model.estimate is None
    assert "too few times" in model.record.warnings[-1]


def test_a_test_file_gives_the_estimate_and_does_not_change_the_model(cli, write, tmp_path):
    train = write(mixed_frame().to_csv(index=False))
    test = write(mixed_frame(1, rows=200).iloc[:, ::-1].to_csv(index=False), "test.csv")
    result = json.loads(cli("train", train, "-t", 5, "--test", test, "-m", "with.json", "--json").out)["estimate"]
    cli("train", train, "-m", "without.json")
    assert (tmp_path / "with.json").read_bytes() == (tmp_path / "without.json").read_bytes()
    for arguments in ([test, "-m", "with.json"], [train, "--test", test]):
        assert json.loads(cli("evaluate", *arguments, "--json").out) == result | {"warnings": []}
    assert auc45cli.train(mixed_frame(), test=mixed_frame(1, rows=200)).estimate.tp == result["tp"]
    assert "not both" in cli("evaluate", train, "--test", test, "--cv", 3, status=2).err
    assert "other rows" in cli("train", train, "--test", train, status=2).err
    assert "also an input" in cli("train", DATASETS / "pima.csv", "--test", test, "-m", test, status=2).err


def one_informative_column(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=rng.random(rows) < np.where(table.a > 0.5, 0.3, 0.04))


@pytest.mark.parametrize("options", [{}, {"max_fpr": 0.05}, {"algorithm": "gini"}, {"max_rules": 3}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_reported_counts_are_the_inner_folds_own_predictions(options, seed, monkeypatch):
    built = []
    build_models = fit.build_models
    monkeypatch.setattr(fit, "build_models", lambda *arguments: built.append(build_models(*arguments)) or built[-1])
    table = one_informative_column(400, seed)
    estimate = auc45cli.train(table, **options).estimate
    held_out = built[0].held_out
    matrix = np.zeros((2, 2), int)
    for classifier, rows in zip(built[0].of_reported_folds, np.array_split(held_out.rows, 5), strict=True):
        predicted = classifier.predict(table[["a", "b", "c"]].to_numpy().T.copy(), rows).label
        np.add.at(matrix, (table.y.to_numpy(int)[rows], predicted), 1)
    assert [[estimate.tn, estimate.fp], [estimate.fn, estimate.tp]] == matrix.tolist()


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-paper", "gini", "scorecard"])
@pytest.mark.parametrize(
    ("options", "fallback", "has_estimate"),
    [
        ({"time": "one_day"}, "ignores the times", False),
        ({"time": "positives_first"}, "ignores the times", True),
        ({"group": "one_group"}, "ignores the groups", False),
    ],
    ids=str,
)
def test_the_size_is_chosen_even_if_the_folds_cannot_be_made_as_asked(algorithm, options, fallback, has_estimate):
    table = one_informative_column()
    columns = {
        "one_day": 1,
        "positives_first": np.where(table.y, table.index % 100, table.index),
        "one_group": np.where(table.y, -1, table.index),
    }
    (column,) = options.values()
    model = auc45cli.train(table.assign(**{column: columns[column]}), "y", algorithm=algorithm, **options)
    unpruned = auc45cli.train(table, "y", algorithm="gini", no_prune=True, estimate=False)
    assert model.leaves < unpruned.leaves / 5
    assert (model.estimate is not None) == has_estimate
    if algorithm == "scorecard":
        assert model.record.sizing.summary == "by keeping the significant bins"
    elif algorithm != "auc45-paper" or column != "positives_first":  # Its holdout of the latest rows can still be made.
        assert fallback in model.record.sizing.summary


def test_two_times_choose_the_size_as_no_times_do_and_test_on_the_later(cli, write):
    table = one_informative_column().assign(year=[2023, 2024] * 750)[["year", "a", "b", "c", "y"]]
    path = write(table.to_csv(index=False))
    result = json.loads(cli("train", path, "--time", "year", "--json").out)
    assert result["leaves"] == auc45cli.train(path, ignore="year").leaves
    earlier_model = auc45cli.train(table[table.year == 2023], ignore="year")
    assert result["estimate"]["confusion"] == earlier_model.evaluate(table[table.year == 2024]).confusion
    explanation = "by 5-fold cross-validation that ignores the times, because the times give too few periods"
    assert result["size_chosen"] == explanation
    assert explanation in cli("train", path, "--time", "year").out


def test_groups_that_go_on_over_time_are_held_out_together_with_the_later_rows():
    table = one_informative_column().assign(day=np.arange(1500), customer=np.arange(1500) % 100)
    data = load(table, target="y", time="day", group="customer").data
    folds = FoldSplitter(data, seed=0).cross_validation(5).folds
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000, 1500))
    for fold in folds:
        assert data.times[fold.train].max() < data.times[fold.test].min()
        assert set(data.groups[fold.train]).isdisjoint(data.groups[fold.test])
    model = auc45cli.train(table, "y", time="day", group="customer")
    assert model.leaves <= 10
    assert [(period["from"], period["rows"]) for period in model.estimate.periods] == [("1000", 500)]
