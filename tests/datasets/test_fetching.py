"""Downloads, from a server on this machine."""

import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

import phenotree as pt

CONTENT = b",".join([b"1"] * 124) + b"\n"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Return a function that offers a file inside a zip, and gives its address."""
    monkeypatch.setenv("PHENOTREE_DATA", str(tmp_path / "raw"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def offer(name, content):
        with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
            archive.writestr(f"folder/{name}", content)
        return f"http://127.0.0.1:{server.server_port}/data.zip"

    yield offer
    server.shutdown()
    server.server_close()


def test_a_file_with_the_right_hash_is_kept(cli, serve, monkeypatch):
    entry = replace(
        pt.datasets.CATALOGUE["infarction"],
        url=serve("MI.data", CONTENT),
        sha256=hashlib.sha256(CONTENT).hexdigest(),
    )
    monkeypatch.setitem(pt.datasets.CATALOGUE, "infarction", entry)
    assert cli("fetch", "infarction")[0] == 0
    assert pt.datasets.load("infarction").shape == (1, 124)


@pytest.mark.parametrize("name", ["infarction", "diabetes"])
def test_the_real_files_pass_their_pinned_hashes(cli, real_data, serve, name):
    entry = pt.datasets.CATALOGUE[name]
    with pa.input_stream(real_data(entry.file)) as stream:
        assert cli("fetch", name, "--mirror", serve(entry.member, stream.read()))[0] == 0
    assert len(entry.load()) == {"infarction": 1_700, "diabetes": 99_343}[name]


@pytest.mark.parametrize(
    ("name", "suffix", "message"),
    [("MI.data", "", "SHA-256"), ("other", "", "holds no MI.data"), ("MI.data", "x", "yourself")],
)
def test_a_wrong_download_is_refused_and_leaves_nothing(
    cli, serve, tmp_path, name, suffix, message
):
    status, _, errors = cli("fetch", "infarction", "--mirror", serve(name, CONTENT) + suffix)
    assert status == 2
    assert message in errors
    assert not (tmp_path / "raw").exists()


def test_a_study_without_its_data_says_how_to_fetch_them(cli, serve):
    status, _, errors = cli("run", "infarction")
    assert status == 2
    assert "phenotree fetch infarction" in errors
