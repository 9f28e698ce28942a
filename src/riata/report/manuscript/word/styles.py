"""The empty Word document: its page, and the styles from which all its formatting comes."""

from __future__ import annotations

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Mm, Pt

from riata.language import current_language

TEXT_WIDTH, TEXT_HEIGHT, MARGIN = Mm(160), Mm(247), Mm(25)  # of A4
TABLE_POINTS, CELL_PADDING = 9, Pt(4)
PROMPT, THREE_LINES = "Author Prompt", "Three-Line Table"

_LEFT, _CENTRE = WD_ALIGN_PARAGRAPH.LEFT, WD_ALIGN_PARAGRAPH.CENTER
# The size in points, whether it is bold, the points before and after, and the alignment.
_PARAGRAPHS = {
    "Title": (17, True, 0, 12, _CENTRE),
    "Author": (11, False, 0, 12, _CENTRE),
    "Heading 1": (14, True, 18, 6, _LEFT),
    "Heading 2": (11.5, True, 12, 4, _LEFT),
    "Abstract": (11, False, 0, 6, _LEFT),
    "Body Text": (11, False, 0, 8, _LEFT),
    "Equation": (10, False, 0, 6, _LEFT),
    "Figure": (11, False, 8, 2, _CENTRE),
    "Caption": (10, False, 6, 10, _LEFT),
    "Table Caption": (10, False, 10, 4, _LEFT),
    "Table Text": (TABLE_POINTS, False, 1.5, 1.5, _LEFT),
    "Table Number": (TABLE_POINTS, False, 1.5, 1.5, _CENTRE),
    "Table Note": (8.5, False, 4, 12, _LEFT),
    "Bibliography": (10, False, 0, 4, _LEFT),
    "Footer": (9, False, 0, 0, _CENTRE),
}
_KEPT = {"Normal", "Default Paragraph Font", "Normal Table", "No List", "Strong", "Table Grid"}
_OURS = {"Author", "Abstract", "Equation", "Figure", "Table Caption", "Table Text", "Table Number", "Table Note"}
_LEFTOVERS = ("/thumbnail", "/stylesWithEffects", "/customXml", "/numbering")
_RULE = 'w:val="single" w:space="0" w:color="000000"'
_TABLE_STYLE = f"""
<w:name w:val="{THREE_LINES}"/><w:basedOn w:val="TableNormal"/>
<w:tblPr>
  <w:tblBorders><w:top {_RULE} w:sz="12"/><w:bottom {_RULE} w:sz="12"/></w:tblBorders>
  <w:tblCellMar>
    <w:left w:w="{CELL_PADDING.twips}" w:type="dxa"/><w:right w:w="{CELL_PADDING.twips}" w:type="dxa"/>
  </w:tblCellMar>
</w:tblPr>
<w:tblStylePr w:type="firstRow">
  <w:rPr><w:b/></w:rPr>
  <w:tcPr><w:tcBorders><w:top {_RULE} w:sz="12"/><w:bottom {_RULE} w:sz="6"/></w:tcBorders></w:tcPr>
</w:tblStylePr>
"""


def element(tag: str, inside: str = "", **attributes: object) -> BaseOxmlElement:
    """Of WordprocessingML, for what python-docx has no name for. `inside` is XML, and so never a user's text."""
    made = parse_xml(f"<w:{tag} {nsdecls('w')}>{inside}</w:{tag}>")
    for name, value in attributes.items():
        made.set(qn(f"w:{name}"), str(value))
    return made


def style_id(name: str) -> str:
    """Giving it to an element directly is many times quicker than python-docx's search by name."""
    return name.replace(" ", "")


def blank_document() -> Document:
    document = docx.Document()
    _clear(document)
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = MARGIN
    _set_language(document)
    _add_styles(document)
    return document


def _clear(document: Document) -> None:
    """python-docx's template is a Word 2010 file with a preview, an author and a hundred coloured styles."""
    for relations in (document.part.package.rels, document.part.rels):
        for key in [key for key, relation in relations.items() if relation.reltype.endswith(_LEFTOVERS)]:
            del relations[key]
    for style in list(document.styles):
        if style.name not in _KEPT:
            style.delete()
    properties = document.core_properties._element
    properties[:] = []
    for setting in document.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")
    for stale in document.settings.element.xpath("w:zoom | w:proofState | w:savePreviewPicture"):
        stale.getparent().remove(stale)


def _set_language(document: Document) -> None:
    """An English paper may hold Chinese names too."""
    latin = dict.fromkeys(("ascii", "hAnsi", "cs"), "Times New Roman")
    (defaults,) = document.styles.element.xpath("w:docDefaults/w:rPrDefault/w:rPr")
    defaults[:] = [
        element("rFonts", eastAsia="SimSun", **latin),
        element("sz", val=22),
        element("lang", val="en-GB", eastAsia="zh-CN"),
    ]
    for theme in document.settings.element.xpath("w:themeFontLang"):
        theme.set(qn("w:eastAsia"), "zh-CN")
    document.core_properties.language = "zh-CN" if current_language() == "zh" else "en-GB"


def _add_styles(document: Document) -> None:
    styles = document.styles
    for name, (size, bold, before, after, alignment) in _PARAGRAPHS.items():
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name not in _OURS)
        style.style_id, style.base_style, style.quick_style = style_id(name), styles["Normal"], True
        style.font.size, style.font.bold = Pt(size), bold or None
        layout = style.paragraph_format
        layout.space_before, layout.space_after, layout.alignment = Pt(before), Pt(after), alignment
        layout.line_spacing, layout.widow_control = {"Body Text": 1.4, "Abstract": 1.15}.get(name, 1.0), True
        layout.keep_with_next = bold or name in ("Figure", "Table Caption") or None
        layout.keep_together = name in ("Caption", "Table Note") or None
        if bold:
            style.element.rPr.get_or_add_rFonts().set(qn("w:eastAsia"), "SimHei")
    for level in (1, 2):
        styles[f"Heading {level}"].element.pPr.append(element("outlineLvl", val=level - 1))
        styles[f"Heading {level}"].next_paragraph_style = styles["Body Text"]
    styles["Table Caption"].base_style = styles["Caption"]
    for name in ("Bibliography", "Equation"):
        styles[name].paragraph_format.left_indent = Mm(7)
    styles["Bibliography"].paragraph_format.first_line_indent = Mm(-7)
    if current_language() == "zh":
        styles["Body Text"].paragraph_format.first_line_indent = Pt(22)  # two characters
    prompt = styles.add_style(PROMPT, WD_STYLE_TYPE.CHARACTER)
    prompt.quick_style = True
    prompt.element.get_or_add_rPr().append(element("shd", val="clear", color="auto", fill="FFF2A8"))
    styles.element.append(element("style", _TABLE_STYLE, type="table", customStyle=1, styleId=style_id(THREE_LINES)))
