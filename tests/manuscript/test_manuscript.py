import docx
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from phenotree.manuscript import references, write_manuscript
from phenotree.manuscript.contents import Manuscript, Plate, Table
from phenotree.manuscript.flow import flow_counts
from phenotree.report import Workspace
from phenotree.report.theme import new_figure, notice
from phenotree.tables.cohort import Cohort


def test_a_pack_has_numbered_citations_whole_tables_and_figures_of_a_column(tmp_path):
    cox, efron = references.COX, references.EFRON
    wide = pd.DataFrame([range(11)], columns=list("abcdefghijk"))
    figures = [new_figure(2, 3)[0], notice("Nothing to draw."), new_figure(2)[0]]
    draft = Manuscript(
        "Title", [["One.", efron, " Two.", cox, efron]], [], [Table("Wide", wide)],
        [Plate("Legend.", figure) for figure in figures],
    )  # fmt: skip
    document = docx.Document(file := write_manuscript(Workspace(tmp_path, "mine"), draft))
    texts = [paragraph.text for paragraph in document.paragraphs]
    assert "One.1 Two.2,1" in texts
    assert texts.index(efron.text) + 1 == texts.index(cox.text)
    headings = ["".join(cell.text for cell in table.rows[0].cells) for table in document.tables]
    assert headings == ["abcdef", "aghijk"]
    for number, millimetres in {1: 85, 2: 170}.items():
        with Image.open(file.with_name(f"figure_{number}.png")) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            assert image.width / 300 * 25.4 == pytest.approx(millimetres, abs=0.1)
    assert not file.with_name("figure_3.png").exists()


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ((10, 20, 70), ({"out": "10"}, "90", {"a": "20", "b": "70"})),
        ((2, 28, 70), ({"out": "withheld"}, "all but under 5", {"a": "withheld", "b": "70"})),
        ((10, 3, 87), ({"out": "withheld"}, "withheld", {"a": "withheld", "b": "87"})),
        ((0, 3, 97), ({}, "100", {"a": "withheld", "b": "withheld"})),
    ],
)
def test_no_small_count_can_be_worked_out_from_the_flow(sizes, expected):
    cohort, part = Cohort.of(pd.DataFrame({"x": np.sqrt(range(100))})), np.repeat([0, 1, 2], sizes)
    assert flow_counts(cohort, {"out": part == 0}, {"a": part == 1, "b": part == 2}) == expected
