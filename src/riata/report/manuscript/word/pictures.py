"""A saved figure in a Word document."""

from __future__ import annotations

import re
from io import BytesIO
from pathlib import Path

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shape import InlineShape
from docx.shared import Emu, Pt
from docx.text.run import Run
from matplotlib.figure import Figure

from riata.plots.saving import to_png
from riata.report.manuscript.word.styles import TEXT_HEIGHT, TEXT_WIDTH

TALLEST = 0.8 * TEXT_HEIGHT  # with room for its caption
# [MS-ODRAWXML]: a picture may have an SVG, which Word 2016 and later draw in place of its bitmap.
_SVG_EXTENSION = (
    '<a:extLst {names}><a:ext uri="{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}">'
    '<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main" r:embed="{relation}"/>'
    "</a:ext></a:extLst>"
)


def has_png(folder: Path, name: str) -> bool:
    """It has none if this machine lacks a font for its text."""
    return (folder / f"{name}.png").exists()


def add_picture(run: Run, folder: Path, name: str, description: str, share: float) -> None:
    """At the size at which it was drawn, or smaller if its `share` of the line is."""
    shape = run.add_picture(str(folder / f"{name}.png")) if has_png(folder, name) else _add_svg(run, folder, name)
    scale = min(1, 0.995 * share * TEXT_WIDTH / shape.width, TALLEST / shape.height)
    shape.width, shape.height = Emu(int(shape.width * scale)), Emu(int(shape.height * scale))
    shape._inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})  # LibreOffice would add margins
    shape._inline.docPr.set("descr", description)


def _add_svg(run: Run, folder: Path, name: str) -> InlineShape:
    """The reader's fonts draw it. The bitmap, for a program that cannot, says where the figure is."""
    svg = (folder / f"{name}.svg").read_bytes()
    width, height = (Pt(float(size)) for size in re.findall(rb' (?:width|height)="([\d.]+)pt"', svg)[:2])
    notice = Figure(figsize=(width.inches, height.inches))
    notice.text(0.5, 0.5, f"figures/{name}.svg", ha="center", size=9)
    shape = run.add_picture(BytesIO(to_png(notice)), width, height)
    part = Part(PackURI(f"/word/media/{name}.svg"), "image/svg+xml", svg, run.part.package)
    relation = run.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE)
    (blip,) = shape._inline.xpath(".//a:blip")
    blip.append(parse_xml(_SVG_EXTENSION.format(names=nsdecls("a", "r"), relation=relation)))
    return shape
