"""Checks on the paths that users give."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from phenotree.core.errors import InputError

#: Genotypes as a user names them: a file or prefix, a folder, a pattern, or a list of those.
type GenotypeNames = str | Path | Sequence[str | Path]
_VCF = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
_PLINK = re.compile(r"\.(bed|bim|fam|pgen|pvar|pvar\.zst|psam)$")


def existing(path: str | Path) -> Path:
    """Return the path of a file, or say why it is not one."""
    if not Path(path).is_file():
        problem = "is a folder, not a file" if Path(path).is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    return Path(path)


def plink_set(name: str | Path) -> list[Path]:
    """Return a PLINK set's .bed, .bim and .fam, given their common name or any one of them."""
    path, suffixes = Path(name), (".bed", ".bim", ".fam")
    prefix = path.with_suffix("") if path.suffix in suffixes else path
    return [Path(f"{prefix}{suffix}") for suffix in suffixes]


def genotype_sets(names: GenotypeNames) -> list[list[Path]]:
    """Return the files of each set: a .bed or .pgen with its two lists, or one VCF or BCF.

    A folder, or a pattern such as chr*.pgen, gives its sets in the order of their numbers.
    """
    if not isinstance(names, str | Path):
        if not (sets := [found for name in names for found in genotype_sets(name)]):
            raise InputError("The list of genotype files is empty.")
        return list({found[0]: found for found in sets}.values())
    if (found := _genotype_set(names))[0].is_file():
        return [found]
    if Path(names).is_dir():
        paths = [str(path) for path in Path(names).iterdir() if not path.name.startswith(".")]
    elif re.search(r"[*?\[]", str(names)):
        paths = glob.glob(str(names))  # noqa: PTH207  Path.glob takes no absolute pattern.
    else:
        return [found]
    paths.sort(key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), path))
    if not (paths := [path for path in paths if path.lower().endswith((".bed", ".pgen", *_VCF))]):
        raise InputError(f"{names} has no .bed, .pgen, .vcf, .vcf.gz or .bcf file.")
    return [_genotype_set(path) for path in paths]


def _genotype_set(name: str | Path) -> list[Path]:
    if str(name).lower().endswith(_VCF):
        return [Path(name)]

    def beside(*suffixes: str) -> Path:
        paths = [Path(_PLINK.sub("", str(name)) + suffix) for suffix in suffixes]
        return next((path for path in paths if path.is_file()), paths[0])

    is_plink2 = str(name).endswith((".pgen", ".pvar", ".pvar.zst", ".psam"))
    if is_plink2 or (beside(".bed", ".pgen").suffix == ".pgen" and Path(name).suffix != ".bed"):
        return [beside(".pgen"), beside(".pvar", ".pvar.zst", ".bim"), beside(".psam", ".fam")]
    return plink_set(name)


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of the inputs, by any path."""
    if output and output.resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(f"Writing {output} would overwrite an input.")
