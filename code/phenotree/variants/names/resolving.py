"""Find the alleles that a name stands for, from a store and the sources it was built with."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from operator import itemgetter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError, unknown_name
from phenotree.variants.annotation.annotator import Annotator
from phenotree.variants.annotation.gff import unversioned
from phenotree.variants.annotation.nomenclature import hgvs_names
from phenotree.variants.annotation.transcript import Change, Strand, Transcript
from phenotree.variants.io.alleles import trimmed
from phenotree.variants.io.amino_acids import NAMES
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import KEY
from phenotree.variants.io.store import Store
from phenotree.variants.names.edits import change_of, place_on
from phenotree.variants.names.parsing import (
    Coordinates,
    Hgvs,
    Identifier,
    Key,
    Spdi,
    parse_name,
    protein_name,
)

_ACCESSION = re.compile(r"(?i)[NX][MRP]_\d|ENS[TP]\d|LRG_\d+[tp]")
_GENOMIC = re.compile(r"(?i)N[CG]_\d|LRG_\d+$|chr(\d+|X|Y|MT?)$")
_ACCESSIONS = ["accession", "protein", "refseq_nuc", "ensembl_nuc", "refseq_prot", "ensembl_prot"]
#: How far a left-aligned indel may lie from the place in its name, and still be found as stored.
_SHIFT, _PROTEIN_SHIFT = 1000, 100


@dataclass(frozen=True)
class Resolution:
    keys: list[Key]
    #: The transcript that the name was read on, and what the reader should know about that.
    transcript: str | None = None
    notes: list[str] = field(default_factory=list)


class Resolver:
    """`annotator` is called only when a name needs the reference or the gene models."""

    def __init__(self, store: Store, annotator: Callable[[], Annotator]) -> None:
        self.store, self._annotator = store, annotator

    def resolve(self, text: str) -> Resolution:
        name = parse_name(text)
        if (build := getattr(name, "build", None)) and build != self.store.build:
            raise InputError(
                f"{text[:80]!r} is on {build}, and {self.store.path.name} is on {self.store.build}."
            )
        match name:
            case Coordinates():
                return Resolution([self._on_a_chromosome(key) for key in name.keys])
            case Identifier():
                return Resolution(self._by_id(name))
            case Spdi():
                return Resolution([self._by_spdi(name, text)])
            case Hgvs(axis="g" | "m"):
                return Resolution(self._by_genomic(name, text))
        return self._on_a_transcript(name, text)

    def names_of(self, key: Key) -> dict[str, str]:
        """Return a variant's gene and names on a canonical transcript, without calling bcftools."""
        genes, reference = self._annotator().genes, self._annotator().reference
        variant = pd.DataFrame([key], columns=KEY)
        if not (rows := genes.overlapping(variant)[1]).size:
            return {}
        rows = rows[np.argsort(~genes.transcripts["is_mane"].to_numpy()[rows], kind="stable")[:1]]
        names = hgvs_names(variant, rows, genes, reference).iloc[0].dropna().to_dict()
        return {"gene": genes.transcripts["gene"].iloc[rows[0]], **names}

    @cached_property
    def unusable(self) -> pd.DataFrame:
        """ClinVar's records whose alleles are not plain bases. They are found by name alone."""
        records = self.store.attachment("unusable")
        records = pd.DataFrame() if records is None else records
        names = list(dict.fromkeys([*KEY, "rsid", "clinvar_id", "hgvs_g", *records]))
        return records.reindex(columns=names).astype({"rsid": "str"})

    def _on_a_chromosome(self, key: Key) -> Key:
        chrom = key[0]
        is_usual = re.fullmatch(r"1?\d|2[012]|X|Y|MT", chrom) or "GRCh" not in self.store.build
        if not (is_usual or self.store.has_chromosome(chrom)):
            hint = f" For a change in a gene, write {chrom} c.… or {chrom} p.…"
            raise InputError(
                f"There is no chromosome {chrom!r} in {self.store.build}."
                + hint * (not chrom.isdigit())
            )
        return key

    def _by_id(self, name: Identifier) -> list[Key]:
        is_rsid, store = name.column == "rsid", self.store.path.name
        kind, text = ("rsID", f"rs{name.number}") if is_rsid else ("ClinVar id", str(name.number))
        if name.column not in self.store.columns:
            raise InputError(f"{store} holds no {kind}s. Build it again, from ClinVar's VCF.")
        cells = self.unusable[name.column].astype("str")
        others = self.unusable[cells.str.contains(f"(?:^|;){text}(?:;|$)")]
        if keys := _keys(self.store.with_id(name.column, name.number)) + _keys(others):
            return keys
        raise InputError(
            f"No record of {store} has the {kind} {text}. Only the store's own can be looked up, "
            "so give the variant's HGVS name or its coordinates."
        )

    def _by_spdi(self, name: Spdi, text: str) -> Key:
        if name.deleted.isalpha() and name.inserted:
            change = Change(name.first, name.deleted, name.inserted)
            return _distinct((name.chrom, *change), text)
        strand = self._chromosome(name.chrom, text)
        deleted = name.deleted
        if deleted.isdigit():
            deleted = strand.bases(name.first, int(deleted))
        return _distinct(strand.variant(Change(name.first, deleted, name.inserted)), text)

    def _by_genomic(self, name: Hgvs, text: str) -> list[Key]:
        accession = name.references[0]
        chrom = plain_chrom(accession)
        if re.match(r"(?i)N[GTW]_|LRG_", accession) and not self.store.has_chromosome(chrom):
            raise InputError(f"{accession} is not a chromosome. Name the variant on one, or as c.")
        self._on_a_chromosome((chrom, 0, "", ""))
        if "hgvs_g" in self.store.columns and (found := re.match(r"\d{1,10}", name.change)):
            ending = f":{name.axis}.{name.change}"
            near = self.store.between(chrom, int(found[0]) - _SHIFT, int(found[0]) + 1)
            others = self.unusable[self.unusable["chrom"] == chrom]
            others = others[others["hgvs_g"].astype("str").str.endswith(ending)]
            if keys := _keys(near.filter(pc.ends_with(near["hgvs_g"], ending))) + _keys(others):
                return keys
        if found := re.fullmatch(r"(\d{1,10})([ACGT])>([ACGT])", name.change.upper()):
            return [_distinct((chrom, int(found[1]), found[2], found[3]), text)]
        return [_applied(name, self._chromosome(chrom, text), itemgetter("base"), text)]

    def _chromosome(self, chrom: str, text: str) -> Strand:
        if not (reference := self._annotator().reference):
            raise InputError(
                f"Reading {text[:80]!r} needs a store that was built with --reference."
            )
        if chrom not in reference.lengths:
            raise InputError(f"The reference {reference.path.name} has no chromosome {chrom!r}.")
        return Strand(reference, chrom, 1)

    def _on_a_transcript(self, name: Hgvs, text: str) -> Resolution:
        genes, reference = self._annotator().genes, self._annotator().reference
        if not genes:
            raise InputError(
                f"Reading {text[:80]!r} needs gene models. Build the store with --reference and "
                "--genes."
            )
        row = self._transcript(name)
        about = genes.transcripts.iloc[row]
        self._chromosome(about["chrom"], text)
        transcript, label = Transcript(genes, row, reference), about["accession"]
        if name.axis != "n" and not transcript.is_coding:
            raise InputError(f"{label} codes for no protein, so its variants are named as n.")
        named = partial(hgvs_names, genes=genes, reference=reference)
        if name.axis == "p":
            wanted = protein_name(name.change)
            near = self._candidates(wanted, transcript, label)
            names = named(near, np.full(len(near), row))["hgvs_p"].fillna("")
            if not (keys := _keys(near[[_is_named(own, wanted) for own in names]])):
                raise InputError(
                    f"No stored variant and no change of one base gives {wanted} on {label}. A "
                    "protein change does not say which bases changed, so give its c. name."
                )
            return Resolution(keys, about["transcript"], [f"The name was read on {label}."])
        key = _applied(name, transcript, partial(place_on, transcript, name.axis), text, label)
        notes = [f"The name was read on {label}."]
        if name.protein:
            own = named(pd.DataFrame([key], columns=KEY), np.array([row]))["hgvs_p"].iloc[0]
            if pd.notna(own) and not _is_named(own, name.protein):
                raise InputError(
                    f"On {label}, {name.axis}.{name.change} gives {own}, not {name.protein}. The "
                    "name may be on another transcript."
                )
        return Resolution([key], about["transcript"], notes)

    def _transcript(self, name: Hgvs) -> int:
        """A stated transcript is used or refused, never replaced. A gene means its canonical."""
        genes = self._annotator().genes
        words = [word for word in name.references if not _GENOMIC.match(word)] or name.references
        accessions, symbols = self._index
        stated = [word for word in words if word.upper() in symbols]
        rows = []
        for word in (word for word in words if word not in stated):
            if word.upper() in accessions:
                rows.append(accessions[word.upper()])
            elif _ACCESSION.match(word) or _GENOMIC.match(word):
                raise self._unknown_transcript(word, words, name)
            else:
                raise unknown_name("gene or transcript", word, genes.transcripts["gene"].unique())
        if len(set(rows)) > 1:
            raise InputError(f"{' and '.join(words)} are not one transcript. Give one.")
        row = (rows or [symbols[stated[0].upper()]])[0]
        gene = genes.transcripts["gene"].iloc[row]
        if others := [word for word in stated if word.upper() != gene.upper()]:
            accession = genes.transcripts["accession"].iloc[row]
            raise InputError(f"{accession} is a transcript of {gene}, not of {others[0]}.")
        return row

    def _unknown_transcript(self, accession: str, words: list[str], name: Hgvs) -> InputError:
        annotator, (accessions, symbols) = self._annotator(), self._index
        message = f"The gene models ({annotator.genes.path.name}) have no transcript {accession}."
        stem = accession.upper().partition(".")[0]
        nearest = [accessions.get(stem), *(symbols.get(word.upper()) for word in words)]
        if (row := next((row for row in nearest if row is not None), None)) is not None:
            about = annotator.genes.transcripts.iloc[row]
            known = [own for own in about[_ACCESSIONS].dropna() if own.upper().startswith(stem)]
            other = (known or [about["accession"]])[0]
            message += (
                f" For {about['gene']} they have {other}. If that is numbered alike, ask for "
                f"{other}:{name.axis}.{name.change[:80]}."
            )
        if stem.startswith("N") and "mane" not in annotator.files:
            message += " A store built with --mane knows MANE's RefSeq accessions too."
        return InputError(message)

    @cached_property
    def _index(self) -> tuple[dict[str, int], dict[str, int]]:
        """Rows by accession, with and without its version, and by gene. The first of two wins."""
        annotator = self._annotator()
        table = annotator.genes.transcripts
        is_elsewhere = ~table["chrom"].isin(annotator.reference.lengths) | (
            table["chrom"].str.len() > 2
        )
        table = table.iloc[np.lexsort([table["is_doubtful"], is_elsewhere])[::-1]]
        accessions: dict[str, int] = {}
        for column in ["transcript", *_ACCESSIONS]:
            names = table[column].dropna().str.upper()
            for each in (unversioned(names), names):
                accessions.update(zip(each.tolist(), each.index.tolist(), strict=True))
        symbols = table["gene"][table["is_canonical"]].str.upper()
        return accessions, dict(zip(symbols.tolist(), symbols.index.tolist(), strict=True))

    def _candidates(self, wanted: str, transcript: Transcript, label: str) -> pd.DataFrame:
        """Return the simplest changes at a protein name's residues, and the stored ones near."""
        residues = [
            (letters, int(n)) for letters, n in re.findall(r"[._]([A-Z][a-z]{2})(\d+)", wanted)
        ]
        if not residues or not transcript.protein:
            raise InputError(f"{wanted} cannot be placed on {label}. Give the c. name.")
        for letters, number in residues:
            if not 1 <= number <= len(transcript.protein):
                length = len(transcript.protein) - 1
                raise InputError(f"{label} codes for {length:,} residues, so it has no {wanted}.")
            if (found := NAMES[transcript.protein[number - 1]]) != letters:
                raise InputError(f"Residue {number} of {label} is {found}, not {letters}.")
        places = transcript.codon(residues[0][1])
        changes = [
            Change(place, old, new)
            for place in places
            for old, new in product(transcript.bases(place, 1), "ACGT")
            if old != new
        ]
        last = transcript.codon(residues[-1][1])[-1]
        if last - places[0] == 3 * (residues[-1][1] - residues[0][1]) + 2:  # Within one exon.
            codons = transcript.bases(places[0], last - places[0] + 1)
            changes += [Change(places[0], codons, ""), Change(places[0], "", codons)]
        reference = transcript.reference
        made = [(key[0], *reference.left_aligned(*key)) for key in map(transcript.variant, changes)]
        ends = sorted([abs(places[0]), abs(last)])
        near = self.store.between(
            transcript.chrom, ends[0] - _PROTEIN_SHIFT, ends[1] + _PROTEIN_SHIFT
        )
        stored = [key for key in _keys(near.select(KEY)) if len(key[2] + key[3]) > 2]
        return pd.DataFrame(list(dict.fromkeys(made + stored)), columns=KEY)


def _applied(name: Hgvs, strand: Strand, place: Callable, text: str, label: str = "") -> Key:
    model = name.model()
    try:
        change = change_of(model, strand, place)
    except InputError as error:
        where = f"On {label}, " if label else ""
        raise InputError(f"{where}{name.axis}.{name.change[:80]} {error}.") from error
    return _distinct(strand.variant(change), text)


def _distinct(key: Key, text: str) -> Key:
    if key[2] == key[3]:
        raise InputError(f"{text[:80]!r} is the reference's own sequence, so it is no variant.")
    return key[0], *trimmed(*key[1:])


def _is_named(own: str, wanted: str) -> bool:
    """A short name, such as p.Gln1756fs, covers every longer one at its residue."""
    if found := re.fullmatch(r"(p\.\D+\d+)([A-Z][a-z]{2})?(fs|ext)(?:Ter)?\??", wanted):
        return bool(re.match(rf"{found[1]}{found[2] or '[A-Z][a-z]{2}'}{found[3]}", own))
    return own == wanted or (wanted.startswith("p.Ter") and own.startswith(f"{wanted}ext"))


def _keys(rows: pa.Table | pd.DataFrame) -> list[Key]:
    cells = (rows[name].to_numpy().tolist() for name in KEY)
    return list(zip(*cells, strict=True))
