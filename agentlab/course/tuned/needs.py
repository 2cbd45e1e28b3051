"""Which steps a request needs. The model chooses, and the request's own words give a second opinion."""

from dataclasses import dataclass

from agentlab.course.tuned.evidence import Evidence, numbers
from agentlab.course.tuned.shop import Shop
from agentlab.course.tuned.words import HOW_MANY, OURS, SUMS, WEATHER

Choices = dict[str, list[str]]  # the tools that the model would call, each with the first argument of every call


@dataclass
class Needs:
    asked: str  # the request, less its file names and the text that is to be written
    wanted: Choices
    known: Evidence

    def the_shop(self, shop: Shop, writes: bool) -> bool:
        """The model searches the shop for anything at all, so the request must also use the shop's words."""
        goods = any(column in ("name", "category") for column, _ in shop.values_in(self.asked))
        terms, ours = shop.terms_in(self.asked), bool(OURS.search(self.asked))
        if goods and terms and (ours or "products" in terms):
            return True
        if "search_shop" in self.wanted:
            return goods or bool(terms)
        if "calculate" in self.wanted:  # with fewer than two numbers, the sum needs one from the shop
            return (goods or bool(terms and not self.known.facts)) and len(numbers(self.asked)) < 2
        cities = [city for city in self.wanted.get("get_weather", []) if not city.islower() and not numbers(city)]
        if not terms or (cities and WEATHER.search(self.asked)):
            return False
        signs = len(terms) + goods + ours + (bool(self.wanted) or writes)
        return signs > 1 and (goods or not self.known.facts)

    def the_weather(self) -> bool:
        """A city that only a file or the shop names is no reason."""
        return bool(WEATHER.search(self.asked)) or ("get_weather" in self.wanted and not self.known.facts)

    def a_sum(self, used: set[float], rewrites: bool) -> bool:
        """`used` are the numbers that have gone into a query."""
        looked_up = numbers(self.known.results)
        says_so = "calculate" in self.wanted or bool(SUMS.search(self.asked))
        wants_a_figure = says_so or bool(HOW_MANY.search(self.asked))
        if numbers(self.asked) - used:  # beside one that was looked up, it is for a sum, unless it is to replace that
            return wants_a_figure or (bool(looked_up) and not rewrites)
        if len(self.known.facts) > 1 and len(looked_up) > 1:
            return wants_a_figure
        is_done = self.known.has("Database") and len(looked_up) == 1  # a query can take an average by itself
        return says_so and not is_done and bool(looked_up or not self.known.facts)
