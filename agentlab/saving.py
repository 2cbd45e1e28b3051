"""A saved run's formats, and the markers that let a paused file be resumed only once."""

import contextlib
import hashlib
import uuid
from collections.abc import Iterable
from pathlib import Path

from agentlab.text import Json, as_json

KIND, FORMAT = "agentlab run", 2


def claim(file: Path, request_ids: Iterable[str]) -> None:
    """Make a marker beside the file for each request, or for none. Only one process can create a given file."""
    with contextlib.ExitStack() as undo:
        for request_id in sorted(request_ids):
            marker = file.with_name(f".agentlab-answered-{hashlib.sha256(request_id.encode()).hexdigest()[:32]}")
            try:
                marker.touch(mode=0o600, exist_ok=False)
            except FileExistsError:
                raise ValueError(f"The request {request_id} in {file} has already been answered.") from None
            undo.callback(marker.unlink)
        undo.pop_all()


def from_format_1(run: Json) -> Json:
    """Format 1 has other names for two fields, and spreads a call's state over several dicts."""
    state = run["state"]
    state |= {"invalid_outputs": state["misfits"], "unconfirmed": (state["doubt"] or {}).get("place")}
    if step := state["step"]:
        step["calls"] = [_call_from_format_1(step, call) for call in step["calls"].values()]
    return run


def _call_from_format_1(step: Json, call: Json) -> Json:
    parts = ("arguments", "pending", "previews", "decisions", "results")
    arguments, request, preview, decision, result = (step[part].get(call["id"]) for part in parts)
    state = {"call": call, "arguments": arguments, "pending": bool(request), "decision": decision, "result": result}
    if decision and not request:
        request = {
            "name": call["name"],
            "arguments": arguments or {},
            "permission": "confirm",
            "preview": preview or "",
        }
    key = uuid.uuid5(uuid.NAMESPACE_OID, as_json([call["id"], *step["pending"].values()])).hex
    return state | {"key": key, "request": request, "started": call["id"] in step["started"]}
