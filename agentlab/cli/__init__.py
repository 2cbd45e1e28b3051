"""The `agentlab` command: its arguments, and how it ends."""

import argparse
import contextlib
import io
import os
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Any

import agentlab
from agentlab import __version__, language
from agentlab.course.folders import USUAL
from agentlab.errors import UserError
from agentlab.local.launcher import CONTEXT, threads
from agentlab.local.model import DOWNLOAD_SIZE, NAME


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console may lack some character that we or a model write
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if rest and args.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.jupyter_options = rest
    if "local" in args and not args.local and (args.model or args.as_published or args.context):
        parser.error("--model, --as-published and --context go with --local. For a hosted model, set AGENTLAB_MODEL.")
    if getattr(args, "api", None):
        from agentlab.course import endpoint

        os.environ[endpoint.API] = args.api  # where the lessons that `lab` opens find it too
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up on `kill` as on Ctrl-C
    try:
        with contextlib.ExitStack() as stack:
            if getattr(args, "local", False):
                from agentlab.cli.local import as_the_endpoint

                stack.enter_context(as_the_endpoint(args))
            return int(pkgutil.resolve_name(args.run)(args))
    except (UserError, OSError, agentlab.AgentError) as error:
        print(f"agentlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        return 0 if args.command == "serve" else 130
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)  # %run -m agentlab runs this inside a kernel


def _parser() -> argparse.ArgumentParser:
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", help=f"a GGUF file, a Hugging Face model or a folder (default: {NAME})")
    model.add_argument("--context", type=int, help=f"tokens that llama.cpp holds at once (default: {CONTEXT})")
    model.add_argument("--as-published", action="store_true", help="serve it unchanged: Granite's calls stay text")
    live = argparse.ArgumentParser(add_help=False, parents=[model])
    live.add_argument("--local", action="store_true", help="start a model on this computer and use it live")
    live.add_argument("--api", choices=["chat", "responses"], help="how agents talk to a live model (default: chat)")
    lessons = argparse.ArgumentParser(add_help=False)
    lessons.add_argument("names", nargs="*", metavar="NAME", help="lessons, by how their names begin (default: all)")
    lessons.add_argument("--folder", type=Path, default=Path("notebooks"), help="where they are (default: notebooks)")
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--material", type=Path, metavar="DIR", help="an instructor's own lessons and exercises")
    edition = argparse.ArgumentParser(add_help=False, parents=[own])
    edition.add_argument("--lang", choices=language.LANGUAGES, help="zh is 简体中文 (default: the folder's, or en)")

    parser = argparse.ArgumentParser(prog="agentlab", description="A JupyterLab course on tool-calling agents.")
    parser.add_argument("--version", action="version", version=f"agentlab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: str, about: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about, parents=parents, allow_abbrev=False)
        sub.set_defaults(run=f"agentlab.cli.{run}")  # by name, so that a command loads only what it needs
        return sub

    sub = command("lab", "lab:lab", "Open the course in JupyterLab.", live, edition)
    sub.add_argument("folder", nargs="?", type=Path, metavar="DIR", help=f"your copy (default: {USUAL})")
    sub.add_argument("--port", help="JupyterLab's port")
    sub.add_argument("--ip", help="JupyterLab's address")
    sub.add_argument("--hub", action="store_true", help="start as a learner's server under JupyterHub")
    sub.epilog = "Other options go to JupyterLab. Write them as --no-browser or --name=value."

    sub = command("init", "lab:init", "Copy the course into a folder. Nothing is overwritten.", edition)
    sub.add_argument("folder", type=Path, metavar="DIR")

    sub = command("progress", "classroom:show_progress", "Show which exercises are passed, for you or for a class.")
    sub.add_argument("folders", nargs="*", type=Path, metavar="DIR")

    sub = command("update", "classroom:update", "Bring a folder to today's course, and keep your work.", edition)
    sub.add_argument("folder", nargs="?", type=Path, metavar="DIR")

    sub = command("grade", "grade:grade", "Mark folders. This runs the learners' code, and is no sandbox.", own)
    sub.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    sub.add_argument("--csv", type=Path, metavar="FILE", help="write each exercise's result here")
    sub.add_argument("--timeout", type=float, default=15, help="seconds for one of a learner's cells (default: 15)")
    sub.add_argument("--jobs", type=int, default=threads(), help="folders at once (default: one for each core)")

    sub = command("download", "local:download", f"Fetch the local model, once ({DOWNLOAD_SIZE}).")
    sub.add_argument("--from", dest="handed", type=Path, metavar="FILE", help="copy the finished file: no network")
    sub.add_argument("--embeddings", action="store_true", help="lesson 18's model (91 MB). --from is then its folder")

    sub = command("ask", "ask:ask", "Put a question to the five-tool agent.", live)
    sub.add_argument("question", nargs="+", metavar="QUESTION")
    sub.add_argument("--workspace", type=Path, help="the file tools' folder (default: this one; temporary if recorded)")
    sub.add_argument("--database", help="an SQLite file or a mysql:// URL (default: the sample shop)")
    sub.add_argument("--live-weather", action="store_true", help="ask Open-Meteo (default: sample data)")

    sub = command("chat", "chat:chat", "Talk to an agent that has the five tools, or your own.", live)
    many: dict[str, Any] = {"action": "append", "default": []}
    sub.add_argument("--tools", type=Path, metavar="FILE", help="a Python file of @tool functions", **many)
    sub.add_argument("--mcp", metavar="SERVER", help="an MCP server: its URL, or its command in quotes", **many)
    sub.add_argument("--header", metavar="'NAME: VALUE'", help="sent to every MCP server that is a URL", **many)
    sub.add_argument("--system", help="a system prompt")
    sub.add_argument("--max-context-tokens", type=int, metavar="N", help="leave out old turns to stay under this")

    sub = command("serve", "local:serve", "Serve a model on this computer until Ctrl-C.", model)
    sub.add_argument("--port", type=int, default=8000, help="on 127.0.0.1; 0 is any free port (default: 8000)")

    sub = command("doctor", "doctor:doctor", "Check where replies come from and whether tool calls work.", live)
    sub.add_argument("--timeout", type=float, default=60, help="seconds to wait for a reply (default: 60)")

    sub = command("eval", "evaluate:run", "Run lesson 10's tasks. With a live model, it asks first.", live)
    sub.add_argument("--tasks", type=Path, help="a file of your own tasks, in place of the course's")
    sub.add_argument("--save", type=Path, default=Path("agentlab-eval.jsonl"), help="results, and where to resume from")
    sub.add_argument("--yes", action="store_true", help="start without asking")
    sub.add_argument("--no-recover", action="store_true", help="do not run calls that are written as text")
    sub.add_argument("--no-repair", action="store_true", help="do not fix arguments")

    sub = command("finetune", "finetune:finetune", "Train the model on your own conversations, with LoRA.")
    sub.add_argument("conversations", type=Path, metavar="CONVERSATIONS.jsonl", help="in OpenAI's fine-tuning format")
    sub.add_argument("--out", type=Path, required=True, metavar="MODEL.gguf", help="the model file to make")
    sub.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    sub.add_argument("--base", default=NAME, help=f"a Hugging Face model or a folder (default: {NAME})")
    sub.add_argument("--epochs", type=int, help="passes over the file (default: 1, and up to 4 for a small file)")
    sub.add_argument("--max-steps", type=int, metavar="N", help="train on only the first N batches")
    sub.add_argument("--batch-size", type=int, help="conversations in one step (default: 8, and 24 for a large file)")
    sub.add_argument("--learning-rate", type=float, default=6e-4, help="its highest value (default: 0.0006)")
    sub.add_argument("--seed", type=int, default=0, help="for the order and the adapter's first weights (default: 0)")

    sub = command("record", "authoring:record", "For authors: record the lessons from the local model.", lessons)
    sub.add_argument("--reuse", action="store_true", help="keep recorded replies to requests that have not changed")

    command("refresh", "authoring:refresh", "For authors: run the lessons on recordings and save the outputs.", lessons)
    return parser
