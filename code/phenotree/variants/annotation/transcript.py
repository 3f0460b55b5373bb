"""One transcript's sequence, and what a change does to its protein."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from phenotree.variants.annotation.genes import GeneModels
from phenotree.variants.annotation.reference import Reference
from phenotree.variants.io.alleles import reverse_complement
from phenotree.variants.io.amino_acids import MITOCHONDRIAL_CODE, NAMES, STANDARD_CODE

# A codon is read as a number in base 5, of which the last digit is any other letter.
_DIGITS = bytes("ACGT".find(chr(byte)) % 5 for byte in range(256))
_STANDARD, _MITOCHONDRIAL = (
    "".join(code.get("".join(codon), "X") for codon in product("ACGTN", repeat=3))
    .ljust(256)
    .encode()
    for code in (STANDARD_CODE, MITOCHONDRIAL_CODE)
)


class Change(NamedTuple):
    """Bases replaced by others, from a stranded position on. An insertion comes before it."""

    first: int
    deleted: str
    inserted: str


class Strand:
    """One strand of a chromosome, read by stranded positions."""

    def __init__(self, reference: Reference, chrom: str, sign: int) -> None:
        self.reference, self.chrom, self.sign = reference, chrom, sign

    def bases(self, first: int, count: int) -> str:
        if self.sign > 0:
            return self.reference.bases(self.chrom, first, count)
        return reverse_complement(self.reference.bases(self.chrom, 1 - first - count, count))

    def change(self, pos: int, ref: str, alt: str) -> Change:
        """Return a trimmed variant as HGVS wants it: an indel as far 3′ as it goes."""
        if ref[0] == alt[0]:
            pos, ref, alt = pos + 1, ref[1:], alt[1:]
        elif ref[-1] == alt[-1]:  # At a chromosome's start, the anchor base follows.
            ref, alt = ref[:-1], alt[:-1]
        if self.sign < 0:
            pos, ref, alt = 1 - pos - len(ref), reverse_complement(ref), reverse_complement(alt)
        if ref and alt:
            return Change(pos, ref, alt)
        moved, window = ref or alt, 32
        while True:
            ahead = self.bases(pos + len(ref), window)
            steps = _agreeing(moved + ahead, ahead)
            pos, moved = pos + steps, (moved + ahead)[steps : steps + len(moved)]
            if steps < window:
                return Change(pos, moved, "") if ref else Change(pos, "", moved)

    def variant(self, change: Change) -> tuple[str, int, str, str]:
        """Return a change as a VCF would have it, though not yet left-aligned."""
        pos, ref, alt = change
        if self.sign < 0:
            pos, ref, alt = 1 - pos - len(ref), reverse_complement(ref), reverse_complement(alt)
        if ref and alt:
            return self.chrom, pos, ref, alt
        if pos == 1:
            following = self.reference.bases(self.chrom, 1 + len(ref), 1)
            return self.chrom, 1, ref + following, alt + following
        anchor = self.reference.bases(self.chrom, pos - 1, 1)
        return self.chrom, pos - 1, anchor + ref, anchor + alt

    def is_duplication(self, change: Change) -> bool:
        size = len(change.inserted)
        return not change.deleted and self.bases(change.first - size, size) == change.inserted


class Transcript(Strand):
    def __init__(self, genes: GeneModels, row: int, reference: Reference) -> None:
        super().__init__(reference, genes.chroms[row], int(genes.strand[row]))
        exons = slice(genes.first_exon[row], genes.last_exon[row] + 1)
        self.starts, self.ends, self.before = (
            part[exons].tolist() for part in (genes.starts, genes.ends, genes.before)
        )
        self.length, self.is_coding = int(genes.length[row]), bool(genes.coding_length[row])
        self.coding_first, self.coding_last = (
            int(genes.coding_first[row]),
            int(genes.coding_last[row]),
        )
        self._phase = int(genes.phase[row])
        self._code = _MITOCHONDRIAL if self.chrom == "MT" else _STANDARD

    def position(self, base: int) -> int:
        """Return the stranded position of a base of the spliced transcript, counted from 1."""
        exon = max(bisect_left(self.before, base) - 1, 0)
        return self.starts[exon] + base - self.before[exon] - 1

    def codon(self, residue: int) -> list[int]:
        return [self.position(self.coding_first + 3 * (residue - 1) + step) for step in range(3)]

    @cached_property
    def _sequence(self) -> str:
        """From the start codon to the transcript's end."""
        exons = zip(self.starts, self.ends, strict=True)
        return "".join(self.bases(a, b - a + 1) for a, b in exons)[self.coding_first - 1 :]

    @cached_property
    def protein(self) -> str:
        """With its stop. Empty if there is none, or if the start of its sequence is not known."""
        if not self.is_coding or self._phase:
            return ""
        residues = self._translate(self._sequence[: self.coding_last - self.coding_first + 1])
        if self._sequence[1:3] == "TG" or self.chrom == "MT":  # Any start codon gives methionine.
            residues = "M" + residues[1:]
        return residues[:-1].replace("*", "U") + residues[-1:]

    def protein_name(self, change: Change) -> str | None:
        """Return the p. name of a change within one exon, if it touches the coding sequence."""
        first, deleted, inserted = change
        inside = first - (not deleted and self.is_duplication(change))
        exon = bisect_right(self.starts, inside) - 1
        if exon < 0 or inside + max(len(deleted), 1) - 1 > self.ends[exon]:
            return None
        start = self.before[exon] + first - self.starts[exon] + 1 - self.coding_first
        end = start + len(deleted)
        if end <= 0 or start >= 3 * len(old := self.protein):
            return None
        if start < 0 or (start < 3 and old[0] == "M"):
            return "p.Met1?"
        low, high = start // 3, -(-end // 3)
        edited = self._sequence[3 * low : start] + inserted
        if (len(inserted) - len(deleted)) % 3 == 0:
            segment = self._translate(edited + self._sequence[end : 3 * high])
            if high < len(old) or "*" in segment or old[-1] != "*":
                return _in_frame(old, low, high, segment)
        return _read_on(old, low, self._translate_to_stop(edited + self._sequence[end:]))

    def _translate(self, bases: str) -> str:
        codons = np.frombuffer(bases.encode().translate(_DIGITS), np.uint8)[: len(bases) // 3 * 3]
        return (
            (codons[::3] * 25 + codons[1::3] * 5 + codons[2::3])
            .tobytes()
            .translate(self._code)
            .decode()
        )

    def _translate_to_stop(self, bases: str) -> str:
        residues = ""
        while "*" not in residues and len(block := bases[3 * len(residues) :][:150]) >= 3:
            residues += self._translate(block)
        return "".join(residues.partition("*")[:2])


def _read_on(old: str, low: int, new: str) -> str | None:
    """Name a frameshift or a lost stop, given the new residues from index `low` on."""
    same = _agreeing(old[low:], new)
    at, new = low + same, new[same:]
    if at >= len(old) or not new:
        return f"p.{_residue(old, len(old) - 1)}=" if at >= len(old) else None
    named = f"p.{_residue(old, at)}{NAMES[new[0]]}"
    if new == "*":
        return named
    is_extension = old[at] == "*"
    stop = len(new) - is_extension if new.endswith("*") else "?"
    return f"{named}{'ext' if is_extension else 'fs'}Ter{stop}"


def _in_frame(old: str, low: int, high: int, segment: str) -> str:
    """Name the replacement of the residues from index `low` to before `high`."""
    if segment == old[low:high]:
        return f"p.{_residues(old, low, high)}="
    if "*" in segment:
        new = "".join(segment.partition("*")[:2])
        at = low + (same := _agreeing(old[low:], new))
        if not (new := new[same:]):
            return f"p.{_residue(old, len(old) - 1)}="
        if new == "*":
            return f"p.{_residue(old, at)}Ter"
        if at >= high:
            return f"p.{_residues(old, at - 1, at + 1)}ins{_spelled(new)}"
        return f"p.{_residues(old, at, min(high, len(old)))}delins{_spelled(new)}"
    lost, new = old[low:], segment + old[high:]
    if len(segment) == high - low:
        lost, new = old[low:high], segment
    at = low + (same := _agreeing(lost, new))
    lost, new = lost[same:], new[same:]
    tail = _agreeing(lost[::-1], new[::-1])
    lost, new = lost[: len(lost) - tail], new[: len(new) - tail]
    if len(lost) == len(new) == 1:
        return f"p.{_residue(old, at)}{NAMES[new]}"
    if lost:
        return f"p.{_residues(old, at, at + len(lost))}del{'ins' * bool(new)}{_spelled(new)}"
    if old[:at].endswith(new):
        return f"p.{_residues(old, at - len(new), at)}dup"
    return f"p.{_residues(old, at - 1, at + 1)}ins{_spelled(new)}"


def _agreeing(one: str, other: str) -> int:
    """Count the letters that two sequences have in common from their start."""
    for place, (letter, its_match) in enumerate(zip(one, other, strict=False)):
        if letter != its_match:
            return place
    return min(len(one), len(other))


def _residue(protein: str, index: int) -> str:
    return f"{NAMES[protein[index : index + 1] or 'X']}{index + 1}"


def _residues(protein: str, low: int, high: int) -> str:
    return _residue(protein, low) + (f"_{_residue(protein, high - 1)}" if high - low > 1 else "")


def _spelled(residues: str) -> str:
    return "".join(NAMES[letter] for letter in residues)
