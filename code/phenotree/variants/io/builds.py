"""Chromosome names, and which genome build a file is on."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from phenotree.core.errors import InputError

#: The genome of `phenotree.variants.simulation`.
SIMULATED = "SimGenome1"
_NAMES = {
    "GRCh37": "grch37|hg19|hs37d5|b37|g1k_v37",
    "GRCh38": "grch38|hg38|assembly38|hs38",
    SIMULATED: SIMULATED.lower(),
}
_LENGTHS = {
    "GRCh37": {"1": 249250621, "2": 243199373, "13": 115169878, "17": 81195210, "X": 155270560},
    "GRCh38": {"1": 248956422, "2": 242193529, "13": 114364328, "17": 83257441, "X": 156040895},
}
# The version of each chromosome's RefSeq accession on GRCh38. GRCh37's is the one before.
_VERSIONS = [
    11, 12, 12, 12, 10, 12, 14, 11, 12, 11, 10, 12, 11, 9, 10, 10, 11, 10, 10, 11, 9, 11, 11, 10,
]  # fmt: skip
_ACCESSION = re.compile(r"(?i)NC_0000(0[1-9]|1\d|2[0-4])(?:\.(\d+))?")
#: UCSC's hg19 has a chrM of its own, whose positions are not those of the standard MT. This is
#: its accession, and its name in a table of variants.
OLD_MITOCHONDRION = "NC_001807.4"
_STATEMENT = re.compile(r"##(reference=|assembly=|CADD GRC|VEP=| assembly version)|#!genome-build")


def plain_chrom(name: str) -> str:
    """Spell `chr1` and `NC_000001.11` as `1`, and `chrM` as `MT`."""
    bare = re.sub("(?i)^chr", "", unicodedata.normalize("NFKC", name).strip())
    if found := _ACCESSION.fullmatch(bare):
        return {"23": "X", "24": "Y"}.get(found[1], found[1].lstrip("0"))
    usual = {"x": "X", "y": "Y", "m": "MT", "mt": "MT", "nc_012920": "MT", "nc_012920.1": "MT"}
    return usual.get(bare.lower(), bare)


def build_of_accession(name: str) -> str | None:
    """Return the build that the version of a chromosome's accession belongs to."""
    if not (found := _ACCESSION.fullmatch(name.strip())) or not found[2]:
        return None
    age = _VERSIONS[int(found[1]) - 1] - int(found[2])
    return {0: "GRCh38", 1: "GRCh37"}.get(age, "neither GRCh37 nor GRCh38")


def has_old_mitochondrion(lengths: Mapping[str, int]) -> bool:
    """Tell from the lengths of contigs, by their own names, whether chrM is not the standard MT."""
    own = lengths.get("chrM")
    return own == 16571 or (own is not None and own != lengths.get("chrMT", own))


def contig_lengths(header: Iterable[str]) -> dict[str, int]:
    contigs = (re.match(r"##contig=<ID=([^,>]+).*length=(\d+)", line) for line in header)
    return {contig[1]: int(contig[2]) for contig in contigs if contig}


def named_build(text: str) -> str | None:
    """Return the build that a text names, if it names just one."""
    found = [b for b, names in _NAMES.items() if re.search(f"(?i)({names})(?![0-9])", text)]
    return found[0] if len(found) == 1 else None


def stated_build(name: str | None) -> str | None:
    """Return a user's name for a build in its usual spelling."""
    return name and (named_build(name) or name)


def build_of_lengths(lengths: Mapping[str, int]) -> str | None:
    matching = (b for b, known in _LENGTHS.items() if known.items() & lengths.items())
    return next(matching, None)


def build_of_file(path: Path, header: Sequence[str] = (), chrom: str = "") -> str | None:
    """Go by what the header says, by its contigs and the first `chrom`, and last by its name."""
    statements = {
        f"{path}, by its line {line[:24]!r}…,": named_build(line)
        for line in header
        if _STATEMENT.match(line)
    }
    lengths = {plain_chrom(name): length for name, length in contig_lengths(header).items()}
    statements[f"{path}, by its contigs' lengths,"] = build_of_lengths(lengths)
    statements[f"{path}, by its chromosome {chrom},"] = build_of_accession(chrom)
    return common_build(statements) or named_build(path.name)


def common_build(builds: Mapping[str, str | None]) -> str | None:
    """Return the one build of several inputs, by name, of which some may not state theirs."""
    known = [(name, build) for name, build in builds.items() if build]
    for name, build in known[1:]:
        if build != known[0][1]:
            raise InputError(
                f"Genome builds are mixed: {known[0][0]} is on {known[0][1]}, but {name} is on "
                f"{build}. Use files of one build, or lift one over."
            )
    return known[0][1] if known else None


def other_build_hint(build: str | None) -> str:
    other = {"GRCh37": "GRCh38", "GRCh38": "GRCh37"}.get(build or "", "another build")
    return f"Unless that is a slip, it is probably on {other}" + (
        f", not {build}." if build else "."
    )
