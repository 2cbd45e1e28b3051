"""`agentlab record` and `agentlab refresh`: make the recordings, and the outputs that are saved in the lessons."""

import argparse
import contextlib
import functools
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from agentlab.cli import ask, doctor
from agentlab.course import folders, recording_plan, sources
from agentlab.course.errors import CourseError
from agentlab.course.loop_files import loop_files
from agentlab.files import replace_file
from agentlab.local import embedding, serving
from agentlab.testing.recordings import Recording
from agentlab.text import Json

COMMANDS: dict[str, Callable[[], object]] = {
    "ask": ask.record_every_branch,
    "doctor": lambda: doctor.probe(sources.choose("doctor")),
}


def record(args: argparse.Namespace) -> int:
    chosen = _choose(args, also=list(COMMANDS) if (args.folder / "00_setup.ipynb").exists() else [])
    _write_loop_files(args.folder)
    target = (args.folder / "recordings").resolve()
    target.mkdir(exist_ok=True)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def serve(model: str) -> serving.LocalServer:
            """For the course's model, this is the file, the program and the settings that answer a live cell."""
            return stack.enter_context(serving.serve(model, key=secrets.token_urlsafe(32)))

        def server_for(setup: str) -> Json:
            if setup == "embeddings":
                embedding.download()
                return {"url": "", "key": "", "origin": asdict(embedding.origin())}
            model, as_published = sources.SETUPS[setup]
            server = serve(model)
            origin = replace(server.origin, as_published=as_published or server.origin.as_published)
            return {"url": server.url, "key": server.key, "origin": asdict(origin)}

        for name in chosen:
            servers = {setup: server_for(setup) for setup in _setups(args.folder, name)}
            print(f"Recording {name}")
            # The old recording is replaced only once the lesson has run to its end. Until then, the draft stays.
            draft = target / f".draft-{name}"
            origins = [server["origin"] for server in servers.values()]
            if not args.reuse or any(
                asdict(Recording.load(file).origin) not in origins for file in draft.glob("*.json")
            ):
                shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(exist_ok=True)
            plan = {"servers": servers, "folder": str(draft), "reuse": str(target) if args.reuse else None}
            os.environ[recording_plan.PLAN] = json.dumps(plan)
            if name in COMMANDS:
                COMMANDS[name]()
            else:
                _execute(args.folder / f"{name}.ipynb", skip_cells_with_tag="not-recorded")
            for file in draft.glob("*.json"):
                replace_file(target / file.name, file.read_bytes())
            shutil.rmtree(draft)
    print("Recorded. Now run `agentlab refresh`, and check the prose against the new outputs.")
    return 0


def _setups(folder: Path, name: str) -> list[str]:
    text = "" if name in COMMANDS else (folder / f"{name}.ipynb").read_text(encoding="utf-8")
    return [setup for setup in sources.SETUPS if setup == "native" or re.search(rf"setup=\\?[\"']{setup}\b", text)]


def refresh(args: argparse.Namespace) -> int:
    import nbformat

    os.environ.pop("AGENTLAB_MODEL", None)
    os.environ[folders.RECORDED_ONLY] = "1"
    _write_loop_files(args.folder)
    for name in _choose(args, also=[]):
        print(f"Running {name}")
        file = args.folder / f"{name}.ipynb"
        notebook = _execute(file)
        notebook.metadata.language_info = {"name": "python"}  # the rest describes this computer
        replace_file(file, (nbformat.writes(notebook) + "\n").encode("utf-8"))
    return 0


def _write_loop_files(folder: Path) -> None:
    for file, text in loop_files(folder).items():
        replace_file(file, text.encode("utf-8"))


def _choose(args: argparse.Namespace, also: list[str]) -> list[str]:
    lessons = sorted(file.stem for file in args.folder.glob(folders.LESSONS))
    if not lessons:
        raise CourseError(f"There are no lessons in {args.folder}. Run this in the checkout, or pass --folder.")
    for wanted in args.names:
        if not any(name.startswith(wanted) for name in lessons + also):
            raise CourseError(f"No name begins with {wanted!r}. The names are: {', '.join(lessons + also)}.")
    return [name for name in lessons + also if name.startswith(tuple(args.names) or "")]


def _execute(file: Path, **options: Any) -> Any:
    import nbclient
    import nbformat

    notebook = nbformat.read(file, as_version=4)
    options |= {"record_timing": False, "coalesce_streams": True, "store_widget_state": False}
    client = nbclient.NotebookClient(notebook, timeout=None, **options)
    try:
        return client.execute(cwd=str(file.parent))
    except nbclient.exceptions.CellExecutionError as error:
        raise CourseError(f"{file.name} stopped at a cell, and its files are unchanged.\n{error}") from None
