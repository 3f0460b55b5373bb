"""The commands that score and clump. They start quickly, as they load no learner."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from phenotree.core.errors import InputError
from phenotree.genotypes.commands.shared import Files, Jobs, protect_inputs
from phenotree.report.console import Out, Seed, file_option, give_csv, note
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd

    from phenotree.genotypes.io.genotype_set import GenotypeSet

Threshold = Annotated[float, Option(metavar="P", help="Use SNPs with p up to this.")]


@contextmanager
def _without_collector() -> Iterator[None]:
    """Imports make many objects and no garbage. Sweeping them takes a third of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_without_collector()
def score(
    files: Files,
    gwas: Annotated[
        Path, Argument(help="GWAS statistics, a score's weights, or a folder of PGS Catalog files.")
    ],
    threshold: Threshold = 1.0,
    clump: Annotated[bool, Option("--clump", help="Use only the SNPs that lead clumps.")] = False,
    min_match: Annotated[
        float | None,
        Option(help="The least proportion of weights to match. Default: 0.75 for the Catalog's."),
    ] = None,
    summary: Annotated[Path | None, file_option("For a folder: where its match rates go.")] = None,
    jobs: Jobs = None,
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """Give each person's polygenic score as CSV. For a folder, every score and its percentile."""
    from phenotree.genotypes.scoring.alignment import describe_counts
    from phenotree.genotypes.scoring.polygenic import polygenic_score

    if gwas.is_dir():
        if clump or threshold < 1:
            raise InputError("--clump and --threshold are for one GWAS, not a folder of scores.")
        return _score_folder(files, gwas, min_match, summary, jobs, seed, out)
    if summary:
        raise InputError(f"--summary is for a folder of scores, and {gwas} is not one.")
    cohort = _open_genotypes(files, [out], [gwas])
    scores = polygenic_score(
        cohort, gwas, threshold=threshold, clump=clump, min_match=min_match, n_jobs=jobs
    )
    give_csv(cohort.people[["fid", "iid"]].assign(score=scores.to_numpy()), out)
    return note(describe_counts(scores.attrs["alignment"]))


@_without_collector()
def clump(
    files: Files,
    gwas: Annotated[Path, Argument(help="GWAS statistics.")],
    r2: Annotated[float, Option(help="SNPs this correlated with a lead join its clump.")] = 0.1,
    window_kb: Annotated[float, Option(metavar="KB", help="How far a clump reaches.")] = 250,
    threshold: Threshold = 1.0,
    jobs: Jobs = None,
    out: Out = None,
) -> None:
    """Give each SNP of a GWAS with the one that leads its clump, as CSV."""
    from phenotree.genotypes.scoring import clumping
    from phenotree.genotypes.scoring.alignment import describe_counts

    cohort = _open_genotypes(files, [out], [gwas])
    clumps = clumping.clump(
        cohort, gwas, r2=r2, window_kb=window_kb, threshold=threshold, n_jobs=jobs
    )
    _give_large_csv(clumps, out)
    note(
        describe_counts(clumps.attrs["alignment"]), f"They form {clumps['is_lead'].sum():,} clumps."
    )


def _score_folder(
    files: list[Path],
    folder: Path,
    min_match: float | None,
    summary: Path | None,
    jobs: int | None,
    seed: int,
    out: Path | None,
) -> None:
    from phenotree.genotypes.scoring.catalog import polygenic_scores, scoring_files
    from phenotree.genotypes.scoring.weights import MIN_MATCH

    paths = scoring_files(folder)
    refuse_overwriting(summary, [out])
    cohort = _open_genotypes(files, [out, summary], [*paths])
    least = MIN_MATCH if min_match is None else min_match
    scores = polygenic_scores(cohort, paths, min_match=least, n_jobs=jobs, random_state=seed)
    _give_large_csv(scores.table(cohort), out)
    if summary:
        give_csv(scores.summary.reset_index(), summary)
    note(*scores.notes())


def _give_large_csv(table: pd.DataFrame, out: Path | None) -> None:
    from phenotree.genotypes.io.text import csv_bytes

    if out:
        with replacing(out) as draft:
            draft.write_bytes(csv_bytes(table))
    else:
        sys.stdout.buffer.write(csv_bytes(table))


def _open_genotypes(
    files: list[Path], outputs: list[Path | None], inputs: list[Path | None]
) -> GenotypeSet:
    """Leave the status unread, and with it the slow imports of the table reader."""
    from phenotree.genotypes.io.genotype_set import GenotypeSet

    protect_inputs(files, outputs, inputs)
    return GenotypeSet.open(files)
