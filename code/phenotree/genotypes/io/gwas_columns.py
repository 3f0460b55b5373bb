"""Which column of summary statistics, or of a scoring file, holds what."""

import re
from collections.abc import Hashable, Iterable, Mapping

from phenotree.core.errors import InputError, check_choice, listing, unknown_name

DOSAGE_WEIGHTS = [f"dosage_{copies}_weight" for copies in range(3)]
# Headers in lower case, without punctuation. Of several that are present, the first is taken.
_TEXT = {
    "id": "snp rsid rsids snpid id markername markerid marker variantid variant rs rsnumber name",
    "chrom": "chr chrom chromosome chrname chrid",
    "a1": "effectallele ea a1 testedallele codedallele riskallele allele1 alt",
    "a2": "otherallele noneffectallele nea oa a2 a0 allele0 noncodedallele allele2 omitted "
    "referenceallele",
    "ref": "ref",
    "alt": "alt alt1",
    "test": "test",
    "current_id": "hmrsid",
    "inferred_a2": "hminferotherallele",
    "inclusion_criteria": "inclusioncriteria",
    **{
        f"is_{flag}": f"is{flag}"
        for flag in ("dominant", "recessive", "haplotype", "diplotype", "interaction")
    },
}
NUMBERS = {
    "pos": "pos bp position basepairlocation genpos chrposition bpos",
    "effect": "beta b effectweight logor logodds lnor betaa1 effect effecta1 effectsize weight",
    "odds_ratio": "or oddsratio ora1",
    "hazard_ratio": "hr hazardratio",
    "se": "se stderr standarderror sebeta logorse",
    "p": "p pvalue pval pboltlmm pboltlmminf pwald plrt frequentistaddpvalue",
    "log10p": "log10p neglog10pvalue neglog10p mlog10p mlogp lp logp",
    **{role: role.replace("_", "") for role in DOSAGE_WEIGHTS},
}
# What the PGS Catalog and the GWAS Catalog add on harmonising. Each group replaces the author's
# columns as a whole, since those may be on another build, or count the other allele.
_HARMONISED = [
    {"pos": "hmpos", "chrom": "hmchr hmchrom"},
    {
        "a1": "hmeffectallele", "a2": "hmotherallele", "effect": "hmbeta",
        "odds_ratio": "hmoddsratio", "hazard_ratio": "",
    },
]  # fmt: skip
_EFFECTS = {"effect", "odds_ratio", "hazard_ratio", *DOSAGE_WEIGHTS}


def find_columns(
    headers: Iterable[Hashable], stated: Mapping[str, Hashable], *, harmonised: bool
) -> dict[str, Hashable]:
    """Return the header of each role, or say what is lacking. `stated` settles any of them."""
    headers = list(headers)
    names = {key_of(name): name for name in reversed(headers)}
    # METAL, when it weights studies by their size, calls the total size Weight.
    has_sample_size = "weight" in names and bool(names.keys() & {"zscore", "z", "direction"})
    if has_sample_size:
        del names["weight"]
    found = _present(_TEXT | NUMBERS, names)
    for group in _HARMONISED if harmonised else []:
        if next(iter(group)) in (own := _present(group, names)):
            found = {role: name for role, name in found.items() if role not in group} | own
    if {"acallele2", "afallele2"} & names.keys() and key_of(found.get("a1")) == "allele1":
        found |= {"a1": names["allele2"], "a2": names["allele1"]}  # SAIGE tests the second.
    if stated.keys() & _EFFECTS:
        found = {role: name for role, name in found.items() if role not in _EFFECTS}
    for role, name in stated.items():
        check_choice("GWAS column called", role, _TEXT | NUMBERS)
        matches = [name] if name in headers else [h for h in headers if key_of(h) == key_of(name)]
        if len(matches) != 1:
            raise unknown_name("column", name, headers)
        found = {
            own: header for own, header in found.items() if header != matches[0] or own == "alt"
        }
        found[role] = matches[0]
    needs = {
        "a SNP's id (SNP) or place (CHR and BP)": bool(found.keys() & {"id", "current_id"})
        or {"chrom", "pos"} <= found.keys(),
        "the effect allele (A1)": "a1" in found,
        "the effect (BETA or OR)": bool(found.keys() & _EFFECTS),
    }
    if lacking := [what for what, is_met in needs.items() if not is_met]:
        raise InputError(
            f"No column gives {', or '.join(lacking)}. It has {listing(headers, 20)}."
            + has_sample_size
            * " Beside a z-score, Weight is the sample size. For effect sizes, run METAL with "
            "SCHEME STDERR."
        )
    return found


def key_of(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _present(spellings: Mapping[str, str], names: Mapping[str, Hashable]) -> dict[str, Hashable]:
    return {
        role: names[keys[0]]
        for role, known in spellings.items()
        if (keys := [key for key in known.split() if key in names])
    }
