import numpy as np
import pandas as pd
import pytest

from riata import diagnose
from riata.language import speaking
from riata.report.diagnosis import TableDiagnosis, diagnosis_page, diagnosis_section
from riata.report.page import Page


def table(rows, columns):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 9))[:, np.arange(columns) % 9] + 0.2 * random.normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("a rather long name for the measurement numbered ")


def test_figures_that_would_be_blank_or_all_alike_become_sentences():
    page, unrelated = Page(), table(500, 3).set_axis(list("abc"), axis=1)
    assert "No two columns correlate at 0.3" in diagnosis_section(page, diagnose(unrelated)) and not page.figures
    html = diagnosis_section(page, diagnose(unrelated.assign(total=unrelated.sum(axis=1))))
    assert "VIF is infinite: a, b, c and total." in html and "collinearity-vif" not in page.figures


@pytest.mark.parametrize(("rows", "columns"), [(30, 12), (200, 60), (30, 5000)])
def test_the_section_stays_small_and_its_heatmap_readable(rows, columns):
    page = Page()
    html = diagnosis_section(page, diagnose(table(rows, columns)))
    assert len(html) < 200_000
    assert ("collinearity-vif" in page.figures) == (columns < rows)
    figure, _ = page.figures["collinearity-heatmap"]
    names = [text for text in figure.axes[0].texts if text.get_horizontalalignment() == "right"]
    assert len({text.get_text() for text in names}) == min(columns, 40)
    boxes = [text.get_window_extent() for text in names]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("columns", [1, 50])
def test_the_page_holds_every_coefficient_for_many_classes(columns):
    page = Page()
    diagnosis = diagnose(table(30, columns), list("abc") * 10)
    html = diagnosis_page(page, TableDiagnosis(diagnosis, "file.csv", "kind", []))
    header, rows = page.tables["collinearity-coefficients"]
    assert [row[header.index("Ridge")] for row in rows] == list(diagnosis.comparison.coefficients["ridge"])
    assert ("Least squares" in html) == (columns == 1)


def test_a_missing_level_is_named_in_chinese():
    frame = table(40, 2).set_axis(["a", "b"], axis=1).assign(site=["x", "x", "y", None] * 10, unknown=[0, 0, 0, 1] * 10)
    diagnosis = diagnose(frame, frame["a"] + frame["unknown"])
    with speaking("zh"):
        texts = diagnosis_page(Page(), TableDiagnosis(diagnosis, "", "y", [])), repr(diagnosis)
    assert all("site=" in text and "(missing)" not in text for text in texts)
