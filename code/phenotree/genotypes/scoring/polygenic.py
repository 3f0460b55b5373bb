"""Polygenic scores: any number of them, in one pass over the genotypes."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from phenotree.core.errors import InputError, check_number
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas
from phenotree.genotypes.io.passes import imputed_sums, in_threads
from phenotree.genotypes.scoring.alignment import FEWEST_TO_JUDGE
from phenotree.genotypes.scoring.clumping import is_lead
from phenotree.genotypes.scoring.weights import MIN_MATCH, Formula, Terms, weights_in

#: For two copies of a1, one and none.
_COPIES, _IS_HETEROZYGOUS = (2, 1, 0), (0, 1, 0)
#: SNPs are summed in runs of this many, so that results do not depend on the number of threads.
_RUN = 1 << 15
#: Past this many products, over eight scores are tabulated in single precision, and summed in
#: double. That saves two fifths of the time, for an error near 1e-7 of a standard deviation.
_MOST_EXACT_PRODUCTS = 10**11


def polygenic_score(
    cohort: GenotypeSet,
    gwas: Gwas,
    *,
    threshold: float = 1.0,
    clump: bool = False,
    min_match: float | None = None,
    n_jobs: int | None = None,
) -> pd.Series:
    """Sum each person's effect alleles times their effects, as plink --score sum does.

    A missing genotype takes the cohort's mean. `attrs["alignment"]` counts what became of the
    GWAS's rows.

    Parameters
    ----------
    cohort
        The people to score.
    gwas
        Summary statistics or a score's weights, as a file or a table.
    threshold
        Only SNPs with p up to this count.
    clump
        Count only the SNPs that lead a clump.
    min_match
        Refuse the score if a smaller proportion of its weights can be used. None asks for 0.75
        of a PGS Catalog file with 20 or more, and of anything else, only for more than chance.
    n_jobs
        Threads to use. None takes one for each core, up to 8.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> score = pt.genotypes.polygenic_score(cohort, cohort.snps.assign(beta=0.1))
    >>> len(score), score.attrs["alignment"]["given"]
    (60, 100)
    """
    check_number("threshold", threshold, 0, 1)
    aligned = weights_in(cohort, gwas, needs_p=clump or threshold < 1)
    if min_match is None:
        is_published = "pgs_id" in aligned.table.attrs["settings"]
        min_match = MIN_MATCH * (is_published and len(aligned.table) >= FEWEST_TO_JUDGE)
    check_number("min_match", min_match, 0, 1)
    aligned.check_match(cohort, min_match)
    weights = aligned.up_to(threshold)
    if not len(snps := weights.found.in_cohort):
        raise InputError(
            f"None of the {len(aligned.found.in_cohort):,} SNPs has p up to {threshold:g}."
        )
    if clump:
        snps, firsts, own = np.unique(snps, return_index=True, return_inverse=True)
        priority = -weights.column("log10p")[firsts]
        leads = is_lead(cohort.founders.take_snps(snps), priority, n_jobs=n_jobs)
        weights = weights.without(~leads[own], "in another's clump")
    score = pd.Series(
        sum_scores(cohort, [weights.formula()], n_jobs)[:, 0], cohort.ids, name="score"
    )
    score.attrs = {"alignment": weights.found.counts, "n_snps": len(weights.found.in_cohort)}
    return score


def sum_scores(cohort: GenotypeSet, formulas: Sequence[Formula], n_jobs: int | None) -> np.ndarray:
    """Return (people, scores). Only the SNPs of weights that are not additive are read twice."""

    def sum_run(start: int) -> np.ndarray | float:
        additive = _sum_terms(cohort, [each.additive for each in formulas], _COPIES, start)
        return additive + _sum_terms(
            cohort, [f.dominance for f in formulas], _IS_HETEROZYGOUS, start
        )

    total = np.tile([float(each.constant) for each in formulas], (len(cohort), 1))
    with threadpool_limits(1) if cohort.file.has_dosages else nullcontext():
        for sums in in_threads(sum_run, range(0, len(cohort.snps), _RUN), n_jobs):
            total += sums
    return total


def _sum_terms(
    cohort: GenotypeSet, scores: Sequence[Terms], coding: Sequence[float], start: int
) -> np.ndarray | float:
    bounds = np.array([start, start + _RUN], dtype=np.int32)
    spans = [slice(*np.searchsorted(terms.snps, bounds)) for terms in scores]
    if all(span.start == span.stop for span in spans):
        return 0.0
    is_large = len(scores) > 8 and len(scores) * cohort.size > _MOST_EXACT_PRODUCTS
    weights = np.array(
        [
            np.bincount(terms.snps[span] - start, terms.weights[span], _RUN)
            for terms, span in zip(scores, spans, strict=True)
        ],
        np.float32 if is_large else float,
    )
    used = np.flatnonzero(weights.any(axis=0))
    return imputed_sums(cohort, start + used, coding, weights.take(used, axis=1).T)
