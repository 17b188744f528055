"""The routes, and the checks that keep other web pages from using them."""

import mimetypes
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from flask import Blueprint, Flask, Response, abort, current_app, request
from werkzeug.exceptions import HTTPException

from tinyrads.dashboard.desk import Desk, Question
from tinyrads.dashboard.station import Station
from tinyrads_codegen.errors import TinyradsError

LOOPBACK = "127.0.0.1"

_MOST_BYTES = 1 << 20  # of a request: a zone comes with its frame
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

T = TypeVar("T")
Json = dict[str, Any]


def create_app(desk: Desk, port: int, token: str) -> Flask:
    """Every path starts with the token. A cookie would also go to the other ports of this host."""
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    for routes in (_views(desk), _actions(desk)):
        app.register_blueprint(routes, url_prefix=f"/{token}")

    @app.before_request
    def admit() -> None:
        host = request.headers.get("Host", "")
        ours = f"http://{host}"
        origin = request.headers.get("Origin", ours if request.method == "GET" else None)
        if host not in (f"{LOOPBACK}:{port}", f"localhost:{port}") or origin != ours:
            abort(403, "Only the dashboard's own page may ask this.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `tinyrads dashboard` printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(Question, lambda error: ({"question": str(error)}, 409))
    app.register_error_handler(TinyradsError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))
    return app


def _views(desk: Desk) -> Blueprint:
    routes = Blueprint("views", __name__)

    @routes.get("/")
    def page() -> Response:
        return current_app.send_static_file("index.html")

    @routes.get("/state")
    def state() -> Json:
        return desk.snapshot(request.args.get("board", type=int))

    @routes.get("/files")
    def files() -> Json:
        return desk.workspace.listing()

    @routes.get("/boards/<int:board>/picture.jpg")
    def picture(board: int) -> Response:
        return Response(desk.stations[board].picture or abort(404), mimetype="image/jpeg")

    @routes.get("/alarms/<int:number>.jpg")
    def alarm(number: int) -> Response:
        return Response(desk.stations.alarms.picture(number) or abort(404), mimetype="image/jpeg")

    return routes


def _actions(desk: Desk) -> Blueprint:
    routes = Blueprint("actions", __name__)

    def agreed() -> bool:
        return bool(_optional("agreed", bool))

    def path(name: str) -> Path:
        return desk.workspace.path(_field(name, str))

    def train() -> None:
        desk.train(
            path("data"),
            path("output"),
            _field("where", str),
            agreed(),
            may_flash=bool(_optional("flash", bool)),
            carry_on=bool(_optional("carry_on", bool)),
            zone=path("zone") if _optional("zone", str) else None,
            epochs=_optional("epochs", int),
            false_alarm_rate=_optional("false_alarm_rate", float),
        )

    def board() -> Station:
        return desk.stations[_field("board", int)]

    actions: dict[str, Callable[[], object]] = {
        "find": desk.stations.find,
        "connect": lambda: desk.stations.connect(_field("port", str)),
        "add_virtual": lambda: desk.add_virtual(path("feed")),
        "remove": lambda: desk.stations.remove(_field("board", int)),
        "cancel": lambda: board().cancel(),
        "send": lambda: desk.send(board(), agreed()),
        "capture": lambda: desk.capture(
            board(), path("output"), _field("count", int), _field("every", float)
        ),
        "sketch": lambda: desk.sketch(board()),
        "save_zone": lambda: desk.save_zone(
            path("output"), _field("shapes", list), _field("frame", str), agreed()
        ),
        "train": train,
        "pause": lambda: desk.started_training().pause(),
        "stop": lambda: desk.started_training().stop(),
        "resume": lambda: desk.started_training().resume(),
        "threshold": lambda: desk.set_threshold(_field("threshold", float)),
        "load": lambda: desk.load(path("model"), agreed()),
        "save": lambda: desk.save(path("model"), agreed()),
    }

    @routes.post("/do/<name>")
    def do(name: str) -> Json:
        action = actions.get(name) or abort(404)
        with desk.lock:
            return {"result": action()}

    return routes


def _optional(name: str, kind: type[T]) -> T | None:
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else None
    if value is None or value == "":
        return None
    if kind is float and type(value) is int and abs(value) < 1 << 53:
        value = float(value)
    if type(value) is not kind:
        raise TinyradsError(
            f"{value!r} will not do for {name}. Give a value of type {kind.__name__}."
        )
    return value


def _field(name: str, kind: type[T]) -> T:
    if (value := _optional(name, kind)) is None:
        raise TinyradsError(f"The field {name!r} is empty. Fill it in.")
    return value
