"""Open-Meteo is imitated on loopback, with invented values in the form that its documentation gives."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from helpers import free_port

from agentlab import ToolError
from agentlab.toolbox import weather
from agentlab.toolbox.weather import Weather

PLACES = {
    ("Paris", "en"): [
        {"name": "Paris", "country": "United States", "latitude": 1, "longitude": 0, "population": 25_000},
        {"name": "Paris", "country": "France", "latitude": 2, "longitude": 0, "population": 2_000_000},
    ],
    ("Porto", "en"): [
        {"name": "Porto Alegre", "latitude": 5, "longitude": 0, "population": 1_000_000},
        {"name": "Pôrto", "feature_code": "PCLI", "latitude": 6, "longitude": 0, "population": 9_000_000},
        {"name": "Pôrto", "feature_code": "PPLA", "latitude": 7, "longitude": 0, "population": 200_000},
    ],
    ("Por", "en"): [{"name": "Porto Alegre", "latitude": 5, "longitude": 0}],
    ("München", "en"): [{"name": "Munich", "latitude": 8, "longitude": 0}],
    ("北京", "zh"): [{"name": "北京", "admin1": "重庆市", "country": "中国", "latitude": 3, "longitude": 0}],
    ("北京市", "zh"): [
        {
            "name": "北京市",
            "admin1": "北京市",
            "country": "中国",
            "latitude": 4,
            "longitude": 0,
            "population": 18_000_000,
        }
    ],
}


def open_meteo(path, body):
    query = dict(parse_qsl(urlsplit(path).query))
    if "name" not in query:
        return 200, {"current": {"temperature_2m": float(query["latitude"]) + 0.5, "weather_code": 63}}
    found = PLACES.get((query["name"], query["language"]))
    return 200, {"results": found} if found else {}


def point_at(monkeypatch, url):
    monkeypatch.setattr(weather, "GEOCODING_URL", url)
    monkeypatch.setattr(weather, "FORECAST_URL", url)


def test_sample_data_is_labelled_and_needs_no_network(http, monkeypatch):
    server = http(open_meteo)
    point_at(monkeypatch, server.url)
    for city in ("Paris", " paris ", "Paris, France"):
        assert Weather(live=False).get_weather(city) == "Paris: 18°C, partly cloudy (sample data)"
    assert Weather(live=False).get_weather("北京市") == "北京: 24°C, clear (sample data)"
    with pytest.raises(ToolError, match="Unknown city 'Atlantis'. The sample data covers Beijing"):
        Weather(live=False).get_weather("Atlantis")
    with pytest.raises(ToolError, match="Unknown city"):
        Weather(live=False).get_weather("Paris, Texas")
    assert not server.seen


def test_the_largest_namesake_is_chosen_and_named(http, monkeypatch):
    point_at(monkeypatch, http(open_meteo).url)
    assert Weather(live=True).get_weather("Paris") == "Paris, France: 2.5°C, rain (weather data by Open-Meteo.com)"
    assert Weather(live=True).get_weather("北京").startswith("北京市, 中国: 4.5°C")
    with pytest.raises(ToolError, match="Unknown city"):
        Weather(live=True).get_weather("Atlantis")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [(None, "cannot be reached"), ((503, {}), "503"), ((200, "<html>"), "not JSON"), ((200, []), "expected form")],
)
def test_a_failing_service_is_never_replaced_by_sample_data(http, monkeypatch, reply, reason):
    point_at(monkeypatch, http(lambda path, body: reply).url if reply else f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ToolError, match=reason):
        Weather(live=True).get_weather("Paris")


def test_the_city_that_was_named_and_no_larger_one_that_starts_alike(http, monkeypatch):
    point_at(monkeypatch, http(open_meteo).url)
    weather_in = Weather(live=True).get_weather
    assert weather_in("Porto").startswith("Pôrto: 7.5") and weather_in("München").startswith("Munich: 8.5")
    with pytest.raises(ToolError, match="It has: Porto Alegre"):
        weather_in("Por")
