"""The API, called in process."""

import asyncio
from base64 import b64encode

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings

from prehospital import calc
from prehospital.api import server
from prehospital.api.routes import create_app

TOKEN = "a-token-for-tests"
APP = create_app(token=TOKEN)


def post(body, app=APP, **headers):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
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


def test_a_browser_gives_the_token_as_its_password():
    offers = [b64encode(text.encode()).decode() for text in (f"anyone:{TOKEN}", f"{TOKEN}:", "anyone:no")]
    answers = [post("{}", authorization=f"Basic {offer}") for offer in [*offers, "a"]]
    assert [answer.status_code for answer in answers] == [200, 401, 401, 401]
    assert answers[1].headers["www-authenticate"].startswith("Basic")


def test_an_allowed_host_is_answered(cli, monkeypatch):
    served = []
    monkeypatch.delenv(server.TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda self, _: served.append(self.config.app))
    cli("serve --port 0 --allow-host Medic.invalid")
    answers = [post("{}", *served, host=host) for host in ("medic.invalid:8000", "[::1]:8000", "a.medic.invalid")]
    assert [answer.status_code for answer in answers] == [200, 200, 400]


def test_generated_requests_cause_no_server_error():
    schema = schemathesis.openapi.from_asgi("/openapi.json", create_app(host_names=["testserver"]))

    @settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(schema.as_strategy() | schema.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE))
    def check(case):
        assert case.call().status_code in {200, 404, 405, 422}

    check()
