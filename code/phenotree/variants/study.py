"""What the variant notebooks share: their files, and the checks made before any of them starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from phenotree.core.errors import check_number
from phenotree.core.imports import require
from phenotree.core.seeds import stream
from phenotree.datasets.catalogue import CATALOGUE, file_of
from phenotree.tables.roles import as_list
from phenotree.variants.annotation.annotator import Annotator, annotate
from phenotree.variants.annotation.building import build_store
from phenotree.variants.app.lookup import Lookup, parse_variant
from phenotree.variants.io.reading import read_variants
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.model.predictor import checked_prior
from phenotree.variants.simulation import simulate_sources

STORE, MODEL = "variants.parquet", "variants.phenotree"
_SIMULATED = "simulated_variants"


def build_study(
    table: str, sources: dict | None, folder: Path, *, seed: int, **options: Any
) -> pd.DataFrame:
    """Build the study's store in `folder`, first simulating its inputs if it has none."""
    if table != _SIMULATED:
        return build_store(file_of(table), folder / STORE, **options, **_paths(sources))
    simulation = simulate_sources(folder / "sources", random_state=seed)
    files: dict[str, Any] = simulation.sources
    return build_store(simulation.clinvar, folder / STORE, **options, **files)


def credits_of(table: str, sources: dict | None) -> str:
    names = [table, *(name for given in (sources or {}).values() for name in as_list(given))]
    return " ".join(dict.fromkeys(CATALOGUE[n].credit for n in names if n in CATALOGUE))


def training_variants(
    variants: pd.DataFrame, train_on: str | None, sources: dict | None
) -> pd.DataFrame:
    """Return the store's own variants, or those of another table in genes that the store lacks."""
    if train_on is None:
        return variants
    other = annotate(read_variants(file_of(train_on)), constraint=_paths(sources).get("constraint"))
    return other[~other["gene"].isin(variants["gene"].dropna())]


def example_queries(lookup: Lookup, variants: pd.DataFrame, seed: int) -> list[str]:
    """Pick a classified variant, an unclassified one and, given gene models, a new one."""
    rng, queries = stream(seed, "example variants"), []
    missense = variants[
        (variants["consequence"] == "missense_variant") & (variants["ref"].str.len() == 1)
    ]
    for rows in (missense[missense["label"] == 1], missense[missense["label"].isna()]):
        queries += [_query(row) for row in rows.iloc[rng.permutation(len(rows))[:1]].itertuples()]
    if lookup.annotator.genes:
        rows = missense.iloc[rng.permutation(len(missense))[:20]].itertuples()
        others = (_query(row, alt) for row in rows for alt in "ACGT".replace(row.ref, ""))
        queries += [text for text in others if not lookup.find(text)][:1]
    return queries


def check(parameters: Mapping[str, Any]) -> None:
    """Refuse what can be seen to be wrong without reading the variants, which may take minutes."""
    for module in ("pysam", "duckdb"):
        require(module)
    checked_prior(parameters.get("prior"))
    check_number("min_stars", parameters.get("min_stars", 0), 0, 4, whole=True)
    check_number("n_folds", parameters.get("n_folds", 5), 2, 10, whole=True)
    for text in as_list(parameters.get("queries")):
        parse_variant(str(text))
    if parameters["table"] != _SIMULATED:
        path = file_of(parameters["table"])
        build = None if path.suffix == ".parquet" else TabFile.open(path).build
        Annotator(_paths(parameters.get("sources")), build, str(path))


def _query(row: Any, alt: str | None = None) -> str:
    return f"chr{row.chrom}:{row.pos} {row.ref}>{alt or row.alt}"


def _paths(sources: dict | None) -> dict[str, Any]:
    return {name: list(map(file_of, as_list(given))) for name, given in (sources or {}).items()}
