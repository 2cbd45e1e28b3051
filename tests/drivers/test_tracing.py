"""A real instrumentation of the SDK sees what the agent sends."""

import asyncio

import openai
import pytest
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agentlab import Agent, tool
from agentlab.course import asks_for, async_twin
from agentlab.testing.scripts import Script


@tool
def secret_number() -> int:
    return 4711


@pytest.fixture
def spans():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    yield exporter.get_finished_spans
    OpenAIInstrumentor().uninstrument()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("awaited", [False, True])
def test_every_request_has_a_span_with_its_messages(spans, stream, awaited):
    client = Script([asks_for("secret_number"), "ok"]).client
    agent = Agent([secret_number], async_twin(client) if awaited else client, "m", stream=stream)
    assert (asyncio.run(agent.arun("?")) if awaited else agent.run("?")).answer == "ok"
    assert ["4711" in span.attributes["input.value"] for span in spans()] == [False, True]


def test_a_wrapper_that_is_put_on_create_later_gets_the_history_as_messages(monkeypatch):
    agent, seen = Agent([secret_number], Script(["ok"]).client, "m"), []
    create = openai.resources.chat.Completions.create
    monkeypatch.setattr(
        openai.resources.chat.Completions, "create", lambda self, **given: seen.append(given) or create(self, **given)
    )
    agent.run("?")
    assert seen[0]["messages"] == [{"role": "user", "content": "?"}] and seen[0]["tools"] == [secret_number.schema]
