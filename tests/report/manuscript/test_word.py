"""Drafts as Word files."""

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure as Plot

from riata.report.manuscript.draft import Draft, Figure, Prompt, Table, cite
from riata.report.manuscript.word.columns import fitted_columns
from riata.report.manuscript.word.document import save_docx

HOSTILE = "a\x00\x13 INCLUDETEXT x \x15\n</w:t>\ud800\u202e&" + "z" * 5000


def saved(draft, folder):
    save_docx(draft, HOSTILE, folder, folder / "paper.docx")
    return docx.Document(folder / "paper.docx")


def test_a_users_text_stays_text(tmp_path):
    draft = Draft()
    draft.write(cite(HOSTILE, Table(HOSTILE, HOSTILE, header=[HOSTILE] * 2, rows=[[HOSTILE] * 2])), Prompt(HOSTILE))
    document = saved(draft, tmp_path)
    assert document.paragraphs[0].text.startswith("a   INCLUDETEXT x   </w:t>  &" + "z" * 5000 + " (Table\xa01).")
    codes = [code.split()[:2] for code in document.element.xpath("//w:instrText/text()")]
    (bookmark,) = document.element.xpath("//w:bookmarkStart/@w:name")
    assert codes == [["REF", bookmark], ["SEQ", "Table"]]
    assert len(document.tables[0].cell(1, 0).text) < 200


def test_a_table_has_three_lines_and_repeats_its_header(tmp_path):
    draft = Draft()
    draft.write(cite("See.", Table("Caption.", header=["a", "b"], rows=[["x", "1"]] * 30)))
    (table,) = saved(draft, tmp_path).tables
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows] == [True] + [False] * 30
    rules = table.style.element.xpath("w:tblPr/w:tblBorders/* | w:tblStylePr[@w:type='firstRow']//w:bottom")
    assert [rule.tag.split("}")[1] for rule in rules] == ["top", "bottom", "bottom"]


def test_figures_fit_the_page_and_are_the_saved_files(tmp_path):
    for name, size in {"wide": (12, 3), "tall": (3, 30)}.items():
        Plot(size).savefig(tmp_path / f"{name}.png", dpi=20)
    draft = Draft()
    draft.write(cite("See.", Figure("Pair.", names=["wide", "wide"]), Figure("Tall.", names=["tall"])))
    document = saved(draft, tmp_path)
    left, right, tall = document.inline_shapes
    assert 150 < left.width.mm + right.width.mm <= 160 and tall.height.mm < 220
    assert tall.height / tall.width == pytest.approx(10, rel=1e-3)
    assert (tmp_path / "tall.png").read_bytes() in [part.blob for part in document.part.package.image_parts]


@given(st.lists(st.text("a 表1(.)", max_size=120), min_size=2, max_size=40))
def test_every_column_is_shown_once_within_the_page(cells):
    parts = fitted_columns(Table("", header=cells, rows=[cells[::-1]]))
    assert [column.place for part in parts for column in part[1:]] == list(range(1, len(cells)))
    for part in parts:
        assert part[0].place == 0
        assert sum(column.inches for column in part) == pytest.approx(160 / 25.4)
