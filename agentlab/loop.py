"""Lesson 02's loop: ask the model, run the calls that it makes, and ask again until it answers.

It is a coroutine so that `run()` and `arun()` can share it. It waits for nothing itself: its driver does.
"""

from typing import Protocol

from agentlab.context import Request, fit
from agentlab.events import StopReason
from agentlab.execute import CallDriver, run_calls
from agentlab.replies import Calls, Feedback, Finished, read_reply
from agentlab.run import Run
from agentlab.settings import Settings
from agentlab.text import Json
from agentlab.wire.messages import Reply, add, user_message


class Driver(CallDriver, Protocol):
    async def messages_to_send(self) -> list[Json]: ...
    async def ask_model(self, request: Request) -> Reply: ...
    def is_out_of_tokens(self) -> bool: ...


async def loop(run: Run, settings: Settings, driver: Driver) -> StopReason:
    """Go on with a run, whether it is new or was paused, and say why it stopped."""
    await run_calls(run, settings, driver)  # there are none, unless the run was paused among them
    while not run.pending:  # lesson 07
        await driver.check()
        if reason := settings.limits.reached(run.steps, driver.is_out_of_tokens(), run.state.repeats.stale):
            return reason  # lesson 06
        messages = await driver.messages_to_send()  # lesson 12
        request = fit(messages, run.messages[run.state.question], settings.schemas, settings.limits.max_context_tokens)
        if request is None or driver.is_out_of_tokens():  # a hook may have spent some
            return "max_total_tokens" if request else "max_context_tokens"
        run.state.repeats.forget_unsent(run.messages, request.messages)
        run.steps += 1
        reply = await driver.ask_model(request)  # lessons 01 and 08
        match read_reply(reply, run, settings, driver.note):  # lesson 04
            case Calls():
                await run_calls(run, settings, driver)  # lesson 05
            case Feedback(text):
                add(run.messages, user_message(text))
            case Finished(reason):
                return reason
    return "paused"
