"""Tables that spell variants in a way of their own: VEP's, MAF and ANNOVAR's.

Each is turned into chrom, pos, ref and alt as a VCF has them, and into VEP's names for the rest.
All three write an indel without the base before it, so N stands there until a reference is read.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.io.builds import common_build, named_build
from phenotree.variants.io.columns import by_distinct, column, extract
from phenotree.variants.io.genotypes import HETEROZYGOUS, HOMOZYGOUS, NOT_CARRIED
from phenotree.variants.io.scanning import whole_numbers
from phenotree.variants.io.scores import with_missing

_PROTEIN_CHANGE = {
    "Amino_acids": r"p\.(?P<x>[A-Z*]\d+[A-Z*=])(?:[,:]|$)",
    "Protein_position": r"p\.[A-Z*]?(?P<x>\d+)",
}


@dataclass(frozen=True)
class Dialect:
    #: A table that has all of these columns is in this dialect.
    marks: Sequence[str]
    #: Matches the other columns that it reads.
    others: str
    convert: Callable[[pd.DataFrame, Path], pd.DataFrame]


def dialect_of(columns: Sequence[str]) -> Dialect | None:
    names = {name.lower() for name in columns}
    return next((one for one in _DIALECTS if {m.lower() for m in one.marks} <= names), None)


def build_of_cells(cells: pd.Series, path: Path) -> str | None:
    """MAF and AlphaMissense state the build in a column."""
    named = {text: named_build(re.sub("^(3[78])", r"GRCh\1", text)) for text in cells.unique()}
    return common_build({f"{path}, where it says {text!r},": one for text, one in named.items()})


def _from_vep(piece: pd.DataFrame, path: Path) -> pd.DataFrame:
    ref = with_missing(column(piece, "REF_ALLELE", "str").replace("-", "_")).replace("_", "-")
    ref = ref.fillna(extract(piece["Uploaded_variation"], r"_\d+_(?P<x>[ACGT]+|-)/"))
    if ref.isna().any():
        raise InputError(
            f"{path} does not give the REF of {piece['Location'][ref.isna()].iloc[0]}. "
            "Run VEP with --vcf, or with --show_ref_allele."
        )
    chrom = extract(piece["Location"], "^(?P<x>[^:]+)")
    start = extract(piece["Location"], r":(?P<x>[^-]+)").fillna("")
    keys = _anchored(chrom, start, ref, piece["Allele"], path)
    return piece.assign(**keys, id=piece["Uploaded_variation"])


def _from_maf(piece: pd.DataFrame, path: Path) -> pd.DataFrame:
    ref, second = piece["Reference_Allele"], piece["Tumor_Seq_Allele2"]
    first = _named(piece, "Tumor_Seq_Allele1").replace({"": None, ".": None, "NA": None})
    is_second = second != ref
    alt = second.where(is_second, first.fillna(ref))
    is_pair = is_second & first.notna() & (first != ref) & (first != second)
    alt = alt.mask(is_pair, second + "," + first)
    chrom = piece["Chromosome"].replace({"23": "X", "24": "Y"})
    zygosity = pd.Series(np.where(first == second, HOMOZYGOUS, HETEROZYGOUS), piece.index, "str")
    # "Splice_Site" does not say which site, and the sign of the c. name's offset does.
    offset = extract(_named(piece, "HGVSc"), r"\d(?P<x>[-+])[12](?:\D|$)")
    classes = _named(piece, "Variant_Classification")
    fields = {
        "id": _named(piece, "dbSNP_RS"),
        "carriers": with_missing(_named(piece, "Tumor_Sample_Barcode")),
        "zygosity": zygosity.mask(first.isna()),
        "SYMBOL": _named(piece, "Hugo_Symbol").replace("Unknown", ""),
        "Feature": _named(piece, "Transcript_ID"),
        "Consequence": classes.mask(classes == "Splice_Site", _splice_sites(offset)),
        **_protein_fields(_named(piece, "HGVSp_Short")),
    }
    stated = {
        name: with_missing(column(piece, name, "str")).fillna(fields[name]) for name in fields
    }
    return piece.assign(**_anchored(chrom, piece["Start_Position"], ref, alt, path), **stated)


def _from_annovar(piece: pd.DataFrame, path: Path) -> pd.DataFrame:
    # ANNOVAR lists every transcript's change, and the first is taken.
    change = extract(_named(piece, r"AAChange[._]\w+"), "^(?P<x>[^,;]+)")
    offset = extract(_named(piece, r"GeneDetail[._]\w+"), r"c\.[-*]?\d+(?P<x>[-+])[12]\D")
    region = _named(piece, r"Func[._]\w+").str.replace(";", "&")
    effect = with_missing(_named(piece, r"ExonicFunc[._]\w+")).str.replace(" ", "_").fillna("")
    gene = extract(change, "^(?P<x>[^:]+):").fillna(
        extract(_named(piece, r"Gene[._]\w+"), "^(?P<x>[^,;]+)").mask(region == "intergenic")
    )
    has_no_sequence = (piece["Ref"] == "0") | (piece["Alt"] == "0")
    alt = piece["Alt"].mask(has_no_sequence, ".")
    fields = {
        "SYMBOL": gene,
        "Feature": extract(change, "^[^:]+:(?P<x>[^:]+)"),
        "Consequence": effect + "&" + region + "&" + _splice_sites(offset).fillna(""),
        "EXON": extract(change, r":exon(?P<x>\d+)"),
        "id": _named(piece, r"avsnp\d+|snp\d+"),
        **_protein_fields(change),
        **_annovar_calls(piece),
    }
    keys = _anchored(piece["Chr"], piece["Start"], piece["Ref"], alt, path)
    return piece.assign(**keys, **fields)


def _annovar_calls(piece: pd.DataFrame) -> dict[str, pd.Series]:
    """The first of the other columns is the zygosity. With -vcfinput, the VCF's own follow."""
    first, fields = _named(piece, "Otherinfo1?"), {}
    words = {"het": HETEROZYGOUS, "hom": HOMOZYGOUS}
    if _named(piece, "Otherinfo12").str.startswith("GT").all():
        fields = {"id": piece["Otherinfo6"], "FILTER": piece["Otherinfo10"]}
        if "Otherinfo14" not in piece:  # With one sample, its frequency is its genotype.
            words = {"0": NOT_CARRIED, "0.5": HETEROZYGOUS, "1": HOMOZYGOUS}
    zygosity = by_distinct(first, lambda cell: words.get(cell.removesuffix(".0")))
    return fields | ({"zygosity": zygosity} if zygosity.notna().any() else {})


def _anchored(
    chrom: pd.Series, start: pd.Series, ref: pd.Series, alts: pd.Series, path: Path
) -> dict[str, pd.Series]:
    """A deletion starts at its first base, and an insertion at the base before it."""
    places = pd.DataFrame({"chrom": chrom, "pos": start, "ref": ref, "alt": alts})
    is_insertion = ref == "-"
    is_bare = (is_insertion | alts.str.contains("(?:^|,)-(?:,|$)")) & (alts != ".")
    pos = whole_numbers(places, "pos", path) - (is_bare & ~is_insertion)
    return {
        "chrom": chrom,
        "pos": pos.astype("str"),
        "ref": ref.mask(is_bare, "N" + ref.str.replace("-", "")),
        "alt": alts.mask(is_bare, "N" + alts.str.replace("-", "").str.replace(",", ",N")),
        "input": chrom + ":" + start + " " + ref + ">" + alts,
    }


def _protein_fields(changes: pd.Series) -> dict[str, pd.Series]:
    fields = {name: extract(changes, pattern) for name, pattern in _PROTEIN_CHANGE.items()}
    residues = fields["Amino_acids"].str.replace(r"\d+=", "", regex=True).str.replace("X", "*")
    return fields | {"Amino_acids": residues.str.replace(r"\d+", "/", regex=True)}


def _splice_sites(signs: pd.Series) -> pd.Series:
    return by_distinct(signs, {"+": "splice_donor", "-": "splice_acceptor"}.get)


def _named(piece: pd.DataFrame, pattern: str) -> pd.Series:
    """Return the first column whose name matches, or missing values."""
    names = (name for name in piece if re.fullmatch(pattern, name, re.IGNORECASE))
    return column(piece, next(names, ""), "str")


_DIALECTS = [
    Dialect(["Uploaded_variation", "Location", "Allele"], "REF_ALLELE|Extra", _from_vep),
    Dialect(
        ["Chromosome", "Start_Position", "Reference_Allele", "Tumor_Seq_Allele2"],
        "Tumor_Seq_Allele1|Tumor_Sample_Barcode|Hugo_Symbol|Transcript_ID|dbSNP_RS|HGVSp_Short"
        "|Variant_Classification",
        _from_maf,
    ),
    Dialect(
        ["Chr", "Start", "End", "Ref", "Alt"],
        r"(AAChange|GeneDetail|Func|ExonicFunc|Gene)[._]\w+|(av)?snp\d+|Otherinfo(1[024]?|6)?",
        _from_annovar,
    ),
]
