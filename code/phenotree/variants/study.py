"""What the variant notebooks share: their files, and the checks made before any of them starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from phenotree.core.errors import check_number
from phenotree.core.imports import require
from phenotree.core.seeds import stream
from phenotree.datasets.catalogue import CATALOGUE, file_of
from phenotree.tables.roles import as_list
from phenotree.variants.annotation.annotator import Annotator, annotate
from phenotree.variants.annotation.building import build_store
from phenotree.variants.app.lookup import Lookup, SeveralAlleles
from phenotree.variants.io.reading import read_variants
from phenotree.variants.io.scanning import TabFile
from phenotree.variants.model.predictor import Predictor, checked_prior
from phenotree.variants.names.parsing import parse_name
from phenotree.variants.simulation import simulate_sources

if TYPE_CHECKING:
    from phenotree.report.workspace import Workspace

_STORE, _MODEL = "variants.parquet", "variants.phenotree"
_SIMULATED = "simulated_variants"


@dataclass(frozen=True)
class VariantStudy:
    """The store and the models that the variant notebooks hand to each other.

    Parameters
    ----------
    work
        The study's folders.
    sources
        Files or catalogued data sets, by the names that `annotate` takes.
    seed
        Seeds the simulation, the training and the choice of examples.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.report import Workspace
    >>> "CAPICE" in pt.variants.VariantStudy(Workspace(".", "mine")).credits("capice").upper()
    True
    """

    work: Workspace
    sources: dict | None = None
    seed: int = 0

    def build(self, table: str, **options: Any) -> pd.DataFrame:
        """Build the store, first simulating its inputs if it has none."""
        store = self.work.results / _STORE
        if table != _SIMULATED:
            return build_store(file_of(table), store, **options, **_paths(self.sources))
        simulation = simulate_sources(self.work.results / "sources", random_state=self.seed)
        files: dict[str, Any] = simulation.sources
        return build_store(simulation.clinvar, store, **options, **files)

    @property
    def store(self) -> Path:
        return self.work.need(_STORE, "01_build")

    def credits(self, table: str) -> str:
        """Name the makers of a table and of the sources, as far as they are catalogued."""
        names = [table, *(n for given in (self.sources or {}).values() for n in as_list(given))]
        return " ".join(dict.fromkeys(CATALOGUE[n].credit for n in names if n in CATALOGUE))

    def train(self, variants: pd.DataFrame, train_on: str | None = None) -> Predictor:
        """Fit and save the models: on the variants, or on another table's other genes."""
        if train_on is not None:
            constraint = _paths(self.sources).get("constraint")
            other = annotate(read_variants(file_of(train_on)), constraint=constraint)
            variants = other[~other["gene"].isin(variants["gene"].dropna())]
        predictor = Predictor(random_state=self.seed).fit(variants)
        predictor.save(self.work.results / _MODEL)
        return predictor

    def queries(self, given: Any, lookup: Lookup, variants: pd.DataFrame) -> list[str]:
        """Return those given, or else a classified, an unclassified and a new variant."""
        if given:
            return [name for text in as_list(given) for name in _alleles(str(text), lookup)]
        rng, queries = stream(self.seed, "example variants"), list[str]()
        missense = variants[
            (variants["consequence"] == "missense_variant") & (variants["ref"].str.len() == 1)
        ]
        for rows in (missense[missense["label"] == 1], missense[missense["label"].isna()]):
            queries += map(_query, rows.iloc[rng.permutation(len(rows))[:1]].itertuples())
        if lookup.annotator.genes:
            rows = missense.iloc[rng.permutation(len(missense))[:20]].itertuples()
            others = (_query(row, alt) for row in rows for alt in "ACGT".replace(row.ref, ""))
            queries += [text for text in others if not lookup.find(text)][:1]
        return queries


def check(parameters: Mapping[str, Any]) -> None:
    """Refuse what can be seen to be wrong without reading the variants, which may take minutes."""
    for module in ("pysam", "ferro_hgvs"):
        require(module)
    checked_prior(parameters.get("prior"))
    check_number("min_stars", parameters.get("min_stars", 0), 0, 4, whole=True)
    check_number("n_folds", parameters.get("n_folds", 5), 2, 10, whole=True)
    for text in as_list(parameters.get("queries")):
        parse_name(str(text))
    if parameters["table"] != _SIMULATED:
        path = file_of(parameters["table"])
        build = None if path.suffix == ".parquet" else TabFile.open(path).build
        Annotator(_paths(parameters.get("sources")), build, str(path))


def _alleles(text: str, lookup: Lookup) -> list[str]:
    try:
        lookup.find(text)
    except SeveralAlleles as several:
        return several.choices["name"].tolist()
    return [text]


def _query(row: Any, alt: str | None = None) -> str:
    return f"chr{row.chrom}:{row.pos} {row.ref}>{alt or row.alt}"


def _paths(sources: dict | None) -> dict[str, Any]:
    return {name: list(map(file_of, as_list(given))) for name, given in (sources or {}).items()}
