"""Recordings: a real model's replies, kept as JSON and found again by what was asked."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import openai

from agentlab.course.errors import CourseError
from agentlab.course.matching import Difference, first_difference, meaning
from agentlab.files import replace_file
from agentlab.text import Json

FORMAT = 1


class NotRecorded(CourseError, openai.OpenAIError):
    """No reply was recorded for this request. As an OpenAIError, it passes through the SDK unchanged."""

    def __str__(self) -> str:
        return "\n".join(self.args)  # what is missing, then what to do about it


@dataclass(frozen=True)
class Origin:
    """Whose replies a recording holds."""

    model: str
    revision: str
    server: str
    as_published: bool  # False: the server was told how to turn this model's text into native calls


@dataclass
class Recording:
    origin: Origin
    exchanges: list[Json] = field(default_factory=list)  # each {"request": body, "reply": completion or chunks}

    @classmethod
    def load(cls, file: Path) -> "Recording":
        try:
            data = json.loads(file.read_text(encoding="utf-8-sig"))
            if data["format"] != FORMAT:
                raise CourseError(f"{file} has format {data['format']!r}. Upgrade agentlab: this one reads {FORMAT}.")
            origin = Origin(data["model"], data["revision"], data["server"], data["as_published"])
            exchanges = [{"request": item["request"], "reply": item["reply"]} for item in data["exchanges"]]
        except (ValueError, KeyError, TypeError) as error:
            raise CourseError(
                f"{file} is not a recording ({type(error).__name__}: {error}). Delete it to use the packaged one."
            ) from None
        return cls(origin, exchanges)

    def save(self, file: Path) -> None:
        data = {"format": FORMAT, **asdict(self.origin), "exchanges": self.exchanges}
        replace_file(file, (json.dumps(data, indent=1, ensure_ascii=False) + "\n").encode("utf-8"))


class Player:
    """Answers requests from recordings of one origin. Where two hold the same request, the first wins."""

    def __init__(self, *recordings: Recording) -> None:
        self.replies: dict[frozenset[tuple[str, str]], Json] = {}
        for recording in reversed(recordings):
            for exchange in recording.exchanges:
                self.add(exchange)

    def add(self, exchange: Json) -> None:
        self.replies[frozenset(meaning(exchange["request"]).items())] = exchange

    def find(self, body: Json) -> Json | None:
        return self.replies.get(frozenset(meaning(body).items()))

    def nearest(self, body: Json) -> Difference | None:
        """How a request that was not found departs from the most similar one. None if nothing is recorded."""
        return first_difference(meaning(body), (meaning(item["request"]) for item in self.replies.values()))
