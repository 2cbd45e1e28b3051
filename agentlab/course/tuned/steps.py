"""What the tuned agent does with a request. The order of the steps is ours, and every value in them is the model's."""

import os
import re
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from agentlab.course.scripts import ScriptedCall, asks_for
from agentlab.course.tuned import specialists as the
from agentlab.course.tuned.evidence import NUMBER, Evidence, numbers
from agentlab.course.tuned.shop import Shop, rows_of
from agentlab.course.tuned.words import WEATHER, asks_to_write, clause_with
from agentlab.text import Json
from agentlab.wire.messages import Reply

Steps = Generator[ScriptedCall, str, str]  # it gives out calls, is sent their results, and returns a text
Step = Generator[ScriptedCall, str, None]
Choices = dict[str, list[str]]  # the tools that the model would call, each with the first argument of every call
FILE = re.compile(r"(?<![\w./-])[\w./-]*\w\.(?:txt|md|csv|tsv|json|log|yaml|yml|toml|ini|html|py)(?![A-Za-z0-9])")
QUOTED = re.compile(r"""(?<!\w)'[^']+'(?!\w)|"[^"]+"|“[^“”]+”""")
NOTHING = "nothing found"
MOST_ITEMS = 6  # files or cities in one request


class GaveUp(Exception):
    """A step failed that the rest depends on. The message is the answer."""


class Job:
    def __init__(self, request: str, ask: Callable[[Json], Reply], shop: Shop, workspace: Path) -> None:
        self.request, self.ask, self.shop, self.workspace = request, ask, shop, workspace
        self.known = Evidence(request)
        self.used: set[float] = set()  # the numbers that have gone into a query

    def steps(self) -> Steps:
        """Read, look up, calculate, and only then write or answer."""
        sources, targets = self.files()
        for name in sources:
            call = asks_for("read_file", path=name)
            self.known.add(name, call, (yield from run(call)))
        asked = FILE.sub("", QUOTED.sub("", self.request) if targets else self.request)  # not what is to be written
        wanted = self.choose(the.ROUTE, "\n".join([*self.known.facts, self.request]))
        if targets and not wanted and numbers(asked):  # it has no tool for files, so it may have refused the whole
            wanted = self.choose(the.ROUTE, f"Work this out: {asked}")
        if self.is_about_the_shop(asked, wanted):
            yield from self.look_up()
        elif WEATHER.search(asked) or not sources:  # a city that only a file names is no reason
            yield from self.weather(wanted.get("get_weather", []), asked)
        if WEATHER.search(asked) and not self.known.has("Weather"):
            yield from self.weather_after_all(wanted.get("get_weather", []))
        has_a_sum = numbers(asked) - self.used and numbers(" ".join(self.known.facts))
        if has_a_sum or ("calculate" in wanted and numbers(" ".join([asked, *self.known.facts]))):
            yield from self.calculate([] if self.known.found else wanted.get("calculate", []))
        if not targets:
            return (yield from self.answer())
        if f"Database: {NOTHING}" in self.known.facts:
            raise GaveUp("The query found nothing to write.")
        saved = []
        for name in targets:
            text = yield from self.content(name, self.request if len(targets) == 1 else clause_with(name, self.request))
            yield from run(asks_for("write_file", path=name, content=text))
            saved.append(f"Saved in {name}: {text}")
        return "\n".join(saved)

    def choose(self, chooser: the.Specialist, text: str) -> Choices:
        chosen: Choices = {}
        for call in self.ask(chooser.request(text, [])).calls:
            first = re.search(r'"(?:path|city|expression)":\s*"([^"]*)"', call.arguments)
            chosen.setdefault(call.name, []).append(first[1] if first else "")
        return chosen

    def write(self, writer: the.Specialist, text: str) -> str:
        reply = self.ask(writer.request(text, []))
        if reply.cut_off:
            raise GaveUp(f"The model's reply was cut off at {writer.most_tokens} tokens.")
        return reply.text.strip()

    def files(self) -> tuple[list[str], list[str]]:
        """Those to read, and those to write. The request must name each of them."""
        words = list(dict.fromkeys(FILE.findall(self.request)))[:MOST_ITEMS]
        written = self.choose(the.FILES, self.request).get("write_file", []) if words else []
        names = [self.whole_name(word, written) for word in words]
        old = [name for name in names if os.path.isfile(self.workspace / name)]
        new = [name for name in names if name not in old]
        if not written:  # it takes oslo.txt to hold Oslo's weather, and would rather read it
            written = [name for name in new[-1:] if asks_to_write(name, self.request)]
        # With a new file in the request, an old one is only read: losing its text would be the worse mistake.
        targets = [name for name in new or old[-1:] if name in written] or (new[-1:] if written else [])
        return [name for name in names if name in old or name not in targets], targets

    def whole_name(self, word: str, written: list[str]) -> str:
        """Chinese has no spaces, so the words before a name stick to it."""
        endings = [word] if word.isascii() else [word[start:] for start in range(word.rindex("."))]
        likely = (
            name for name in endings if os.path.isfile(self.workspace / name) or name in written or name.isascii()
        )
        return next(likely, word)

    def is_about_the_shop(self, asked: str, wanted: Choices) -> bool:
        """The model searches the shop for anything at all, so the request must also use one of the shop's words."""
        goods = any(column in ("name", "category") for column, _ in self.shop.values_in(asked))
        terms = bool(self.shop.terms_in(asked))
        if "search_shop" in wanted:
            return goods or terms
        if "calculate" in wanted:  # with fewer than two numbers, the sum needs one from the shop
            return (goods or (terms and not self.known.facts)) and len(numbers(asked)) < 2
        names_a_city = any(not city.islower() for city in wanted.get("get_weather", []))
        return terms and not (names_a_city and WEATHER.search(asked)) and (goods or not self.known.facts)

    def look_up(self) -> Step:
        hints = [f"{column} = '{value}'" for column, value in self.shop.values_in(self.request)]
        hints += ["Select only the city."] if WEATHER.search(self.request) else []
        request = FILE.sub("a file", self.request)  # or it searches for the file's name
        asked = "\n".join([request, *hints, f"About: {', '.join(self.shop.terms_in(self.request))}"])
        sql = self.write(the.SQL, asked)
        result = yield (call := asks_for("query_database", sql=sql))
        if result.startswith("Error"):
            wider = sql.replace("FROM products", "FROM orders")  # it often asks products for an order's column
            again = replace(the.SQL, examples=the.SQL.examples | {asked: sql})
            sql = wider if wider != sql else self.write(again, f"{result}\nWrite it again.")
            result = yield (call := asks_for("query_database", sql=sql))
        rows = rows_of(succeeded(result))
        spelled_out = "; ".join(", ".join(f"{column} = {value}" for column, value in row.items()) for row in rows)
        self.known.add("Database", call, spelled_out or NOTHING)
        self.known.found = [str(value) for row in rows for value in row.values()]
        # A query that multiplies or divides has done the request's sum already.
        self.used = numbers(self.request if re.search(r"[*/] *\(?\d|\d *\*", sql) else sql)

    def weather_after_all(self, offered: list[str]) -> Step:
        """The city may be in the database's result, or only described, as in "the capital of Peru"."""
        city = self.write(the.CITY, str(self.known))
        for guess in [city, *offered[:1]] if city.istitle() else []:
            result = yield (call := asks_for("get_weather", city=guess))
            if not result.startswith("Error"):
                self.known.add("Weather", call, result.removesuffix(" (sample data)"))
                self.known.found = NUMBER.findall(result)
                return

    def weather(self, cities: list[str], asked: str) -> Step:
        """Only for a city that is named. It often stops at one of two, so strike each out and ask again."""
        left = "\n".join([*self.known.facts, asked])
        for _ in range(MOST_ITEMS):
            cities = [city for city in cities if city and re.search(re.escape(city.split(",")[0]), left, re.IGNORECASE)]
            if not cities:
                return
            call = asks_for("get_weather", city=(city := cities.pop(0)))
            result = (yield call).removesuffix(" (sample data)")
            if not self.known.found:  # a later city may be only a guess, so its error is one more fact
                succeeded(result)
            self.known.add("Weather", call, result)
            self.known.found += NUMBER.findall(result)
            left = re.sub(re.escape(city.split(",")[0]), "", left, flags=re.IGNORECASE)
            if not cities:  # with no name left in the text, it takes any word for one
                cities = [city for city in self.choose(the.ROUTE, left).get("get_weather", []) if not city.islower()]

    def calculate(self, offered: list[str]) -> Step:
        """If the calculator cannot read what the specialist writes, the router's own expression gets a turn."""
        for expression in [self.write(the.EXPRESSION, str(self.known)), *offered[:1]]:
            value = yield (call := asks_for("calculate", expression=expression))
            if not value.startswith("Error"):
                self.known.add("Calculator", call, f"{expression} = {value}")
                self.known.found = [value]
                return

    def checked(self, draft: Callable[[], str]) -> Steps:
        """A number that nothing gave was worked out in the model's head. It must use the calculator for that."""
        text = draft()
        if numbers(str(self.known)) and self.known.lacks_a_number_of(text) and not self.known.has("Calculator"):
            yield from self.calculate([])
            return draft()
        return text

    def answer(self) -> Steps:
        """If the model's sentence drops or changes what the tools found, their own words take its place."""
        text = yield from self.checked(lambda: self.ask(the.ANSWER.request(self.request, self.known.history)).text)
        if self.known.found:
            is_true = all(self.known.found_in(text)) and not self.known.lacks_a_number_of(text)
        else:
            is_true = self.known.is_drawn_on(text)
        return text if is_true else "\n".join(self.known.facts)

    def content(self, name: str, request: str) -> Steps:
        text = yield from self.checked(lambda: self.write(the.CONTENT, str(replace(self.known, request=request))))
        if f"{name}: {text}" in self.known.facts:  # it copied the old text and stopped, so ask for the new part alone
            text += "\n" + self.write(the.CONTENT, str(Evidence(request)))
        return text if any(self.known.found_in(text)) or not self.known.found else ", ".join(self.known.found)


def run(call: ScriptedCall) -> Steps:
    return succeeded((yield call))


def succeeded(result: str) -> str:
    if result.startswith(("Error: ", "Denied: ")):
        raise GaveUp(result)
    return result
