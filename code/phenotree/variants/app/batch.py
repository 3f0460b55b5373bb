"""Answer for a whole file, a part at a time, with a row for every allele that it lists."""

from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from phenotree.storage.atomic import to_csv
from phenotree.variants.io.columns import HGVS, KEY, column, count_skipped, overlay
from phenotree.variants.io.genotypes import NO_GENOTYPE, NOT_CARRIED
from phenotree.variants.io.reading import CALL, VariantFile, no_usable_variant
from phenotree.variants.model.predictor import NO_CONSEQUENCE

OK, FAILED, SKIPPED = "ok", "failed filter", "skipped: "
#: What a result says of a variant, as opposed to its prediction.
SHOWN = [*KEY, "gene", "consequence", "clinvar_id", "significance", "stars", "label"]
_PREDICTION = [
    "call", "probability", "likelihood_ratio", "prior", "training_prevalence", "model", "evidence",
    "reasons", "note", "same_codon",
]  # fmt: skip
_ANSWER = [*SHOWN[4:], "known", *_PREDICTION, "transcript", *HGVS, "rsid"]
_NUMBERS = {"stars", "label", "probability", "likelihood_ratio", "prior", "training_prevalence"}
_WRITTEN = ["record", "id", "input", "status", *CALL]
_ROWS_AT_ONCE, _MANY_ROWS = 250_000, 50_000

type Step = Callable[[pd.DataFrame], pd.DataFrame]


def answer_parts(
    file: VariantFile, answer: Step, normalise: Step | None = None
) -> Iterator[pd.DataFrame]:
    """Yield results with the same columns. ``attrs["skipped"]`` counts those skipped so far.

    `answer` gets the alleles that can be used and that a sample may carry. It may leave out
    those that have no consequence.
    """
    skipped: dict[str, int] = {}
    has_usable = False
    for part in _parts(file.pieces()):
        keys, problem = part[KEY], part["problem"].copy()
        zygosity = column(part, "zygosity", "str")
        asked = part.drop(columns=_WRITTEN, errors="ignore")
        asked = _rows(asked, problem.isna() & (zygosity != NOT_CARRIED))
        if normalise and len(asked):
            asked.attrs = {"file": str(file.path)}
            asked = normalise(asked)
            asked.attrs = {}
            problem = problem.fillna(asked["problem"])
            keys = overlay(keys, asked[KEY[1:]].reindex(keys.index)).astype({"pos": "int64"})
            asked = _rows(asked, asked["problem"].isna())
        for reason, count in problem.value_counts(sort=False).items():
            count_skipped(skipped, str(reason), count)
        has_usable |= problem.isna().any()
        answers = answer(asked) if len(asked) else asked[[]]
        is_passed_over = part.index.isin(asked.index) & ~part.index.isin(answers.index)
        answers = answers.filter(_ANSWER).reindex(part.index)
        found = {name: column(answers, name, _kind(name, answers)) for name in _ANSWER}
        found["known"] = found["known"] == 1
        found["reasons"] = found["reasons"].mask(is_passed_over, NO_CONSEQUENCE)
        for name in part.columns.intersection(["gene", "rsid"]):
            found[name] = found[name].fillna(part[name])
        written = part.assign(status=_status(problem, zygosity, column(part, "filter", "str")))
        result = pd.concat([keys, pd.DataFrame(found), written.filter(_WRITTEN)], axis=1)
        result.attrs = {"build": file.build, "skipped": skipped}
        yield result
    if not has_usable:
        raise no_usable_variant(file.path, skipped)


def joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(list(parts), ignore_index=True)


def write_csv(parts: Iterable[pd.DataFrame], stream: BinaryIO) -> None:
    """pandas takes minutes over a genome. Arrow writes a large part, if no cell needs guarding."""
    for number, part in enumerate(parts):
        if not number:
            stream.write(to_csv(part[:0]).encode())
        if len(part) >= _MANY_ROWS:
            known = pd.array(["False", "True"], dtype="str").take(part["known"].astype(int))
            table = pa.Table.from_pandas(part.assign(known=known), preserve_index=False)
            texts = (cells for cells in table.columns if pa.types.is_large_string(cells.type))
            if not any(map(_may_be_formula, texts)):
                pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(include_header=False))
                continue
        stream.write(to_csv(part).partition("\n")[2].encode())


def _may_be_formula(cells: pa.ChunkedArray) -> bool:
    """Search a column's cells as one text, with a line break between each two."""
    cells = cells.drop_null().combine_chunks()
    if len(cells[:1000].unique()) < 100:
        cells = cells.unique()
    whole = pc.binary_join(
        pa.LargeListArray.from_arrays([0, len(cells)], cells), pa.scalar("\n", cells.type)
    )
    return pc.match_substring_regex(whole, r"(^|[;\n])[\s\pZ]*[-=+@]|\r")[0].as_py()


def _rows(table: pd.DataFrame, is_kept: pd.Series) -> pd.DataFrame:
    return table if is_kept.all() else table[is_kept]


def _kind(name: str, answers: pd.DataFrame) -> str:
    if name == "known":
        return "float32"
    if name in _NUMBERS:
        return str(answers[name].dtype) if name in answers else "float32"
    return "str"


def _status(problem: pd.Series, zygosity: pd.Series, filters: pd.Series) -> pd.Series:
    cases = [
        zygosity == NOT_CARRIED,
        filters.notna() & (filters != "PASS"),
        zygosity == NO_GENOTYPE,
    ]
    names = pd.array([OK, NOT_CARRIED, FAILED, NO_GENOTYPE], dtype="str")
    return (SKIPPED + problem).fillna(
        pd.Series(names.take(np.select(cases, [1, 2, 3])), problem.index)
    )


def _parts(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each part costs a pass over every source that has no index, so parts are large."""
    held: list[pd.DataFrame] = []
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) >= _ROWS_AT_ONCE:
            part, held = pd.concat(held, ignore_index=True), []
            yield part
    if held:
        yield pd.concat(held, ignore_index=True)
