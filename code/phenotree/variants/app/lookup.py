"""Ask a store about one variant, or about a whole file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from phenotree.core.errors import InputError
from phenotree.variants.annotation.annotator import Annotator
from phenotree.variants.app.batch import SHOWN, answer_parts, joined
from phenotree.variants.app.codons import codon_mates, with_codon_mates
from phenotree.variants.io.builds import SIMULATED, common_build, plain_chrom
from phenotree.variants.io.clinvar import RECORD
from phenotree.variants.io.columns import HGVS, KEY, column
from phenotree.variants.io.reading import VariantFile
from phenotree.variants.io.store import Store
from phenotree.variants.model.predictor import Predictor, checked_prior
from phenotree.variants.names.parsing import Key
from phenotree.variants.names.resolving import Resolution, Resolver

_PLAIN = [*KEY, "gene", "consequence", "transcript", *HGVS, "rsid", *RECORD, "known"]


@dataclass(frozen=True)
class Answer:
    #: The variant as normalised, with its annotations and, if it is known, ClinVar's record.
    variant: dict[str, Any]
    is_known: bool
    #: As from `Predictor.predict`. None if ClinVar's classification is clear, or with no model.
    prediction: dict[str, Any] | None
    #: The classified missense variants of its codon, in words.
    same_codon: Sequence[str] = ()
    #: How its name was read.
    notes: Sequence[str] = ()


class SeveralAlleles(InputError):
    """A name stands for more than one allele. Ask again, with one of ``choices["name"]``.

    Parameters
    ----------
    text
        The name that was given.
    choices
        A row an allele, with a `name` that means it alone, and a `description`.

    Examples
    --------
    >>> import pandas as pd, phenotree as pt
    >>> choices = pd.DataFrame({"name": ["1-5-A-G", "1-5-A-T"], "description": ["Benign", "new"]})
    >>> print(pt.variants.SeveralAlleles("rs1", choices))
    'rs1' stands for 2 alleles. Ask for one:
      1-5-A-G  Benign
      1-5-A-T  new
    """

    def __init__(self, text: str, choices: pd.DataFrame) -> None:
        self.heading = f"{text[:80]!r} stands for {len(choices)} alleles. Ask for one:"
        self.choices = choices
        lines = "  " + choices["name"] + "  " + choices["description"]
        super().__init__("\n".join([self.heading, *lines]))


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
        self.store, self.records = Path(store), Store(store)
        self.build = self.records.build
        self.predictor = Predictor.load(model) if isinstance(model, str | Path) else model
        if self.predictor and self.predictor.sequence.build_ == SIMULATED != self.build:
            raise InputError(f"The model learned from simulated variants, and {store} is real.")
        self._resolver = Resolver(self.records, lambda: self.annotator)

    @cached_property
    def annotator(self) -> Annotator:
        """Opened on first need, since a known variant takes none of the sources."""
        return Annotator(self.records.sources(), self.build, str(self.store), self.records)

    def find(self, text: str) -> dict[str, Any] | None:
        """Return the stored record of a variant, by any name that `ask` takes, or None."""
        stored = self._stored(self._resolved(text).keys[0])[1]
        return _known(stored.to_dict("records")[0]) if len(stored) else None

    def ask(self, text: str, *, prior: float | None = None) -> Answer:
        """Return ClinVar's record if there is one, and a prediction unless that record is clear.

        `text` is an rsID, ClinVar's id, an HGVS name, a gene with a change, SPDI, a VCF line, or
        coordinates such as "chr1:331523 A>G". A name of several alleles raises `SeveralAlleles`.
        """
        prior, named = checked_prior(prior), self._resolved(text)
        key, table = self._stored(named.keys[0])
        if not (is_known := bool(len(table))):
            table = self.annotator(pd.DataFrame([key], columns=KEY))
        table = table.assign(consequence=column(table, "consequence", "str"))
        variant, mates = _known(table.to_dict("records")[0]), codon_mates(self.records, table)
        prediction, notes = None, list(named.notes)
        if self.predictor and "label" not in variant and _is_plain(key):
            prediction = _known(self._predicted(table, mates, prior, True).to_dict("records")[0])
        if named.transcript not in (None, variant.get("transcript", named.transcript)):
            notes.append(f"The annotations and names here are on {variant['transcript']}.")
        return Answer(variant, is_known, prediction, mates["text"].tolist(), notes)

    def neighbours(
        self, chrom: str, pos: int, *, within: int = 50, most: int | None = None
    ) -> pd.DataFrame:
        """Return the stored variants near a position, nearest first."""
        found = self.records.between(plain_chrom(chrom), pos - within, pos + within).to_pandas()
        found = found.sort_values("pos", key=lambda places: (places - pos).abs(), kind="stable")
        return found[:most].reindex(columns=[*SHOWN, *HGVS]).reset_index(drop=True)

    def ask_file(
        self,
        path: str | Path,
        *,
        prior: float | None = None,
        reasons: bool = True,
        samples: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Return a row for every allele of a file, whose `status` says if it was answered.

        `samples` are those whose genotypes count: by default, all. An allele that none of them
        carries gets no answer. ``attrs["skipped"]`` counts the alleles that could not be used.
        """
        return joined(self.ask_in_parts(path, prior=prior, reasons=reasons, samples=samples))

    def ask_in_parts(
        self,
        path: str | Path,
        *,
        prior: float | None = None,
        reasons: bool = True,
        samples: Sequence[str] | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of `ask_file` in parts, so that a whole genome takes little memory."""
        if not self.predictor:
            raise InputError("Predicting needs a model. Make one with: phenotree variants train")
        prior, file = checked_prior(prior), VariantFile(path, samples=samples)
        file.build = common_build({str(self.store): self.build, str(path): file.build})
        if file.path.resolve() == self.store.resolve():
            return answer_parts(
                file, lambda own: self._answers(own.assign(known=True), prior, reasons)
            )
        answer = partial(self._answers_with_sources, prior=prior, reasons=reasons)
        return answer_parts(file, answer, self.annotator.normalised)

    def _resolved(self, text: str) -> Resolution:
        named = self._resolver.resolve(text)
        if len(named.keys) > 1:
            choices = pd.DataFrame(map(self._choice, named.keys), columns=["name", "description"])
            raise SeveralAlleles(text, choices)
        return named

    def _choice(self, key: Key) -> tuple[str, str]:
        key, stored = self._stored(key)
        row = _known(stored.to_dict("records")[0]) if len(stored) else {}
        verdict = row.get("significance", "not classified" if row else "not in the store")
        if not row and self.annotator.genes:
            row = self._resolver.names_of(key)
        words = [row[name] for name in ("gene", *HGVS) if name in row]
        name = "-".join(map(str, key)) if _is_plain(key) else row["clinvar_id"]
        return name, " ".join([*words, f"({verdict})"])

    def _stored(self, key: Key) -> tuple[Key, pd.DataFrame]:
        """Return a variant as normalised, and its record if there is one."""
        if not _is_plain(key):
            unusable = self._resolver.unusable
            return key, unusable[(unusable[KEY] == list(key)).all(axis=1)][:1]
        stored = self.records.find(*key)
        if not stored and len(key[2] + key[3]) > 2 and (reference := self.annotator.reference):
            pos, ref, alt = reference.normalised(*key) or key[1:]
            key = key[0], pos, ref, alt
            stored = self.records.find(*key)
        return key, stored.to_pandas()

    def _answers_with_sources(
        self, asked: pd.DataFrame, prior: float, reasons: bool
    ) -> pd.DataFrame:
        near = self.records.near(asked)
        hits = asked.loc[asked["pos"].isin(near["pos"]), KEY].rename_axis("asked").reset_index()
        stored = near.merge(hits, on=KEY).set_index("asked").assign(known=True)
        new = asked.drop(columns=RECORD, errors="ignore")[~asked.index.isin(stored.index)]
        # Only a variant with a consequence can be predicted, so no source is asked about the rest.
        new = self.annotator.with_effects(new, keep_all=False)
        parts = [stored, *([self.annotator.with_scores(new)] if len(new) else [])]
        return pd.concat(
            [self._answers(part, prior, reasons) for part in parts if len(part)] or [asked[[]][:0]]
        )

    def _answers(self, table: pd.DataFrame, prior: float, reasons: bool) -> pd.DataFrame:
        table = table.assign(consequence=column(table, "consequence", "str"))
        unclear = table[table["label"].isna()] if "label" in table else table
        predictions = self._predicted(unclear, codon_mates(self.records, unclear), prior, reasons)
        return table.filter(_PLAIN).join(predictions)

    def _predicted(
        self, table: pd.DataFrame, mates: pd.DataFrame, prior: float, reasons: bool
    ) -> pd.DataFrame:
        assert self.predictor
        predictions = self.predictor.predict(table, prior=prior, reasons=reasons)
        return with_codon_mates(predictions, mates, may_dispute=self.predictor.checks_calls)


def _is_plain(key: Key) -> bool:
    return key[2] != key[3] and set(key[2] + key[3]) <= set("ACGT")


def _known(row: dict) -> dict[str, Any]:
    return {name: value for name, value in row.items() if pd.notna(value)}
