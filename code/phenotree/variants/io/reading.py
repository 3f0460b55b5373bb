"""Read any file of variants into one table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.storage.paths import existing
from phenotree.variants.io.alleles import trim_alleles, usable
from phenotree.variants.io.builds import common_build, stated_build
from phenotree.variants.io.columns import HGVS, KEY, column, count_skipped, has_any
from phenotree.variants.io.effects import STANDING, one_effect_each
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.scores import OF_THE_ALLELE, with_gnomad_absence
from phenotree.variants.io.store import Store
from phenotree.variants.io.tables import TableReader
from phenotree.variants.io.vcf import VcfReader

#: What a sample's call adds to a variant. A store never keeps it.
CALL = ["filter", "carriers", "zygosity"]
REPEATED = "another record holds the same variant"
_ALWAYS = {"gene": "str", "consequence": "str", "label": "float32"}
_IF_ANY = ["filter", "rsid", *HGVS]


def read_variants(
    path: str | Path,
    *,
    min_stars: int = 0,
    transcript: str = "canonical",
    build: str | None = None,
    samples: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read a VCF, a MAF, VEP, ANNOVAR, CADD or dbNSFP table, or a store, as one row an allele.

    Parameters
    ----------
    path
        The file, plain or compressed.
    min_stars
        The fewest review stars to keep. 3 keeps ClinVar's expert panels and practice guidelines.
    transcript
        Whose annotations an allele gets: the "canonical" transcript's, or the "most_severe".
    build
        The genome build, if the file does not state it.
    samples
        Whose genotypes to read, as the columns carriers and zygosity. By default, everyone's.

    Returns
    -------
    The columns chrom, pos, ref, alt, gene, consequence, label (1, 0 or missing) and whatever the
    file holds besides. ``attrs["build"]`` is the genome build, and ``attrs["skipped"]`` counts what
    was left out, by reason.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=2, per_gene=20)
    >>> pt.variants.read_variants(files.clinvar).columns[:4].tolist()
    ['chrom', 'pos', 'ref', 'alt']
    >>> folder.cleanup()
    """
    return read_all(path, min_stars, transcript, build, samples)[0]


def read_all(
    path: str | Path,
    min_stars: int = 0,
    transcript: str = "canonical",
    build: str | None = None,
    samples: Sequence[str] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return what `read_variants` does, and ClinVar's records whose alleles cannot be used."""
    check_number("min_stars", min_stars, 0, 4, whole=True)
    file = VariantFile(path, transcript, build, samples)
    skipped: dict[str, int] = {}
    parts, unusable = [], []
    for piece in file.pieces():
        piece = piece.drop(columns=["record", "id", "input"], errors="ignore")
        if piece["problem"].notna().any():
            piece = piece[piece["problem"] != REPEATED]
        unusable.append(piece[piece["problem"].notna() & has_any(piece, ["clinvar_id"])])
        parts.append(usable(piece, skipped))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*KEY, "stars"])
    if min_stars:
        if "stars" not in table:
            raise InputError(f"{path} has no ClinVar review status, so it has no stars to go by.")
        kept = table["stars"] >= min_stars
        count_skipped(skipped, f"the review has fewer than {min_stars} stars", (~kept).sum())
        table = table[kept]
    if table.empty:
        raise no_usable_variant(path, skipped)
    empty = [name for name in _IF_ANY if name in table and table[name].isna().all()]
    table = table.assign(**{name: column(table, name, kind) for name, kind in _ALWAYS.items()})
    table = table[list(dict.fromkeys([*KEY, *_ALWAYS, *table]))].drop(columns=empty)
    table = table.reset_index(drop=True)
    table.attrs = {"build": file.build, "skipped": skipped, "file": str(path)}
    records = pd.concat(unusable, ignore_index=True)
    return table, records[column(records, "stars").fillna(0) >= min_stars]


def no_usable_variant(path: str | Path, skipped: dict[str, int]) -> InputError:
    counts = "".join(f" Skipped {count:,} where {reason}." for reason, count in skipped.items())
    return InputError(f"{path} holds no usable variant.{counts}")


class VariantFile:
    """Any file of variants, read a piece at a time, with no allele left out.

    Besides its annotations, each has the number of its `record`, its `id` and `input` spelling,
    its `filter`, and the `problem` that keeps it from being used, if any.
    """

    def __init__(
        self,
        path: str | Path,
        transcript: str = "canonical",
        build: str | None = None,
        samples: Sequence[str] | None = None,
    ) -> None:
        check_choice("transcript", transcript, ["canonical", "most_severe"])
        self.path, self.transcript, build = existing(path), transcript, stated_build(build)
        self.samples = [samples] if isinstance(samples, str) else samples
        self.pieces: Callable[[], Iterator[pd.DataFrame]]
        if self.path.suffix == ".parquet":
            store = Store(self.path)
            own_build, self.pieces = store.build, partial(self._store_pieces, store)
        elif (file := TabFile.open(self.path)).is_vcf:
            own_build, self.pieces = file.build, partial(self._vcf_pieces, file)
        else:
            file, cells = _as_tab_file(file)
            reader = TableReader(file, build)
            own_build, self.pieces = reader.build, partial(self._table_pieces, file, reader, cells)
        self.build = common_build({"the rest of the input": build, str(path): own_build})

    def _store_pieces(self, store: Store) -> Iterator[pd.DataFrame]:
        self._chosen([])
        table = store.read()
        yield table.assign(problem=column(table, "problem", "str"))

    def _vcf_pieces(self, file: TabFile) -> Iterator[pd.DataFrame]:
        if len(set(names := file.columns[9:])) < len(names):
            raise InputError(f"{self.path} has two samples of one name. Rename one.")
        reader, first = VcfReader(file, self.transcript, self._chosen(names)), 1
        # A cut inside the last INFO field leaves a line that parses, with wrong annotations.
        must_end = bool(reader.keys) and file.columns[-1] == "INFO"
        for piece in file.pieces(reader.wanted, must_end=must_end):
            if len(piece):
                yield _finished(reader.read(piece), first)
                first += len(piece)

    def _table_pieces(
        self, file: TabFile, reader: TableReader, cells: pd.DataFrame | None
    ) -> Iterator[pd.DataFrame]:
        parts, first = [], 1
        for piece in file.pieces(reader.wanted) if cells is None else [cells[reader.wanted]]:
            if len(piece):
                parts.append(_finished(reader.read(reader.located(piece)), first))
                first += len(piece)
        if not parts:
            return
        table = pd.concat(parts, ignore_index=True)
        if self.samples:
            carriers = column(table, "carriers", "str")
            table = table[carriers.isin(self._chosen(carriers.dropna().unique().tolist()))]
        scores = table.columns.intersection(OF_THE_ALLELE).tolist()
        if scores and table.duplicated(KEY).any():
            table = table.fillna(table.groupby(KEY)[scores].transform("max"))
        # Rows that disagree on the label stay apart, so that neither wins by its place in the file.
        by = [*KEY, *table.columns.intersection(["label", "carriers"])]
        is_repeat = ~table.index.isin(one_effect_each(table, by, self.transcript).index)
        table.loc[is_repeat & table["problem"].isna(), "problem"] = REPEATED
        yield with_gnomad_absence(table.drop(columns=STANDING), reader.names, reader.header)

    def _chosen(self, names: list[str]) -> list[str]:
        for name in self.samples or []:
            if not names:
                raise InputError(f"{self.path} has no samples, so it has none called {name!r}.")
            check_choice("sample", name, names)
        return names if self.samples is None else list(dict.fromkeys(self.samples))


def _finished(table: pd.DataFrame, first_record: int) -> pd.DataFrame:
    blank = {name: table[name].mask(table[name].isin([".", ""])) for name in ("id", "filter")}
    return trim_alleles(table.assign(record=table["record"] + first_record, **blank))


def _as_tab_file(file: TabFile) -> tuple[TabFile, pd.DataFrame | None]:
    """A CSV file or a workbook is read whole, and its cells are returned too."""
    if len(file.columns) > 1 or file.header[0].startswith("##"):
        return file, None
    from phenotree.tables.io.reading import read_cells, type_columns  # Slow to import.

    cells = read_cells(file.path)
    # A lone "-" is an allele here, and a sample's name keeps its zeros.
    spelled = cells.filter(regex="(?i)^(ref|alt|id|sample|otherinfo.*)$|allele|barcode")
    chroms = cells.filter(regex="(?i)^#?(hg19_)?chr").astype("str")  # A lone X is no stray text.
    cells = type_columns(cells, file.path).convert_dtypes().astype("str")
    cells = cells.fillna(chroms.set_axis(cells.index)).fillna("")
    cells = cells.assign(**spelled.astype("str").fillna("").set_axis(cells.index))
    cells.columns, cells.attrs = [str(name).lstrip("#") for name in cells], {}
    return TabFile(file.path, [], list(cells), cells.iloc[0].tolist()), cells
