"""Everyday words for writing, weather and sums, where the model's own choice needs a second opinion."""

import re

CLAUSE_END = re.compile(r"[,;:?!，。；：？！]|\. | and | then ")
WRITING = re.compile(
    r"\b(write|saved?|stored?|put|record|note|log|jot|add|append|create|make|copy|leave|keep|new)\b"
    r"|写(?![了着的])|存|记(?![了着的])|建|复制|放|->",
    re.IGNORECASE,
)
ASKING = re.compile(r"^(what|which|who|where|when|why|how|did|does|is)\b|什么|哪|多少", re.IGNORECASE)
WEATHER = re.compile(
    r"\b(weather|forecast|temp|temperatures?|degrees|celsius|fahrenheit|sky|sunny|cloudy|windy"
    r"|(rain|snow|cold|cool|warm|hott?)(y|ing|er|est)?)\b|天气|气温|温度|几度|多少度|冷|热|暖|晴|下雨|下雪",
    re.IGNORECASE,
)
HOW_MANY = re.compile(r"\b(how many|how much|number of|count|total)\b|多少|几", re.IGNORECASE)
SUMS = re.compile(
    r"\b(double|triple|twice|half|halve|times|square|multiply|divide|subtract|add (up|\d+)|plus|minus"
    r"|sum|average|mean|difference|convert|fahrenheit|kelvin|how (much|many degrees)( \w+)? \w+er)\b"
    r"|倍|一半|平方根|乘以|除以|减去|平均|相差|温差|换算|华氏|[高低差]多少",
    re.IGNORECASE,
)
DATE = re.compile(r"(?<!\d)20\d\d(?:-\d\d){0,2}(?!\d)|\d+ ?月")
OURS = re.compile(r"\b(our|we)\b|我们|咱们", re.IGNORECASE)
ABOUT_ITSELF = re.compile(r"\bI(['’]m| am| can| do)|^我")


def clause_with(name: str, text: str) -> str:
    return next(clause for clause in CLAUSE_END.split(text) if name in clause).strip(" .")


def asks_to_write(name: str, text: str) -> bool:
    clause = clause_with(name, text).replace(name, "")
    return bool(WRITING.search(clause)) and not ASKING.search(clause)
