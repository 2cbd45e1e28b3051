"""The exercises of lesson 01."""

import json
from typing import Any

from agentlab.course.exercises.judging import Exercise, Mistake, attempt, brief, expect, reply_of, script_of
from agentlab.language import N_, tr
from agentlab.testing.scripts import asks_for

SCHEMA_CASES = [  # arguments, whether the schema should accept them, and the mistake if it does otherwise
    ({"distance": 5, "to": "km", "digits": 2}, True, N_("Check the parameters' names and types.")),
    ({"distance": 2.5, "to": "km", "digits": 2}, True, N_('A distance can have a fraction: its type is "number".')),
    ({"distance": 5, "to": "miles", "digits": 2}, True, N_('Both "km" and "miles" are allowed.')),
    ({"distance": 5, "to": "km"}, True, N_("digits has a default, so it is not required.")),
    ({"distance": 5}, False, N_('`to` has no default, so list it under "required", inside "parameters".')),
    ({"to": "km"}, False, N_('`distance` has no default, so list it under "required", inside "parameters".')),
    ({"distance": "far", "to": "km"}, False, N_('Give distance the type "number".')),
    ({"distance": 5, "to": "feet"}, False, N_('Limit `to` to the two units with "enum".')),
    ({"distance": 5, "to": "km", "digits": 1.5}, False, N_('digits is a whole number: its type is "integer".')),
]


def judge_schema(schema: Any) -> None:
    import jsonschema
    import referencing

    wrapped = isinstance(schema, dict) and schema.get("type") == "function" and isinstance(schema.get("function"), dict)
    expect(wrapped, tr('A tool\'s schema is wrapped like this: {"type": "function", "function": {...}}.'))
    function = schema["function"]
    expect(
        function.get("name") == "convert",
        tr('The name must be "convert", not {name}.', name=brief(function.get("name"))),
    )
    expect(
        function.get("description"), tr("The tool has no description, and the model chooses a tool by reading that.")
    )
    parameters = function.get("parameters")
    expect(
        isinstance(parameters, dict) and "properties" in parameters,
        tr('Put the three under "parameters", "properties".'),
    )
    try:
        json.dumps(parameters)
        jsonschema.Draft202012Validator.check_schema(parameters)
    except (TypeError, jsonschema.SchemaError) as error:
        raise Mistake(
            tr(
                "That is not valid JSON Schema: {error}\n"
                'Types are strings such as "number", "integer" and "string", and "required" is a list of names.',
                error=getattr(error, "message", error),
            )
        ) from None
    expect(parameters.get("type") == "object", tr('The "parameters" need "type": "object".'))
    names = set(parameters["properties"])
    expect(
        names == {"distance", "to", "digits"},
        tr("The names must be the function's own, not {names}.", names=sorted(names)),
    )
    validator = jsonschema.Draft202012Validator(parameters, registry=referencing.Registry())
    for arguments, wanted, mistake in SCHEMA_CASES:
        accepted = attempt(tr("your schema was applied"), validator.is_valid, arguments)
        if accepted:
            expect(wanted, tr("Your schema accepts {arguments}. {mistake}", arguments=arguments, mistake=tr(mistake)))
        else:
            expect(
                not wanted, tr("Your schema refuses {arguments}. {mistake}", arguments=arguments, mistake=tr(mistake))
            )


def judge_result(tool_message: Any) -> None:
    calls = reply_of([asks_for("look_up") for _ in range(4)]).choices[0].message.tool_calls
    cases = [("sunny", ["sunny"]), (42, ["42"]), ({"sky": "clear", "wind": 7}, ["sky", "clear", "7"]), (0, ["0"])]
    causes: dict[type[Exception], str] = {TypeError: tr("The call is an object, not a dict: use dots.")}
    for sent, (result, parts) in zip(calls, cases, strict=True):
        got = attempt(tr("the result is {result!r}", result=result), tool_message, sent, result, causes=causes)
        expect(isinstance(got, dict), tr("Return the message as a dict, not {got}.", got=brief(got)))
        expect(got.get("role") == "tool", tr('The role must be "tool", not {got}.', got=brief(got.get("role"))))
        expect("tool_call_id" in got, tr('The message has no "tool_call_id", so nothing ties it to its call.'))
        expect(
            got["tool_call_id"] == sent.id,
            tr("tool_call_id must be the call's id, not {got}.", got=brief(got["tool_call_id"])),
        )
        content = got.get("content")
        expect(
            isinstance(content, str),
            tr("The content must be a string, but yours is of type {kind}.", kind=type(content).__name__),
        )
        expect(
            all(part in content for part in parts),
            tr("The result {result!r} was lost: the content is {content!r}.", result=result, content=content),
        )


def judge_round_trip(answer: Any) -> None:
    script = script_of(
        [asks_for("multiply", a=12, b=11), "That makes 132."], tr("You sent a third request. Two are enough.")
    )
    causes: dict[type[Exception], str] = {TypeError: tr("The arguments are a JSON string: json.loads it, then use **.")}
    got = attempt(tr("the model asks for multiply"), answer, script.client, "What is 12 * 11?", causes=causes)
    expect(script.requests, tr("No request arrived. Use the client that is passed in."))
    first = script.requests[0]
    expect(first.get("tools"), tr("Your first request offers no tools, so a real model could not have called one."))
    expect("What is 12 * 11?" in str(first["messages"]), tr("Your first request does not hold the question."))
    expect(len(script.requests) == 2, tr("The model never saw the result. Send it back in a second request."))
    expect(script.requests[1].get("tools"), tr("Your second request offers no tools. Every request needs them again."))
    history = script.requests[1]["messages"]
    expect("What is 12 * 11?" in str(history), tr("Your second request has lost the question. Send the whole history."))
    expect(history[-1]["role"] == "tool", tr('The result goes last, in a message with the role "tool".'))
    expect(
        "132" in str(history[-1]["content"]),
        tr("12 * 11 is 132, but you sent {sent}.", sent=brief(history[-1]["content"])),
    )
    expect(got == "That makes 132.", tr("Return the text of the second reply, not {got}.", got=brief(got)))

    script = script_of(["Hello."], tr("The model answered without a call, so there is no need for a second request."))
    causes = {TypeError: tr("A model may answer without a call, and then tool_calls is None.")}
    got = attempt(tr("the model answers at once"), answer, script.client, "Say hello.", causes=causes)
    expect(got == "Hello.", tr("When the model answers at once, return that answer, not {got}.", got=brief(got)))


EXERCISES = [
    Exercise(
        "01-schema",
        judge_schema,
        "Your schema accepts what convert can take, and refuses what it cannot.",
        [
            "Copy MULTIPLY, then change the name, the description and the properties.",
            'A float is a "number" and an int is an "integer". "enum": [...] lists the values that are allowed.',
            'Only parameters without a default go under "required".',
        ],
        """
CONVERT = {
    "type": "function",
    "function": {
        "name": "convert",
        "description": "Convert a distance between kilometres and miles.",
        "parameters": {
            "type": "object",
            "properties": {
                "distance": {"type": "number", "description": "The distance to convert."},
                "to": {"type": "string", "enum": ["km", "miles"], "description": "The unit wanted."},
                "digits": {"type": "integer", "description": "Decimal places. The default is 1."},
            },
            "required": ["distance", "to"],
        },
    },
}
""",
    ),
    Exercise(
        "01-result",
        judge_result,
        "The right role, the call's own id, and a string.",
        [
            "The message has three keys: role, tool_call_id and content.",
            "str or json.dumps makes a string of a result.",
        ],
        """
def tool_message(call: ToolCall, result: object) -> dict:
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"role": "tool", "tool_call_id": call.id, "content": content}
""",
    ),
    Exercise(
        "01-round-trip",
        judge_round_trip,
        "One whole round trip. Put it in a loop and you have lesson 02.",
        [
            "Send the question with tools=[MULTIPLY]. If the reply's message has no tool_calls, you are done.",
            "Otherwise send three messages: the question, the model's message, and your tool message.",
        ],
        """
def answer(client: OpenAI, question: str) -> str:
    messages = [{"role": "user", "content": question}]
    message = client.chat.completions.create(model=MODEL, messages=messages, tools=[MULTIPLY]).choices[0].message
    if not message.tool_calls:
        return message.content
    call = message.tool_calls[0]
    result = multiply(**json.loads(call.function.arguments))
    messages += [message.to_dict(), {"role": "tool", "tool_call_id": call.id, "content": str(result)}]
    return client.chat.completions.create(model=MODEL, messages=messages, tools=[MULTIPLY]).choices[0].message.content
""",
    ),
]
