"""Write a manuscript's files among a study's reports."""

import io
import warnings
from dataclasses import replace
from html import escape
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from phenotree.manuscript.contents import DOUBLE_COLUMN, SINGLE_COLUMN, Manuscript
from phenotree.manuscript.document import word_file
from phenotree.report.theme import NOTICE, themed
from phenotree.report.workspace import Workspace, show_html
from phenotree.storage.atomic import replacing

_FOLDER, _DOCUMENT = "manuscript", "manuscript.docx"
_DPI, _SMALLEST_FONT = 300, 6


def write_manuscript(work: Workspace, manuscript: Manuscript) -> Path:
    """Write a Word file, and each figure as PDF and 300 dpi PNG, and show links to them.

    Parameters
    ----------
    work
        The files go in the folder `manuscript` of its reports.
    manuscript
        From a study's `narrative.manuscript`.

    Examples
    --------
    >>> from phenotree.manuscript.contents import Manuscript
    >>> from phenotree.report import Workspace
    >>> draft = Manuscript("A title", [["We counted."]], ["There were 120."], [], [])
    >>> write_manuscript(Workspace(".", "mine"), draft).as_posix()
    {'text/html': ...}
    'reports/mine/manuscript/manuscript.docx'
    """
    manuscript = replace(
        manuscript,
        tables=[table for table in manuscript.tables if not table.cells.empty],
        plates=[plate for plate in manuscript.plates if plate.figure.get_label() != NOTICE],
    )
    files: dict[str, bytes] = {}
    for number, plate in enumerate(manuscript.plates, 1):
        files |= {f"figure_{number}.{kind}": data for kind, data in _printed(plate.figure).items()}
    pictures = [data for name, data in files.items() if name.endswith(".png")]
    files = {_DOCUMENT: word_file(manuscript, pictures)} | files
    folder = work.reports / _FOLDER
    for name, data in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(data)
    links = " · ".join(f'<a href="{_FOLDER}/{name}">{name}</a>' for name in files)
    show_html(
        f"<p>{links}</p><p>These are in {escape(str(Path('reports', work.study, _FOLDER)))}.</p>"
    )
    return folder / _DOCUMENT


def _printed(figure: Figure) -> dict[str, bytes]:
    """Bring a figure to the width of one column or two, and return it in each format."""
    width, height = figure.get_size_inches()
    scale = (SINGLE_COLUMN if width < 1.3 * SINGLE_COLUMN else DOUBLE_COLUMN) / width
    figure.set_size_inches(width * scale, height * scale)
    files = {"png": io.BytesIO(), "pdf": io.BytesIO()}
    # Journals ask for fonts that stay text, and refuse Matplotlib's default of Type 3.
    with themed(), matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for text, size in [(each, each.get_fontsize()) for each in figure.findobj(Text)]:
            text.set_fontsize(max(float(size) * scale, _SMALLEST_FONT))
        figure.savefig(files["png"], format="png", dpi=_DPI)
        figure.set_layout_engine("none")
        figure.savefig(files["pdf"], format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return {kind: file.getvalue() for kind, file in files.items()}
