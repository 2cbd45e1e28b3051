"""Files that must outlive a crash or an upgrade."""

import contextlib
import functools
import json
import os
import shutil
import uuid
from pathlib import Path

from agentlab.errors import UserError
from agentlab.text import Json


def replace_file(file: Path, data: bytes, private: bool = False) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file whole."""
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=functools.partial(os.open, mode=0o600 if private else 0o666)) as stream:
            if file.exists() and not private:
                with contextlib.suppress(AttributeError, OSError):  # only root may, and Windows has no chown
                    os.chown(draft, file.stat().st_uid, file.stat().st_gid)
                shutil.copymode(file, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def read_versioned(text: str | bytes, source: object, kind: str, newest: int) -> Json:
    """A JSON object that says what it is, as in {"kind": "agentlab run", "format": 1, ...}."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is cut short, or is not an {kind}: it is not valid JSON ({error}).") from None
    if not isinstance(data, dict) or data.get("kind") != kind:
        raise ValueError(f"{source} is not an {kind}.")
    try:
        check_format(data.get("format"), source, newest)
    except UserError as error:
        raise ValueError(str(error)) from None
    return data


def check_format(found: object, source: object, newest: int) -> None:
    if found not in range(1, newest + 1):
        raise UserError(f"{source} has format {found!r}. Upgrade agentlab: this one reads formats up to {newest}.")
