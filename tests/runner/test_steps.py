import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from phenotree.runner.steps import Step


def test_preloading_follows_lazy_names(tmp_path):
    cells = [
        "import numpy\nimport phenotree as pt\nfrom phenotree.report import (\n    Workspace,\n)",
        "from phenotree.causal import plots as draw",
        "%time 1",
        "draw.errors(pt.TrajectoryModel().fit, numpy.nan)",
    ]
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), tmp_path / "a.ipynb")
    assert Step(tmp_path / "a.ipynb", {}, "").imports == {
        "phenotree",
        "phenotree.TrajectoryModel",
        "phenotree.report.Workspace",
        "phenotree.causal.plots",
        "phenotree.causal.plots.errors",
    }
