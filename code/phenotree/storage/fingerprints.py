"""Marks that change when a file does."""

import hashlib
from pathlib import Path


def fingerprint(path: Path) -> str:
    """Hash a file. One of many gigabytes is known by its size and time instead."""
    status = path.stat()
    is_large = status.st_size > 1 << 30
    return f"{status.st_size} bytes at {status.st_mtime_ns}" if is_large else file_hash(path)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
