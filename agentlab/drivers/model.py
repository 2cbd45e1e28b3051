"""Ask the model for one step's reply: enforce a schema if the server can, retry, and count the tokens."""

import contextlib

import openai

from agentlab.cancel import CancelToken, TimedOut
from agentlab.context import Request
from agentlab.drivers.hooks import HookRunner
from agentlab.drivers.requests import Endpoint, Exchange
from agentlab.drivers.waiting import Job
from agentlab.events import Usage
from agentlab.settings import Settings
from agentlab.text import Json, count
from agentlab.wire.errors import BadReply, is_a_broken_call, without_key
from agentlab.wire.messages import Reply
from agentlab.wire.retries import retry_delay


class Model:
    """For one run."""

    def __init__(self, endpoint: Endpoint, settings: Settings, hooks: HookRunner) -> None:
        self.endpoint, self.settings, self.hooks = endpoint, settings, hooks
        self.can_enforce = True

    async def ask(self, request: Request) -> Reply:
        tools, output, note = self.settings.tools, self.settings.output, self.hooks.note
        offered = f"{count(len(tools), 'tool')} ({', '.join(tools)})"
        note("request", text=f"{count(len(request.messages), 'message')} and {offered}")
        if request.trimmed:
            note("context", text=f"{request.trimmed} to fit max_context_tokens")
        messages = output.instructed(request.messages) if output else request.messages
        if output and self.can_enforce and (self.hooks.run.state.invalid_outputs or not tools):
            try:
                return await self._send_with_retries(messages, output.enforced)
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                self.can_enforce = False
                note("error", status="retry", text="the server refused to enforce the answer's schema")
        return await self._send_with_retries(messages, {})

    async def _send_with_retries(self, messages: list[Json], options: Json) -> Reply:
        retries, token = 0, self.hooks.token
        while True:
            try:
                return await self._send(messages, options)
            except openai.OpenAIError as error:
                token.check()  # which may be why the request failed
                if is_a_broken_call(error):
                    return Reply({"role": "assistant", "content": ""}, [], "", Usage(), "", has_broken_call=True)
                if (delay := retry_delay(error, retries, self.endpoint.max_retries)) is None:
                    raise
                why = str(error) if isinstance(error, BadReply) else f"the request failed ({type(error).__name__})"
                self.hooks.note("error", status="retry", text=without_key(why, self.endpoint.client))
            retries += 1
            with contextlib.suppress(TimedOut):
                await self.hooks.waiter.wait(Job(), CancelToken(token), delay)

    async def _send(self, messages: list[Json], options: Json) -> Reply:
        await self.hooks.check()
        exchange = Exchange(self.endpoint, messages, self._on_delta, options)
        send = exchange.send if self.endpoint.is_async else exchange.send_and_wait
        reply: Reply = (await self.hooks.waiter.call(send, self.hooks.token, apart=True)).result()
        return reply

    def _on_delta(self, part: str, text: str) -> None:
        self.hooks.token.check()  # raising closes the connection, so the server stops too
        if text:
            self.hooks.note("delta", status=part, text=text)
