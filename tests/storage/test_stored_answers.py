"""Every file from scripts/store_formats.py answers as it did, and again once saved afresh."""

import json
from pathlib import Path

import pytest

import phenotree as pt
from phenotree.storage.archive import FORMAT_VERSION, read_records, write_archive

STORED = Path(__file__).parents[1] / "stored"
FILES = sorted(Path(str(p).removesuffix(".answers.json")) for p in STORED.glob("*/*.answers.json"))


@pytest.fixture(scope="module")
def inputs(script):
    return script.read_inputs(STORED / "inputs")


def assert_same(answer, expected, where):
    """Compare to rounding error. A table may have gained columns."""
    if isinstance(expected, dict):
        assert answer.keys() >= expected.keys(), where
        for name in expected:
            assert_same(answer[name], expected[name], f"{where}[{name!r}]")
    elif isinstance(expected, list):
        assert len(answer) == len(expected), where
        for index, pair in enumerate(zip(answer, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert answer == pytest.approx(expected, rel=1e-5, abs=1e-6), where
    else:
        assert answer == expected, where


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_file_answers_as_it_did_and_again_after_saving(path, script, inputs, tmp_path):
    assert path.parent.name == f"v{read_records(path)[1]}"
    write_archive(tmp_path / "again", model := pt.load(path))
    assert read_records(tmp_path / "again")[1] == FORMAT_VERSION
    answers = json.loads(Path(f"{path}.answers.json").read_text())
    for each in (model, pt.load(tmp_path / "again")):
        for question, expected in answers.items():
            assert_same(script.ask(each, question, inputs), expected, question)
