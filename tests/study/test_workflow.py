import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.datasets import load_iris

import riata
from riata import InputError
from riata.study.demo import breast_cancer
from riata.study.request import Request
from riata.study.rows.base import Effort, Structure, Training
from riata.study.rows.table import TableRows
from riata.study.storage.output import to_json
from riata.tables import prepare, read_table


def noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("v")


def linear(rows=120, seed=0):
    table = noise(rows, 6, seed)
    return table.assign(y=3 * table.v0 - 2 * table.v1 + table.pop("v5"))


def subjects():
    """Four near copies of each of 40 subjects, whose class is unrelated to the columns."""
    table = noise(40, 8).loc[np.arange(160) // 4].reset_index(drop=True) + noise(160, 8, 1) / 20
    return table.assign(y=np.arange(160) // 4 % 2)


def findings(study):
    return {finding.kind: finding for finding in study.results.data.findings}


def test_pure_noise_scores_chance_and_the_verdict_says_so():
    study = riata.analyze(noise(60, 3000).assign(y=np.arange(60) % 2), "y", repeats=1)
    assert set(study.results.skipped) == {"unpenalized"}
    for model in study.results.models.values():
        auc = model.validated.metrics["auc"]
        assert auc.low <= 0.5 <= auc.high and auc.estimate < 0.68
    assert not study.results.key_columns and "No model predicts" in str(study)


def test_the_true_columns_are_named_and_the_error_is_that_of_the_noise():
    results = riata.analyze(linear(), target="y", repeats=2).results
    assert results.key_columns == ["v0", "v1"] and [column.direction for column in results.ranking[:2]] == [1, -1]
    assert results.headline["rmse"].low < 1 < results.headline["rmse"].high < 1.4
    assert results.beats_baseline and "forest" not in [results.best, *results.as_good]


@pytest.mark.parametrize("missing", [False, True])
def test_a_folds_rows_are_freed_without_the_garbage_collector(missing):
    table = linear(200)
    table["v2"] = table.v0 + table.v2 / 10
    table.loc[: 60 * missing - 1, "v0"] = np.nan
    riata.analyze(table, "y", repeats=1)  # compiling keeps frames alive
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(held, Training) for held in gc.get_objects())
        riata.analyze(table, "y", repeats=1)
        assert sum(isinstance(held, Training) for held in gc.get_objects()) == before
    finally:
        gc.enable()


def test_the_published_lasso_selects_the_reference_columns_of_wdbc():
    study = riata.analyze(
        breast_cancer(), "diagnosis", models="unpenalized", alphas=[0.1, 0.01], repeats=1, test_size=0.3
    )
    found = study.to_dict()
    assert (found["format"], found["task"], found["positive_class"], found["rows"]) == (1, "binary", "M", 569)
    assert found["models"]["unpenalized"]["settings"] == {"firth": 1}
    sparse, fuller = found["models"]["lasso_forest@0.1"], found["models"]["lasso_forest@0.01"]
    assert sparse["selected"] == ["concave points_worst", "radius_worst", "concave points_mean", "texture_worst"]
    assert len(fuller["selected"]) == 12
    assert sparse["metrics"]["accuracy"]["estimate"] == pytest.approx(0.957, abs=0.015)
    assert np.sum(sparse["confusion"], axis=1).tolist() == [357, 212] and np.sum(sparse["holdout"]["confusion"]) == 171


def test_a_test_rows_values_change_no_other_prediction_in_its_fold():
    table = linear(60).assign(v2=lambda t: t.v2.where(t.v2 < 1), site=list("abc") * 20)
    before = riata.analyze(table, "y", repeats=1).results
    fold = TableRows.read(request := Request(table, "y", repeats=1)).plan(request, Effort()).outer[0].test
    table.loc[fold[0], ["v0", "v2", "y", "site"]] = [50, -80, 900, "z"]
    after = riata.analyze(table, "y", repeats=1).results
    for name, model in before.models.items():
        assert after.models[name].validated.predicted[fold[1:]] == pytest.approx(model.validated.predicted[fold[1:]])


def test_inner_folds_respect_subjects_and_time():
    table = subjects().assign(who=np.arange(160) // 4, when=np.arange(160) // 3)
    data = prepare(read_table(table), "y", reserve=["who", "when"])
    who = table.who.to_numpy()
    for structure in (Structure(group="who"), Structure(group="who", time="when")):
        plan = TableRows(data, structure=structure).plan(Request(table, "y", repeats=2, test_size=0.3), Effort())
        for split in [*plan.outer, plan.final, plan.holdout]:
            for train, test in [(split.train, split.test), *((split.train[a], split.train[b]) for a, b in split.inner)]:
                assert not set(who[train]) & set(who[test])
                assert not structure.time or (table.when[test] > table.when[train].max()).all()


@pytest.mark.parametrize(("name", "options"), [("mouse", {"group": "mouse"}), ("patient_id", {}), ("mouse", {})])
def test_repeated_measures_do_not_flatter_the_score(name, options):
    table = subjects().assign(**{name: np.arange(160) // 4})
    study = riata.analyze(table, "y", models="forest", repeats=1, **options)
    assert study.results.design.group == name and study.scores.auc["forest"] < 0.7


def test_duplicates_do_not_flatter_the_score():
    table = noise(60, 8).assign(y=np.arange(60) % 2)
    study = riata.analyze(pd.concat([table] * 3), "y", models="forest", repeats=1)
    assert study.results.design.duplicates == 120 and study.scores.auc["forest"] < 0.7


def test_the_audit_names_leaks_subjects_and_rare_classes():
    table = subjects()
    leaky = table.assign(
        dose=table.y + noise(160, 1).v0 / 10,
        ward=table.y.map({0: "a", 1: "b"}),
        biopsy=table.v0.where(table.y == 1),
        cage=[f"c{index // 4}" for index in range(160)],
    )
    found = findings(riata.analyze(leaky, "y", models="forest", repeats=1, categorical="cage"))
    assert set(found["gives_target_away"].columns) == {"dose", "ward", "biopsy", "cage"}
    found = findings(riata.analyze(table.assign(cage=leaky.cage), "y", models="ridge", repeats=1, categorical="cage"))
    assert found["other_design"].columns == ("cage",) and found["other_design"].warning
    rare = riata.analyze(noise(40, 2).assign(y=np.arange(40) < 3), "y", repeats=1)
    assert "(3)" in str(findings(rare)["rare_class"].message)
    assert not findings(riata.analyze(linear(), "y", models="ridge", repeats=1))


def test_results_do_not_depend_on_where_the_folds_run():
    def elsewhere(function, items, done):
        function = pickle.loads(pickle.dumps(function))
        return [pickle.loads(pickle.dumps(function(item))) for item in reversed(items)][::-1]

    table = linear(50).assign(y=lambda t: t.y > 0)
    first, second = riata.analyze(table, "y", repeats=1), riata.analyze(table, "y", repeats=1, mapper=elsewhere)
    assert to_json(first.to_dict()) == to_json(second.to_dict())
    assert not first.scores.equals(riata.analyze(table, "y", repeats=1, seed=1).scores)


def test_the_units_of_the_target_change_nothing():
    table, options = linear(60), {"models": "ridge,lasso,elastic_net", "repeats": 1}
    small, large = riata.analyze(table, "y", **options), riata.analyze(table.assign(y=table.y * 1e5), "y", **options)
    assert large.scores.r2.to_numpy() == pytest.approx(small.scores.r2.to_numpy(), abs=1e-5)


def test_kept_columns_are_in_every_model_and_weights_reach_fits_and_scores():
    table = linear(100).assign(w=np.where(np.arange(100) < 80, 1, 1e-6))
    table.loc[80:, "y"] = 50
    results = riata.analyze(table, "y", keep="v4", weight="w", alphas=10, repeats=1).results
    assert results.models["lasso_forest@10"].selected == ["v4"] and results.headline["rmse"].estimate < 1.4
    assert all(model.frequency["v4"] == 1 for model in results.models.values() if model.selects)


def test_a_kept_column_that_separates_the_classes_is_named():
    table = noise(40, 3).assign(y=lambda table: table.v1 > 0)
    with pytest.warns(UserWarning, match="because v1 separates.*do not force it in"):
        riata.analyze(table, "y", models="lasso", keep="v1", repeats=1)


def test_another_method_can_select():
    results = riata.analyze(linear(), "y", models="ridge", select="filter", repeats=1).results
    assert results.selector == "lasso_forest" and {"v0", "v1"} <= set(results.models["lasso_forest"].selected)


def test_a_test_table_is_scored_by_the_final_model_without_rows_seen_in_training():
    train, fresh = linear(), linear(40, seed=1)
    study = riata.analyze(train, "y", test=pd.concat([train[:5], fresh]), models="lasso", repeats=1)
    holdout = study.results.models["lasso"].holdout
    assert holdout.rows.tolist() == list(range(5, 45)) and "test_overlap" in findings(study)
    assert holdout.metrics["mae"].estimate == pytest.approx(abs(study.predict(fresh) - fresh.y).mean())


def test_many_classes():
    iris = load_iris(as_frame=True)
    table = iris.data.assign(species=iris.target_names[iris.target])
    study = riata.analyze(table, "species", models="lasso,forest", repeats=1)
    assert study.to_dict()["task"] == "multiclass" and study.scores.accuracy.drop("baseline").min() > 0.92
    assert np.mean(study.predict(table) == table.species) > 0.95


def test_the_equation_and_the_nomogram_give_the_models_probability():
    table = linear(200).assign(site=list("abbc") * 50)
    table["y"] = np.random.default_rng(5).random(200) < expit(table.v0 + 2 * (table.site == "c"))
    study = riata.analyze(table, "y", models="ridge", repeats=1)
    equation, nomogram = study.results.equation, study.results.equation.nomogram
    row = {axis.name: axis.labels[2] if axis.name == "site" else float(axis.labels[2]) for axis in nomogram.axes}
    expected = logit(study.model.predict_proba(pd.DataFrame([row]))[0, 1])
    terms = [t.coefficients[0] * (row[t.column] == t.level if t.level else row[t.column]) for t in equation.terms]
    assert equation.intercepts[0] + sum(terms) == pytest.approx(expected)
    line = np.polyfit(nomogram.outcome.points, logit(np.array(nomogram.outcome.labels, float)), 1)
    assert np.polyval(line, sum(axis.points[2] for axis in nomogram.axes)) == pytest.approx(expected)


def test_descriptives_match_pandas():
    table = linear().assign(v0=lambda t: t.v0.where(t.v1 < 1))
    column = riata.analyze(table, "y", models="ridge", repeats=1).results.data.columns[0]
    expected = table.v0.describe()[["mean", "std", "50%", "25%", "75%"]].tolist()
    assert list(vars(column.summaries[0]).values()) == pytest.approx(expected)
    assert (column.missing, column.association) == pytest.approx((table.v0.isna().sum(), table.v0.corr(table.y)))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": ["case"] * 2 + ["control"] * 38}, {}, r'"case" is too rare.*: 2;'),
        ({"g": np.arange(40) % 2}, {"group": "g"}, "at least 3 separate groups"),
        ({"t": np.arange(40) // 39}, {"time": "t"}, "forward in time"),
        ({"n": np.arange(40) / 3}, {"frequency": "n"}, "Line 2: the frequency"),
        ({"t": list("ab") * 20}, {"time": "t"}, "dates or numbers"),
        ({"w": np.arange(40) - 1}, {"weight": "w"}, "Line 1: the weight"),
        ({}, {"models": "lasso,tree"}, 'no model "tree"'),
        ({}, {"alphas": [-1]}, "above 0"),
        ({}, {"test_size": 30}, "between 0 and 1"),
        ({}, {"test_size": 0.001}, "too few rows"),
    ],
)
def test_impossible_studies_are_refused(columns, options, message):
    with pytest.raises(InputError, match=message):
        riata.analyze(linear(40).assign(**columns), "y", **options)


def test_the_collinearity_advice_keeps_the_twin_that_predicts():
    table = noise(300, 4)
    for signal in ("v0", "twin"):
        twins = table[["v0", "v1"]].assign(twin=table.v0 + table.v2 / 8)
        study = riata.analyze(twins.assign(y=twins[signal] + table.v3 / 20), "y", models="ridge", repeats=1)
        assert study.results.collinearity.redundant == [{"v0": "twin", "twin": "v0"}[signal]]


@pytest.mark.parametrize(
    ("share", "subjects", "terms", "folds"),
    [(0.5, 100_000, 30, 3), (0.01, 100_000, 30, 5), (0.5, 500, 30, 5), (0.5, 100_000, 2_000, 5)],
)
def test_only_ample_subjects_of_every_class_are_tuned_on_three_folds(share, subjects, terms, folds):
    assert Effort().folds_to_tune((np.arange(1000) < 1000 * share).astype(int), subjects, terms) == folds
