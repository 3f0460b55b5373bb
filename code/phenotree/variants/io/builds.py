"""Chromosome names, and which genome build a file is on."""

import re
from collections.abc import Iterable, Mapping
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
_STATEMENT = re.compile(r"##(reference=|assembly=|CADD GRC|VEP=| assembly version)|#!genome-build")


def plain_chrom(name: str) -> str:
    """Spell `chr1` as `1`, and `chrM` as `MT`."""
    bare = re.sub("(?i)^chr", "", name.strip())
    return {"x": "X", "y": "Y", "m": "MT", "mt": "MT"}.get(bare.lower(), bare)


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


def build_of_file(path: Path, header: Iterable[str] = ()) -> str | None:
    """Go by what the header says, then by its contigs' lengths, and last by the file's name."""
    statements, lengths = {}, {}
    for line in header:
        if _STATEMENT.match(line):
            statements[f"{path}, by its line {line[:24]!r}…,"] = named_build(line)
        elif contig := re.match(r"##contig=<ID=([^,>]+).*length=(\d+)", line):
            lengths[plain_chrom(contig[1])] = int(contig[2])
    statements[f"{path}, by its contigs' lengths,"] = build_of_lengths(lengths)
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
