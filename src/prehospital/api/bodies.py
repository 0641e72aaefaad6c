"""A request's body becomes patients and their results, or a refusal that names the field."""

import json
from typing import Any, NoReturn

from starlette.requests import Request

from prehospital.models import Model
from prehospital.scoring.patient import FieldError, score_patient

MOST_BYTES = 1_000_000
MOST_PATIENTS = 5_000


class Refusal(Exception):
    def __init__(self, status: int, detail: object) -> None:
        self.status, self.detail = status, detail


def invalid(message: str, *places: tuple[object, ...]) -> Refusal:
    """A 422 in FastAPI's usual shape, with an entry for each place in the body."""
    return Refusal(422, [{"loc": ["body", *place], "msg": message, "type": "value_error"} for place in places or [()]])


async def read_body(request: Request) -> bytes:
    """Stops reading as soon as the body is too large, whatever length it declared."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_BYTES:
            raise Refusal(413, f"The body is over {MOST_BYTES:,} bytes. Send fewer patients at a time.")
    return body


def parse(body: bytes) -> Any:
    try:
        return _DECODER.decode(body.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise invalid("The body is not JSON in UTF-8. Send a patient object, or a list of them.") from None


def results(model: Model, given: Any) -> Any:
    """A result for a patient, or a list of them for a list. One bad patient refuses them all."""
    if not isinstance(given, list):
        return _result(model, given)
    if len(given) > MOST_PATIENTS:
        raise Refusal(413, f"The list has over {MOST_PATIENTS:,} patients. Send fewer at a time.")
    return [_result(model, patient, position) for position, patient in enumerate(given)]


def _result(model: Model, patient: Any, *place: int) -> dict[str, Any]:
    if not isinstance(patient, dict):
        raise invalid('A patient is an object, such as {"age": 80, "sbp": 85}.', place)
    try:
        return score_patient(model, patient).as_dict()
    except FieldError as error:
        raise invalid(str(error), *((*place, name) for name in error.fields)) from None


def _each_key_once(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise invalid(f"{key} is given twice.", (key,))
        found[key] = value
    return found


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_each_key_once, parse_constant=_no_constant)
