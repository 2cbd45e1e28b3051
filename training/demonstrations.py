"""Make notebooks/cases/demonstrations.jsonl. In the checkout: python training/demonstrations.py

Each recipe below scripts the calls for one kind of request, and returns the request and its answer. The calls are then
really run, so every result and error in the file is the tool's own. A request that resembles a test task is left out.
"""

import difflib
import functools
import json
import random
from collections.abc import Callable
from pathlib import Path

from steps import CITIES, PHRASES, PRODUCTS, WEATHER, Found, Script

from agentlab import Agent
from agentlab.course import scratch_folder
from agentlab.course.evaluation import GENERAL, HARDER, HELD_OUT, TASKS, UNSEEN
from agentlab.testing import scripted
from agentlab.toolbox import editing_tools, standard_tools

FILE = Path(__file__).parents[1] / "notebooks/cases/demonstrations.jsonl"
TESTED = [task.question.casefold() for task in [*TASKS, *HELD_OUT, *UNSEEN, *HARDER, *GENERAL]]
Turns = tuple[str, str]
RECIPES: list[Callable[[Script], Turns]] = []


def times(number: int) -> Callable:
    return lambda recipe: RECIPES.extend([recipe] * number) or recipe


def told(s: Script, found: Found) -> Turns:
    question = found.question if found.question and s.chance.random() < 0.75 else s.say("tell", what=found.what)
    return question, s.say("told", what=found.name, value=found.value)


def any_value(s: Script) -> Found:
    number = functools.partial(s.find, "number")
    ways = [number, number, s.from_arithmetic, s.from_weather, s.from_database, s.from_notes, s.follow]
    return s.chance.choice([*ways, lambda: s.operate(number())])()


def weather_report(s: Script, city: str) -> str:
    return s.pick(s.local(PHRASES["weather"], "say"), city=city, degrees=WEATHER[city][0], sky=WEATHER[city][1])


@times(20)
def weather(s: Script) -> Turns:
    return s.from_weather(city := s.city()).question, weather_report(s, city)


@times(16)
def two_cities(s: Script) -> Turns:
    city, other = s.chance.sample([pair[s.chinese] for pair in CITIES.items() if pair[0] != "Oslo"], 2)
    degrees, other_degrees = (int(s.from_weather(each).value) for each in (city, other))
    colder, warmer = sorted([city, other], key=WEATHER.get)
    words = {"city": city, "other": other, "warmer": warmer, "colder": colder}
    words |= {"degrees": degrees, "other_degrees": other_degrees}
    if (key := s.chance.choice(["two", "two", "gap"])) == "gap":
        words["gap"] = s.calculate(f"{WEATHER[warmer][0]} - {WEATHER[colder][0]}")
    return tuple(s.pick(s.local(PHRASES["weather"], each), **words) for each in (key, f"say_{key}"))


@times(52)
def arithmetic(s: Script) -> Turns:
    found = s.from_arithmetic(s.chance.choice(["rows", "stories"]))
    return found.question, s.say("result", value=found.value)


@times(135)
def database(s: Script) -> Turns:
    return told(s, s.from_database())


@times(26)
def read(s: Script) -> Turns:
    found = s.from_notes()
    return found.question, s.say("told", what=found.name, value=found.value)


@times(7)
def show(s: Script) -> Turns:
    s.call("read_file", path=(file := s.make_notes()[0]))
    return s.say("show", file=file), s.say("shown", file=file, value=s.files[file])


@times(6)
def search(s: Script) -> Turns:
    file, entry, value = s.make_notes()
    if s.chance.random() < 0.3:
        s.make_notes()
        s.call("list_files")
        return s.say("list"), s.say("listed", value=", ".join(sorted(s.files)))
    s.call("search_files", text=value)
    return s.say("search", word=value), s.say("found", value=f"{file}: {entry[0].format(value=value)}")


@times(18)
def write(s: Script) -> Turns:
    s.call("write_file", path=(new := s.file_name("new")), content=(text := s.text()))
    return s.say("write", new=new, text=text), s.say("written", new=new, value=text)


@times(9)
def copy(s: Script) -> Turns:
    file, new = s.make_notes()[0], s.file_name("new")
    s.call("read_file", path=file)
    s.call("write_file", path=new, content=s.files[file])
    return s.say("copy", file=file, new=new), s.say("copied", file=file, new=new)


@times(50)
def save(s: Script) -> Turns:
    found, new = any_value(s), s.file_name("new")
    s.call("write_file", path=new, content=found.value)
    return s.say("save", what=found.what, new=new), s.say("written", new=new, value=found.value)


@times(22)
def add(s: Script) -> Turns:
    s.call("append_file", path=(old := s.make_notes()[0]), content=(text := s.text()))
    return s.say("add", old=old, text=text), s.say("added", old=old, value=text)


@times(24)
def append(s: Script) -> Turns:
    found, old = any_value(s), s.make_notes()[0]
    s.call("append_file", path=old, content=found.value)
    return s.say("append", what=found.what, old=old), s.say("added", old=old, value=found.value)


def edit(s: Script, file: str, before: str, after: str) -> dict[str, str]:
    s.call("edit_file", path=file, old=before, new=after)
    return {"file": file, "before": before, "after": after}


@times(34)
def change(s: Script) -> Turns:
    file, (line, what, _, kind), before = s.make_notes()
    s.call("read_file", path=file)
    if s.chance.random() < 0.12:
        edit(s, file, line.format(value=before), "")
        return s.say("remove", file=file, what=what), s.say("removed", file=file)
    after = next(value for value in iter(lambda: s.value_for(kind), None) if value != before)
    words = edit(s, file, before, after)
    return s.say("change", what=what, **words), s.say("changed", **words)


@times(12)
def replace(s: Script) -> Turns:
    found = s.from_bare_file(kind := s.chance.choice(["number", "number", "city"]))
    n, is_raised = s.chance.randint(5, 500), kind == "number" and s.chance.random() < 0.6
    after = s.calculate(f"{found.value} + {n}") if is_raised else s.value_for(kind)
    words = edit(s, next(iter(s.files)), found.value, after)
    return s.say("raise" if is_raised else "replace", what=found.what, n=n, **words), s.say("changed", **words)


@times(42)
def then_calculate(s: Script) -> Turns:
    found = s.operate(s.follow() if s.chance.random() < 0.12 else s.find("number"))
    return found.question, s.say("result", value=found.value)


@times(14)
def cost(s: Script) -> Turns:
    words = s.shop_words() | {"n": s.chance.randint(3, 60)}
    price = s.query("SELECT price FROM products WHERE name = '{product}'".format(**words))
    return s.say("cost", **words), s.say("costs", value=s.calculate(f"{price} * {words['n']}"), **words)


@times(16)
def weather_there(s: Script) -> Turns:
    s.from_weather((found := s.find("city")).value)
    return s.say("weather_there", what=found.what), weather_report(s, found.value)


@times(14)
def then_look_up(s: Script) -> Turns:
    return told(s, s.follow())


@times(24)
def two_values(s: Script) -> Turns:
    first, second = s.find("number"), s.find("number")
    key = s.chance.choice(["both", "both", "combine", "multiply"])
    if key == "both":
        answer = " ".join(s.say("told", what=each.name, value=each.value) for each in (first, second))
    else:
        answer = s.say("result", value=s.calculate(f"{first.value} {'+' if key == 'combine' else '*'} {second.value}"))
    return s.say(key, what=first.what, other=second.what), answer


@times(12)
def other_language(s: Script) -> Turns:
    s.chinese, key = False, s.chance.choice(list(PHRASES["other_languages"]))
    words = s.numbers() | {"city": s.city(), "product": s.chance.choice(list(PRODUCTS))}
    ways = {
        "weather": lambda: s.from_weather(words["city"]).value,
        "product": lambda: s.calculate("{a} * {b}".format(**words)),
        "stock": lambda: s.query("SELECT stock FROM products WHERE name = '{product}'".format(**words)),
        "read": lambda: s.from_bare_file("number").value,
    }
    words |= {"value": ways[key](), "file": next(iter(s.files), "")}
    return tuple(text.format(**words) for text in s.chance.choice(PHRASES["other_languages"][key]))


@times(7)
def file_exists(s: Script) -> Turns:
    old, text = s.make_notes()[0], s.text()
    s.call("write_file", path=old, content=text)
    s.call("append_file", path=old, content=text)
    s.mistakes = 1
    return s.say("add", old=old, text=text), s.say("added", old=old, value=text)


@times(12)
def wrong_sql(s: Script) -> Turns:
    words, column = s.shop_words(), s.chance.choice(["price", "stock"])
    wrong = ["SELECT {} FROM products WHERE name = '{}s'", "SELECT {} FROM orders WHERE name = '{}'"]
    s.call("query_database", sql=s.chance.choice(wrong).format(column, words["product"].lower()))
    s.mistakes, value = 1, s.query(f"SELECT {column} FROM products WHERE name = '{words['product']}'")
    what = s.say(f"{column}_of", what=words["name"] if s.chinese else f"the {words['name']}")
    return told(s, Found(value, what, what))


@times(7)
def nothing_there(s: Script) -> Turns:
    if s.chance.random() < 0.5:
        s.call("read_file", path=(file := s.file_name("names")))
        return s.say("show", file=file), s.say("missing", file=file)
    s.call("get_weather", city=(city := s.pick("成都 | 曼谷" if s.chinese else "Lima | Dublin | Nairobi")))
    return s.pick(s.local(PHRASES["weather"], "ask"), city=city), s.say("no_city", city=city)


def resembles_a_test(question: str) -> bool:
    return bool(difflib.get_close_matches(question.casefold(), TESTED, cutoff=0.85))


def demonstrate(s: Script, question: str, answer: str) -> dict:
    workspace = scratch_folder()
    for name, text in s.files.items():
        (workspace / name).write_text(text, encoding="utf-8")
    tools = standard_tools(workspace, overwrite=False)
    # Many have only the five tools, so that the model does not depend on one list.
    if {call.name for call in s.calls} - {tool.name for tool in tools} or s.chance.random() < 0.55:
        tools += editing_tools(workspace)
    run = Agent(tools, scripted([*s.calls, answer]), "scripted", approve=lambda request: True).run(question)
    failed = [call.state != "done" for call in run.calls][s.mistakes :]
    assert run.answer == answer and (not any(failed) or len(s.calls) == 1), run
    for message in [message for message in run.messages if message["role"] == "assistant"][: s.mistakes]:
        message["weight"] = 0
    return {"messages": run.messages, "tools": [tool.schema for tool in tools]}


def main() -> None:
    chance, lines = random.Random(0), {}
    for question, answer in [*PHRASES["no_tool"]["known"], *PHRASES["no_tool"]["unclear"]]:
        if not resembles_a_test(question):
            lines[question] = demonstrate(Script(chance, False), question, answer)
    for recipe in RECIPES:
        question = None
        while question is None or question in lines or resembles_a_test(question):
            script = Script(chance, chinese=chance.random() < 0.25)
            question, answer = recipe(script)
        if recipe is not other_language and chance.random() < 0.1:
            question = f"{script.say('openings')} {question}"
        lines[question] = demonstrate(script, question, answer)
    shuffled = chance.sample(list(lines.values()), len(lines))
    FILE.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in shuffled), encoding="utf-8")
    print(f"{len(lines)} conversations are in {FILE}")


if __name__ == "__main__":
    main()
