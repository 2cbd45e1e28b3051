import shutil

import numpy as np
import openai
import pytest
from helpers import command

from agentlab.course import NotRecorded, connect
from agentlab.local import embedding


def test_a_new_text_with_no_model_names_the_download(home):
    client, model = connect("18_search", setup="embeddings")
    with pytest.raises(NotRecorded, match="download --embeddings"):
        client.embeddings.create(model=model, input="Nobody has recorded this.")


def test_a_handed_copy_is_checked_and_then_gives_the_recorded_vectors(home, embedding_files, tmp_path, offline):
    damaged = shutil.copytree(embedding_files, tmp_path / "damaged")
    (damaged / "onnx/model.onnx").write_bytes(b"cut")
    assert (
        "no whole copy" in command("download", "--embeddings", "--from", damaged).stdout
        and not embedding.is_downloaded()
    )
    assert command("download", "--embeddings", "--from", embedding_files).returncode == 0
    client, model = connect("18_search", setup="embeddings")
    recorded = client.embeddings.create(model=model, input=["When do my wages arrive?"]).data[0].embedding
    live = client.embeddings.create(model=model, input=["When do my wages arrive?", "Tea."], encoding_format="float")
    assert np.allclose(live.data[0].embedding, recorded, atol=1e-4) and np.dot(live.data[1].embedding, recorded) < 0.3
    with pytest.raises(openai.BadRequestError, match="Split it"):
        client.embeddings.create(model=model, input="word " * 600)
