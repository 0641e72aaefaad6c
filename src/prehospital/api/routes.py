"""The application: the models, their scores and the field page."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from prehospital.api import description
from prehospital.api.bodies import Refusal, parse, read_body, results
from prehospital.api.guard import OPEN_PATH, Guard
from prehospital.errors import suggest
from prehospital.field.selection import scene_models, verified_models
from prehospital.field.site import INDEX, MEDIA_TYPES, site_files
from prehospital.models import Model

_JSON = "application/json"
_PAGE_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}


def create_app(models: Sequence[Model] = (), token: str | None = None, host_names: Iterable[str] = ()) -> FastAPI:
    """Without `models`, the API has the verified ones, and the page those of them that work at the scene."""
    app = FastAPI(
        title="prehospital",
        version=version("prehospital"),
        description=description.ABOUT,
        docs_url=None,  # these two pages load their code from elsewhere
        redoc_url=None,
        exception_handlers={Refusal: _refuse, ClientDisconnect: _hang_up},
    )
    app.add_middleware(Guard, token=token, names=host_names)
    _add_models(app, models or verified_models())
    for name, content in site_files(models or scene_models()).items():
        for path in [f"/{name}", *["/"] * (name == INDEX)]:
            app.add_route(path, _file(content, MEDIA_TYPES[name]), include_in_schema=False)
    return app


def _add_models(app: FastAPI, models: Sequence[Model]) -> None:
    by_name = {model.name: model for model in models}
    named = description.name_parameter(models)

    def model_for(request: Request) -> Model:
        if (name := request.path_params["name"]) not in by_name:
            raise Refusal(404, f"No such model is served. {suggest(name[:64], by_name)}")
        return by_name[name]

    @app.post(
        "/v1/models/{name}/score",
        responses=description.SCORE_RESPONSES,
        openapi_extra=named | description.request_body(models),
    )
    async def score(request: Request) -> Response:
        """Score one patient, or a list of them."""
        model, given = model_for(request), parse(await read_body(request))
        is_slow = model.network or isinstance(given, list)  # so it must not hold up other requests
        found = await run_in_threadpool(results, model, given) if is_slow else results(model, given)
        return Response(to_json(found), media_type=_JSON)

    @app.get("/v1/models")
    async def list_models() -> list[description.Summary]:
        """The models that are served."""
        return [description.summary(model) for model in models]

    @app.get("/v1/models/{name}", responses=description.NOT_FOUND, openapi_extra=named)
    def model_file(request: Request) -> Response:
        """A model's file."""
        return Response(model_for(request).to_json(), media_type=_JSON)

    @app.get(OPEN_PATH)
    async def health() -> dict[str, str]:
        """Whether the server is up. It needs no token."""
        return {"status": "ok"}


def _file(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def serve(_: Request) -> Response:
        return Response(content, media_type=media_type, headers=_PAGE_HEADERS)

    return serve


async def _refuse(_: Request, refusal: Refusal) -> Response:
    """In ASCII, since a key that is quoted back may be no valid Unicode."""
    return Response(json.dumps({"detail": refusal.detail}), refusal.status, media_type=_JSON)


async def _hang_up(_: Request, __: ClientDisconnect) -> Response:
    return Response(status_code=400)
