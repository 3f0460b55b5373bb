"""A local web page for asking about variants. It loads nothing from the network."""

import base64
import logging
import tempfile
import threading
from pathlib import Path
from typing import Any

import pandas as pd
from dash import Dash, Input, Output, State, dcc, html
from werkzeug.serving import BaseWSGIServer, make_server

from phenotree.core import limits
from phenotree.core.errors import InputError
from phenotree.report.theme import INK, MUTED, colour
from phenotree.report.wording import counted, number
from phenotree.storage.atomic import to_csv
from phenotree.variants.app import wording
from phenotree.variants.app.lookup import Answer, Lookup
from phenotree.variants.io.terms import plain_term
from phenotree.variants.model.predictor import checked_prior

HOST = "127.0.0.1"
_MOST_ROWS, _NEAREST_ROWS, _WITHIN = 200, 10, 50
_CLASSES = {"benign": colour(0), "unclear": MUTED, "pathogenic": colour(3)}


def dashboard_server(lookup: Lookup, port: int, prior: float | None = None) -> BaseWSGIServer:
    """Return a server that only this machine can reach. Port 0 takes any free one."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    return make_server(HOST, port, _app(lookup, checked_prior(prior)).server, threaded=True)


def _app(lookup: Lookup, prior: float) -> Dash:
    app = Dash(__name__, title="phenotree variants", suppress_callback_exceptions=True)
    # Another site's page must not read answers by pointing its own name at this machine.
    app.server.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    app.server.config["MAX_CONTENT_LENGTH"] = 2**30  # More than any browser can send as text.
    app.layout = _layout(lookup, prior)
    one_at_a_time = threading.Lock()  # A lookup's open files are not safe to share.

    @app.callback(
        Output("answer", "children"),
        Input("ask", "n_clicks"),
        Input("variant", "n_submit"),
        State("variant", "value"),
        State("prior", "value"),
        prevent_initial_call=True,
    )
    def ask(_clicks: int, _submits: int, text: str | None, prior: str | None) -> Any:
        try:
            with one_at_a_time:
                answer = lookup.ask(text or "", prior=_typed_prior(prior))
                place = answer.variant["chrom"], answer.variant["pos"]
                return _answer(answer, lookup.neighbours(*place, within=_WITHIN))
        except InputError as error:
            return _error(str(error))

    @app.callback(
        Output("results", "children"),
        Input("upload", "contents"),
        Input("prior", "value"),
        State("upload", "filename"),
        prevent_initial_call=True,
    )
    def upload(contents: str | None, prior: str | None, name: str) -> Any:
        if not contents:
            return None
        if len(contents) * 3 / 4 > limits.MOST_UPLOAD_BYTES:
            return _error(
                f"{name} is over the limit of {limits.MOST_UPLOAD_BYTES / 2**20:g} MB. For a "
                "larger file, use: phenotree variants predict"
            )
        with tempfile.TemporaryDirectory() as folder, one_at_a_time:
            path = Path(folder, Path(name).name)
            path.write_bytes(base64.b64decode(contents.partition(",")[2]))
            try:
                limits.check_text_file(path)
                return _results(lookup.ask_file(path, prior=_typed_prior(prior)), path.name)
            except (InputError, OSError) as error:
                return _error(str(error).replace(str(path), path.name))

    @app.callback(Output("download", "data"), Input("save", "n_clicks"), State("csv", "data"))
    def download(clicks: int | None, text: str) -> Any:
        return {"content": text, "filename": "predictions.csv"} if clicks else None

    return app


def _layout(lookup: Lookup, prior: float) -> html.Main:
    notices = [wording.RESEARCH_ONLY, wording.simulation_notice(lookup.build)]
    form = [
        html.Label(["Variant", dcc.Input(id="variant", placeholder="chr1:331523 A>G")]),
        html.Label(["Prior (0 to 1)", dcc.Input(id="prior", value=f"{prior:g}", debounce=True)]),
        html.Button("Look up", id="ask"),
    ]
    about_prior = (
        "The prior is the proportion of pathogenic variants among those like yours. A probability "
        "from 25% to 75% is called ambiguous, and so is one that the prior alone decides against "
        "the likelihood ratio."
    )
    return html.Main(
        [
            html.H1("Variant pathogenicity"),
            html.P(f"{lookup.store.name}, on {lookup.build}", className="muted"),
            *(html.P(text, className="notice") for text in notices if text),
            html.Section(
                [
                    html.Div(form, className="form"),
                    html.P(about_prior, className="muted"),
                    html.Div(id="answer"),
                ]
            ),
            html.Section(
                [
                    html.H2("A whole file"),
                    dcc.Upload(
                        "Drop a VCF here, or click to choose one", "upload", className="drop"
                    ),
                    dcc.Loading(html.Div(id="results")),
                    dcc.Download(id="download"),
                ]
            ),
        ]
    )


def _typed_prior(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError as error:
        raise InputError(f"The prior must be a number such as 0.05, not {text!r}.") from error


def _answer(answer: Answer, near: pd.DataFrame) -> list[Any]:
    parts = {
        title: [
            html.H3(title),
            html.Table(html.Tbody([html.Tr([html.Th(k), html.Td(v)]) for k, v in rows.items()])),
        ]
        for title, rows in wording.sections(answer).items()
    }
    annotations = parts.pop("Annotations")
    columns = [html.Div([item for part in parts.values() for item in part]), html.Div(annotations)]
    shown = [
        html.H2(wording.headline(answer)),
        html.Div(columns, className="parts"),
        html.H3(f"Neighbouring variants, within {_WITHIN} bases"),
    ]
    if near.empty:
        return [*shown, html.P("The store has none.")]
    figure = _neighbour_figure(near, answer.variant["pos"])
    graph = dcc.Graph(figure=figure, config={"displayModeBar": False}, style={"height": 190})
    return [*shown, graph, _table(near.head(_NEAREST_ROWS))]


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
            "title": {"text": "Position (dotted: the variant asked about)"},
        },
        "yaxis": {"categoryorder": "array", "categoryarray": list(_CLASSES)},
    }
    return {"data": traces, "layout": layout}


def _results(table: pd.DataFrame, name: str) -> list[Any]:
    summary = (
        f"{name}: {counted(len(table), 'variant')}, of which {table['known'].sum():,} are known "
        f"and {table['call'].count():,} predicted. "
    ) + wording.skipped_note(table.attrs["skipped"])
    if len(table) > _MOST_ROWS:
        summary += f" The {_MOST_ROWS} most suspect are shown. The download has all."
    order = table["label"].fillna(table["probability"]).sort_values(ascending=False, kind="stable")
    return [
        html.P(summary),
        _table(table.loc[order.index[:_MOST_ROWS]]),
        html.Button("Download as CSV", id="save"),
        dcc.Store(id="csv", data=to_csv(table)),
    ]


def _table(table: pd.DataFrame) -> html.Div:
    hidden = ["label", "known", "clinvar_id", "prior", "training_prevalence"]
    shown = table.drop(columns=hidden, errors="ignore").dropna(axis=1, how="all")
    head = html.Tr([html.Th(name.replace("_", " ").capitalize()) for name in shown])
    body = [
        html.Tr([html.Td(_cell(name, value), className=name) for name, value in row.items()])
        for row in shown.to_dict("records")
    ]
    return html.Div(html.Table([html.Thead(head), html.Tbody(body)]), className="scroll")


def _cell(name: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if name in ("ref", "alt") and len(value) > 12:
        return f"{value[:12]}…"
    if name == "consequence":
        return plain_term(value)
    return number(value) if isinstance(value, float) else str(value)


def _error(message: str) -> html.P:
    return html.P(message, className="error", role="alert")
