"""While `agentlab record` runs a lesson, `connect` gives clients that record. This is how they learn where to."""

import json
from pathlib import Path

import httpx2

from agentlab.local import embedding
from agentlab.testing.matching import EMBEDDINGS
from agentlab.testing.recorder import Recorder
from agentlab.testing.recordings import Origin

PLAN = "AGENTLAB_RECORD"  # an environment variable, so that it reaches kernels and the scripts that they run


def recorder_for(plan: str, setup: str, file_name: str) -> Recorder:
    data = json.loads(plan)
    origin, url = Origin(**data["servers"][setup]["origin"]), data["servers"][setup]["url"]

    def post(request: httpx2.Request) -> httpx2.Response:
        path, body = request.url.path, json.loads(request.content)
        if path == EMBEDDINGS:
            return embedding.respond(body)
        return httpx2.post(url.removesuffix("/v1") + path, json=body, timeout=1800, trust_env=False)

    earlier = Path(data["reuse"], file_name) if data["reuse"] else None
    return Recorder(post, origin, Path(data["folder"], file_name), earlier)
