"""Everyday words for writing and for weather, where the model's own choice needs a second opinion."""

import re

CLAUSE_END = re.compile(r"[,;:?!，。；：？！]|\. | and | then ")
WRITING = re.compile(
    r"\b(write|saved?|stored?|put|record|note|log|jot|add|append|create|make|copy|leave|keep|new)\b"
    r"|写(?![了着的])|存|记(?![了着的])|建|复制|放|->",
    re.IGNORECASE,
)
ASKING = re.compile(r"^(what|which|who|where|when|why|how|did|does|is)\b|什么|哪|多少", re.IGNORECASE)
WEATHER = re.compile(
    r"\b(weather|temp|temperature|degrees|rain\w*|snow\w*|cold|warm|hot)\b|天气|气温|温度|几度|冷|热|下雨", re.I
)


def clause_with(name: str, text: str) -> str:
    return next(clause for clause in CLAUSE_END.split(text) if name in clause).strip(" .")


def asks_to_write(name: str, text: str) -> bool:
    clause = clause_with(name, text).replace(name, "")
    return bool(WRITING.search(clause)) and not ASKING.search(clause)
