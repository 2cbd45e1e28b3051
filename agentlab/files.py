"""Files that must outlive a crash or an upgrade."""

import contextlib
import json
import os
import shutil
import uuid
from pathlib import Path

from agentlab.text import Json


def replace_file(file: Path, data: bytes) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file whole."""
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                with contextlib.suppress(AttributeError, OSError):  # only root may, and Windows has no chown
                    os.chown(draft, file.stat().st_uid, file.stat().st_gid)
                shutil.copymode(file, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def read_versioned(file: Path, kind: str, version: int) -> Json:
    """A JSON object that says what it is, as in {"kind": "agentlab run", "format": 1, ...}."""
    try:
        data = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} is cut short, or is not an {kind}: it is not valid JSON ({error}).") from None
    if not isinstance(data, dict) or data.get("kind") != kind:
        raise ValueError(f"{file} is not an {kind}.")
    if data.get("format") != version:
        raise ValueError(f"{file} has format {data.get('format')!r}. Upgrade agentlab: this one reads {version}.")
    return data
