"""Whole reports of real studies: their files, their words, and how a browser lays them out."""

import csv
import re
from dataclasses import replace
from functools import cache
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import riata
from riata.evaluation.intervals import Estimate
from riata.language import Message, speaking
from riata.report.page import Page
from riata.report.results import Finding
from riata.report.study import notebook_view, study_page, write_report
from riata.report.wording.methods import methods, references
from riata.report.wording.verdict import verdict

AWKWARD = ["<b>x</b>", "=1+a", r"$\bad$", "{x} {{ y }}", "年龄", "A_very_long_name_with_no_space_" * 4]
LANGUAGES = {"two classes": "en", "number": "zh", "many classes": "zh", "noise": "en"}


@cache
def table(case, seed=0):
    random = np.random.default_rng(seed)
    if case == "noise":
        return pd.DataFrame(random.normal(size=(40, 3000))).add_prefix("x").assign(y=np.arange(40) % 2)
    frame = pd.DataFrame(random.normal(size=(180, 6)), columns=AWKWARD)
    signal = 3 * frame["<b>x</b>"] - 2 * frame["=1+a"] + random.normal(size=180)
    frame["site"] = random.choice(["<i>north</i>", "@south", "$east$"], 180)
    frame.loc[::9, "年龄"] = np.nan
    if case == "number":
        return frame.assign(y=1e5 * signal)
    if case == "two classes":
        return frame.assign(y=np.where(signal > 0, "<u>ill</u>", "=well"))
    return frame.assign(y=pd.qcut(signal, 12, [f"Stage {n} of a disease with a long name" for n in range(12)]))


@cache
def results(case):
    options = {
        "two classes": {"positive": "<u>ill</u>", "alphas": [0.1], "test_size": 0.3},
        "number": {
            "test": table("number", seed=1).iloc[:30],
            "models": "unpenalized,ridge,lasso",
        },
        "many classes": {"models": "ridge,forest"},
        "noise": {"models": "lasso"},
    }[case]
    return riata.analyze(table(case), "y", repeats=1, **options).results


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    @cache
    def folder(case):
        path = tmp_path_factory.mktemp("report")
        with speaking(LANGUAGES[case]):
            write_report(results(case), path)
        return path

    return folder


def html(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def sheet(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv", encoding="utf-8-sig")


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("case", LANGUAGES)
def test_the_page_is_self_contained_and_users_text_stays_text(folders, case):
    page = html(folders(case))
    assert page.count("<script>") == 1
    page = re.sub(r"<script>.*?</script>", "", page, flags=re.DOTALL)
    assert not re.search(r"<b>x|<i>north|<u>ill|@import|\b(nan|None|inf)\b", re.sub(r'"data:[^"]*"', "", page))
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    links = re.findall(r'(?:href="|src="|url\()([^")]+)', page)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{name}" for name in ids}
    for name in re.findall(r"tables/[\w-]+\.csv", page):
        assert (folders(case) / name).is_file()
    figures = list((folders(case) / "figures").glob("*.svg"))
    assert len(figures) == page.count("<svg ")
    assert all(ElementTree.parse(path).findall(".//{*}text") for path in figures)


@pytest.mark.parametrize("case", LANGUAGES)
def test_tables_are_rectangular_and_hold_no_formula(folders, case):
    for path in (folders(case) / "tables").iterdir():
        rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        assert len({len(row) for row in rows}) == 1, path.name
        assert [cell for row in rows for cell in row if re.match(r"[=+@]|-\D", cell)] == [], path.name


def test_a_two_class_report_has_every_figure(folders):
    names = {path.stem for path in (folders("two classes") / "figures").glob("*.svg")}
    assert names >= {
        *("target", "violins", "path-lasso", "path-ridge", "tuning-lasso", "selection-frequency", "comparison"),
        *("confusion", "roc", "precision-recall", "calibration", "decision", "importance", "nomogram"),
        *("confusion-test", "roc-test", "confusion-alpha-0.1", "roc-alpha-0.1"),
    }


def test_predictions_join_back_onto_the_input_and_give_the_reported_score(folders):
    found, frame = results("two classes"), table("two classes")
    for name, scored in (("predictions", "validated"), ("test-predictions", "holdout")):
        rows = sheet(folders("two classes"), name)
        assert rows["Row"].is_monotonic_increasing
        assert rows["Observed"].str.lstrip("'").tolist() == frame["y"].iloc[rows["Row"] - 1].tolist()
        accuracy = getattr(found.models["ridge"], scored).metrics["accuracy"].estimate
        assert (rows["ridge"] == rows["Observed"]).mean() == pytest.approx(accuracy)
        assert ((rows["ridge: P(<u>ill</u>)"] > 0.5) == (rows["ridge"] == "<u>ill</u>")).all()
    assert len(sheet(folders("two classes"), "predictions")) == len(frame)


def test_the_printed_equation_is_the_fitted_model():
    frame = table("number")[[*AWKWARD[:3], "y"]]
    page = study_page(Page(), riata.analyze(frame, "y", models="unpenalized", repeats=1).results)
    written = unescape(re.search(r'class="equation">(.*?)</div>', page, re.DOTALL)[1])
    slopes = {
        name: float(f"{sign}{size}".replace("−", "-").replace(",", ""))
        for sign, size, name in re.findall(r"([+−]) (\S+) × (.*?)</span>", written)
    }
    exact = np.linalg.lstsq(frame[AWKWARD[:3]].assign(one=1), frame["y"])[0]
    assert slopes == pytest.approx(dict(zip(AWKWARD[:3], exact, strict=False)), rel=1e-4)


def test_the_equation_says_what_stands_for_a_missing_value_and_its_ratios_are_per_a_sensible_step():
    frame = table("two classes")[["<b>x</b>", "年龄", "site", "y"]].set_axis(["tiny", "age", "site", "y"], axis=1)
    frame["tiny"] /= 100
    page = Page()
    html = study_page(page, riata.analyze(frame, "y", models="unpenalized", repeats=1).results)
    fills = re.search(r"For a missing value, use: (.*?)\. ", html)[1].replace("−", "-")
    assert float(re.search(r"age = ([-\d.]+)", fills)[1]) == pytest.approx(frame["age"].mean(), rel=1e-4)
    (_, slope, _, ratio, *_) = next(row for row in page.shown["coefficients"].rows if row[0].text == "tiny")
    assert abs(slope.value) > 100 and ratio.detail == "per 0.01"
    assert ratio.value == pytest.approx(np.exp(slope.value / 100))


def test_a_coefficient_of_many_classes_names_its_class():
    random, page = np.random.default_rng(0), Page()
    y = np.array(["ant", "bee", "cow"] * 40)
    frame = pd.DataFrame({name[0]: 3 * (y == name) + random.normal(size=120) for name in ("bee", "cow")}).assign(y=y)
    study_page(page, riata.analyze(frame, "y", models="lasso", repeats=1).results)
    assert {row[0].text: row[-1].text for row in page.shown["ranking"].rows} == {"b": "bee", "c": "cow"}
    assert "selection-frequency" not in page.figures  # every fold selected both


def test_a_wide_study_opens_with_the_columns_of_its_verdict_and_counts_its_paths_lines():
    frame, page = table("noise").iloc[:, -301:], Page()
    frame = frame + np.outer(frame["y"], np.r_[np.linspace(1, 3, 20) ** 2 / 3, np.zeros(281)])
    found = riata.analyze(frame.astype({"y": int}), "y", models="ridge,lasso", repeats=1).results
    html = study_page(page, replace(found, best="ridge", key_columns=["x2999"], shapes={"x2999": "unclear"}))
    assert html.index("selected most often") < html.index('id="figure-importance"')
    assert "the 50 strongest of 300 lines" in page.figures["path-ridge"][1]


def test_levels_that_tie_share_one_mark_of_the_nomogram():
    frame = pd.DataFrame({"ward": list("abcde") * 20})
    frame["y"] = 10 * (frame.ward == "e") + np.arange(100) // 5 / 100
    page = Page()
    study_page(page, riata.analyze(frame, "y", models="lasso", repeats=1).results)
    assert {"(any other)", "e"} <= set(re.findall(r">([^<]*)</text>", page.figures["nomogram"][1]))


def test_the_same_results_give_the_same_page(folders):
    assert study_page(Page(), results("noise")) == html(folders("noise"))


@pytest.mark.parametrize("case", ["number", "many classes"])
def test_the_chinese_page_has_no_english_sentence(folders, case):
    page = re.sub(
        r'<style.*?</style>|<script.*?</script>|<code>.*?</code>|<ul class="references".*?</ul>',
        "",
        html(folders(case)),
        flags=re.DOTALL,
    )
    texts = [text for text in re.findall(r">([^<]+)<", page) if "Stage" not in text and "…" not in text]
    assert [text for text in texts if re.search(r"[A-Za-z]+ [a-z]{2,} [a-z]{2,}", text)] == []


def test_the_verdict_names_the_true_columns_and_their_directions():
    found = verdict(results("two classes"))
    assert found.columns[:3] == [
        "The columns that matter most are <b>x</b> and =1+a.",
        "Other things equal, higher values of <b>x</b> make “<u>ill</u>” more likely.",
        "Other things equal, higher values of =1+a make “<u>ill</u>” less likely.",
    ]
    assert found.scores[0][1] == f"{results('two classes').headline['accuracy'].estimate:.1%}"


def test_on_noise_the_verdict_claims_nothing():
    found = verdict(results("noise"))
    assert found.headline.startswith("No model predicts “y”")
    assert not re.search(r"x\d", " ".join([*found.brief, *found.columns]))


@pytest.mark.parametrize(("auc", "words"), [(0.6, "only weakly."), (0.75, "moderately well."), (0.95, "very well.")])
def test_the_headline_follows_the_corrected_score(auc, words):
    found = results("two classes")
    data, headline = replace(found.data, findings=[]), found.headline | {"auc": Estimate(auc, 0.55, 1)}
    assert verdict(replace(found, data=data, headline=headline)).headline.endswith(words)


def test_a_high_auc_does_not_flatter_a_model_that_mostly_picks_the_wrong_class():
    found = results("many classes")
    assert found.headline["auc"].estimate > 0.8 and found.headline["balanced_accuracy"].estimate < 0.35
    assert verdict(replace(found, data=replace(found.data, findings=[]))).headline.endswith("only weakly.")


def test_a_warning_from_the_audit_tempers_the_headline():
    found = results("two classes")
    data = replace(found.data, findings=[Finding("leak", Message("It leaks."), warning=True)])
    doubted = verdict(replace(found, data=data))
    assert "cautions" in doubted.headline and doubted.cautions == ["It leaks."]


def test_a_collapse_on_the_test_table_reaches_the_verdict():
    assert verdict(results("number")).cautions == []
    other = table("number", seed=1).assign(y=lambda frame: -frame["y"])
    found = verdict(riata.analyze(table("number"), "y", models="ridge", repeats=1, test=other).results)
    assert "cautions" in found.headline and "clearly worse" in found.cautions[0]


def selected_by(method):
    return riata.analyze(table("number")[:30], "y", models="lasso_forest", select=method, repeats=1).results


def test_the_methods_state_the_design_and_cite_what_they_list():
    found = results("two classes")
    design = replace(found.design, scheme="grouped", group="patient", group_count=45, repeats=3, seed=17, weight="w")
    text = methods(replace(found, design=design))
    for words in ("grouped 5-fold cross-validation with 3 repeats", "same patient", "45 groups", "weighted by w"):
        assert words in text
    assert "seed 17" in text and f"riata {riata.__version__}" in text
    assert all(paper.split()[0] in text for paper in references(found))
    assert "forest" not in methods(results("noise"))
    assert "Tibshirani" not in " ".join(references(selected_by("filter")))


@pytest.mark.parametrize(("select", "authors"), [("stability", ["Meinshausen", "Shah"]), ("forest", ["Kursa"])])
def test_the_methods_cite_the_selector(select, authors):
    found = selected_by(select)
    assert all(author in methods(found) and author in " ".join(references(found)) for author in authors)


def test_a_column_outside_the_forest_has_no_forest_importance():
    ranking = riata.analyze(table("noise").iloc[:, -40:], "y", models="lasso,lasso_forest", repeats=1).results.ranking
    assert not all(column.selected for column in ranking)
    assert all(np.isnan(column.forest_importance) != column.selected for column in ranking)


def test_the_notebook_view_keeps_its_styles_to_itself():
    view = notebook_view(results("two classes"))
    selectors = re.findall(
        r"([^{},]+)[,{]", re.sub(r"\{[^}]*\}", "{}", re.search(r"<style>(.*)</style>", view, re.DOTALL)[1])
    )
    assert selectors and all(selector.strip().startswith(".riata") for selector in selectors)
    assert "&lt;b&gt;x&lt;/b&gt;" in view and "<svg" in view and "<b>x" not in view
    assert "mathjax_ignore" in view.partition(">")[0]


FAULTS_IN_FIGURES = """() => [...document.querySelectorAll('figure')].flatMap(figure => {
    const frame = figure.querySelector('svg').getBoundingClientRect();
    // The box of a line of text is taller than its letters.
    const boxes = [...figure.querySelectorAll('text')].filter(text => text.textContent.trim()).map(text => {
        const box = text.getBoundingClientRect(), slack = 0.2 * Math.min(box.width, box.height);
        return [text.textContent, box.left + slack, box.top + slack, box.right - slack, box.bottom - slack];
    });
    return boxes.flatMap(([text, left, top, right, bottom], index) => [
        ...(left < frame.left || top < frame.top || right > frame.right || bottom > frame.bottom ? ['the edge'] : []),
        ...boxes.slice(0, index).filter(b => left < b[3] && b[1] < right && top < b[4] && b[2] < bottom).map(b => b[0]),
    ].map(other => `${figure.id}: ${text} crosses ${other}`));
})"""
SMALLEST_SCALE = "() => Math.min(...[...document.querySelectorAll('svg')].map(svg => svg.getScreenCTM().a))"
OVERFLOWING = """query => [...document.querySelectorAll(query)]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 60))"""


@pytest.mark.parametrize("case", LANGUAGES)
def test_in_a_browser_nothing_overlaps_or_spills(folders, browser, case):
    page = browser.new_page(java_script_enabled=False, offline=True, viewport={"width": 1200, "height": 800})
    requests = []
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    page.goto((folders(case) / "report.html").as_uri())
    assert len(requests) == 1
    assert page.locator("#verdict h2").bounding_box()["y"] < 400
    assert page.evaluate(FAULTS_IN_FIGURES) == []
    assert page.evaluate(OVERFLOWING, "html, .scroll, .drawing") == []
    assert page.evaluate(SMALLEST_SCALE) > 1

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(OVERFLOWING, "html") == []

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    assert page.evaluate(OVERFLOWING, "html, .scroll, .drawing") == []
    page.close()
