"""Tell what kind of name a text is, and take it apart. No source is consulted here."""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.variants.io.alleles import trimmed
from phenotree.variants.io.builds import build_of_accession, named_build, plain_chrom

type Key = tuple[str, int, str, str]

_ACCESSION = r"NC_\d+(?:\.\d+)?"
_COORDINATES = re.compile(
    rf"(?P<chrom>{_ACCESSION}|[a-z0-9]+)[\s:_,-]+(?:g\.|pos(?:ition)?\s+)?"
    r"(?P<pos>\d{1,3}(?:,\d{3}){1,3}|\d{1,10})[\s:_,-]*(?P<ref>[acgt]+)[\s:_,/>-]+"
    r"(?P<alt>[acgt]+(?:,[acgt]+)*)",
    re.IGNORECASE,
)
_VCF_LINE = re.compile(
    r"(?P<chrom>\S+)\s+(?P<pos>\d{1,10})\s+\S+\s+(?P<ref>[acgt]+)\s+(?P<alt>[acgt*<]\S*)(\s.*)?",
    re.IGNORECASE | re.DOTALL,
)
_IDS = {
    "rsid": r"(?:dbsnp[\s:]*)?rs\s?(\d{1,15})",
    "clinvar_id": r"(?:clinvar[\s:]*)?(?:(?:variation\s*)?id[\s:]*)?(?:vcv)?(\d{1,15})(?:\.\d+)?",
}
_BUILD = re.compile(r"(?i)[\s(\[]*\b(GRCh3[78](?:\.p\d+)?|hg19|hg38)\b[)\]]?")
_DESCRIPTION = re.compile(r"(?i)(?:^|[\s:(),;]+)([gmcnrp])\.\s*(?=[-*\d(\[a-z=?])")
_BARE_PROTEIN = re.compile(r"(?i)(\S+?)[\s:]+\(?((?:[a-z]{3}|[a-z*])\d+[a-z*=?_][\w*=?]*)\)?")
_PUNCTUATION = str.maketrans("‐‑‒–—−→", "------>", "\u200b\ufeff\"'“”‘’`")
_HINT = (
    "Give an rsID, ClinVar's id, an HGVS name such as NM_007294.4:c.5558A>G, a gene with a change "
    "such as BRCA1 p.Tyr1853Cys, SPDI, a VCF line, or coordinates such as chr1:331523 A>G."
)


@dataclass(frozen=True)
class Coordinates:
    keys: list[Key]
    build: str | None


@dataclass(frozen=True)
class Identifier:
    #: The store's column that holds it.
    column: str
    number: int


@dataclass(frozen=True)
class Spdi:
    chrom: str
    #: From 1.
    first: int
    #: The bases, or their count.
    deleted: str
    inserted: str
    build: str | None


@dataclass(frozen=True)
class Hgvs:
    #: The accessions and symbols before the change.
    references: list[str]
    #: g, m, c, n or p.
    axis: str
    change: str
    #: The p. name that may follow a c. name, as in ClinVar's titles.
    protein: str | None
    build: str | None

    def model(self) -> dict[str, Any]:
        """Return the location and the edit, as ferro-hgvs parses them."""
        (parsed,) = json.loads(_parsed(self.axis, self.change).to_json()).values()
        if "loc_edit" not in parsed:
            raise InputError(f"{self.axis}.{self.change[:80]} is not one change. Ask about each.")
        return parsed["loc_edit"]


type Name = Coordinates | Identifier | Spdi | Hgvs


def parse_name(text: str) -> Name:
    plain = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).strip()
    if found := _VCF_LINE.fullmatch(plain):
        return _coordinates(found, None)
    build = named_build(" ".join(_BUILD.findall(plain)))
    plain = _BUILD.sub("", plain).replace("%3D", "=").replace("->", ">").strip(" :,;.-\t\n")
    for column, pattern in _IDS.items():
        if found := re.fullmatch(pattern, plain, re.IGNORECASE):
            return Identifier(column, int(found[1]))
    if re.fullmatch(rf"{_ACCESSION}:\d{{1,10}}:(\d{{1,6}}|[ACGT]*):[ACGT]*", plain.upper()):
        spdi = require("ferro_hgvs").parse_spdi(plain.upper())
        build = build_of_accession(spdi.sequence) or build
        chrom = plain_chrom(spdi.sequence)
        return Spdi(chrom, spdi.position + 1, spdi.deletion, spdi.insertion, build)
    if found := _COORDINATES.fullmatch(plain):
        return _coordinates(found, build)
    if found := _BARE_PROTEIN.fullmatch(plain):
        plain = f"{found[1]}:p.{found[2]}"
    if re.fullmatch(r"(?i)[a-z]\S*[\s:]+(IVS)?\d[-+_\d]*(del|ins|dup)[a-z\d]*", plain):
        raise InputError(
            f"{text[:80]!r} does not say how it is numbered, and older names count from elsewhere "
            "than HGVS does. Give its c. or g. name."
        )
    head, *parts = _DESCRIPTION.split(plain)
    if not parts or parts[0].lower() == "r" or [a.lower() for a in parts[2::2]] not in ([], ["p"]):
        raise InputError(f"Cannot read {text[:80]!r} as a variant. {_HINT}")
    references = [word for word in re.split(r"[\s:(),]+", head) if not re.match(r"exon\d|$", word)]
    axis, change = parts[0].lower(), _unbracketed(parts[1])
    if not references and axis != "m":
        raise InputError(f"{text[:80]!r} needs a gene, a transcript or a chromosome before it.")
    build = next(filter(None, map(build_of_accession, references)), build)
    protein = protein_name(_unbracketed(parts[3])) if parts[2:] else None
    return Hgvs(references or ["MT"], axis, change, protein, build)


def protein_name(change: str) -> str:
    """Spell a protein change as our own names are: in three letters, and without brackets."""
    if re.fullmatch(
        r"(?i)\(?(M|Met)1([a-z]|[a-z]{3})\)?", change
    ):  # HGVS has no such substitution.
        return "p.Met1?"
    change = re.sub(
        r"(?<![A-Za-z])[a-z](?=\d)|(?<=\d)[a-z](?=\)?$)", lambda m: m[0].upper(), change
    )
    name = str(_parsed("p", change)).partition(":")[2].replace("(", "").replace(")", "")
    return re.sub(r"^(p\.([A-Z][a-z]{2})\d+)\2$", r"\1=", name.replace("*", "Ter"))


def _coordinates(found: re.Match[str], build: str | None) -> Coordinates:
    pos, ref = int(found["pos"].replace(",", "")), found["ref"].upper()
    alts = [alt for alt in found["alt"].upper().split(",") if alt and not alt.strip("ACGT")]
    if not alts or ref in alts:
        problem = "REF and ALT are the same" if alts else "ALT is no sequence of bases"
        raise InputError(f"In {found[0][:80]!r}, {problem}, so there is no variant to look up.")
    keys = [(plain_chrom(found["chrom"]), *trimmed(pos, ref, alt)) for alt in alts]
    return Coordinates(keys, build_of_accession(found["chrom"]) or build)


def _unbracketed(change: str) -> str:
    """Drop blanks, thousands' commas, and a closing bracket that opened before the change."""
    change = re.sub(r"\s|(?<=\d),(?=\d{3})", "", change)
    return change[:-1] if change.count(")") > change.count("(") else change


def _parsed(axis: str, change: str) -> Any:
    library = require("ferro_hgvs")
    if axis != "p":
        change = re.sub(r"^([ACGT])(\d+)([ACGT])$", r"\2\1>\3", change)  # ANNOVAR's order.
        # The library would drop the stated bases of this older form, and they are to be checked.
        change = re.sub(r"(_[-+*\d]+)([ACGT]{2,})>", r"\1del\2ins", change)
    try:
        return library.parse_lenient(f"X:{axis}.{change}", _leniency()).variant
    except library.FerroError as error:
        why = re.sub(r"^(Parse error( at position \d+)?: )+| per \S+\.md\S*", "", str(error))
        why = f" ({why[:200]})" * ("Error" not in why)
        raise InputError(f"Cannot read {axis}.{change[:80]} as HGVS{why}.") from error


@cache
def _leniency() -> Any:
    library = require("ferro_hgvs")
    config = library.ErrorConfig.lenient()
    for kind in (library.ErrorType.DelExplicitSeq, library.ErrorType.DupExplicitSeq):
        config = config.with_override(kind, library.ErrorOverride.Accept)
    return config
