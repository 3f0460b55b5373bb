# /// script
# requires-python = ">=3.12,<3.14"
# dependencies = ["numpy", "righor==0.2.97"]
# ///
"""Write righor's human TRB model into the package, and counts of its own draws into the tests.

uv run --script scripts/export_trb_model.py

righor has no build for Python 3.14, so this runs in an environment of its own, without phenotree.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import righor

REPOSITORY = Path(__file__).parents[1]
MODEL_FILE = REPOSITORY / "code/phenotree/causal/airr/human_trb.npz"
ORACLE_FILE = REPOSITORY / "tests/stored/causal/righor.json"


def with_palindromes(gene):
    return gene.seq_with_pal.get_string()


source = righor.load_model("human", "trb")
vs, ds, js = source.v_segments, source.d_segments, source.j_segments
j_palindrome = -source.range_del_j[0]
is_usable = np.outer(*([gene.is_functional for gene in genes] for genes in (vs, js)))
np.savez_compressed(
    MODEL_FILE,
    v_names=[gene.name for gene in vs],
    j_names=[gene.name for gene in js],
    v=[with_palindromes(gene)[gene.cdr3_pos :] for gene in vs],
    d=[with_palindromes(gene) for gene in ds],
    j=[with_palindromes(gene)[: j_palindrome + (gene.cdr3_pos or 0) + 3] for gene in js],
    genes=source.p_vdj * is_usable[:, None, :],
    v_trim=source.p_del_v_given_v.T,
    j_trim=source.p_del_j_given_j.T,
    d_trims=source.p_del_d5_del_d3,
    inserted=[source.p_ins_vd, source.p_ins_dj],
    next_base=[*source.markov_coefficients_vd, *source.markov_coefficients_dj],
)

draw = source.generator(seed=0).generate_without_errors
reads = [draw(True) for _ in range(50_000)]
counts = {
    "length": Counter(len(read.junction_aa) for read in reads),
    "v_gene": Counter(read.v_gene for read in reads),
    "left_pair": Counter(read.junction_aa[4:6] for read in reads),
    "right_pair": Counter(read.junction_aa[-6:-4] for read in reads),
}
ORACLE_FILE.write_text(json.dumps(counts, sort_keys=True) + "\n")
