"""The exercises of lesson 13."""

import json
from typing import Any

from agentlab.course.exercises.judging import Exercise, Runaway, attempt, brief, expect
from agentlab.language import tr
from agentlab.text import Json


def _outcome(case: str, function: Any, *args: Any) -> Any:
    """What it returns, or the RuntimeError or ConnectionError that it raises."""

    def caught() -> Any:
        try:
            return function(*args)
        except NotImplementedError:
            raise
        except (RuntimeError, ConnectionError) as error:
            return error

    expect(callable(function), tr("Pass the function itself to check, without calling it."))
    causes: dict[type[Exception], str] = {KeyError: tr("Not every message has that key.")}
    return attempt(case, caught, causes=causes | {json.JSONDecodeError: tr('A server that has died gives "".')})


def judge_pages(all_tools: Any) -> None:
    def listed(case: str, pages: dict[str | None, tuple[str, str | None]]) -> Any:
        asked: list[object] = []

        def request(method: str, **params: Any) -> Json:
            asked.append(cursor := params.get("cursor"))
            if len(asked) > 20:
                raise Runaway(
                    tr(
                        "When {case}, you keep asking. Pass each cursor back, and remember those you have seen.",
                        case=case,
                    )
                )
            names, following = pages[cursor]
            return {"tools": [{"name": name} for name in names]} | ({"nextCursor": following} if following else {})

        return _outcome(case, all_tools, request)

    cases: list[tuple[str, dict[str | None, tuple[str, str | None]]]] = [
        (tr("there is one page"), {None: ("abc", None)}),
        (tr("there are three pages"), {None: ("a", "x"), "x": ("b", "y"), "y": ("c", None)}),
        (tr("a page in the middle is empty"), {None: ("ab", "x"), "x": ("", "y"), "y": ("c", None)}),
    ]
    for case, pages in cases:
        got = listed(case, pages)
        expect(
            got == [{"name": name} for name in "abc"],
            tr("When {case}, return all three tools, not {got}.", case=case, got=brief(got)),
        )
    got = listed(tr("the pages go in a circle"), {None: ("a", "x"), "x": ("b", "y"), "y": ("c", "x")})
    expect(
        isinstance(got, RuntimeError),
        tr("When a cursor comes again, raise RuntimeError. You gave {got}.", got=brief(got)),
    )


def judge_reply(read_reply: Any) -> None:
    def read(case: str, *messages: Json) -> Any:
        lines = [json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages] + [""] * 5

        def readline() -> str:
            if not lines:
                raise Runaway(tr('When {case}, you keep reading. "" means that the server has died.', case=case))
            return lines.pop(0)

        return _outcome(case, read_reply, readline, 7)

    before: list[tuple[str, list[Json]]] = [
        (tr("the reply comes at once"), []),
        (tr("a notification comes first"), [{"method": "notifications/message", "params": {}}]),
        (tr("a late reply comes first"), [{"id": 6, "result": {"late": True}}, {"id": 5, "error": {"message": "old"}}]),
        (tr("the server's own request has the same id"), [{"id": 7, "method": "ping"}]),
    ]
    for case, messages in before:
        got = read(case, *messages, {"id": 7, "result": {"tools": []}})
        expect(
            got == {"tools": []}, tr("When {case}, return the result of reply 7, not {got}.", case=case, got=brief(got))
        )
    got = read(tr("the result is empty"), {"id": 7, "result": {}})
    expect(got == {}, tr("An empty result is still a result. You gave {got}.", got=brief(got)))
    got = read(tr("the reply is an error"), {"id": 7, "error": {"code": -32601, "message": "No such method"}})
    expect(
        isinstance(got, RuntimeError) and "No such method" in str(got),
        tr("Raise RuntimeError with an error's message."),
    )
    got = read(tr("the server has died"))
    expect(
        isinstance(got, ConnectionError),
        tr("When the server has died, raise ConnectionError. You gave {got}.", got=brief(got)),
    )


EXERCISES = [
    Exercise(
        "13-pages",
        judge_pages,
        "A client that reads one page loses tools in silence, which is lesson 03's bug in a new place.",
        [
            'The first request is request("tools/list"), and later ones are request("tools/list", cursor=...).',
            "Stop when a page has no nextCursor, even if an earlier one had no tools. Keep the cursors in a set.",
        ],
        """
def all_tools(request: Callable) -> list[dict]:
    page, seen = request("tools/list"), set()
    tools = list(page["tools"])
    while (cursor := page.get("nextCursor")) is not None:
        if cursor in seen:
            raise RuntimeError("the server's pages go in a circle")
        seen.add(cursor)
        page = request("tools/list", cursor=cursor)
        tools += page["tools"]
    return tools
""",
    ),
    Exercise(
        "13-reply",
        judge_reply,
        "Matching by id is what lets a client give up on one call and still understand the next.",
        [
            "Loop while readline() gives a line. After the loop, the server is dead.",
            'Your reply has the right id and no "method".',
        ],
        """
def read_reply(readline: Callable, wanted: int) -> dict:
    while line := readline():
        message = json.loads(line)
        if message.get("id") == wanted and "method" not in message:
            if "error" in message:
                raise RuntimeError(message["error"]["message"])
            return message["result"]
    raise ConnectionError("the server has stopped")
""",
    ),
]
