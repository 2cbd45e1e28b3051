"""The weather: invented sample data by default, so that lessons work offline, or Open-Meteo on request."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import httpx2

from agentlab.errors import ToolError
from agentlab.text import shorten

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"

CHINA, UK, USA = ("china", "cn", "中国"), ("united kingdom", "uk", "england"), ("united states", "usa", "us", "ny")
SAMPLES = [  # English name, Chinese name, what may follow a comma, temperature in Celsius, sky
    ("Beijing", "北京", CHINA, 24, "clear"),
    ("Berlin", "柏林", ("germany",), 13, "overcast"),
    ("Cairo", "开罗", ("egypt",), 33, "clear"),
    ("Guangzhou", "广州", CHINA, 30, "thunderstorm"),
    ("London", "伦敦", UK, 12, "rain"),
    ("New York", "纽约", USA, 16, "partly cloudy"),
    ("Oslo", "奥斯陆", ("norway",), 3, "snow"),
    ("Paris", "巴黎", ("france",), 18, "partly cloudy"),
    ("Rome", "罗马", ("italy",), 25, "clear"),
    ("Shanghai", "上海", CHINA, 22, "drizzle"),
    ("Shenzhen", "深圳", CHINA, 29, "showers"),
    ("Sydney", "悉尼", ("australia",), 20, "clear"),
    ("Tokyo", "东京", ("japan",), 21, "overcast"),
]
SKIES = {  # WMO weather codes
    "clear": (0, 1),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "rain": (61, 63, 65),
    "freezing rain": (56, 57, 66, 67),
    "snow": (71, 73, 75, 77, 85, 86),
    "showers": (80, 81, 82),
    "thunderstorm": (95, 96, 99),
}


@dataclass(frozen=True)
class Weather:
    live: bool

    def get_weather(self, city: str) -> str:
        """Get the current weather in a city.

        Args:
            city: The city's name, in English or Chinese.
        """
        name = " ".join(city.replace("，", ",").split())
        if not 0 < len(name) <= 200:
            raise ToolError("Give the name of a city, in at most 200 characters.")
        return _open_meteo(name) if self.live else _sample(name)


def _sample(city: str) -> str:
    wanted, _, country = (part.strip().removesuffix("市") for part in city.casefold().partition(","))
    for english, chinese, countries, celsius, sky in SAMPLES:
        if wanted in (english.casefold(), chinese) and country in ("", *countries):
            return f"{chinese if wanted == chinese else english}: {celsius}°C, {sky} (sample data)"
    known = ", ".join(english for english, *_ in SAMPLES)
    raise ToolError(f"Unknown city {city!r}. The sample data covers {known}.")


def _open_meteo(city: str) -> str:
    try:
        place = _find(city)
        where = {"latitude": place["latitude"], "longitude": place["longitude"]}
        now = _get(FORECAST_URL, **where, current="temperature_2m,weather_code")["current"]
        celsius, code = float(now["temperature_2m"]), now["weather_code"]
    except (KeyError, TypeError, AttributeError) as error:
        raise ToolError(f"Open-Meteo's reply is not in the expected form ({error!r}).") from None
    sky = next((name for name, codes in SKIES.items() if code in codes), f"weather code {code}")
    # The place is named in full, because the one that was chosen may not be the one that was meant.
    names = dict.fromkeys(place[key] for key in ("name", "admin1", "country") if place.get(key))
    return f"{', '.join(names)}: {celsius:g}°C, {sky} (weather data by Open-Meteo.com)"


def _find(city: str) -> Any:
    chinese = re.search("[\u4e00-\u9fff]", city)
    # A Chinese city may be listed with or without its 市, and a village may have the other form.
    names = [city.removesuffix("市"), city.removesuffix("市") + "市"] if chinese and "," not in city else [city]
    language = "zh" if chinese else "en"
    found = [_get(GEOCODING_URL, name=name, count=10, language=language).get("results") or [] for name in names]
    places = [place for results in found for place in results if not place.get("feature_code", "").startswith("PCL")]
    if not places:  # PCL is a country
        raise ToolError(f"Unknown city {city!r}: Open-Meteo has no such place. Check the spelling.")
    # The search also finds longer names, as Porto Alegre for Porto, and other names, as Munich for München.
    wanted = _plain(city.partition(",")[0])
    exact = [place for place in places if _plain(place["name"]) == wanted]
    if not exact and any(_plain(place["name"]).startswith(wanted) for place in places):
        near = ", ".join(dict.fromkeys(place["name"] for place in places))
        raise ToolError(f"Open-Meteo has no city named exactly {city!r}. It has: {shorten(near, 300)}.")
    return max(exact or places, key=lambda place: place.get("population") or 0)  # a small namesake can rank first


def _plain(name: str) -> str:
    """Without case, accents or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.strip().removesuffix("市").casefold())))


def _get(url: str, **params: Any) -> Any:
    try:
        return httpx2.get(url, params=params, timeout=5).raise_for_status().json()
    except httpx2.HTTPStatusError as error:
        raise ToolError(f"Open-Meteo answered with status {error.response.status_code}. Try later.") from None
    except httpx2.HTTPError as error:
        raise ToolError(f"Open-Meteo cannot be reached ({type(error).__name__}). Check the network.") from None
    except ValueError as error:
        raise ToolError(f"Open-Meteo's reply is not JSON ({shorten(str(error), 80)}).") from None
