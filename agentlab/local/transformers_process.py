"""Run `transformers ARGUMENTS...` until the process whose id is given first has ended, even by a kill."""

import os
import sys
import threading

import psutil


def exit_with(parent: int) -> None:
    try:
        psutil.Process(parent).wait()
    finally:
        os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=exit_with, args=[int(sys.argv.pop(1))], daemon=True).start()
    from transformers.cli.transformers import app

    app()
