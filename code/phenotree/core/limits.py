"""Sizes past which an input is refused at once, and not after it has filled the memory."""

import zipfile
from pathlib import Path

import pyarrow as pa

from phenotree.core.compression import open_unpacked
from phenotree.core.errors import InputError

#: Of a table or a saved model. Genotypes and VCFs are read in parts, and may be of any size.
MOST_UNPACKED_BYTES = 4 * 2**30
MOST_UPLOAD_BYTES = 200 * 2**20
MOST_ROWS = 50_000_000
MOST_COLUMNS = 100_000
#: Imputers and trees relate every variable to every other.
MOST_VARIABLES = 5_000
#: Of an ordinal variable. A nominal variable's rare levels are pooled instead.
MOST_LEVELS = 1_000


def check_count(count: int, most: int, what: str, remedy: str) -> None:
    if count > most:
        raise InputError(f"There are {count:,} {what}, and the limit is {most:,}. {remedy}")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {MOST_UNPACKED_BYTES / 2**30:g} GB. "
            "Keep only what is needed."
        )


def check_text_file(path: Path) -> None:
    """Measure a compressed file as it streams past, since its own trailer counts only to 4 GB."""
    check_unpacked(path.stat().st_size)
    with open_unpacked(path) as stream:
        size = 0
        while isinstance(stream, pa.CompressedInputStream) and (block := stream.read(1 << 24)):
            check_unpacked(size := size + len(block))


def check_zip(path: str | Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()))
