"""What the dashboard shows: its layout, one answer, a choice of alleles, and tables."""

from typing import Any

import pandas as pd
from dash import dcc, html

from phenotree.core import limits
from phenotree.report.theme import INK, MUTED, colour
from phenotree.report.wording import counted, number
from phenotree.variants.app import wording
from phenotree.variants.app.batch import SKIPPED
from phenotree.variants.app.lookup import Answer, Lookup, SeveralAlleles
from phenotree.variants.app.uploads import MOST_LINES_WITH_REASONS, SOUND, Results
from phenotree.variants.io.columns import KEY
from phenotree.variants.io.terms import plain_term

WITHIN = 50
_CLASSES = {"benign": colour(0), "unclear": MUTED, "pathogenic": colour(3)}
_HEADINGS = {
    "file": "File",
    "input": "Variant",
    "id": "ID",
    "result": "Result",
    "carriers": "Carriers",
    "zygosity": "Zygosity",
    "filter": "Filter",
    "gene": "Gene",
    "hgvs_c": "c. name",
    "hgvs_p": "p. name",
    "consequence": "Consequence",
    "significance": "ClinVar",
    "stars": "Stars",
    "probability": "Probability",
    "likelihood_ratio": "Likelihood ratio",
    "evidence": "PP3/BP4",
    "same_codon": "Same codon",
    "reasons": "Reasons",
}
_LONGEST_NAME = 32


def upload_limit() -> str:
    return f"{limits.MOST_UPLOAD_BYTES / 2**20:g} MB"


def layout(lookup: Lookup, prior: float) -> html.Main:
    notices = [
        wording.RESEARCH_ONLY,
        wording.simulation_notice(lookup.build),
        wording.model_notice(lookup.predictor),
    ]
    example = "chr{chrom}:{pos} {ref}>{alt}".format_map(lookup.records.middle())
    form = [
        html.Label(["Variant", dcc.Input(id="variant", placeholder=example)], className="wide"),
        html.Label(["Prior (0 to 1)", dcc.Input(id="prior", value=f"{prior:g}", debounce=True)]),
        html.Button("Look up", id="ask"),
    ]
    about = (
        "Give an rsID, ClinVar's id, an HGVS name, a gene with a change, SPDI, a VCF line or "
        "coordinates. The prior is the proportion of pathogenic variants among those like yours. "
        "A call needs a probability under 25% or over 75%, and the support of held-out genes."
    )
    one = [
        html.Div(form, className="form"),
        html.P(about, className="muted"),
        html.P("Looking it up…", id="asking", className="busy", role="status", hidden=True),
        html.Div(id="answer"),
    ]
    stores = (dcc.Store(id=name) for name in ("asked", "uploaded", "answered", "order", "page"))
    return html.Main(
        [
            html.H1("Variant pathogenicity"),
            html.P(f"{lookup.store.name}, on {lookup.build}", className="muted"),
            *(html.P(text, className="notice") for text in notices if text),
            html.Section(one),
            html.Section(_file_section()),
            *stores,
        ]
    )


def _file_section() -> list[Any]:
    invitation = f"Drop VCF, MAF or ANNOVAR files here, or choose them. Up to {upload_limit()}."
    limit: dict[str, Any] = {"data-most": limits.MOST_UPLOAD_BYTES, "data-refusal": too_large()}
    search = dcc.Input(id="search", value="", debounce=0.4, placeholder="Gene, name, ID or sample")
    controls = [
        html.Label(["Filter", search], className="wide"),
        html.Button("Previous", id="previous", className="quiet"),
        html.Button("Next", id="next", className="quiet"),
    ]
    results = [
        html.Div(id="summary"),
        dcc.RadioItems(id="group", value=SOUND, inline=True, className="groups"),
        html.Div(controls, className="form"),
        html.Div(id="rows"),
    ]
    return [
        html.H2("A whole file"),
        html.Label(invitation, id="drop", className="drop", **limit),
        html.Div(id="upload-state"),
        html.P(
            "Annotating and predicting…", id="working", className="busy", role="status", hidden=True
        ),
        html.Div(html.Div(results, id="results", hidden=True), id="settled"),
    ]


def too_large() -> str:
    return (
        f"The upload is over the limit of {upload_limit()}. Compress it with gzip, or use: "
        "phenotree variants predict"
    )


def answer(found: Answer, near: pd.DataFrame) -> list[Any]:
    parts = {
        title: [
            html.H3(title),
            html.Table(html.Tbody([html.Tr([html.Th(k), html.Td(v)]) for k, v in rows.items()])),
        ]
        for title, rows in wording.sections(found).items()
    }
    annotations = parts.pop("Annotations", [])
    columns = [html.Div([item for part in parts.values() for item in part]), html.Div(annotations)]
    near = near[(near[KEY] != [found.variant[name] for name in KEY]).any(axis=1)]
    shown = [
        html.H2(wording.headline(found)),
        html.P(" ".join(found.notes), className="muted"),
        html.Div(columns, className="parts"),
        html.H3(f"Within {WITHIN} bases"),
    ]
    if near.empty:
        return [*shown, html.P("The store has no other variant.")]
    counts = (
        f"{counted(len(near), 'other variant')}, nearest first: {(near['label'] == 1).sum():,} "
        f"pathogenic and {(near['label'] == 0).sum():,} benign."
    )
    figure = _neighbour_figure(near, found.variant["pos"])
    graph = dcc.Graph(figure=figure, config={"displayModeBar": False}, style={"height": 190})
    names = near["chrom"] + ":" + near["pos"].astype("str") + " " + near["ref"] + ">" + near["alt"]
    return [*shown, html.P(counts), graph, table(near.assign(input=names))]


def choice(several: SeveralAlleles) -> list[Any]:
    pairs = several.choices[["name", "description"]].to_numpy()
    items = [html.Li([_asking(name, name), f" {description}"]) for name, description in pairs]
    return [html.H2(several.heading), html.Ul(items, className="choices")]


def summary(results: Results, names: list[str], address: str) -> list[Any]:
    statuses = results.table["status"].value_counts()
    records = len(results.table.filter(["file", "record"]).drop_duplicates())
    listed = f"{counted(records, 'record')} with " if records else ""
    skipped = {
        str(status).removeprefix(SKIPPED): count
        for status, count in statuses.items()
        if str(status).startswith(SKIPPED)
    }
    sentences = [
        f"{', '.join(names)}: {listed}{counted(len(results.table), 'allele')}.",
        wording.skipped_note(skipped),
        f"A file of over {MOST_LINES_WITH_REASONS:,} lines gets no reasons: click a variant for "
        "its own." * (not results.has_reasons),
    ]
    link = html.A("Download as CSV", href=address, download="predictions.csv", role="button")
    return [html.P(" ".join(filter(None, sentences))), html.P(link)]


def table(rows: pd.DataFrame, order: dict[str, Any] | None = None) -> html.Div:
    """Given the present `order`, the headings are buttons that sort."""
    names = [name for name in _HEADINGS if name in rows and (rows[name].dropna() != "").any()]
    body = [
        html.Tr([html.Td(_cell(name, row), className=name) for name in names])
        for row in rows.to_dict("records")
    ]
    head = html.Tr([_heading(name, order) for name in names])
    return html.Div(
        html.Table([html.Thead(head), html.Tbody(body)]), className="scroll", tabIndex=0
    )


def error(message: str) -> html.P:
    return html.P(message, className="error", role="alert")


def _heading(name: str, order: dict[str, Any] | None) -> html.Th:
    if order is None:
        return html.Th(_HEADINGS[name])
    is_sorted = order.get("by") == name
    is_rising = is_sorted and not order["descending"]
    arrow = (" ▲" if is_rising else " ▼") * is_sorted
    data: dict[str, Any] = {"data-sort": name, "data-descending": "yes" * is_rising}
    return html.Th(html.Button(_HEADINGS[name] + arrow, className="link", **data))


def _cell(name: str, row: dict[Any, Any]) -> Any:
    if pd.isna(value := row[name]):
        return ""
    if name == "input" and not row.get("status", "").startswith(SKIPPED):
        return _asking(_shortened(value), "{chrom}-{pos}-{ref}-{alt}".format_map(row))
    if name == "result" and row["status"].startswith(SKIPPED):
        return row["status"]
    if name == "consequence":
        return plain_term(value)
    if name in ("input", "hgvs_c", "hgvs_p"):
        return _shortened(value)
    return number(value) if isinstance(value, float) else str(value)


def _asking(label: str, name: str) -> html.Button:
    data: dict[str, Any] = {"data-ask": name}
    return html.Button(label, className="link", **data)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def _neighbour_figure(near: pd.DataFrame, pos: int) -> dict[str, Any]:
    classes = near["label"].map({0: "benign", 1: "pathogenic"}).fillna("unclear")
    traces = [
        {
            "x": near.loc[classes == name, "pos"].tolist(),
            "y": classes[classes == name].tolist(),
            "text": (near["ref"].str[:12] + "→" + near["alt"].str[:12])[classes == name].tolist(),
            "mode": "markers",
            "name": name,
            "marker": {"color": shade, "size": 10, "opacity": 0.6},
        }
        for name, shade in _CLASSES.items()
    ]
    line = {"type": "line", "x0": pos, "x1": pos, "yref": "paper", "y0": 0, "y1": 1}
    layout = {
        "showlegend": False,
        "margin": {"l": 90, "r": 20, "t": 10, "b": 45},
        "shapes": [line | {"line": {"color": INK, "dash": "dot", "width": 1}}],
        "xaxis": {
            "tickformat": ",d",
            "title": {"text": "Position (dotted: this variant)"},
        },
        "yaxis": {"categoryorder": "array", "categoryarray": list(_CLASSES)},
    }
    return {"data": traces, "layout": layout}
