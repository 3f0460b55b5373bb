"""A case–control association scan, for when there is no GWAS, and to check one that there is."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from phenotree.core.errors import InputError
from phenotree.genotypes.io.effects import p_values_of
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import centred_products, genotype_counts, mean_dosages
from phenotree.learning.encoding import TableEncoder
from phenotree.stats.logistic import fit_logistic

_MOST_COMPARED = 50_000
#: Linked SNPs repeat each other, so this many are counted as one independent test.
_SNPS_A_TEST = 8


def association_scan(cohort: GenotypeSet) -> pd.DataFrame:
    """Test each SNP against the status, given the covariates. The result serves as a GWAS.

    Parameters
    ----------
    cohort
        People with a status. Those without one are left out.

    Examples
    --------
    >>> import phenotree as pt
    >>> gt = pt.genotypes
    >>> cohort = gt.simulate_status(gt.simulate_genotypes("simulated", 200, 100), n_causal=2)
    >>> bool(gt.association_scan(cohort)["p"].min() < 0.001)
    True
    """
    known = cohort.labelled()
    covariates = TableEncoder.of(known.covariates).transform(known.covariates)["features"]
    return known.snps.assign(**score_tests(known, mean_dosages(genotype_counts(known)), covariates))


def score_tests(
    cohort: GenotypeSet, means: np.ndarray, covariates: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each SNP's `effect`, `p` and `log10p`, from one logistic fit without any SNP.

    The effect is a log odds ratio: Newton's first step from zero, close unless it is huge.
    """
    labels = cohort.status == 1
    design = np.column_stack([np.ones(len(cohort)), covariates])
    fitted = fit_logistic(covariates, labels, ridge=1e-4).predict(covariates)
    root = np.sqrt(fitted * (1 - fitted))[:, None]
    axes, lengths, _ = np.linalg.svd(root * design, full_matrices=False)
    explained = root * axes[:, lengths > 1e-6 * lengths[0]]
    sums = centred_products(cohort, means, np.column_stack([root**2, labels - fitted, explained]))
    information = sums[:, 0] - (sums[:, 2:] ** 2).sum(axis=1)
    information[information <= 1e-4 * sums[:, 0]] = np.nan  # Constant, or itself a covariate.
    p, log10p = p_values_of(sums[:, 1] / np.sqrt(information))
    return {"effect": sums[:, 1] / information, "p": p, "log10p": log10p}


def check_independent(cohort: GenotypeSet, effects: pd.DataFrame, covariates: np.ndarray) -> None:
    """Refuse a GWAS that agrees with the cohort more than true effects could make it.

    True effects raise the mean product of the two z-scores only as far as they raise each mean
    square above 1. Shared people raise it without that.
    """
    effects = effects.iloc[:: -(-len(effects) // _MOST_COMPARED)]
    compared = cohort.take_snps(effects.index)
    own = score_tests(compared, mean_dosages(genotype_counts(compared)), covariates)
    pairs = [(effects["effect"], effects["p"]), (own["effect"], own["p"])]
    z = np.array([np.sign(sign) * ndtri(np.clip(p, 1e-300, 1) / 2) for sign, p in pairs])
    z = z[:, ~np.isnan(z).any(axis=0)]
    if not z.size:
        return
    noise = 3 * np.sqrt(2 * _SNPS_A_TEST / z.shape[1])
    possible = np.sqrt(np.prod(np.maximum((z**2).mean(axis=1) - 1, 0) + noise)) + noise
    if (agreement := (z[0] * z[1]).mean()) > possible:
        raise InputError(
            f"The GWAS seems to have been run on people of this cohort: over {z.shape[1]:,} SNPs, "
            f"their z-scores agree by {agreement:.2f}, where true effects could explain "
            f"{possible:.2f}. Any score would then look better than it is. List the other people "
            "with `keep`, or leave out the GWAS, and the scan will run inside the folds."
        )
