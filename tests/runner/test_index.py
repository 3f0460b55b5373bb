import json

from bs4 import BeautifulSoup

from phenotree.runner.index import write_index


def test_the_index_leads_with_real_cohorts_and_marks_simulated_ones(tmp_path):
    studies = {
        "a": {"study": "Simulated variants"},  # As version 0.1.0 wrote it.
        "b": {"origin": "simulated"},
        "c": {"origin": "public", "analysis": "audit"},
        "d": {"origin": "public", "analysis": "trajectories"},
        "support2": {"origin": "public", "analysis": "trajectories"},
        "z <i>": {"origin": "own", "remark": "Note.", "finding": ["Note.", "It does. So."]},
    }
    for name, fields in studies.items():
        summary = {
            "study": name, "position": 0, "page": "01.html", "title": "Why?", "cover": None,
            "finding": ["It branches (p = 0.01). There are two arms."], "is_headline": True,
        }  # fmt: skip
        (tmp_path / name).mkdir()
        (tmp_path / name / "01.summary.json").write_text(json.dumps(summary | fields))
    write_index(tmp_path / "index.html")
    page = BeautifulSoup((tmp_path / "index.html").read_text("utf-8"), "html.parser")
    sections = page.select("section")
    assert [section["id"] for section in sections] == ["z <i>", "support2", "d", "c", "a", "b"]
    assert [section["id"] for section in sections if section.select(".badge")] == ["a", "b"]
    assert [cell.text for cell in page.select(".contents td")[:4]] == [
        "z <i>",
        "It does.",
        "support2",
        "It branches (p = 0.01).",
    ]
