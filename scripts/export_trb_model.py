"""Write the numbers of righor's human TRB model into the package.

righor has no build for Python 3.13, so phenotree ships these and does not need it.
"""

import numpy as np
import righor

from phenotree.causal.airr.recombination import MODEL_FILE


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
