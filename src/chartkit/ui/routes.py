"""The page's files, and the requests that it makes."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from chartkit import Options, limits
from chartkit.conversion.destination import choose_target
from chartkit.documents.source import ReadOptions
from chartkit.documents.text import safe_name
from chartkit.errors import ChartkitError
from chartkit.ui import tasks
from chartkit.ui.choices import CommandOption, describe_choices
from chartkit.ui.session import ChartTask, Session

_Body = TypeVar("_Body", bound=BaseModel)

_JSON_BYTES = 64 * limits.MB  # Enough to name the most files that a drop may have.
# Windows' own table of types is often wrong about .js, and browsers then refuse the script.
_PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_SHOWN_TYPES = {".svg": "image/svg+xml", ".flac": "audio/flac"}


class _Drop(BaseModel):
    files: Annotated[list[tuple[str, NonNegativeInt]], Field(min_length=1)]


class _Reading(BaseModel):
    encoding: str | None = None
    keys: int | None = None
    tracks: tuple[str, ...] = ()


class _Conversion(BaseModel):
    game: str
    options: Options = Options()


class _Repairs(BaseModel):
    unsafe: bool = False


def make_app(
    session: Session, options: Sequence[CommandOption], stop: Callable[[], None]
) -> Starlette:
    """`stop` ends the server."""
    static = {each.name: each for each in files("chartkit.ui").joinpath("static").iterdir()}
    routes: list[Route] = []

    def api(method: str, path: str) -> Callable[[Callable[[Request], Awaitable[object]]], None]:
        """Serve what the decorated function returns as JSON."""

        def add(answer: Callable[[Request], Awaitable[object]]) -> None:
            async def endpoint(request: Request) -> Response:
                return _json(await answer(request))

            routes.append(Route(f"/api{path}", endpoint, methods=[method]))

        return add

    @api("GET", "/choices")
    async def choices(request: Request) -> object:
        return describe_choices(options)

    @api("GET", "/state/{revision:int}")
    async def state(request: Request) -> object:
        return session.board.since(request.path_params["revision"])

    @api("POST", "/drops")
    async def begin_drop(request: Request) -> object:
        return session.begin_drop((await _body(request, _Drop)).files)

    @api("PUT", "/drops/{drop}/{number:int}")
    async def upload(request: Request) -> None:
        drop = session.drop(request.path_params["drop"])
        await drop.receive(request.path_params["number"], request.stream())

    @api("POST", "/drops/{drop}")
    async def finish_drop(request: Request) -> None:
        await session.finish_drop(request.path_params["drop"])

    @api("DELETE", "/sources/{source}")
    async def remove_source(request: Request) -> None:
        await session.remove(request.path_params["source"])

    @api("DELETE", "/sources")
    async def start_over(request: Request) -> None:
        await session.remove(None)

    @api("PUT", "/reading")
    async def read_as(request: Request) -> None:
        await session.read_as(ReadOptions(**(await _body(request, _Reading)).model_dump()))

    @api("POST", "/conversion")
    async def convert(request: Request) -> None:
        asked = await _body(request, _Conversion)
        await session.convert(choose_target(None, asked.game).name, asked.options)

    @api("DELETE", "/conversion")
    async def cancel_conversion(request: Request) -> None:
        await session.cancel_conversion()

    @api("POST", "/repairs/plan")
    async def plan_repairs(request: Request) -> object:
        return await session.plan_repairs((await _body(request, _Repairs)).unsafe)

    @api("POST", "/repairs")
    async def repair(request: Request) -> None:
        unsafe = (await _body(request, _Repairs)).unsafe
        await session.repair(tasks.repair, unsafe)

    async def about_chart(task: ChartTask, request: Request) -> object:
        where = request.path_params
        return await session.about_chart(task, where["song"], where["chart"])

    @api("POST", "/songs/{song}/move")
    async def move_onto_music(request: Request) -> None:
        song = session.song(request.path_params["song"])
        await session.repair(tasks.move_onto_music, song)

    chart_tasks = {"preview": tasks.preview, "clicks": tasks.clicks, "sync": tasks.check_sync}
    for name, task in chart_tasks.items():
        api("POST", f"/songs/{{song}}/{{chart:int}}/{name}")(partial(about_chart, task))

    @api("POST", "/quit")
    async def quit_chartkit(request: Request) -> None:
        stop()

    async def page_file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in static:
            raise HTTPException(404)
        media_type = (_PAGE_TYPES | _SHOWN_TYPES).get(PurePath(name).suffix)
        return Response(static[name].read_bytes(), media_type=media_type)

    async def made_file(request: Request) -> Response:
        path = session.files.get(request.path_params["file"])
        if path is None or not path.is_file():
            raise HTTPException(404)
        if path.suffix in _SHOWN_TYPES:
            return FileResponse(path, media_type=_SHOWN_TYPES[path.suffix])
        name = safe_name(path.stem) + path.suffix
        return FileResponse(path, media_type="application/octet-stream", filename=name)

    async def refuse(request: Request, error: Exception) -> Response:
        return _json({"error": session.without_paths(str(error))}, 400)

    routes += [
        Route("/", page_file),
        Route("/static/{name}", page_file),
        Route("/files/{file}", made_file),
    ]
    refused = (ChartkitError, ClientDisconnect, OSError)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(refused, refuse))


def _json(value: Any, status: int = 200) -> Response:
    # All ASCII, since a name that is not valid Unicode cannot be sent as UTF-8.
    return Response(json.dumps(value), status, media_type="application/json")


async def _body(request: Request, schema: type[_Body]) -> _Body:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        limits.check(len(data), _JSON_BYTES, "bytes in a request")
    try:
        return schema.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise ChartkitError(first["msg"], ".".join(map(str, first["loc"]))) from None
