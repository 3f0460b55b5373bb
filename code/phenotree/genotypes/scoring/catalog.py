"""A folder of published scores, each with its match rate and percentiles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import in_threads
from phenotree.genotypes.quality.ancestry import ancestry_components
from phenotree.genotypes.scoring.alignment import SnpIndex, describe_counts
from phenotree.genotypes.scoring.percentiles import adjusted_percentiles
from phenotree.genotypes.scoring.polygenic import sum_scores
from phenotree.genotypes.scoring.weights import MIN_MATCH, Formula, Weights


@dataclass(frozen=True)
class Scores:
    """The scores that could be made, and an account of every file."""

    #: A row a person, and a column a score.
    sums: pd.DataFrame
    percentiles: pd.DataFrame
    #: The people's places on the components of ancestry for which the percentiles are adjusted.
    ancestry: pd.DataFrame
    #: A row a file: trait, build, match_rate, why it was `refused` if it was, and what became of
    #: its weights.
    summary: pd.DataFrame

    def table(self, cohort: GenotypeSet) -> pd.DataFrame:
        """Return fid and iid, and then each score beside its NAME_percentile."""
        columns = {name: cohort.people[name].array for name in ("fid", "iid")}
        for name in self.sums:
            columns[name] = self.sums[name].to_numpy()
            columns[f"{name}_percentile"] = self.percentiles[name].to_numpy().round(4)
        return pd.DataFrame(columns)

    def notes(self) -> list[str]:
        counts = self.summary.loc[:, "given":].to_dict("index")
        lines = [
            f"{name}: refused. {refused}"
            if refused
            else f"{name}: {rate:.1%} matched. {describe_counts(counts[name])}"
            for name, rate, refused in self.summary[["match_rate", "refused"]].itertuples()
        ]
        return [
            *lines,
            f"Scores made: {self.sums.shape[1]} of {len(self.summary)}. Components of ancestry for "
            f"which the percentiles are adjusted: {self.ancestry.shape[1]}.",
        ]


class _Entry(NamedTuple):
    pgs_id: str
    row: dict[str, Any]
    counts: dict[str, int]
    formula: Formula | None


def polygenic_scores(
    cohort: GenotypeSet,
    files: str | Path | Sequence[str | Path],
    *,
    min_match: float = MIN_MATCH,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Scores:
    """Make many scores in one pass. Return their `sums`, `percentiles`, `ancestry` and `summary`.

    A percentile places a person among this cohort's people of like ancestry. A file that is
    damaged, matches too little or is on another genome build gets no score, and `summary` says
    why. If that is so of every file, it raises InputError.

    Parameters
    ----------
    cohort
        The people to score.
    files
        A folder of PGS Catalog scoring files, or a list of them.
    min_match
        The least proportion of a score's weights that must be usable.
    n_jobs
        Threads to use. None takes one for each core, up to 8.
    random_state
        Seeds the components of ancestry.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> cohort.snps.assign(beta=0.1).to_csv("height.csv", index=False)
    >>> scores = pt.genotypes.polygenic_scores(cohort, ["height.csv"])
    >>> scores.percentiles.shape, bool(scores.summary.loc["height", "match_rate"] > 0.75)
    ((60, 1), True)
    """
    check_number("min_match", min_match, 0, 1)
    paths = scoring_files(files)
    read = partial(_read_entry, cohort, SnpIndex(cohort.snps), min_match)
    entries = list(in_threads(read, paths, n_jobs))
    names = _names([entry.pgs_id for entry in entries], paths)
    formulas = {
        name: each.formula for name, each in zip(names, entries, strict=True) if each.formula
    }
    if not formulas:
        raise InputError("\n".join(entry.row["refused"] for entry in entries))
    sums = sum_scores(cohort, list(formulas.values()), n_jobs)
    ancestry = ancestry_components(cohort, stream(random_state, "ancestry"))
    counts = pd.DataFrame([entry.counts for entry in entries], names).fillna(0).astype(int)
    return Scores(
        pd.DataFrame(sums, cohort.ids, list(formulas)),
        pd.DataFrame(adjusted_percentiles(sums, ancestry), cohort.ids, list(formulas)),
        pd.DataFrame(ancestry, cohort.ids).rename(columns=lambda number: f"PC{number + 1}"),
        pd.DataFrame([entry.row for entry in entries], names).join(counts).rename_axis("score"),
    )


def scoring_files(files: str | Path | Sequence[str | Path]) -> list[Path]:
    if not isinstance(files, str | Path):
        paths = list(dict.fromkeys(map(Path, files)))
    elif Path(files).is_dir():  # The Catalog puts a checksum beside each file.
        paths = [p for p in sorted(Path(files).glob("[!.]*")) if p.is_file() and p.suffix != ".md5"]
    else:
        paths = [Path(files)]
    if not paths:
        raise InputError(f"There are no scoring files in {files}.")
    return paths


def _read_entry(cohort: GenotypeSet, index: SnpIndex, min_match: float, path: Path) -> _Entry:
    row = {"file": path.name, "trait": "", "build": "", "match_rate": np.nan, "refused": ""}
    settings, counts, formula = {}, {}, None
    try:
        weights = Weights.of(index, path)
        settings, counts = weights.table.attrs["settings"], weights.found.counts
        build = settings.get("hmpos_build" if weights.table.attrs["harmonised"] else "genome_build")
        row |= {"trait": settings.get("trait_reported", ""), "build": build or ""}
        row["match_rate"] = weights.match_rate
        if weights.found.other_build:
            raise InputError(
                f"{path} is on another genome build{f' ({build})' * bool(build)} than the cohort: "
                f"{weights.found.other_build}. {describe_counts(counts)} Take the Catalog's "
                "harmonised file for the cohort's build."
            )
        weights.check_match(cohort, min_match)
        formula = weights.formula()
    except InputError as error:
        row["refused"] = str(error)
    return _Entry(settings.get("pgs_id", ""), row, counts, formula)


def _names(ids: list[str], paths: list[Path]) -> list[str]:
    """Name each score by its id, or where that is lacking or repeated, by its file."""
    stems = [Path(path.name.removesuffix(".gz").removesuffix(".bgz")).stem for path in paths]
    names = [own or stem for own, stem in zip(ids, stems, strict=True)]
    for fallback in (stems, list(map(str, paths))):
        times = Counter([*names, "fid", "iid"])
        names = [a if times[a] == 1 else b for a, b in zip(names, fallback, strict=True)]
    return names
