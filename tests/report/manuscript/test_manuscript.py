"""Whole manuscripts of real studies."""

import re
import time
import zipfile
from dataclasses import replace
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest

import riata
from riata.evaluation.intervals import Difference
from riata.language import speaking
from riata.report.manuscript.checklist import TOPICS
from riata.report.manuscript.draft import Table
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import journal_terms
from riata.report.manuscript.writing import compose, write_manuscript
from riata.report.page import Page
from riata.report.results import Evidence
from riata.report.study import study_page

NAME = "dose </w:t> {PAGE} $x$"
LANGUAGES = {"two classes": "en", "survival": "zh", "count": "en", "noise": "en"}


def table(case, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(160, 3)), columns=[NAME, "b", "c"])
    signal = frame[NAME] - frame["b"]
    if case == "two classes":
        frame.loc[::10, "c"] = np.nan
        return frame.assign(y=np.where(signal + random.logistic(size=160) / 2 > 0, "ill", "well"))
    if case == "survival":
        return frame.assign(months=random.exponential(10 * np.exp(-signal)), y=(random.random(160) < 0.8) * 1)
    if case == "count":
        return frame.assign(y=random.poisson(np.exp(signal / 2 + 1)), site=np.arange(160) // 4)
    return pd.DataFrame(random.normal(size=(40, 120))).add_prefix("x").assign(y=random.normal(size=40))


@cache
def paper(case):
    options = {
        "two classes": {"positive": "ill", "threshold": "youden", "test": table(case, 1), "models": "ridge,lasso"},
        "survival": {"duration": "months", "models": "ridge"},
        "count": {"task": "count", "group": "site", "models": "ridge"},
        "noise": {"models": "lasso"},
    }[case]
    results, page = riata.analyze(table(case), "y", repeats=1, **options).results, Page()
    with speaking(LANGUAGES[case]):
        study_page(page, results)
    return Paper(results, page)


def drafted(case, **changes):
    with speaking(LANGUAGES[case]):
        return compose(replace(paper(case), results=replace(paper(case).results, **changes)))


def text_of(case, **changes):
    return " ".join(drafted(case, **changes).text()).replace("\xa0", " ")


def written(case, folder):
    """As on a machine with no font, which spares the drawing."""
    (folder / "figures").mkdir(parents=True)
    for name, (_, svg) in paper(case).page.figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
    with speaking(LANGUAGES[case]):
        write_manuscript(paper(case).page, paper(case).results, folder)
    return folder / "manuscript.docx"


@pytest.mark.parametrize("case", LANGUAGES)
def test_citations_and_references_match_and_no_value_is_raw(case):
    body, references = re.split("References|参考文献", text_of(case))
    cited = re.findall(r"[(（]((?:19|20)\d\d)[)）]|[,，] ?((?:19|20)\d\d)[)）]", body)
    assert {"".join(year) for year in cited} == set(re.findall(r"\((\d{4})\)\.", references))
    assert not re.search(r"\b(nan|None|inf|False|True|rows?|columns?)\b", body)


def test_the_numbers_are_the_studys():
    results, text = paper("two classes").results, text_of("two classes")
    for auc in (results.headline["auc"], results.models[results.best].holdout.metrics["auc"]):
        assert f"the AUC was {auc.estimate:.3f} (95% CI {auc.low:.3f} to {auc.high:.3f})" in text
    ill = (table("two classes")["y"] == "ill").sum()
    assert f"“ill” in {ill} ({ill / 160:.1%})" in text
    assert f"the probability of “ill” increased with {NAME}, and decreased with b." in text
    assert "Only c had missing values (n = 16, 10.0%)" in text
    assert "At a cut-off of" in text


def test_limitations_are_those_of_the_study():
    external, internal, wide = text_of("two classes"), text_of("count"), text_of("noise")
    assert "came from one dataset" in internal and "came from one dataset" not in external
    assert "3.3% were missing" in external and "were missing;" not in internal
    assert "outnumbered" in wide and "outnumbered" not in internal
    assert "in 40 clusters defined by “site”" in internal


@pytest.mark.parametrize("evidence", [Evidence.NONE, Evidence.INCONCLUSIVE, Evidence.DRIFT])
def test_nothing_is_claimed_without_a_lead(evidence):
    text = text_of("count", evidence=evidence, beats_baseline=False)
    assert "No model is proposed for use." in text
    assert not re.search("most important|in favour|better than a baseline|nomogram", text)


def test_a_lead_that_the_loss_does_not_show_is_not_credited_to_it():
    assert "in favour" in text_of("count")
    assert "in favour" not in text_of("count", gain=Difference(-1, -3, 1, 0.2))


@pytest.mark.parametrize(("case", "idle"), [("two classes", ""), ("count", "12f 12g 13 16 20c 24")])
def test_the_checklist_places_every_item_that_applies(case, idle):
    draft = drafted(case)
    assert len(TOPICS) == 52 and len({item.rstrip("abcdefg") for item in TOPICS}) == 27
    assert set(TOPICS) ^ set(draft.places) == set(idle.split())
    rows = {row[0].split()[0]: row[1:] for row in draft.blocks[-1].rows}
    assert rows["17"][0] == "Declarations" and "ethics committee" in rows["17"][1]
    assert rows["12a"] == ["Validation", "Nothing"]


def test_a_users_word_is_not_reworded():
    results = paper("count").results
    assert journal_terms(results)("A row of 3 columns, or rows") == "An observation of 3 predictors, or observations"
    own = replace(results, design=replace(results.design, group="Row in field"))
    assert journal_terms(own)("the same Row in field, in 3 columns") == "the same Row in field, in 3 predictors"
    huge = replace(results, design=replace(results.design, group="a" * 500 + "z"))
    assert journal_terms(huge)(f"by {'a' * 500}z.") == f"by {'a' * 100}…{'a' * 49}z."


@pytest.mark.parametrize("case", ["two classes", "survival"])
def test_exhibits_are_numbered_as_they_are_cited(case, tmp_path):
    document = docx.Document(written(case, tmp_path))
    captions, cited = [], []
    for paragraph in document.paragraphs:
        labels = re.findall(r"(?:Table|Figure|表|图)\xa0S?\d+", paragraph.text)
        (captions if paragraph.style.name.endswith("Caption") else cited).extend(labels)
    assert sorted(captions) == sorted(set(cited)) and len(captions) > 8
    for kind in {label.rstrip("0123456789") for label in captions}:
        for labels in (captions, dict.fromkeys(cited)):
            numbers = [int(label[len(kind) :]) for label in labels if label.rstrip("0123456789") == kind]
            assert numbers == list(range(1, len(numbers) + 1))
    tables = [block for block in drafted(case).blocks if isinstance(block, Table)]
    assert [row.cells[0].text for row in document.tables[1].rows][1:] == [row[0] for row in tables[1].rows]


def test_a_chinese_manuscript_has_no_english_sentence():
    assert not re.search(r"\b(the|was|were|of)\b", text_of("survival").split("参考文献")[0])


def test_the_same_study_gives_the_same_bytes_and_keeps_its_svg(tmp_path, monkeypatch):
    first = written("noise", tmp_path / "a")
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert written("noise", tmp_path / "b").read_bytes() == first.read_bytes()
    with zipfile.ZipFile(first) as archive:
        assert archive.read("word/media/predicted.svg") == (tmp_path / "a/figures/predicted.svg").read_bytes()
        assert b"This figure is an SVG" in archive.read("word/document.xml")
