"""Read GWAS summary statistics in the dialects of the usual programs."""

import re
from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.plink import tidy_snps
from phenotree.genotypes.scoring.alignment import align, no_overlap
from phenotree.tables import cells
from phenotree.tables.io.reading import as_table, find_column, read_cells, type_columns

type Gwas = str | Path | pd.DataFrame
# Headers in lower case, without punctuation. Of several that are present, the first is taken.
_SPELLINGS = {
    "id": "snp rsid rsids snpid id markername markerid marker variantid variant rs rsnumber name",
    "chrom": "chr chrom chromosome chrname chrid",
    "pos": "pos bp position basepairlocation genpos chrposition bpos",
    "a1": "effectallele ea a1 testedallele codedallele riskallele allele1 alt",
    "a2": "otherallele noneffectallele nea oa a2 a0 allele0 noncodedallele allele2 omitted",
    "ref": "ref",
    "alt": "alt alt1",
    "effect": "beta b effectweight logor logodds lnor betaa1 effect effecta1 effectsize weight",
    "odds_ratio": "or oddsratio ora1",
    "se": "se stderr standarderror sebeta logorse",
    "p": "p pvalue pval pboltlmm pboltlmminf pwald plrt frequentistaddpvalue",
    "log10p": "log10p neglog10pvalue neglog10p mlog10p mlogp lp",
    "test": "test",
}
_TEXT = ["id", "chrom", "a1", "a2", "ref", "alt", "test"]
#: Below this proportion of the shorter list, matches are few enough to be chance.
_LEAST_OVERLAP = 0.02


def read_gwas(source: Gwas, *, columns: Mapping[str, Hashable] | None = None) -> pd.DataFrame:
    """Return id, chrom, pos, a1, a2, `effect` (the log odds ratio or beta of a1) and p.

    Parameters
    ----------
    source
        A file or a table.
    columns
        The source's own column for any of those, or for odds_ratio, se or log10p.

    Examples
    --------
    >>> import pandas as pd, phenotree as pt
    >>> table = pd.DataFrame({"SNP": ["rs1"], "A1": ["a"], "OR": [2.0], "P": [0.01]})
    >>> pt.genotypes.read_gwas(table)["effect"].round(3).tolist()
    [0.693]
    """
    is_file = isinstance(source, str | Path)
    table = read_cells(source, bare=True) if isinstance(source, str | Path) else as_table(source)
    try:
        found = _find_columns(table, columns or {})
        chosen = pd.DataFrame({role: table[name].array for role, name in found.items()})
        chosen.attrs = table.attrs
        if is_file:
            chosen = type_columns(chosen, "it", text=_TEXT)
        return _tidy(chosen, is_stated="effect" in (columns or {}))
    except InputError as error:
        raise InputError(f"The GWAS {source if is_file else 'table'}: {error}") from error


def effects_in(cohort: GenotypeSet, gwas: Gwas, *, needs_p: bool) -> pd.DataFrame:
    """Return the `effect` of the cohort's a1, and p, indexed by position among its SNPs.

    `attrs["alignment"]` counts what became of the GWAS's rows.
    """
    table = read_gwas(gwas)
    if needs_p:
        if table["p"].isna().all():
            raise InputError(
                "Choosing SNPs needs p-values or standard errors, and the GWAS has none."
            )
        table = table.dropna(subset="p")
    found = align(cohort.snps, table)
    if len(found.in_cohort) <= _LEAST_OVERLAP * min(len(table), len(cohort.snps)):
        raise no_overlap(cohort.snps, table, found, "the GWAS")
    effects = table[["effect", "p"]].iloc[found.in_other].set_axis(found.in_cohort)
    effects["effect"] *= np.where(found.is_swapped, -1, 1)
    effects["is_swapped"] = found.is_swapped
    effects.attrs = {"alignment": found.counts}
    return effects


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _find_columns(table: pd.DataFrame, stated: Mapping[str, Hashable]) -> dict[str, Hashable]:
    names = {_key(name): name for name in reversed(table.columns)}
    found: dict[str, Hashable] = {}
    for role, spellings in _SPELLINGS.items():
        if present := [names[key] for key in spellings.split() if key in names]:
            found[role] = present[0]
    if {"acallele2", "afallele2"} & names.keys() and _key(found.get("a1")) == "allele1":
        found |= {"a1": names["allele2"], "a2": names["allele1"]}  # SAIGE tests the second.
    for role, name in stated.items():
        check_choice("GWAS column called", role, _SPELLINGS)
        if role == "odds_ratio":
            found.pop("effect", None)
        found[role] = find_column(table, name)
    needs = {
        "a SNP's id (SNP) or place (CHR and BP)": "id" in found or {"chrom", "pos"} <= set(found),
        "the effect allele (A1)": "a1" in found,
        "the effect (BETA or OR)": "effect" in found or "odds_ratio" in found,
    }
    if lacking := [what for what, is_met in needs.items() if not is_met]:
        raise InputError(
            f"No column gives {', or '.join(lacking)}. It has {listing(table.columns, 20)}."
        )
    return found


def _tidy(table: pd.DataFrame, *, is_stated: bool) -> pd.DataFrame:
    table = table.astype({role: "str" for role in _TEXT if role in table})
    if "test" in table and (is_additive := table["test"].str.upper().str.startswith("ADD")).any():
        table = table[is_additive]  # The other rows are the covariates'.

    def numbers(role: str) -> np.ndarray:
        return _numbers(table[role]) if role in table else np.full(len(table), np.nan)

    effect = _log_odds(numbers("effect"), numbers("odds_ratio"), is_stated)
    p = numbers("p")
    if ((p < 0) | (p > 1)).any():
        raise InputError(
            f"Its p-values reach {p[(p < 0) | (p > 1)][0]:g}. If they are −log10, call the column "
            "LOG10P."
        )
    if np.isnan(p).all():
        p = 10 ** -np.abs(numbers("log10p"))
    if np.isnan(p).all():
        p = 2 * ndtr(-np.abs(effect) / np.maximum(numbers("se"), 1e-300))
    blank = pd.Series("", table.index, dtype="str")
    a1, a2, ref = table["a1"], table.get("a2", blank), table.get("ref", blank)
    if "a2" not in table:
        a2 = ref.where(ref.str.upper() != a1.str.upper(), table.get("alt", blank))
    ids, chrom, pos = table.get("id", blank), table.get("chrom", blank), numbers("pos")
    if np.isnan(pos).all():
        place = ids.str.extract(r"(?i)^((?:chr)?(?:\d\d?|X|Y|MT?))[:_-](\d+)")
        chrom, pos = place[0], place[1].astype(float).to_numpy()
    snps = pd.DataFrame({"id": ids, "chrom": chrom, "pos": pos, "a1": a1, "a2": a2})
    snps = tidy_snps(snps).assign(effect=effect, p=p)[~np.isnan(effect)]
    if snps.empty:
        raise InputError("No row has an effect.")
    alike = snps[snps.duplicated(["pos", "effect"], keep=False)]  # Numbers are quick to compare.
    return snps.drop(alike.index[alike.duplicated()]).reset_index(drop=True)


def _numbers(column: pd.Series) -> np.ndarray:
    """Refuse words, since dropping their rows could drop every negative effect."""
    if not cells.holds_numbers(column):
        for text in filter(cells.is_word, map(cells.as_text, column.dropna().unique())):
            raise InputError(f"Its column for {column.name} holds {text!r}, which is not a number.")
    return cells.as_numbers(column)


def _log_odds(effects: np.ndarray, ratios: np.ndarray, is_stated: bool) -> np.ndarray:
    if (given := effects[~np.isnan(effects)]).size:
        # Betas are all positive too where every a1 is the risk allele, but they lie near 0.
        if given.min() > 0 and 0.8 < np.median(given) < 1.25 and not is_stated:
            raise InputError(
                f"Its effects are all positive, with a median of {np.median(given):.2f}, as odds "
                "ratios would be. If they are, call the column OR."
            )
        return effects
    if (ratios < 0).any():
        raise InputError(
            f"It has odds ratios below 0, such as {ratios[ratios < 0][0]:g}. If they are betas, "
            "call the column BETA."
        )
    return np.log(np.where(ratios > 0, ratios, np.nan))
