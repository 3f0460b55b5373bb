"""A local web page for asking about variants. It loads nothing from the network."""

import logging
import secrets
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from dash import Dash, Input, Output, State, ctx, html, no_update
from werkzeug.serving import BaseWSGIServer, make_server

from phenotree.core import limits
from phenotree.core.errors import InputError
from phenotree.variants.app import views
from phenotree.variants.app.batch import write_csv
from phenotree.variants.app.lookup import Lookup, SeveralAlleles
from phenotree.variants.app.uploads import EVERYTHING, SOUND, Results
from phenotree.variants.model.predictor import checked_prior

HOST = "127.0.0.1"
_PAGE_ROWS, _KEPT_UPLOADS, _FORM_BYTES = 50, 3, 2**16
_FORGOTTEN = "The server no longer has this upload. Upload it again."


def dashboard_server(
    open_lookup: Callable[[], Lookup], files: list[Path], port: int, prior: float | None = None
) -> BaseWSGIServer:
    """Return a server that only this machine can reach. Port 0 takes any free one.

    The lookup is opened again whenever one of `files` has been replaced.
    """
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = Dash(
        __name__, title="phenotree variants", update_title="", suppress_callback_exceptions=True
    )
    # Another site's page must not read answers by pointing its own name at this machine.
    app.server.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    app.server.config["MAX_CONTENT_LENGTH"] = limits.MOST_UPLOAD_BYTES + _FORM_BYTES
    current, prior = _Current(open_lookup, files), checked_prior(prior)

    def layout() -> Any:
        with current as lookup:
            return views.layout(lookup, prior)

    app.layout = layout
    _serve_questions(app, current)
    # Files have a lookup of their own, so that a long one holds up no question.
    _serve_uploads(app, _Current(open_lookup, files))
    return make_server(HOST, port, app.server, threaded=True)


class _Current:
    """Lends a lookup on the files as they are now, to one thread at a time."""

    def __init__(self, open_lookup: Callable[[], Lookup], files: list[Path]) -> None:
        self._open, self._files, self._lock = open_lookup, files, threading.Lock()
        self._stamps: list[int] | None = None

    def __enter__(self) -> Lookup:
        self._lock.acquire()
        try:
            stamps = [file.stat().st_mtime_ns for file in self._files if file.exists()]
            if stamps != self._stamps:
                self._lookup, self._stamps = self._open(), stamps
        except BaseException:
            self._lock.release()
            raise
        return self._lookup

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _serve_questions(app: Dash, current: _Current) -> None:
    app.clientside_callback(
        "(clicks, submits, text) => ({text, at: Date.now()})",
        Output("asked", "data"),
        Input("ask", "n_clicks"),
        Input("variant", "n_submit"),
        State("variant", "value"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("answer", "children"),
        Input("asked", "data"),
        Input("prior", "value"),
        running=[
            (Output("answer", "hidden"), True, False),
            (Output("asking", "hidden"), False, True),
        ],
        prevent_initial_call=True,
    )
    def ask(asked: dict | None, prior: str | None) -> Any:
        if not asked:
            return no_update
        try:
            with current as lookup:
                answer = lookup.ask(asked.get("text") or "", prior=_typed_prior(prior))
                place = answer.variant["chrom"], answer.variant["pos"]
                return views.answer(answer, lookup.neighbours(*place, within=views.WITHIN))
        except SeveralAlleles as several:
            return views.choice(several)
        except InputError as error:
            return views.error(str(error))


def _serve_uploads(app: Dash, current: _Current) -> None:
    """Files go to the server as they are, and only a page of their results comes back."""
    uploads: dict[str, list[tuple[str, bytes]]] = {}
    answered: dict[str, Results] = {}
    app.clientside_callback("() => { window.addFileInput(); }", Input("drop", "id"))

    @app.server.post("/upload")
    def receive() -> Any:
        # Another site's page cannot send this header without a leave that it is never given.
        if "X-Phenotree" not in flask.request.headers:
            flask.abort(403)
        files = flask.request.files.getlist("files")
        token = _kept(uploads, [(file.filename or "upload", file.read()) for file in files])
        return {"token": token}

    @app.server.errorhandler(413)
    def refuse(_: Exception) -> Any:
        return {"error": views.too_large()}, 413

    @app.server.get("/download/<token>")
    def download(token: str) -> Any:
        if token not in answered:
            flask.abort(410, _FORGOTTEN)
        stream = tempfile.TemporaryFile()  # noqa: SIM115  Flask closes it.
        write_csv([answered[token].table], stream)
        stream.seek(0)
        return flask.send_file(stream, "text/csv", True, "predictions.csv")

    @app.callback(
        Output("answered", "data"),
        Output("summary", "children"),
        Output("group", "options"),
        Output("group", "value"),
        Output("results", "hidden"),
        Output("upload-state", "children"),
        Input("uploaded", "data"),
        Input("prior", "value"),
        running=[
            (Output("settled", "hidden"), True, False),
            (Output("working", "hidden"), False, True),
        ],
        prevent_initial_call=True,
    )
    def answer_files(token: str | None, prior: str | None) -> Any:
        if not token:
            return no_update
        try:
            if not (files := uploads.get(token)):
                raise InputError(_FORGOTTEN)
            with current as lookup:
                results = Results.of(files, lookup, _typed_prior(prior))
        except InputError as error:
            return *[no_update] * 4, True, views.error(str(error))
        token, counts = _kept(answered, results), results.counts()
        summary = views.summary(results, [name for name, _ in files], f"/download/{token}")
        options = [{"label": f"{name} ({n:,})", "value": name} for name, n in counts.items()]
        return token, summary, options, SOUND if counts[SOUND] else EVERYTHING, False, None

    @app.callback(
        Output("rows", "children"),
        Output("page", "data"),
        Output("previous", "disabled"),
        Output("next", "disabled"),
        Input("answered", "data"),
        Input("group", "value"),
        Input("search", "value"),
        Input("order", "data"),
        Input("previous", "n_clicks"),
        Input("next", "n_clicks"),
        State("page", "data"),
        prevent_initial_call=True,
    )
    def show_page(
        token: str, group: str, search: str | None, order: dict | None, *rest: Any
    ) -> Any:
        if not (results := answered.get(token)):
            return views.error(_FORGOTTEN), 0, True, True
        order = order or {}
        rows = results.rows(group, search or "", order.get("by"), order.get("descending", False))
        step = {"previous": -1, "next": 1}.get(ctx.triggered_id)
        last = max(len(rows) - 1, 0) // _PAGE_ROWS
        page = min(max((rest[-1] or 0) + step, 0), last) if step else 0
        shown = rows[page * _PAGE_ROWS :][:_PAGE_ROWS]
        first = page * _PAGE_ROWS
        place = f"Rows {first + 1:,} to {first + len(shown):,} of {len(rows):,}."
        table = results.table.iloc[shown].assign(result=results.groups.iloc[shown].astype("str"))
        caption = html.P(place if len(rows) else "No row matches.", className="muted")
        return [caption, views.table(table, order)], page, page == 0, page == last


def _kept[Value](latest: dict[str, Value], value: Value) -> str:
    """Keep a value under a name that cannot be guessed, and forget the oldest."""
    latest[token := secrets.token_hex()] = value
    for old in list(latest)[:-_KEPT_UPLOADS]:
        latest.pop(old, None)
    return token


def _typed_prior(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError as error:
        raise InputError(f"The prior must be a number such as 0.05, not {text!r}.") from error
