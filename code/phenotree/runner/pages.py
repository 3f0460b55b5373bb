"""Executed notebooks as self-contained HTML."""

import base64
import copy
import json
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from phenotree.runner.steps import Plan, Step
from phenotree.storage.atomic import write_text

if TYPE_CHECKING:
    from nbformat import NotebookNode

_TEMPLATES = Path(__file__).with_name("templates")
SUMMARY_SUFFIX = ".summary.json"


def write_pages(executed: NotebookNode, step: Step, plan: Plan, folder: Path) -> None:
    """Write a notebook as .ipynb and .html with its finding on top, and its entry in the index."""
    import nbformat  # Slow to import, and not needed when every step is reused.
    from nbconvert import HTMLExporter

    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    tagged = [(output, output.get("metadata", {}).get("phenotree", {})) for output in outputs]
    findings = [(output, tags) for output, tags in tagged if "finding" in tags]
    first = executed.cells[0]
    title = (
        first.source.splitlines()[0].lstrip("# ") if first.cell_type == "markdown" else step.name
    )
    if findings:
        on_top = nbformat.v4.new_code_cell(id="finding", outputs=[copy.deepcopy(findings[-1][0])])
        executed.cells.insert(1, on_top)
    write_text(folder / f"{step.name}.ipynb", nbformat.writes(executed))

    exporter = HTMLExporter(
        template_name="basic",
        template_file="notebook.html.j2",
        extra_template_paths=[str(_TEMPLATES)],
        filters={"image_url": _image_url},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    body, _ = exporter.from_notebook_node(executed)
    page = render("page.html.j2", title=title, body=body, plan=plan, current=step)
    write_text(folder / f"{step.name}.html", page)

    summary = {
        "study": plan.study.title,
        "origin": plan.study.origin,
        "analysis": step.notebook.parent.name,
        "remark": plan.parameters.get("remark"),
        "position": plan.steps.index(step),
        "page": f"{step.name}.html",
        "title": title,
        **{
            part: [text for _, tags in findings for text in tags.get(part, [])]
            for part in ("finding", "certainty", "next_steps")
        },
        "is_headline": any(tags["headline"] for _, tags in findings),
        "cover": next((output.data for output, tags in tagged if tags.get("cover")), None),
    }
    write_text(folder / f"{step.name}{SUMMARY_SUFFIX}", json.dumps(summary))


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True)
    environment.filters["image_url"] = _image_url
    return environment.get_template(template).render(values)


def _image_url(output: dict[str, str]) -> str:
    if svg := output.get("image/svg+xml"):
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f"data:image/png;base64,{output['image/png'].strip()}"
