"""Holds the capstone's agent to its specification, on scripted replies."""

from typing import Any

from agentlab import Agent
from agentlab.course.exercises.judging import attempt, brief, expect, script_of
from agentlab.events import Event
from agentlab.language import N_, tr
from agentlab.testing.scripts import ScriptedCall, asks_for

PARAMETERS = {"free_rooms": {"hour"}, "book": {"room", "hour", "team"}, "cancel": {"room", "hour"}}
TAKEN = {("Oak", 10): "Sales"}


class Trial:
    """One agent, asked to make these calls."""

    def __init__(self, make_agent: Any, *calls: ScriptedCall, allow: bool = True) -> None:
        self.bookings, self.allow = dict(TAKEN), allow
        self.tiers: list[str] = []
        self.script = script_of([*calls, "Done."], tr("Your agent sent a request after the answer."))
        self.agent = attempt(
            tr("it is called"), make_agent, self.script.client, "scripted", self.bookings, self.approve
        )
        expect(isinstance(self.agent, Agent), tr("Return an Agent, not {got}.", got=brief(self.agent)))

    def approve(self, request: Any) -> bool:
        self.tiers.append(request.permission)
        return self.allow

    def run(self) -> Event:
        """The last call's result."""
        run = attempt(tr("your agent runs"), self.agent.run, "Go.")
        expect(self.script.requests, tr("Your agent must use the client that it is given."))
        results: list[Event] = [event for event in run.events if event.kind == "result"]
        return results[-1] if results else Event(0, "")


def judge_agent(make_agent: Any) -> None:
    _judge_schemas(Trial(make_agent))
    hour: float
    for hour, free in [(10, ["Elm"]), *((hour, ["Oak", "Elm"]) for hour in (9, 11, 17))]:
        result = (trial := Trial(make_agent, asks_for("free_rooms", hour=hour))).run()
        expect(not trial.tiers, tr("free_rooms changes nothing, so it must not ask."))
        named = [room for room in ("Oak", "Elm") if room in result.text]
        expect(
            named == free,
            tr(
                "Only Oak at 10 is taken, so free_rooms({hour}) must name {free}: {result}",
                hour=hour,
                free=free,
                result=brief(result.text),
            ),
        )

    changes: list[tuple[ScriptedCall, str, dict[tuple[str, int], str]]] = [
        (asks_for("book", room="Elm", hour=9, team="Design"), "confirm", TAKEN | {("Elm", 9): "Design"}),
        (asks_for("book", room="Oak", hour=17, team="Design"), "confirm", TAKEN | {("Oak", 17): "Design"}),
        (asks_for("cancel", room="Oak", hour=10), "confirm_always", {}),
    ]
    for call, tier, wanted in changes:
        trial = Trial(make_agent, call)
        Trial(make_agent)  # a later agent must not take over the first one's bookings
        result = trial.run()
        expect(
            trial.tiers == [tier],
            tr("{name} must ask once, through the `approve` given, with the tier {tier}.", name=call.name, tier=tier),
        )
        got = tr(
            "They are {bookings}, and the result was {result}.", bookings=trial.bookings, result=brief(result.text)
        )
        expect(
            trial.bookings == wanted,
            tr(
                "After {name} {arguments}, the bookings must be {wanted}. {got}",
                name=call.name,
                arguments=call.arguments,
                wanted=wanted,
                got=got,
            ),
        )
        expect(
            result.text not in ("", "null"), tr("{name} returns nothing. Tell the model what was done.", name=call.name)
        )
        (trial := Trial(make_agent, call, allow=False)).run()
        expect(
            trial.bookings == TAKEN,
            tr("The user denied {name}, and the bookings changed all the same.", name=call.name),
        )

    for room, hour, why in [
        ("Oak", 10, N_("is taken")),
        ("Ash", 11, N_("is no room")),
        ("Elm", 8, N_("is too early")),
        ("Elm", 18, N_("is too late")),
        ("Elm", 10.5, N_("is not a whole hour")),
    ]:
        result = (trial := Trial(make_agent, asks_for("book", room=room, hour=hour, team="Design"))).run()
        expect(
            trial.bookings == TAKEN, tr("{room} at {hour} {why}, and you booked it.", room=room, hour=hour, why=tr(why))
        )
        expect(
            result.status == "failed",
            tr(
                "{room} at {hour} {why}. Raise an exception, so that the call counts as failed.",
                room=room,
                hour=hour,
                why=tr(why),
            ),
        )
        expect(
            why != "is taken" or "Sales" in result.text,
            tr("When a room is taken, raise a ToolError that names the team that has it."),
        )

    (trial := Trial(make_agent, asks_for("book", room="oak", hour=10, team="Design"))).run()
    expect(
        trial.bookings == TAKEN,
        tr('"oak" is Oak, which is taken, or else it is no room. You have {bookings}.', bookings=trial.bookings),
    )
    trial = Trial(make_agent, asks_for("cancel", room="Oak", hour=10))
    trial.bookings |= (others := {("Oak", 11): "Sales", ("Elm", 10): "Sales"})
    trial.run()
    expect(
        trial.bookings == others,
        tr("Cancelling Oak at 10 must leave the other bookings. You have {bookings}.", bookings=trial.bookings),
    )
    for hour in (3, 8, 18):
        result = Trial(make_agent, asks_for("free_rooms", hour=hour)).run()
        expect(
            result.status == "failed" or "Elm" not in result.text,
            tr("Nobody can book at {hour}, so no room is free.", hour=hour),
        )
    result = Trial(make_agent, asks_for("cancel", room="Elm", hour=10)).run()
    expect(result.status == "failed", tr("Nobody has Elm at 10, so cancelling that must raise an exception."))

    (trial := Trial(make_agent, *(asks_for("free_rooms", hour=hour) for hour in range(9, 18)))).run()
    expect(
        len(trial.script.requests) <= 6,
        tr("Your agent sent {number} requests. Set max_steps.", number=len(trial.script.requests)),
    )


def _judge_schemas(trial: Trial) -> None:
    trial.run()
    offered = {each["function"]["name"]: each["function"] for each in trial.script.requests[0]["tools"]}
    for name, wanted in PARAMETERS.items():
        expect(
            name in offered,
            tr("The model is not offered {name}. It is offered {offered}.", name=name, offered=list(offered)),
        )
        parameters = offered[name].get("parameters", {}).get("properties", {})
        expect(
            set(parameters) == wanted,
            tr("{name} takes {wanted}, and yours takes {got}.", name=name, wanted=sorted(wanted), got=list(parameters)),
        )
        expect(offered[name].get("description"), tr("{name} has no description. Give it a docstring.", name=name))
        for parameter, schema in parameters.items():
            expect(
                schema.get("description"),
                tr("{name}'s {parameter} has no description. Add it under Args:.", name=name, parameter=parameter),
            )
