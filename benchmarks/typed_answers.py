"""How often the local model gives a right typed answer. After `agentlab download`: python benchmarks/typed_answers.py

The eight tasks are model-written.
"""

import contextlib
from collections import Counter

import pydantic

from agentlab import Agent
from agentlab.course import connect, scratch_folder
from agentlab.toolbox import standard_tools


class Weather(pydantic.BaseModel):
    city: str
    celsius: float


class Number(pydantic.BaseModel):
    result: float


class Person(pydantic.BaseModel):
    name: str
    age: int


TASKS = {
    "What is the weather in Paris?": Weather(city="Paris", celsius=18),
    "How warm is it in Paris today?": Weather(city="Paris", celsius=18),
    "What is 1234 * 5678?": Number(result=7006652),
    "Calculate 981 / 4.": Number(result=245.25),
    "What is 17 ** 3?": Number(result=4913),
    "What is 2048 - 377?": Number(result=1671),
    "Ines is 41 years old. Who is she?": Person(name="Ines", age=41),
    "Our new cook, Tomas, has just turned 29. Describe him.": Person(name="Tomas", age=29),
}

if __name__ == "__main__":
    tools = standard_tools(scratch_folder())
    for api in ("chat", "responses"):
        tally: Counter[str] = Counter()
        for question, wanted in TASKS.items():
            with contextlib.redirect_stdout(None):
                run = Agent(tools, *connect("00_setup", pin=True), output=type(wanted), api=api).run(question)
            fits = run.output is not None
            tally.update(fit=fits, right=run.output == wanted, at_once=fits and not run.state.misfits)
        print(f"{api}: of {len(TASKS)}, {dict(tally)}")
