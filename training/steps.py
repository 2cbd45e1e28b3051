"""The pieces of a demonstration: a workspace, the calls so far, and the ways to find a value with a tool."""

import random
import tomllib
from dataclasses import dataclass
from pathlib import Path

from agentlab.testing import asks_for
from agentlab.toolbox.calculator import calculate
from agentlab.toolbox.database import Database
from agentlab.toolbox.weather import SAMPLES

PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))
PRODUCTS = {"Keyboard": "键盘", "Monitor": "显示器", "Headphones": "耳机", "Desk": "书桌"}
PRODUCTS |= {"Chair": "椅子", "Notebook": "笔记本", "Pen": "钢笔", "Teapot": "茶壶"}
CATEGORIES = {"electronics": "电子产品", "furniture": "家具", "stationery": "文具", "kitchen": "厨具"}
CITIES = {english: chinese for english, chinese, *_ in SAMPLES}
WEATHER = {name: (degrees, sky) for *names, _, degrees, sky in SAMPLES for name in names}
BUYERS = ["Paris", "Beijing", "London", "Tokyo", "Shanghai", "Oslo"]
SUPERLATIVES = {
    ("price", "DESC"): ("our dearest product | the priciest item | the most expensive item", "最贵的商品"),
    ("price", "ASC"): ("the cheapest product | our least expensive item", "最便宜的商品"),
    ("stock", "DESC"): ("the product that we have the most of | the best-stocked item", "存货最多的商品"),
    ("stock", "ASC"): ("the product that we have the fewest of", "存货最少的商品"),
}
SHOP = Database(None)


@dataclass(frozen=True)
class Found:
    value: str
    what: str  # names it within a request
    name: str  # names it within an answer
    question: str = ""  # asks for it and nothing else


class Script:
    """One demonstration, while it is being put together."""

    def __init__(self, chance: random.Random, chinese: bool) -> None:
        self.chance, self.chinese = chance, chinese
        self.files: dict[str, str] = {}
        self.calls: list = []
        self.mistakes = 0  # this many of the first calls are wrong, and are not to be learnt

    def pick(self, alternatives: str, **values: object) -> str:
        return self.chance.choice(alternatives.split(" | ")).format(**values)

    def local(self, table: dict, key: str) -> str | list:
        return table[f"{key}_zh" if self.chinese else key]

    def say(self, key: str, **values: object) -> str:
        what = str(values.get("what", ""))
        return self.pick(self.local(PHRASES["say"], key), **values, What=what[:1].upper() + what[1:])

    def call(self, tool: str, **arguments: str) -> None:
        self.calls.append(asks_for(tool, **arguments))

    def city(self) -> str:
        return self.chance.choice(list(CITIES.values() if self.chinese else CITIES))

    def file_name(self, kind: str) -> str:
        names = PHRASES["files"][kind] if kind == "bare" else self.local(PHRASES["files"], kind)
        return self.chance.choice([name for name in names.split(" | ") if name not in self.files])

    def text(self) -> str:
        return self.pick(self.local(PHRASES["files"], "texts"))

    def value_for(self, kind: str) -> str:
        if kind == "number":
            return str(self.chance.randint(100, 9999))
        return self.city() if kind == "city" else self.pick(" | ".join(PRODUCTS) if kind == "product" else kind)

    def make_notes(self, gives: str | None = None) -> tuple[str, list[str], str]:
        """A file of a few lines. Returns its name, the entry for one of those lines, and that line's value."""
        entries = self.local(PHRASES["files"], "lines")
        wanted = self.chance.choice([entry for entry in entries if gives in (None, entry[3])])
        others = self.chance.sample([entry for entry in entries if entry != wanted], self.chance.choice([0, 1, 1, 2]))
        value, file = self.value_for(wanted[3]), self.file_name("names")
        lines = [wanted[0].format(value=value), *(each[0].format(value=self.value_for(each[3])) for each in others)]
        self.files[file] = "\n".join(self.chance.sample(lines, len(lines)))
        return file, wanted, value

    def from_notes(self, gives: str | None = None) -> Found:
        file, (_, what, question, _), value = self.make_notes(gives)
        self.call("read_file", path=file)
        asked = self.say("look", question=self.pick(question), file=file, what=what)
        return Found(value, self.say("in_file", what=what, file=file), what, asked)

    def from_bare_file(self, gives: str) -> Found:
        file = self.file_name("bare")
        self.files[file] = self.value_for(gives)
        self.call("read_file", path=file)
        what = self.pick(self.local(PHRASES["files"], gives), file=file)
        return Found(self.files[file], what, what)

    def from_weather(self, city: str | None = None) -> Found:
        self.call("get_weather", city=(city := city or self.city()))
        what, ask = (self.local(PHRASES["weather"], key) for key in ("what", "ask"))
        name = what.split(" | ")[0].format(city=city)
        return Found(str(WEATHER[city][0]), self.pick(what, city=city), name, self.pick(ask, city=city))

    def query(self, sql: str) -> str:
        self.call("query_database", sql=sql)
        return ", ".join(SHOP.query_database(sql).splitlines()[1:])

    def from_database(self, gives: str | None = None) -> Found:
        entries = [entry for entry in PHRASES["query"] if gives in (None, entry.get("gives", "number"))]
        entry = self.chance.choices(entries, [each.get("weight", 1) for each in entries])[0]
        slots, what = self.shop_words(), self.local(entry, "what")
        name, question = what.split(" | ")[0].format(**slots), self.pick(self.local(entry, "ask"), **slots)
        return Found(self.query(entry["sql"].format(**slots)), self.pick(what, **slots), name, question)

    def shop_words(self) -> dict[str, object]:
        choose, chinese = self.chance.choice, self.chinese
        product, category, buyer = choose(list(PRODUCTS)), choose(list(CATEGORIES)), choose(BUYERS)
        column, high, month = choose(["price", "price", "stock"]), choose([True, False]), choose([1, 2, 3])
        name = choose([PRODUCTS[product], PRODUCTS[product], product] if chinese else [product, product.lower()])
        by_height = {
            "direction": ("ASC", "DESC"),
            "extreme": ("MIN", "MAX"),
            "sign": ("<", ">"),
            "more": ("less", "more"),
            "most": ("最低", "最高") if chinese else ("lowest", "highest"),
            "beyond": ("低于", "高于") if chinese else choose([("below", "above"), ("under", "over")]),
            "latest": ("最早", "最近") if chinese else choose([("first", "latest"), ("earliest", "most recent")]),
        }
        words = {key: pair[high] for key, pair in by_height.items()}
        return words | {
            "product": product,
            "name": name,
            "names": name if chinese else name.removesuffix("s") + "s",
            "category": category,
            "kind": CATEGORIES[category] if chinese else choose([category, category, category.title()]),
            "buyer": buyer,
            "place": CITIES[buyer] if chinese else buyer,
            "column": column,
            "column_word": {"price": "价格", "stock": "库存"}[column],
            "superlative": self.pick(SUPERLATIVES[column, words["direction"]][chinese]),
            "limit": choose([10, 15, 20, 30, 50, 60, 80, 100, 150]),
            "small": self.chance.randint(1, 8),
            "order": self.chance.randint(1, 12),
            "month": month,
            "month_name": ["January", "February", "March"][month - 1],
        }

    def calculate(self, expression: str) -> str:
        self.call("calculate", expression=expression)
        return calculate(expression)

    def numbers(self) -> dict[str, float]:
        between = self.chance.randint
        a, b, c = between(1000, 99999), between(101, 999), between(11, 89)
        small = {"d": between(11, 99), "e": between(3, 7), "f": between(5, 99) + self.chance.choice([0.25, 0.5, 0.75])}
        return {"a": a, "b": b, "c": c, "multiple": b * c, "square": b * b} | small

    def from_arithmetic(self, kind: str = "rows") -> Found:
        expression, *wordings = self.chance.choice(PHRASES["arithmetic"][kind])
        numbers = self.numbers()
        what = self.pick(wordings[self.chinese], **numbers)
        question = what if kind == "stories" else self.say("work_out", what=what)
        return Found(self.calculate(expression.format(**numbers)), what, what, question)

    def find(self, gives: str) -> Found:
        """A number, a city or a product, from whichever tool."""
        ways = [lambda: self.from_database(gives), lambda: self.from_bare_file(gives)]
        ways += [lambda: self.from_notes(gives)] if gives != "product" else []
        ways += [self.from_weather, lambda: self.from_database(gives)] if gives == "number" else []
        return self.chance.choice(ways)()

    def operate(self, found: Found) -> Found:
        expression, what, ask, chinese = self.chance.choice(PHRASES["say"]["operations"])
        words = {"what": found.what, "n": self.chance.randint(3, 95)}
        what = (chinese if self.chinese else what).format(**words)
        question = self.say("work_out", what=what) if self.chinese else self.pick(f"{ask} | What is {what}?", **words)
        return Found(self.calculate(expression.format(x=found.value, **words)), what, what, question)

    def follow(self) -> Found:
        """Two steps, of which the first finds what the second looks up."""
        key = self.chance.choice(["temperature_of", "temperature_of", "price_of", "stock_of", "orders_of"])
        first = self.find("city" if key in ("temperature_of", "orders_of") else "product")
        if key == "temperature_of":
            value = self.from_weather(first.value).value
        elif key == "orders_of":
            english = {chinese: name for name, chinese in CITIES.items()}.get(first.value, first.value)
            value = self.query(f"SELECT COUNT(*) FROM orders WHERE city = '{english}'")
        else:
            value = self.query(f"SELECT {key.removesuffix('_of')} FROM products WHERE name = '{first.value}'")
        return Found(value, self.say(key, what=first.what), self.say(key, what=first.value))
