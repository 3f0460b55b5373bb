"""Read any file of variants into one table."""

from pathlib import Path

import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.storage.paths import existing
from phenotree.variants.io.alleles import trim_alleles
from phenotree.variants.io.builds import common_build, stated_build
from phenotree.variants.io.columns import KEY, column, count_skipped
from phenotree.variants.io.effects import one_effect_each
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.io.store import read_store
from phenotree.variants.io.tables import TableReader
from phenotree.variants.io.vcf import VCF_COLUMNS, VcfReader

_ALWAYS = {"gene": "str", "consequence": "str", "label": "float32"}


def read_variants(
    path: str | Path, *, min_stars: int = 0, transcript: str = "canonical", build: str | None = None
) -> pd.DataFrame:
    """Read a VCF, a VEP, CADD or dbNSFP table, or a variant store, as one row an allele.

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
    check_number("min_stars", min_stars, 0, 4, whole=True)
    check_choice("transcript", transcript, ["canonical", "most_severe"])
    path, build = existing(path), stated_build(build)
    skipped: dict[str, int] = {}
    if path.suffix == ".parquet":
        table, about = read_store(path)
        own_build = about["build"]
    elif (file := TabFile.open(path)).is_vcf:
        table, own_build = _read_vcf(file, transcript, skipped), file.build
    else:
        table, own_build = _read_table(file, transcript, build, skipped)
    if min_stars:
        if "stars" not in table:
            raise InputError(f"{path} has no ClinVar review status, so it has no stars to go by.")
        kept = table["stars"] >= min_stars
        count_skipped(skipped, f"the review has fewer than {min_stars} stars", (~kept).sum())
        table = table[kept]
    if table.empty:
        counts = "".join(f" Skipped {count:,} where {reason}." for reason, count in skipped.items())
        raise InputError(f"{path} holds no usable variant.{counts}")
    table = table.assign(**{name: column(table, name, kind) for name, kind in _ALWAYS.items()})
    table = table[list(dict.fromkeys([*KEY, *_ALWAYS, *table]))].reset_index(drop=True)
    build = common_build({"the rest of the input": build, str(path): own_build})
    table.attrs = {"build": build, "skipped": skipped, "file": str(path)}
    return table


def _read_vcf(file: TabFile, transcript: str, skipped: dict[str, int]) -> pd.DataFrame:
    reader = VcfReader(file, transcript)
    # A cut inside the last INFO field leaves a line that parses, with wrong annotations.
    pieces = file.pieces(VCF_COLUMNS, must_end=bool(reader.keys) and file.columns[-1] == "INFO")
    return _joined([trim_alleles(reader.read(piece, skipped)) for piece in pieces if len(piece)])


def _read_table(
    file: TabFile, transcript: str, build: str | None, skipped: dict[str, int]
) -> tuple[pd.DataFrame, str | None]:
    whole = None
    if len(file.columns) == 1 and not file.header[0].startswith("##"):
        from phenotree.tables.io.reading import read_table  # Only for CSV files and workbooks.

        whole = read_table(file.path).convert_dtypes().astype("str").fillna("")
        file = TabFile(file.path, [], [str(name).lstrip("#") for name in whole])
        whole.columns, whole.attrs = file.columns, {}
    reader, parts = TableReader(file, build), []
    for piece in file.pieces(reader.wanted) if whole is None else [whole[reader.wanted]]:
        located = reader.located(piece)
        count_skipped(skipped, f"there is no position on {reader.build}", len(piece) - len(located))
        parts.append(trim_alleles(reader.read(located, skipped)))
    table = _joined(parts)
    if table.empty:
        return table, reader.build
    # Rows that disagree on the label stay apart, so that neither wins by its place in the file.
    table = one_effect_each(table, [*KEY, *table.columns.intersection(["label"])], transcript)
    return table, reader.build


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*KEY, "stars"])
