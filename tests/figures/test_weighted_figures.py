"""With weights, every rate describes the population. The oracle is the table in which each row is repeated."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import auc45cli

FORMS = {"tree": {}, "rule list": {"max_rules": 3}, "scorecard": {"algorithm": "scorecard", "max_rules": 4}}
RATES = (
    "tpr", "fpr", "auc", "roc_auc", "pr_auc", "precision", "f1", "accuracy", "error_rate", "g_mean", "mcc", "flagged",
    "cost", "cost_of_nothing", "cost_of_everything",
)  # fmt: skip


def weighted_table(seed, rows=500):
    """Return a table whose whole weights are larger for the negatives, and for the rows with a high `x`."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows)).round(2)
    colour = rng.choice(["red", "green", "blue"], rows)
    is_positive = rng.random(rows) < 1 / (1 + np.exp(1 - 1.5 * x - 2 * (colour == "red") + z))
    weight = rng.integers(1, 4, rows) * np.where(is_positive, 1, 5) * np.where(x > 0, 2, 1)
    table = pd.DataFrame({"x": x, "z": z, "colour": colour, "w": weight, "y": np.where(is_positive, "bad", "good")})
    return table.assign(z=table.z.mask(rng.random(rows) < 0.1))


def repeated(table):
    return table.loc[table.index.repeat(table.w)].drop(columns="w").reset_index(drop=True)


@cache
def trained(form):
    return auc45cli.train(weighted_table(0), weight="w", **FORMS[form])


def rule_rates(rules):
    return [{key: rule.to_dict().get(key) for key in ("precision", "lift", "tpr", "fpr")} for rule in rules]


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_model_has_the_rates_of_the_population_and_the_counts_of_the_rows(form):
    model = trained(form)
    table = weighted_table(1)
    weighted = model.evaluate(table, weight="w", cost_miss=7)
    population = model.evaluate(repeated(table), cost_miss=7)
    unweighted = model.evaluate(table.drop(columns="w"))
    assert [weighted[name] for name in RATES] == pytest.approx([population[name] for name in RATES])
    assert weighted["operating_points"] == [pytest.approx(point) for point in population["operating_points"]]
    assert weighted.weighted_confusion == population.confusion
    for name in ("rows", "confusion", "tp", "fn", "fp", "tn"):
        assert weighted[name] == unweighted[name]
    assert population.weighted_confusion is None
    assert "weighted" in weighted["notes"][0]
    assert population["notes"] == []


def test_weighted_figures_of_three_classes_equal_scikit_learns():
    table = weighted_table(2)
    table = table.assign(y=table.y.mask(table.x < -0.8, "low"), w=table.w * 0.37 * (table.index % 9 > 0))
    model = auc45cli.train(table, weight="w")
    figures = model.evaluate(table, weight="w")
    predictions = model.predict(table)
    arguments = {"y_true": table.y, "y_pred": predictions.prediction, "sample_weight": table.w}
    assert figures.tpr == pytest.approx(metrics.balanced_accuracy_score(**arguments))
    assert figures.f1 == pytest.approx(metrics.f1_score(**arguments, average="macro"))
    assert figures.mcc == pytest.approx(metrics.matthews_corrcoef(**arguments))
    low_auc = metrics.roc_auc_score(table.y == "low", predictions.score_low, sample_weight=table.w)
    assert figures.per_class["low"]["roc_auc"] == pytest.approx(low_auc)


@pytest.mark.parametrize("form", FORMS)
def test_the_rules_rates_describe_the_population_also_after_saving(form, tmp_path):
    trained(form).save(tmp_path / "model.json")
    table = weighted_table(0)
    for model in (trained(form), auc45cli.load(tmp_path / "model.json")):
        population = model.with_counts_from(repeated(table), {})
        assert rule_rates(model.all_rules) == [pytest.approx(rates) for rates in rule_rates(population.all_rules)]
        assert model.importance() == pytest.approx(population.importance())
        assert [total["rate"] for total in model.totals] == pytest.approx([one["rate"] for one in population.totals])
        assert [rule.rows for rule in model.all_rules] == [
            rule.rows for rule in model.rules_on(table.drop(columns="w"))
        ]


@pytest.mark.parametrize("form", FORMS)
def test_rules_are_recounted_with_weights_or_counts(form):
    table = weighted_table(1)
    population = trained(form).rules_on(repeated(table))
    assert rule_rates(trained(form).rules_on(table, weight="w")) == list(map(pytest.approx, rule_rates(population)))
    assert trained(form).rules_on(table, count="w") == population


@pytest.mark.parametrize("form", FORMS)
def test_the_population_of_the_training_rows_has_not_drifted(form):
    model = trained(form)
    table = weighted_table(0)
    for figures in (model.drift(repeated(table)), model.drift(table, weight="w")):
        assert figures["psi"] == pytest.approx(0, abs=1e-9)
        assert figures["flagged"] == pytest.approx(figures["flagged_in_training"])
        assert [rule["share"] for rule in figures["rules"]] == pytest.approx(
            [rule["share_in_training"] for rule in figures["rules"]]
        )
        assert max(column["psi"] for column in figures["columns"]) < 0.002  # A profile rounds its weights.
    assert model.drift(table.drop(columns="w"))["psi"] > 0.05


def test_a_frequency_table_is_evaluated_and_checked_for_drift_as_its_repeated_rows_are():
    model = trained("scorecard")
    table = weighted_table(1)
    assert model.evaluate(table, count="w") == model.evaluate(repeated(table))
    assert model.drift(table, count="w") == model.drift(repeated(table))


def test_unequal_weights_widen_an_interval_as_kishs_formula_says():
    """Twenty positives of weight 3 and twenty of weight 1 are as precise as 32 of equal weight."""
    model = auc45cli.train(pd.DataFrame({"x": [0, 1] * 20, "y": ["good", "bad"] * 20}), positive="bad")
    weighted = pd.DataFrame({"x": [1, 1, 1, 0] * 10, "w": np.repeat([3, 1], 20), "y": "bad"})
    equal = pd.DataFrame({"x": [1, 1, 1, 0] * 8, "y": "bad"})
    assert model.evaluate(weighted, weight="w").intervals["tpr"] == pytest.approx(
        model.evaluate(equal).intervals["tpr"]
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("policy", [{}, {"max_flagged": 0.1}, {"cost_miss": 8}], ids=str)
def test_the_unit_of_the_weights_changes_no_model(form, policy):
    table = weighted_table(0, rows=300)
    first, second = (
        auc45cli.train(table.assign(w=table.w * factor), weight="w", **FORMS[form], **policy) for factor in (1, 0.00137)
    )
    assert [rule.text for rule in first.all_rules] == [rule.text for rule in second.all_rules]
    assert first.threshold == second.threshold
    assert first.predict(table).score.tolist() == pytest.approx(second.predict(table).score.tolist(), rel=1e-6)
    assert first.estimate.confusion == second.estimate.confusion
    assert first.estimate.precision == pytest.approx(second.estimate.precision)


def test_sampling_the_negatives_changes_only_the_scores():
    table = weighted_table(0)
    sampled = auc45cli.train(table.assign(w=np.where(table.y == "bad", 1, 20)), weight="w")
    unweighted = auc45cli.train(table.drop(columns="w"), positive="bad")
    assert [rule.text for rule in sampled.rules] == [rule.text for rule in unweighted.rules]
    odds = [[rule.score / (1 - rule.score) for rule in model.rules] for model in (sampled, unweighted)]
    assert np.divide(*odds) == pytest.approx(1 / 20, rel=0.15)


def test_a_test_file_is_weighted_only_if_it_has_the_column(cli, write):
    train = write(weighted_table(0).to_csv(index=False), "train.csv")
    test = weighted_table(1)

    def estimate(table):
        test_file = write(table.to_csv(index=False), "test.csv")
        return json.loads(cli("train", train, "--weight", 4, "--test", test_file, "--json").out)["estimate"]

    weighted = estimate(test[["w", "x", "z", "colour", "y"]])
    population = estimate(repeated(test))
    assert weighted["weighted_confusion"] == population["confusion"]
    assert "has no column 'w', so each of its rows counts once" in population["notes"][0]


def test_reports_say_that_their_rates_are_weighted(cli, write):
    table = weighted_table(0)
    path = write(table.to_csv(index=False))
    report = cli("train", path, "--weight", "w", "-m", "model.json").out
    assert f"{100 * table.w[table.y == 'bad'].sum() / table.w.sum():.3g}% by weight" in report
    assert "their rates are weighted" in report
    assert "rates and costs are weighted" in cli("evaluate", path, "-m", "model.json", "--weight", "w").out
    assert json.loads(cli("rules", "-m", "model.json", "-f", "json").out)["weighted"] is True
    assert "--weight w uses them" in cli("evaluate", path, "-m", "model.json").err


def test_the_weights_in_an_arff_file_are_used_by_a_saved_model(write):
    model = auc45cli.train(pd.DataFrame({"x": [0, 1] * 20, "y": ["good", "bad"] * 20}), positive="bad")
    path = write("@relation r\n@attribute x numeric\n@attribute y {good,bad}\n@data\n1,bad\n1,good,{9}\n", "rows.arff")
    assert model.evaluate(path).precision == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("weights", "message"), [([1, -1], "row 2: a row's weight must be"), ([1, None], "row 2"), ([0, 0], "weight 0")]
)
def test_bad_weights_for_a_saved_model_are_refused(weights, message):
    with pytest.raises(auc45cli.DataError, match=message):
        trained("tree").evaluate(weighted_table(1).head(2).assign(w=weights), weight="w")


@pytest.mark.parametrize("form", FORMS)
def test_written_rules_are_scored_and_recounted_on_the_population(form, cli, write):
    table = weighted_table(0)
    trained(form).save("model.json")
    rules = write(cli("rules", "-m", "model.json", "-f", "text").out, "rules.txt")
    weighted = auc45cli.train(table, weight="w", from_rules=rules)
    population = auc45cli.train(repeated(table), from_rules=rules)
    assert rule_rates(weighted.all_rules) == list(map(pytest.approx, rule_rates(population.all_rules)))
    assert weighted.record.recount.precision == pytest.approx(population.record.recount.precision)
    mean_score = np.average(weighted.predict(table).score, weights=table.w)
    assert mean_score == pytest.approx(np.average(table.y == "bad", weights=table.w), rel=0.15)
