import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import phenotree as pt
from phenotree.genotypes.io.pgen import write_pgen_set
from phenotree.runner.inputs import files_of

FEW = ["elastic_net", "splines"]


def test_a_users_files_go_through_every_notebook(world, run_all, tmp_path):
    world[0].take(slice(750)).write(tmp_path / "mine")
    world[0].take(slice(750, None)).write(tmp_path / "second")
    table = world[0].people[["iid"]].join(world[0].covariates)
    table.to_csv(tmp_path / "covariates.csv", index=False)
    (tmp_path / "mine.toml").write_text(
        f"""table = "mine.bed"
        notebooks = ["genotypes", "repositories"]
        [parameters]
        covariates = "covariates.csv"
        gwas = "{world[1]}"
        validation = "second"
        repository = "population"
        with_genotypes = true
        experts = {FEW}
        """
    )
    result = run_all(tmp_path / "mine.toml", "--effort", "quick", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    results = tmp_path / "data/derived/mine"
    predictions, summary = (pd.read_csv(results / f"{n}.csv") for n in ("predictions", "held_out"))
    assert summary["auc"][0] == pytest.approx(
        roc_auc_score(predictions["status"], predictions["probability"])
    )
    assert "It beats the plain score" in (tmp_path / "reports/index.html").read_text()
    assert not any(
        "simulated1" in page.read_text() for page in tmp_path.glob("reports/mine/*.html")
    )


def test_the_driver_knows_every_file_behind_a_name(world, tmp_path):
    for name in ("chr10", "chr2"):
        write_pgen_set(tmp_path / name, world[0].people, world[0].snps[:1], [np.zeros((900, 1))])
    sets = [f"{name}.{suffix}" for name in ("chr2", "chr10") for suffix in ("pgen", "pvar", "psam")]
    for name, expected in {"chr*": sets, "chr2": sets[:3], "chr10.pgen": sets[3:]}.items():
        assert [path.name for path in files_of(str(tmp_path / name))] == expected
    (tmp_path / "chr2.psam").unlink()
    with pytest.raises(pt.InputError, match=r"chr2\.psam does not exist"):
        files_of(str(tmp_path / "chr2"))
