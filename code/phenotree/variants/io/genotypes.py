"""Who carries each allele of a VCF, and in how many copies."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.columns import arrow, variant_name

NOT_CARRIED, NO_GENOTYPE = "not carried", "no genotype"
HETEROZYGOUS, HOMOZYGOUS = "heterozygous", "homozygous"
_STATES = [NOT_CARRIED, NO_GENOTYPE, HETEROZYGOUS, HOMOZYGOUS, "hemizygous", "one copy or more"]
_CARRIES = _STATES.index(HETEROZYGOUS)


def read_genotypes(
    piece: pd.DataFrame, samples: list[str], alleles: pd.DataFrame, path: Path
) -> pd.DataFrame:
    """Return each allele's `carriers` and their `zygosity`, as lists joined by ";".

    `failed` holds the FT of an allele whose every carrier's genotype failed its own filter.
    """
    cells = pa.concat_arrays([arrow(piece[name]) for name in samples])
    calls = pc.list_element(pc.split_pattern(cells, ":", max_splits=1), 0)
    has_call = np.tile(piece["FORMAT"].str.match("GT(:|$)"), len(samples))
    calls = pc.if_else(has_call, calls, ".").dictionary_encode()
    record, number = alleles["record"].to_numpy(), alleles["number"].to_numpy()
    codes = calls.indices.to_numpy().reshape(len(samples), -1).T[record]
    texts = calls.dictionary.to_pylist()
    copies = [re.split("[/|]", text.strip().lstrip("/|") or ".") for text in texts]
    is_odd = np.array([_highest(each) for each in copies])[codes] > (
        alleles["alts"].str.count(",").to_numpy()[:, None] + 1
    )
    if is_odd.any():
        row, sample = np.argwhere(is_odd)[0]
        raise InputError(
            f"{path}: at {variant_name(alleles.iloc[row])}, {samples[sample]} has the genotype "
            f"{texts[codes[row, sample]][:20]!r}, which does not name the record's alleles."
        )
    wanted = [str(place + 1) for place in range(number.max() + 1)]
    states = np.array([[_state(each, allele) for allele in wanted] for each in copies], "int8")
    states = states[codes, number[:, None]]
    rows, carriers = np.nonzero(states >= _CARRIES)
    failed = _failed_filters(piece["FORMAT"], cells, record[rows], carriers)
    zygosity = pd.array(_STATES, dtype="str").take(states[rows, carriers])
    if failed.notna().any():
        zygosity = (pd.Series(zygosity) + (" (failed " + failed + ")").fillna("")).array
    nobody = pd.array(_STATES, dtype="str").take(states.max(axis=1).clip(0, _CARRIES - 1))
    all_failed = np.bincount(rows, failed.isna(), len(alleles))[rows] == 0
    names = pd.array(samples, dtype="str").take(carriers)
    return pd.DataFrame(
        {
            "carriers": _listed(names, rows, len(alleles)),
            "zygosity": _listed(zygosity, rows, len(alleles)).fillna(pd.Series(nobody)),
            "failed": _listed(failed[all_failed].array, rows[all_failed], len(alleles)),
        }
    )


def _highest(copies: list[str]) -> float:
    return max(0 if one == "." else int(one) if one.isdecimal() else np.inf for one in copies)


def _state(copies: list[str], allele: str) -> int:
    count = copies.count(allele)
    if not count:
        name = NO_GENOTYPE if "." in copies else NOT_CARRIED
    elif count == len(copies):
        name = HOMOZYGOUS if count > 1 else "hemizygous"
    else:
        name = "one copy or more" if "." in copies else HETEROZYGOUS
    return _STATES.index(name)


def _failed_filters(
    formats: pd.Series, cells: pa.Array, records: np.ndarray, samples: np.ndarray
) -> pd.Series:
    failed = pd.Series(pa.nulls(len(records), pa.large_string()), dtype="str")
    for layout in formats.unique():
        if "FT" in (keys := layout.split(":")):
            own = np.flatnonzero((formats == layout).to_numpy()[records])
            texts = pd.Series(cells.take(samples[own] * len(formats) + records[own]), dtype="str")
            pattern = f"^(?:[^:]*:){{{keys.index('FT')}}}([^:]+)"
            failed[own] = texts.str.extract(pattern)[0].to_numpy()
    return failed.mask(failed.isin(["PASS", "."]))


def _listed(values: pd.api.extensions.ExtensionArray, rows: np.ndarray, count: int) -> pd.Series:
    """Join the values of each row, given their rows in order."""
    offsets = np.append(0, np.bincount(rows, minlength=count).cumsum())
    flat = arrow(values)
    joined = pc.binary_join(pa.LargeListArray.from_arrays(offsets, flat), pa.scalar(";", flat.type))
    return pd.Series(joined, dtype="str").mask(np.diff(offsets) == 0)
