"""Ask a store about one variant, or about a whole file."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.variants.annotation.annotator import Annotator
from phenotree.variants.io.alleles import trimmed
from phenotree.variants.io.builds import SIMULATED, common_build, plain_chrom
from phenotree.variants.io.clinvar import RECORD
from phenotree.variants.io.columns import KEY, column
from phenotree.variants.io.reading import read_variants
from phenotree.variants.io.store import StoreIndex, read_about, store_sources
from phenotree.variants.model.predictor import Predictor, checked_prior

_VARIANT = re.compile(
    r"(?P<chrom>[a-z0-9]+)[\s:_,-]+(?:g\.|pos(?:ition)?\s+)?(?P<pos>\d{1,3}(?:,\d{3}){1,3}|\d{1,10})"
    r"[\s:_,-]*(?P<ref>[acgt]+)[\s:_,/>→-]+(?P<alt>[acgt]+)",
    re.IGNORECASE,
)
_SHOWN = [*KEY, "gene", "consequence", "clinvar_id", "significance", "stars", "label"]


@dataclass(frozen=True)
class Answer:
    #: The variant as normalised, with its annotations and, if it is known, ClinVar's record.
    variant: dict[str, Any]
    is_known: bool
    #: As from `Predictor.predict`. None if ClinVar's classification is clear, or with no model.
    prediction: dict[str, Any] | None


class Lookup:
    """Ask a store about one variant, or about a whole file.

    Parameters
    ----------
    store
        A file from `build_store`. Variants that it lacks are annotated from its sources.
    model
        A fitted `Predictor`, or its file. Without one, nothing is predicted.

    Examples
    --------
    >>> import phenotree as pt, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> files = pt.variants.simulate_sources(folder.name, n_genes=2, per_gene=20)
    >>> store = f"{folder.name}/variants.parquet"
    >>> first = pt.variants.build_store(files.clinvar, store).iloc[0]
    >>> pt.variants.Lookup(store).ask("{chrom}-{pos}-{ref}-{alt}".format(**first)).is_known
    True
    >>> folder.cleanup()
    """

    def __init__(self, store: str | Path, model: str | Path | Predictor | None = None) -> None:
        self.store = Path(store)
        self.build = read_about(store)["build"]
        self.predictor = Predictor.load(model) if isinstance(model, str | Path) else model
        if self.predictor and self.predictor.sequence.build_ == SIMULATED != self.build:
            raise InputError(f"The model learned from simulated variants, and {store} is real.")
        self._index = StoreIndex(self.store)
        self._duckdb = require("duckdb")
        self._database = self._duckdb.connect()
        self._database.execute("SET parquet_metadata_cache = true")
        # DuckDB would read these characters in a file's name as a pattern.
        self._file = re.sub(r"([*?\[])", r"[\1]", str(self.store.resolve()))

    @cached_property
    def annotator(self) -> Annotator:
        """Opened on first need, since a known variant takes none of the sources."""
        return Annotator(store_sources(self.store), self.build, str(self.store))

    def find(self, text: str) -> dict[str, Any] | None:
        """Return the stored record of a variant such as "chr1:331523 A>G", or None."""
        rows = self._index.find(*parse_variant(text)).to_pylist()
        return _known(rows[0]) if rows else None

    def ask(self, text: str, *, prior: float | None = None) -> Answer:
        """Return ClinVar's record if there is one, and a prediction unless that record is clear."""
        prior, key = checked_prior(prior), parse_variant(text)
        if not (stored := self._index.find(*key)):
            table = self.annotator(pd.DataFrame([key], columns=KEY))
            stored = self._index.find(*table[KEY].to_numpy().tolist()[0])  # It may have moved.
        variant = _known(stored.to_pylist()[0] if stored else table.to_dict("records")[0])
        prediction = None
        if self.predictor and "label" not in variant:
            table = stored.to_pandas() if stored else table
            table = table.assign(consequence=column(table, "consequence", "str"))
            prediction = _known(self.predictor.predict(table, prior=prior).to_dict("records")[0])
        return Answer(variant, bool(stored), prediction)

    def neighbours(
        self, chrom: str, pos: int, *, within: int = 50, most: int = 200
    ) -> pd.DataFrame:
        """Return the stored variants near a position, nearest first."""
        where = (
            "WHERE chrom = ? AND pos BETWEEN ? AND ? ORDER BY abs(pos - ?), pos, ref, alt LIMIT ?"
        )
        found = self._query(where, plain_chrom(chrom), pos - within, pos + within, pos, most)
        return found.to_pandas().reindex(columns=_SHOWN)

    def ask_file(
        self, path: str | Path, *, prior: float | None = None, reasons: bool = True
    ) -> pd.DataFrame:
        """Answer for every variant of a file. ``attrs["skipped"]`` counts those left out."""
        if not self.predictor:
            raise InputError("Predicting needs a model. Make one with: phenotree variants train")
        prior, asked = checked_prior(prior), read_variants(path)
        common_build({str(self.store): self.build, str(path): asked.attrs["build"]})
        if Path(path).resolve() == self.store.resolve():
            table, skipped = asked.assign(known=True), {}
        else:
            annotated = self.annotator(asked.drop(columns=RECORD, errors="ignore"))
            table, skipped = self._with_records(annotated), annotated.attrs["skipped"]
        unclear = table[column(table, "label").isna()]
        result = shown_with(table, self.predictor.predict(unclear, prior=prior, reasons=reasons))
        result.attrs = {"build": self.build, "skipped": skipped}
        return result

    def _with_records(self, table: pd.DataFrame) -> pd.DataFrame:
        self._database.register("asked", pa.Table.from_pandas(table[KEY].assign(place=table.index)))
        stored = (
            self._query("JOIN asked USING (chrom, pos, ref, alt)").to_pandas().set_index("place")
        )
        self._database.unregister("asked")
        parts = [stored.assign(known=True), table.drop(stored.index).assign(known=False)]
        return pd.concat(parts).sort_index()

    def _query(self, clauses: str, *values: object) -> pa.Table:
        try:
            query = f"SELECT * FROM read_parquet(?, hive_partitioning = false) {clauses}"
            return self._database.sql(query, params=[self._file, *values]).to_arrow_table()
        except self._duckdb.Error as error:
            raise InputError(f"Cannot read the store {self.store}: {error}") from error


def parse_variant(text: str) -> tuple[str, int, str, str]:
    if not (found := _VARIANT.fullmatch(text.strip())):
        raise InputError(
            f"Cannot read {text[:80]!r} as a variant. Write it as chr1:331523 A>G or "
            "1-331523-A-G, and an indel with the base before it, as in 1-331523-AT-A."
        )
    pos, ref, alt = int(found["pos"].replace(",", "")), found["ref"].upper(), found["alt"].upper()
    if ref == alt:
        raise InputError(f"In {text[:80]!r}, REF and ALT are the same, so it is no variant.")
    return plain_chrom(found["chrom"]), *trimmed(pos, ref, alt)


def shown_with(variants: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Put predictions beside what identifies their variants."""
    return variants.filter([*_SHOWN, "known"]).join(predictions).reset_index(drop=True)


def _known(row: dict) -> dict[str, Any]:
    return {name: value for name, value in row.items() if pd.notna(value)}
