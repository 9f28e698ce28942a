"""What a reader does with a page in a browser: the calculator, the folds, and taking figures and tables away."""

import io
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import riata
from riata.report.page import Page
from riata.report.study import study_page
from riata.study.request import Request
from riata.study.single_fit import Fitting

MARKUP, CODE = "</script><img src=x onerror=alert(1)>", "constructor"
ROWS = 240


@cache
def table():
    """With every kind of cell that `riata predict` treats in a way of its own."""
    random = np.random.default_rng(0)
    x, bend, noise = random.normal(size=(3, ROWS))
    ward = random.choice(["north", "<i>south</i>", "$& east"], ROWS)
    days, share, weight = random.integers(0, 2000, ROWS), random.integers(5, 95, ROWS), random.integers(50, 99, ROWS)
    score = x + (ward == "north") + days / 1500 + share / 60 - weight / 30 + 1.5 * np.cos(1.5 * bend) + 0.3 * noise
    frame = pd.DataFrame(
        {
            MARKUP: x.round(3),
            CODE: (x + 0.3 * random.normal(size=ROWS)).round(3),
            "bend": bend.round(3),
            "ward": ward,
            "born": (np.datetime64("2001-01-01") + days).astype(str),
            "share": [f"{value}%" for value in share],
            "mass": [f"{value} kg" for value in weight],
        }
    )
    frame.loc[::4, MARKUP], frame.loc[::7, "ward"], frame.loc[1, CODE] = np.nan, None, 5000.0
    return frame, score - score.mean(), random.exponential(size=ROWS)


def with_target(kind):
    frame, score, chance = table()
    years = 1 + np.arange(ROWS) % 5
    return frame.assign(
        **{
            "number": {"y": score},
            "two classes": {"y": np.where(score + chance > 1.5, "$' ill", "well")},
            "many classes": {"y": pd.qcut(score + chance, 3, ["low", "<b>mid</b>", "top"])},
            "count": {"y": np.random.default_rng(1).poisson(years * np.exp(score / 2)), "years": years},
            "survival": {"y": np.arange(ROWS) % 5 > 0, "days": np.ceil(400 * chance * np.exp(-score / 2))},
        }[kind]
    )


@cache
def study(kind, model, **options):
    return riata.analyze(with_target(kind), "y", models=model, repeats=1, time="none", group="none", **options)


@cache
def report(kind, model, **options):
    return study_page(Page(), study(kind, model, **options).results)


@pytest.fixture
def visit(browser, tmp_path):
    context, faults = browser.new_context(offline=True, viewport={"width": 1280, "height": 800}), []

    def visit(html, anchor=""):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda own: own.url.startswith(("data:", "blob:", tmp_path.as_uri())) or faults.append(own))
        page.goto((tmp_path / "report.html").as_uri() + anchor)
        return page

    yield visit
    context.close()
    assert faults == []


TYPE_CASES = """cases => cases.map(cells => {
    const form = document.getElementById('calculator');
    for (const label of form.querySelectorAll('label')) {
        const control = label.lastElementChild, cell = cells[label.firstChild.textContent] ?? '';
        const option = cell && control.options && [...control.options].find(option => option.text === cell);
        control.value = cell && control.options ? option?.value ?? '-1' : cell;
        control.dispatchEvent(new Event('input', {bubbles: true}));
    }
    return [...form.querySelectorAll('.outputs div')]
        .map(line => [line.firstChild.firstChild.data.trim(), line.querySelector('data').value]);
})"""


def cases(kind):
    rows = with_target(kind).iloc[:14].drop(columns=["y", "days"], errors="ignore").copy()
    rows.loc[2, "ward"], rows.loc[3, CODE], rows.loc[5, "bend"], rows.loc[6, "bend"] = "new", -9000.0, 7.0, -6.0
    rows.loc[8, [CODE, "born"]], rows.loc[9, ["share", "mass", "bend"]] = None, None
    rows.loc[10, rows.columns.drop("years", errors="ignore")] = None
    return rows


def calculated(page, rows):
    typed = rows.assign(share=rows["share"].str.rstrip("%"), mass=rows["mass"].str.rstrip(" kg"))
    typed = typed.rename(columns={"share": "share (%)", "mass": "mass (kg)"}).astype(object).where(typed.notna().values)
    cells = [{name: str(cell) for name, cell in row.items() if pd.notna(cell)} for row in typed.to_dict("records")]
    found = pd.DataFrame(map(dict, page.evaluate(TYPE_CASES, cells)))
    return found.rename(columns=lambda title: title.replace("Probability of “", "probability_").rstrip("”"))


def assert_as_predicted(page, model, rows):
    found, expected = calculated(page, rows), model.tabulate(model.read(rows))
    prediction = found.pop("Risk score (0 is average)" if model.target.horizons else "Predicted “y")
    if model.classes:
        assert prediction.tolist() == expected["prediction"].tolist()
    else:
        assert prediction.astype(float).tolist() == pytest.approx(expected["prediction"].tolist(), rel=1e-9)
    assert found.shape[1] == {2: 1}.get(len(model.classes), len(model.classes)) + len(model.target.horizons)
    for title, values in found.items():
        own = expected[title] if title in expected else 1 - expected[f"survival_{title.split()[-1]}"]
        assert values.astype(float).tolist() == pytest.approx(own.tolist(), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("kind", "model", "options"),
    [
        ("number", "ridge", {}),
        ("number", "additive", {}),
        ("two classes", "lasso", {"threshold": "sensitivity=0.98"}),
        ("many classes", "additive", {}),
        ("count", "ridge", {"exposure": "years"}),
        ("survival", "lasso", {"duration": "days"}),
    ],
)
def test_the_calculator_equals_predict(visit, kind, model, options):
    assert_as_predicted(visit(report(kind, model, **options)), study(kind, model, **options).model, cases(kind))


def test_those_models_have_curves_limits_and_imputation():
    model = study("number", "additive").results.plain_models["additive"]
    assert model.predictor["curves"] and MARKUP in model.encoder["imputation"]
    assert study("number", "ridge").results.plain_models["ridge"].encoder["limits"]


def test_so_does_that_of_a_single_fit(visit, tmp_path):
    with_target("number").to_csv(path := tmp_path / "table.csv", index=False)
    folder = Fitting("lasso").run(Request(path, "y", time="none", group="none")).save(tmp_path / "fit")
    assert_as_predicted(visit((folder / "report.html").read_text("utf-8")), riata.load(folder), cases("number"))


def test_the_reasons_are_each_column_against_its_average(visit):
    found, page = study("number", "ridge"), visit(report("number", "ridge"))
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("mass (kg)").fill("200")
    term = next(term for term in found.results.equation.terms if term.column == "mass")
    mean = table()[0]["mass"].str.rstrip(" kg").astype(float).mean()
    first = page.locator(".reasons li").first
    assert first.inner_text().startswith("mass (kg) 200")
    assert float(first.locator("data").get_attribute("value")) == pytest.approx(term.coefficients[0] * (200 - mean))
    assert page.locator(".beyond b").inner_text() == "mass (kg)"


def test_a_slip_of_the_keyboard_is_not_taken_for_a_missing_value(visit):
    page = visit(report("number", "ridge"))
    page.get_by_label("bend").fill("")
    page.get_by_label("bend").press_sequentially("1e")
    assert page.locator(".unreadable b").inner_text() == "bend" and not page.locator(".outputs").is_visible()
    page.get_by_role("button", name="Typical case").click()
    page.locator(".outputs data").wait_for()


def test_the_answers_fit_in_six_screens_and_the_rest_opens_by_link_or_for_printing(visit):
    page = visit(report("number", "ridge"))
    assert page.locator("section.folded").first.bounding_box()["y"] < 6 * 800
    assert page.locator("details[open]").count() == 0
    page.get_by_role("link", name="Methods").press("Enter")
    assert page.locator(".methods").is_visible() and 0 <= page.locator("nav").bounding_box()["y"] < 10
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 1
    assert visit(report("number", "ridge"), "#table-scores").locator("#table-scores table").is_visible()
    numbers = [text.split() for text in page.locator(".counted").all_text_contents()]
    for kind in ("Figure", "Table"):
        own = [int(number) for word, number in numbers if word == kind]
        assert own == list(range(1, len(own) + 1)) != []


def downloaded(page, control):
    with page.expect_download() as download:
        control.press("Enter")
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_figure_downloads_as_svg_and_png_and_a_tap_enlarges_it(visit):
    page = visit(report("number", "ridge"))
    figure = page.locator("#figure-importance")
    name, svg = downloaded(page, figure.get_by_role("button", name="SVG"))
    assert name == "importance.svg" and "bend" in [text.text for text in ElementTree.XML(svg).iterfind(".//{*}text")]
    name, png = downloaded(page, figure.get_by_role("button", name="PNG"))
    with Image.open(io.BytesIO(png)) as image:
        assert (name, image.width, round(image.info["dpi"][0])) == ("importance.png", 2160, 300)
        assert (0, 114, 178) in {colour for _, colour in image.convert("RGB").getcolors(10**6)}
    page.set_viewport_size({"width": 390, "height": 800})
    assert figure.locator("svg").bounding_box()["width"] <= 390
    figure.locator("svg").click()
    assert figure.locator("svg").evaluate("svg => svg.getScreenCTM().a") > 1.5
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.fixture
def listed(visit):
    """A page with one more table, and that table."""
    rows = [
        ["=1+a", -2.5],
        ["\N{EM SPACE}its level", 7],
        ["<b>x</b>", None],
        *([f"row {n}", 90.0 * n] for n in range(20)),
    ]
    maker = Page()
    extra = maker.table("extra", ["Name", "Size"], rows, "Extra")
    page = visit(str(report("number", "ridge")).replace("<footer>", f"{extra}<footer>"))
    return page, page.locator("#table-extra")


def names(table):
    return [text.strip() for text in table.locator("tr:visible td:first-child").all_text_contents()]


def test_a_table_sorts_by_value_and_is_searched_with_levels_kept_under_their_column(listed):
    _, table = listed
    before, size = names(table), table.get_by_role("button", name="Size")
    size.press("Enter")
    assert names(table) == ["=1+a", "its level", *before[3:], "<b>x</b>"]
    size.press("Enter")
    assert names(table) == [*before[:2:-1], "=1+a", "its level", "<b>x</b>"]
    size.press("Enter")
    assert names(table) == before
    table.get_by_role("searchbox").fill("LEVEL")
    assert names(table) == ["=1+a", "its level"]


def test_a_table_downloads_and_pastes_with_its_text_as_text(listed):
    page, table = listed
    name, csv = downloaded(page, table.get_by_role("link", name="CSV"))
    assert name == "extra.csv" and csv.decode("utf-8-sig").splitlines()[:2] == ['"Name","Size"', '"\'=1+a",-2.5']
    table.get_by_role("button", name="Copy").click()
    page.evaluate(
        "void (document.onpaste = e => self.pasted = ['text/html', 'text/plain'].map(k => e.clipboardData.getData(k)))"
    )
    table.get_by_role("searchbox").press("ControlOrMeta+V")
    html, text = page.evaluate("pasted")
    assert text.splitlines()[:2] == ["Name\tSize", "'=1+a\t-2.50"]
    assert html.count("<tr>") == 24 and "&lt;b&gt;x" in html and "<button" not in html
