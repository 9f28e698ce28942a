import re

import pytest
from PIL import Image

from riata.evaluation.intervals import Estimate
from riata.language import speaking
from riata.plots import text
from riata.plots.rankings import plot_bars, plot_intervals
from riata.report.page import Cell, Page


@pytest.fixture
def no_chinese_font(monkeypatch):
    monkeypatch.setattr(text, "CHINESE_FONTS", ())
    text.font_families.cache_clear()
    yield
    text.font_families.cache_clear()


def test_twin_figures_share_no_id_and_every_reference_resolves():
    page = Page()
    html = "".join(page.figure(name, plot_intervals(["x"], {"y": [[1, 0, 2]]}), "Caption") for name in "ab")
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set() < set(re.findall(r'(?:url\(|href=")#([^")]+)', html)) <= set(ids)
    assert "<style" not in html


def test_a_png_does_not_depend_on_the_one_drawn_before(tmp_path):
    page = Page()
    for name, rows in (("first", 1), ("tall", 30), ("again", 1)):
        page.figure(name, plot_bars(list(map(str, range(rows))), {"x": range(1, rows + 1)}), "Bars")
    page.save(tmp_path, "")
    assert (tmp_path / "figures/first.png").read_bytes() == (tmp_path / "figures/again.png").read_bytes()


def test_a_table_is_cut_on_the_page_and_whole_in_its_file(tmp_path):
    page = Page()
    rows = [["<b>x</b>", Estimate(0.5, 0.25, 0.75), Cell(0.123456, "12%"), True], ["=1+a", None, 2, False]]
    html = page.table("scores", ["<i>", "AUC", "Share", "Kept"], rows, "<u>", limit=1)
    page.save(tmp_path, html)
    assert "&lt;b&gt;x&lt;/b&gt;" in html and "<i>" not in html and "<u>" not in html
    assert "0.250 to 0.750" in html and "1 of 2 rows" in html and "=1+a" not in html
    assert (tmp_path / "tables/scores.csv").read_text(encoding="utf-8-sig").splitlines() == [
        '"<i>","AUC","AUC (lower limit)","AUC (upper limit)","Share","Kept"',
        '"<b>x</b>",0.5,0.25,0.75,0.123456,"Yes"',
        '"\'=1+a",,,,2,"No"',
    ]


@pytest.mark.filterwarnings("error")
def test_without_a_chinese_font_the_svg_keeps_the_text_and_no_png_has_boxes(tmp_path, no_chinese_font):
    page = Page()
    with speaking("zh"):
        html = page.figure("chinese", plot_bars(["年龄", "血压"], {"x": [1, 2]}), "图")
        page.figure("latin", plot_bars(["age"], {"x": [1]}), "图")
        page.save(tmp_path, html)
    figures = tmp_path / "figures"
    assert {path.name for path in figures.iterdir()} == {"chinese.svg", "latin.svg", "latin.png", "README.txt"}
    assert ">年龄</text>" in html and ">血压</text>" in (figures / "chinese.svg").read_text(encoding="utf-8")
    with Image.open(figures / "latin.png") as image:
        assert round(image.info["dpi"][0]) == 300


@pytest.mark.filterwarnings("error")
def test_with_a_chinese_font_there_is_a_png(tmp_path):
    if not text.drawable("年龄"):
        pytest.skip("no Chinese font is installed")
    page = Page()
    page.save(tmp_path, page.figure("chinese", plot_bars(["年龄"], {"x": [1]}), "图"))
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"chinese.svg", "chinese.png"}
