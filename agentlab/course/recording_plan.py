"""While `agentlab record` runs a lesson, `connect` gives clients that record. This is how they learn where to."""

import json
from pathlib import Path

import httpx2

from agentlab.course.fallthrough import for_local_model
from agentlab.local import embedding, model
from agentlab.testing.matching import EMBEDDINGS
from agentlab.testing.recorder import Recorder
from agentlab.testing.recordings import Origin

PLAN = "AGENTLAB_RECORD"  # an environment variable, so that it reaches kernels and the scripts that they run


def recorder_for(plan: str, setup: str, file_name: str) -> Recorder:
    data = json.loads(plan)
    server = data["servers"][setup]
    origin, headers = Origin(**server["origin"]), {"Authorization": f"Bearer {server['key']}"}

    def post(request: httpx2.Request) -> httpx2.Response:
        path, body = request.url.path, json.loads(request.content)
        if path == EMBEDDINGS:
            return embedding.respond(body)
        url = server["url"].removesuffix("/v1") + path
        body = for_local_model(body, path, origin) if origin.model == model.NAME else body
        return httpx2.post(url, json=body, headers=headers, timeout=1800, trust_env=False)

    earlier = Path(data["reuse"], file_name) if data["reuse"] else None
    return Recorder(post, origin, Path(data["folder"], file_name), earlier)
