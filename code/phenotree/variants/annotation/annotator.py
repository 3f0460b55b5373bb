"""Annotate variants from local sources. Building a store and asking about a variant share this."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.core.frames import as_pandas
from phenotree.storage.paths import existing
from phenotree.variants.annotation.consequences import call_consequences
from phenotree.variants.annotation.constraint import read_constraint
from phenotree.variants.annotation.genes import GeneModels
from phenotree.variants.annotation.joins import (
    Sites,
    gnomad_keys,
    is_bigwig,
    join_gnomad,
    join_scores,
    join_track,
)
from phenotree.variants.annotation.reference import ABSENT, Reference
from phenotree.variants.io.alleles import split_alleles, trim_alleles, usable
from phenotree.variants.io.builds import build_of_file, common_build, stated_build
from phenotree.variants.io.columns import KEY, column, count_skipped, has_any, overlay, variant_name
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.scores import score_names
from phenotree.variants.io.store import Store
from phenotree.variants.io.tables import TableReader
from phenotree.variants.io.vcf import VcfReader

_NO_ANCHOR = "an indel lacks its anchor base, and there is no reference to give it"
Files = str | Path | Iterable[str | Path] | None
_SINGLE = ["reference", "genes", "mane", "constraint"]
# In the order of joining: a source of one score replaces dbNSFP's copy of it.
_SCORES = ["dbnsfp", "cadd", "alphamissense", "spliceai"]
_TRACKS = {"ccr": "ccr_pct", "conservation": "phylop"}
SOURCE_NAMES = [*_SINGLE, "gnomad", *_SCORES, *_TRACKS]


def annotate(variants: pd.DataFrame, *, build: str | None = None, **sources: Files) -> pd.DataFrame:
    """Return a copy of `variants` with what the sources add.

    Variants where the reference has no sequence are left out, and counted in ``attrs["skipped"]``.

    Parameters
    ----------
    variants
        A table with chrom, pos, ref and alt, as from `read_variants`.
    build
        The genome build, if no file states it.
    **sources
        Each is optional. `reference` (FASTA) checks and left-aligns, and with `genes` (GFF3) calls
        consequences and gives HGVS names. `mane` is MANE's summary table, and `constraint`
        gnomAD's table of genes. `gnomad`, `dbnsfp`, `cadd`, `alphamissense`, `spliceai`, `ccr`
        and `conservation` (phyloP) each take a file or several.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=2, per_gene=20)
    >>> known = pt.variants.annotate(pt.variants.read_variants(files.clinvar), **files.sources)
    >>> known["gene"].unique().tolist()
    ['SIM1', 'SIM2']
    >>> folder.cleanup()
    """
    variants = as_pandas(variants)
    own = {"the stated build": stated_build(build), "the variants": variants.attrs.get("build")}
    return Annotator(sources, common_build(own), variants.attrs.get("file"))(variants)


class Annotator:
    """Opens the sources once, and checks that they are of one build."""

    def __init__(
        self,
        sources: dict,
        build: str | None = None,
        origin: str | None = None,
        store: Store | None = None,
    ) -> None:
        self.files = source_files(sources)
        self.reference = self._open("reference", Reference)
        self.genes = self._open(
            "genes", partial(GeneModels.read, mane=self._open("mane", Path), store=store)
        )
        self.constraint = self._open("constraint", read_constraint)
        self.tables = {
            name: [_open_checked(name, path) for path in self.files.get(name, [])]
            for name in ["gnomad", *_SCORES]
        }
        builds = {origin or "the table of variants": build}
        builds |= {str(one.path): one.build for one in (self.reference, self.genes) if one}
        for file in (file for files in self.tables.values() for file in files):
            known = common_build(builds)
            builds[str(file.path)] = file.build if file.is_vcf else TableReader(file, known).build
        for name in _TRACKS:
            builds |= {str(path): _track_build(name, path) for path in self.files.get(name, [])}
        self.build = common_build(builds)
        if len({gnomad_keys(file)["gnomad_ac"] for file in self.tables["gnomad"]}) > 1:
            raise InputError(
                "gnomAD's joint files already add up exomes and genomes. Give those or these."
            )
        if self.genes and not self.genes.transcripts["chrom"].isin(self.reference.lengths).any():
            chroms = listing(self.genes.transcripts["chrom"].unique(), 3)
            raise InputError(
                f"{self.genes.path} has genes on {chroms}, and {self.reference.path} has none of "
                "these chromosomes."
            )

    def __call__(self, variants: pd.DataFrame) -> pd.DataFrame:
        origin, skipped = variants.attrs.get("file"), dict(variants.attrs.get("skipped", {}))
        builds = {"the annotation": self.build, origin or "the table": variants.attrs.get("build")}
        build, table = common_build(builds), _with_plain_keys(variants)
        table = self.normalised(table)
        for reason, rows in table[table["problem"].notna()].groupby("problem"):
            if len(rows) == len(table):
                raise self.refusal(rows.iloc[0])
            count_skipped(skipped, f"{reason} (first: {variant_name(rows.iloc[0])})", len(rows))
        table = usable(table)
        table.attrs = {}
        table = self.with_scores(self.with_effects(table)).set_axis(variants.index[table.index])
        table.attrs = {"build": build, "skipped": skipped, "file": origin}
        return table

    def normalised(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Left-align, and give a `problem` to each variant that cannot be placed."""
        if self.reference:
            return self.reference.normalise(variants)
        lacks_anchor = variants["ref"].str.startswith("N")
        return variants.assign(
            problem=column(variants, "problem", "str").mask(lacks_anchor, _NO_ANCHOR)
        )

    def refusal(self, variant: pd.Series) -> InputError:
        if variant["problem"] == ABSENT:
            return self.reference.absent(variant)
        return InputError(f"Cannot annotate {variant_name(variant)}: {variant['problem']}.")

    def with_effects(self, table: pd.DataFrame, *, keep_all: bool = True) -> pd.DataFrame:
        """Unless `keep_all`, leave out the variants that end up with no consequence."""
        effects = pd.DataFrame(index=table.index[:0])
        if self.genes:
            effects = call_consequences(table, self.reference, self.genes)
        if not keep_all:
            table = table[table.index.isin(effects.index) | has_any(table, ["consequence"])]
        return overlay(table, effects.reindex(table.index))

    def with_scores(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.constraint is not None:
            codes, genes = pd.factorize(column(table, "gene", "str"), use_na_sentinel=False)
            table = overlay(table, self.constraint.reindex(genes).iloc[codes].set_axis(table.index))
        if self.files.keys() <= set(_SINGLE):
            return table
        sites = Sites(table, self.build)
        if self.tables["gnomad"]:
            table = overlay(table, join_gnomad(sites, self.tables["gnomad"]))
        for file in (file for name in _SCORES for file in self.tables[name]):
            table = overlay(table, join_scores(sites, file))
        for name, score in _TRACKS.items():
            for path in self.files.get(name, []):
                table = overlay(table, join_track(sites, path).to_frame(score))
        return table

    def _open(self, name: str, reader: Callable[[Path], Any]) -> Any:
        return reader(self.files[name][0]) if name in self.files else None


def source_files(sources: dict[str, Files]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for name, given in sources.items():
        check_choice("source", name, SOURCE_NAMES)
        if given:
            paths = [given] if isinstance(given, str | Path) else given
            # The same gnomAD file twice would double its counts.
            files[name] = list({existing(p).resolve(): Path(p) for p in paths}.values())
            if name in _SINGLE and len(files[name]) > 1:
                raise InputError(f"Give one file as {name}, not {listing(files[name])}.")
    if "genes" in files and "reference" not in files:
        raise InputError("Calling consequences from gene models needs the reference FASTA too.")
    if "mane" in files and "genes" not in files:
        raise InputError("MANE's table names the transcripts of gene models, so give those too.")
    return files


def _with_plain_keys(variants: pd.DataFrame) -> pd.DataFrame:
    """A table made by hand may say `chr1` or use lower case."""
    if missing := [name for name in KEY if name not in variants]:
        raise InputError(f"A table of variants needs the columns {listing(missing)}.")
    if variants.empty:
        raise InputError("The table of variants has no rows.")
    table = variants.reset_index(drop=True)
    cells = table[KEY].astype("str").fillna("")
    keys = split_alleles(cells, KEY, Path("The table"), may_lack_anchor=True)
    if len(keys) > len(table) or keys["problem"].notna().any():
        problem = next(iter(keys["problem"].dropna()), "a row has several ALT alleles")
        raise InputError(f"Cannot annotate this table: {problem}. Read it with read_variants.")
    return table.assign(**trim_alleles(keys[KEY]))


def _open_checked(name: str, path: Path) -> TabFile:
    """A wrong file would match nothing, and pass for a source that lacks these variants."""
    file = TabFile.open(path)
    fields = VcfReader(file).declared if file.is_vcf else score_names(file.columns).values()
    needed = {
        "gnomad": set(gnomad_keys(file).values()),
        "spliceai": {"SpliceAI"},
        "cadd": {"cadd_raw"},
        "alphamissense": {"alphamissense"},
    }
    if name == "dbnsfp" and (file.is_vcf or not fields):
        raise InputError(f"{path} is not a dbNSFP table: it has none of dbNSFP's score columns.")
    if missing := sorted(needed.get(name, set()) - set(fields)):
        raise InputError(f"{path} is not a {name} file: it lacks {listing(missing)}.")
    return file


def _track_build(name: str, path: Path) -> str | None:
    if is_bigwig(path):
        return build_of_file(path)
    file = TabFile.open(path, has_names=False)
    if len(file.columns) < 4:
        raise InputError(f"{path} is not a {name} track: it needs chrom, start, end and a value.")
    # CCR was published on GRCh37 alone. A lifted copy must say so in its name.
    return file.build or ("GRCh37" if name == "ccr" else None)
