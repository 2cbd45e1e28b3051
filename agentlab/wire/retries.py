"""Whether a failed request is worth sending again, and when. No tool runs before a reply is whole, so it is safe."""

import contextlib
import email.utils
import random
import time

import httpx2
import openai

from agentlab.wire.errors import BadReply, is_untrusted

RETRY_DELAYS = (0.25, 1.0)  # seconds, for faults that come with status 200
MAX_DELAY = 120  # a server that asks for more is not waited for


def retry_delay(error: openai.OpenAIError, retries: int, max_retries: int) -> float | None:
    """Seconds to wait, after this many retries. None means give up."""
    if isinstance(error, BadReply):
        return RETRY_DELAYS[retries] if error.retry and retries < len(RETRY_DELAYS) else None
    delay = min(0.5 * 2 ** min(retries, 4), 8) * random.uniform(0.75, 1)  # so that a crowd does not return at once
    if isinstance(error, openai.APIStatusError):
        is_passing = error.status_code in (408, 409, 429) or error.status_code >= 500
        is_passing = {"true": True, "false": False}.get(error.response.headers.get("x-should-retry", ""), is_passing)
        delay = _asked_for(error.response.headers) or delay
    else:
        is_passing = isinstance(error, openai.APIConnectionError) and not is_untrusted(error)
    return delay if is_passing and retries < max_retries and delay <= MAX_DELAY else None


def _asked_for(headers: httpx2.Headers) -> float:
    """Retry-After is a number of seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else 0.0
