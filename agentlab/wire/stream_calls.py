"""Which call a streamed piece belongs to.

By the book its `index` says so. Real servers leave that out, keep it at zero or change it within a call, and do the
same to the id. So a piece is judged by all that it has: a call begins with a name, and its arguments begin with `{`.
"""

import itertools
import json
from dataclasses import dataclass, field
from typing import Any

from agentlab.text import Json


@dataclass
class StreamedCall:
    id: str | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    fields: list[Json] = field(default_factory=list)  # the vendor's own
    twin_of: "StreamedCall | None" = None  # an earlier call with the same index, id and name
    depth: int = 0  # of braces, kept up to date so that no piece is read twice
    in_string: bool = False
    escaped: bool = False

    def add(self, text: str) -> None:
        self.pieces += [text] if text else []
        for char in text:
            if self.escaped or char == "\\":
                self.escaped = not self.escaped
            elif char == '"':
                self.in_string = not self.in_string
            elif char in "{}" and not self.in_string:
                self.depth += 1 if char == "{" else -1

    def is_complete(self) -> bool:
        return bool(self.pieces) and not self.depth and not self.in_string and self.pieces[-1].rstrip().endswith("}")

    def arguments(self) -> str:
        text, pieces = "".join(self.pieces), self.pieces
        if len(pieces) < 2 or _is_json(text):
            return text
        # Some servers send all that they have so far in each piece, or all of it once more at the end.
        again = text == pieces[-1] * 2 or all(later.startswith(one) for one, later in itertools.pairwise(pieces))
        return pieces[-1] if again else text

    def whole(self) -> Json:
        return {"id": self.id, "function": {"name": self.name, "arguments": self.arguments()}}


class StreamedCalls:
    def __init__(self) -> None:
        self.calls: list[StreamedCall] = []
        self.latest: dict[tuple[Any, Any], StreamedCall] = {}  # by (index, id), (None, id) and (index, None)

    def add(self, part: Json) -> None:
        function = part.get("function") or {}
        index, call_id, name = part.get("index"), part.get("id") or None, function.get("name") or ""
        given = function.get("arguments")
        text = given if isinstance(given, str) else "" if given is None else json.dumps(given)
        call = self._owner(index, call_id, name, text)
        if not self.calls or (call is not self.calls[-1] and not call.fields):
            self.calls.append(call)
        call.id = call.id or call_id
        call.name = name if name.startswith(call.name) else call.name + name
        call.add(text)
        call.fields.append({key: value for key, value in part.items() if key not in ("index", "id", "function")})
        if name or len(call.fields) == 1:  # the labels of later pieces are the ones that go astray
            self.latest |= {(index, call_id): call, (None, call_id): call, (index, None): call}

    def _owner(self, index: Any, call_id: str | None, name: str, text: str) -> StreamedCall:
        """The call that this piece goes on with, or a new one."""
        if not self.calls:
            return StreamedCall(call_id)
        last, latest = self.calls[-1], self.latest
        new_id = call_id is not None and (None, call_id) not in latest
        new_index = index is not None and (index, None) not in latest
        call = latest.get((index, call_id)) or (call_id and latest.get((None, call_id))) or latest.get((index, None))
        call = call or last
        opens = text.lstrip().startswith("{")
        if not name:
            if new_id and new_index and (not text or (opens and call.is_complete())):  # its name is still to come
                return StreamedCall(call_id)
            return last if text.strip() and call is not last and call.is_complete() else call
        if not call.name and not new_index:
            return call
        if name == call.name and text and not opens and call.pieces and not call.is_complete():
            return call  # the middle of its arguments, whatever the labels say
        if name == call.name and opens and not call.pieces and not (new_id and new_index) and not _is_json(text):
            return call  # their beginning, under the name again
        if new_id or new_index:
            return StreamedCall(call_id)
        if name == call.name:
            return StreamedCall(call_id, twin_of=call) if (opens or not text) and call.is_complete() else call
        name_goes_on = not call.pieces and (call_id is None or name.startswith(call.name)) and index is not None
        return call if name_goes_on else StreamedCall(call_id)

    def kept(self) -> list[StreamedCall]:
        """Without those that are empty, or that only say again what their twin said."""
        return [
            call
            for call in self.calls
            if (call.name or call.pieces) and not (call.twin_of and call.arguments() in ("", call.twin_of.arguments()))
        ]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
