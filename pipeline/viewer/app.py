"""The viewer's routes. A page's `uri` is looked up in the lake, and never opened as it is given."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import duckdb
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from pagemill.errors import PagemillError
from pagemill.operators.errors import BadInput
from pagemill.viewer.overlay import Overlay
from pagemill.viewer.pictures import Pictures
from pagemill.viewer.search import Filter, find
from pagemill.viewer.snapshot import Row, Snapshot, Snapshots
from pagemill.viewer.templating import environment

HOSTS = ["127.0.0.1", "localhost"]  # a site that points its own name at loopback must not read the archive
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
ON_OVERVIEW = 8
LISTED = 100
DOCUMENT = "SELECT metadata, error, missing_since FROM documents WHERE uri = $uri"

TEMPLATES = environment()
Count = Annotated[int, Query(ge=0, lt=2**31)]


def _current(request: Request) -> Snapshot:
    snapshots: Snapshots = request.app.state.snapshots
    return snapshots.current()


Lake = Annotated[Snapshot, Depends(_current)]


def _filter(
    collection: str = "", run: str = "", document: str = "", label: str = "", below: str = "", text: str = ""
) -> Filter:
    try:
        return Filter.model_validate(locals())
    except ValueError:
        raise HTTPException(400, "The confidence must be a number above 0 and up to 1.") from None


def _sheet(lake: Lake, uri: str, page: Count = 1) -> Row:
    if sheet := lake.sheet(uri, page):
        return sheet
    raise HTTPException(404, f"This lake has no page {page} of {uri}.")


Wanted = Annotated[Filter, Depends(_filter)]
Sheet = Annotated[Row, Depends(_sheet)]


def _render(template: str, lake: Snapshot, status: int = 200, /, **values: Any) -> Response:
    media_type = "image/svg+xml" if template.endswith(".svg") else "text/html"
    return Response(TEMPLATES.get_template(template).render(lake=lake, **values), status, media_type=media_type)


def overview(lake: Lake) -> Response:
    runs, failures = lake.runs(0, ON_OVERVIEW), lake.failures("", "", 0, ON_OVERVIEW)
    latest = next((run["run_id"] for run in runs if run["documents"]), "")
    sheets = find(lake, Filter(run=latest), 0, 0).sheets[:ON_OVERVIEW]
    return _render("overview.html", lake, runs=runs, failures=failures, sheets=sheets, latest=latest, wanted=Filter())


def runs(lake: Lake, skip: Count = 0) -> Response:
    rows = lake.runs(skip, LISTED + 1)
    return _render("runs.html", lake, runs=rows[:LISTED], onward=skip + LISTED if rows[LISTED:] else None)


def failures(lake: Lake, wanted: Wanted, skip: Count = 0) -> Response:
    rows = lake.failures(wanted.collection, wanted.run, skip, LISTED + 1)
    onward = skip + LISTED if rows[LISTED:] else None
    return _render("failures.html", lake, failures=rows[:LISTED], wanted=wanted, onward=onward)


def pages(lake: Lake, wanted: Wanted, chunk: Count = 0, after: Count = 0) -> Response:
    return _render("pages.html", lake, wanted=wanted, found=find(lake, wanted, chunk, after))


def page(lake: Lake, sheet: Sheet, wanted: Wanted) -> Response:
    stored = lake.contents.read(sheet["file"], sheet["position"])
    before, after = lake.neighbours(sheet)
    document = lake.rows(DOCUMENT, uri=sheet["uri"])[0]
    overlay = None if stored.error else Overlay(stored, wanted)
    values = {"sheet": sheet, "page": stored, "document": document, "before": before, "after": after}
    return _render("page.html", lake, overlay=overlay, wanted=wanted, **values)


def outlines(lake: Lake, sheet: Sheet, wanted: Wanted) -> Response:
    if sheet["status"] != "done":
        raise HTTPException(404, "This page failed, and has no regions.")
    stored = lake.outlines.read(sheet["file"], sheet["position"])
    return _render("outlines.svg", lake, overlay=Overlay(stored, wanted), filtered=bool(wanted.of_regions))


def picture(request: Request, lake: Lake, sheet: Sheet, size: Literal["small", "large", "huge"] = "large") -> Response:
    if sheet["status"] != "done":  # it may be the very page that hangs or crashes the decoder
        raise HTTPException(404, "This page failed, and is not drawn.")
    try:
        jpeg = request.app.state.pictures.jpeg(lake, sheet, size)
    except (PagemillError, BadInput, OSError) as error:
        return PlainTextResponse(str(error), 404)
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
    else:
        status, message = 503, f"The lake cannot be read: {error}"
    return _render("problem.html", _current(request), status, message=message)


async def _with_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


def make_app(snapshots: Snapshots, pictures: Pictures) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"exclude": lambda _: True, "auto_configure": False})
    app.state.snapshots, app.state.pictures = snapshots, pictures
    app.get("/")(overview)
    for route in (runs, failures, pages, page, outlines, picture):
        app.get(f"/{route.__name__}")(route)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, PagemillError, duckdb.Error):
        app.add_exception_handler(kind, _explain)
    app.middleware("http")(_with_headers)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=HOSTS, www_redirect=False)
    return app
