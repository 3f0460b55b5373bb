import docx
import pandas as pd

from phenotree.datasets import Source
from phenotree.manuscript import write_manuscript
from phenotree.report import Workspace
from phenotree.trajectories import Progress, narrative
from phenotree.trajectories.study import Assessment


def test_the_manuscript_has_the_reports_tables_and_the_runs_settings(fork, fork_model, tmp_path):
    progress = Progress(fork_model, Source(fork.table, {}, {}))
    draft = narrative.manuscript(progress, Assessment(None, pd.DataFrame()))
    document = docx.Document(write_manuscript(Workspace(tmp_path, "mine"), draft))
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    assert "more than 30% of values missing" in text
    assert "Peel D" in text
    assert "cross-validated" not in text
    cells = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    baseline = narrative.baseline_table(progress.cohort())
    assert [row[:3] for row in cells[1:]] == baseline.iloc[:, :3].to_numpy().tolist()
    assert len(document.inline_shapes) == 3
