"""What the tuned agent does with a request. The order of the steps is ours, and the model drafts what goes in them."""

import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentlab.course.scripts import ScriptedCall, asks_for
from agentlab.course.tuned import specialists as the
from agentlab.course.tuned.drafts import best_of, calculation, expression_faults, is_idle, query, query_faults
from agentlab.course.tuned.evidence import NUMBER, Evidence, numbers
from agentlab.course.tuned.files import FILE, sources_and_targets
from agentlab.course.tuned.needs import Choices, Needs
from agentlab.course.tuned.shop import Shop, rows_of
from agentlab.course.tuned.words import ABOUT_ITSELF, DATE, WEATHER, clause_with
from agentlab.text import Json
from agentlab.wire.messages import Reply

Steps = Generator[ScriptedCall, str, str]  # it gives out calls, is sent their results, and returns a text
Step = Generator[ScriptedCall, str, None]
QUOTED = re.compile(r"""(?<![A-Za-z0-9])'[^']+'(?![A-Za-z0-9])|"[^"]+"|“[^“”]+”|「[^「」]+」""")
NOTHING = "nothing found"
MOST_CITIES = 6


class GaveUp(Exception):
    """A step failed that the rest depends on. The message is the answer."""


class Job:
    def __init__(self, request: str, ask: Callable[[Json], Reply], shop: Shop, workspace: Path) -> None:
        self.request, self.ask, self.shop, self.workspace = request, ask, shop, workspace
        self.known = Evidence(request)
        self.used: set[float] = set()  # the numbers that have gone into a query

    def steps(self) -> Steps:
        """Read, look up, calculate, and only then write or answer."""
        written = self.choose(the.FILES, self.request).get("write_file", []) if FILE.search(self.request) else []
        sources, targets = sources_and_targets(self.request, self.workspace, written)
        for name in sources:
            call = asks_for("read_file", path=name)
            self.known.add(name, call, (yield from run(call)))
        asked = FILE.sub("", QUOTED.sub("", self.request) if targets else self.request)  # not what is to be written
        wanted = self.choose(the.ROUTE, "\n".join([*self.known.facts, self.request]))
        if not wanted and numbers(asked):  # it refuses the whole of a request if one part has no tool
            wanted = self.choose(the.ROUTE, f"Work this out: {asked}")
        needs = Needs(asked, wanted, self.known)
        if needs.the_shop(self.shop, writes=bool(targets)):
            yield from self.look_up(asked)
        if needs.the_weather():
            yield from self.weather(asked, [city.title() for city in wanted.get("get_weather", []) if city])
        if needs.a_sum(self.used, rewrites=bool(set(sources) & set(targets))):
            yield from self.calculate(wanted.get("calculate", []))
        if not targets:
            return (yield from self.answer())
        if f"Database: {NOTHING}" in self.known.facts:
            raise GaveUp("The query found nothing to write.")
        if "get_weather" in wanted and WEATHER.search(asked) and not self.known.has("Weather"):
            raise GaveUp("I could not tell which city is meant.")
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
        return reply.text.removeprefix(writer.start).strip()  # some servers repeat the start, and some do not

    def look_up(self, asked: str) -> Step:
        values, terms = self.shop.values_in(f"{asked} {self.known.results}"), self.shop.terms_in(asked)
        hints = [f"{column} = '{value}'" for column, value in values]
        request = FILE.sub("a file", self.request)  # or it searches for the file's name
        names = [value for column, value in values if column == "name"]
        if names and "price" in terms and numbers(DATE.sub("", asked) + self.known.results):  # a sum will follow
            request, terms = f"What is the price of {' and of '.join(names)}? Select name and price.", ["price"]
        only = ["Select only the city."] if WEATHER.search(asked) else []

        def drafts() -> Iterator[str]:
            yield (sql := self.write(the.SQL, "\n".join([request, *hints, *only, f"About: {', '.join(terms)}"])))
            use = [f"Use: {', '.join(hints)}"] if hints else []
            yield "SELECT " + self.write(the.SQL_AGAIN, "\n".join([f"Question: {request}", *use, *only]))
            yield sql.replace("FROM products", "FROM orders")  # it often asks products for an order's column

        columns = [term for term in terms if term in ("stock", "stock_value", "ordered_on")]
        faults = partial(query_faults, request, [value for _, value in values], columns)
        sql, result = yield from best_of(map(self.shop.respelt, drafts()), query, faults)
        rows = rows_of(succeeded(result))
        spelled_out = "; ".join(", ".join(f"{column} = {value}" for column, value in row.items()) for row in rows)
        self.known.add("Database", query(sql), spelled_out or NOTHING)
        self.known.found = [str(value) for row in rows for value in row.values()]
        dates = DATE.findall(asked) if re.search("month|year|ordered_on", sql) else []
        self.used = numbers(" ".join([sql, *dates]))

    def weather(self, asked: str, routed: list[str]) -> Step:
        """It invents cities, so one that is not spelt out, as in "the capital of Peru", takes two opinions."""
        text = "\n".join([*self.known.facts, self.request, "First get the weather of each city."])
        listed = [city.title() for city in self.choose(the.CITIES, text).get("get_weather", []) if city]
        spelt_out = f"{self.known.results} {asked}".title()
        cities = [city for city in listed + routed if city.split(",")[0] in spelt_out]
        if listed and not cities:
            others = " ".join([*routed, self.write(the.CITY, str(self.known))]).title()
            cities = [city for city in listed if city.split(",")[0] in others]
        found: list[str] = []
        for city in list({city.split(",")[0]: city for city in cities}.values())[:MOST_CITIES]:
            result = (yield (call := asks_for("get_weather", city=city))).removesuffix(" (sample data)")
            if found and result.startswith("Error"):  # a later name may be no city at all
                continue
            self.known.add("Weather", call, succeeded(result))
            found = self.known.found = [*found, *NUMBER.findall(result), result.rpartition(", ")[2]]

    def calculate(self, routed: list[str]) -> Step:
        def drafts() -> Iterator[str]:
            for writer in (the.EXPRESSION, the.EXPRESSION_AGAIN):
                line = self.write(writer, "\n".join([*self.known.facts, self.request]))
                yield re.sub(r"^\w+ *= *|\s*[=#].*", "", line)
            yield from routed[:1]

        given = numbers(FILE.sub("", self.request)) - self.used | numbers(self.known.results)
        expression, value = yield from best_of(drafts(), calculation, partial(expression_faults, given))
        if not value.startswith("Error") and not is_idle(expression):
            self.known.add("Calculator", calculation(expression), f"{expression} = {value}")
            self.known.found = [value]

    def checked(self, draft: Callable[[], str]) -> Steps:
        """A number that nothing gave was worked out in the model's head. It must use the calculator for that."""
        text = draft()
        if numbers(str(self.known)) and self.known.lacks_a_number_of(text) and not self.known.has("Calculator"):
            yield from self.calculate([])
            return draft()
        return text

    def answer(self) -> Steps:
        """If the model's sentence drops or changes what the tools found, their own words take its place."""
        text = yield from self.checked(self.sentence)
        if self.known.found:
            is_true = all(self.known.found_in(text)) and not self.known.lacks_a_number_of(text)
        else:
            is_true = self.known.is_drawn_on(text)
        return text if is_true else "\n".join(self.known.facts)

    def sentence(self) -> str:
        if self.known.facts:
            return self.ask(the.ANSWER.request(self.request, self.known.history)).text
        text = self.ask(the.KNOWLEDGE.request(self.request, [])).text
        if ABOUT_ITSELF.search(text) or self.known.is_echoed_by(text):  # it answered the small talk
            return self.ask(the.KNOWLEDGE.request(self.write(the.QUESTION, self.request), [])).text
        return text

    def content(self, name: str, request: str) -> Steps:
        text = yield from self.checked(lambda: self.write(the.CONTENT, str(replace(self.known, request=request))))
        if f"{name}: {text}" in self.known.facts:  # it copied the old text and stopped, so ask for the new part alone
            text += "\n" + self.write(the.CONTENT, str(Evidence(request)))
        if self.known.found:
            return text if any(self.known.found_in(text)) else ", ".join(self.known.found)
        quotes = [quote[1:-1] for quote in QUOTED.findall(request) if not FILE.fullmatch(quote[1:-1])]
        if quotes and not self.known.facts and not any(quote in text for quote in quotes):  # it miscopied them
            return "\n".join(quotes)
        return text if quotes or self.known.has(name) or self.known.is_drawn_on(text) else self.known.results


def run(call: ScriptedCall) -> Steps:
    return succeeded((yield call))


def succeeded(result: str) -> str:
    if result.startswith(("Error: ", "Denied: ")):
        raise GaveUp(result)
    return result
