"""Turns a Hugging Face checkpoint of the SmolLM family into a GGUF file for llama.cpp."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from honed.core.errors import InputError

# SmolLM3's own template inserts today's date, so its answers would change from day to day.
CHAT_TEMPLATE = """\
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\\n' -}}{%- endif -%}"""
THINKING_SWITCH = """\
{%- if add_generation_prompt and not enable_thinking -%}
{{- '<think>\\n\\n</think>\\n' -}}
{%- endif -%}"""
ROWS_AT_A_TIME = 4096


class Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    chat_template: str


FAMILIES = {
    ("smollm3", 128256): Family(
        gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", CHAT_TEMPLATE + THINKING_SWITCH
    ),
    ("llama", 49152): Family(gguf.MODEL_ARCH.LLAMA, "smollm", CHAT_TEMPLATE),
}


class Tensor(NamedTuple):
    name: str
    stored: LocalTensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def precision(self) -> Precision:
        if len(self.shape) == 1:
            return Precision.F32
        return Precision.Q8_0 if "embed_tokens" in self.name else Precision.Q4_0


def family_of(config: dict[str, Any]) -> Family:
    family = FAMILIES.get((config.get("model_type", ""), config.get("vocab_size", 0)))
    if family is None:
        raise InputError(
            "Honed converts only SmolLM2 and SmolLM3 checkpoints. "
            "For another model, name its GGUF file: local:PATH.gguf"
        )
    return family


def convert(checkpoint: Path, target: Path, on_progress: Callable[[int, int], None]) -> None:
    """Write `checkpoint` to `target`, holding one tensor in memory at a time."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    family = family_of(config)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    _describe_network(writer, config)
    _describe_tokenizer(writer, checkpoint, config, family)

    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    tensors = _list_tensors(checkpoint)
    for tensor in tensors:
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.precision)
        name = names.get_name(tensor.name, try_suffixes=[".weight"]) or tensor.name
        size = int(np.prod(shape))
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), size, tensor.precision)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors, start=1):
        writer.write_tensor_data(_quantize(tensor, config))
        on_progress(done, len(tensors))
    writer.close()


def _list_tensors(checkpoint: Path) -> list[Tensor]:
    shards = (SafetensorsLocal(shard).tensors for shard in sorted(checkpoint.glob("*.safetensors")))
    return [Tensor(name, stored) for shard in shards for name, stored in shard.items()]


def _quantize(tensor: Tensor, config: dict[str, Any]) -> NDArray[Any]:
    if (kind := tensor.stored.dtype) not in ("BF16", "F16", "F32"):
        raise InputError(f"{tensor.name} is {kind}. Give a checkpoint that is not quantized.")
    rows = np.asarray(tensor.stored.mmap_bytes()).reshape(math.prod(tensor.shape[:-1]), -1)
    if "q_proj" in tensor.name:
        rows = _interleave_rotary_pairs(rows, config["num_attention_heads"])
    elif "k_proj" in tensor.name:
        rows = _interleave_rotary_pairs(rows, config["num_key_value_heads"])
    blocks = np.split(rows, range(ROWS_AT_A_TIME, len(rows), ROWS_AT_A_TIME))
    weights = (gguf.dequantize(block, Precision[kind]) for block in blocks)
    return np.concatenate([gguf.quantize(block, tensor.precision) for block in weights])


def _interleave_rotary_pairs(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates a head's two halves; llama.cpp rotates neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any], family: Family
) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    kind = gguf.TokenType
    tokens = {id: (text, kind.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        added_kind = kind.CONTROL if added["special"] else kind.USER_DEFINED
        tokens[added["id"]] = (added["content"], added_kind)
    texts, kinds = zip(*(tokens[id] for id in range(config["vocab_size"])), strict=True)
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(family.chat_template)
