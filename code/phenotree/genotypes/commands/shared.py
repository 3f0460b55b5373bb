"""What the genotype commands have in common."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phenotree.storage.paths import genotype_sets, refuse_overwriting

Files = Annotated[
    list[Path],
    Argument(
        metavar="COHORT",
        help="A .bed or .pgen with its lists, a VCF or a BCF. By chromosome: several, or a folder.",
    ),
]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use.")]


def protect_inputs(
    files: list[Path], outputs: list[Path | None], inputs: list[Path | None]
) -> None:
    for output in outputs:
        refuse_overwriting(output, [*chain.from_iterable(genotype_sets(files)), *inputs])
