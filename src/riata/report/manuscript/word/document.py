"""A draft as a Word file. Numbers of tables, figures and pages are fields, so they follow the author's edits."""

from __future__ import annotations

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.shared import Inches, Pt
from docx.text.paragraph import Paragraph as WordParagraph
from docx.text.run import Run

from riata.language import current_language, tr
from riata.report.manuscript.draft import Cited, Draft, Exhibit, Figure, Lead, Paragraph, Part, Prompt, Table
from riata.report.manuscript.word.columns import Column, fitted_columns
from riata.report.manuscript.word.pictures import add_picture, has_png
from riata.report.manuscript.word.styles import PROMPT, THREE_LINES, blank_document, element, style_id
from riata.report.manuscript.wording import abridged

# What XML cannot hold, what breaks a line, and what would reverse the text after it. Word's field marks are among them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_INDENT = "\N{EM SPACE}"
UNBROKEN_ROWS = 16  # a longer table may run over a page's end


def save_docx(draft: Draft, title: str, figures: Path, path: Path) -> None:
    """`figures` is the folder in which the page saved them."""
    writer = _Writer(figures)
    for block in draft.blocks:
        writer.add(block)
    writer.document.core_properties.title = _printable(title)[:255]
    stream = BytesIO()
    writer.document.save(stream)
    # python-docx stamps each part with the time of day.
    with ZipFile(stream) as stamped, ZipFile(path, "w") as archive:
        for name in stamped.namelist():
            archive.writestr(ZipInfo(name), stamped.read(name), ZIP_DEFLATED, 1)


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _run(paragraph: WordParagraph, text: str, style: str = "") -> Run:
    run = paragraph.add_run()
    run._r.add_t(_printable(text))
    if style:
        run._r.style = style_id(style)
    if current_language() == "zh" and "“" in text:  # Latin fonts have these marks too, but narrow
        run._r.get_or_add_rPr()._insert_rFonts(element("rFonts", hint="eastAsia"))
    return run


def _field(paragraph: WordParagraph, code: str, value: str, style: str = "") -> None:
    """With its value, so that it reads right before Word has updated it."""

    def add(inside: object) -> None:
        run = paragraph.add_run()._r
        run.style = style_id(style) or None
        run.append(inside)

    add(element("fldChar", fldCharType="begin"))
    add(element("instrText", code))
    add(element("fldChar", fldCharType="separate"))
    _run(paragraph, value, style)
    add(element("fldChar", fldCharType="end"))


def _bookmark(exhibit: Exhibit) -> int:
    return 10_000 * (1 + isinstance(exhibit, Table)) + 1000 * exhibit.supplementary + exhibit.number


class _Writer:
    def __init__(self, figures: Path) -> None:
        self.document, self.figures, self.chinese = blank_document(), figures, current_language() == "zh"
        self.space = "" if self.chinese else " "
        footer = self.document.sections[0].footer.paragraphs[0]
        _field(footer, "PAGE", "1")

    def add(self, block: Paragraph | Exhibit) -> None:
        if isinstance(block, Figure):
            self._figure(block)
        elif isinstance(block, Table):
            self._table(block)
        elif isinstance(block, Paragraph):
            paragraph = self._paragraph(block.style)
            paragraph.paragraph_format.page_break_before = block.new_page or None
            for index, part in enumerate(block.parts):
                self._part(paragraph, self.space * bool(index), part)

    def _paragraph(self, style: str) -> WordParagraph:
        paragraph = self.document.add_paragraph()
        paragraph._p.style = style_id(style)
        return paragraph

    def _part(self, paragraph: WordParagraph, space: str, part: Part) -> None:
        if isinstance(part, str):
            _run(paragraph, space + part)
        elif isinstance(part, Lead):
            _run(paragraph, tr("{label}:", label=part.text), "Strong")
        elif isinstance(part, Cited):
            self._cited(paragraph, space + part.sentence, part.exhibits)
        else:
            if space:
                _run(paragraph, space)
            numbered = part.item and paragraph._p.style != "Title"
            text = tr("Item {item}: {text}", item=part.item, text=part.text) if numbered else part.text
            _run(paragraph, f"【{text}】" if self.chinese else f"[{text}]", PROMPT)

    def _cited(self, paragraph: WordParagraph, sentence: str, exhibits: tuple[Exhibit, ...]) -> None:
        opening, between, closing, stop = "（、）。" if self.chinese else (" (", ", ", ")", ".")
        sentence = sentence.removesuffix(stop)
        for index, exhibit in enumerate(exhibits):
            _run(paragraph, between if index else sentence + opening)
            _field(paragraph, rf"REF _Ref{_bookmark(exhibit)} \h \* MERGEFORMAT", f"{exhibit.prefix}{exhibit.number}")
        _run(paragraph, closing + stop)

    def _caption(self, exhibit: Exhibit, style: str) -> WordParagraph:
        paragraph, mark = self._paragraph(style), _bookmark(exhibit)
        if exhibit.number:
            paragraph._p.append(element("bookmarkStart", id=mark, name=f"_Ref{mark}"))
            _run(paragraph, exhibit.prefix, "Strong")
            sequence = exhibit.word + "_S" * exhibit.supplementary
            _field(paragraph, rf"SEQ {sequence} \* ARABIC", str(exhibit.number), "Strong")
            paragraph._p.append(element("bookmarkEnd", id=mark))
            _run(paragraph, "\N{IDEOGRAPHIC SPACE}" if self.chinese else ". ", "Strong")
        titled = exhibit.number and isinstance(exhibit, Table)  # in Chinese, such a title has no full stop
        _run(paragraph, exhibit.caption.removesuffix("。" * bool(titled)), "Strong" * bool(exhibit.number))
        return paragraph

    def _figure(self, figure: Figure) -> None:
        frame = self._paragraph("Figure")
        for name in figure.names:
            add_picture(frame.add_run(), self.figures, name, _printable(figure.caption), 1 / len(figure.names))
        caption = self._caption(figure, "Caption")
        self._part(caption, self.space, figure.note)
        if not all(has_png(self.figures, name) for name in figure.names):
            advice = tr(
                "This figure is an SVG, as the computer that made it had no font for some of its text. If you see only "
                "a file name, open the draft in Word 2016 or later, or insert that file."
            )
            self._part(caption, self.space, Prompt(advice))

    def _table(self, table: Table) -> None:
        self._caption(table, "Table Caption")
        for index, columns in enumerate(fitted_columns(table)):
            if index:
                _run(self._paragraph("Table Caption"), tr("Continued, with further columns."))
            self._grid(table, columns)
        _run(self._paragraph("Table Note"), table.note)

    def _grid(self, table: Table, columns: list[Column]) -> None:
        lines = [table.header, *table.rows]
        grid = self.document.add_table(len(lines), len(columns))
        grid._tbl.tblStyle_val, grid.autofit = style_id(THREE_LINES), False
        for made, column in zip(grid.columns, columns, strict=True):
            made.width = Inches(column.inches)
        for number, (row, line) in enumerate(zip(grid.rows, lines, strict=True)):
            row._tr.get_or_add_trPr().extend([element("cantSplit"), *[element("tblHeader")] * (number == 0)])
            # Neither the header nor the note is left alone on a page.
            stays = len(lines) <= UNBROKEN_ROWS or number < 3 or number > len(lines) - 3
            for cell, column in zip(row.cells, columns, strict=True):
                cell.width, (paragraph,) = Inches(column.inches), cell.paragraphs
                paragraph._p.style = style_id("Table Number" if column.place and not table.prose else "Table Text")
                if stays:
                    paragraph.paragraph_format.keep_with_next = True
                if number == 0:
                    cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
                text = line[column.place] if table.prose else abridged(line[column.place])
                _fill(paragraph, column.lines(text), "Strong" * (number - 1 == table.bold))


def _fill(paragraph: WordParagraph, lines: list[str], style: str) -> None:
    if lines[0].startswith(_INDENT):
        paragraph.paragraph_format.left_indent = Pt(9)
    run = _run(paragraph, lines[0].removeprefix(_INDENT), style)
    for line in lines[1:]:
        run.add_break()
        run.add_text(_printable(line))
