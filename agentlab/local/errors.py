"""The error that a lesson sees when the local model cannot answer."""

import openai

from agentlab.errors import UserError


class LocalModelError(UserError, openai.OpenAIError):
    """As an OpenAIError, this passes through the SDK unchanged."""
