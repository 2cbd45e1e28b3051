"""What a task cost: every request that goes through a client is counted, whoever sends it."""

import time
from dataclasses import dataclass

import httpx2
import openai

from agentlab.testing import offline


@dataclass
class Cost:
    requests: int = 0
    seconds: float = 0.0


class Meter(offline.SlowTransport):
    def __init__(self, inner: openai.OpenAI) -> None:
        self.inner, self.cost = inner, Cost()
        self.client = offline.client_on(self)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        started = time.perf_counter()
        response = offline.forward(self.inner, request)
        self.cost.requests += 1
        self.cost.seconds += _as_the_server_timed_it(response) or time.perf_counter() - started
        return response


def _as_the_server_timed_it(response: httpx2.Response) -> float | None:
    """llama.cpp says how long it worked. A recording keeps that, so a replay costs what the real reply did."""
    try:
        timings = response.json()["timings"]
        return float(timings["prompt_ms"] + timings["predicted_ms"]) / 1000
    except (ValueError, LookupError, TypeError):
        return None
