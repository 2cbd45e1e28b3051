"""The far end of `agentlab record`: inside a lesson, pass each request to a real model and keep its reply."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import httpx2

from agentlab.course.errors import CourseError
from agentlab.course.recordings import Origin, Player, Recording
from agentlab.text import Json

PLAN = "AGENTLAB_RECORD"  # an environment variable, so that it reaches kernels and the scripts that they run


@dataclass
class Recorder:
    url: str
    origin: Origin
    file: Path
    earlier: Path | None  # a recording whose replies may be used again
    size: int = -1  # of the file, as this recorder last saw it

    @classmethod
    def from_plan(cls, plan: str, setup: str, file_name: str) -> "Recorder":
        data = json.loads(plan)
        server = data["servers"][setup]
        earlier = Path(data["reuse"], file_name) if data["reuse"] else None
        return cls(server["url"], Origin(**server["origin"]), Path(data["folder"], file_name), earlier)

    def __call__(self, body: Json) -> Json | list[Json]:
        if self.size != self._size():  # another client, or a script that the lesson runs, has added to the file
            self.recording = self._load(self.file)
            self.player, self.size = Player(self.recording), self._size()
        exchange = self.player.find(body)
        if exchange is None:
            exchange = self._reusable.find(body) or self._ask(body)
            self.player.add(exchange)
            self.recording.exchanges.append(exchange)
            self.recording.save(self.file)
            self.size = self._size()
        reply: Json | list[Json] = exchange["reply"]
        return reply

    def _size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @functools.cached_property
    def _reusable(self) -> Player:
        return Player(self._load(self.earlier))

    def _load(self, file: Path | None) -> Recording:
        found = Recording.load(file) if file and file.exists() else None
        return found if found and found.origin == self.origin else Recording(self.origin)

    def _ask(self, body: Json) -> Json:
        body = body | {"model": self.origin.model}
        response = httpx2.post(f"{self.url}/chat/completions", json=body, timeout=1800, trust_env=False)
        if response.is_error:
            raise CourseError(f"The model's server answered {response.status_code}: {response.text[:300]}")
        if not body.get("stream"):
            return {"request": body, "reply": response.json()}
        events = [line.removeprefix("data:").strip() for line in response.text.split("\n") if line.startswith("data:")]
        return {"request": body, "reply": [json.loads(event) for event in events if event != "[DONE]"]}
