"""Which errors a model may read. An exception's message can hold a password, so only a ToolError's is passed on."""

import logging
import traceback

from agentlab.text import visible

log = logging.getLogger("agentlab")


class ToolError(Exception):
    """Raise this in a tool to tell the model what went wrong. Of any other exception it learns only the type."""


class UserError(Exception):
    """Something that the user of a command or a helper can put right. The message says how."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through the SDK, which would bury the message.
        return [f"{type(self).__name__}: {self}"]


def safe_message(error: BaseException, source: str) -> str:
    """What the model, the events and a saved run are told. The developer gets the rest in the log."""
    if isinstance(error, ToolError):
        return str(error)
    message = f"{source} raised {type(error).__name__}"
    log.error("%s. Only that is reported. To pass a message on, raise agentlab.ToolError.", message, exc_info=error)
    return message


def _escape_traceback(record: logging.LogRecord) -> bool:
    """An exception may quote the model, whose text must not control a terminal."""
    if record.exc_info:
        record.exc_text = visible("".join(traceback.format_exception(*record.exc_info))).rstrip()
    return True


log.addFilter(_escape_traceback)
