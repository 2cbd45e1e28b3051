"""One small question for each decision. The examples are about other things than any task is."""

from dataclasses import dataclass, field

from agentlab.text import Json


@dataclass(frozen=True)
class Specialist:
    """To choose, this model is given tools, as in its training. To write, it is given worked examples."""

    instruction: str = ""
    examples: dict[str, str] = field(default_factory=dict)  # what it is asked, and the reply that we want
    tools: list[Json] = field(default_factory=list)
    most_tokens: int = 120
    start: str = ""  # we begin its reply, and it writes the rest
    stop: str = ""

    def request(self, text: str, steps: list[Json]) -> Json:
        """Only the end changes, so a server reads the rest once and keeps it."""
        messages = [{"role": "system", "content": self.instruction}] if self.instruction else []
        for asked, replied in self.examples.items():
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": replied}]
        messages += [{"role": "user", "content": text}, *steps]
        messages += [{"role": "assistant", "content": self.start}] if self.start else []
        options = {name: value for name, value in [("tools", self.tools), ("stop", self.stop)] if value}
        return {"messages": messages, "temperature": 0, "max_tokens": self.most_tokens, **options}


def option(name: str, description: str, **parameters: str) -> Json:
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


FILES = Specialist(
    tools=[
        option("read_file", "Read a text file.", path="The file's path."),
        option("write_file", "Write a text file.", path="The file's path.", content="The text to write."),
    ],
    most_tokens=200,
)

ROUTE = Specialist(
    tools=[
        option("get_weather", "Get the current weather and temperature in a city.", city="The city's name."),
        option(
            "search_shop",
            "Look up our shop's database: products, categories, prices, stock, orders, sales "
            "and the cities that ordered.",
            query="What to look up.",
        ),
        option("calculate", "Evaluate an arithmetic expression.", expression="The expression."),
        option(
            "search_encyclopedia",
            "Look up general knowledge: facts, geography, science, words and translations.",
            query="What to look up.",
        ),
    ],
    most_tokens=90,
)

SQL = Specialist(
    "Write one SQLite query that looks up what the request needs.\n"
    "products(name, category, price, stock, stock_value) is what we sell and have.\n"
    "orders(id, name, category, price, quantity, revenue, city, month, year, ordered_on) "
    "is what was ordered, bought or sold.",
    {
        "How many lamps are left?\nname = 'Lamp'\nAbout: stock": "SELECT stock FROM products WHERE name = 'Lamp'",
        "How many sofas were ordered?\nname = 'Sofa'\nAbout: orders": (
            "SELECT SUM(quantity) FROM orders WHERE name = 'Sofa'"
        ),
        "How many orders are from Madrid?\ncity = 'Madrid'\nAbout: orders": (
            "SELECT COUNT(*) FROM orders WHERE city = 'Madrid'"
        ),
        "Which garden product costs the most?\ncategory = 'garden'\nAbout: products, price": (
            "SELECT name, price FROM products WHERE category = 'garden' ORDER BY price DESC LIMIT 1"
        ),
        "Find out what a rug costs, and work out the cost of 6.\nname = 'Rug'\nAbout: price": (
            "SELECT price FROM products WHERE name = 'Rug'"
        ),
        "How many products are priced under 40?\nAbout: products, price": (
            "SELECT COUNT(*) FROM products WHERE price < 40"
        ),
        "Which city ordered the fewest units?\nAbout: orders, quantity": (
            "SELECT city, SUM(quantity) FROM orders GROUP BY city ORDER BY SUM(quantity) LIMIT 1"
        ),
        "沙发卖多少钱？\nname = 'Sofa'\nAbout: price": "SELECT price FROM products WHERE name = 'Sofa'",
        "What was bought in Lima?\ncity = 'Lima'\nAbout: orders": (
            "SELECT DISTINCT name FROM orders WHERE city = 'Lima'"
        ),
        "What is the stock of all toys together?\ncategory = 'toys'\nAbout: stock": (
            "SELECT SUM(stock) FROM products WHERE category = 'toys'"
        ),
        "6 月总共卖了几件？\nmonth = 'June'\nAbout: quantity": "SELECT SUM(quantity) FROM orders WHERE month = 'June'",
        "When was order 31 placed?\nAbout: orders": "SELECT ordered_on FROM orders WHERE id = 31",
        "What kind of product is the rug?\nname = 'Rug'\nAbout: category": (
            "SELECT category FROM products WHERE name = 'Rug'"
        ),
        "Which products have a stock above 60?\nAbout: products, stock": "SELECT name FROM products WHERE stock > 60",
        "Where did the earliest order come from, and is it raining there?\nAbout: orders": (
            "SELECT city FROM orders ORDER BY ordered_on LIMIT 1"
        ),
        "What did all rug orders bring in (price by quantity)?\nname = 'Rug'\nAbout: orders, price, revenue": (
            "SELECT SUM(revenue) FROM orders WHERE name = 'Rug'"
        ),
        "Which month had the fewest orders?\nAbout: orders": (
            "SELECT month, COUNT(*) FROM orders GROUP BY month ORDER BY COUNT(*) LIMIT 1"
        ),
        "What are the toys on our shelves worth, at our prices?\ncategory = 'toys'\nAbout: price, stock_value": (
            "SELECT SUM(stock_value) FROM products WHERE category = 'toys'"
        ),
        "In how many different months did we get an order?\nAbout: orders": "SELECT COUNT(DISTINCT month) FROM orders",
        "How many units do we hold altogether?\nAbout: stock, quantity": "SELECT SUM(stock) FROM products",
    },
)

# With no examples to copy, it is right less often, but it goes wrong in other places.
SQL_AGAIN = Specialist(
    """Write one SQLite query for the question. Reply with the query alone. No joins are needed.
CREATE TABLE products (
  name TEXT, category TEXT,
  price REAL, -- of one unit
  stock INTEGER, -- units on the shelf; 0 means sold out
  stock_value REAL -- what the stock is worth
);
CREATE TABLE orders (
  id INTEGER, name TEXT, category TEXT, city TEXT, month TEXT, ordered_on DATE,
  quantity INTEGER, -- units sold
  revenue REAL -- money that the order brought in
);""",
    start="SELECT",
    stop=";",
)

# It names the result first, as a small step of thought.
EXPRESSION = Specialist(
    "Write one line of Python with plain numbers that computes the answer. Do not work it out.",
    {
        "A crate has 36 apples. How many are in 52 crates, if 9 are eaten?": "apples_left = 36 * 52 - 9",
        "What is 12% of 860?": "part = 860 * 12 / 100",
        "Database: price = 64.5\nWhat would 6 rugs cost with a 30% discount?": (
            "discounted_total = 6 * 64.5 * (1 - 30 / 100)"
        ),
        "What is the square root of 961?": "root = sqrt(961)",
        "每包 14 支蜡烛，952 包有多少支？": "candles = 14 * 952",
        "rent.txt: 740\nDatabase: price = 64.5\nHow many whole rugs would the money in rent.txt pay for?": (
            "whole_rugs = 740 // 64.5"
        ),
        "7 的 5 次方是多少？": "power = 7 ** 5",
        "The trip took 9 hours. What is that in seconds?": "seconds = 9 * 60 * 60",
        "Weather: Lima: 26°C, fog\nWeather: Quito: 11°C, clear\nHow much colder is Quito?": "difference = 26 - 11",
        "A coat is 2,090, and now 40% off. What do I pay?": "reduced_price = 2090 * (1 - 40 / 100)",
    },
    most_tokens=60,
    stop="\n",
)

EXPRESSION_AGAIN = Specialist(
    "Write one Python expression of plain numbers that computes the answer. Do not work it out.",
    most_tokens=60,
    start="```python\nanswer =",
    stop="\n",
)

CONTENT = Specialist(
    "Reply with the text that the request wants in the file, and nothing else.",
    {
        "Request: Write 'Feed the cat' to jobs.txt.": "Feed the cat",
        "old.txt: The van is green.\nRequest: Copy old.txt to new.txt.": "The van is green.",
        "Weather: Lima: 26°C, fog\nRequest: Save Lima's temperature in today.txt.": "26°C",
        "Request: 在 留言.txt 里写上：下午开会。": "下午开会。",
        "Calculator: 99 * 4 = 396\nRequest: Work out 99 * 4 and put it in sum.txt.": "396",
        "jobs.txt: Feed the cat\nRequest: Add the line 'Shut the gate' to jobs.txt.": "Feed the cat\nShut the gate",
        "title.txt: Spring\nRequest: Change title.txt so that it says Summer.": "Summer",
        "Database: name = Rug, stock = 44\nRequest: Note our least stocked product in low.txt.": "Rug",
    },
    most_tokens=500,
)

CITIES = Specialist(
    tools=[
        option("get_weather", "Get the current weather and temperature in a city.", city="The city's name, in English.")
    ],
    most_tokens=90,
)

CITY = Specialist(
    "Name the city whose current weather the request wants, in English. If it wants none, reply with none.",
    {
        "Request: At what temperature does iron melt?": "none",
        "Request: I am by the river in Lisbon, with no coat. How cold is it?": "Lisbon",
        "Database: city = Lima\nRequest: Is it raining where order 31 went?": "Lima",
        "Request: What is the opposite of warm?": "none",
        "Request: 我哥在马德里出差，那边现在几度？": "Madrid",
        "Request: How many degrees are in a circle?": "none",
        "Request: How warm is it in the capital of Greece?": "Athens",
        "Request: Why does it snow in winter?": "none",
    },
    most_tokens=20,
)

ANSWER = Specialist("You are a helpful assistant. Answer briefly.", most_tokens=200)

KNOWLEDGE = Specialist("You are an encyclopedia. Answer the question in one or two sentences.", most_tokens=200)

QUESTION = Specialist(
    "Rewrite the message as one short, complete question in English. Leave out the background. Do not answer it.",
    {
        "We were arguing at lunch, so: who painted The Scream?": "Who painted The Scream?",
        "Moving to Lima soon! Which language do they speak there?": "Which language is spoken in Lima?",
        "同事问我，蜘蛛有几条腿？": "How many legs does a spider have?",
        "past tense of swim": "What is the past tense of swim?",
    },
)
