"""The API, called in process."""

import asyncio

import httpx
import pytest

from prehospital import calc
from prehospital.api import server
from prehospital.api.routes import create_app

TOKEN = "a-token-for-tests"
APP = create_app(token=TOKEN)


def post(body, **headers):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(APP), base_url="http://localhost")
    headers = {"authorization": f"Bearer {TOKEN}"} | headers
    return asyncio.run(client.post("/v1/models/capso/score", content=body, headers=headers))


def test_a_patient_or_a_list_scores_as_calc_does():
    wanted = calc("capso", age=80).as_dict()
    assert (post('{"age": 80}').json(), post('[{"age": 80}]').json()) == (wanted, [wanted])


@pytest.mark.parametrize(
    ("body", "place"), [('{"spo": 9}', ["spo"]), ('[{}, {"sbp": 999}]', [1, "sbp"]), ('{"age":1,"age":2}', ["age"])]
)
def test_bad_input_names_the_field(body, place):
    assert (post(body).status_code, post(body).json()["detail"][0]["loc"]) == (422, ["body", *place])


def test_size_token_and_host_are_checked():
    refused = post(" " * 1_000_001), post("{}", authorization="Bearer no"), post("{}", host="other.invalid")
    assert [response.status_code for response in refused] == [413, 401, 400]


def test_listening_beyond_loopback_needs_a_token(cli, monkeypatch):
    monkeypatch.delenv(server.TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr(server, "_listen", lambda *_: pytest.fail("it tried to listen"))
    assert server.TOKEN_VARIABLE in cli("serve --host 0.0.0.0").err
