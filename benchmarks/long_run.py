"""How much of the prompt cache survives trimming. Run: python benchmarks/long_run.py

The 29 steps are scripted. Each request then goes to the local model, which says how many tokens it reused.
"""

import itertools
import random

from agentlab import Agent, tool
from agentlab.course import asks_for, connect
from agentlab.testing.scripts import Script

WORDS = "the order was packed and sent to a shop in town where tea rice cups and lamps are sold each day".split()  # noqa: SIM905


@tool
def read_page(number: int) -> str:
    """Read a page of the log."""
    chance = random.Random(number)
    return " ".join(chance.choices(WORDS, k=chance.randint(100, 300)))


if __name__ == "__main__":
    script = Script([*(asks_for("read_page", number=number) for number in range(28)), "Done."])
    Agent([read_page], script.client, "m", max_steps=29, max_context_tokens=4000).run("Read the whole log.")
    sent = [request["messages"] for request in script.requests]
    changed = sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(sent))
    client, _ = connect("00_setup", pin=True)
    timings = [client.chat.completions.create(**request, max_tokens=1).timings for request in script.requests]
    reused, read, milliseconds = (sum(each[key] for each in timings) for key in ("cache_n", "prompt_n", "prompt_ms"))
    print(f"{changed} of {len(sent) - 1} requests changed the prefix.")
    print(f"{reused:,} tokens were reused, and {read:,} were read, in {milliseconds / 1000:.0f} s.")
