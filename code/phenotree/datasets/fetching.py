"""Download a catalogued data set, and keep it only if it is the expected file."""

import gzip
import hashlib
import io
import zipfile
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import urlopen

from phenotree.core.errors import InputError
from phenotree.datasets.catalogue import Dataset
from phenotree.storage.atomic import replacing

_TIMEOUT_SECONDS = 60


def fetch(dataset: Dataset, url: str | None = None) -> Path | None:
    """Make `dataset` present, from `url` if its own address is not to be used."""
    path, url = dataset.path, url or dataset.url
    if path is None:
        return None
    _fetch_file(dataset, path, url, dataset.sha256)
    for name, digest in dataset.companions.items():
        _fetch_file(dataset, path.with_name(name), url and urljoin(url, name), digest)
    return path


def _fetch_file(dataset: Dataset, path: Path, url: str | None, expected: str | None) -> None:
    if path.is_file():
        return
    by_hand = f"You can also download it yourself and save {dataset.member or 'it'} as {path}"
    by_hand += ", gzipped." if _needs_gzip(dataset, path) else "."
    if url is None:
        raise InputError(f"{dataset.name!r} has no direct address. {dataset.credit} {by_hand}")
    try:
        content = _download(url, dataset.member)
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
        raise InputError(f"Could not download {url} ({error}). {by_hand}") from error
    if (digest := hashlib.sha256(content).hexdigest()) != expected:
        raise InputError(
            f"The file from {url} has SHA-256 {digest}, not {expected}, so it was discarded."
        )
    with replacing(path) as draft:
        draft.write_bytes(
            gzip.compress(content, mtime=0) if _needs_gzip(dataset, path) else content
        )


def _download(url: str, member: str | None) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read()
    except HTTPError as error:
        error.close()
        raise
    if member is None:
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if PurePosixPath(name).name == member:
                return archive.read(name)
    raise ValueError(f"it holds no {member}")


def _needs_gzip(dataset: Dataset, path: Path) -> bool:
    return dataset.member is not None and path.suffix == ".gz"
