"""The server's process. It reads launcher.Settings, prints its port, and ends when nobody uses it.

docs/speed.md has the measurements behind the choices here.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from agentlab.local.launcher import threads
from agentlab.local.users import wait_until_unused


def parameters(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    params.model_alias = {settings["name"]}
    params.force_pure_content_parser = settings["calls_as_text"]
    params.n_ctx = settings["context"]
    params.n_predict = settings["max_tokens"]
    params.sampling.temp = 0  # the likeliest token, as in the recordings, unless the request sets a temperature

    params.hostnames = ["127.0.0.1"]
    params.port = settings["port"]
    params.api_keys = [settings["key"]] if settings["key"] else []
    params.cors_origins = "http://no-web-page.invalid"  # by default, any page in a browser may read its replies
    params.ui = False
    params.endpoint_slots = False

    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    params.cache_ram_mib = 128  # for the prompts of other cells and lessons
    return params


def main() -> None:
    settings = json.load(sys.stdin)
    # By default a waiting thread spins for so long that any other busy program slows the model several times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    server = xllamacpp.Server(parameters(settings))
    try:
        print(server.listening_address.rpartition(":")[2], flush=True)
        wait_until_unused(Path(settings["folder"]), settings["linger"], settings["idle"])
    finally:
        os._exit(0)  # an orderly exit would wait for a reply that nobody will read


if __name__ == "__main__":
    main()
