"""Lay a manuscript out in Word. All text goes in as plain runs, so none is ever read as a field."""

import io
import re
from collections.abc import Sequence
from itertools import batched
from typing import Any

import docx
import numpy as np
import pandas as pd
from docx.document import Document
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor

from phenotree.manuscript.contents import DOUBLE_COLUMN, Manuscript, Paragraph, Plate, Table
from phenotree.manuscript.references import Reference
from phenotree.report.workspace import cell_text

_MOST_COLUMNS = 7
# In inches.
_TALLEST_FIGURE, _LETTER, _CELL_MARGINS = 8.6, 0.068, 0.27
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def word_file(manuscript: Manuscript, pictures: Sequence[bytes]) -> bytes:
    document, cited = _blank(manuscript.title), list[Reference]()
    document.add_heading(_plain(manuscript.title), 0)
    if credit := manuscript.credit:
        document.add_paragraph(_plain(f"Data: {credit}"))
    document.add_heading("Methods")
    for paragraph in manuscript.methods:
        _add_cited(document, paragraph, cited)
    document.add_heading("Results")
    for text in filter(None, manuscript.results):
        document.add_paragraph(_plain(text))
    document.add_heading("References")
    for reference in cited:
        document.add_paragraph(reference.text, "List Number")
    document.add_heading("Tables").paragraph_format.page_break_before = True
    for number, table in enumerate(manuscript.tables, 1):
        _add_table(document, number, table)
    document.add_heading("Figures").paragraph_format.page_break_before = True
    for number, (plate, picture) in enumerate(zip(manuscript.plates, pictures, strict=True), 1):
        _add_figure(document, number, plate, picture)
    document.save(file := io.BytesIO())
    return file.getvalue()


def _blank(title: str) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    sizes = {"Normal": 10.5, "Title": 17, "Heading 1": 13, "Caption": 9.5, "List Number": 9.5}
    for name, size in sizes.items():
        font = document.styles[name].font
        font.name, font.size, font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
    document.styles["Caption"].font.bold = False
    about = document.core_properties
    about.title, about.author, about.comments = _plain(title)[:255], "", ""
    return document


def _add_cited(document: Document, parts: Paragraph, cited: list[Reference]) -> None:
    """Number references in the order of their first citation."""
    paragraph, follows_citation = document.add_paragraph(), False
    for part in parts:
        if isinstance(part, Reference):
            cited += [part] * (part not in cited)
            number = f"{',' * follows_citation}{cited.index(part) + 1}"
            paragraph.add_run(number).font.superscript = True
        else:
            paragraph.add_run(_plain(part))
        follows_citation = isinstance(part, Reference)


def _add_table(document: Document, number: int, table: Table) -> None:
    """A table that is too wide for the page goes on in another, with its first column again."""
    others = range(1, table.cells.shape[1])
    parts = -(-len(others) // (_MOST_COLUMNS - 1))
    for part, columns in enumerate(batched(others, -(-len(others) // parts), strict=False)):
        caption = _add_caption(document, f"Table {number}{', continued' * bool(part)}", table.title)
        caption.paragraph_format.keep_with_next, caption.paragraph_format.space_before = (
            True,
            Pt(14),
        )
        _add_grid(document, table.cells.iloc[:, [0, *columns]])
    note = document.add_paragraph()
    note.paragraph_format.space_before = Pt(4)
    note.add_run(_plain(table.note)).font.size = Pt(8)


def _add_grid(document: Document, cells: pd.DataFrame) -> None:
    """Draw a journal's three rules, with a heading that repeats on each page."""
    lines = [
        list(map(str, cells)),
        *(list(map(cell_text, row)) for row in cells.astype(object).to_numpy()),
    ]
    widths = _column_widths(lines)
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Inches(width)
    for index, line in enumerate(lines):
        row = grid.add_row()
        marks = ["w:cantSplit", *["w:tblHeader"] * (index == 0)]
        row._tr.get_or_add_trPr().extend(map(OxmlElement, marks))
        rules = ["top", "bottom"] if index == 0 else ["bottom"] * (index == len(lines) - 1)
        for cell, text in zip(row.cells, line, strict=True):
            layout = cell.paragraphs[0].paragraph_format
            layout.space_before = layout.space_after = Pt(2)
            # A short table stays on one page, and no table is parted from its note.
            layout.line_spacing, layout.keep_with_next = 1, len(lines) < 20 or bool(rules)
            font = cell.paragraphs[0].add_run(_plain(text)).font
            font.size, font.bold = Pt(8), index == 0
            if rules:
                _rule(cell, rules)


def _column_widths(lines: list[list[str]]) -> np.ndarray:
    """Give each column its longest word, and share the rest by how much of its cells would wrap."""
    words = np.max([[max(map(len, text.split()), default=0) for text in line] for line in lines], 0)
    longest = np.max([list(map(len, line)) for line in lines[1:]], axis=0)
    least = _CELL_MARGINS + _LETTER * np.clip(words, 1, 14)
    wanted = np.clip(longest - words, 0, 30) + 1
    widths = least + max(DOUBLE_COLUMN - least.sum(), 0) * wanted / wanted.sum()
    return widths * DOUBLE_COLUMN / widths.sum()


def _rule(cell: Any, sides: list[str]) -> None:
    borders, line = OxmlElement("w:tcBorders"), {qn("w:val"): "single", qn("w:sz"): "6"}
    borders.extend(OxmlElement(f"w:{side}", line) for side in sides)
    cell._tc.get_or_add_tcPr().append(borders)


def _add_figure(document: Document, number: int, plate: Plate, picture: bytes) -> None:
    width, height = plate.figure.get_size_inches()
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next = True
    shown = Inches(width * min(1, _TALLEST_FIGURE / height))
    shape = paragraph.add_run().add_picture(io.BytesIO(picture), shown)
    shape._inline.docPr.set("descr", _plain(plate.legend))
    _add_caption(document, f"Figure {number}", plate.legend).paragraph_format.space_after = Pt(18)


def _add_caption(document: Document, label: str, text: str) -> Any:
    caption = document.add_paragraph(style="Caption")
    caption.add_run(f"{label}. ").bold = True
    caption.add_run(_plain(text))
    return caption


def _plain(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
