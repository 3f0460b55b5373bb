"""A notebook's place to read earlier results, write its own, and show them."""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from phenotree.core.errors import InputError
from phenotree.report.lineage import Lineage
from phenotree.report.theme import themed
from phenotree.report.wording import number
from phenotree.storage.atomic import replacing, to_csv, write_text
from phenotree.storage.layout import Layout
from phenotree.storage.paths import plink_set

_MOST_SHOWN_ROWS = 1_000
_NO_GLYPH = "Glyph .* missing from font"
_HEADINGS = {
    "finding": "",
    "certainty": "<h3>How sure is it?</h3>",
    "next_steps": "<h3>What to do next</h3>",
}


@dataclass(frozen=True)
class Workspace(Layout):
    """The folders of one study. What is shown may be shared; what is saved may hold patients.

    Parameters
    ----------
    out
        The folder that holds `data/derived`, `figures` and `reports`.
    study
        The name of the study's folder in each of those.

    Examples
    --------
    >>> import pandas as pd
    >>> from phenotree.report import Workspace
    >>> work = Workspace(".", "mine")
    >>> work.save_table(pd.DataFrame({"patients": [120]}), "counts.csv")
    >>> work.need("counts.csv", made_by="01_count").as_posix()
    'data/derived/mine/counts.csv'
    """

    def need(self, name: str, made_by: str) -> Path:
        """Return the path of an earlier notebook's result, if it is there and up to date."""
        if not (self.results / name).is_file():
            raise InputError(f"{self.results / name} is absent. Run the notebook {made_by} first.")
        self._lineage.read(name)
        return self.results / name

    def made(self, name: str, notebook: str) -> None:
        """Note that a result rests on all that was read so far, for `need` to check."""
        self._lineage.record(name, notebook)

    def locate(self, table: Any) -> Any:
        """Find a file from the project's folder, as the driver does. Other names are kept."""
        if isinstance(table, list):
            return [*map(self.locate, table)]
        for path in (Path(self.out, table), Path(table)):
            if path.is_file() or all(map(Path.is_file, plink_set(path))):
                self._lineage.read(str(path.resolve()))
                return str(path)
        return table

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.results)

    def save_table(self, table: pd.DataFrame, name: str) -> None:
        """Write a CSV or Parquet file among the results."""
        if name.endswith(".csv"):
            write_text(self.results / name, to_csv(table))
        else:
            with replacing(self.results / name) as draft:
                table.to_parquet(draft)

    def show_figure(
        self, figure: Figure, name: str, caption: str, *, is_cover: bool = False
    ) -> None:
        """Save a figure as PNG and SVG, and show it. The cover also goes on the index page."""
        png = io.BytesIO()
        with themed(), warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", _NO_GLYPH)
            figure.savefig(png, format="png")
            figure.set_layout_engine("none")  # It is laid out now, and that is the slow part.
            with replacing(self.figures / f"{name}.svg") as draft:
                figure.savefig(draft, metadata={"Date": None})
        with replacing(self.figures / f"{name}.png") as draft:
            draft.write_bytes(png.getvalue())
        # The SVG keeps text as text, so a browser can show scripts that our font lacks.
        if any(re.match(_NO_GLYPH, str(each.message)) for each in caught):
            image = {"image/svg+xml": (self.figures / f"{name}.svg").read_text("utf-8")}
        else:
            image = {"image/png": base64.b64encode(png.getvalue()).decode()}
        size = {"image/png": {"width": round(100 * figure.get_figwidth())}}
        tags = {"phenotree": {"cover": is_cover}}
        display(image | {"text/plain": caption}, raw=True, metadata=size | tags)
        show_html(f'<p class="caption">{escape(caption)}</p>')


def table_html(table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        # The classes keep JupyterLab from reading "$" as mathematics.
        cells = table.astype(object).map(cell_text)
        return cells.to_html(index=False, border=0, classes="tex2jax_ignore mathjax_ignore")


def show_table(
    table: pd.DataFrame, *, if_empty: str = "None.", folded: str | None = None, note: str = ""
) -> None:
    """Show a table of summaries, with numbers to three significant digits.

    Parameters
    ----------
    table
        Its index is not shown, and nor are rows past the 1,000th.
    if_empty
        What to say in place of a table without rows.
    folded
        A heading behind which to fold the table away.
    note
        A footnote.

    Examples
    --------
    >>> import pandas as pd
    >>> from phenotree.report import show_table
    >>> show_table(pd.DataFrame({"Mean age": [61.4815]}))
    {'text/html': '...<td>61.5</td>...'}
    """
    if table.empty:
        return show_text(if_empty)
    html = f'<div class="table">{table_html(table.head(_MOST_SHOWN_ROWS))}</div>'
    if len(table) > _MOST_SHOWN_ROWS:
        html += f'<p class="caption">The first {_MOST_SHOWN_ROWS:,} of {len(table):,} rows.</p>'
    if note:
        html += f'<p class="caption">{escape(note)}</p>'
    return show_html(
        f"<details><summary>{escape(folded)}</summary>{html}</details>" if folded else html
    )


def show_text(text: str) -> None:
    """Show a paragraph.

    Parameters
    ----------
    text
        Plain text, which is never read as HTML or mathematics.

    Examples
    --------
    >>> from phenotree.report import show_text
    >>> show_text("CRP < 5")
    {'text/html': '<p ...>CRP &lt; 5</p>'}
    """
    show_html(_paragraph(text))


def show_finding(
    *paragraphs: str,
    is_headline: bool = False,
    certainty: Sequence[str] = (),
    next_steps: Sequence[str] = (),
) -> None:
    """Close a notebook with what it found. The driver repeats it on top of the page.

    Parameters
    ----------
    *paragraphs
        Plain text. Empty ones are left out.
    is_headline
        Whether this is the study's finding on the index page. Its first sentence then stands in
        the table of contents.
    certainty, next_steps
        Paragraphs on how sure the finding is, and on what to do next. With the headline and the
        cover figure, they make the study's first screen.

    Examples
    --------
    >>> from phenotree.report import show_finding
    >>> show_finding("The cohort branches.", is_headline=True)
    {'text/html': '<div class="finding"><p ...>The cohort branches.</p></div>'}
    """
    parts = {"finding": paragraphs, "certainty": certainty, "next_steps": next_steps}
    parts = {name: list(filter(None, texts)) for name, texts in parts.items()}
    html = "".join(
        _HEADINGS[name] + "".join(map(_paragraph, texts)) for name, texts in parts.items() if texts
    )
    show_html(f'<div class="finding">{html}</div>', headline=is_headline, **parts)


def show_html(html: str, **tags: object) -> None:
    """Show HTML as it is.

    Parameters
    ----------
    html
        Any text from a table in it must have been escaped.
    **tags
        Kept in the output's metadata, where the driver looks for findings.

    Examples
    --------
    >>> from phenotree.report import show_html
    >>> show_html("<hr>")
    {'text/html': '<hr>'}
    """
    display({"text/html": html}, raw=True, metadata={"phenotree": tags})


def _paragraph(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{escape(text)}</p>'


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return number(value)
    return f"{value:,}" if type(value) is int else " ".join(str(value).split())
