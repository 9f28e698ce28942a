"""Rows that belong together must not flatter a score, in any command and with no option."""

import numpy as np
import pandas as pd
import pytest

import riata
from riata.study.analysis import Analysis
from riata.study.request import Request
from riata.study.single_fit import Fitting

COLUMNS = list("abcdef")


def visits(subjects, each, seed=0, signal=0, name="study_id"):
    """The target is a subject's effect plus noise, and the columns hardly change within a subject."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(subjects), each)
    X = random.normal(size=(subjects, 6))[who] + random.normal(size=(len(who), 6)) / 4
    y = signal * X[:, 0] + random.normal(size=subjects)[who] + random.normal(size=len(who)) / 3
    return pd.DataFrame(X, columns=COLUMNS).assign(**{name: who + 1}, y=y)


def noise(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 7)), columns=[*COLUMNS, "y"])


def walks(rows=300, seed=0):
    return noise(rows, seed).cumsum().assign(date=pd.date_range("2020-01-01", periods=rows))


def remarks(found):
    return " ".join(map(str, [*found["notes"], *(item["message"] for item in found.get("audit", []))]))


@pytest.mark.parametrize(
    ("subjects", "each", "name"), [(30, 4, "study_id"), (9, 15, "mouse_id"), (12, 110, "mouse_id")]
)
def test_a_named_id_groups_the_folds_and_predicts_nothing(command, subjects, each, name):
    found = command(visits(subjects, each, name=name))
    assert (found["design"]["group"], found["features"], found["beats_baseline"]) == (name, COLUMNS, False)
    assert found["skill"] < 0.25


def test_a_real_effect_is_still_found_among_subjects(command):
    found = command(visits(40, 5, signal=3))
    assert found["beats_baseline"] and found["skill"] > 0.5


def test_of_several_ids_the_finest_that_repeats_is_the_subject(run):
    table = visits(40, 4).assign(site_id=np.arange(160) // 20, record_id=np.r_[1000, 1000, 1002, 1002:1159])
    assert run(Analysis("ridge"), table)["design"]["group"] == "study_id"


def test_a_named_index_is_an_id():
    table = visits(30, 4, name="animal").set_index("animal")
    assert riata.analyze(table, "y", models="ridge", repeats=1).results.design.group == "animal"


def test_an_unnamed_cluster_gets_both_figures_and_the_cautious_one_leads(command):
    table = visits(30, 8, name="unit").assign(unit=lambda table: "u" + table.unit.astype(str))
    found = command(table)
    assert (found["design"]["group"], found["features"], found["beats_baseline"]) == ("unit", COLUMNS, False)
    assert "--group none" in remarks(found)
    assert command(table, group="none")["skill"] > 0.6


def test_a_measurement_that_clusters_the_rows_leaves_new_rows_in_the_lead(run):
    table = visits(40, 8, signal=1, name="town")
    table["tax"] = (400 + 90 * table.groupby(table.pop("town")).a.transform("mean")).round()
    found = run(Analysis("forest"), table)
    assert found["design"]["group"] is None and found["skill"] > 0.75 and '--group "tax"' in remarks(found)


def test_a_category_with_an_effect_is_a_predictor(run):
    table, area = noise(600), np.random.default_rng(1).integers(25, size=600)
    found = run(
        Analysis("ridge"), table.assign(area=[f"n{one}" for one in area], y=table.y + area / 4, a=table.a + area / 8)
    )
    assert found["design"]["group"] is None and found["key_columns"][0] == "area" and not found["audit"]


def test_copies_of_noise_score_chance(command):
    table = noise(200).assign(y=lambda table: table.y > 0)
    found = command(pd.concat([table, table]))
    assert not found["beats_baseline"] and found["skill"] < 0.6


def test_random_walks_are_validated_forward(command):
    found = command(walks())
    assert (found["design"]["time"], found["features"], found["beats_baseline"]) == ("date", COLUMNS, False)
    assert "--time none" in remarks(found)


def test_a_real_effect_is_still_found_along_a_drift(run):
    table = walks().assign(a=noise(300, 1).a)
    found = run(Analysis("lasso"), table.assign(y=table.y + 14 * table.a))
    assert (found["design"]["time"], found["beats_baseline"], found["key_columns"][0]) == ("date", True, "a")


def test_beating_the_mean_of_a_trend_is_no_lead(run):
    table = walks().assign(a=np.arange(300) + noise(300).a, y=lambda table: table.y / 4 + np.arange(300) / 5)
    found = run(Analysis("forest"), table, time="date")
    assert found["gain"]["estimate"] < 0 and found["evidence"] == "drift" and "last known value" in found["verdict"][0]


def test_a_date_with_no_drift_or_a_date_of_birth_orders_nothing(run):
    dates = pd.date_range("1950-01-01", periods=300, freq="30D")
    assert not run(Analysis("ridge"), noise(300).assign(seen=dates))["audit"]
    found = run(Analysis("ridge"), noise(300).assign(birth_date=dates, y=lambda table: table.y + np.arange(300) / 30))
    assert found["design"]["time"] is None and found["key_columns"] == ["birth_date"]


@pytest.mark.parametrize("signal", [0, 3])
def test_a_panel_is_tested_on_later_rows_of_other_subjects(command, signal):
    table = visits(40, 12, signal=signal, name="state").assign(year=np.tile(np.arange(2000, 2012), 40))
    found = command(table, group="state", time="year", repeats=2)
    assert (found["design"]["group"], found["design"]["time"], found["beats_baseline"]) == (
        "state",
        "year",
        bool(signal),
    )


def test_equal_rows_never_link_subjects(run):
    random, chick = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    table = pd.DataFrame({"chick": chick, "day": np.tile(np.arange(8), 30), "diet": chick % 3})
    table["y"] = 40 + table.day * random.integers(5, 12, 30)[chick]
    assert run(Analysis("ridge"), table, group="chick")["design"]["group_count"] == 30


def test_a_few_sites_with_both_classes_count_their_events(run):
    table = noise(300).assign(site=np.repeat(list("wxyz"), [180, 95, 22, 3]), y=np.arange(300) % 8 == 3)
    found = run(Analysis("ridge"), table, group="site")
    assert found["design"]["group_count"] == 4 and "rare_class" not in [item["kind"] for item in found["audit"]]


@pytest.fixture(scope="module")
def cases():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(list("pqr"), (1500, 3)), columns=list("abc"))
    return table.assign(y=np.where(random.random(1500) < 0.3 + 0.3 * (table.a == "p"), "yes", "no"))


@pytest.mark.parametrize("option", ["frequency", "weight"])
def test_counted_cells_are_split_as_their_cases(command, cases, option):
    found = command(cases.value_counts().rename("Freq").reset_index(), **{option: "Freq"})
    assert found["rows"] == 1500 and found["skill"] == pytest.approx(command(cases)["skill"], abs=0.04)


def test_survey_weights_are_no_counts(run, cases):
    assert run(Analysis("ridge"), cases.value_counts().rename("pweight").reset_index(), weight="pweight")["rows"] == 54


def test_a_column_of_counts_is_pointed_out(run, cases):
    assert '--frequency "Freq"' in remarks(run(Analysis("ridge"), cases.value_counts().rename("Freq").reset_index()))


def scored(train, test):
    results = riata.analyze(train, "y", test=test, models="ridge", repeats=1).results
    return results.design.holdout_rows, results.models["ridge"].holdout


def test_a_guessed_group_keeps_known_subjects_out_of_the_test():
    table = visits(50, 6)
    later = table.groupby("study_id").cumcount() >= 4
    assert scored(table[~later & (table.study_id <= 30)], table[later])[0] == 40


def test_two_cohorts_numbered_from_one_do_not_overlap():
    assert scored(visits(40, 4), visits(30, 4, seed=1))[0] == 120


def test_coarse_rows_that_repeat_by_chance_are_all_tested():
    random, ill = np.random.default_rng(0), np.arange(700) % 3 == 0
    grades = np.where(ill[:, None], random.integers(1, 11, (700, 9)), random.geometric([0.4] + [0.85] * 8, (700, 9)))
    table = pd.DataFrame(grades).add_prefix("v").assign(y=ill)
    assert table.duplicated().sum() > 150 and scored(table[:350], table[350:])[0] == 350


def test_a_large_test_table_gives_a_narrow_interval():
    train, test = (table.assign(y=table.y + 2 * table.a) for table in (noise(200), noise(5000, 1)))
    r2 = scored(train, test)[1].metrics["r2"]
    assert 0.76 < r2.estimate < 0.81 and 0.015 < r2.high - r2.low < 0.03


def fitted(folder, model, **options):

    return Fitting(model).run(Request(folder, "y", **options))


def test_ids_that_repeat_only_in_a_later_file_group_a_stream(tmp_path, streamed):
    table = visits(1000, 2, name="patient_id")
    for visit in (0, 1):
        table[visit::2].to_csv(tmp_path / f"{visit}.csv", index=False)
    for model in ("forest", "lasso"):
        report = fitted(tmp_path, model).report
        assert report.group == "patient_id" and not report.choice.beats_baseline


def test_copies_stay_together_in_a_stream(tmp_path, streamed):
    for copy in (0, 1):
        noise(1000).to_parquet(tmp_path / f"{copy}.parquet")
    assert fitted(tmp_path, "forest").report.choice.metrics["r2"].estimate < 0.03


def test_a_stream_of_random_walks_is_validated_forward(tmp_path, streamed):
    walks(1500).to_parquet(tmp_path / "walks.parquet", row_group_size=200)
    report = fitted(tmp_path, "lasso").report
    assert (report.time, report.folds, report.choice.beats_baseline) == ("date", 5, False)


def test_a_streams_weights_reach_the_fit(tmp_path, streamed):
    table = noise(900).assign(w=np.tile([1, 1e-6, 0], 300))
    table.assign(y=table.y / 10 + table.a.where(table.w == 1, -table.a)).to_parquet(tmp_path / "t.parquet")
    report = fitted(tmp_path, "lasso", weight="w").report
    assert report.rows == 600 and report.coefficients[0, 0] == pytest.approx(1, abs=0.03)


def test_a_wild_cell_late_in_a_stream_does_not_wreck_the_fit(tmp_path, streamed):
    table = noise(1500).assign(y=lambda table: table.y + 2 * table.a)
    table.loc[1400, "a"] = 73412.3
    table.to_parquet(tmp_path / "t.parquet", row_group_size=200)
    found = fitted(tmp_path, "lasso")
    assert found.report.choice.metrics["r2"].estimate > 0.75 and abs(found.model.predict(table)).max() < 10
    assert "a (73412.3)" in remarks(found.to_dict())


@pytest.mark.parametrize("model", ["lasso", "forest"])
@pytest.mark.parametrize("classes", [False, True])
def test_a_stream_of_a_few_large_groups_is_validated_group_by_group(tmp_path, streamed, model, classes):
    table = noise(1200).assign(site=np.arange(1200) // 200, y=lambda table: table.y + 2 * table.a)
    table.assign(y=table.y > 0 if classes else table.y).to_parquet(tmp_path / "t.parquet", row_group_size=100)
    report = fitted(tmp_path, model, group="site").report
    assert report.choice.beats_baseline and report.folds in (5, 6)


def test_a_streamed_forest_finds_a_real_effect_forward_in_time(tmp_path, streamed):
    table = noise(1500).assign(day=np.arange(1500) // 3, y=lambda table: table.y + 2 * table.a > 0)
    table.to_parquet(tmp_path / "t.parquet", row_group_size=200)
    assert fitted(tmp_path, "forest", time="day").report.choice.metrics["auc"].estimate > 0.85
