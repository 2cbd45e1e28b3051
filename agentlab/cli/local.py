"""`agentlab download`, `agentlab serve`, and `--local` on the other commands."""

import argparse
import contextlib
import os
import secrets
from collections.abc import Iterator

from agentlab.course.errors import CourseError
from agentlab.local import download as downloading
from agentlab.local import embedding, launcher, llama, model, serving, shared


def download(args: argparse.Namespace) -> int:
    if args.embeddings:
        print(f"The embedding model is ready, in {embedding.download(args.handed and args.handed.expanduser())}")
        return 0
    if obstacle := llama.obstacle():
        raise CourseError(f"{obstacle} So nothing was downloaded.\n{llama.INSTEAD}")
    file = downloading.download(args.handed and args.handed.expanduser())
    print(f"The model is ready, in {file}\nIt now answers whatever a lesson has not recorded. No restart is needed.")
    return 0


def serve(args: argparse.Namespace) -> int:
    given = shared.for_a_class()  # otherwise it has no key, so that other programs need only its port
    with _server(args, port=given.port if given else args.port, key=given.key if given else "") as server:
        print(
            "Serving the class." if given else "Serving until you press Ctrl-C. To use it from another terminal, set:\n"
        )
        for name, value in () if given else server.settings.items():
            print(f'  $env:{name}="{value}"' if os.name == "nt" else f'  export {name}="{value}"')
        raise CourseError(f"The model's server ended by itself, with status {server.process.wait()}.")


@contextlib.contextmanager
def as_the_endpoint(args: argparse.Namespace) -> Iterator[None]:
    with _server(args, port=0, key=secrets.token_urlsafe(32)) as server:
        os.environ.update(server.settings)
        os.environ[serving.NAME] = f"{server.url} {server.origin} {args.context}"
        yield


def _server(args: argparse.Namespace, port: int, key: str) -> contextlib.AbstractContextManager[serving.LocalServer]:
    context = launcher.CONTEXT if args.context is None else args.context
    if not 256 <= context <= 1_000_000:
        raise CourseError("--context must be from 256 to 1000000 tokens.")
    return serving.serve(args.model or model.NAME, as_published=args.as_published, port=port, key=key, context=context)
