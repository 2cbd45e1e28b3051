"""What the loop costs beside the HTTP calls alone. In the checkout: python benchmarks/loop.py

A scripted server runs in another process, so the CPU time is the client's alone.
"""

import asyncio
import functools
import itertools
import json
import multiprocessing
import time
import tracemalloc
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.queues import Queue

import openai
from openai.types.chat import ChatCompletion

from agentlab import Agent, tool


class Handler(BaseHTTPRequestHandler):
    """The question is "STEPS CALLS": that many replies with that many calls each, and then an answer."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (steps, width), place = map(int, body["messages"][0]["content"].split()), len(body["messages"])
        function = {"name": body["tools"][0]["function"]["name"], "arguments": json.dumps({"key": place})}
        calls = [{"id": f"c{place}_{n}", "type": "function", "function": function} for n in range(width)]
        message = {"tool_calls": calls} if place <= steps * (width + 1) else {"content": "Done."}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"role": "assistant", **message}}]}).encode("utf-8"))

    def log_message(self, *args: object) -> None:
        pass


def serve(ports: Queue) -> None:
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


@tool
def look_up(key: int) -> str:
    return f"record {key}: " + "data " * 20


@tool
def nap(key: int) -> None:
    time.sleep(0.2)


@tool
async def wait(key: int) -> None:
    await asyncio.sleep(5)


def bare(client: openai.OpenAI, steps: int, through_create: bool = False) -> None:
    messages = [{"role": "user", "content": f"{steps} 1"}]
    for _ in range(steps + 1):
        body = {"model": "m", "messages": messages, "tools": [look_up.schema]}
        if through_create:
            message = client.chat.completions.create(**body).choices[0].message
        else:
            message = client.post("/chat/completions", cast_to=ChatCompletion, body=body).choices[0].message
        messages.append(message.to_dict())
        for call in message.tool_calls or ():
            result = look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def ours(client: openai.OpenAI, steps: int) -> None:
    run = Agent([look_up], client, "m", max_steps=steps + 1).run(f"{steps} 1")
    assert (run.answer, run.steps) == ("Done.", steps + 1)


def cpu_per_step(loop: Callable[[openai.OpenAI, int], None], client: openai.OpenAI, steps: int) -> float:
    start = time.process_time()
    loop(client, steps)
    return (time.process_time() - start) * 1000 / steps


async def at_once(url: str) -> None:
    http = openai.DefaultAsyncHttpx2Client(trust_env=False)
    agent = Agent([wait], openai.AsyncOpenAI(base_url=url, api_key="x", http_client=http), "m")

    async def astream(question: str) -> None:
        async with agent.astream(question) as stream:
            assert [event.status async for event in stream][-1] == "answered"

    for way, runs in itertools.product([agent.arun, astream], [1, 200]):
        start = time.monotonic()
        await asyncio.gather(*(way("1 1") for _ in range(runs)))
        print(f"{runs} of {way.__name__} at once, each with a tool of 5 s: {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    ports = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=[ports], daemon=True).start()
    http = openai.DefaultHttpx2Client(trust_env=False)
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{ports.get()}/v1", api_key="x", http_client=http)
    loops = {"bare POST": bare, "create": functools.partial(bare, through_create=True), "Agent": ours}
    for steps in (10, 50, 500):
        turns = [[cpu_per_step(loop, client, steps) for loop in loops.values()] for _ in range(3)]
        best = [f"{name} {min(times):.1f} ms" for name, *times in zip(loops, *turns, strict=True)]
        print(f"CPU per step over {steps} steps, best of 3: {', '.join(best)}")
    asyncio.run(at_once(str(client.base_url)))
    calls = Agent([nap], client, "m", parallel=True).run("1 8").calls
    print(f"{len(calls)} parallel tools of 0.2 s: {max(call.ended for call in calls) - calls[0].requested:.3f} s")
    for steps in (50, 100, 200):
        tracemalloc.start()
        ours(client, steps)
        print(f"Peak memory over {steps} steps: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()
