"""Recordings: a real model's replies, kept as JSON and found again by what was asked."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import openai

from agentlab.errors import UserError
from agentlab.files import check_format, replace_file
from agentlab.testing.matching import CHAT, Difference, first_difference, meaning
from agentlab.text import Json

FORMAT = 1


class NotRecorded(UserError, openai.OpenAIError):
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


def exchange(request: Json, reply: Json | list[Json], path: str = CHAT) -> Json:
    """A streamed reply is a list of chunks. Only a request that is not for Chat Completions names its path."""
    return {"request": request, "reply": reply} | ({} if path == CHAT else {"path": path})


@dataclass
class Recording:
    origin: Origin
    exchanges: list[Json] = field(default_factory=list)

    @classmethod
    def load(cls, file: Path) -> "Recording":
        try:
            data = json.loads(file.read_text(encoding="utf-8-sig"))
            check_format(data["format"], file, FORMAT)
            origin = Origin(data["model"], data["revision"], data["server"], data["as_published"])
            exchanges = [exchange(each["request"], each["reply"], each.get("path", CHAT)) for each in data["exchanges"]]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UserError(
                f"{file} is not a recording ({type(error).__name__}: {error}). Delete it: a lesson then uses the "
                "packaged one, and your own can be recorded again."
            ) from None
        return cls(origin, exchanges)

    def save(self, file: Path) -> None:
        data = {"format": FORMAT, **asdict(self.origin), "exchanges": self.exchanges}
        replace_file(file, as_bytes(data))


def as_bytes(data: Json) -> bytes:
    """A server can cut a character in two. Such a half is written as JSON's escape for it."""
    return (json.dumps(data, indent=1, ensure_ascii=False) + "\n").encode("utf-8", "backslashreplace")


class Player:
    """Answers requests from a recording."""

    def __init__(self, exchanges: list[Json]) -> None:
        self.replies: dict[frozenset[tuple[str, str]], Json] = {}
        for each in exchanges:
            self.add(each)

    def add(self, exchange: Json) -> None:
        self.replies[frozenset(meaning(exchange["request"], exchange.get("path", CHAT)).items())] = exchange

    def find(self, body: Json, path: str = CHAT) -> Json | None:
        return self.replies.get(frozenset(meaning(body, path).items()))

    def nearest(self, body: Json, path: str = CHAT) -> Difference | None:
        """How a request that was not found departs from the most similar one. None if its path has none."""
        alike = (each["request"] for each in self.replies.values() if each.get("path", CHAT) == path)
        return first_difference(meaning(body, path), (meaning(request, path) for request in alike))

    def missing(self, body: Json, path: str = CHAT) -> str:
        return f"No reply was recorded for this request. {self.nearest(body, path) or f'None was sent to {path}.'}"
