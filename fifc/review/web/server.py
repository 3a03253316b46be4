"""HTTP for the review page. Only this machine can reach it, and only with the token."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from fifc.errors import FifcError
from fifc.labels.store import VERDICTS
from fifc.options import read_share
from fifc.review.web.page import Page
from fifc.review.web.queue import Place
from fifc.wording import safe

_LOOPBACK = "127.0.0.1"
_ASSETS = {"review.css": "text/css", "review.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """It listens from the moment it is made, on a free port if `port` is 0."""

    def __init__(self, page: Page, port: int = 0) -> None:
        self._page, self._token = page, secrets.token_urlsafe(24)
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise FifcError(f"cannot listen on port {port}: {reason}; try another") from error
        with listener:
            self._port = listener.getsockname()[1]
            self._server = make_server(
                _LOOPBACK,
                self._port,
                self._app(),
                True,
                request_handler=_Quiet,
                fd=listener.fileno(),
            )

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self._port}/?token={self._token}"

    def run(self, *, open_browser: bool = False) -> None:
        """Serve until `stop` or Ctrl-C, and let an answer that is being saved finish."""
        if open_browser:
            # A browser in the terminal would not return before the page had been served.
            threading.Thread(target=webbrowser.open, args=[self.address], daemon=True).start()
        self._server.serve_forever(poll_interval=0.2)
        self._page.close()

    def stop(self) -> None:
        threading.Thread(target=self._server.shutdown).start()

    def _app(self) -> Flask:
        app, page = Flask(__name__, static_folder=None), self._page
        app.before_request(self._check_sender)
        app.after_request(_with_headers)
        app.register_error_handler(
            HTTPException, lambda error: _text(error.description, error.code)
        )
        for kind in (FifcError, OSError):
            app.register_error_handler(kind, lambda error: _text(safe(str(error)), 400))

        @app.get("/")
        def whole() -> str:
            return page.whole(_place(), self._token)

        @app.get("/<any('review.css', 'review.js'):name>")
        def asset(name: str) -> Response:
            content = (files("fifc.templates") / "pages" / name).read_bytes()
            return Response(content, mimetype=_ASSETS[name])

        @app.get("/view")
        def view() -> str:
            return page.view(_place(), search_again="again" in request.args)

        @app.get("/events")
        def events() -> str:
            return page.events(_place())

        @app.get("/alerts")
        def alerts() -> Response:
            return _text(f"{page.count_alerts():,}", 200)

        @app.get("/cutoff")
        def preview_cutoff() -> str:
            return page.preview_cutoff(*_cutoff(request.args))

        @app.get("/finish")
        def finish() -> str:
            return page.finish()

        @app.post("/answer")
        def answer() -> str:
            form = request.form
            if form["verdict"] not in VERDICTS or not _place().row:
                abort(400, "An answer needs a row, and the verdict normal or anomaly.")
            is_anomalous, whole_group = form["verdict"] == "anomaly", "whole" in form
            return page.answer(_place(), is_anomalous, whole_group, form.get("note"))

        @app.post("/skip")
        def skip() -> str:
            return page.skip(_place())

        @app.post("/undo")
        def undo() -> str:
            return page.undo(_place(), request.form["step"])

        @app.post("/cutoff")
        def set_cutoff() -> str:
            return page.set_cutoff(_place(), *_cutoff(request.form))

        @app.post("/stop")
        def stop() -> Response:
            response = Response("")
            response.call_on_close(self.stop)
            return response

        return app

    def _check_sender(self) -> None:
        """Another site can point its own name at this machine, or make the browser post here."""
        # A tunnel may forward another port to this one, so only the name is checked.
        host = request.headers.get("Host", "")
        if host.partition(":")[0] not in (_LOOPBACK, "localhost"):
            abort(403, f"This page is served only as {_LOOPBACK} or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Requests from other pages are refused.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), self._token.encode()):
            abort(403, "Open the whole address that `fifc review --web` printed, with its token.")


class _Quiet(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """A line for each request would bury the address in the terminal."""


def _place() -> Place:
    fields = request.values
    return Place(fields.get("row", 0, int), fields.get("group", ""), fields.get("find", "").strip())


def _cutoff(fields: Mapping[str, str]) -> tuple[float, bool]:
    return read_share(fields["share"]), bool(fields.get("honour"))


def _text(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
