"""The exercises of lesson 15."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr

OPENING = "<|start_of_role|>assistant<|end_of_role|>"


def _turn(role: str, content: str) -> str:
    return f"<|start_of_role|>{role}<|end_of_role|>{content}<|end_of_text|>\n"


def judge_template(template: Any) -> None:
    talk = [("system", "Be brief."), ("user", "Hi."), ("assistant", "Hello."), ("user", "你好")]
    result = _turn("user", "\n<tool_response>\nOslo: 3°C\n</tool_response>")
    for case, pairs, turns in [
        (tr("there is one message"), talk[1:2], _turn(*talk[1])),
        (tr("there are four messages"), talk, "".join(_turn(*pair) for pair in talk)),
        (tr("a message is a tool's result"), [talk[1], ("tool", "Oslo: 3°C")], _turn(*talk[1]) + result),
    ]:
        messages = [{"role": role, "content": content} for role, content in pairs]
        got = attempt(case, template, messages)
        expect(isinstance(got, str), tr("Return one string, not {got}.", got=brief(got)))
        expect(
            got.endswith(OPENING),
            tr("The text must end with {end} and nothing after it, for the model to go on.", end=OPENING),
        )
        expect("|>tool<|" not in got, tr("This model knows no role named tool. A result goes in a turn of the user's."))
        wanted = turns + OPENING
        expect(
            got == wanted,
            tr("When {case}, the text is\n{wanted!r}\nand yours is\n{got!r}", case=case, wanted=wanted, got=got),
        )
        expect([tuple(each.values()) for each in messages] == pairs, tr("Leave the messages as they are."))


def judge_constrain(next_token: Any) -> None:
    colours = ["green", "grey", "red"]
    for so_far, chances, wanted, why in [
        ("", {"red": 0.6, "Sure": 0.4}, "red", tr("It is the likeliest, and it is allowed.")),
        ("", {"Sure": 0.7, "red": 0.3}, "red", tr("No allowed reply begins with 'Sure'.")),
        ("", {"red": 0.1, "grey": 0.3, "I": 0.6}, "grey", tr("Of the tokens that are left, take the likeliest.")),
        ("", {"gr": 0.6, "red": 0.4}, "gr", tr("A token need only begin an allowed reply.")),
        ("gr", {"red": 0.5, "ape": 0.3, "ey": 0.2}, "ey", tr("The token goes after what has been written.")),
        ("", {"reddish": 0.6, "een": 0.3, "g": 0.1}, "g", tr("An allowed reply must begin with the whole text.")),
        ("red", {".": 0.9, "dish": 0.1}, None, tr("No token fits.")),
    ]:
        case = tr(
            "so_far is {so_far!r}, the chances are {chances} and {colours} are allowed",
            so_far=so_far,
            chances=chances,
            colours=colours,
        )
        got = attempt(
            case, next_token, so_far, chances, colours, causes={ValueError: tr("There may be no token left.")}
        )
        expect(
            got == wanted,
            tr(
                "When {case}, the answer is {wanted!r}, not {got}. {why}",
                case=case,
                wanted=wanted,
                got=brief(got),
                why=why,
            ),
        )


EXERCISES = [
    Exercise(
        "15-template",
        judge_template,
        "Roles are a convention of the text. The model has only learned to take them seriously.",
        [
            "Start with an empty string, and add one turn for each message.",
            'For a "tool" message, change both the role and the content before you write the turn.',
            "After the loop, open an assistant's turn and do not close it.",
        ],
        r"""
def template(messages: list[dict]) -> str:
    text = ""
    for message in messages:
        role, content = message["role"], message["content"]
        if role == "tool":
            role, content = "user", f"\n<tool_response>\n{content}\n</tool_response>"
        text += f"<|start_of_role|>{role}<|end_of_role|>{content}<|end_of_text|>\n"
    return text + "<|start_of_role|>assistant<|end_of_role|>"
""",
    ),
    Exercise(
        "15-constrain",
        judge_constrain,
        "A token with a chance of 0.1 can win this way. The reply is valid, and may be far from what the model meant.",
        [
            "A token is possible if some allowed reply starts with so_far + token.",
            "max(possible, key=chances.get, default=None) takes the likeliest of them.",
        ],
        """
def next_token(so_far: str, chances: dict[str, float], allowed: list[str]) -> str | None:
    possible = [token for token in chances if any(reply.startswith(so_far + token) for reply in allowed)]
    return max(possible, key=chances.get, default=None)
""",
    ),
]
