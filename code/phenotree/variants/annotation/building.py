"""Build a variant store from ClinVar and annotation sources."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.storage.paths import refuse_overwriting
from phenotree.variants.annotation.annotator import Files, annotate, source_files
from phenotree.variants.annotation.store import write_store
from phenotree.variants.io.columns import KEY, column, count_skipped
from phenotree.variants.io.reading import read_variants


def build_store(
    variants: str | Path,
    store: str | Path,
    *,
    min_stars: int = 0,
    build: str | None = None,
    **sources: Files,
) -> pd.DataFrame:
    """Read, annotate and de-duplicate variants, write them to `store`, and return them.

    The sources are those of `annotate`. An earlier store stays as it is unless all goes well.
    """
    store, files = Path(store), source_files(sources)
    if store.suffix != ".parquet":
        raise InputError(f"A store's name must end in .parquet, unlike {store}.")
    refuse_overwriting(store, [variants, *(path for paths in files.values() for path in paths)])
    table = annotate(read_variants(variants, min_stars=min_stars, build=build), build=None, **files)
    if not table.attrs["build"]:
        raise InputError(
            f"Neither {variants} nor any source states its genome build. Give it, as in "
            "--build GRCh38."
        )
    table = deduplicate(table)
    write_store(store, table, files)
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
