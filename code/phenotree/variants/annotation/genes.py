"""Gene models: every transcript's exons, as arrays that place many variants at once.

A *stranded* position is a chromosome's position times the strand, so it rises from 5′ to 3′.
"""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from phenotree.variants.annotation.gff import read_gff
from phenotree.variants.io.columns import pairs_within, ranges
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.store import Store


class GeneModels:
    """`transcripts` has a row each. Methods name a transcript by the number of its row."""

    def __init__(self, file: TabFile, transcripts: pd.DataFrame, exons: pd.DataFrame) -> None:
        self.path, self.build = file.path, file.build
        self.transcripts, self.exons = transcripts, exons
        self.chroms = transcripts["chrom"].array
        self.strand, self.exon_count, self.coding_length, self.phase = (
            transcripts[name].to_numpy()
            for name in ("strand", "exon_count", "coding_length", "phase")
        )
        self.starts, self.ends = (exons[name].to_numpy("int64") for name in ("start", "end"))
        self.first_exon = self.exon_count.cumsum() - self.exon_count
        self.last_exon = self.first_exon + self.exon_count - 1
        rows, lengths = np.arange(len(transcripts)), self.ends - self.starts + 1
        self._keys = (np.repeat(rows, self.exon_count) << 33) + self.starts
        before = lengths.cumsum() - lengths
        #: The bases of the transcript that come before each exon.
        self.before = before - np.repeat(before[self.first_exon], self.exon_count)
        self.length = (self.before + lengths)[self.last_exon]
        first, last = (
            self.along(rows, transcripts[name].to_numpy())[0]
            for name in ("coding_start", "coding_end")
        )
        #: Where the coding sequence lies along each transcript. Without one, all of it counts.
        self.coding_first = np.where(self.coding_length > 0, first, 1)
        self.coding_last = np.where(self.coding_length > 0, last, self.length)

    @classmethod
    def read(cls, path: Path, mane: Path | None = None, store: Store | None = None) -> Self:
        """A store keeps the models that it was built with, which spares parsing them again."""
        file = TabFile.open(path, has_names=False)
        if store and (transcripts := store.attachment("transcripts")) is not None:
            return cls(file, transcripts, store.attachment("exons"))
        return cls(file, *read_gff(file, mane))

    def exon_at(self, rows: np.ndarray, stranded: np.ndarray) -> np.ndarray:
        """Return the last exon that starts at or before each position, or else the first."""
        found = np.searchsorted(self._keys, (rows << 33) + stranded, side="right") - 1
        return np.maximum(found, self.first_exon[rows])

    def along(self, rows: np.ndarray, stranded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the nearest base of the spliced transcript, from 1, and the offset from it."""
        exon = self.exon_at(rows, stranded)
        following = np.minimum(exon + 1, self.last_exon[rows])
        after, until = stranded - self.ends[exon], stranded - self.starts[following]
        in_intron = (after > 0) & (following > exon)
        is_late = in_intron & (-until < after)
        offset = np.where(is_late, until, after * in_intron)
        exon = exon + is_late
        return self.before[exon] + stranded - offset - self.starts[exon] + 1, offset

    def overlapping(self, variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair of a variant's place in the table and a canonical transcript on it."""
        positions = variants["pos"].to_numpy()
        ends = positions + variants["ref"].str.len().to_numpy() - 1
        pairs = [np.empty((2, 0), int)]
        for chrom, places in variants.groupby("chrom").indices.items():
            if chrom in self._canonical:
                rows, low, high = self._canonical[chrom]
                places = places[np.argsort(positions[places], kind="stable")]
                reach = (ends[places] - positions[places]).max()
                which, hits = pairs_within(positions[places], low - reach, high)
                pairs.append(
                    np.array([places[hits], rows[which]])[:, ends[places[hits]] >= low[which]]
                )
        places, rows = np.concatenate(pairs, axis=1)
        return places, rows

    def to_gff(self, rows: np.ndarray, spelling: dict[str, str]) -> str:
        """Write transcripts in the dialect that bcftools reads, each named by its row's number."""
        own = self.transcripts.iloc[rows]
        lines = ["##gff-version 3\n"]
        exons = ranges(self.first_exon[rows], self.exon_count[rows])
        spans = iter(zip(self.starts[exons].tolist(), self.ends[exons].tolist(), strict=True))
        for row, one in zip(rows.tolist(), own.itertuples(), strict=True):
            biotype = "protein_coding" if one.coding_length else "lncRNA"
            parts = [next(spans) for _ in range(one.exon_count)]
            whole, parent = (parts[0][0], parts[-1][1]), f"Parent=transcript:T{row}"
            features = [
                ("gene", *whole, ".", f"ID=gene:G{row};Name={row};biotype={biotype}"),
                ("mRNA", *whole, ".", f"ID=transcript:T{row};Parent=gene:G{row};biotype={biotype}"),
                *(("exon", *part, ".", parent) for part in parts),
            ]
            phase = one.phase
            for start, end in parts if one.coding_length else []:
                first, last = max(start, one.coding_start), min(end, one.coding_end)
                features += [
                    ("five_prime_UTR", start, min(end, one.coding_start - 1), ".", parent),
                    ("CDS", first, last, phase, parent),
                    ("three_prime_UTR", max(start, one.coding_end + 1), end, ".", parent),
                ]
                phase = (phase - max(last - first + 1, 0)) % 3
            chrom, sign = spelling[one.chrom], "+-"[one.strand < 0]
            lines += [
                f"{chrom}\t.\t{kind}\t{start if sign == '+' else -end}\t"
                f"{end if sign == '+' else -start}\t.\t{sign}\t{frame}\t{attributes}\n"
                for kind, start, end, frame, attributes in features
                if start <= end
            ]
        return "".join(lines)

    @cached_property
    def _canonical(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """By chromosome: the canonical transcripts, and their lowest and highest positions."""
        ends = self.strand * self.starts[self.first_exon], self.strand * self.ends[self.last_exon]
        low, high = np.minimum(*ends), np.maximum(*ends)
        chosen = np.flatnonzero(self.transcripts["is_canonical"])
        groups = self.transcripts.iloc[chosen].groupby("chrom").indices
        return {
            str(chrom): (chosen[rows], low[chosen[rows]], high[chosen[rows]])
            for chrom, rows in groups.items()
        }
