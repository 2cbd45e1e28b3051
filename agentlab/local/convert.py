"""Turn Granite's published weights into a GGUF file, the format that llama.cpp reads. No torch is needed.

The numbers stay the same but for rounding. What changes is how they are named, ordered and stored.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Stored
from tqdm import tqdm

from agentlab.errors import UserError

Config = dict[str, Any]


def can_convert(folder: Path) -> bool:
    """Whether this is a Granite 4 whose layers are all plain attention. Its hybrid relatives have other kinds."""
    try:
        config = _read(folder / "config.json")
    except ValueError as error:
        raise UserError(f"{folder / 'config.json'} is not JSON ({error}). Copy the model again.") from None
    return (
        config.get("model_type") == "granitemoehybrid"
        and set(config.get("layer_types", ())) == {"attention"}
        and config.get("position_embedding_type") == "rope"
        and "rope_theta" in config
        and not config.get("num_local_experts")
    )


def mostly_8_bits(name: str) -> Stored:
    """Rounding harms each layer's last matrix most, so that keeps 16 bits. docs/speed.md compares other choices.

    They are BF16. For an F16 matrix llama.cpp makes the inputs F16 too, and this model's are too large for that.
    """
    return Stored.BF16 if "down_proj" in name else Stored.Q8_0


def convert(folder: Path, target: Path, precision: Callable[[str], Stored] = mostly_8_bits) -> None:
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(target, "granite")
    _describe_layers(writer, config)
    _describe_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    published: dict[str, gguf.utility.LocalTensor] = {}
    for file in sorted(folder.glob("*.safetensors")):
        published |= gguf.utility.SafetensorsLocal(file).tensors
    if not published:
        raise ValueError("there is no .safetensors file")
    for name, tensor in tqdm(published.items(), "Converting", bar_format="{l_bar}{bar}| {elapsed}"):
        values = gguf.dequantize(tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1), Stored[tensor.dtype])
        for part, weights in _as_llama_cpp_has_it(name, values, config):
            stored = precision(part) if weights.ndim == 2 else Stored.F32
            new_name = names.get_name(part, try_suffixes=[".weight"])
            if new_name is None:
                raise ValueError(f"llama.cpp has no place for the weights {part}")
            writer.add_tensor(new_name, gguf.quantize(weights, stored), raw_dtype=stored)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _as_llama_cpp_has_it(name: str, values: np.ndarray, config: Config) -> Iterator[tuple[str, np.ndarray]]:
    if "q_proj" in name:
        yield name, _interleaved(values, config["num_attention_heads"])
    elif "k_proj" in name:
        yield name, _interleaved(values, config["num_key_value_heads"])
    elif "shared_mlp.input_linear" in name:  # two matrices, one on top of the other
        gate, up = np.split(values, 2)
        yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
        yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
    else:
        yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), values


def _interleaved(matrix: np.ndarray, heads: int) -> np.ndarray:
    """A token's position rotates a head's rows in pairs. Published, a pair is half a head apart; here, adjacent."""
    rows = np.arange(len(matrix)).reshape(heads, 2, -1)
    return matrix[rows.transpose(0, 2, 1).ravel()]


def _describe_layers(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])

    # These four factors are all that sets Granite apart from Llama.
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")  # llama.cpp's name for byte-pair encoding
    writer.add_tokenizer_pre("dbrx")  # and for the pattern by which Granite first splits text into words
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)  # merges, special ids and the chat template
    writer.add_add_bos_token(special.add_special_token.pop("bos", False))
    special.add_to_gguf(writer, quiet=True)


def _read(file: Path) -> Config:
    return dict(json.loads(file.read_text(encoding="utf-8-sig")))
