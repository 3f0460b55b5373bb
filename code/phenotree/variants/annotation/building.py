"""Build a variant store from ClinVar and annotation sources."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.storage.paths import refuse_overwriting
from phenotree.variants.annotation.annotator import Annotator, Files, source_files
from phenotree.variants.io.clinvar import RECORD
from phenotree.variants.io.columns import KEY, column, count_skipped
from phenotree.variants.io.reading import CALL, read_all
from phenotree.variants.io.store import write_store


def build_store(
    variants: str | Path,
    store: str | Path,
    *,
    min_stars: int = 0,
    build: str | None = None,
    **sources: Files,
) -> pd.DataFrame:
    """Read, annotate and de-duplicate variants, write them to a store, and return them.

    Parameters
    ----------
    variants
        ClinVar's VCF, or any other file that `read_variants` reads.
    store
        The Parquet file to write. An earlier one stays as it is unless all goes well.
    min_stars, build
        As for `read_variants`.
    **sources
        As for `annotate`.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=2, per_gene=20)
    >>> store = f"{folder.name}/variants.parquet"
    >>> pt.variants.build_store(files.clinvar, store, **files.sources).attrs["build"]
    'SimGenome1'
    >>> folder.cleanup()
    """
    store, files = Path(store), source_files(sources)
    if store.suffix != ".parquet":
        raise InputError(f"A store's name must end in .parquet, unlike {store}.")
    refuse_overwriting(store, [variants, *(path for paths in files.values() for path in paths)])
    table, unusable = read_all(variants, min_stars, build=build, samples=[])
    annotator = Annotator(files, table.attrs["build"], str(variants))
    table = annotator(table.drop(columns=CALL, errors="ignore"))
    if not table.attrs["build"]:
        raise InputError(
            f"Neither {variants} nor any source states its genome build. Give it, as in "
            "--build GRCh38."
        )
    table = deduplicate(table)
    # A record such as an insertion of unknown bases gets no prediction, but can be asked for.
    attachments = {"unusable": unusable.filter([*KEY, "gene", "rsid", *RECORD])}
    if annotator.genes:
        attachments |= {"transcripts": annotator.genes.transcripts, "exons": annotator.genes.exons}
    write_store(store, table, files, attachments)
    return table


def deduplicate(variants: pd.DataFrame) -> pd.DataFrame:
    """Keep each variant's best-reviewed record. If equals disagree, the label is unknown."""
    repeated = variants[variants.duplicated(KEY, keep=False)]
    if repeated.empty:
        return variants
    keys = [repeated[name] for name in KEY]
    stars = column(repeated, "stars").fillna(0)
    best = repeated[stars == stars.groupby(keys).transform("max")]
    disputed = best.groupby(KEY)["label"].transform("nunique") > 1
    kept = best.sort_values("label", kind="stable").drop_duplicates(KEY).index
    table = variants.copy()
    table.loc[best.index[disputed], "label"] = np.nan
    if "significance" in table:
        table.loc[best.index[disputed], "significance"] = "Conflicting records of one variant"
    table = table.drop(repeated.index.difference(kept)).reset_index(drop=True)
    count_skipped(
        table.attrs["skipped"], "the variant repeats an earlier one", len(variants) - len(table)
    )
    return table
