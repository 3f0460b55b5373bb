"""Open a file that may be compressed."""

import os
from pathlib import Path

import pyarrow as pa

_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def open_unpacked(path: Path) -> pa.NativeFile:
    """Decompress a file if its name says so. Damage raises OSError."""
    check_bgzip_end(path)
    return pa.input_stream(path, "gzip" if path.suffix.lower() in (".gz", ".bgz") else "detect")


def check_bgzip_end(path: Path) -> None:
    """A bgzip file that is cut between two blocks is still valid gzip, but lacks its end mark."""
    with path.open("rb") as file:
        if file.read(16)[12:] == _BGZIP_END[12:16]:
            file.seek(max(file.seek(0, os.SEEK_END) - len(_BGZIP_END), 0))
            if file.read() != _BGZIP_END:
                raise OSError("It lacks bgzip's end mark, so it was probably cut short.")
