"""The models for llama.cpp, with every matrix in Q4_0. Its own quantiser would keep some in more bits."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import BUILD
from bench.decoders.onnx_files import REPOSITORIES


def with_pairs_together(matrix: NDArray[Any], heads: int) -> NDArray[Any]:
    """llama.cpp rotates neighbouring elements, where Hugging Face rotates the halves of a head."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def write(name: str, path: Path) -> None:
    import gguf
    import torch
    import transformers

    model: Any = transformers.AutoModelForCausalLM.from_pretrained(REPOSITORIES[name], dtype=torch.float32)
    config, is_llama = model.config, name == "smollm2"
    architecture = gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.GPT2
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    if is_llama:
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    else:
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)

    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for own_name, parameter in model.named_parameters():
        array = parameter.detach().numpy()
        if "q_proj" in own_name or "k_proj" in own_name:
            array = with_pairs_together(array, len(array) // config.head_dim)
        if ".c_" in own_name:
            array = np.ascontiguousarray(array.T)
        theirs = names.get_name(own_name, try_suffixes=(".weight", ".bias"))
        if array.ndim == 2 and "wpe" not in own_name:
            kind = gguf.GGMLQuantizationType.Q4_0
            writer.add_tensor(theirs, gguf.quants.quantize(array, kind), raw_dtype=kind)
        else:
            writer.add_tensor(theirs, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def file_of(name: str) -> Path:
    path = BUILD / f"models/{name}-q4_0.gguf"
    if not path.exists():
        write(name, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path
